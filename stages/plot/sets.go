package plot

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/figure"
	"github.com/driftline/driftline/internal/network"
	"github.com/driftline/driftline/runner/stage"
)

// A set is the rows that share a pen.
type set struct {
	*formats.Table
	figure.Pen
	reference bool
	// of is the label of the input that a reference came with, where inputs differ in theirs.
	of string
}

func (s set) title() string { return joined(s.Label, s.of) }

const mostSets = 200

// read makes a set of each input.
func (d *drawing) read(ctx context.Context) error {
	var available []float64 // the times of an input
	add := func(attribute string, input stage.Input, pen figure.Pen) error {
		table, err := input.Table()
		if err != nil {
			return err
		}
		if _, err := network.Kind(table); err == nil {
			return stage.Problem{Attribute: attribute, Summary: "A model is not a picture", Remedy: "Plot the trainer's history or params, or a prediction."}
		}
		s := set{Table: table, Pen: pen, reference: attribute == "reference"}
		if d.Times != nil {
			if !s.reference {
				available = valuesOf(s.groups(timeColumn))
			}
			s.Table = s.atTimes(d.Times)
		}
		if s.Rows() > 0 {
			d.sets = append(d.sets, s)
		}
		return ctx.Err()
	}
	if d.Reference.Given() {
		if err := add("reference", d.Reference, figure.ReferencePen("reference")); err != nil {
			return err
		}
	}
	references := len(d.sets)
	for _, key := range slices.SortedFunc(maps.Keys(d.Input), compareLabels) {
		if err := add("input", d.Input[key], figure.Pen{Label: key}); err != nil {
			return err
		}
	}
	switch {
	case len(d.sets) > references:
		d.lead = d.sets[references]
		return nil
	case d.Times != nil:
		return stage.Problem{Attribute: "times", Summary: "No rows at these times", Remedy: fmt.Sprintf("Give values that the input's column t has, such as %v.", figure.Evenly(available, mostPanels))}
	}
	return stage.Problem{Attribute: "input", Summary: "The input has no rows", Remedy: "See whether an earlier stage dropped them all. A model without named unknowns has no params."}
}

// compareLabels orders numbers by value.
func compareLabels(a, b string) int {
	x, errA := strconv.ParseFloat(a, 64)
	y, errB := strconv.ParseFloat(b, 64)
	switch {
	case errA == nil && errB == nil:
		return cmp.Or(cmp.Compare(x, y), cmp.Compare(a, b))
	case errA == nil:
		return -1
	case errB == nil:
		return 1
	}
	return cmp.Compare(a, b)
}

func (s set) atTimes(times []float64) *formats.Table {
	var wanted []ensemble.Snapshot
	for _, t := range slices.Sorted(slices.Values(times)) {
		wanted = append(wanted, ensemble.Snapshot{Time: t})
	}
	var rows []int
	for row, t := range s.numbers(timeColumn) {
		if ensemble.At(wanted, t) >= 0 {
			rows = append(rows, row)
		}
	}
	return s.Take(rows)
}

// split divides the inputs by a column, and hands out the pens.
func (d *drawing) split(kind string) error {
	by := d.By
	switch {
	case kind == "sweep":
		_, by = d.sweepColumns()
	case by != "":
	case d.lead.Column(keyColumn) != nil && !strings.EqualFold(d.X, keyColumn):
		by = keyColumn
	case kind == "series" && len(d.sets) == 1 && d.lead.hasFewPaths():
		by = idColumn
	}
	var references, sets []set
	for _, s := range d.sets {
		switch {
		case s.reference:
			references = append(references, s)
		case by == "":
			sets = append(sets, s)
		default:
			parts, err := s.splitBy(by)
			if err != nil {
				return err
			}
			sets = append(sets, parts...)
		}
	}
	if len(sets) > mostSets {
		return stage.Problem{Attribute: "input", Summary: "Too many sets to tell apart", Remedy: fmt.Sprintf("There are %d, and the limit is %d. Summarize them first.", len(sets), mostSets)}
	}
	for i := range sets {
		sets[i].Pen = figure.NewPen(sets[i].Label, i, len(sets))
		// Without dashes, the last of a few matching curves would hide the others.
		if len(sets) <= 3 && kind != "history" && kind != "sweep" && by != idColumn {
			sets[i].Pen = sets[i].Dashed(i)
		}
	}
	if references != nil {
		sets[0].Label = cmp.Or(sets[0].Label, "estimate")
	}
	d.sets, d.lead = slices.Concat(references, sets), sets[0]
	return nil
}

func (s set) splitBy(column string) (parts []set, err error) {
	values, err := s.find("by", column)
	if err != nil {
		return nil, err
	}
	groups := s.groups(column)
	if len(groups) == 0 || len(groups) > mostSets {
		return nil, stage.Problem{Attribute: "by", Summary: "The rows cannot be told apart by " + strconv.Quote(column),
			Remedy: fmt.Sprintf("It has %d different values. Choose a column of numbers or text with 1 to %d.", len(groups), mostSets)}
	}
	if len(groups) == 1 && column == idColumn {
		return []set{s}, nil
	}
	for _, g := range groups {
		label := g.label()
		if _, text := values.(formats.Strings); !text && column != keyColumn {
			label = column + " = " + label
		}
		if s.Label != "" {
			label = s.Label + ", " + label
		}
		parts = append(parts, set{Table: s.Take(g.rows), Pen: figure.Pen{Label: label}})
	}
	return parts, nil
}

func (s set) find(attribute, name string) (formats.Values, error) {
	i, err := ensemble.Find(s.Names(), name)
	if err != nil {
		return nil, stage.Problem{Attribute: attribute, Summary: "Unknown column", Remedy: "In the input, " + err.Error()}
	}
	return s.Columns[i].Values, nil
}

// has says whether the set has all these columns, as numbers.
func (s set) has(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool {
		switch s.Column(name).(type) {
		case formats.Floats, formats.Ints:
			return false
		}
		return true
	})
}

// numbers returns a column, or nil unless the set has it.
func (s set) numbers(name string) []float64 {
	values, _ := formats.AsFloats(s.Column(name))
	return values
}

// having returns the sets that have all these columns.
func (d *drawing) having(names ...string) []set {
	return slices.DeleteFunc(slices.Clone(d.sets), func(s set) bool { return !s.has(names...) })
}

func take(values []float64, rows []int) []float64 {
	return formats.Floats(values).Take(rows).(formats.Floats)
}
