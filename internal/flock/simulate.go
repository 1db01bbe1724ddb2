// Package flock holds Cucker-Smale flocks, whose members steer towards one another's velocities: their
// simulation, and the Newton loss through which their influence function is learned.
package flock

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/driftline/driftline/internal/dynamics"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/parallel"
)

// A pair is one member, shared by a batch, and its neighbours.
type pair struct{ x, v, y, w, t *graph.Node }

func newPair(dim int) pair {
	g := graph.New()
	return pair{x: g.SharedInput(dim), v: g.SharedInput(dim), y: g.Input(dim), w: g.Input(dim), t: g.SharedInput(1)}
}

// pull returns φ(|y - x|) (w - v), which is 0 between two members in one place, where φ may be infinite.
func (p pair) pull(e *dynamics.Equations) *graph.Node {
	apart := p.y.Sub(p.x)
	influence := apart.Square().Sum().Select(e.Lower(apart, p.t, e.Alignment)[0], p.x.Graph.Constant(0))
	return influence.Mul(p.w.Sub(p.v))
}

// from returns the columns of a matrix from the first on.
func from[T kernel.Float](matrix kernel.View[T], first int) kernel.View[T] {
	matrix.Data = matrix.Data[first:]
	return matrix
}

// Simulate steps a flock by velocity Verlet. It starts from a column for each coordinate of the positions
// and of the velocities, and returns such columns, which hold all the members at the end of each leg in turn.
func Simulate(ctx context.Context, pool *parallel.Pool, e *dynamics.Equations, positions, velocities [][]float64, legs []dynamics.Leg, progress func(steps int)) (xs, vs [][]float64, err error) {
	dim, members := len(positions), len(positions[0])
	x, v := engine.NewMatrix[float64](dim, members), engine.NewMatrix[float64](dim, members)
	for i := range dim {
		copy(engine.Row(x, i, members), positions[i])
		copy(engine.Row(v, i, members), velocities[i])
	}
	accelerate, done := accelerator(pool, e, x, v, members), 0
	a := accelerate(legs[0].Start)
	xs, vs = make([][]float64, dim), make([][]float64, dim)
	for _, leg := range legs {
		for k := range leg.Count {
			if err := ctx.Err(); err != nil {
				return nil, nil, err
			}
			floats.AddScaled(v.Data, leg.Step/2, a)
			floats.AddScaled(x.Data, leg.Step, v.Data)
			a = accelerate(leg.Time(k + 1)) // at the half-step velocity, and kept for the next step
			floats.AddScaled(v.Data, leg.Step/2, a)
			done++
			progress(done)
		}
		for i := range dim {
			xs[i], vs[i] = append(xs[i], engine.Row(x, i, members)...), append(vs[i], engine.Row(v, i, members)...)
			for member, speed := range engine.Row(v, i, members) {
				// Alignment only averages velocities, so any that outgrow the first ones come from steps that overshoot.
				if !(math.Abs(speed) <= 1e6*floats.Norm(velocities[i], math.Inf(1))) {
					return nil, nil, &dynamics.Divergence{Path: member, After: leg.Start, Before: leg.Time(leg.Count)}
				}
			}
		}
	}
	return xs, vs, nil
}

// accelerator returns the function that gives each member's mean pull from the others, laid out as v is.
// It takes each pair once, since the two pulls are opposite.
func accelerator(pool *parallel.Pool, e *dynamics.Equations, x, v kernel.View[float64], members int) func(t float64) []float64 {
	const block = 512 // neighbours at a time, which then stay in cache for all of a task's members
	type scratch struct {
		machine engine.Machine[float64]
		batch   engine.Batch[float64]
		pulls   kernel.View[float64]
		call    kernel.Call[float64]
	}
	dim, k, tasks := len(e.State), kernel.Best[float64](), min(max(members/128, 1), 16)
	p := newPair(dim)
	program := engine.Native[float64](engine.Function{Givens: []*graph.Node{p.x, p.v, p.y, p.w, p.t}, Outputs: []*graph.Node{p.pull(e)}})
	workers := parallel.PerWorker(pool, func() *scratch {
		s := &scratch{machine: program.NewMachine(), pulls: engine.NewMatrix[float64](dim, block)}
		s.machine.Bind(nil, nil)
		s.batch.Outputs = []kernel.View[float64]{s.pulls}
		return s
	})
	partials, time := engine.NewPartials[float64](pool, tasks, len(v.Data)), engine.Rows(make([]float64, 1), 1)
	task := func(worker, task int) {
		s, sums := workers(worker), engine.Rows(partials.Begin(task), v.RowStride)
		for start := 0; start < members; start += block {
			end := min(start+block, members)
			for i := task; i < end-1; i += tasks {
				first := max(start, i+1)
				s.batch.Samples = end - first
				s.batch.Givens = append(s.batch.Givens[:0], from(x, i), from(v, i), from(x, first), from(v, first), time)
				s.machine.Forward(&s.batch)
				s.call = kernel.Call[float64]{Dst: from(sums, i), A: s.pulls, Rows: dim, Cols: end - first}
				k.RowSum(&s.call)
				s.call.Dst, s.call.A, s.call.B = from(sums, first), from(sums, first), s.pulls
				k.Sub(&s.call)
			}
		}
	}
	return func(t float64) []float64 {
		time.Data[0] = t
		pool.Run(tasks, task)
		total := partials.Sum()
		floats.Scale(1/float64(max(members-1, 1)), total)
		return total
	}
}
