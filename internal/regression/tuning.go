package regression

import (
	"context"
	"slices"

	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/optimize"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
)

// Learning rates, relative to that of the named unknowns.
const (
	networkRate   = 0.2
	generatorRate = 0.03
)

// holdSteps is how long a held parameter stays as it is.
const holdSteps = 500

// initialise draws the model's first weights, and returns the gauge unless the method is plain.
func initialise[T kernel.Float](ctx context.Context, p *problem, pool *parallel.Pool, key random.Key) (*gauge[T], error) {
	m, rng := p.model, key.Rand()
	w, draw := &m.Weights, m.Weights.Spread
	if m.Plain {
		draw = w.Glorot
	}
	for _, f := range m.Equations.Functions {
		draw(f.MLP, rng)
	}
	if !p.FromData {
		draw(m.generator, rng)
	}
	if m.Plain {
		return nil, nil
	}
	for i := range m.units.Centre.Rows {
		w.Of(m.units.Centre)[i], w.Of(m.units.Scale)[i] = p.states[0][i].centre, p.states[0][i].scale
	}
	if err := m.Equations.StandardizeInputs(ctx, pool, w, p.typical()); err != nil {
		return nil, err
	}
	g := newGauge[T](p, pool, key.Derive("gauge"))
	g.approach()
	for _, f := range m.Equations.Functions {
		g.scaleOutputs(f, key.Derive("outputs"))
	}
	return g, nil
}

// tuned is the method of the auto loss: preconditioned Adam, whose rulers are measured again as it goes.
type tuned[T kernel.Float] struct {
	*optimize.Preconditioned[T]
	gauge  *gauge[T]
	rulers []*ruler
	held   int
}

func newTuned[T kernel.Float](o *objective[T], g *gauge[T], values []float64, schedule optimize.Schedule, held int) *tuned[T] {
	const (
		rulerSize = 1024 // bounds a metric's memory and the time to factor it
		widest    = 256  // layer whose eigenvectors are worth their cost
	)
	t, m := &tuned[T]{gauge: g, held: held}, o.model
	var blocks []optimize.Block
	for first, end := m.Equations.Raw.Offset, m.Equations.Raw.Offset+m.Equations.Raw.Size()+2*m.shift.Size(); first < end; first += rulerSize {
		r := newRuler(first, min(rulerSize, end-first))
		t.rulers, blocks = append(t.rulers, r), append(blocks, optimize.Block{Offset: first, Size: len(r.units), Rate: 1, Basis: r})
	}
	for _, f := range m.Equations.Functions {
		for _, layer := range f.Layers {
			w := layer.Weights
			weights := optimize.Block{Offset: w.Offset, Size: w.Size(), Rate: networkRate, Decay: o.weightDecay()}
			if max(w.Rows, w.Cols) <= widest {
				weights.Basis = optimize.NewEigenbasis(w.Rows, w.Cols)
			}
			blocks = append(blocks, weights, optimize.Block{Offset: layer.Bias.Offset, Size: layer.Bias.Size(), Rate: networkRate})
		}
	}
	if !o.FromData {
		first := m.generator.Layers[0].Weights.Offset
		blocks = append(blocks, optimize.Block{Offset: first, Size: len(values) - first, Rate: generatorRate})
	}
	t.Preconditioned = optimize.NewPreconditioned[T](o, values, blocks, schedule, [2]float64(o.Betas))
	return t
}

// settlingRate is the share of the learning rate that the main run takes, once a first has come near. Iterates
// that wander widely have a biased mean, most of all behind a mask. Networks and many coordinates still have far to go.
func (p *problem) settlingRate() float64 {
	if len(p.model.Equations.Functions) > 0 || len(p.model.System.State) > manyCoordinates {
		return 1
	}
	return 1.0 / 3
}

// weightDecay keeps a network from fitting the sampling noise of the data. Like any prior, it counts for less
// as they grow. A flock's velocity is held by the Newton loss instead.
func (p *problem) weightDecay() float64 {
	const most, fewRows = 0.1, 30000
	if p.model.System.Alignment != nil {
		return 0
	}
	return most * min(1, fewRows/float64(len(p.data.T)))
}

// Step implements optimize.Method.
func (t *tuned[T]) Step(step int) (float64, bool, error) {
	if step > holdSteps {
		t.held = -1
	}
	for _, r := range t.rulers {
		// Measuring takes a small batch for each parameter; this keeps that to a few percent of the time.
		if step%max(20, len(r.units)) == 0 {
			t.gauge.measure(r, t.Values, t.held)
		}
	}
	return t.Preconditioned.Step(step)
}

// scatter moves each named unknown at random, by about what moves the paths one standard deviation.
func (t *tuned[T]) scatter(key random.Key) {
	raw, rng := t.gauge.sampler.model.Equations.Raw, key.Rand()
	for _, r := range t.rulers {
		t.gauge.measure(r, t.Values, t.held)
		for i, unit := range r.units {
			if at := r.offset + i; at < raw.Offset+raw.Size() && at != t.held {
				t.Values[at] += min(unit, t.gauge.sampler.model.magnitude(t.Values, at)) * rng.NormFloat64() / 2
			}
		}
	}
}

// rugged reports whether the drift is not linear in the named unknowns, so that a fit may stall in a
// local minimum.
func (m *Model) rugged() bool {
	if len(m.System.Unknowns) == 0 || len(m.System.Networks) > 0 || m.System.Drift == nil {
		return false
	}
	g := graph.New()
	_, unknowns := m.Equations.Named(g)
	drift := m.Equations.Field(g.Input(len(m.System.State)), g.Input(1))
	slopes := graph.VJP([]*graph.Node{drift}, []*graph.Node{g.Input(drift.Width)}, unknowns)
	return slices.ContainsFunc(slopes, func(slope *graph.Node) bool { return slope.Trainable })
}
