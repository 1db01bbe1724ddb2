package matching

import (
	"math"
	"slices"

	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
)

// Sliced is the squared sliced Wasserstein-2 distance as the paper estimates it: at each step it draws a
// batch of the data and new directions, and sorts both clouds along each. In one dimension there is
// nothing to draw, and the batch meets the quantiles of all the data.
func Sliced[T kernel.Float](pool *parallel.Pool, data []Cloud[T], batch, directions int) Loss[T] {
	dim := data[0].Dim
	scratch := parallel.PerWorker(pool, func() *slicedScratch[T] {
		s := &slicedScratch[T]{slicer: newSlicer[T](dim, batch), real: NewCloud[T](dim, batch), picks: make([]float64, batch)}
		s.fake, s.target, s.fan = s.newRanking(batch), s.newRanking(batch).values, make([]T, dim*s.lanes)
		return s
	})
	if dim == 1 {
		sorted := make([]quantiles[T], len(data))
		pool.Run(len(data), func(worker, i int) { sorted[i] = newQuantiles(&scratch(worker).slicer, data[i], []T{1}) })
		targets := make([][]T, len(data)) // they change only with the number of paths that are seen
		return newSeparately(pool, len(data), 1, func(worker, cloud, _, _ int, _ random.Key, sample Sample[T], weight float64) float64 {
			s := scratch(worker)
			if n := sample.Points.Count; n != len(targets[cloud]) {
				targets[cloud] = slices.Grow(targets[cloud][:0], batch)[:n]
				sorted[cloud].expected(targets[cloud], s.places.of(n, true))
			}
			return s.match(sample, targets[cloud], sorted[cloud].fan, 1, weight)
		})
	}
	const leastFans = 8 // each term picks the batch again
	terms := engine.Split(directions, kernel.Lanes[T](), leastFans*kernel.Lanes[T]())
	return newSeparately(pool, len(data), len(terms), func(worker, cloud, term, _ int, key random.Key, sample Sample[T], weight float64) (sum float64) {
		s := scratch(worker)
		drawn := s.real.Part(0, sample.Points.Count)
		random.Uniform(s.picks, key.Split(0), 0, 0)
		drawn.Pick(data[cloud], s.picks)
		for first := terms[term].First; first < terms[term].First+terms[term].Samples; first += s.lanes {
			random.Normal(s.fan, key.Split(1), uint64(first), 0, 1)
			normalize(s.fan, s.lanes, directions-first)
			s.rank(ranking[T]{values: s.target}, drawn, s.fan)
			sum += s.match(sample, s.target, s.fan, directions, weight)
		}
		return sum
	})
}

type slicedScratch[T kernel.Float] struct {
	slicer[T]
	real        Cloud[T]
	picks       []float64
	fake        ranking[T]
	target, fan []T
}

// match returns the fan's part of the mean square distance from the sample to the target.
func (s *slicedScratch[T]) match(sample Sample[T], target, fan []T, directions int, weight float64) float64 {
	fake := s.rank(s.fake, sample.Points, fan)
	s.subtract(fake.values, target)
	terms := float64(sample.Points.Count * directions)
	distance := s.dot(fake.values, fake.values) / terms
	s.push(sample.Gradient, fan, fake.points, fake.values, T(2*weight/terms))
	return distance
}

// normalize gives a fan's first directions length 1, and the rest length 0, so that they do not count.
func normalize[T kernel.Float](fan []T, lanes, used int) {
	for lane := range lanes {
		var square, scale T
		for i := lane; i < len(fan); i += lanes {
			square += fan[i] * fan[i]
		}
		if lane < used && square > 0 {
			scale = 1 / T(math.Sqrt(float64(square)))
		}
		for i := lane; i < len(fan); i += lanes {
			fan[i] *= scale
		}
	}
}
