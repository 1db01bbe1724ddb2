// Package optimize holds the one training loop and the optimisers that it drives.
package optimize

import (
	"context"
	"fmt"
	"math"

	"github.com/driftline/driftline/formats"
)

// A Method improves a model step by step. What a step does depends only on its number and on the
// state that Persist names, so a resumed run ends with the bytes of an unbroken one.
type Method interface {
	// Step returns the loss, and whether the method has nothing more to gain.
	Step(step int) (loss float64, done bool, err error)
	// Persist passes everything that steps change to Keep or KeepNumber.
	Persist(*State)
}

// A Host shows progress and stores checkpoints.
type Host interface {
	Progress(done, total int, loss float64)
	Resume() *formats.Table
	CheckpointDue() bool
	Checkpoint(*formats.Table) error
}

// A Loop runs a method for at most Steps steps.
type Loop struct {
	Method Method
	Steps  int
	// Watch, if not nil, returns the present values of the quantities in Watched, for the history.
	Watched []string
	Watch   func() []float64
}

// historyRows bounds the history. Each row holds the mean loss of the steps since the row before.
const historyRows = 1000

// progress is the loop's own state.
type progress struct {
	steps, counted int
	lossSum        float64
	history        []float64 // rows of step, loss and the watched values
}

// Run trains, from the host's checkpoint if it has one, and returns the history.
func (l Loop) Run(ctx context.Context, host Host) (*formats.Table, error) {
	var p progress
	if checkpoint := host.Resume(); checkpoint != nil {
		state := restoring(checkpoint)
		if l.persist(&p, state); state.err != nil {
			return nil, state.err
		}
	}
	interval := (l.Steps + historyRows - 1) / historyRows
	for p.steps < l.Steps {
		if stop := ctx.Err(); stop != nil || host.CheckpointDue() {
			state := &State{}
			l.persist(&p, state)
			if err := host.Checkpoint(&state.table); err != nil {
				return nil, fmt.Errorf("saving a checkpoint: %w", err)
			}
			if stop != nil {
				return nil, stop
			}
		}
		loss, done, err := l.Method.Step(p.steps)
		if err != nil {
			return nil, fmt.Errorf("at training step %d: %w", p.steps+1, err)
		}
		p.steps++
		host.Progress(p.steps, l.Steps, loss)
		if finite(loss) {
			p.lossSum, p.counted = p.lossSum+loss, p.counted+1
		}
		if done || p.steps%interval == 0 || p.steps == l.Steps {
			l.record(&p)
		}
		if done {
			break
		}
	}
	return l.table(p.history), nil
}

func (l Loop) persist(p *progress, s *State) {
	KeepNumber(s, &p.steps)
	KeepNumber(s, &p.counted)
	KeepNumber(s, &p.lossSum)
	KeepGrowing(s, &p.history)
	l.Method.Persist(s)
}

func (l Loop) record(p *progress) {
	if p.counted == 0 {
		return
	}
	p.history = append(p.history, float64(p.steps), p.lossSum/float64(p.counted))
	if l.Watch != nil {
		p.history = append(p.history, l.Watch()...)
	}
	p.lossSum, p.counted = 0, 0
}

func (l Loop) table(history []float64) *formats.Table {
	width := 2 + len(l.Watched)
	steps := make(formats.Ints, len(history)/width)
	table := &formats.Table{Columns: []formats.Column{{Name: "step", Values: steps}}}
	for c, name := range append([]string{"loss"}, l.Watched...) {
		values := make(formats.Floats, len(steps))
		for row := range values {
			steps[row], values[row] = int64(history[row*width]), history[row*width+1+c]
		}
		table.Columns = append(table.Columns, formats.Column{Name: name, Values: values})
	}
	return table
}

func finite(x float64) bool { return !math.IsNaN(x - x) }
