package optimize

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/driftline/driftline/internal/kernel"
)

// A Basis is a set of coordinates in which a block of parameters is better conditioned.
type Basis interface {
	// Observe sees each gradient first. If the basis turns, it turns the running mean with it.
	Observe(gradient, mean []float64)
	// Into maps a gradient into the basis, and OutOf maps a step back. Both work in place.
	Into(gradient []float64)
	OutOf(step []float64)
	Persist(*State)
}

// A Block is a range of parameters with its own learning rate and, unless nil, its own basis.
type Block struct {
	Offset, Size int
	Rate         float64 // times the schedule's
	Decay        float64 // each step shrinks the values by this times its learning rate
	Basis        Basis
}

// Preconditioned is Adam for noisy gradients of ill-scaled models. It steps each block in its basis,
// clips gradients to a few times their running norm, and ends on the mean of its later half of iterates.
// Parameters outside the blocks stay as they are.
type Preconditioned[T kernel.Float] struct {
	Values    []float64
	objective Objective[T]
	schedule  Schedule
	blocks    []block
	params    []T
	mean      []float64
	watch     divergenceWatch[T]
}

// lowestRate is the share of the learning rate below which no schedule falls. Iterates that have stopped
// moving would add nothing to their mean.
const lowestRate = 0.15

type block struct {
	Block
	moments        *Moments[float64]
	norm           float64
	gradient, step []float64
}

// NewPreconditioned returns a method that changes values in place.
func NewPreconditioned[T kernel.Float](objective Objective[T], values []float64, blocks []Block, schedule Schedule, betas [2]float64) *Preconditioned[T] {
	p := &Preconditioned[T]{
		Values: values, objective: objective, schedule: schedule,
		params: kernel.Aligned[T](len(values)), mean: make([]float64, len(values)),
	}
	for _, b := range blocks {
		p.blocks = append(p.blocks, block{
			Block: b, moments: NewMoments[float64](b.Size, betas),
			gradient: make([]float64, b.Size), step: make([]float64, b.Size),
		})
	}
	return p
}

// Step implements Method.
func (p *Preconditioned[T]) Step(step int) (float64, bool, error) {
	Convert(p.params, p.Values)
	loss, gradient := p.objective.Gradient(step, p.params)
	usable, err := p.watch.check(loss, gradient)
	if usable {
		for i := range p.blocks {
			b := &p.blocks[i]
			Convert(b.gradient, gradient[b.Offset:b.Offset+b.Size])
			b.update(p.Values[b.Offset:b.Offset+b.Size], max(p.schedule.At(step), lowestRate*p.schedule.Rate))
		}
	}
	p.average(step)
	return loss, false, err
}

func (b *block) update(values []float64, rate float64) {
	const (
		clip   = 3
		memory = 0.95
	)
	if b.Basis != nil {
		b.Basis.Observe(b.gradient, b.moments.Mean)
		b.Basis.Into(b.gradient)
	}
	norm, scale := math.Sqrt(floats.Dot(b.gradient, b.gradient)), 1.0
	if b.norm == 0 {
		b.norm = norm
	} else if norm > clip*b.norm {
		scale = clip * b.norm / norm
	}
	b.norm = memory*b.norm + (1-memory)*scale*norm
	clear(b.step)
	b.moments.Update(b.step, b.gradient, scale, rate*b.Rate)
	if b.Basis != nil {
		b.Basis.OutOf(b.step)
	}
	floats.AddScaledTo(values, b.step, 1-b.Decay*rate*b.Rate, values)
}

func (p *Preconditioned[T]) average(step int) {
	first := p.schedule.Steps / 2
	if step < first {
		return
	}
	weight := 1 / float64(step-first+1)
	for i, value := range p.Values {
		p.mean[i] += weight * (value - p.mean[i])
	}
	if step == p.schedule.Steps-1 {
		copy(p.Values, p.mean)
	}
}

// Persist implements Method.
func (p *Preconditioned[T]) Persist(s *State) {
	Keep(s, p.Values, p.mean)
	KeepNumber(s, &p.watch.skipped)
	for i := range p.blocks {
		b := &p.blocks[i]
		b.moments.Persist(s)
		KeepNumber(s, &b.norm)
		if b.Basis != nil {
			b.Basis.Persist(s)
		}
	}
}
