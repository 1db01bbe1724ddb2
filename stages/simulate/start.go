package simulate

import (
	"context"
	"fmt"
	"slices"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
	"github.com/driftline/driftline/internal/symbolic"
	"github.com/driftline/driftline/runner/stage"
)

// start returns a column for each coordinate of the starting points, and for a flock of their velocities.
func (s *simulate) start(ctx context.Context, pool *parallel.Pool, key random.Key) (points, velocities [][]float64, err error) {
	rows, dim := symbolic.OverRows(&formats.Table{}), len(s.System.State)
	rows.Count = s.paths()
	coordinates := rows.Graph.Input(dim)
	rows.Variable = func(name string) (*graph.Node, error) {
		if i := slices.Index(s.System.State, name); i >= 0 {
			return coordinates.At(i), nil
		}
		if name == formula.Time {
			return rows.Graph.Constant(s.T0), nil
		}
		return rows.Computed(func(row int) float64 { return float64(row) }), nil
	}
	// They are lowered together, since they may share a draw.
	nodes, err := rows.Lower(slices.Concat(s.Initial, s.Velocity)...)
	if err != nil {
		return nil, nil, err
	}
	for i := dim - 1; s.From != nil && i >= 0; i-- {
		nodes = slices.Insert(nodes, 0, rows.Computed(func(row int) float64 { return s.From[row][i] }))
	}
	nodes = graph.Substitute(nodes, map[*graph.Node]*graph.Node{coordinates: graph.Join(nodes[:dim]...)})
	columns, err := rows.Evaluate(ctx, pool, key, nodes...)
	if err != nil {
		return nil, nil, err
	}
	for i, column := range columns {
		if path := ensemble.FirstNonFinite(column); path >= 0 {
			return nil, nil, stage.Problem{
				Attribute: []string{"initial", "velocity"}[i/dim], Summary: "A start that is not a finite number",
				Remedy: fmt.Sprintf("The formula for %s gives %g on path %d. Keep it within its domain.", s.System.State[i%dim], column[path], path),
			}
		}
	}
	return columns[:dim], columns[dim:], nil
}
