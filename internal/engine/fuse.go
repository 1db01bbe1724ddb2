package engine

import (
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
)

// An opcode is a graph primitive or one of the kernels below, which no node names.
type opcode graph.Op

const (
	copyOp opcode = 128 + iota
	mulAddOp
	negMulAddOp
	sigmoidBackOp
	tanhBackOp
	// The rest are not elementwise.
	matMulOp
	dotsOp
	rowDotOp
	colDotOp
	rowSumOp
	transposeOp
	chainOp
)

func (op opcode) elementwise() bool {
	return graph.Op(op).Elementwise() || op >= copyOp && op < matMulOp
}

// fuse returns the one operation that computes n together with as much behind it as possible. A matrix
// product gains a third argument, which is added to it.
func (c *compiler) fuse(n *graph.Node) (opcode, []*graph.Node) {
	if op, y := activationBack(n); y != nil {
		return op, []*graph.Node{n.Args[0], y}
	}
	plus := func(product, addend *graph.Node) []*graph.Node {
		return []*graph.Node{product.Args[0], product.Args[1], addend}
	}
	switch n.Op {
	case graph.Add:
		for _, op := range []graph.Op{graph.MatVec, graph.MatTVec, graph.Mul} {
			for i, arg := range n.Args {
				switch {
				case !c.absorbs(arg, op, n.Level):
				case op == graph.Mul:
					return mulAddOp, plus(arg, n.Args[1-i])
				default:
					return opcode(op), plus(arg, n.Args[1-i])
				}
			}
		}
	case graph.Sub:
		if c.absorbs(n.Args[1], graph.Mul, n.Level) {
			return negMulAddOp, plus(n.Args[1], n.Args[0])
		}
	case graph.Sum:
		perSample := func(n *graph.Node) bool { return n.Level == graph.PerSample }
		if terms := n.Args[0]; c.absorbs(terms, graph.Mul, graph.PerSample) && perSample(terms.Args[0]) && perSample(terms.Args[1]) {
			return colDotOp, terms.Args
		}
	}
	return opcode(n.Op), n.Args
}

// absorbs reports whether n is an op that its only user, at the level, may compute in passing.
func (c *compiler) absorbs(n *graph.Node, op graph.Op, level graph.Level) bool {
	_, y := activationBack(n)
	return n.Op == op && n.Level == level && y == nil && c.uses[n] == 1 && c.pending(n)
}

// activationBack recognises g y (1 - y) and g (1 - y²); y is nil for any other node.
func activationBack(n *graph.Node) (op opcode, y *graph.Node) {
	if n.Op != graph.Mul {
		return 0, nil
	}
	oneMinus := func(n *graph.Node) bool { return n.Op == graph.Sub && n.Args[0].Is(1) }
	switch slope := n.Args[1]; {
	case slope.Level != n.Level:
	case slope.Op == graph.Mul && oneMinus(slope.Args[1]) && slope.Args[1].Args[1] == slope.Args[0]:
		return sigmoidBackOp, slope.Args[0]
	case oneMinus(slope) && slope.Args[1].Op == graph.Mul && slope.Args[1].Args[0] == slope.Args[1].Args[1]:
		return tanhBackOp, slope.Args[1].Args[0]
	}
	return 0, nil
}

func kernels[T kernel.Float](k *kernel.Set[T]) map[opcode]kernel.Func[T] {
	table := map[opcode]kernel.Func[T]{
		copyOp: k.Copy, mulAddOp: k.MulAdd, negMulAddOp: k.NegMulAdd, sigmoidBackOp: k.SigmoidBack, tanhBackOp: k.TanhBack,
		matMulOp: k.MatMul, dotsOp: k.Dots, rowDotOp: k.RowDot, colDotOp: k.ColDot, rowSumOp: k.RowSum,
		transposeOp: k.Transpose, chainOp: k.Chain,
	}
	for op, run := range map[graph.Op]kernel.Func[T]{
		graph.Neg: k.Neg, graph.Add: k.Add, graph.Sub: k.Sub, graph.Mul: k.Mul, graph.Div: k.Div,
		graph.Min: k.Min, graph.Max: k.Max, graph.Abs: k.Abs, graph.Sign: k.Sign, graph.Sqrt: k.Sqrt,
		graph.Less: k.Less, graph.LessEqual: k.LessEqual, graph.Equal: k.Equal, graph.Select: k.Select,
		graph.Exp: k.Exp, graph.Log: k.Log, graph.Pow: k.Pow, graph.Gamma: k.Gamma, graph.Digamma: k.Digamma,
		graph.Sigmoid: k.Sigmoid, graph.Softplus: k.Softplus, graph.Tanh: k.Tanh, graph.Sinh: k.Sinh, graph.Cosh: k.Cosh,
		graph.Sin: k.Sin, graph.Cos: k.Cos, graph.Asin: k.Asin, graph.Acos: k.Acos, graph.Atan: k.Atan, graph.Atan2: k.Atan2,
	} {
		table[opcode(op)] = run
	}
	return table
}
