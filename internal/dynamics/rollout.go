package dynamics

import (
	"slices"
	"unsafe"

	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/random"
)

// A Rollout is a time loop that can be run backwards for its gradient. It keeps every state and draw.
type Rollout[T kernel.Float] struct {
	legs     []Leg
	dim      int
	noiseDim int
	tapeSize int // for one step of one chunk; 0 if each step is recomputed instead
	program  engine.Program[T]
	newNoise func() *noiseSource[T]
}

// NewRollout compiles the loop for a batch in the given chunks.
func NewRollout[T kernel.Float](compile engine.Compiler[T], scheme Scheme, legs []Leg, chunks []engine.Chunk) *Rollout[T] {
	const tapeBudget = 256 << 20 // bytes
	g, system, most := graph.New(), scheme.System, 0
	for _, chunk := range chunks {
		most = max(most, chunk.Samples)
	}
	x, dW, clock := g.Input(len(system.State)), g.Input(max(system.NoiseDimension, 1)), g.SharedInput(2)
	r := &Rollout[T]{legs: legs, dim: x.Width, noiseDim: dW.Width, newNoise: noiseSources[T](system, most)}
	r.program = compile(engine.Function{
		Inputs: []*graph.Node{x}, Givens: []*graph.Node{dW, clock}, Samples: most,
		Outputs: []*graph.Node{scheme.Step(x, clock.At(0), clock.At(1), dW)},
	})
	if size := r.program.TapeSize(most); costly(system) && size*len(chunks)*Steps(legs)*int(unsafe.Sizeof(T(0))) <= tapeBudget {
		r.tapeSize = size
	}
	return r
}

// costly reports whether a step takes longer to compute again than to write to memory and read back,
// which holds only for products of wide layers.
func costly(system *formula.System) bool {
	return slices.ContainsFunc(system.Networks, func(n formula.Network) bool { return len(n.Hidden) > 1 && slices.Min(n.Hidden) >= 96 })
}

// A Runner runs a rollout on one thread.
type Runner[T kernel.Float] struct {
	*Rollout[T]
	machine engine.Machine[T]
	noise   *noiseSource[T]
	batch   engine.Batch[T]
	clock   []T
	call    kernel.Call[T]
}

// NewRunner returns a runner for another thread.
func (r *Rollout[T]) NewRunner() *Runner[T] {
	view := func() []kernel.View[T] { return []kernel.View[T]{{ColStride: 1}} }
	clock := make([]T, 2)
	return &Runner[T]{
		Rollout: r, machine: r.program.NewMachine(), noise: r.newNoise(), clock: clock,
		batch: engine.Batch[T]{Inputs: view(), Givens: append(view(), engine.Rows(clock, 1)), Outputs: view(), Seeds: view(), Adjoints: view()},
	}
}

// Paths is the memory of one chunk's way through the loop.
type Paths[T kernel.Float] struct {
	engine.Chunk
	dim, noiseDim int
	ends          []int // the number of steps up to the end of each leg
	states, noise kernel.View[T]
	adjoints      [2]kernel.View[T]
	tape          []T
	taped         bool
}

// NewPaths returns the memory for a chunk.
func (r *Rollout[T]) NewPaths(chunk engine.Chunk) *Paths[T] {
	p, steps := &Paths[T]{Chunk: chunk, dim: r.dim, noiseDim: r.noiseDim}, 0
	for _, leg := range r.legs {
		steps += leg.Count
		p.ends = append(p.ends, steps)
	}
	p.states, p.noise = engine.NewMatrix[T]((steps+1)*r.dim, chunk.Samples), engine.NewMatrix[T](steps*r.noiseDim, chunk.Samples)
	p.adjoints = [2]kernel.View[T]{engine.NewMatrix[T](r.dim, chunk.Samples), engine.NewMatrix[T](r.dim, chunk.Samples)}
	p.tape = kernel.Aligned[T](steps * r.tapeSize)
	return p
}

// State returns the states after a number of steps. The caller sets those after none.
func (p *Paths[T]) State(steps int) kernel.View[T] {
	return engine.Rows(p.states.Data[steps*p.dim*p.states.RowStride:], p.states.RowStride)
}

// End returns the states at the end of a leg.
func (p *Paths[T]) End(leg int) kernel.View[T] { return p.State(p.ends[leg]) }

// Replace overwrites one path with another. Numbers that are not finite would spoil the gradient even
// where their seeds are zero.
func (p *Paths[T]) Replace(path, with int) {
	for _, matrix := range [...]kernel.View[T]{p.states, p.noise} {
		for first := 0; first < len(matrix.Data); first += matrix.RowStride {
			matrix.Data[first+path] = matrix.Data[first+with]
		}
	}
	p.taped = false
}

// Forward takes the paths through every leg. Backward may follow only if record is set.
func (r *Runner[T]) Forward(p *Paths[T], params []T, key random.Key, record bool) {
	p.taped = record && r.tapeSize > 0
	r.machine.Bind(params, nil)
	step := 0
	for _, leg := range r.legs {
		for k := range leg.Count {
			b := r.at(p, step, leg, k)
			r.noise.fill(b.Givens[0], key, step, p.Chunk, leg.Step)
			point(&b.Outputs[0], &p.states, (step+1)*p.dim)
			r.machine.Forward(b)
			step++
		}
	}
}

// Backward adds to the gradient, and returns the adjoint of the first states. seed returns the derivative
// of the loss by the states at the end of a leg.
func (r *Runner[T]) Backward(p *Paths[T], params, gradient []T, seed func(leg int) kernel.View[T]) kernel.View[T] {
	adjoint, spare := &p.adjoints[0], &p.adjoints[1]
	clear(adjoint.Data)
	outputs := r.batch.Outputs
	r.batch.Outputs = nil
	r.machine.Bind(params, gradient)
	for l, leg := range slices.Backward(r.legs) {
		r.call = kernel.Call[T]{Dst: *adjoint, A: *adjoint, B: seed(l), Rows: r.dim, Cols: p.Samples}
		kernel.Best[T]().Add(&r.call)
		for k := leg.Count - 1; k >= 0; k-- {
			b := r.at(p, p.ends[l]-leg.Count+k, leg, k)
			point(&b.Seeds[0], adjoint, 0)
			point(&b.Adjoints[0], spare, 0)
			r.machine.Backward(b)
			adjoint, spare = spare, adjoint
		}
	}
	r.machine.Flush()
	r.batch.Outputs = outputs
	return *adjoint
}

// at points the batch at the numbered step, which is step k of the leg.
func (r *Runner[T]) at(p *Paths[T], step int, leg Leg, k int) *engine.Batch[T] {
	b := &r.batch
	b.Samples, r.clock[0], r.clock[1] = p.Samples, T(leg.Time(k)), T(leg.Step)
	point(&b.Inputs[0], &p.states, step*p.dim)
	point(&b.Givens[0], &p.noise, step*p.noiseDim)
	if b.Tape = nil; p.taped {
		b.Tape = p.tape[step*r.tapeSize:][:r.tapeSize]
	}
	return b
}

// point makes a view start at a row of a matrix. Assigning a whole view would stall the processor, which
// shows in a formula's step of 100 ns.
func point[T kernel.Float](view, matrix *kernel.View[T], row int) {
	view.Data, view.RowStride = matrix.Data[row*matrix.RowStride:], matrix.RowStride
}
