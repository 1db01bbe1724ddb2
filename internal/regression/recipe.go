package regression

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/dynamics"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/flock"
	"github.com/driftline/driftline/internal/observation"
)

// A Loss names a distance between samples and data.
type Loss string

// The losses. All but Auto go with the paper's plain method: raw coordinates, a bare generator and Adam.
const (
	Auto      Loss = "auto"
	Sliced    Loss = "sliced"
	Marginals Loss = "marginals"
	WGAN      Loss = "wgan"
)

// A Recipe says how to train. A zero number or a nil slice leaves that choice to the trainer, which
// makes it from the system and the data alone.
type Recipe struct {
	Loss                         Loss
	T0                           *float64
	Dt                           float64
	Batch, Directions            int
	Generator                    []int
	FromData, LearnNoise, Paired bool
	Bootstrap                    int

	Critic      []int
	CriticSteps int
	Penalty     float64

	Newton flock.Newton
	Hidden []int // of a flock's velocity

	Steps  int
	Rate   float64
	Betas  []float64
	Cosine bool
	Bits   int // 32 or 64
}

// Above manyCoordinates, one path tells so much that steps and batches can be fewer and smaller.
const manyCoordinates = 16

// complete makes the open choices.
func (p *problem) complete(system *formula.System) (Structure, error) {
	plain, networks := p.Loss != Auto, len(system.Networks) > 0 || system.Alignment != nil
	s := Structure{System: system, Plain: plain, T0: p.snapshots[0].Time, Dt: p.Dt, Generator: p.Generator}
	if p.T0 != nil && !ensemble.SameTime(*p.T0, s.T0) {
		if *p.T0 > s.T0 || p.FromData {
			return s, fmt.Errorf(`t0 = %g, but the first snapshot is at t = %g; t0 cannot be later, nor earlier with start = "data"`, *p.T0, s.T0)
		}
		s.T0 = *p.T0
	}
	times := p.times()
	span := times[len(times)-1] - s.T0
	if span == 0 && (networks || len(system.Unknowns) > 0) {
		return s, fmt.Errorf("the data are all at t = %g, which says nothing about the dynamics; add another time, or set an earlier t0", s.T0)
	}
	steps := min(max(100, 10*(len(times)-1)), 1000)
	if s.Heun = !plain && system.Diffusion == nil; s.Heun {
		steps = min(max(40, 2*(len(times)-1)), 1000)
	}
	s.Dt = cmp.Or(s.Dt, span/float64(steps), 1)
	p.legs = dynamics.Legs(s.T0, s.Dt, times)

	p.units = p.seen
	switch {
	case plain:
		p.units = slices.Repeat([][]spread{slices.Repeat([]spread{{0, 1}}, len(p.data.Names))}, len(times))
		p.Batch, p.Steps, p.Rate = cmp.Or(p.Batch, 1000), cmp.Or(p.Steps, 10000), cmp.Or(p.Rate, 3e-3)
	default:
		switch {
		case len(system.State) > manyCoordinates && !networks:
			p.Steps = cmp.Or(p.Steps, 2000) // each step sees that many more numbers
		case len(system.State) > 1 && system.Alignment != nil:
			p.Steps = cmp.Or(p.Steps, 9000) // a velocity field that is still rough favours a weaker influence
		}
		p.Steps, p.Rate = cmp.Or(p.Steps, 3000), cmp.Or(p.Rate, 0.03)
		if p.Batch == 0 {
			p.batch, p.Batch = p.batches(system, networks)
		}
	}
	if p.Betas == nil {
		p.Betas = []float64{0.9, 0.99}
		if p.Loss == WGAN {
			p.Betas = []float64{0.5, 0.9}
		}
	}
	switch {
	case p.FromData:
		s.Points, s.Generator = p.snapshots[0].Len(), nil
	case s.Generator == nil && plain:
		s.Generator = []int{128, 128, 128}
	case s.Generator == nil:
		s.Generator = []int{32, 32}
	}
	if system.Alignment != nil {
		s.Velocity = p.completeFlock(s.T0, times)
	}
	if p.LearnNoise {
		s.Noise = p.noiseScale() / 10
	}
	p.batch, p.Bits = cmp.Or(p.batch, p.Batch), cmp.Or(p.Bits, p.bits())

	if bytes := float64(dynamics.Steps(p.legs)+3*len(times)) * p.bytesPerStep(system); bytes > mostBytes {
		return s, fmt.Errorf("a batch of %d paths of %d steps would take %.0f GB, and the limit is %d GB; raise dt or lower batch",
			p.Batch, dynamics.Steps(p.legs), bytes/(1<<30), mostBytes>>30)
	}
	return s, nil
}

// batches returns the batch of the first phases and that of the main one, which grows with the data so that
// training adds less noise than they bring.
func (p *problem) batches(system *formula.System, networks bool) (first, main int) {
	first, main = 1024, 2048
	if networks || len(system.State) > manyCoordinates {
		first, main = 512, 512
	}
	switch rows := len(p.data.T) / len(p.snapshots); {
	case len(system.State) > manyCoordinates:
	case system.Alignment != nil:
		return first, main * min(len(system.State), 3)
	case networks && (rows > 30000 || len(system.State) == 1): // one projection says little for each path
		return first, 3 * main
	case rows > 30000:
		return first, 2 * main
	}
	return first, main
}

// mostBytes bounds the memory of a batch of paths.
const mostBytes = 8 << 30

func (p *problem) bytesPerStep(system *formula.System) float64 {
	return float64(len(system.State)+system.NoiseDimension) * float64(p.Batch) * float64(p.Bits/8)
}

func (p *problem) times() (times []float64) {
	for _, snapshot := range p.snapshots {
		times = append(times, snapshot.Time)
	}
	return times
}

func (p *problem) completeFlock(t0 float64, times []float64) *flock.Velocity {
	n, v := &p.Newton, &flock.Velocity{Hidden: p.Hidden, Frame: make([]flock.Frame, len(p.states[0]))}
	p.units = p.seen
	if p.Loss != Auto {
		n.Particles, n.Neighbours, n.Times, n.Weight = cmp.Or(n.Particles, 16), cmp.Or(n.Neighbours, 10000), cmp.Or(n.Times, 10), cmp.Or(n.Weight, 1)
		if v.Hidden == nil {
			v.Hidden = []int{128, 128, 128}
		}
	} else {
		n.Particles, n.Times, n.Weight = cmp.Or(n.Particles, 64), cmp.Or(n.Times, 8), cmp.Or(n.Weight, 1)
		n.Unbiased = true
		if v.Hidden == nil {
			v.Hidden = []int{32, 32}
		}
		v.Origin, v.Span = t0, times[len(times)-1]-t0
		for i := range v.Frame {
			centres, scales := make([]float64, len(times)), make([]float64, len(times))
			for s := range times {
				centres[s], scales[s] = p.states[s][i].centre, p.states[s][i].scale
			}
			v.Frame[i] = v.Follow(times, centres, scales)
		}
	}
	p.Batch = max(p.Batch, n.Neighbours)
	return v
}

// noiseScale returns the spread of the coordinates that the noise is added to.
func (p *problem) noiseScale() float64 {
	spreads := p.seen
	if len(p.chain) > 0 && p.chain[0].Kind == observation.Noise {
		spreads = p.states
	}
	return slices.MinFunc(pooled(spreads), func(a, b spread) int { return cmp.Compare(a.scale, b.scale) }).scale
}

// bits picks float32 unless its 7 digits or its range would blur the data or the clock.
func (p *problem) bits() int {
	const digits = 1e3
	last := p.legs[len(p.legs)-1]
	all := append(slices.Concat(pooled(p.states), pooled(p.seen)), spread{last.Start, digits * cmp.Or(last.Step, 1)})
	for _, s := range all {
		if math.Abs(s.centre) > digits*s.scale || s.scale < 1e-6 || s.scale > 1e6 {
			return 64
		}
	}
	return 32
}
