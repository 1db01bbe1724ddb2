package gorgonia

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
)

type node = *gorgonia.Node

// A lowered function is a Gorgonia graph of matrices, with a row for each element and either a
// column for each sample or, for Fixed values, one column. It does not change once it is built.
type lowered[T kernel.Float] struct {
	samples           int
	graph             *gorgonia.ExprGraph
	leaves            map[node]source[T]
	outputs, adjoints []node
	gradients         []parameter
	customOps         uint32
}

// A source says where a leaf's values are.
type source[T kernel.Float] func(*run[T]) kernel.View[T]

type parameter struct {
	offset   int
	gradient node
}

func lower[T kernel.Float](f engine.Function, samples int) *lowered[T] {
	l := &lowered[T]{samples: samples, graph: gorgonia.NewGraph(), leaves: map[node]source[T]{}}
	nodes := map[*graph.Node]node{}
	var variables []node
	for i, n := range f.Inputs {
		nodes[n] = l.input(n, func(b *engine.Batch[T]) kernel.View[T] { return b.Inputs[i] })
		variables = append(variables, nodes[n])
	}
	for i, n := range f.Givens {
		nodes[n] = l.input(n, func(b *engine.Batch[T]) kernel.View[T] { return b.Givens[i] })
	}
	order := graph.Sorted(f.Outputs, nil)
	branched := behindBranches(order)
	for _, n := range order {
		if n.Op == graph.Input {
			continue
		}
		args := make([]node, len(n.Args))
		for i, arg := range n.Args {
			args[i] = nodes[arg]
		}
		nodes[n] = l.primitive(n, args, branched[n])
		if n.Op == graph.Param {
			variables = append(variables, nodes[n])
			l.gradients = append(l.gradients, parameter{offset: n.Offset})
		}
	}
	var seeds []node
	for i, n := range f.Outputs {
		l.outputs = append(l.outputs, l.spread(nodes[n], samples))
		seeds = append(seeds, l.leaf(n.Width, samples, func(r *run[T]) kernel.View[T] { return r.batch.Seeds[i] }))
	}
	cotangents := l.differentiate(seeds, variables)
	l.adjoints = cotangents[:len(f.Inputs)]
	for i, gradient := range cotangents[len(f.Inputs):] {
		l.gradients[i].gradient = gradient
	}
	return l
}

// differentiate starts from one root over the outputs and the variables, because Gorgonia refuses an
// output that no variable reaches, and a variable that reaches no output.
func (l *lowered[T]) differentiate(seeds, variables []node) []node {
	if len(variables) == 0 {
		return nil
	}
	for _, v := range variables {
		seeds = append(seeds, l.zerosLike(v))
	}
	root := l.custom(1, 1, slices.Concat(l.outputs, variables), nil, func(node) []node { return seeds })
	cotangents, err := gorgonia.Backpropagate([]node{root}, []node{l.zerosLike(root)}, variables)
	if err != nil {
		panic(fmt.Sprint("gorgonia: ", err))
	}
	return cotangents
}

// behindBranches returns the nodes whose value a later node may discard for some samples.
func behindBranches(order []*graph.Node) map[*graph.Node]bool {
	behind := map[*graph.Node]bool{}
	for _, n := range slices.Backward(order) {
		if behind[n] || n.Op == graph.Select || n.Op == graph.Min || n.Op == graph.Max {
			for _, arg := range n.Args {
				behind[arg] = true
			}
		}
	}
	return behind
}

func (l *lowered[T]) leaf(rows, cols int, from source[T]) node {
	n := gorgonia.NewMatrix(l.graph, dtype[T](), gorgonia.WithShape(rows, cols), gorgonia.WithName(fmt.Sprint("leaf", len(l.leaves))))
	l.leaves[n] = from
	return n
}

func (l *lowered[T]) input(n *graph.Node, from func(*engine.Batch[T]) kernel.View[T]) node {
	return l.leaf(n.Width, l.samples, func(r *run[T]) kernel.View[T] {
		v := from(r.batch)
		if n.Level == graph.Shared {
			v.ColStride = 0
		}
		return v
	})
}

func (l *lowered[T]) constant(values ...float64) node {
	column := kernel.View[T]{Data: make([]T, len(values)), RowStride: 1}
	for i, x := range values {
		column.Data[i] = T(x)
	}
	return l.leaf(len(values), 1, func(*run[T]) kernel.View[T] { return column })
}

func (l *lowered[T]) zerosLike(n node) node {
	return l.leaf(rows(n), cols(n), func(*run[T]) kernel.View[T] { return kernel.View[T]{} })
}

func (l *lowered[T]) primitive(n *graph.Node, args []node, branched bool) node {
	switch n.Op {
	case graph.Constant:
		return l.constant(n.Value)
	case graph.Table:
		return l.constant(n.Values...)
	case graph.Param:
		return l.leaf(n.Width, 1, func(r *run[T]) kernel.View[T] { return kernel.View[T]{Data: r.params[n.Offset:], RowStride: 1} })
	case graph.MatVec, graph.MatTVec:
		height, width := n.Width, n.Args[1].Width
		weights := l.gather(args[0], height, width, func(r, c int) int {
			if n.Op == graph.MatTVec {
				return c*height + r
			}
			return r*width + c
		})
		return gorgonia.Must(gorgonia.Mul(weights, args[1]))
	}
	if perSample(n) {
		for i, arg := range args {
			args[i] = l.spread(arg, l.samples)
		}
	}
	x := args[0]
	switch n.Op {
	case graph.Detach:
		return l.pointwise(args, func(x []float64) float64 { return x[0] })
	case graph.Repeat:
		return l.pickRows(x, n.Width, func(int) int { return 0 })
	case graph.Slice:
		return l.pickRows(x, n.Width, func(r int) int { return n.Offset + r })
	case graph.Concat:
		return l.concat(args, n.Width)
	case graph.Sum:
		return gorgonia.Must(gorgonia.Mul(l.gather(l.constant(1), 1, rows(x), func(_, _ int) int { return 0 }), x))
	case graph.Outer:
		width := rows(args[1])
		left := l.pickRows(x, n.Width, func(r int) int { return r / width })
		return gorgonia.Must(gorgonia.HadamardProd(left, l.pickRows(args[1], n.Width, func(r int) int { return r % width })))
	}
	if branched {
		return l.guarded(n.Op, args)
	}
	return l.elementwise(n.Op, args)
}

// guarded passes nothing back from the elements whose cotangent is zero. The branch not taken in
// x > 0 ? sqrt(x) : 0 would otherwise add 0 times NaN.
func (l *lowered[T]) guarded(op graph.Op, args []node) (y node) {
	for i, x := range args {
		args[i] = l.custom(rows(x), cols(x), []node{x}, func(dst []T, in [][]T) { copy(dst, in[0]) }, func(g node) []node {
			return []node{l.elementwise(graph.Select, []node{y.Deriv(), g, l.zerosLike(g)})}
		})
	}
	y = l.elementwise(op, args)
	return y
}

func rows(n node) int { return n.Shape()[0] }
func cols(n node) int { return n.Shape()[1] }

func dtype[T kernel.Float]() tensor.Dtype {
	if _, single := any(T(0)).(float32); single {
		return tensor.Float32
	}
	return tensor.Float64
}
