package aggregate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/runner/stage"
)

// Join is the join stage.
var Join = stage.Type{
	Name: "join", Version: 1, New: func() stage.Stage { return &join{} },
	Doc: "Puts tables side by side, as columns NAME_column. A row that some tables lack is kept, and is NaN or empty there.",
}

type join struct {
	Inputs map[string]stage.Input `attr:"inputs,required" pick:"output" doc:"A map from names to tables."`
	Output string                 `attr:"output" doc:"Which output of each stage to take. By default its main one."`
	On     []string               `attr:"on,single" doc:"The columns that identify a row in every table. Without them, rows are matched by position."`
}

func (j *join) Run(ctx context.Context, _ *stage.Env) (stage.Outputs, error) {
	names, tables, err := readAll(ctx, j.Inputs)
	if err != nil {
		return nil, err
	}
	keys, others := make([][]formats.Column, len(tables)), make([][]formats.Column, len(tables))
	for i, table := range tables {
		if keys[i], others[i], err = partition(table, j.On); err != nil {
			return nil, fmt.Errorf("inputs[%q]: %w", names[i], err)
		}
		if len(j.On) == 0 && table.Rows() != tables[0].Rows() {
			return nil, stage.Problem{
				Attribute: "on", Summary: "The tables differ in length",
				Remedy: fmt.Sprintf("%q has %d rows and %q has %d. Set on to the columns that identify a row.", names[0], tables[0].Rows(), names[i], table.Rows()),
			}
		}
	}
	result := &formats.Table{}
	if len(j.On) > 0 {
		if result, err = align(names, keys, others); err != nil {
			return nil, err
		}
	}
	for i, columns := range others {
		for _, column := range columns {
			result.Columns = append(result.Columns, formats.Column{Name: names[i] + "_" + column.Name, Values: column.Values})
		}
	}
	return stage.Outputs{"table": result}, result.Validate()
}

// align returns the keys that any table has, and rearranges each table's other columns to follow them.
func align(names []string, keys, others [][]formats.Column) (*formats.Table, error) {
	if inStep(keys) {
		return &formats.Table{Columns: keys[0]}, nil
	}
	stacked := &formats.Table{Columns: slices.Clone(keys[0])}
	for k, column := range stacked.Columns {
		parts := make([]formats.Values, len(keys))
		for i := range keys {
			parts[i] = keys[i][k].Values
		}
		var err error
		if stacked.Columns[k].Values, err = concat(parts...); err != nil {
			return nil, fmt.Errorf("column %q differs between the inputs: %w", column.Name, err)
		}
	}
	groups := groupRows(stacked.Columns, stacked.Rows())
	groupOf := groups.of
	for i, name := range names {
		absent := keys[i][0].Values.Len() // the place of a blank row after the table's own
		rows := slices.Repeat([]int{absent}, len(groups.firsts))
		for row, g := range groupOf[:absent] {
			if rows[g] != absent {
				return nil, stage.Problem{
					Attribute: "on", Summary: "These columns do not identify a row",
					Remedy: fmt.Sprintf("Rows %d and %d of %q agree in them. Add a column that tells them apart, or summarize first.", rows[g]+1, row+1, name),
				}
			}
			rows[g] = row
		}
		groupOf = groupOf[absent:]
		for k, column := range others[i] {
			values := column.Values
			if absent < len(groups.firsts) {
				var err error
				if values, err = concat(values, blanks(values, 1)); err != nil {
					return nil, err
				}
			}
			others[i][k].Values = values.Take(rows)
		}
	}
	return groups.firstRows(stacked.Columns), nil
}

// inStep reports whether all the tables have the same keys in the same rising order, as large ensembles do.
func inStep(keys [][]formats.Column) bool {
	rises := make([]bool, keys[0][0].Values.Len())
	for k, column := range keys[0] {
		ok := false
		switch values := column.Values.(type) {
		case formats.Floats:
			ok = sameAndRising(values, keys[1:], k, rises)
		case formats.Ints:
			ok = sameAndRising(values, keys[1:], k, rises)
		}
		if !ok {
			return false
		}
	}
	return len(rises) > 0 && !slices.Contains(rises[1:], false)
}

// sameAndRising checks key column k, and marks the rows that it shows to follow the row before.
func sameAndRising[S interface {
	~[]E
	formats.Values
}, E cmp.Ordered](values S, others [][]formats.Column, k int, rises []bool) bool {
	for _, other := range others {
		if theirs, ok := other[k].Values.(S); !ok || !slices.Equal(values, theirs) {
			return false
		}
	}
	for row := 1; row < len(values); row++ {
		if !rises[row] && values[row] < values[row-1] {
			return false
		}
		rises[row] = rises[row] || values[row] > values[row-1]
	}
	return true
}
