// Package squares evaluates the mean square of residuals that graphs compute sample by sample, with the
// gradient or the Jacobian that an optimiser asks for.
package squares

import (
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/optimize"
	"github.com/driftline/driftline/internal/parallel"
)

// A Block is the samples whose residuals one graph computes.
type Block struct {
	Start, Rest *graph.Node // the inputs; a Jacobian also holds the derivatives by Start
	Residual    *graph.Node
	Samples     int
	// Fill writes a sample's Start and then its Rest.
	Fill func(sample int, inputs []float64)
}

// Count returns the number of residuals in the blocks.
func Count(blocks []Block) (count int) {
	for _, b := range blocks {
		count += b.Samples * b.Residual.Width
	}
	return count
}

// inputs returns the matrices of Start and Rest for a chunk.
func inputs[T kernel.Float](b Block, chunk engine.Chunk) (start, rest kernel.View[T]) {
	start, rest = engine.NewMatrix[T](b.Start.Width, chunk.Samples), engine.NewMatrix[T](b.Rest.Width, chunk.Samples)
	values := make([]float64, b.Start.Width+b.Rest.Width)
	for sample := range chunk.Samples {
		b.Fill(chunk.First+sample, values)
		for i, value := range values[:b.Start.Width] {
			start.Data[i*start.RowStride+sample] = T(value)
		}
		for i, value := range values[b.Start.Width:] {
			rest.Data[i*rest.RowStride+sample] = T(value)
		}
	}
	return start, rest
}

// A Gradient is the optimize.Objective of some blocks.
type Gradient[T kernel.Float] struct {
	pool     *parallel.Pool
	tasks    []gradientTask[T]
	partials *engine.Partials[T]
	count    int
	params   []T
	run      func(worker, task int)
}

type gradientTask[T kernel.Float] struct {
	machines []engine.Machine[T]
	batch    engine.Batch[T]
	sum      float64
}

var _ optimize.Objective[float32] = (*Gradient[float32])(nil)

// NewGradient returns the objective of the blocks, whose graphs have size parameters.
func NewGradient[T kernel.Float](blocks []Block, size int, compile engine.Compiler[T], pool *parallel.Pool) *Gradient[T] {
	// Below this many samples, a task's own copy of the gradient costs more than sharing gains.
	const least = 128
	o := &Gradient[T]{pool: pool, count: Count(blocks)}
	for _, b := range blocks {
		chunks := engine.Split(b.Samples, kernel.Lanes[T](), least)
		machines := engine.Machines(compile(engine.Function{
			Givens: []*graph.Node{b.Start, b.Rest}, Outputs: []*graph.Node{b.Residual.Square().Sum()}, Samples: chunks[0].Samples,
		}), pool)
		seed := engine.NewMatrix[T](1, b.Samples)
		for i := range seed.Data {
			seed.Data[i] = 1 / T(o.count)
		}
		for _, chunk := range chunks {
			start, rest := inputs[T](b, chunk)
			o.tasks = append(o.tasks, gradientTask[T]{machines: machines, batch: engine.Batch[T]{
				Samples: chunk.Samples, Givens: []kernel.View[T]{start, rest},
				Seeds: []kernel.View[T]{seed}, Outputs: []kernel.View[T]{engine.NewMatrix[T](1, chunk.Samples)},
			}})
		}
	}
	o.partials, o.run = engine.NewPartials[T](pool, len(o.tasks), size), o.differentiate
	return o
}

// Gradient implements optimize.Objective.
func (o *Gradient[T]) Gradient(_ int, params []T) (loss float64, gradient []T) {
	o.params = params
	o.pool.Run(len(o.tasks), o.run)
	for i := range o.tasks {
		loss += o.tasks[i].sum
	}
	return loss / float64(o.count), o.partials.Sum()
}

func (o *Gradient[T]) differentiate(worker, task int) {
	t := &o.tasks[task]
	m := t.machines[worker]
	m.Bind(o.params, o.partials.Begin(task))
	m.Backward(&t.batch)
	m.Flush()
	sum := 0.0
	for _, square := range engine.Row(t.batch.Outputs[0], 0, t.batch.Samples) {
		sum += float64(square)
	}
	t.sum = sum
}
