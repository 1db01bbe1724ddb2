// Package dynamics gives a system's unknowns and networks their weights, builds its equations as a graph,
// and steps stochastic ones through time.
package dynamics

import (
	"math"
	"slices"

	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/network"
	"github.com/driftline/driftline/internal/ode"
	"github.com/driftline/driftline/internal/symbolic"
)

// Equations is a system with a place among some weights for everything that it leaves open.
type Equations struct {
	*formula.System
	Functions []Function // one for each of Networks
	// Raw has an unbounded number for each of Unknowns. It is the last tensor that New adds.
	Raw     network.Tensor
	unknown map[string]int
}

// A Function is a network between two changes of units.
type Function struct {
	network.MLP
	Inputs, Outputs network.Affine
}

// Apply returns the function's outputs.
func (f Function) Apply(x *graph.Node) *graph.Node {
	return f.Outputs.Restore(f.MLP.Apply(f.Inputs.Standardize(x)))
}

// New adds the system's weights: unknowns at their starting values, and networks of zeros.
func New(system *formula.System, w *network.Weights) *Equations {
	e := &Equations{System: system, unknown: map[string]int{}}
	for _, n := range system.Networks {
		name := "network." + n.Name
		e.Functions = append(e.Functions, Function{
			Inputs: w.AddAffine(name+".inputs", n.Inputs), Outputs: w.AddAffine(name+".outputs", n.Outputs),
			MLP: w.AddMLP(name, n.Inputs, n.Hidden, n.Outputs, network.Activations[n.Activation]),
		})
	}
	e.Raw = w.Add("unknowns", len(system.Unknowns), 1)
	for i, u := range system.Unknowns {
		e.unknown[u.Name], w.Of(e.Raw)[i] = i, unbound(u)
	}
	return e
}

// bound maps any number into an unknown's range.
func bound(u formula.Unknown, raw *graph.Node) *graph.Node {
	switch hasLow, hasHigh := !math.IsInf(u.Low, 0), !math.IsInf(u.High, 0); {
	case hasLow && hasHigh:
		return raw.Sigmoid().Scale(u.High - u.Low).Shift(u.Low)
	case hasLow:
		return graph.Apply(graph.Softplus, raw).Shift(u.Low)
	}
	return raw
}

// unbound returns the number that bound maps to the unknown's starting value.
func unbound(u formula.Unknown) float64 {
	switch above := u.Start - u.Low; {
	case !math.IsInf(u.High, 0):
		return math.Log(above / (u.High - u.Start))
	case !math.IsInf(u.Low, 0):
		return above + math.Log(-math.Expm1(-above))
	}
	return u.Start
}

// Unknown returns the value of Unknowns[i].
func (e *Equations) Unknown(g *graph.Graph, i int) *graph.Node {
	return bound(e.Unknowns[i], e.Raw.Node(g).At(i))
}

// Named returns the names of the unknowns, and their values.
func (e *Equations) Named(g *graph.Graph) (names []string, values []*graph.Node) {
	for i, u := range e.Unknowns {
		names, values = append(names, u.Name), append(values, e.Unknown(g, i))
	}
	return names, values
}

// Reader returns a function that computes nodes which depend on parameters alone.
func Reader(values []*graph.Node) func(params []float64) []float64 {
	if len(values) == 0 {
		return func([]float64) []float64 { return nil }
	}
	m := engine.Native[float64](engine.Function{Outputs: []*graph.Node{graph.Join(values...).Detach()}, Samples: 1}).NewMachine()
	return func(params []float64) []float64 {
		read := make([]float64, len(values))
		m.Bind(params, nil)
		m.Forward(&engine.Batch[float64]{Samples: 1, Outputs: []kernel.View[float64]{engine.Rows(read, 1)}})
		return read
	}
}

// Lower returns some of the system's formulas at the state x and the time t. For a flock's alignment,
// x leads from one member to another.
func (e *Equations) Lower(x, t *graph.Node, exprs ...*formula.Expr) []*graph.Node {
	return e.lower(x, t, Function.Apply, exprs)
}

func (e *Equations) lower(x, t *graph.Node, apply func(Function, *graph.Node) *graph.Node, exprs []*formula.Expr) []*graph.Node {
	scope := symbolic.Scope{
		Graph: x.Graph,
		Variable: func(name string) (*graph.Node, error) {
			if i := slices.Index(e.State, name); i >= 0 {
				return x.At(i), nil
			}
			if name == formula.Time {
				return t, nil
			}
			return x.Square().Sum().Sqrt(), nil
		},
		Parameter: func(name string) *graph.Node { return e.Unknown(x.Graph, e.unknown[name]) },
		Network: func(name string, inputs *graph.Node) *graph.Node {
			return apply(e.Functions[slices.IndexFunc(e.Networks, func(n formula.Network) bool { return n.Name == name })], inputs)
		},
	}
	nodes, err := scope.Lower(exprs...)
	if err != nil {
		panic(err) // a decoded system has no free names
	}
	return nodes
}

// Field returns the drift at x and t.
func (e *Equations) Field(x, t *graph.Node) *graph.Node {
	return graph.Join(e.Lower(x, t, e.Drift...)...)
}

// Coefficients returns the drift's elements and the diffusion's entries at x and t.
func (e *Equations) Coefficients(x, t *graph.Node) (drift, diffusion []*graph.Node) {
	all := e.Lower(x, t, e.Formulas()[:len(e.Drift)+len(e.Diffusion)]...)
	return all[:len(e.Drift)], all[len(e.Drift):]
}

// Slopes returns the constructor of the drift that an ODE solver needs.
func (e *Equations) Slopes(params []float64) func() ode.Field {
	g := graph.New()
	x, t := g.Input(len(e.State)), g.Input(1)
	program := engine.Native[float64](engine.Function{Givens: []*graph.Node{x, t}, Outputs: []*graph.Node{e.Field(x, t).Detach()}, Samples: ode.Columns})
	return func() ode.Field {
		m, b := program.NewMachine(), &engine.Batch[float64]{}
		m.Bind(params, nil)
		return func(dst, t, y []float64) {
			n := len(t)
			b.Samples, b.Givens, b.Outputs = n, append(b.Givens[:0], engine.Rows(y, n), engine.Rows(t, n)), append(b.Outputs[:0], engine.Rows(dst, n))
			m.Forward(b)
		}
	}
}
