package graph

import "math"

// A rule returns what the cotangent g of the node y adds to the cotangent of its argument i.
type rule func(y, g *Node, i int) *Node

// rules has no entry for Slice and Concat, which only route cotangents, nor for the ops whose
// derivative is zero.
var rules map[Op]rule

// Rules build nodes, which the compiler takes for a cycle in an initialiser.
func init() {
	rules = map[Op]rule{
		Repeat: unary(func(_, _, g *Node) *Node { return g.Sum() }),
		Sum:    unary(func(x, _, g *Node) *Node { return g.Repeat(x.Width) }),
		MatVec: binaryRule(
			func(_, x, _, g *Node) *Node { scale, rest := factor(g, x); return rest.Outer(x.Mul(scale)) },
			func(w, x, _, g *Node) *Node { scale, rest := factor(g, x); return w.MatTVec(rest).Mul(scale) }),
		MatTVec: binaryRule(
			func(_, x, _, g *Node) *Node { return x.Outer(g) },
			func(w, _, _, g *Node) *Node { return w.MatVec(g) }),
		Outer: binaryRule(
			func(_, b, _, g *Node) *Node { return g.MatVec(b) },
			func(a, _, _, g *Node) *Node { return g.MatTVec(a) }),

		Neg: unary(func(_, _, g *Node) *Node { return g.Neg() }),
		Add: unary(func(_, _, g *Node) *Node { return g }),
		Sub: binaryRule(
			func(_, _, _, g *Node) *Node { return g },
			func(_, _, _, g *Node) *Node { return g.Neg() }),
		Mul: func(y, g *Node, i int) *Node {
			// A square and a cube each give one term in place of several equal ones.
			switch x, other := y.Args[0], y.Args[1]; {
			case other == x:
				g = g.Scale(float64(2 * i))
			case other.Op == Mul && other.Args[0] == x && other.Args[1] == x:
				g = g.Scale(float64(3 * (1 - i)))
			}
			return g.Mul(y.Args[1-i])
		},
		Div: binaryRule(
			func(_, b, _, g *Node) *Node { return g.Div(b) },
			func(_, b, y, g *Node) *Node { return g.Div(b).Mul(y).Neg() }),
		// At a tie the second argument is the one in effect, so max(x, 0) is flat at 0.
		Min: func(y, g *Node, i int) *Node { return gate(y.Args[0].Less(y.Args[1]), i == 0, g) },
		Max: func(y, g *Node, i int) *Node { return gate(y.Args[1].Less(y.Args[0]), i == 0, g) },
		Select: func(y, g *Node, i int) *Node {
			if i == 0 {
				return g.Scale(0)
			}
			return gate(y.Args[0], i == 1, g)
		},
		Pow: binaryRule(
			func(x, p, _, g *Node) *Node { return g.Mul(p.Mul(Apply(Pow, x, p.Shift(-1)))) },
			func(x, _, y, g *Node) *Node { return gate(y, true, g.Mul(y.Mul(Apply(Log, x)))) }),
		Atan2: binaryRule(
			func(a, b, _, g *Node) *Node { return g.Div(a.Square().Add(b.Square())).Mul(b) },
			func(a, b, _, g *Node) *Node { return g.Div(a.Square().Add(b.Square())).Mul(a).Neg() }),

		Abs:      slope(func(x, _ *Node) *Node { return Apply(Sign, x) }),
		Sqrt:     unary(func(_, y, g *Node) *Node { return g.Scale(0.5).Div(y) }),
		Exp:      slope(func(_, y *Node) *Node { return y }),
		Log:      unary(func(x, _, g *Node) *Node { return g.Div(x) }),
		Sigmoid:  slope(func(_, y *Node) *Node { return y.Mul(oneMinus(y)) }),
		Tanh:     slope(func(_, y *Node) *Node { return oneMinus(y.Square()) }),
		Softplus: slope(func(x, _ *Node) *Node { return x.Sigmoid() }),
		Sin:      slope(func(x, _ *Node) *Node { return Apply(Cos, x) }),
		Cos:      unary(func(x, _, g *Node) *Node { return g.Mul(Apply(Sin, x)).Neg() }),
		Asin:     unary(func(x, _, g *Node) *Node { return g.Div(oneMinus(x.Square()).Sqrt()) }),
		Acos:     unary(func(x, _, g *Node) *Node { return g.Div(oneMinus(x.Square()).Sqrt()).Neg() }),
		Atan:     unary(func(x, _, g *Node) *Node { return g.Div(x.Square().Shift(1)) }),
		Sinh:     slope(func(x, _ *Node) *Node { return Apply(Cosh, x) }),
		Cosh:     slope(func(x, _ *Node) *Node { return Apply(Sinh, x) }),
		Gamma:    slope(func(x, y *Node) *Node { return y.Mul(Apply(Digamma, x)) }),
		Digamma:  slope(func(x, _ *Node) *Node { return trigamma(x) }),
	}
}

func unary(f func(x, y, g *Node) *Node) rule {
	return func(y, g *Node, i int) *Node { return f(y.Args[i], y, g) }
}

func slope(f func(x, y *Node) *Node) rule {
	return unary(func(x, y, g *Node) *Node { return g.Mul(f(x, y)) })
}

func binaryRule(byArgument ...func(a, b, y, g *Node) *Node) rule {
	return func(y, g *Node, i int) *Node { return byArgument[i](y.Args[0], y.Args[1], y, g) }
}

// factor takes the scalar out of a squared error's cotangent, where it costs less on a layer's narrower input x.
func factor(g, x *Node) (scale, rest *Node) {
	if g.Op == Mul && g.Args[0].Op == Repeat && g.Args[1].Op == Sub && x.Width < g.Width {
		return g.Args[0].Args[0], g.Args[1]
	}
	return g.Graph.Constant(1), g
}

func oneMinus(x *Node) *Node { return x.Graph.Constant(1).Sub(x) }

// gate returns g where the truth of condition is open, and 0 elsewhere.
func gate(condition *Node, open bool, g *Node) *Node {
	if open {
		return condition.Select(g, g.Graph.Constant(0))
	}
	return condition.Select(g.Graph.Constant(0), g)
}

// trigamma reflects x above 1/2, climbs by the recurrence and ends with the asymptotic series.
func trigamma(x *Node) *Node {
	g := x.Graph
	reflected := x.Less(g.Constant(0.5))
	z, sum := reflected.Select(oneMinus(x), x), g.Constant(0)
	for range 12 {
		sum, z = sum.Add(g.Constant(1).Div(z.Square())), z.Shift(1)
	}
	r, series := g.Constant(1).Div(z), g.Constant(0)
	for _, bernoulli := range []float64{5. / 66, -1. / 30, 1. / 42, -1. / 30, 1. / 6} {
		series = series.Shift(bernoulli).Mul(r.Square())
	}
	sum = sum.Add(r.Mul(series.Shift(1).Add(r.Scale(0.5))))
	return reflected.Select(g.Constant(math.Pi).Div(Apply(Sin, x.Scale(math.Pi))).Square().Sub(sum), sum)
}
