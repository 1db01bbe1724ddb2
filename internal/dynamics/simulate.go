package dynamics

import (
	"context"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/driftline/driftline/formats/pages"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
)

// A Simulation carries paths through the legs.
type Simulation struct {
	Scheme Scheme
	Params []float64
	Legs   []Leg
	Key    random.Key
	// Progress, which is called from one thread at a time, learns how many paths are done.
	Progress func(paths int)
}

// A Divergence is a path that left the finite numbers.
type Divergence struct {
	Path          int
	After, Before float64
}

func (d *Divergence) Error() string {
	return fmt.Sprintf("path %d is no longer finite between t = %g and t = %g; check the equations and the starting points, or lower dt. "+
		"Noise can carry x below 0, where sqrt(x) needs to be sqrt(max(x, 0))", d.Path, d.After, d.Before)
}

// Run starts from a column for each coordinate, and returns columns that hold all the paths at the end of
// each leg in turn. It may reuse start for that.
func (s Simulation) Run(ctx context.Context, pool *parallel.Pool, start [][]float64) ([][]float64, error) {
	dim, paths := len(start), len(start[0])
	block := min(max(2048/dim/random.Block, 4), 8) * random.Block
	result := start
	if len(s.Legs) > 1 {
		result = make([][]float64, dim)
		for i := range result {
			result[i] = pages.Make[float64](paths * len(s.Legs))
		}
	}
	stepperOf, failures := parallel.PerWorker(pool, s.steppers(block)), make([]*Divergence, (paths+block-1)/block)
	var done, firstFailure atomic.Int64
	firstFailure.Store(math.MaxInt64)
	pool.Run(len(failures), func(worker, task int) {
		if int64(task) > firstFailure.Load() {
			return
		}
		chunk := engine.Chunk{First: task * block, Samples: min(block, paths-task*block)}
		if failures[task] = s.carry(ctx, stepperOf(worker), chunk, start, result); failures[task] != nil {
			firstFailure.Store(int64(task))
		}
		if total := done.Add(int64(chunk.Samples)); worker == 0 {
			s.Progress(int(total))
		}
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for _, failure := range failures {
		if failure != nil {
			return nil, failure
		}
	}
	return result, nil
}

func (s Simulation) carry(ctx context.Context, st *stepper, chunk engine.Chunk, start, result [][]float64) *Divergence {
	paths, step := len(result[0])/len(s.Legs), 0
	for i, column := range start {
		copy(engine.Row(st.x, i, chunk.Samples), column[chunk.First:])
	}
	for l, leg := range s.Legs {
		for k := range leg.Count {
			if step%64 == 0 && ctx.Err() != nil {
				return nil
			}
			st.noise.fill(st.dW, s.Key, step, chunk, leg.Step)
			st.step(chunk.Samples, leg.Time(k), leg.Step)
			step++
		}
		for i, column := range result {
			for j, x := range engine.Row(st.x, i, chunk.Samples) {
				if column[l*paths+chunk.First+j] = x; math.IsNaN(x - x) {
					return &Divergence{chunk.First + j, leg.Start, leg.Time(leg.Count)}
				}
			}
		}
	}
	return nil
}

// A stepper takes steps on one thread. Where the drift pulls a coordinate back so hard that a step
// would overshoot, as after a long Levy jump, it redoes that path's step in smaller ones.
type stepper struct {
	noise          *noiseSource[float64]
	plain, careful engine.Machine[float64]
	batch          engine.Batch[float64]
	dim            int
	x, next, dW    kernel.View[float64]
	clock, pulls   kernel.View[float64] // the time and the step; each path's pull
	strongest      kernel.Call[float64]
}

func (s Simulation) steppers(block int) func() *stepper {
	e, g := s.Scheme.Equations, graph.New()
	dim := len(e.State)
	x, dW := g.Input(dim), g.Input(max(e.NoiseDimension, 1))
	step := func(t, dt, dW *graph.Node) *graph.Node { return s.Scheme.Step(x, t, dt, dW).Detach() }
	clock := g.SharedInput(2)
	plain := engine.Native[float64](engine.Function{
		Givens: []*graph.Node{x, dW, clock}, Outputs: []*graph.Node{step(clock.At(0), clock.At(1), dW), e.pull(x, clock.At(0))},
	})

	// A careful step is a quarter of the drift's time scale, or all that is left, and only the last has noise.
	own := g.Input(2)
	t, left := own.At(0), own.At(1)
	dt := graph.Apply(graph.Min, left, g.Constant(0.25).Div(graph.Apply(graph.Max, e.pull(x, t), g.Constant(0x1p-1000))))
	last := graph.Apply(graph.Equal, dt, left).Mul(g.Constant(0).Less(left))
	careful := engine.Native[float64](engine.Function{
		Givens: []*graph.Node{x, dW, own}, Outputs: []*graph.Node{step(t, dt, dW.Mul(last)), graph.Join(t.Add(dt), left.Sub(dt)).Detach()},
	})

	newNoise := noiseSources[float64](e.System, block)
	return func() *stepper {
		st := &stepper{
			noise: newNoise(), plain: plain.NewMachine(), careful: careful.NewMachine(), dim: dim,
			x: engine.NewMatrix[float64](dim, block), next: engine.NewMatrix[float64](dim, block), dW: engine.NewMatrix[float64](dW.Width, block),
			clock: engine.Rows(make([]float64, 2), 1), pulls: engine.NewMatrix[float64](1, block),
		}
		st.batch.Givens, st.batch.Outputs = []kernel.View[float64]{st.x, st.dW, st.clock}, []kernel.View[float64]{st.next, st.pulls}
		st.strongest = kernel.Call[float64]{Dst: engine.Rows(make([]float64, 1), 1), A: st.pulls, Rows: 1}
		st.plain.Bind(s.Params, nil)
		st.careful.Bind(s.Params, nil)
		return st
	}
}

// pull returns the largest rate at which a coordinate's drift falls as that coordinate rises. Networks
// count as constant: they grow too slowly to overshoot, and their derivatives would triple the cost.
func (e *Equations) pull(x, t *graph.Node) *graph.Node {
	g := x.Graph
	coordinates, bound := make([]*graph.Node, x.Width), map[*graph.Node]*graph.Node{}
	for i := range coordinates {
		coordinates[i] = g.Input(1)
		bound[coordinates[i]] = x.At(i)
	}
	constant := func(f Function, inputs *graph.Node) *graph.Node { return f.Apply(inputs).Detach() }
	var strongest *graph.Node
	for i, drift := range e.lower(graph.Join(coordinates...), t, constant, e.Drift) {
		if rate := graph.Grad(drift.Neg(), coordinates[i])[0]; i == 0 {
			strongest = rate
		} else {
			strongest = graph.Apply(graph.Max, strongest, rate)
		}
	}
	return graph.Substitute([]*graph.Node{strongest}, bound)[0].Detach()
}

func (st *stepper) step(samples int, t, dt float64) {
	st.clock.Data[0], st.clock.Data[1] = t, dt
	b := &st.batch
	b.Samples, b.Givens[0].Data, b.Outputs[0].Data = samples, st.x.Data, st.next.Data
	st.plain.Forward(b)
	st.strongest.Dst.Data[0], st.strongest.Cols = 0, samples
	if kernel.Best[float64]().RowMax(&st.strongest); st.strongest.Dst.Data[0]*dt > 1 {
		st.redo(samples, t, dt)
	}
	st.x.Data, st.next.Data = st.next.Data, st.x.Data
}

// redo replaces the steps that overshoot. A path that would need too many small steps, as at a point
// where the drift has infinite slope, keeps its plain step.
func (st *stepper) redo(samples int, t, dt float64) {
	const patience = 2000
	var paths []int
	for j, pull := range engine.Row(st.pulls, 0, samples) {
		if pull*dt > 1 {
			paths = append(paths, j)
		}
	}
	n := len(paths)
	gather := func(from kernel.View[float64], rows int) kernel.View[float64] {
		to := engine.Rows(make([]float64, rows*n), n)
		for i := range to.Data {
			to.Data[i] = from.Data[i/n*from.RowStride+paths[i%n]]
		}
		return to
	}
	clock := func() kernel.View[float64] { return engine.Rows(make([]float64, 2*n), n) }
	b := engine.Batch[float64]{
		Samples: n,
		Givens:  []kernel.View[float64]{gather(st.x, st.dim), gather(st.dW, max(st.noise.dimension, 1)), clock()},
		Outputs: []kernel.View[float64]{gather(st.x, st.dim), clock()},
	}
	for j := range n {
		b.Givens[2].Data[j], b.Givens[2].Data[n+j] = t, dt
	}
	for tries, busy := 0, true; busy && tries < patience; tries++ {
		st.careful.Forward(&b)
		b.Givens[0], b.Outputs[0], b.Givens[2], b.Outputs[1] = b.Outputs[0], b.Givens[0], b.Outputs[1], b.Givens[2]
		busy = false
		for _, left := range engine.Row(b.Givens[2], 1, n) {
			busy = busy || left > 0
		}
	}
	for i, x := range b.Givens[0].Data {
		if b.Givens[2].Data[n+i%n] == 0 {
			st.next.Data[i/n*st.next.RowStride+paths[i%n]] = x
		}
	}
}
