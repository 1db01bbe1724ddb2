package optimize

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"

	"github.com/driftline/driftline/internal/kernel"
)

// A Whitening is a basis in which a given metric is the identity, so that a step of the learning rate
// has the same effect in every direction, whatever the parameters' units.
type Whitening struct{ factor blas64.Triangular }

// NewWhitening returns the basis of the identity metric.
func NewWhitening(size int) *Whitening {
	return &Whitening{blas64.Triangular{Uplo: blas.Upper, Diag: blas.NonUnit, N: size, Stride: size, Data: identity(size).RawMatrix().Data}}
}

// Set adopts the metric, and overwrites it, unless it is not positive definite. The basis is its Cholesky
// factor, which changes little when the metric does, so Adam's moments stay valid.
func (w *Whitening) Set(metric *mat.SymDense) {
	if factor, ok := lapack64.Potrf(metric.RawSymmetric()); ok {
		w.factor = factor
	}
}

// Into maps a gradient into the basis.
func (w *Whitening) Into(gradient []float64) { w.solve(blas.Trans, gradient) }

// OutOf maps a step back.
func (w *Whitening) OutOf(step []float64) { w.solve(blas.NoTrans, step) }

func (w *Whitening) solve(t blas.Transpose, x []float64) {
	blas64.Trsv(t, w.factor, blas64.Vector{N: len(x), Inc: 1, Data: x})
}

// Persist saves or restores the basis.
func (w *Whitening) Persist(s *State) { Keep(s, w.factor.Data) }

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
func (e *Eigenbasis) Into(gradient []float64) {
	e.sandwich(e.left.transposed, gradient, e.right.vectors)
}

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
