package regression

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/observation"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
	"github.com/driftline/driftline/internal/symbolic"
)

// softenEdge gives the masks that end the chain a gradient. A path that crosses a sharp mask just vanishes,
// so a network is free to push its errors over the edge. Instead, data and samples are both thinned by a
// weight that falls smoothly to 0 at the edge. It returns the thinned data.
func (p *problem) softenEdge(ctx context.Context, pool *parallel.Pool, table *formats.Table, key random.Key) (*formats.Table, error) {
	for _, step := range slices.Backward(p.chain) {
		if step.Kind != observation.Truncate {
			break
		}
		weight, err := softened(step.Keep, false, func(margin *formula.Expr) (float64, error) {
			const share = 0.4 // of the data's spread, over which the weight rises
			margins, err := symbolic.OverRows(table).Formulas(ctx, pool, 0, margin)
			if err != nil {
				return 0, err
			}
			return max(share*stat.PopStdDev(margins[0], nil), 1e-300), nil
		})
		if err != nil {
			return nil, err
		}
		if p.edge != nil {
			weight = formula.Apply(formula.Mul, weight, p.edge)
		}
		p.edge = weight
	}
	if p.edge == nil {
		return table, nil
	}
	chance := formula.Apply(formula.Uniform, formula.Constant(0), formula.Constant(1))
	thin := observation.Step{Kind: observation.Truncate, Keep: formula.Apply(formula.Less, chance, p.edge)}
	recorded := p.chain
	p.chain = append(slices.Clip(recorded), thin)
	return observation.Apply(ctx, pool, key, table.Clone(), observation.Chain{thin}, recorded)
}

// softened returns a weight that is 0 where the condition, or its negation, is false and 1 well inside.
func softened(condition *formula.Expr, negated bool, width func(margin *formula.Expr) (float64, error)) (*formula.Expr, error) {
	apply, number, args := formula.Apply, formula.Constant, condition.Args
	switch op := condition.Op; op {
	case formula.Not:
		return softened(args[0], !negated, width)
	case formula.And, formula.Or:
		first, err := softened(args[0], negated, width)
		if err != nil {
			return nil, err
		}
		second, err := softened(args[1], negated, width)
		if (op == formula.And) != negated {
			return apply(formula.Mul, first, second), err
		}
		return apply(formula.Max, first, second), err
	case formula.Less, formula.LessEqual, formula.Greater, formula.GreaterEqual:
		margin := apply(formula.Sub, args[0], args[1])
		if (op == formula.Less || op == formula.LessEqual) != negated {
			margin = apply(formula.Neg, margin)
		}
		if slices.Equal(formula.Variables(margin), []string{formula.Time}) {
			break // no path can cross an edge in time
		}
		w, err := width(margin)
		s := apply(formula.Min, apply(formula.Max, apply(formula.Div, margin, number(w)), number(0)), number(1))
		return apply(formula.Mul, apply(formula.Mul, s, s), apply(formula.Sub, number(3), apply(formula.Add, s, s))), err
	}
	if negated {
		return apply(formula.Not, condition), nil
	}
	return condition, nil
}
