package regression

import (
	"math"
	"slices"

	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/dynamics"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/optimize"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
)

// approach helps when the unknowns' starting values send the paths nowhere near the data, as values of 0
// and 1 do for data in other units. It fits the equations to the data's rough motion, with no simulation,
// and keeps the result if its paths come nearer.
func (g *gauge[T]) approach() {
	const (
		far   = 10 // standard deviations
		steps = 60
	)
	p := g.sampler.problem
	values := p.model.Weights.Values
	before := g.remoteness(values)
	if before < math.Log(far) || len(p.model.System.Unknowns) == 0 || len(p.snapshots) < 2 {
		return
	}
	rough := newRoughMotion(p, g.sampler.pool)
	unknowns := slices.Clone(p.model.Weights.Of(p.model.Equations.Raw))
	method := optimize.NewLevenberg(rough, unknowns, g.sampler.pool)
	method.Scale(0, len(unknowns))
	for step := range steps {
		if _, done, err := method.Step(step); done || err != nil {
			break
		}
	}
	if fitted := rough.with(unknowns); g.remoteness(fitted) < before {
		copy(values, fitted)
	}
}

// remoteness returns the mean logarithm of the paths' distance from the data, in its standard deviations.
func (g *gauge[T]) remoteness(values []float64) (mean float64) {
	const lost = 1e6
	g.anchor(values)
	positions := g.base
	for _, units := range slices.Concat(g.sampler.units...) {
		for _, y := range positions[:gaugePaths] {
			if math.IsNaN(y) {
				continue
			}
			mean += math.Log1p(math.Abs(y-units.centre/units.scale)) / float64(len(g.base))
		}
		positions = positions[gaugePaths:]
	}
	return mean + g.sampler.divergedShare()*math.Log(lost)
}

// roughMotion is the least-squares problem that asks, at typical points, for a drift that moves the data's
// centre and for noise that spreads a point as wide as the data between two snapshots. Each point tests one
// random combination of these equations.
type roughMotion struct {
	*problem
	pool *parallel.Pool
	// points has, after the coordinates, the weights of the drifts, those of the noises, and the sum wanted.
	points dynamics.Points
}

func newRoughMotion(p *problem, pool *parallel.Pool) *roughMotion {
	r := &roughMotion{p, pool, p.typical()}
	dim, count, rng := len(r.points.States), len(r.points.Times), random.Key(1).Rand()
	extra := slices.Collect(slices.Chunk(make([]float64, (2*dim+1)*count), count))
	for j := range count {
		s := j % len(p.snapshots)
		before, after := max(s-1, 0), min(s+1, len(p.snapshots)-1)
		span := p.snapshots[after].Time - p.snapshots[before].Time
		for i, at := range p.states[s] {
			extra[i][j], extra[dim+i][j] = rng.NormFloat64()*span/at.scale, rng.NormFloat64()*math.Sqrt(span)/at.scale
			extra[2*dim][j] += extra[i][j] * (p.states[after][i].centre - p.states[before][i].centre) / span
			if slices.ContainsFunc(p.model.System.Diffusion, func(e formula.Entry) bool { return e.Row == i }) {
				extra[2*dim][j] += extra[dim+i][j] * at.scale / math.Sqrt(span)
			}
		}
	}
	r.points.States = append(r.points.States, extra...)
	return r
}

func (r *roughMotion) with(unknowns []float64) []float64 {
	values := slices.Clone(r.model.Weights.Values)
	copy(values[r.model.Equations.Raw.Offset:], unknowns)
	return values
}

func (r *roughMotion) residual(all, t *graph.Node) *graph.Node {
	e, dim := r.model.Equations, len(r.model.System.State)
	drift, diffusion := e.Coefficients(all.Slice(0, dim), t)
	variances := all.Graph.Zeros(dim).Shift(1e-300).Elements()
	for k, entry := range e.Diffusion {
		variances[entry.Row] = variances[entry.Row].Add(diffusion[k].Square())
	}
	return graph.Join(graph.Join(drift...), graph.Join(variances...).Sqrt()).Mul(all.Slice(dim, 3*dim)).Sum().Sub(all.At(3 * dim))
}

// Residuals implements optimize.Squares.
func (r *roughMotion) Residuals(unknowns []float64) []float64 {
	return r.points.Compute(r.pool, r.with(unknowns), func(all, t *graph.Node) []*graph.Node { return []*graph.Node{r.residual(all, t)} })[0]
}

// Linearize implements optimize.Squares.
func (r *roughMotion) Linearize(_ int, unknowns []float64) ([]float64, kernel.View[float64]) {
	slopes := r.points.Compute(r.pool, r.with(unknowns), func(all, t *graph.Node) []*graph.Node {
		return graph.Grad(r.residual(all, t), r.model.Equations.Raw.Node(all.Graph).Elements()...)
	})
	return r.Residuals(unknowns), engine.Rows(slices.Concat(slopes...), len(r.points.Times))
}
