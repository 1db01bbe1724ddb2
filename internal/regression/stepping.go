package regression

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/driftline/driftline/internal/dynamics"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/parallel"
)

// A stepping is how finely a phase works: its batch, the length of its time steps, and their order, 1 for
// Euler's and 2 for Heun's.
type stepping struct {
	dt           float64
	order, batch int
}

func (p *problem) stepping() stepping {
	if p.model.Heun {
		return stepping{p.model.Dt, 2, p.batch}
	}
	return stepping{p.model.Dt, 1, p.batch}
}

func (p *problem) setStepping(s stepping) {
	p.model.Dt, p.model.Heun, p.batch = s.dt, s.order == 2, s.batch
	p.legs = dynamics.Legs(p.model.T0, s.dt, p.times())
}

// refined returns the cheapest stepping whose error, for a first fit, is small beside the data's spread.
// Euler's error is how far its paths lie from Heun's. Heun's is less by about the share of itself by
// which the drift turns in one step.
func (g *gauge[T]) refined(values []float64) stepping {
	const (
		eulerError = 0.03 // standard deviations
		heunError  = 0.005
		mostFiner  = 20
	)
	p, pool := g.sampler.problem, g.sampler.pool
	s := p.stepping()
	if p.Dt != 0 || p.model.System.Noise.Alpha != 0 { // Heun's second point would be where a jump lands
		return s
	}
	p.setStepping(stepping{s.dt, 3 - s.order, s.batch})
	other := newGauge[T](p, pool, g.key)
	p.setStepping(s)
	g.anchor(values)
	other.anchor(values)
	g.compare(other.base)
	apart := floats.Norm(other.base, 2) / math.Sqrt(float64(len(p.data.Names)))
	if apart < eulerError {
		return s
	}
	room := mostBytes / p.bytesPerStep(p.model.System) / float64(dynamics.Steps(p.legs)+3*len(p.legs))
	if finer := math.Floor(min(math.Ceil(math.Sqrt(apart*p.turn(pool, values)/heunError)), mostFiner, room)); finer > 1 {
		s.dt /= finer
	}
	return stepping{s.dt, 2, s.batch}
}

func (p *problem) turn(pool *parallel.Pool, values []float64) float64 {
	var shrink []float64
	for _, spread := range pooled(p.states) {
		shrink = append(shrink, 1/spread.scale)
	}
	sizes := p.typical().Compute(pool, values, func(x, t *graph.Node) []*graph.Node {
		norm := func(v *graph.Node) *graph.Node { return v.Mul(x.Graph.Table(shrink)).Square().Sum().Sqrt() }
		e, dt := p.model.Equations, p.model.Dt
		drift := e.Field(x, t)
		return []*graph.Node{norm(drift), norm(e.Field(x.Add(drift.Scale(dt)), t.Shift(dt)).Sub(drift))}
	})
	return floats.Sum(sizes[1]) / floats.Sum(sizes[0])
}
