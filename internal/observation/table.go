package observation

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
	"github.com/driftline/driftline/internal/symbolic"
)

// Coordinates returns the names of the columns that steps act on: all numbers but t and id.
func Coordinates(table *formats.Table) (names []string) {
	for _, column := range table.Columns {
		switch column.Values.(type) {
		case formats.Floats, formats.Ints:
			if !strings.EqualFold(column.Name, ensemble.TimeColumn) && !strings.EqualFold(column.Name, ensemble.IDColumn) {
				names = append(names, column.Name)
			}
		}
	}
	return names
}

// Apply returns the table after the steps, with the chain as its record. Like Follow, Locate and Undo, it works
// within the memory of the table that it is given.
func Apply(ctx context.Context, pool *parallel.Pool, key random.Key, table *formats.Table, steps, record Chain) (*formats.Table, error) {
	return transform(ctx, pool, key, table, record, steps, (*Signal).Pass)
}

// Follow passes a scoring stage's input through the steps that only the reference has been through.
func Follow(ctx context.Context, pool *parallel.Pool, key random.Key, input, reference *formats.Table) (*formats.Table, error) {
	have, err := Of(input.Meta)
	if err != nil {
		return nil, err
	}
	want, err := Of(reference.Meta)
	if err != nil {
		return nil, err
	}
	switch n := common(have, want); {
	case n == len(want):
		return input, nil
	case n < len(have):
		return nil, fmt.Errorf("the two tables were observed differently: one went through a %s stage where the other went through "+
			"a different %s stage; compare with the table from before that stage", have[n].Kind, want[n].Kind)
	default:
		return Apply(ctx, pool, key, input, want[n:], want)
	}
}

// Locate returns where the rows lie in the original coordinates. Noise and masks stay in them, so they
// need not follow the original law.
func Locate(ctx context.Context, pool *parallel.Pool, table *formats.Table) (*formats.Table, error) {
	chain, err := Of(table.Meta)
	if err != nil || len(chain) == 0 {
		return table, err
	}
	slices.Reverse(chain)
	return transform(ctx, pool, 0, table, nil, chain, (*Signal).revert)
}

// Undo is Locate for rows that must be a sample of the original law.
func Undo(ctx context.Context, pool *parallel.Pool, table *formats.Table) (*formats.Table, error) {
	chain, err := Of(table.Meta)
	if err != nil {
		return nil, err
	}
	for _, step := range chain {
		if step.Kind == Noise || step.Kind == Truncate {
			return nil, noInverse(step)
		}
	}
	return Locate(ctx, pool, table)
}

func transform(ctx context.Context, pool *parallel.Pool, key random.Key, table *formats.Table, record, steps Chain, pass func(*Signal, Step) error) (*formats.Table, error) {
	rows := symbolic.OverRows(table)
	coordinates := Coordinates(table)
	signal := Signal{Names: coordinates, Scope: &rows.Scope}
	untouched := map[*graph.Node]formats.Values{}
	for _, name := range coordinates {
		node, err := rows.Variable(name)
		if err != nil {
			return nil, err
		}
		signal.Values, untouched[node] = append(signal.Values, node), table.Column(name)
	}
	for _, step := range steps {
		if err := pass(&signal, step); err != nil {
			return nil, err
		}
	}
	wanted := slices.DeleteFunc(slices.Clone(signal.Values), func(n *graph.Node) bool { return untouched[n] != nil })
	var computed []formats.Floats
	for node, values := range untouched {
		if dropped, ok := values.(formats.Floats); ok && len(computed) < len(wanted) && !slices.Contains(signal.Values, node) {
			computed = append(computed, dropped)
		}
	}
	for len(computed) < len(wanted) {
		computed = append(computed, make(formats.Floats, rows.Count))
	}
	var kept []bool
	if signal.Keep != nil {
		wanted, kept = append(wanted, signal.Keep), make([]bool, rows.Count)
	}
	err := rows.Stream(ctx, pool, key, wanted, func(first int, values [][]float64) {
		for i, column := range computed {
			copy(column[first:], values[i])
		}
		for _, conditions := range values[len(computed):] {
			for row, condition := range conditions {
				kept[first+row] = condition != 0
			}
		}
	})
	if err != nil {
		return nil, err
	}
	result := &formats.Table{}
	if result.Meta, err = record.In(table.Meta); err != nil {
		return nil, err
	}
	changed := make([]formats.Column, len(signal.Names))
	for i, node := range signal.Values {
		if changed[i] = (formats.Column{Name: signal.Names[i], Values: untouched[node]}); changed[i].Values == nil {
			changed[i].Values, computed = computed[0], computed[1:]
		}
	}
	result.Columns = merge(table.Columns, coordinates, changed)
	if signal.Keep != nil {
		result = result.Retain(kept, true)
	}
	return result, nil
}

// merge puts each changed column where its namesake was and the new ones last, and drops the other coordinates.
func merge(old []formats.Column, coordinates []string, changed []formats.Column) (merged []formats.Column) {
	for _, column := range old {
		if i := slices.IndexFunc(changed, func(c formats.Column) bool { return strings.EqualFold(c.Name, column.Name) }); i >= 0 {
			merged, changed = append(merged, changed[i]), slices.Delete(changed, i, i+1)
		} else if !slices.Contains(coordinates, column.Name) {
			merged = append(merged, column)
		}
	}
	return append(merged, changed...)
}
