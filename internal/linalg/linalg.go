// Package linalg solves damped normal equations in float64, on the vector kernels and a worker pool.
// Results do not depend on the number of threads, and only NewSolver allocates.
package linalg

import (
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/parallel"
)

type (
	view = kernel.View[float64]
	call = kernel.Call[float64]
)

// A Matrix is a view with its size. One of its two strides is 1.
type Matrix struct {
	kernel.View[float64]
	Rows, Cols int
}

// T returns the transpose, which shares m's data.
func (m Matrix) T() Matrix { return Matrix{transposed(m.View), m.Cols, m.Rows} }

// A Solver solves (M Mᵀ + λI) x = b. One goroutine at a time may use it.
type Solver struct {
	n            int
	pool         *parallel.Pool
	gram, factor view      // upper triangles; the factor is U in Uᵀ D⁻¹ U, where D is its diagonal
	reciprocals  []float64 // the diagonal of -D⁻¹
	slab         slab
	workers      []worker

	// The pool runs task, which is bound once, because a closure for each job would allocate.
	task   func(worker, task int)
	job    func(s *Solver, w *worker, task int)
	matrix Matrix
	dst, x []float64
	lambda float64
}

// A worker keeps the operands of its kernel calls off the heap.
type worker struct {
	*kernel.Set[float64]
	call call
}

func (w *worker) do(f kernel.Func[float64], c call) {
	w.call = c
	f(&w.call)
}

// NewSolver returns a solver for matrices M of n rows. It takes about 16 n² bytes.
func NewSolver(pool *parallel.Pool, n int) *Solver {
	s := &Solver{n: n, pool: pool, gram: newView(n, n), factor: newView(n, n), reciprocals: make([]float64, n), slab: newSlab(n)}
	s.workers = make([]worker, pool.Workers())
	for i := range s.workers {
		s.workers[i].Set = kernel.Best[float64]()
	}
	s.task = func(worker, task int) { s.job(s, &s.workers[worker], task) }
	return s
}

func (s *Solver) run(tasks int, job func(s *Solver, w *worker, task int)) {
	s.job = job
	s.pool.Run(tasks, s.task)
}

// Gram returns element (i, j) of M Mᵀ.
func (s *Solver) Gram(i, j int) float64 { return from(s.gram, min(i, j), max(i, j)).Data[0] }

// MulVec sets dst = m x, for a matrix of any size. dst may not overlap x.
func (s *Solver) MulVec(dst []float64, m Matrix, x []float64) {
	s.dst, s.matrix, s.x = dst[:m.Rows], m, x[:m.Cols]
	clear(s.dst)
	if m.Cols > 0 {
		s.run(pieces(m.Rows, mulVecRows), (*Solver).mulVecPiece)
	}
}

const mulVecRows = 256

func (s *Solver) mulVecPiece(w *worker, piece int) {
	first, m := piece*mulVecRows, s.matrix
	rows, dst := min(mulVecRows, m.Rows-first), view{Data: s.dst[first:], RowStride: 1, ColStride: 1}
	if m.ColStride == 1 {
		w.do(w.Dots, call{Dst: dst, A: from(m.View, first, 0), B: vector(s.x), Rows: rows, Cols: m.Cols, Depth: 1})
		return
	}
	const streams = 8 // columns read side by side, few enough for the prefetcher to follow
	for k := 0; k < m.Cols; k += streams {
		w.do(w.MatMul, call{
			Dst: dst, A: vector(s.x[k:]), B: transposed(from(m.View, first, k)), C: dst,
			Rows: 1, Cols: rows, Depth: min(streams, m.Cols-k),
		})
	}
}

// newView spaces its rows an odd number of cache lines apart, so that a column does not crowd one
// set of the cache.
func newView(rows, cols int) view {
	lanes := kernel.Lanes[float64]()
	stride := (pieces(cols, lanes) | 1) * lanes
	return view{Data: kernel.Aligned[float64](rows * stride), RowStride: stride, ColStride: 1}
}

// from returns the part of v that has element (row, col) as its corner.
func from(v view, row, col int) view {
	v.Data = v.Data[row*v.RowStride+col*v.ColStride:]
	return v
}

func transposed(v view) view {
	return view{Data: v.Data, RowStride: v.ColStride, ColStride: v.RowStride}
}

func vector(x []float64) view { return view{Data: x, ColStride: 1} }

func pieces(n, size int) int { return (n + size - 1) / size }
