package gorgonia

import (
	"fmt"
	"hash"
	"slices"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/driftline/driftline/internal/kernel"
)

// A customOp is a Gorgonia op on matrices, for what Gorgonia lacks.
type customOp[T kernel.Float] struct {
	id                uint32 // Gorgonia merges nodes whose ops hash alike
	rows, cols, arity int
	do                func(dst []T, args [][]T)
	pull              func(cotangent node) []node // nil for an op with no derivative
}

func (l *lowered[T]) custom(rows, cols int, args []node, do func(dst []T, args [][]T), pull func(node) []node) node {
	l.customOps++
	return gorgonia.Must(gorgonia.ApplyOp(&customOp[T]{l.customOps, rows, cols, len(args), do, pull}, args...))
}

func (op *customOp[T]) Arity() int            { return op.arity }
func (op *customOp[T]) ReturnsPtr() bool      { return false }
func (op *customOp[T]) CallsExtern() bool     { return false }
func (op *customOp[T]) OverwritesInput() int  { return -1 }
func (op *customOp[T]) Hashcode() uint32      { return op.id }
func (op *customOp[T]) String() string        { return fmt.Sprint("custom", op.id) }
func (op *customOp[T]) WriteHash(h hash.Hash) { fmt.Fprint(h, op) }

func (op *customOp[T]) Type() hm.Type {
	return hm.NewFnType(slices.Repeat([]hm.Type{gorgonia.TensorType{Dims: 2, Of: dtype[T]()}}, op.arity+1)...)
}

func (op *customOp[T]) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) {
	return tensor.Shape{op.rows, op.cols}, nil
}

func (op *customOp[T]) Do(values ...gorgonia.Value) (gorgonia.Value, error) {
	dst, args := make([]T, op.rows*op.cols), make([][]T, len(values))
	for i, v := range values {
		args[i] = elements[T](v)
	}
	op.do(dst, args)
	return matrix(dst, op.rows, op.cols), nil
}

func (op *customOp[T]) DiffWRT(inputs int) []bool {
	return slices.Repeat([]bool{op.pull != nil}, inputs)
}

func (op *customOp[T]) SymDiff(_ gorgonia.Nodes, _, cotangent node) (gorgonia.Nodes, error) {
	return op.pull(cotangent), nil
}

// gather returns the matrix whose element (r, c) is element index(r, c) of x, counted row by row.
// It stands in for Gorgonia's slices and broadcasts, which drop dimensions of size 1.
func (l *lowered[T]) gather(x node, height, width int, index func(r, c int) int) node {
	each := func(move func(i, j int)) {
		for r := range height {
			for c := range width {
				move(r*width+c, index(r, c))
			}
		}
	}
	collect := func(dst []T, in [][]T) { each(func(i, j int) { dst[i] = in[0][j] }) }
	scatter := func(dst []T, in [][]T) { each(func(i, j int) { dst[j] += in[0][i] }) }
	return l.custom(height, width, []node{x}, collect, func(g node) []node {
		return []node{l.custom(rows(x), cols(x), []node{g}, scatter, nil)}
	})
}

func (l *lowered[T]) pickRows(x node, height int, row func(r int) int) node {
	width := cols(x)
	return l.gather(x, height, width, func(r, c int) int { return row(r)*width + c })
}

// spread repeats a single column.
func (l *lowered[T]) spread(x node, width int) node {
	if cols(x) == width {
		return x
	}
	return l.gather(x, rows(x), width, func(r, _ int) int { return r })
}

func (l *lowered[T]) concat(parts []node, height int) node {
	join := func(dst []T, in [][]T) { copy(dst, slices.Concat(in...)) }
	return l.custom(height, cols(parts[0]), parts, join, func(g node) (cotangents []node) {
		next := 0
		for _, part := range parts {
			first := next
			cotangents = append(cotangents, l.pickRows(g, rows(part), func(r int) int { return first + r }))
			next += rows(part)
		}
		return cotangents
	})
}
