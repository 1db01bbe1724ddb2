package matching

import (
	"gonum.org/v1/gonum/mat"

	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/optimize"
)

// A shape is the second moments of a cloud of data.
type shape[T kernel.Float] struct {
	dim        int
	covariance []T
	// The inverse of the covariance and its root make a thin side of the cloud count as much as a long one.
	// They are nil if the covariance is not finite.
	precision []T
	root      *mat.TriDense
}

func newShape[T kernel.Float](s *slicer[T], data Cloud[T]) shape[T] {
	const ridge = 0.02 // keeps a flat side of standardised data from counting without bound
	dim := data.Dim
	sh := shape[T]{dim: dim, covariance: make([]T, dim*dim)}
	s.covariance(sh.covariance, data, NewCloud[T](dim, data.Count), make([]T, dim*data.Count))
	padded := mat.NewSymDense(dim, nil)
	optimize.Convert(padded.RawSymmetric().Data, sh.covariance)
	for i := range dim {
		padded.SetSym(i, i, padded.At(i, i)+ridge)
	}
	var cholesky mat.Cholesky
	var root mat.TriDense
	if cholesky.Factorize(padded) && root.InverseTri(cholesky.RawU()) == nil {
		var precision mat.Dense
		precision.Mul(&root, root.T())
		sh.root, sh.precision = &root, make([]T, dim*dim)
		optimize.Convert(sh.precision, precision.RawMatrix().Data)
	}
	return sh
}

// whiten turns a fan of directions among whitened data into directions among the data.
func (sh shape[T]) whiten(fan []T) []T {
	if sh.root != nil {
		directions := mat.NewDense(sh.dim, len(fan)/sh.dim, nil)
		optimize.Convert(directions.RawMatrix().Data, fan)
		directions.Mul(sh.root, directions)
		optimize.Convert(fan, directions.RawMatrix().Data)
	}
	return fan
}

// matchCovariance returns a quarter of the squared errors of the covariances, which is what they add to the
// squared Wasserstein-2 distance between nearly white normal laws. Weighed errors are those of whitened
// data; the others leave out the variances.
func (s *halvesScratch[T]) matchCovariance(halves [2]Sample[T], target shape[T], plan halvesPlan, weight float64) (distance float64) {
	dim, n := target.dim, halves[0].Points.Count
	multiply := func(dst kernel.View[T], a []T, b, plus kernel.View[T], cols int) {
		s.call = kernel.Call[T]{Dst: dst, A: engine.Rows(a, dim), B: b, C: plus, Rows: dim, Cols: cols, Depth: dim}
		kernel.Best[T]().MatMul(&s.call)
	}
	for h, half := range halves {
		s.covariance(s.errors[h], half.Points, s.centred.Part(h*n, n), s.transposed)
		s.subtract(s.errors[h], target.covariance)
		s.clip(s.errors[h], T(plan.reach))
	}
	for h, half := range halves {
		pull, spare := s.errors[2], s.errors[3]
		if plan.weighed && target.precision != nil {
			multiply(engine.Rows(spare, dim), target.precision, engine.Rows(s.errors[1-h], dim), kernel.View[T]{}, dim)
			multiply(engine.Rows(pull, dim), spare, engine.Rows(target.precision, dim), kernel.View[T]{}, dim)
		} else {
			copy(pull, s.errors[1-h])
			for i := range dim {
				pull[i*dim+i] = 0
			}
		}
		distance += s.dot(s.errors[h], pull) / 8
		s.apply(kernel.Best[T]().Mul, pull, T(weight/2/float64(n-1)))
		multiply(half.Gradient.View, pull, s.centred.Part(h*n, n).View, half.Gradient.View, n)
	}
	return distance
}

// covariance sets dst to the unbiased covariance matrix, and centred to the cloud less its mean.
func (s *slicer[T]) covariance(dst []T, c, centred Cloud[T], transposed []T) {
	k, means := kernel.Best[T](), dst[:c.Dim]
	clear(means)
	s.call = kernel.Call[T]{Dst: engine.Rows(means, 1), A: c.View, Rows: c.Dim, Cols: c.Count}
	k.RowSum(&s.call)
	s.apply(k.Div, means, T(c.Count))
	s.call = kernel.Call[T]{Dst: centred.View, A: c.View, B: kernel.View[T]{Data: means, RowStride: 1}, Rows: c.Dim, Cols: c.Count}
	k.Sub(&s.call)
	s.call = kernel.Call[T]{Dst: engine.Rows(transposed, c.Dim), A: centred.View, Rows: c.Dim, Cols: c.Count}
	k.Transpose(&s.call)
	s.call = kernel.Call[T]{Dst: engine.Rows(dst, c.Dim), A: centred.View, B: engine.Rows(transposed, c.Dim), Rows: c.Dim, Cols: c.Dim, Depth: c.Count}
	k.MatMul(&s.call)
	s.apply(k.Div, dst, T(max(c.Count-1, 1)))
}
