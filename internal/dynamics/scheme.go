package dynamics

import "github.com/driftline/driftline/internal/graph"

// A Scheme is a way to take one step of some equations.
type Scheme struct {
	*Equations
	// Heun averages the drift at both ends of the Euler-Maruyama step. That is of second order for an ODE,
	// and in law for noise of constant size.
	Heun bool
	// Reach, unless nil, returns the farthest that the drift may carry a coordinate from x in one step.
	Reach func(coordinate int, x *graph.Node) *graph.Node
}

// Step returns x + drift dt + diffusion dW. For an ODE it does not read dW.
func (s Scheme) Step(x, t, dt, dW *graph.Node) *graph.Node {
	drift, diffusion := s.Coefficients(x, t)
	euler := func() *graph.Node {
		next := x.Elements()
		for i := range next {
			next[i] = next[i].Add(s.limit(i, next[i], drift[i].Mul(dt)))
		}
		for k, entry := range s.Diffusion {
			next[entry.Row] = next[entry.Row].Add(diffusion[k].Mul(dW.At(entry.Column)))
		}
		return graph.Join(next...)
	}
	if s.Heun {
		for i, end := range s.Lower(euler(), t.Add(dt), s.Drift...) {
			drift[i] = drift[i].Add(end).Scale(0.5)
		}
	}
	return euler()
}

// limit shortens a move by a factor that has no derivative, so a far path still says which way to change.
func (s Scheme) limit(coordinate int, x, move *graph.Node) *graph.Node {
	if s.Reach == nil {
		return move
	}
	slack := s.Reach(coordinate, x).Div(graph.Apply(graph.Abs, move))
	return move.Mul(graph.Apply(graph.Min, slack, x.Graph.Constant(1)).Detach())
}
