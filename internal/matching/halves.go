package matching

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/optimize"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
)

// Marginals is the squared Wasserstein-2 distance of each coordinate, plus the squared error of the
// covariances between coordinates. It cannot see any other dependence.
//
// Each square is the product of the errors of the batch's two halves. A plain square would also count
// the batch's own noise, and so reward a model for less spread than the data have.
func Marginals[T kernel.Float](pool *parallel.Pool, data []Cloud[T], batch int) Loss[T] {
	return newHalves(pool, data, batch, halvesPlan{axes: true, reach: math.Inf(1), offset: blom}, 0)
}

// Blend is for standardised data of any dimension. Like Marginals it multiplies the errors of two
// halves. It adds slices, in which any dependence shows, and it limits the pull of an outlier.
// Even says that the points of each half are evenly spread, and not independent.
func Blend[T kernel.Float](pool *parallel.Pool, data []Cloud[T], batch int, even bool, key random.Key) Loss[T] {
	plan := halvesPlan{axes: true, reach: 1, offset: blom}
	if even {
		plan.offset = evenly
	}
	switch dim := data[0].Dim; {
	case dim == 2:
		plan.axes, plan.slices = false, 64 // evenly spaced directions leave nothing for the axes to add
	case dim > 2:
		plan.slices = 128
	}
	return newHalves(pool, data, batch, plan, key)
}

type halvesPlan struct {
	axes   bool    // with the covariances
	slices int     // fixed, so that the data are sorted once; each step takes one fan of them in turn
	reach  float64 // the residual beyond which a point is pulled no harder
	offset float64
}

type halvesTarget[T kernel.Float] struct {
	axes, slices []quantiles[T]
	covariance   []T
}

type halvesScratch[T kernel.Float] struct {
	slicer[T]
	ranks      [2]ranking[T]
	target     []T
	centred    Cloud[T]
	transposed []T
	errors     [2][]T // of the covariances
}

func newHalves[T kernel.Float](pool *parallel.Pool, data []Cloud[T], batch int, plan halvesPlan, key random.Key) Loss[T] {
	dim := data[0].Dim
	scratch := parallel.PerWorker(pool, func() *halvesScratch[T] { return newHalvesScratch[T](dim, batch) })
	targets := make([]halvesTarget[T], len(data))
	pool.Run(len(data), func(worker, i int) {
		targets[i] = newHalvesTarget(&scratch(worker).slicer, data[i], plan, key.Split(i))
	})
	directions := min(plan.slices, fanWidth[T](dim))
	if plan.axes {
		directions += dim
	}
	return newSeparately(pool, len(data), func(worker, cloud, step int, _ random.Key, sample Sample[T], weight float64) (sum float64) {
		s, target, n := scratch(worker), &targets[cloud], sample.Points.Count/2
		halves := [2]Sample[T]{
			{sample.Points.Part(0, n), sample.Gradient.Part(0, n)}, {sample.Points.Part(n, n), sample.Gradient.Part(n, n)},
		}
		weight /= float64(directions)
		for _, q := range target.axes {
			sum += s.match(halves, q, plan, weight)
		}
		if len(target.slices) > 0 {
			sum += s.match(halves, target.slices[step%len(target.slices)], plan, weight)
		}
		if plan.axes && dim > 1 {
			sum += s.matchCovariance(halves, target.covariance, T(plan.reach), weight)
		}
		return sum / float64(directions)
	})
}

func newHalvesScratch[T kernel.Float](dim, batch int) *halvesScratch[T] {
	s := &halvesScratch[T]{slicer: newSlicer[T](dim, batch/2), centred: NewCloud[T](dim, batch), transposed: make([]T, dim*batch)}
	s.target = s.newRanking(batch / 2).values
	for h := range 2 {
		s.ranks[h], s.errors[h] = s.newRanking(batch/2), make([]T, dim*dim)
	}
	return s
}

func newHalvesTarget[T kernel.Float](s *slicer[T], data Cloud[T], plan halvesPlan, key random.Key) halvesTarget[T] {
	dim := data.Dim
	t := halvesTarget[T]{covariance: make([]T, dim*dim)}
	s.covariance(t.covariance, data, NewCloud[T](dim, data.Count), make([]T, dim*data.Count))
	for first := 0; plan.axes && first < dim; first += s.lanes {
		fan := make([]T, dim*s.lanes)
		for lane := range min(s.lanes, dim-first) {
			fan[(first+lane)*s.lanes+lane] = 1
		}
		t.axes = append(t.axes, newQuantiles(s, data, fan))
	}
	fans := plan.slices / s.lanes
	for i := range fans {
		fan := make([]T, dim*s.lanes)
		random.Normal(fan, key, uint64(i), 0, 1)
		for lane := 0; dim == 2 && lane < s.lanes; lane++ {
			sin, cos := math.Sincos(math.Pi * float64(lane*fans+i) / float64(plan.slices))
			fan[lane], fan[s.lanes+lane] = T(cos), T(sin)
		}
		normalize(fan, s.lanes, s.lanes)
		t.slices = append(t.slices, newQuantiles(s, data, whiten(fan, t.covariance, dim)))
	}
	return t
}

// whiten turns directions among whitened data into directions among the data, so that a thin side of the
// cloud counts as much as a long one. The ridge keeps a flat side from counting without bound.
func whiten[T kernel.Float](fan, covariance []T, dim int) []T {
	const ridge = 0.02
	padded := mat.NewSymDense(dim, nil)
	for i := range dim {
		for j := i; j < dim; j++ {
			padded.SetSym(i, j, float64(covariance[i*dim+j]))
		}
		padded.SetSym(i, i, padded.At(i, i)+ridge)
	}
	var cholesky mat.Cholesky
	if !cholesky.Factorize(padded) {
		return fan
	}
	directions := mat.NewDense(dim, len(fan)/dim, nil)
	optimize.Convert(directions.RawMatrix().Data, fan)
	if directions.Solve(cholesky.RawU(), directions) == nil {
		optimize.Convert(fan, directions.RawMatrix().Data)
	}
	return fan
}

// match returns the sum over a fan of the squared distances. Each half is pulled by the other's residuals.
func (s *halvesScratch[T]) match(halves [2]Sample[T], q quantiles[T], plan halvesPlan, weight float64) float64 {
	n := halves[0].Points.Count
	q.expected(s.target[:n*s.lanes], plan.offset)
	var ranked [2]ranking[T]
	for h, half := range halves {
		ranked[h] = s.rank(s.ranks[h], half.Points, q.fan)
		s.subtract(ranked[h].values, s.target)
		s.clip(ranked[h].values, T(plan.reach))
	}
	distance := s.dot(ranked[0].values, ranked[1].values) / float64(n)
	for h, half := range halves {
		s.push(half.Gradient, q.fan, ranked[h].points, ranked[1-h].values, T(weight/float64(n)))
	}
	return distance
}

// matchCovariance returns a quarter of the squared errors off the diagonal, which is what they add to
// the squared Wasserstein-2 distance between nearly white normal laws.
func (s *halvesScratch[T]) matchCovariance(halves [2]Sample[T], target []T, reach T, weight float64) float64 {
	dim, n := s.centred.Dim, halves[0].Points.Count
	for h, half := range halves {
		s.covariance(s.errors[h], half.Points, s.centred.Part(h*n, n), s.transposed)
		s.subtract(s.errors[h], target)
		s.clip(s.errors[h], reach)
		for i := range dim {
			s.errors[h][i*dim+i] = 0
		}
	}
	distance := s.dot(s.errors[0], s.errors[1]) / 4
	for h, half := range halves {
		s.apply(kernel.Best[T]().Mul, s.errors[1-h], T(weight/2/float64(n-1)))
		s.call = kernel.Call[T]{
			Dst: half.Gradient.View, A: engine.Rows(s.errors[1-h], dim), B: s.centred.Part(h*n, n).View, C: half.Gradient.View,
			Rows: dim, Cols: n, Depth: dim,
		}
		kernel.Best[T]().MatMul(&s.call)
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

func (s *slicer[T]) clip(values []T, reach T) {
	s.apply(kernel.Best[T]().Min, values, reach)
	s.apply(kernel.Best[T]().Max, values, -reach)
}
