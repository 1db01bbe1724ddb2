// Package network lays out named weights in one parameter vector, builds dense networks on them, and
// stores them as model tables.
package network

import (
	"math/rand/v2"

	"github.com/driftline/driftline/internal/graph"
)

// Weights is the parameter vector of a model.
type Weights struct {
	Tensors []Tensor
	Values  []float64
}

// A Tensor is a named matrix within the weights, stored row by row.
type Tensor struct {
	Name               string
	Offset, Rows, Cols int
}

// Add appends a matrix of zeros.
func (w *Weights) Add(name string, rows, cols int) Tensor {
	t := Tensor{Name: name, Offset: len(w.Values), Rows: rows, Cols: cols}
	if t.Size() > 0 {
		w.Tensors, w.Values = append(w.Tensors, t), append(w.Values, make([]float64, t.Size())...)
	}
	return t
}

// Of returns a tensor's values, which are valid until the next Add.
func (w *Weights) Of(t Tensor) []float64 { return w.Values[t.Offset : t.Offset+t.Size()] }

// Draw sets a tensor to normal numbers of mean 0.
func (w *Weights) Draw(t Tensor, rng *rand.Rand, std float64) {
	values := w.Of(t)
	for i := range values {
		values[i] = std * rng.NormFloat64()
	}
}

// Size returns the number of values.
func (t Tensor) Size() int { return t.Rows * t.Cols }

// Node returns the tensor as a parameter of g.
func (t Tensor) Node(g *graph.Graph) *graph.Node { return g.Param(t.Offset, t.Size()) }

// An Affine is a change of units, x = Centre + Scale z, that is stored with the weights but not trained.
type Affine struct{ Centre, Scale Tensor }

// AddAffine appends the identity.
func (w *Weights) AddAffine(name string, width int) Affine {
	a := Affine{w.Add(name+".centre", width, 1), w.Add(name+".scale", width, 1)}
	for i := range width {
		w.Of(a.Scale)[i] = 1
	}
	return a
}

// Standardize returns z.
func (a Affine) Standardize(x *graph.Node) *graph.Node {
	g := x.Graph
	return x.Sub(a.Centre.Node(g).Detach()).Mul(g.Constant(1).Div(a.Scale.Node(g).Detach()))
}

// Restore returns x.
func (a Affine) Restore(z *graph.Node) *graph.Node {
	return z.Mul(a.Scale.Node(z.Graph).Detach()).Add(a.Centre.Node(z.Graph).Detach())
}
