// Package gorgonia is the reference engine. It lowers a graph to Gorgonia, whose own autodiff takes the
// vector-Jacobian products, and so shares neither kernels nor derivative rules with the native engine.
package gorgonia

import (
	"sync"

	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
)

// tileSamples bounds the memory of a run, which keeps every intermediate value.
const tileSamples = 256

type program[T kernel.Float] struct {
	function engine.Function
	lowered  map[int]*lowered[T] // by the number of samples, because Gorgonia's shapes are static
}

// building guards every program's lowered map, and the constants that Gorgonia shares between graphs.
var building sync.Mutex

// Compile is an engine.Compiler.
func Compile[T kernel.Float](f engine.Function) engine.Program[T] {
	return &program[T]{function: f, lowered: map[int]*lowered[T]{}}
}

func (p *program[T]) NewMachine() engine.Machine[T] { return &machine[T]{program: p} }

// TapeSize is zero because Backward always starts again from the inputs.
func (p *program[T]) TapeSize(int) int { return 0 }

func (p *program[T]) forSamples(samples int) *lowered[T] {
	building.Lock()
	defer building.Unlock()
	if p.lowered[samples] == nil {
		p.lowered[samples] = lower[T](p.function, samples)
	}
	return p.lowered[samples]
}

type machine[T kernel.Float] struct {
	*program[T]
	params, gradient []T
}

func (m *machine[T]) Bind(params, gradient []T) { m.params, m.gradient = params, gradient }

func (m *machine[T]) Flush() {}

func (m *machine[T]) Forward(b *engine.Batch[T]) {
	m.eachTile(b, tileSamples, func(r *run[T]) { r.write(b.Outputs, r.outputs) })
}

func (m *machine[T]) Backward(b *engine.Batch[T]) {
	size := tileSamples
	if m.function.Jacobian {
		size = 1
	}
	m.eachTile(b, size, func(r *run[T]) {
		if b.Tape == nil {
			r.write(b.Outputs, r.outputs)
		}
		r.write(b.Adjoints, r.adjoints)
		total := kernel.View[T]{Data: m.gradient, RowStride: 1}
		if m.function.Jacobian {
			total = b.Jacobian
		}
		if total.Data == nil { // every parameter is detached
			return
		}
		for _, p := range r.gradients {
			for i, x := range elements[T](r.value(p.gradient)) {
				*at(total, p.offset+i, r.first) += x
			}
		}
	})
}

func (m *machine[T]) eachTile(b *engine.Batch[T], size int, visit func(*run[T])) {
	for first := 0; first < b.Samples; first += size {
		visit(newRun(m.forSamples(min(size, b.Samples-first)), b, m.params, first))
	}
}

func at[T kernel.Float](v kernel.View[T], row, col int) *T {
	return &v.Data[row*v.RowStride+col*v.ColStride]
}

// perSample reports whether n gets a column for each sample. Shared values do, to keep to two shapes.
func perSample(n *graph.Node) bool { return n.Level != graph.Fixed }
