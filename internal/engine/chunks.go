package engine

import (
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/parallel"
)

// A Chunk is the run of samples that one task works on.
type Chunk struct{ First, Samples int }

// Split cuts a batch into nearly equal chunks that start at multiples of align and hold about least
// samples or more. The cuts fix the order of sums, so they never depend on the number of threads; their
// count is a power of two, which most thread counts divide.
func Split(samples, align, least int) []Chunk {
	const most = 64
	blocks, count := (samples+align-1)/align, 1
	for count < most && 2*count <= blocks && 2*count*least <= samples {
		count *= 2
	}
	chunks := make([]Chunk, count)
	for i := range chunks {
		first, end := (i*blocks+count-1)/count*align, ((i+1)*blocks+count-1)/count*align
		chunks[i] = Chunk{first, min(end, samples) - first}
	}
	return chunks
}

// Machines gives each worker of a pool its own machine.
func Machines[T kernel.Float](p Program[T], pool *parallel.Pool) []Machine[T] {
	machines := make([]Machine[T], pool.Workers())
	for i := range machines {
		machines[i] = p.NewMachine()
	}
	return machines
}

// Partials holds one gradient for each task, and adds them in the tasks' order.
type Partials[T kernel.Float] struct {
	pool  *parallel.Pool
	parts [][]T
	calls []kernel.Call[T] // one for each segment of the gradient
	add   func(worker, segment int)
}

// NewPartials returns a zero gradient of the size for each of the tasks.
func NewPartials[T kernel.Float](pool *parallel.Pool, tasks, size int) *Partials[T] {
	const segment = 8192
	p := &Partials[T]{pool: pool, parts: make([][]T, tasks), calls: make([]kernel.Call[T], (size+segment-1)/segment)}
	// A processor prefetches tens of kilobytes past a matrix that it walks by rows, and would take a neighbour's
	// lines from the thread that is adding to them. That cost a tenth of a backward pass across two chiplets.
	gap := min(size, 1<<15) / kernel.Lanes[T]() * kernel.Lanes[T]()
	for i := range p.parts {
		p.parts[i] = kernel.Aligned[T](size + 2*gap)[gap:][:size:size]
	}
	add := kernel.Best[T]().Add
	p.add = func(_, i int) {
		first, end := i*segment, min((i+1)*segment, size)
		total, call := Rows(p.parts[0][first:end], 0), &p.calls[i]
		for _, part := range p.parts[1:] {
			*call = kernel.Call[T]{Dst: total, A: total, B: Rows(part[first:end], 0), Rows: 1, Cols: end - first}
			add(call)
		}
	}
	return p
}

// Begin returns a task's gradient, set to zero.
func (p *Partials[T]) Begin(task int) []T {
	clear(p.parts[task])
	return p.parts[task]
}

// Sum returns the total, which is valid until the next Begin.
func (p *Partials[T]) Sum() []T {
	if len(p.parts) > 1 {
		p.pool.Run(len(p.calls), p.add)
	}
	return p.parts[0]
}
