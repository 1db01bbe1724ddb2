// Package matching holds the losses that compare generated samples with unpaired data, and gives their
// gradients by the samples.
package matching

import (
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/optimize"
	"github.com/driftline/driftline/internal/random"
)

// A Cloud is Count points, one in each column of a matrix of Dim rows.
type Cloud[T kernel.Float] struct {
	kernel.View[T]
	Dim, Count int
}

// NewCloud returns points at the origin.
func NewCloud[T kernel.Float](dim, count int) Cloud[T] {
	return Cloud[T]{engine.NewMatrix[T](dim, count), dim, count}
}

// Row returns one coordinate of every point.
func (c Cloud[T]) Row(i int) []T { return engine.Row(c.View, i, c.Count) }

// Part returns count points from the first on, in the same memory.
func (c Cloud[T]) Part(first, count int) Cloud[T] {
	c.Data, c.Count = c.Data[first:], count
	return c
}

// Pick fills c with points of the source. Each of the picks, from 0 to 1, is a place among them.
func (c Cloud[T]) Pick(source Cloud[T], picks []float64) {
	picks = picks[:c.Count]
	for i := range c.Dim {
		from, to := source.Row(i), c.Row(i)
		for j, u := range picks {
			to[j] = from[min(int(u*float64(len(from))), len(from)-1)]
		}
	}
}

// A Sample is generated points, and the place for the loss's derivative by them, which starts as zeros.
type Sample[T kernel.Float] struct {
	Points, Gradient Cloud[T]
	// Tilt, unless nil, takes from Blend the derivative by the logarithm of each point's chance to be there.
	Tilt []T
}

func (s Sample[T]) part(first, count int) Sample[T] {
	if s.Tilt != nil {
		s.Tilt = s.Tilt[first:]
	}
	return Sample[T]{s.Points.Part(first, count), s.Gradient.Part(first, count), s.Tilt}
}

// A Loss is the mean distance between some clouds of data and a sample for each.
type Loss[T kernel.Float] interface {
	// Compare returns the loss of the samples from the last call of draw, which it calls at least once,
	// and sets their gradients. The key is new at every step.
	Compare(step int, key random.Key, draw func(round int, last bool) []Sample[T]) float64
	Persist(*optimize.State)
}

// Fewest is the fewest points that a sample needs to count. Below it, as when nearly all are truncated
// away, a distance says more about chance than about the model.
const Fewest = 8
