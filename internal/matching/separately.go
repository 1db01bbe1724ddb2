package matching

import (
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/optimize"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
)

// separately is the Loss of a distance that takes each sample alone and keeps no state. A costly distance
// is a sum of terms, so that a few clouds can keep many threads busy.
type separately[T kernel.Float] struct {
	pool      *parallel.Pool
	terms     int
	distances []float64  // by cloud, and then by term
	gradients []Cloud[T] // likewise; the first term uses the sample's own
	additions []kernel.Call[T]

	measure, gather func(worker, task int)
	step            int
	key             random.Key
	samples         []Sample[T]
}

// A distance returns one of its terms, and adds weight times that term's gradient to that of the sample.
type distance[T kernel.Float] func(worker, cloud, term, step int, key random.Key, s Sample[T], weight float64) float64

func newSeparately[T kernel.Float](pool *parallel.Pool, clouds, terms int, measure distance[T]) Loss[T] {
	l := &separately[T]{
		pool: pool, terms: terms,
		distances: make([]float64, clouds*terms), gradients: make([]Cloud[T], clouds*terms), additions: make([]kernel.Call[T], clouds),
	}
	l.measure = func(worker, task int) {
		cloud, term := task/terms, task%terms
		s := l.samples[cloud]
		if own := &l.gradients[task]; term > 0 {
			if len(own.Data) != len(s.Gradient.Data) {
				own.Data = kernel.Aligned[T](len(s.Gradient.Data))
			}
			clear(own.Data)
			s.Gradient.Data = own.Data
			*own = s.Gradient
		}
		// Standardised data are about 1 from anything that overlaps them, so no overlap must not score 0.
		l.distances[task] = 1 / float64(terms)
		if s.Points.Count >= Fewest {
			l.distances[task] = measure(worker, cloud, term, l.step, l.key.Split(cloud), s, 1/float64(clouds))
		}
	}
	l.gather = func(_, cloud int) {
		total, call := l.samples[cloud].Gradient, &l.additions[cloud]
		for _, term := range l.gradients[cloud*terms+1 : (cloud+1)*terms] {
			*call = kernel.Call[T]{Dst: total.View, A: total.View, B: term.View, Rows: total.Dim, Cols: total.Count}
			kernel.Best[T]().Add(call)
		}
	}
	return l
}

func (l *separately[T]) Compare(step int, key random.Key, draw func(int, bool) []Sample[T]) (mean float64) {
	l.step, l.key, l.samples = step, key, draw(0, true)
	l.pool.Run(len(l.distances), l.measure)
	if l.terms > 1 {
		l.pool.Run(len(l.samples), l.gather)
	}
	for _, d := range l.distances {
		mean += d / float64(len(l.samples))
	}
	return mean
}

func (l *separately[T]) Persist(*optimize.State) {}
