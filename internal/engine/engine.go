// Package engine gives the values and vector-Jacobian products of straight-line graphs over batches of
// samples. Time loops, sorts and optimisers are written once, above it.
//
// Samples are the columns of every matrix here, so that they fill the lanes of a vector register.
package engine

import (
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
)

// Version is raised whenever a change to the engine or its kernels changes a result.
const Version = 3

// A Function names the ends of a graph. Its parameters are the graph's Param nodes.
type Function struct {
	Inputs  []*graph.Node // Backward gives their adjoints
	Givens  []*graph.Node // inputs that need no adjoint: data, times, random draws
	Outputs []*graph.Node

	// Samples is the size of the largest batch, or 0 if that is unknown. It only saves memory.
	Samples int
	// Jacobian makes Backward keep each sample's parameter gradient apart, in Batch.Jacobian.
	Jacobian bool
}

// A Batch holds a matrix for each end of a Function, in the same order, with a row for each element
// and a column for each sample. A shared input has one column. What a call writes may overlap nothing
// that it reads.
type Batch[T kernel.Float] struct {
	Samples                 int
	Inputs, Givens, Outputs []kernel.View[T]

	Seeds    []kernel.View[T] // the cotangent of each output; not read where an output has no derivative
	Adjoints []kernel.View[T] // the cotangent of each input
	Jacobian kernel.View[T]   // a row for each parameter

	// Tape, if not nil, has Program.TapeSize values, in which Forward leaves Backward its intermediate
	// results. Without it Backward computes them again, and also writes Outputs unless they are nil.
	Tape []T
}

// A Compiler is an engine. It may add nodes to the function's graph.
type Compiler[T kernel.Float] func(Function) Program[T]

// A Program is a compiled function, safe for concurrent use.
type Program[T kernel.Float] interface {
	NewMachine() Machine[T]
	TapeSize(samples int) int
}

// A Machine runs a program on one thread.
type Machine[T kernel.Float] interface {
	// Bind comes first, and again after the parameters change and after Flush. Both slices may be nil if
	// the function has no parameters, and the gradient if there will be no Backward.
	Bind(params, gradient []T)
	// Forward writes the outputs.
	Forward(*Batch[T])
	// Backward writes the adjoints, and adds to the gradient or the Jacobian.
	Backward(*Batch[T])
	// Flush completes the gradient after the last Backward.
	Flush()
}

// Rows returns the view of a matrix whose rows start stride values apart.
func Rows[T kernel.Float](data []T, stride int) kernel.View[T] {
	return kernel.View[T]{Data: data, RowStride: stride, ColStride: 1}
}

// NewMatrix returns zeros, in rows an odd number of cache lines apart, which then do not collide in the cache.
func NewMatrix[T kernel.Float](rows, samples int) kernel.View[T] {
	lanes := kernel.Lanes[T]()
	stride := ((samples+lanes-1)/lanes | 1) * lanes
	return Rows(kernel.Aligned[T](rows*stride), stride)
}

// Row returns the first values of row i.
func Row[T kernel.Float](matrix kernel.View[T], i, samples int) []T {
	return matrix.Data[i*matrix.RowStride:][:samples]
}
