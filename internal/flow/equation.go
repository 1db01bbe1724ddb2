package flow

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/dynamics"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/network"
)

// An equation is the chart and the stepper of an ODE. Its latent state is the system's own, and then the time.
type equation struct {
	*dynamics.Equations
	units *units
	step  float64
}

func (b builder) equation(s Structure, units *units) equation {
	e := equation{dynamics.New(s.System, b.Weights), units, s.Clock.Step}
	for _, f := range e.Functions {
		b.Spread(f.MLP, b.rng)
	}
	return e
}

func (e equation) encode(x, t *graph.Node) *graph.Node { return graph.Join(e.units.restore(x), t) }
func (e equation) decode(z *graph.Node) *graph.Node    { return e.units.reduce(z.Slice(0, len(e.State))) }

// advance is the classical Runge-Kutta step.
func (e equation) advance(z, tau *graph.Node) *graph.Node {
	x, t, h := z.Slice(0, len(e.State)), z.At(len(e.State)), tau.Scale(e.step)
	half := h.Scale(0.5)
	k1 := e.Field(x, t)
	k2 := e.Field(x.Add(k1.Mul(half)), t.Add(half))
	k3 := e.Field(x.Add(k2.Mul(half)), t.Add(half))
	k4 := e.Field(x.Add(k3.Mul(h)), t.Add(h))
	return graph.Join(x.Add(k1.Add(k4).Add(k2.Add(k3).Scale(2)).Mul(h.Scale(1.0/6))), t.Add(h))
}

func (e equation) retreat(z, tau *graph.Node) *graph.Node { return e.advance(z, tau.Neg()) }

// rungeKuttaSteps returns how many steps keep each to a small part of the data's spread, where the
// method's error is about a millionth of the motion.
func (p *Problem) rungeKuttaSteps(states formats.Vectors, std []float64, step float64) int {
	const (
		stride = 0.1
		most   = 16
	)
	var moves []float64
	p.eachPair(func(from, to int) {
		move := 0.0
		for i, spread := range std {
			if spread > 0 {
				move = max(move, math.Abs(states.Row(to)[i]-states.Row(from)[i])/spread)
			}
		}
		moves = append(moves, move*step/max(p.times[to]-p.times[from], step))
	})
	return min(int(stat.Mean(moves, nil)/stride)+1, most)
}

// setNetworkUnits standardises each network's inputs, and scales its outputs so that a change of 1 in
// them changes the drift by about the speed of the data.
func (p *Problem) setNetworkUnits(ctx context.Context, states formats.Vectors) error {
	const typicalRows = 2048
	m, e := p.Model, p.Model.Equations
	if len(e.Functions) == 0 {
		return nil
	}
	rows := scatter(min(typicalRows, 2*states.Len()), states.Len())
	typical := dynamics.Points{States: columnsOf(states.Take(rows).(formats.Vectors), states.Width), Times: formats.Floats(p.times).Take(rows).(formats.Floats)}
	if err := e.StandardizeInputs(ctx, p.pool, &m.Weights, typical); err != nil {
		return err
	}
	speeds := p.speeds(states)
	drift := func(params []float64) ([][]float64, error) {
		return typical.Evaluate(ctx, p.pool, params, func(x, t *graph.Node) []*graph.Node { return e.Field(x, t).Elements() })
	}
	before, err := drift(m.Weights.Values)
	if err != nil {
		return err
	}
	for _, f := range e.Functions {
		last := f.Last().Weights
		for output := range last.Rows {
			probe := network.Weights{Values: slices.Clone(m.Weights.Values)}
			probe.Draw(network.Tensor{Offset: last.Offset + output*last.Cols, Rows: 1, Cols: last.Cols}, p.key.Derive("probe").Rand(), 1/math.Sqrt(float64(last.Cols)))
			after, err := drift(probe.Values)
			if err != nil {
				return err
			}
			effect := 0.0
			for i, speed := range speeds {
				if speed > 0 {
					effect = max(effect, floats.Distance(after[i], before[i], 2)/math.Sqrt(float64(len(rows)))/speed)
				}
			}
			if effect > 0 && !math.IsInf(effect, 0) {
				m.Weights.Of(f.Outputs.Scale)[output] = 1 / effect
			}
		}
	}
	return nil
}

// speeds returns the root mean square of each coordinate's rate of change.
func (p *Problem) speeds(states formats.Vectors) []float64 {
	squares, time := make([]float64, states.Width), 0.0
	p.eachPair(func(from, to int) {
		interval := p.times[to] - p.times[from]
		for i := range squares {
			change := states.Row(to)[i] - states.Row(from)[i]
			squares[i] += change * change / interval
		}
		time += interval
	})
	for i, sum := range squares {
		squares[i] = math.Sqrt(sum / time)
	}
	return squares
}
