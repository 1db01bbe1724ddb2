// Package symbolic turns formulas into graphs.
package symbolic

import (
	"fmt"
	"slices"

	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/random"
)

// A Scope gives the leaves of formulas their meaning. A function may be nil if no formula needs it.
type Scope struct {
	Graph     *graph.Graph
	Variable  func(name string) (*graph.Node, error)
	Matches   func(variable, text string) (*graph.Node, error)
	Parameter func(name string) *graph.Node
	Network   func(name string, inputs *graph.Node) *graph.Node
	// Draws gains an input for each independent draw.
	Draws []Draw
}

// A Draw is an input that takes standard normal numbers, or uniform ones from (0, 1).
type Draw struct {
	Input   *graph.Node
	Uniform bool
}

// Draw returns a new standard draw.
func (s *Scope) Draw(uniform bool) *graph.Node {
	s.Draws = append(s.Draws, Draw{s.Graph.Input(1), uniform})
	return s.Draws[len(s.Draws)-1].Input
}

// Fill sets dst to the values of draws[i] for the samples from first on, a multiple of random.Block.
func Fill[T kernel.Float](dst []T, draws []Draw, i int, key random.Key, first int) {
	if draws[i].Uniform {
		random.Uniform(dst, key, uint64(i), first)
	} else {
		random.Normal(dst, key, uint64(i), first, 1)
	}
}

// Lower returns a scalar node for each formula. The formulas share their draws with one another, but
// not with those of another call.
func (s *Scope) Lower(exprs ...*formula.Expr) ([]*graph.Node, error) {
	l := lowering{
		Scope: s, nodes: map[*formula.Expr]*graph.Node{}, draws: map[int]*graph.Node{},
		gradients: map[*graph.Node][]*graph.Node{}, names: formula.Variables(exprs...), bound: map[*graph.Node]*graph.Node{},
	}
	// Variables are placeholders until the end, so that a derivative is partial whatever they stand for.
	for range l.names {
		l.placeholders = append(l.placeholders, s.Graph.Input(1))
	}
	formula.Walk(exprs, func(e *formula.Expr) {
		if l.err == nil && e.Op != formula.Variable && e.Op != formula.Text {
			l.nodes[e] = l.lower(e)
		}
	})
	roots := l.all(exprs)
	if l.err != nil {
		return nil, l.err
	}
	return graph.Substitute(roots, l.bound), nil
}

type lowering struct {
	*Scope
	nodes        map[*formula.Expr]*graph.Node
	draws        map[int]*graph.Node
	gradients    map[*graph.Node][]*graph.Node
	names        []string
	placeholders []*graph.Node
	bound        map[*graph.Node]*graph.Node
	err          error
}

// all binds a variable only when it is read as a number, since one that holds text has no node.
func (l *lowering) all(exprs []*formula.Expr) []*graph.Node {
	nodes := make([]*graph.Node, len(exprs))
	for i, e := range exprs {
		if nodes[i] = l.nodes[e]; e.Op != formula.Variable {
			continue
		}
		nodes[i] = l.placeholders[l.position(e)]
		if l.bound[nodes[i]] == nil && l.err == nil {
			l.bound[nodes[i]], l.err = l.Variable(e.Name)
		}
	}
	return nodes
}

func (l *lowering) position(variable *formula.Expr) int {
	i, _ := slices.BinarySearch(l.names, variable.Name)
	return i
}

var primitives = map[formula.Op]graph.Op{
	formula.Select: graph.Select, formula.Equal: graph.Equal, formula.Less: graph.Less, formula.LessEqual: graph.LessEqual,
	formula.Add: graph.Add, formula.Sub: graph.Sub, formula.Mul: graph.Mul, formula.Div: graph.Div, formula.Neg: graph.Neg,
	formula.Pow: graph.Pow, formula.Sqrt: graph.Sqrt, formula.Exp: graph.Exp, formula.Log: graph.Log,
	formula.Sin: graph.Sin, formula.Cos: graph.Cos, formula.Asin: graph.Asin, formula.Acos: graph.Acos,
	formula.Atan: graph.Atan, formula.Atan2: graph.Atan2, formula.Sinh: graph.Sinh, formula.Cosh: graph.Cosh,
	formula.Tanh: graph.Tanh, formula.Sigmoid: graph.Sigmoid, formula.Softplus: graph.Softplus, formula.Abs: graph.Abs,
	formula.Sign: graph.Sign, formula.Min: graph.Min, formula.Max: graph.Max, formula.Gamma: graph.Gamma,
}

func (l *lowering) lower(e *formula.Expr) *graph.Node {
	g := l.Graph
	if slices.ContainsFunc(e.Args, func(arg *formula.Expr) bool { return arg.Op == formula.Text }) {
		return l.compareText(e)
	}
	args := l.all(e.Args)
	switch e.Op {
	case formula.Number, formula.Truth:
		return g.Constant(e.Value)
	case formula.Parameter:
		return l.Parameter(e.Name)
	case formula.Output:
		return l.Network(e.Name, graph.Join(args...)).At(e.Index)
	case formula.Partial:
		if l.gradients[args[0]] == nil {
			l.gradients[args[0]] = graph.Grad(args[0], l.placeholders...)
		}
		return l.gradients[args[0]][l.position(e.Args[1])]
	case formula.Normal:
		return args[0].Add(args[1].Mul(l.draw(e)))
	case formula.Uniform:
		return args[0].Add(args[1].Sub(args[0]).Mul(l.draw(e)))
	case formula.Or:
		return args[0].Select(g.Constant(1), args[1])
	case formula.And:
		return args[0].Select(args[1], g.Constant(0))
	case formula.Not:
		return not(args[0])
	case formula.NotEqual:
		return not(graph.Apply(graph.Equal, args...))
	case formula.Greater:
		return args[1].Less(args[0])
	case formula.GreaterEqual:
		return graph.Apply(graph.LessEqual, args[1], args[0])
	case formula.Tan:
		return graph.Apply(graph.Sin, args[0]).Div(graph.Apply(graph.Cos, args[0]))
	}
	return graph.Apply(primitives[e.Op], args...)
}

func not(condition *graph.Node) *graph.Node {
	return graph.Apply(graph.Equal, condition, condition.Graph.Constant(0))
}

func (l *lowering) draw(e *formula.Expr) *graph.Node {
	if l.draws[e.Index] == nil {
		l.draws[e.Index] = l.Draw(e.Op == formula.Uniform)
	}
	return l.draws[e.Index]
}

func (l *lowering) compareText(e *formula.Expr) (same *graph.Node) {
	variable, text := e.Args[0], e.Args[1]
	if variable.Op == formula.Text {
		variable, text = text, variable
	}
	if l.Matches == nil {
		l.err = fmt.Errorf("%s is compared with the text %q, but only numbers exist here", variable.Name, text.Name)
	} else if same, l.err = l.Matches(variable.Name, text.Name); l.err == nil && e.Op == formula.NotEqual {
		return not(same)
	}
	return same
}
