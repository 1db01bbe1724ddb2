package regression

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/linalg"
	"github.com/driftline/driftline/internal/optimize"
)

// A ruler is the basis of a block of parameters that each mean something on their own. It whitens them by
// how far they move the paths. Some changes move paths but hardly their law, such as more noise with a
// steeper well; they show as axes of small gradients, which the ruler then follows.
type ruler struct {
	whitening *optimize.Whitening
	axes      *optimize.Eigenbasis // nil if the block is too large
	offset    int
	units     []float64 // the change of each parameter that moves the paths by one standard deviation
	whitened  []float64
}

func newRuler(offset, size int) *ruler {
	const mostAxes = 48 // that a few dozen gradients can tell apart
	r := &ruler{whitening: optimize.NewWhitening(size), offset: offset, units: slices.Repeat([]float64{1}, size), whitened: make([]float64, size)}
	if size <= mostAxes {
		r.axes = optimize.NewEigenbasis(1, size)
	}
	return r
}

// Observe implements optimize.Basis.
func (r *ruler) Observe(gradient, mean []float64) {
	if r.axes != nil {
		copy(r.whitened, gradient)
		r.whitening.Into(r.whitened)
		r.axes.Observe(r.whitened, mean)
	}
}

// Into implements optimize.Basis.
func (r *ruler) Into(gradient []float64) {
	if r.whitening.Into(gradient); r.axes != nil {
		r.axes.Into(gradient)
	}
}

// OutOf implements optimize.Basis.
func (r *ruler) OutOf(step []float64) {
	if r.axes != nil {
		r.axes.OutOf(step)
	}
	r.whitening.OutOf(step)
}

// measure sets the ruler's metric to the Gauss-Newton matrix of the paths at the values. The parameter at
// held, if it is in the block, cannot move.
func (g *gauge[T]) measure(r *ruler, values []float64, held int) {
	n := len(r.units)
	g.anchor(values)
	slopes := engine.NewMatrix[float64](n, len(g.base))
	// A parameter that hardly matters now may matter soon, so a step may change it only by so much.
	farthest := func(i int) float64 { return 3 * g.sampler.model.magnitude(values, r.offset+i) }
	for i := range n {
		row := engine.Row(slopes, i, len(g.base))
		for try, settled := 0, false; try < rescalings && !settled; try++ {
			h := nudge * r.units[i]
			g.move(row, r.offset+i, h)
			floats.Scale(1/h, row)
			r.units[i] = min(1/floats.Norm(row, 2), farthest(i))
			settled = nudge*r.units[i] > h/4 && nudge*r.units[i] < 4*h
		}
		if floats.Norm(row, 2) < 1e-3 {
			g.sampler.model.revive(values, r.offset+i)
		}
	}
	products, metric := linalg.NewSolver(g.sampler.pool, n), mat.NewSymDense(n, nil)
	products.SetGram(linalg.Matrix{View: slopes, Rows: n, Cols: len(g.base)})
	for i := range n {
		for j := range i {
			metric.SetSym(j, i, products.Gram(i, j))
		}
		metric.SetSym(i, i, products.Gram(i, i)*(1+1e-7)+1/(farthest(i)*farthest(i)))
		if r.offset+i == held {
			metric.SetSym(i, i, metric.At(i, i)*1e20)
		}
	}
	r.whitening.Set(metric)
}

// Persist implements optimize.Basis.
func (r *ruler) Persist(s *optimize.State) {
	if r.whitening.Persist(s); r.axes != nil {
		r.axes.Persist(s)
	}
	optimize.Keep(s, r.units)
}

// revive takes a parameter that no longer moves the paths. If it is an unknown pressed against its bound,
// it goes a little back towards its start, or else its gradient would fade until it could never return.
func (m *Model) revive(values []float64, at int) {
	const pressed, back = 3, 2
	i := at - m.Equations.Raw.Offset
	if i >= len(m.Equations.Unknowns) || m.System.Alignment != nil { // alignment never moves the paths
		return
	}
	u, start := m.Equations.Unknowns[i], m.Weights.Values[at]
	if !math.IsInf(u.Low, 0) && values[at] < min(start, -pressed)-back {
		values[at] += back
	} else if !math.IsInf(u.High, 0) && values[at] > max(start, pressed)+back {
		values[at] -= back
	}
}

// magnitude returns the change of a parameter that would about double its effect, and at least 1.
func (m *Model) magnitude(values []float64, at int) float64 {
	if i := at - m.Equations.Raw.Offset; i < len(m.Equations.Unknowns) {
		// Near a bound the parameter is a logarithm.
		if u := m.Equations.Unknowns[i]; !math.IsInf(u.High, 0) || !math.IsInf(u.Low, 0) && values[at] < 0 {
			return 1
		}
	}
	return max(math.Abs(values[at]), 1)
}
