package optimize

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/driftline/driftline/internal/kernel"
)

// A Whitening is the basis in which a given metric is the identity, so that a step of the learning rate
// has the same effect in every direction, whatever the parameters' units.
type Whitening struct {
	scale   []float64 // 1 / sqrt of the metric's diagonal
	root    *mat.Dense
	product product
	spare   []float64
}

// NewWhitening returns the basis of the identity metric.
func NewWhitening(size int) *Whitening {
	w := &Whitening{scale: make([]float64, size), root: identity(size), spare: make([]float64, size)}
	floats.AddConst(1, w.scale)
	return w
}

// Set adopts a positive definite metric. It takes the symmetric inverse root of the correlations, which
// changes little when they do, so Adam's moments stay valid.
func (w *Whitening) Set(metric mat.Symmetric) {
	n := len(w.scale)
	for i := range n {
		w.scale[i] = 1 / math.Sqrt(metric.At(i, i))
	}
	correlation := mat.NewSymDense(n, nil)
	for i := range n {
		for j := i; j < n; j++ {
			correlation.SetSym(i, j, metric.At(i, j)*w.scale[i]*w.scale[j])
		}
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(correlation, true) {
		return
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	values := eigen.RawValues()
	vectors.Apply(func(_, j int, v float64) float64 { return v / math.Sqrt(math.Sqrt(max(values[j], 1e-10))) }, &vectors)
	w.root.Mul(&vectors, vectors.T())
}

// Observe implements Basis.
func (w *Whitening) Observe(_, _ []float64) {}

// Into implements Basis.
func (w *Whitening) Into(gradient []float64) {
	floats.MulTo(w.spare, gradient, w.scale)
	w.product.of(gradient, dense(w.spare, 1), dense(w.root.RawMatrix().Data, len(w.scale)), false)
}

// OutOf implements Basis.
func (w *Whitening) OutOf(step []float64) {
	w.product.of(w.spare, dense(step, 1), dense(w.root.RawMatrix().Data, len(w.scale)), false)
	floats.MulTo(step, w.spare, w.scale)
}

// Persist implements Basis.
func (w *Whitening) Persist(s *State) { Keep(s, w.scale, w.root.RawMatrix().Data) }

// An Eigenbasis follows the principal axes of a weight matrix's gradients, on both its sides. Adam in
// this basis is SOAP (Vyas et al., arXiv 2409.11321).
type Eigenbasis struct {
	rows, cols   int
	left, right  axes
	seen         int
	product      product
	spare, other []float64
}

type axes struct {
	moment              []float64 // running sum of G Gᵀ, or of Gᵀ G
	vectors, transposed *mat.Dense
}

// NewEigenbasis returns the basis of a matrix of the shape.
func NewEigenbasis(rows, cols int) *Eigenbasis {
	side := func(n int) axes { return axes{make([]float64, n*n), identity(n), identity(n)} }
	return &Eigenbasis{
		rows: rows, cols: cols, left: side(rows), right: side(cols),
		spare: make([]float64, rows*cols), other: make([]float64, rows*cols),
	}
}

// Observe implements Basis.
func (e *Eigenbasis) Observe(gradient, mean []float64) {
	const (
		memory = 0.98
		every  = 20
	)
	g := dense(gradient, e.rows)
	for i, value := range gradient {
		e.other[i%e.cols*e.rows+i/e.cols] = value
	}
	transposed := dense(e.other, e.cols)
	floats.Scale(memory, e.left.moment)
	floats.Scale(memory, e.right.moment)
	e.product.of(e.left.moment, g, transposed, true)
	e.product.of(e.right.moment, transposed, g, true)
	if e.seen++; e.seen%every == 0 {
		e.OutOf(mean)
		e.left.turn()
		e.right.turn()
		e.Into(mean)
	}
}

func (a *axes) turn() {
	var eigen mat.EigenSym
	if n, _ := a.vectors.Dims(); eigen.Factorize(mat.NewSymDense(n, a.moment), true) {
		eigen.VectorsTo(a.vectors)
		a.transposed.Copy(a.vectors.T())
	}
}

// Into implements Basis.
func (e *Eigenbasis) Into(gradient []float64) { e.sandwich(e.left.transposed, gradient, e.right.vectors) }

// OutOf implements Basis.
func (e *Eigenbasis) OutOf(step []float64) { e.sandwich(e.left.vectors, step, e.right.transposed) }

func (e *Eigenbasis) sandwich(left *mat.Dense, x []float64, right *mat.Dense) {
	e.product.of(e.spare, dense(left.RawMatrix().Data, e.rows), dense(x, e.rows), false)
	e.product.of(x, dense(e.spare, e.rows), dense(right.RawMatrix().Data, e.cols), false)
}

// Persist implements Basis.
func (e *Eigenbasis) Persist(s *State) {
	KeepNumber(s, &e.seen)
	for _, a := range []axes{e.left, e.right} {
		Keep(s, a.moment, a.vectors.RawMatrix().Data, a.transposed.RawMatrix().Data)
	}
}

func identity(n int) *mat.Dense {
	m := mat.NewDense(n, n, nil)
	for i := range n {
		m.Set(i, i, 1)
	}
	return m
}

func dense(data []float64, rows int) kernel.View[float64] {
	return kernel.View[float64]{Data: data, RowStride: len(data) / rows, ColStride: 1}
}

// A product multiplies small dense matrices at every step, where gonum would cost as much as the model.
type product struct{ call kernel.Call[float64] }

func (p *product) of(dst []float64, a, b kernel.View[float64], add bool) {
	rows := len(dst) / b.RowStride
	p.call = kernel.Call[float64]{Dst: dense(dst, rows), A: a, B: b, Rows: rows, Cols: b.RowStride, Depth: a.RowStride}
	if add {
		p.call.C = p.call.Dst
	}
	kernel.Best[float64]().MatMul(&p.call)
}
