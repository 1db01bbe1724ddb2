// Package observation holds the chain of steps between a system's state and the data: maps, noise and
// masks. Each step is written once, as a graph, for data and for generated samples alike.
package observation

import (
	"fmt"
	"slices"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/symbolic"
)

// A Kind is the name of the stage type that makes a step.
type Kind string

// The kinds of step.
const (
	Tanh        Kind = "tanh"
	Noise       Kind = "noise"
	Truncate    Kind = "truncate"
	Map         Kind = "map"
	Standardize Kind = "standardize"
)

// A Step is one link of a chain. Its kind says which other fields it uses.
type Step struct {
	Kind     Kind            `json:"kind"`
	Scale    float64         `json:"scale,omitempty"`
	Keep     *formula.Expr   `json:"keep,omitempty"`
	Names    []string        `json:"names,omitempty"` // of the Formulas, or of the Means and Stds
	Formulas []*formula.Expr `json:"formulas,omitempty"`
	Means    []float64       `json:"means,omitempty"`
	Stds     []float64       `json:"stds,omitempty"`
}

// A Signal is coordinates on their way through a chain.
type Signal struct {
	Names  []string
	Values []*graph.Node
	// Keep is 1 for a sample that every mask has passed and else 0. It is nil before the first mask.
	Keep *graph.Node
	// Scope gives the draws, and the variables that are no coordinates.
	Scope *symbolic.Scope
	// NoiseSize, unless nil, replaces the size of the noise steps.
	NoiseSize *graph.Node
}

// Pass takes the signal through a step.
func (s *Signal) Pass(step Step) error {
	switch step.Kind {
	case Tanh:
		s.each(func(x *graph.Node) *graph.Node { return x.Scale(1 / step.Scale).Tanh().Scale(step.Scale) })
	case Noise:
		size := s.NoiseSize
		if size == nil {
			size = s.Scope.Graph.Constant(step.Scale)
		}
		s.each(func(x *graph.Node) *graph.Node { return x.Add(size.Mul(s.Scope.Draw(false))) })
	case Standardize:
		s.eachNamed(step, func(x *graph.Node, i int) *graph.Node { return x.Shift(-step.Means[i]).Scale(1 / step.Stds[i]) })
	case Truncate:
		keep, err := s.lower(step.Keep)
		if err != nil {
			return err
		}
		if s.Keep != nil {
			keep[0] = keep[0].Mul(s.Keep)
		}
		s.Keep = keep[0]
	case Map:
		values, err := s.lower(step.Formulas...)
		if err != nil {
			return err
		}
		s.Names, s.Values = step.Names, values
	}
	return nil
}

// revert takes the signal back through a step. Noise and masks leave the coordinates what they were.
func (s *Signal) revert(step Step) error {
	switch step.Kind {
	case Tanh:
		// Far tails round to exactly ±1, so they come back as the largest value that tanh tells apart.
		edge := s.Scope.Graph.Constant(1 - 0x1p-53)
		s.each(func(y *graph.Node) *graph.Node {
			y = graph.Apply(graph.Max, graph.Apply(graph.Min, y.Scale(1/step.Scale), edge), edge.Neg())
			return graph.Apply(graph.Log, y.Shift(1).Div(y.Neg().Shift(1))).Scale(step.Scale / 2)
		})
	case Standardize:
		s.eachNamed(step, func(z *graph.Node, i int) *graph.Node { return z.Scale(step.Stds[i]).Shift(step.Means[i]) })
	case Map:
		return noInverse(step)
	}
	return nil
}

func noInverse(step Step) error {
	return fmt.Errorf("the data went through a %s stage, which cannot be undone; use the data from before it, "+
		"or give it record = false to treat its result as the original coordinates", step.Kind)
}

func (s *Signal) each(f func(*graph.Node) *graph.Node) {
	s.Values = slices.Clone(s.Values)
	for i, x := range s.Values {
		s.Values[i] = f(x)
	}
}

// eachNamed changes the coordinates that the step names. Others were not in the data.
func (s *Signal) eachNamed(step Step, f func(x *graph.Node, i int) *graph.Node) {
	s.Values = slices.Clone(s.Values)
	for c, name := range s.Names {
		if i := formats.IndexOf(step.Names, name); i >= 0 {
			s.Values[c] = f(s.Values[c], i)
		}
	}
}

func (s *Signal) lower(exprs ...*formula.Expr) ([]*graph.Node, error) {
	outer := s.Scope.Variable
	defer func() { s.Scope.Variable = outer }()
	s.Scope.Variable = func(name string) (*graph.Node, error) {
		if i := formats.IndexOf(s.Names, name); i >= 0 {
			return s.Values[i], nil
		}
		return outer(name)
	}
	return s.Scope.Lower(exprs...)
}

func (step Step) valid() bool {
	switch step.Kind {
	case Tanh:
		return step.Scale > 0
	case Noise:
		return step.Scale >= 0
	case Truncate:
		return step.Keep != nil
	case Map:
		return len(step.Formulas) == len(step.Names) && !slices.Contains(step.Formulas, nil)
	}
	return step.Kind == Standardize && len(step.Means) == len(step.Names) && len(step.Stds) == len(step.Names)
}
