package matching

import (
	"math"

	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
)

// Marginals is the squared Wasserstein-2 distance of each coordinate, plus the squared error of the
// covariances between coordinates. It cannot see any other dependence.
//
// Each square is the product of the errors of the batch's two halves. A plain square would also count
// the batch's own noise, and so reward a model for less spread than the data have.
func Marginals[T kernel.Float](pool *parallel.Pool, data []Cloud[T], batch int) Loss[T] {
	return newHalves(pool, data, batch, halvesPlan{axes: true, reach: math.Inf(1)}, 0)
}

// Blend is for standardised data of any dimension. Like Marginals it multiplies the errors of two
// halves. It adds slices, in which any dependence shows, and it limits the pull of an outlier.
// Even says that the points of each half are evenly spread, and not independent.
func Blend[T kernel.Float](pool *parallel.Pool, data []Cloud[T], batch int, even bool, key random.Key) Loss[T] {
	plan := halvesPlan{axes: true, reach: 1, even: even, weighed: true}
	switch dim := data[0].Dim; {
	case dim == 2:
		plan.axes, plan.slices = false, 64 // evenly spaced directions leave nothing for the axes to add
	case dim > 2:
		plan.slices = 128
	}
	return newHalves(pool, data, batch, plan, key)
}

type halvesPlan struct {
	axes    bool    // with the covariances
	slices  int     // fixed, so that the data are sorted once; each step takes one fan of them in turn
	reach   float64 // the residual beyond which a point is pulled no harder
	even    bool
	weighed bool // counts each error by how little chance would explain it
}

type halvesTarget[T kernel.Float] struct {
	axes, slices []quantiles[T]
	shape        shape[T]
}

type halvesScratch[T kernel.Float] struct {
	slicer[T]
	modes        *modes[T]
	ranks        [2]ranking[T]
	target, pull []T
	centred      Cloud[T]
	transposed   []T
	errors       [4][]T // of the two halves' covariances, and room to weigh them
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
	return newSeparately(pool, len(data), 1, func(worker, cloud, _, step int, _ random.Key, sample Sample[T], weight float64) (sum float64) {
		s, target, n := scratch(worker), &targets[cloud], sample.Points.Count/2
		halves := [2]Sample[T]{sample.part(0, n), sample.part(n, n)}
		weight /= float64(directions)
		for _, q := range target.axes {
			sum += s.match(halves, q, plan, weight)
		}
		if len(target.slices) > 0 {
			sum += s.match(halves, target.slices[step%len(target.slices)], plan, weight)
		}
		if plan.axes && dim > 1 {
			sum += s.matchCovariance(halves, target.shape, plan, weight)
		}
		return sum / float64(directions)
	})
}

func newHalvesScratch[T kernel.Float](dim, batch int) *halvesScratch[T] {
	s := &halvesScratch[T]{slicer: newSlicer[T](dim, batch/2), centred: NewCloud[T](dim, batch), transposed: make([]T, dim*batch)}
	s.target, s.modes = s.newRanking(batch/2).values, newModes[T](batch/2, s.lanes)
	s.pull = s.newRanking(batch / 2).values
	for h := range 2 {
		s.ranks[h], s.errors[h], s.errors[2+h] = s.newRanking(batch/2), make([]T, dim*dim), make([]T, dim*dim)
	}
	return s
}

func newHalvesTarget[T kernel.Float](s *slicer[T], data Cloud[T], plan halvesPlan, key random.Key) halvesTarget[T] {
	dim := data.Dim
	t := halvesTarget[T]{shape: newShape(s, data)}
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
		t.slices = append(t.slices, newQuantiles(s, data, t.shape.whiten(fan)))
	}
	return t
}

// match returns the sum over a fan of the squared distances. Each half is pulled by the other's residuals.
func (s *halvesScratch[T]) match(halves [2]Sample[T], q quantiles[T], plan halvesPlan, weight float64) float64 {
	n := halves[0].Points.Count
	q.expected(s.target[:n*s.lanes], s.places.of(n, plan.even))
	var ranked [2]ranking[T]
	for h, half := range halves {
		ranked[h] = s.rank(s.ranks[h], half.Points, q.fan)
		s.subtract(ranked[h].values, s.target)
		s.clip(ranked[h].values, T(plan.reach))
	}
	distance := 0.0
	for h, half := range halves {
		pull := ranked[1-h].values
		if plan.weighed {
			pull = s.pull[:len(pull)]
			s.modes.weigh(pull, ranked[1-h].values, s.lanes)
		}
		distance += s.dot(ranked[h].values, pull) / float64(2*n)
		s.push(half.Gradient, q.fan, ranked[h].points, pull, T(weight/float64(n)))
		if half.Tilt != nil {
			s.tilt(half.Tilt, ranked[h].points, s.target, pull, T(weight/float64(n)))
		}
	}
	return distance
}
