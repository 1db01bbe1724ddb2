// Package graph builds differentiable expressions. Every node is a vector of Width numbers for each
// sample of a batch; a matrix is the vector of its rows, end to end. Derivatives are nodes too, so
// differentiation nests.
//
// Misuse, such as adding vectors of unequal widths, is a bug in the caller and panics.
package graph

import (
	"encoding/binary"
	"math"
)

// An Op is a primitive operation.
type Op uint8

// The primitives. Those from Neg on act element by element on arguments of equal width.
const (
	Constant Op = iota // Value
	Table              // Values
	Param              // Width entries of the parameter vector, from Offset
	Input
	Detach  // its argument, with no derivative
	Repeat  // Width copies of a scalar
	Sum     // of a vector's elements
	Slice   // Width elements, from Offset
	Concat  // its arguments, end to end
	MatVec  // W x, where W is Fixed
	MatTVec // Wᵀ x, where W is Fixed
	Outer   // x yᵀ

	Neg
	Add
	Sub
	Mul
	Div
	Min
	Max
	Less // comparisons give 1 or 0
	LessEqual
	Equal
	Select // the second argument where the first is not 0, and else the third
	Abs
	Sign
	Sqrt
	Exp
	Log
	Sigmoid
	Tanh
	Softplus
	Sin
	Cos
	Pow
	Atan2
	Asin
	Acos
	Atan
	Sinh
	Cosh
	Gamma
	Digamma

	opCount
)

// Elementwise reports whether op acts on each element alone.
func (op Op) Elementwise() bool { return op >= Neg && op < opCount }

// A Level says how often a value changes, and so how often an engine computes it.
type Level uint8

// The levels, from slowest to fastest.
const (
	Fixed     Level = iota // depends on parameters and constants only
	Shared                 // the same for every sample of a batch, as time is
	PerSample              // differs between samples
)

// A Node is an immutable value in a graph. Equal nodes are one node.
type Node struct {
	Graph     *Graph
	ID        int // larger than the IDs of its arguments
	Op        Op
	Width     int
	Args      []*Node
	Offset    int
	Value     float64
	Values    []float64
	Level     Level
	Trainable bool // depends on a parameter, other than through Detach
}

// A Graph holds nodes. One goroutine at a time may add to it.
type Graph struct {
	count    int
	interned map[string]*Node
}

// New returns an empty graph.
func New() *Graph { return &Graph{interned: map[string]*Node{}} }

// Constant returns a number.
func (g *Graph) Constant(value float64) *Node {
	return g.intern(Node{Op: Constant, Width: 1, Value: value})
}

// Zeros returns a vector of zeros.
func (g *Graph) Zeros(width int) *Node { return g.Constant(0).Repeat(width) }

// Table returns a vector of constants. It keeps values, which must not change.
func (g *Graph) Table(values []float64) *Node {
	if len(values) == 1 {
		return g.Constant(values[0])
	}
	return g.add(Node{Op: Table, Width: len(values), Values: values})
}

// Param returns a range of the one vector of parameters.
func (g *Graph) Param(offset, width int) *Node {
	return g.intern(Node{Op: Param, Offset: offset, Width: width, Trainable: true})
}

// Input returns a new vector that the caller supplies for each sample. Random draws are inputs, and so
// are never merged.
func (g *Graph) Input(width int) *Node { return g.add(Node{Op: Input, Width: width, Level: PerSample}) }

// SharedInput returns a new vector that the caller supplies once for a whole batch.
func (g *Graph) SharedInput(width int) *Node {
	return g.add(Node{Op: Input, Width: width, Level: Shared})
}

// Is reports whether every element of n is the constant value.
func (n *Node) Is(value float64) bool {
	c, ok := n.constant()
	return ok && c == value
}

func (n *Node) constant() (float64, bool) {
	if n.Op == Repeat {
		n = n.Args[0]
	}
	return n.Value, n.Op == Constant
}

func (g *Graph) add(n Node) *Node {
	n.Graph, n.ID = g, g.count
	g.count++
	for _, arg := range n.Args {
		n.Level = max(n.Level, arg.Level)
		n.Trainable = n.Trainable || arg.Trainable && n.Op != Detach
	}
	return &n
}

func (g *Graph) intern(n Node) *Node {
	key := append(make([]byte, 0, 48), byte(n.Op))
	key = binary.AppendUvarint(key, uint64(n.Width))
	key = binary.AppendUvarint(key, uint64(n.Offset))
	key = binary.AppendUvarint(key, math.Float64bits(n.Value))
	for _, arg := range n.Args {
		if arg.Graph != g {
			panic("graph: nodes of two graphs are combined")
		}
		key = binary.AppendUvarint(key, uint64(arg.ID))
	}
	node, ok := g.interned[string(key)]
	if !ok {
		node = g.add(n)
		g.interned[string(key)] = node
	}
	return node
}
