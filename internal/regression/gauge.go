package regression

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/driftline/driftline/internal/dynamics"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/optimize"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
)

// A gauge measures how far a change of the parameters moves the observed paths, in standard deviations of
// the data. Steps measured this way suit any units and any way of writing the unknowns.
type gauge[T kernel.Float] struct {
	sampler *sampler[T]
	key     random.Key // the same draws at every measurement, so that only the parameters differ
	params  []T
	base    []float64
}

const (
	gaugePaths = 128
	// nudge is the movement that finite differences aim at: far above rounding, and still nearly linear.
	nudge = 0.02
	// rescalings is how many tries find a change that moves the paths by a nudge, from a guess that is
	// wrong by up to a factor of a million.
	rescalings = 5
)

func newGauge[T kernel.Float](p *problem, pool *parallel.Pool, key random.Key) *gauge[T] {
	return &gauge[T]{
		sampler: newSampler(p, pool, engine.Native[T], gaugePaths, random.Block), key: key,
		params: make([]T, len(p.model.Weights.Values)), base: make([]float64, gaugePaths*len(p.snapshots)*len(p.data.Names)),
	}
}

// anchor sets the parameters that movements are measured from.
func (g *gauge[T]) anchor(values []float64) {
	optimize.Convert(g.params, values)
	g.positions(g.base)
}

// positions sets dst to the observed paths, with NaN for what is not seen.
func (g *gauge[T]) positions(dst []float64) {
	s := g.sampler
	s.sample(g.params, g.key, false)
	for k, observed := range s.observed {
		for i, units := range s.units[k] {
			for j, y := range observed.Row(i) {
				if dst[j] = float64(y) / units.scale; s.seen[k][j] == 0 {
					dst[j] = math.NaN()
				}
			}
			dst = dst[gaugePaths:]
		}
	}
}

// move sets dst to the paths' movement when the parameters from offset on change.
func (g *gauge[T]) move(dst []float64, offset int, change ...float64) {
	was := append([]T(nil), g.params[offset:][:len(change)]...)
	for i, c := range change {
		g.params[offset+i] += T(c)
	}
	g.positions(dst)
	copy(g.params[offset:], was)
	g.compare(dst)
}

// compare turns positions into their movement from the anchor, scaled so that its norm is the root mean
// square distance. The few paths that cross a ridge count only so much.
func (g *gauge[T]) compare(dst []float64) {
	shrink := 1 / math.Sqrt(float64(gaugePaths*len(g.sampler.observed)))
	for i, y := range dst {
		if dst[i] = min(max(y-g.base[i], -1), 1) * shrink; math.IsNaN(dst[i]) {
			dst[i] = 0
		}
	}
}

// scaleOutputs sets the output units of a network that starts as 0, so that outputs of about 1 move the
// paths by a few standard deviations.
func (g *gauge[T]) scaleOutputs(f dynamics.Function, key random.Key) {
	const reach = 2
	w, last := &g.sampler.model.Weights, f.Last().Weights
	movement, change := make([]float64, len(g.base)), make([]float64, last.Cols)
	random.Normal(change, key, 0, 0, nudge/math.Sqrt(float64(last.Cols)))
	for output := range last.Rows {
		for range rescalings {
			g.anchor(w.Values)
			g.move(movement, last.Offset+output*last.Cols, change...)
			if moved := floats.Norm(movement, 2); moved > 0 {
				w.Of(f.Outputs.Scale)[output] *= reach * nudge / moved
			}
		}
	}
}
