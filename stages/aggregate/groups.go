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

// A grouping numbers the groups of rows that agree in some columns, in order of first appearance.
type grouping struct {
	of     []uint32 // each row's group
	firsts []int    // each group's first row
	sizes  formats.Ints
}

// groupRows takes fractions to agree if they do to 12 digits, so that rounding error splits no group.
func groupRows(columns []formats.Column, rows int) grouping {
	g, numbers := grouping{of: make([]uint32, rows)}, map[string]uint32{}
	var key []byte
	for row := range rows {
		if row > 0 && repeats(columns, row) {
			g.of[row] = g.of[row-1]
		} else {
			key = appendKey(key[:0], columns, row)
			number, seen := numbers[string(key)]
			if !seen {
				number = uint32(len(g.firsts))
				numbers[string(key)], g.firsts, g.sizes = number, append(g.firsts, row), append(g.sizes, 0)
			}
			g.of[row] = number
		}
		g.sizes[g.of[row]]++
	}
	return g
}

// repeats reports whether a row equals the one before, which spares most rows of an ordered table their key.
func repeats(columns []formats.Column, row int) bool {
	for _, column := range columns {
		same := false
		switch values := column.Values.(type) {
		case formats.Floats:
			same = values[row] == values[row-1]
		case formats.Ints:
			same = values[row] == values[row-1]
		case formats.Strings:
			same = values[row] == values[row-1]
		}
		if !same {
			return false
		}
	}
	return true
}

func appendKey(key []byte, columns []formats.Column, row int) []byte {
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
	return key
}

// firstRows returns the columns with one row for each group.
func (g grouping) firstRows(columns []formats.Column) *formats.Table {
	return (&formats.Table{Columns: columns}).Take(g.firsts)
}

// gather returns a column's numbers with the groups one after the other, in the column itself if they are so already.
func (g grouping) gather(numbers formats.Floats) formats.Floats {
	if slices.IsSorted(g.of) {
		return numbers
	}
	gathered, next := make(formats.Floats, len(numbers)), make([]int64, len(g.sizes))
	for group := 1; group < len(next); group++ {
		next[group] = next[group-1] + g.sizes[group-1]
	}
	for row, group := range g.of {
		gathered[next[group]] = numbers[row]
		next[group]++
	}
	return gathered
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
