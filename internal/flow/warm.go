package flow

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/optimize"
	"github.com/driftline/driftline/internal/squares"
)

// A warmStart first matches a system's drift to the differences of successive rows. That solves no ODE,
// so it cannot blow up from a poor guess, and for unknowns that enter linearly it has one minimum.
type warmStart struct {
	first, then optimize.Method
	steps       int // of the first: at most, and once it has ended exactly
	loss        optimize.Squares
	values      []float64
	guess       []float64
}

func (p *Problem) warmStart(runs []run, steps int, then optimize.Method, loss optimize.Squares) *warmStart {
	m, g, legs, dimension := p.Model, graph.New(), slices.Concat(runs...), p.working.Width
	x, rest := g.Input(dimension), g.Input(dimension+2)
	y, from, to := rest.Slice(0, dimension), rest.At(dimension), rest.At(dimension+1)
	slope := m.Equations.Field(m.units.restore(x.Add(y).Scale(0.5)), from.Add(to).Scale(0.5))
	midpointRule := squares.Block{
		Start: x, Rest: rest, Residual: m.units.reduce(m.units.restore(x).Add(slope.Mul(to.Sub(from)))).Sub(y), Samples: len(legs),
		Fill: func(sample int, inputs []float64) {
			l := legs[sample]
			copy(inputs, slices.Concat(p.working.Row(l.from), p.working.Row(l.to), []float64{p.times[l.from], p.times[l.to]}))
		},
	}
	return &warmStart{
		first: p.levenberg(squares.NewJacobian([]squares.Block{midpointRule}, m.trained, 0, p.pool)), then: then,
		steps: steps, loss: loss, values: m.Trained(), guess: slices.Clone(m.Trained()),
	}
}

// Step implements optimize.Method.
func (w *warmStart) Step(step int) (float64, bool, error) {
	if step >= w.steps {
		return w.then.Step(step - w.steps)
	}
	loss, done, err := w.first.Step(step)
	if done || err != nil || step+1 == w.steps {
		// Where rows are far apart, differences mislead, and the guess may be the better start.
		if w.steps = step + 1; !(w.lossAt(w.values) < w.lossAt(w.guess)) {
			copy(w.values, w.guess)
		}
	}
	return loss, false, nil
}

func (w *warmStart) lossAt(values []float64) float64 {
	residuals := w.loss.Residuals(values)
	if sum := floats.Dot(residuals, residuals); !math.IsNaN(sum) {
		return sum
	}
	return math.Inf(1)
}

// Persist implements optimize.Method.
func (w *warmStart) Persist(s *optimize.State) {
	optimize.KeepNumber(s, &w.steps)
	w.first.Persist(s)
	w.then.Persist(s)
}
