// Package aggregate holds the stages that combine and summarise tables, such as the scores of a sweep.
package aggregate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/observation"
	"github.com/driftline/driftline/runner/stage"
)

// Collect is the collect stage.
var Collect = stage.Type{
	Name: "collect", Version: 1, New: func() stage.Stage { return &collect{} },
	Doc: "Stacks tables under a column of their keys, and one column for each axis of a grid. " +
		"Keys and axes that are all numbers become numbers. A column that some tables lack is NaN or empty there.",
}

type collect struct {
	Inputs map[string]stage.Input `attr:"inputs,required" pick:"output" doc:"A map of stages or tables, such as a stage with for_each."`
	Output string                 `attr:"output" doc:"Which output of each stage to take. By default its main one."`
	Key    string                 `attr:"key" default:"key" doc:"The name of the column of keys."`
}

func (c *collect) Run(ctx context.Context, _ *stage.Env) (stage.Outputs, error) {
	keys, tables, err := readAll(ctx, c.Inputs)
	if err != nil {
		return nil, err
	}
	result := &formats.Table{Meta: sharedChain(tables)}
	var names []string
	rows := 0
	for _, table := range tables {
		rows += table.Rows()
		own := table.Names()
		for _, name := range own {
			// Names that differ in case are one column, unless one table has both.
			if at := formats.IndexOf(names, name); at < 0 || names[at] != name && slices.Contains(own, names[at]) {
				names = append(names, name)
			}
		}
	}
	if c.Key == "" || formats.IndexOf(names, c.Key) >= 0 {
		return nil, stage.Problem{Attribute: "key", Summary: fmt.Sprintf("The column of keys cannot be named %q", c.Key), Remedy: "Set key to a name that the inputs do not have."}
	}
	owners := make([]int, 0, rows) // by row: the table that it comes from
	for i, table := range tables {
		for range table.Rows() {
			owners = append(owners, i)
		}
	}
	for _, column := range c.keyColumns(keys, names) {
		result.Columns = append(result.Columns, formats.Column{Name: column.Name, Values: column.Values.Take(owners)})
	}
	for _, name := range names {
		values, err := stack(tables, name)
		if err != nil {
			return nil, fmt.Errorf("column %q differs between the inputs: %w", name, err)
		}
		result.Columns = append(result.Columns, formats.Column{Name: name, Values: values})
	}
	return stage.Outputs{"table": result}, nil
}

// keyColumns returns the keys and their axes, with one row for each key. An axis whose name is taken becomes KEY_axis.
func (c *collect) keyColumns(keys, taken []string) []formats.Column {
	var names []string
	axes := map[string][]string{}
	for i, key := range keys {
		for _, axis := range stage.GridAxes(key) {
			if axes[axis.Name] == nil {
				names, axes[axis.Name] = append(names, axis.Name), make([]string, len(keys))
			}
			axes[axis.Name][i] = axis.Value
		}
	}
	columns := []formats.Column{{Name: c.Key, Values: numbersOrText(keys)}}
	for _, name := range names {
		column := formats.Column{Name: name, Values: numbersOrText(axes[name])}
		if formats.IndexOf(taken, name) >= 0 || strings.EqualFold(name, c.Key) {
			column.Name = c.Key + "_" + name
		}
		columns = append(columns, column)
	}
	return columns
}

func numbersOrText(texts []string) formats.Values {
	numbers := make(formats.Floats, len(texts))
	for i, text := range texts {
		var ok bool
		if numbers[i], ok = asNumber(text); !ok {
			return formats.Strings(texts)
		}
	}
	return numbers
}

// asNumber reads a key that a number gave. Text such as 007 and 1.10 stays text, to keep keys distinct.
func asNumber(text string) (float64, bool) {
	value, err := strconv.ParseFloat(text, 64)
	written := []string{strconv.FormatFloat(value, 'f', -1, 64), strconv.FormatFloat(value, 'g', -1, 64), strconv.FormatFloat(value, 'g', 12, 64)}
	return value, err == nil && math.Abs(value) <= math.MaxFloat64 && slices.Contains(written, text)
}

func stack(tables []*formats.Table, name string) (formats.Values, error) {
	example := tables[slices.IndexFunc(tables, func(t *formats.Table) bool { return t.Column(name) != nil })].Column(name)
	parts := make([]formats.Values, len(tables))
	for i, table := range tables {
		if parts[i] = table.Column(name); parts[i] == nil {
			parts[i] = blanks(example, table.Rows())
		}
	}
	return concat(parts...)
}

// concat lets truth values meet the NaN that stands for missing ones, as 0 and 1.
func concat(parts ...formats.Values) (formats.Values, error) {
	if slices.ContainsFunc(parts, func(part formats.Values) bool { _, ok := part.(formats.Floats); return ok }) {
		for i, part := range parts {
			if numbers, ok := asNumbers(part); ok {
				parts[i] = numbers
			}
		}
	}
	return formats.Concat(parts...)
}

// blanks returns missing values that can be joined to others like the example.
func blanks(example formats.Values, rows int) formats.Values {
	switch example := example.(type) {
	case formats.Strings:
		return make(formats.Strings, rows)
	case formats.Bytes:
		return make(formats.Bytes, rows)
	case formats.Vectors:
		return formats.Vectors{Width: example.Width, Data: slices.Repeat([]float64{math.NaN()}, rows*example.Width)}
	}
	return slices.Repeat(formats.Floats{math.NaN()}, rows)
}

// sharedChain keeps the record of how the rows were observed, or marks it lost if the tables disagree.
func sharedChain(tables []*formats.Table) map[string]string {
	chain, recorded := tables[0].Meta[observation.Key]
	if slices.ContainsFunc(tables, func(t *formats.Table) bool {
		return t.Meta[observation.Key] != chain || t.Meta[observation.LostKey] != ""
	}) {
		return map[string]string{observation.LostKey: "true"}
	}
	if recorded {
		return map[string]string{observation.Key: chain}
	}
	return nil
}

// readAll returns the keys and their tables, with numbers in the keys ordered by value.
func readAll(ctx context.Context, inputs map[string]stage.Input) (keys []string, tables []*formats.Table, err error) {
	parts := map[string][]string{}
	for key := range inputs {
		parts[key] = strings.FieldsFunc(key, func(r rune) bool { return r == ',' || r == '=' })
	}
	keys = slices.SortedFunc(maps.Keys(inputs), func(a, b string) int {
		return cmp.Or(slices.CompareFunc(parts[a], parts[b], compareParts), cmp.Compare(a, b))
	})
	tables = make([]*formats.Table, len(keys))
	for i, key := range keys {
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
		if tables[i], err = inputs[key].Table(); err != nil {
			return nil, nil, fmt.Errorf("inputs[%q]: %w", key, err)
		}
	}
	return keys, tables, nil
}

// compareParts puts numbers first, by value, and then text.
func compareParts(a, b string) int {
	value := func(text string) float64 {
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			return number
		}
		return math.Inf(1)
	}
	return cmp.Or(cmp.Compare(value(a), value(b)), cmp.Compare(a, b))
}
