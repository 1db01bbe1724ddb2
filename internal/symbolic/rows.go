package symbolic

import (
	"context"
	"fmt"
	"slices"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
)

// Rows is a scope whose variables are the columns of a table.
type Rows struct {
	Scope
	Count  int       // of the rows
	Params []float64 // of the graph, if it has any
	table  *formats.Table
	feeds  []engine.Feed
	inputs map[int]*graph.Node // by column
}

// OverRows returns the scope of a table.
func OverRows(table *formats.Table) *Rows {
	r := &Rows{Count: table.Rows(), table: table, inputs: map[int]*graph.Node{}}
	r.Scope = Scope{Graph: graph.New(), Variable: r.column, Matches: r.matches}
	return r
}

// Formulas returns a column of each formula's values. A condition gives 1 or 0.
func (r *Rows) Formulas(ctx context.Context, pool *parallel.Pool, key random.Key, exprs ...*formula.Expr) ([][]float64, error) {
	nodes, err := r.Lower(exprs...)
	if err != nil {
		return nil, err
	}
	return r.Evaluate(ctx, pool, key, nodes...)
}

// Evaluate returns a column of the values of each scalar node of the scope's graph.
func (r *Rows) Evaluate(ctx context.Context, pool *parallel.Pool, key random.Key, nodes ...*graph.Node) ([][]float64, error) {
	return engine.Map(ctx, pool, r.Count, r.allFeeds(key), r.Params, nodes)
}

// Stream is Evaluate without the memory for whole columns.
func (r *Rows) Stream(ctx context.Context, pool *parallel.Pool, key random.Key, nodes []*graph.Node, sink engine.Sink) error {
	return engine.Stream(ctx, pool, r.Count, r.allFeeds(key), r.Params, nodes, sink)
}

func (r *Rows) allFeeds(key random.Key) []engine.Feed {
	feeds := slices.Clip(r.feeds)
	for i, draw := range r.Draws {
		feeds = append(feeds, engine.Feed{Input: draw.Input, Values: func(spare []float64, first int) []float64 {
			Fill(spare, r.Draws, i, key, first)
			return spare
		}})
	}
	return feeds
}

// Computed returns an input that has the value of each row's number.
func (r *Rows) Computed(value func(row int) float64) *graph.Node {
	input := r.Graph.Input(1)
	r.feeds = append(r.feeds, engine.Feed{Input: input, Values: func(spare []float64, first int) []float64 {
		for i := range spare {
			spare[i] = value(first + i)
		}
		return spare
	}})
	return input
}

func (r *Rows) column(name string) (*graph.Node, error) {
	i, err := ensemble.Find(r.table.Names(), name)
	if err != nil || r.inputs[i] != nil {
		return r.inputs[i], err
	}
	switch values := r.table.Columns[i].Values.(type) {
	case formats.Floats:
		r.inputs[i] = r.Graph.Input(1)
		r.feeds = append(r.feeds, engine.ColumnFeed(r.inputs[i], values))
	case formats.Ints:
		r.inputs[i] = r.Computed(func(row int) float64 { return float64(values[row]) })
	case formats.Bools:
		r.inputs[i] = r.Computed(func(row int) float64 { return truth(values[row]) })
	default:
		return nil, fmt.Errorf("the column %q holds %s, and the formula needs numbers", name, values.Kind())
	}
	return r.inputs[i], nil
}

func (r *Rows) matches(name, text string) (*graph.Node, error) {
	i, err := ensemble.Find(r.table.Names(), name)
	if err != nil {
		return nil, err
	}
	values, ok := r.table.Columns[i].Values.(formats.Strings)
	if !ok {
		return nil, fmt.Errorf("the column %q holds %s, so it never equals the text %q; leave out the quotes", name, r.table.Columns[i].Values.Kind(), text)
	}
	return r.Computed(func(row int) float64 { return truth(values[row] == text) }), nil
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
