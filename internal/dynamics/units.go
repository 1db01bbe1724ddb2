package dynamics

import (
	"context"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/network"
	"github.com/driftline/driftline/internal/parallel"
)

// Points is some states of a system: a column for each coordinate, and their times.
type Points struct {
	States [][]float64
	Times  []float64
}

// Evaluate returns a column for each of the scalars that build makes from the state and the time.
func (p Points) Evaluate(ctx context.Context, pool *parallel.Pool, params []float64, build func(x, t *graph.Node) []*graph.Node) ([][]float64, error) {
	g := graph.New()
	t, x := g.Input(1), make([]*graph.Node, len(p.States))
	feeds := []engine.Feed{engine.ColumnFeed(t, p.Times)}
	for i, column := range p.States {
		x[i] = g.Input(1)
		feeds = append(feeds, engine.ColumnFeed(x[i], column))
	}
	return engine.Map(ctx, pool, len(p.Times), feeds, params, build(graph.Join(x...), t))
}

// Compute is Evaluate for so few points that nothing needs to interrupt it.
func (p Points) Compute(pool *parallel.Pool, params []float64, build func(x, t *graph.Node) []*graph.Node) [][]float64 {
	columns, _ := p.Evaluate(context.Background(), pool, params, build) // only a cancellation is an error
	return columns
}

// StandardizeInputs sets each network's input units from the arguments that it gets at typical points.
func (e *Equations) StandardizeInputs(ctx context.Context, pool *parallel.Pool, w *network.Weights, typical Points) error {
	calls := map[string][]*formula.Expr{}
	formula.Walk(e.Formulas(), func(call *formula.Expr) {
		if call.Op == formula.Output && calls[call.Name] == nil {
			calls[call.Name] = call.Args
		}
	})
	for i, f := range e.Functions {
		columns, err := typical.Evaluate(ctx, pool, w.Values, func(x, t *graph.Node) []*graph.Node {
			return e.Lower(x, t, calls[e.Networks[i].Name]...)
		})
		if err != nil {
			return err
		}
		SetUnits(w, f.Inputs, columns)
	}
	return nil
}

// SetUnits makes the change of units that standardises the columns. It skips one that does not vary.
func SetUnits(w *network.Weights, units network.Affine, columns [][]float64) {
	for i, column := range columns {
		if mean, std := stat.PopMeanStdDev(column, nil); std > 1e-12*math.Abs(mean) {
			w.Of(units.Centre)[i], w.Of(units.Scale)[i] = mean, std
		} else if !math.IsNaN(mean - mean) {
			w.Of(units.Centre)[i] = mean
		}
	}
}
