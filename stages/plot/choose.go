package plot

import (
	"fmt"
	"slices"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/runner/stage"
)

// The columns by which the outputs of other stages are known.
const (
	timeColumn      = ensemble.TimeColumn
	idColumn        = ensemble.IDColumn
	keyColumn       = "key"
	nameColumn      = "name"
	valueColumn     = "value"
	countColumn     = "count"
	stepColumn      = "step"
	lossColumn      = "loss"
	densityColumn   = "density"
	referenceColumn = "reference"
)

// errorColumns are the scores that kde, distance and vpt give for each time.
var errorColumns = []string{"l2", "relative_l2", "sliced_w2", "w1", "w1_floor", "w1_previous", "rmse"}

func (d *drawing) suitableKind() string {
	s := d.lead
	coordinates := d.coordinates()
	switch _, frames := s.Column(ensemble.PixelsColumn).(formats.Vectors); {
	case frames:
		return "movie"
	case s.has(stepColumn, lossColumn):
		return "history"
	case s.has(timeColumn, densityColumn) && len(coordinates) > 1 && d.lead.repeatsTimes():
		return "density"
	case fieldOf(s).components != nil:
		return "field"
	case !s.has(timeColumn) || s.statistics() != nil || d.X != "" && !s.has(d.X):
		return "sweep"
	case d.X == timeColumn || slices.ContainsFunc(errorColumns, func(name string) bool { return s.has(name) }):
		return "series"
	}

	chosen := len(coordinates)
	if len(d.Y) > 0 || d.X != "" {
		chosen = len(d.Y) + min(len(d.X), 1)
	}
	const wide = 8 // coordinates that are better seen as a picture than as curves
	switch snapshots := s.isSnapshots(); {
	case snapshots && chosen == 1:
		return "density"
	case snapshots:
		return "scatter"
	case len(d.Y) > 0 && d.X == "" && s.has(d.Y[0]):
		return "series"
	case len(coordinates) >= wide && d.X == "" && len(s.paths()) == 1:
		return "heatmap"
	case chosen == 2 || chosen == 3 || d.X != "":
		return "phase"
	}
	return "series"
}

func (s set) repeatsTimes() bool { return len(s.groups(timeColumn)) < s.Rows() }

// isSnapshots tells many rows at a few times from a few paths at many.
func (s set) isSnapshots() bool {
	times := len(s.groups(timeColumn))
	if s.Column(idColumn) == nil && s.Column(keyColumn) == nil {
		return times < s.Rows()
	}
	return s.Rows() > times*max(times, mostPaths)
}

// coordinates lists the columns of numbers that neither place a row nor name its set.
func (d *drawing) coordinates() (names []string) {
	labels := append([]string{timeColumn, idColumn, keyColumn, d.By}, d.lead.gridAxes()...)
	for _, name := range d.lead.Names() {
		if d.lead.has(name) && formats.IndexOf(labels, name) < 0 {
			names = append(names, name)
		}
	}
	return names
}

// plane returns the one or two columns that x and y name, and where they do not, the first of the candidates.
func (d *drawing) plane(kind string, candidates []string, least int) ([]string, error) {
	if len(d.Y) > 1 {
		return nil, stage.Problem{Attribute: "y", Summary: "Too many columns", Remedy: fmt.Sprintf("A %s plot takes one column for y.", kind)}
	}
	named := slices.DeleteFunc(append([]string{d.X}, d.Y...), func(name string) bool { return name == "" })
	names := slices.Clone(named)
	for _, name := range candidates {
		if len(names) < 2 && (len(named) == 0 || len(names) < least) && formats.IndexOf(names, name) < 0 {
			names = append(names, name)
		}
	}
	if len(names) < least {
		return nil, unfit(kind, []string{"a coordinate", "two coordinates"}[least-1], d.lead)
	}
	if d.X == "" && len(named) == 1 {
		slices.Reverse(names)
	}
	return names, d.checkNumbers(d.X, d.Y)
}

// checkNumbers reports a column of x or y that no input has as numbers.
func (d *drawing) checkNumbers(x string, y []string) error {
	for i, name := range append([]string{x}, y...) {
		if i == 0 && name == "" || slices.ContainsFunc(d.having(name), func(s set) bool { return !s.reference }) {
			continue
		}
		attribute := []string{"x", "y"}[min(i, 1)]
		values, err := d.lead.find(attribute, name)
		if err == nil {
			err = stage.Problem{Attribute: attribute, Summary: "Not numbers", Remedy: fmt.Sprintf("Column %q holds %s. Choose another, or use it for by.", name, values.Kind())}
		}
		return err
	}
	return nil
}

func unfit(kind, needs string, s set) error {
	return stage.Problem{
		Attribute: "input", Summary: "The input does not suit a " + kind + " plot",
		Remedy: fmt.Sprintf("That needs %s, and the columns are %s. Choose another kind or input.", needs, formats.QuoteNames(s.Names())),
	}
}
