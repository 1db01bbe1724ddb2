package aggregate

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/runner/stage"
)

// Summarize is the summarize stage.
var Summarize = stage.Type{
	Name: "summarize", Version: 2, New: func() stage.Stage { return &summarize{} },
	Doc: "Gives statistics of groups of rows. Truth values count as 0 and 1, and text is left out. " +
		"A NaN makes every statistic of its group NaN, so that a failed run cannot improve a result.",
	Outputs: []stage.Output{{Name: "table", Doc: "The columns of by, count, and COLUMN_mean, _std, _min, _median and _max of the rest.", Summary: true}},
}

type summarize struct {
	Input stage.Input `attr:"input,required" doc:"Any table."`
	By    []string    `attr:"by,single" doc:"The columns whose values make a group. Without them, all rows are one group."`
}

// statistics take values without NaN, and may reorder them.
var statistics = []struct {
	name string
	of   func(values []float64) float64
}{
	{"mean", func(v []float64) float64 { return stat.Mean(v, nil) }},
	{"std", func(v []float64) float64 { return stat.StdDev(v, nil) }},
	{"min", floats.Min},
	{"median", median},
	{"max", floats.Max},
}

func (s *summarize) Run(ctx context.Context, _ *stage.Env) (stage.Outputs, error) {
	table, err := s.Input.Table()
	if err != nil {
		return nil, err
	}
	// With no rows there would be no summary, and a check of it would pass.
	if table.Rows() == 0 {
		return nil, stage.Problem{Attribute: "input", Summary: "The input has no rows", Remedy: "See whether an earlier stage dropped them all."}
	}
	by, others, err := partition(table, s.By)
	if err != nil {
		return nil, fmt.Errorf("by: %w", err)
	}
	groups := groupRows(by, table.Rows())
	result := groups.firstRows(by)
	result.Columns = append(result.Columns, formats.Column{Name: "count", Values: groups.sizes})
	for _, column := range others {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if numbers, ok := asNumbers(column.Values); ok {
			result.Columns = append(result.Columns, describe(column.Name, groups.gather(numbers), groups.sizes)...)
		}
	}
	return stage.Outputs{"table": result}, result.Validate()
}

func describe(name string, numbers formats.Floats, sizes formats.Ints) []formats.Column {
	columns := make([]formats.Column, len(statistics))
	for k, statistic := range statistics {
		columns[k] = formats.Column{Name: name + "_" + statistic.name, Values: slices.Repeat(formats.Floats{math.NaN()}, len(sizes))}
	}
	for i, size := range sizes {
		values := numbers[:size]
		if numbers = numbers[size:]; slices.ContainsFunc(values, math.IsNaN) {
			continue
		}
		for k, statistic := range statistics {
			columns[k].Values.(formats.Floats)[i] = statistic.of(values)
		}
	}
	return columns
}
