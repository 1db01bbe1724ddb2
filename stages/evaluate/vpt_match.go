package evaluate

import (
	"fmt"
	"iter"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/runner/stage"
)

// A pairing matches predicted rows with the true rows of the same time and path. It keeps nothing for
// each row, since the tables may fill most of the memory.
type pairing struct {
	comparison
	moments []moment
	paths   *ensemble.Numbering // of the prediction
	byID    bool
}

type match struct{ predicted, actual, path int }

func (c comparison) pair() (*pairing, error) {
	for _, s := range []side{c.input, c.reference} {
		if !s.HasPaths() {
			return nil, stage.Problem{
				Attribute: s.attribute, Summary: "The " + s.attribute + " has no paths",
				Remedy: "It has several rows at one time and no id. Score snapshots with distance or kde.",
			}
		}
	}
	p := &pairing{comparison: c, paths: c.input.NumberPaths(), byID: c.input.ID != nil && c.reference.ID != nil}
	if !p.byID && (len(p.paths.IDs) > 1 || len(c.reference.NumberPaths().IDs) > 1) {
		return nil, stage.Problem{Attribute: "truth", Summary: "Only one side has ids", Remedy: "Give both an id column, so that their paths can be matched."}
	}
	var err error
	p.moments, err = c.moments()
	return p, err
}

// id returns a path's id. A lone path without one answers to that of a lone path on the other side.
func (p *pairing) id(path int) int64 {
	if p.input.ID == nil {
		return p.reference.PathID(0)
	}
	return p.paths.IDs[path]
}

// matches yields the pairs in the order of time and id.
func (p *pairing) matches() iter.Seq[match] {
	return func(yield func(match) bool) {
		for _, m := range p.moments {
			for i, j := m.input.From, m.reference.From; i < m.input.To && j < m.reference.To; {
				switch {
				case p.byID && p.input.ID[i] < p.reference.ID[j]:
					i++
				case p.byID && p.input.ID[i] > p.reference.ID[j]:
					j++
				case !yield(match{i, j, p.paths.Of(p.input.PathID(i))}):
					return
				default:
					i, j = i+1, j+1
				}
			}
		}
	}
}

// starts returns when each predicted path started.
func (p *pairing) starts() ([]float64, error) {
	starts, seen := make([]float64, len(p.paths.IDs)), make([]bool, len(p.paths.IDs))
	for row, time := range p.input.T {
		if path := p.paths.Of(p.input.PathID(row)); !seen[path] {
			starts[path], seen[path] = time, true
		}
	}
	recorded, err := p.input.Starts()
	for id, start := range recorded {
		if path := p.paths.Of(id); path >= 0 {
			starts[path] = start
		}
	}
	return starts, err
}

// states gives the rows of an ensemble as vectors: its frames if it has no columns.
type states struct {
	columns [][]float64
	frames  formats.Vectors
	scratch []float64
}

// row returns a vector that is valid until the next call.
func (s *states) row(row int) []float64 {
	if s.columns == nil {
		return s.frames.Row(row)
	}
	s.scratch = s.scratch[:0]
	for _, column := range s.columns {
		s.scratch = append(s.scratch, column[row])
	}
	return s.scratch
}

func (c comparison) states() (predicted, actual *states, err error) {
	predicted, actual = &states{frames: c.input.Pixels}, &states{frames: c.reference.Pixels}
	switch {
	case actual.frames.Width == 0:
		predicted.columns, actual.columns, err = c.columns(c.reference.Names)
	case predicted.frames.Width != actual.frames.Width:
		err = stage.Problem{
			Attribute: "prediction", Summary: "The frames differ in size",
			Remedy: fmt.Sprintf("The truth has %d pixels and the prediction %d. Render both alike.", actual.frames.Width, predicted.frames.Width),
		}
	}
	return predicted, actual, err
}
