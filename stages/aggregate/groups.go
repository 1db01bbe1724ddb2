package aggregate

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/ensemble"
)

// partition returns the named columns, in that order, and the others.
func partition(table *formats.Table, names []string) (named, others []formats.Column, err error) {
	var taken []int
	for _, name := range names {
		i, err := ensemble.Find(table.Names(), name)
		if err != nil {
			return nil, nil, err
		}
		switch values := table.Columns[i].Values.(type) {
		case formats.Vectors, formats.Bytes:
			return nil, nil, fmt.Errorf("rows cannot be matched by column %q, which holds %s", name, values.Kind())
		}
		if !slices.Contains(taken, i) {
			taken, named = append(taken, i), append(named, table.Columns[i])
		}
	}
	for i, column := range table.Columns {
		if !slices.Contains(taken, i) {
			others = append(others, column)
		}
	}
	return named, others, nil
}

// groupRows gathers the rows that agree in all the columns, in order of first appearance. Fractions
// agree if they do to 12 digits, so that rounding error splits no group.
func groupRows(columns []formats.Column, rows int) (groups [][]int) {
	positions := map[string]int{}
	var key []byte
	for row := range rows {
		key = key[:0]
		for _, column := range columns {
			switch values := column.Values.(type) {
			case formats.Floats:
				if value := values[row]; value == math.Trunc(value) && math.Abs(value) < 1<<63 {
					key = strconv.AppendInt(key, int64(value), 10)
				} else {
					key = strconv.AppendFloat(key, value, 'g', 12, 64)
				}
			case formats.Ints:
				key = strconv.AppendInt(key, values[row], 10)
			case formats.Bools:
				key = strconv.AppendBool(key, values[row])
			case formats.Strings:
				key = strconv.AppendQuote(key, values[row])
			}
			key = append(key, ',')
		}
		i, seen := positions[string(key)]
		if !seen {
			i, positions[string(key)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], row)
	}
	return groups
}

// firstRows returns the columns with one row for each group.
func firstRows(columns []formats.Column, groups [][]int) *formats.Table {
	rows := make([]int, len(groups))
	for i, group := range groups {
		rows[i] = group[0]
	}
	return (&formats.Table{Columns: columns}).Take(rows)
}

// asNumbers also takes truth values, as 0 and 1.
func asNumbers(values formats.Values) (formats.Floats, bool) {
	truths, ok := values.(formats.Bools)
	if !ok {
		return formats.AsFloats(values)
	}
	numbers := make(formats.Floats, len(truths))
	for i, truth := range truths {
		if truth {
			numbers[i] = 1
		}
	}
	return numbers, true
}
