package gorgonia

import (
	"fmt"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/kernel"
)

// A run evaluates a lowered graph on one tile of a batch. It calls Gorgonia's ops itself: Gorgonia's
// machines keep values in the nodes, so each thread would need a graph of its own.
type run[T kernel.Float] struct {
	*lowered[T]
	batch  *engine.Batch[T]
	params []T
	first  int // the tile's first sample
	values map[*gorgonia.Node]gorgonia.Value
}

func newRun[T kernel.Float](l *lowered[T], b *engine.Batch[T], params []T, first int) *run[T] {
	return &run[T]{l, b, params, first, map[*gorgonia.Node]gorgonia.Value{}}
}

func (r *run[T]) value(n *gorgonia.Node) gorgonia.Value {
	v, known := r.values[n]
	if !known {
		v = r.compute(n)
		r.values[n] = v
	}
	return v
}

func (r *run[T]) compute(n *gorgonia.Node) gorgonia.Value {
	if source := r.leaves[n]; source != nil {
		from, rows, cols := source(r), n.Shape()[0], n.Shape()[1]
		data := make([]T, rows*cols)
		if from.Data != nil { // a seed may be left out
			for i := range data {
				data[i] = *at(from, i/cols, r.first+i%cols)
			}
		}
		return matrix(data, rows, cols)
	}
	var args []gorgonia.Value
	for children := n.Graph().From(n.ID()); children.Next(); {
		args = append(args, r.value(children.Node().(*gorgonia.Node)))
	}
	v, err := n.Op().Do(args...)
	if err != nil {
		panic(fmt.Sprintf("gorgonia: %v: %v", n.Op(), err))
	}
	return v
}

// write copies the nodes to the views. There may be none, or spare ones in a batch that is reused.
func (r *run[T]) write(views []kernel.View[T], nodes []*gorgonia.Node) {
	for k, to := range views[:min(len(views), len(nodes))] {
		for i, x := range elements[T](r.value(nodes[k])) {
			*at(to, i/r.samples, r.first+i%r.samples) = x
		}
	}
}

func matrix[T kernel.Float](data []T, rows, cols int) gorgonia.Value {
	return tensor.New(tensor.WithShape(rows, cols), tensor.WithBacking(data))
}

// elements returns a value row by row. Gorgonia gives some 1 x 1 matrices as scalars.
func elements[T kernel.Float](v gorgonia.Value) []T {
	if x, ok := v.Data().(T); ok {
		return []T{x}
	}
	return v.Data().([]T)
}
