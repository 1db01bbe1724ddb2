package flow

import (
	"context"
	"math"
	"slices"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/network"
	"github.com/driftline/driftline/internal/optimize"
	"github.com/driftline/driftline/internal/squares"
)

const (
	cycleSteps = 300
	// A cycle fits at most keptStates of the data, and its encoder also addedStates of the decoder's.
	keptStates, addedStates = 600, 250
)

// A cycle trains an autoencoder PNN on one periodic path. Φ is a rotation, so the whole latent path
// follows from its angle. First the angle and the decoder are fitted to all states at once, which fixes
// the period far better than single steps can. Then the encoder is fitted to that latent path.
type cycle struct {
	problem *Problem
	shears  [2]network.Tensor
	series  series
	guess   float64 // the angle of a tick

	decoder      part[network.MLP]
	encoder      part[encoder]
	correction   network.Tensor // of the angle, over the whole path; the first of the decoder's weights
	projection   *squares.Projection
	decoderSteps int // at most
}

// A part is a network that is fitted on weights of its own.
type part[Net network.MLP | encoder] struct {
	net     Net
	weights network.Weights
	method  *optimize.Levenberg
	losses  []float64
}

// step also reports whether the part has little more to gain.
func (p *part[Net]) step(step int) (loss float64, done bool, err error) {
	loss, done, err = p.method.Step(step)
	p.losses = append(p.losses, loss)
	return loss, done || stalled(p.losses, 30, 0.8), err
}

// cycle returns nil unless the model and the data suit that method.
func (p *Problem) cycle(steps int) *cycle {
	m := p.Model
	chart, ok := m.chart.(autoencoder)
	if !ok || !p.carry || m.latent != 2 || m.Transform.Layers < 2 {
		return nil
	}
	linear := slices.DeleteFunc(slices.Clone(m.stepper.(*sympNet).shears), func(s shear) bool { return s.matrix == nil })
	all := p.onlyPath(p.working, m.Clock)
	count, params := min(len(all.ticks), keptStates), chart.decoder.Last().Weights.Offset-chart.decoder.Layers[0].Weights.Offset
	if len(linear) < 2 || 2*count < 3*m.Transform.Width || max(params*count*p.working.Width, m.trained*(count+addedStates)) > mostJacobian {
		return nil
	}
	frequency, _ := all.frequency()
	if frequency == 0 {
		return nil
	}
	c := &cycle{
		problem: p, shears: [2]network.Tensor{*linear[0].matrix, *linear[1].matrix},
		series: all, guess: 2 * math.Pi * frequency, decoderSteps: steps / 2,
	}
	if len(all.ticks) > count {
		// Both ends stay, since predictions start there.
		rows := append(scatter(count-1, len(all.ticks)-1), len(all.ticks)-1)
		c.series = series{all.states.Take(rows).(formats.Vectors), formats.Floats(all.ticks).Take(rows).(formats.Floats)}
	}
	c.prepareDecoder()
	return c
}

// onlyPath returns the series of data that are one path on a grid of times, and else an empty one.
func (p *Problem) onlyPath(states formats.Vectors, c Clock) (s series) {
	if len(p.paths) > 1 || c.Continuous {
		return s
	}
	s.states = states
	for _, t := range p.times {
		s.ticks = append(s.ticks, (t-c.Start)/c.Step/float64(c.Substeps))
	}
	return s
}

func (c *cycle) prepareDecoder() {
	const (
		steepness, offCentre = 12, 0.2
		firstRidge           = 1e-6
	)
	p, d := c.problem, &c.decoder
	t, dimension, rng := *p.Model.Transform, c.series.states.Width, p.key.Derive("cycle").Rand()
	c.encoder.net = builder{&c.encoder.weights, rng, 1}.encoder(t, dimension)
	c.correction = d.weights.Add("angle", 1, 1)
	d.net = builder{&d.weights, rng, 1}.dense("decoder", 2, t.Layers, t.Width, dimension)
	for unit := range t.Width {
		// Each unit is on over an arc of the circle, and the arcs are spread evenly.
		sin, cos := math.Sincos(2 * math.Pi * float64(unit) / float64(t.Width))
		copy(d.weights.Of(d.net.Layers[0].Weights)[2*unit:], []float64{steepness * cos, steepness * sin})
		d.weights.Of(d.net.Layers[0].Bias)[unit] = steepness * offCentre * (2*rng.Float64() - 1)
	}
	g := graph.New()
	tick := g.Input(1)
	c.projection = squares.NewProjection(squares.Block{
		Start: tick, Rest: g.Input(dimension), Residual: hidden(d.net, c.position(tick)), Samples: len(c.series.ticks),
		Fill: func(sample int, inputs []float64) {
			inputs[0] = c.series.ticks[sample]
			copy(inputs[1:], c.series.states.Row(sample))
		},
	}, &d.weights, d.net.Last(), p.pool)
	c.projection.Ridge, d.method = firstRidge, optimize.NewLevenberg(c.projection, c.decoderParams(), p.pool)
}

func (c *cycle) decoderParams() []float64 {
	return c.decoder.weights.Values[:c.decoder.net.Last().Weights.Offset]
}

// prepareEncoder adds to the data a lap of the decoder's own states, as noisy as the data are, so that the
// encoder also learns the phases in between.
func (c *cycle) prepareEncoder() {
	p, e := c.problem, &c.encoder
	c.projection.Residuals(c.decoderParams())
	ticks := slices.Clone(c.series.ticks)
	for i := range addedStates {
		ticks = append(ticks, float64(i)/addedStates*2*math.Pi/c.guess)
	}
	both := func(tick, _ *graph.Node) *graph.Node {
		z := c.position(tick)
		return graph.Join(z, c.decoder.net.Apply(z))
	}
	rows, _ := mapRows(context.Background(), p.pool, c.decoder.weights.Values, both, formats.Vectors{Width: 1, Data: ticks}, nil) // only a context fails it
	rng, noise := p.key.Derive("noise").Rand(), 2*math.Sqrt(c.noise())
	for row := range ticks {
		if state := rows.Row(row)[2:]; row < len(c.series.ticks) {
			copy(state, c.series.states.Row(row))
		} else {
			for i := range state {
				state[i] += noise * rng.NormFloat64()
			}
		}
	}
	g := graph.New()
	z, state := g.Input(2), g.Input(c.series.states.Width)
	e.method = optimize.NewLevenberg(squares.NewJacobian([]squares.Block{{
		Start: z, Rest: state, Residual: e.net.apply(state).Sub(z), Samples: len(ticks),
		Fill: func(sample int, inputs []float64) { copy(inputs, rows.Row(sample)) },
	}}, len(e.weights.Values), 0, p.pool), e.weights.Values, p.pool)
}

// noise returns the mean square of what the decoder leaves unexplained.
func (c *cycle) noise() float64 { return c.decoder.losses[len(c.decoder.losses)-1] }

// position is the latent state at a tick. With s = 2 sin(α/2), the shears p -= s q and q += s p take
// (cos(φ - α/2), sin φ) to the same point for φ + α.
func (c *cycle) position(tick *graph.Node) *graph.Node {
	angle := c.correction.Node(tick.Graph).Scale(1 / c.series.length()).Shift(c.guess)
	phase, half := tick.Shift(-c.series.length()/2).Mul(angle), angle.Scale(0.5/float64(c.problem.Model.Clock.Substeps))
	return graph.Join(graph.Apply(graph.Cos, phase.Sub(half)), graph.Apply(graph.Sin, phase))
}

// Step implements optimize.Method.
func (c *cycle) Step(step int) (float64, bool, error) {
	if step == 0 || step < c.decoderSteps {
		loss, done, err := c.decoder.step(step)
		// A ridge that follows the noise keeps the decoder smooth off the circle.
		if c.projection.Ridge = max(loss/20, 1e-13); done {
			c.decoderSteps = 0
		}
		return loss, false, err
	}
	if c.encoder.method == nil {
		c.prepareEncoder()
	}
	loss, done, err := c.encoder.step(step)
	return loss, done || loss < c.noise()/100, err
}

// Persist implements optimize.Method.
func (c *cycle) Persist(s *optimize.State) {
	c.decoder.method.Persist(s)
	optimize.KeepNumber(s, &c.decoderSteps)
	optimize.KeepNumber(s, &c.projection.Ridge)
	optimize.KeepGrowing(s, &c.decoder.losses)
	if optimize.KeepGrowing(s, &c.encoder.losses); len(c.encoder.losses) > 0 {
		if s.Restoring() {
			c.prepareEncoder()
		}
		c.encoder.method.Persist(s)
	}
}

// weights assembles the model.
func (c *cycle) weights() []float64 {
	m := c.problem.Model
	chart := m.chart.(autoencoder)
	c.projection.Residuals(c.decoderParams())
	clear(m.Trained())
	copy(m.Weights.Values[chart.encoder.first.Weights.Offset:], c.encoder.weights.Values)
	copy(m.Weights.Values[chart.decoder.Layers[0].Weights.Offset:], c.decoder.weights.Values[c.correction.Size():])
	half := math.Sin((c.guess + c.decoder.weights.Of(c.correction)[0]/c.series.length()) / float64(m.Clock.Substeps) / 2)
	m.Weights.Of(c.shears[0])[0], m.Weights.Of(c.shears[1])[0] = -half, half
	return m.Trained()
}
