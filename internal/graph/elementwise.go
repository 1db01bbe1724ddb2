package graph

import (
	"math"
	"slices"
)

// Apply returns an elementwise op of the arguments, repeating scalars to the width of the others.
func Apply(op Op, args ...*Node) *Node {
	width := 1
	for _, arg := range args {
		width = max(width, arg.Width)
	}
	args = slices.Clone(args)
	for i, arg := range args {
		args[i] = arg.Repeat(width)
	}
	if !slices.ContainsFunc(args, func(arg *Node) bool { return arg.Op != Repeat }) {
		for i, arg := range args {
			args[i] = arg.Args[0]
		}
		return Apply(op, args...).Repeat(width)
	}
	if simple := simplify(op, args); simple != nil {
		return simple
	}
	return args[0].Graph.intern(Node{Op: op, Width: width, Args: args})
}

// simplify removes the zeros and ones that derivatives and sparse formulas are full of. It returns nil
// when there is nothing to remove.
func simplify(op Op, args []*Node) *Node {
	a, b := args[0], args[len(args)-1]
	if a.Op == Constant && b.Op == Constant {
		if fold := folds[op]; fold != nil {
			return a.Graph.Constant(fold(a.Value, b.Value))
		}
	}
	switch {
	case op == Add && a.Is(0), op == Mul && (a.Is(1) || b.Is(0)):
		return b
	case (op == Add || op == Sub) && b.Is(0), (op == Mul || op == Div) && (b.Is(1) || a.Is(0)):
		return a
	case op == Neg && a.Op == Neg:
		return a.Args[0]
	case op == Sub && a.Is(0), op == Mul && a.Is(-1):
		return b.Neg()
	case op == Mul && b.Is(-1):
		return a.Neg()
	case op == Add && b.Op == Neg:
		return a.Sub(b.Args[0])
	case op == Add && a.Op == Neg:
		return b.Sub(a.Args[0])
	case op == Sub && b.Op == Neg:
		return a.Add(b.Args[0])
	case op == Select && (a.Is(0) || args[1] == b):
		return b
	case op == Select && a.Is(1):
		return args[1]
	case op == Pow:
		if power := smallPower(a, b); power != nil || !positive(a) {
			return power
		}
		return Apply(Log, a).Mul(b).Exp()
	}
	return nil
}

var folds = map[Op]func(a, b float64) float64{
	Neg: func(a, _ float64) float64 { return -a },
	Add: func(a, b float64) float64 { return a + b },
	Sub: func(a, b float64) float64 { return a - b },
	Mul: func(a, b float64) float64 { return a * b },
	Div: func(a, b float64) float64 { return a / b },
}

// positive reports whether n's form shows that it is above 0, as max(r, 0.01) or 1 + x² do.
func positive(n *Node) bool {
	constant := func(n *Node) bool { c, ok := n.constant(); return ok && c > 0 }
	square := func(n *Node) bool { return n.Op == Sqrt || n.Op == Abs || n.Op == Mul && n.Args[0] == n.Args[1] }
	return n.Op == Max && slices.ContainsFunc(n.Args, constant) ||
		n.Op == Add && slices.ContainsFunc(n.Args, constant) && slices.ContainsFunc(n.Args, square)
}

// smallPower writes whole powers and square roots with vector kernels, which Pow has not.
func smallPower(x, exponent *Node) *Node {
	const largest = 64
	p, ok := exponent.constant()
	switch {
	case ok && p == 0.5:
		return x.Sqrt()
	case !ok || p != math.Trunc(p) || math.Abs(p) > largest:
		return nil
	}
	one := x.Graph.Constant(1).Repeat(x.Width)
	power := one
	for n := int(math.Abs(p)); n > 0; n /= 2 {
		if n%2 == 1 {
			power = power.Mul(x)
		}
		x = x.Square()
	}
	if p < 0 {
		return one.Div(power)
	}
	return power
}

// Neg returns -n.
func (n *Node) Neg() *Node { return Apply(Neg, n) }

// Add returns n + m.
func (n *Node) Add(m *Node) *Node { return Apply(Add, n, m) }

// Sub returns n - m.
func (n *Node) Sub(m *Node) *Node { return Apply(Sub, n, m) }

// Mul returns n m.
func (n *Node) Mul(m *Node) *Node { return Apply(Mul, n, m) }

// Div returns n / m.
func (n *Node) Div(m *Node) *Node { return Apply(Div, n, m) }

// Scale returns c n.
func (n *Node) Scale(c float64) *Node { return n.Mul(n.Graph.Constant(c)) }

// Shift returns n + c.
func (n *Node) Shift(c float64) *Node { return n.Add(n.Graph.Constant(c)) }

// Square returns n².
func (n *Node) Square() *Node { return n.Mul(n) }

// Less returns 1 where n < m, and 0 elsewhere.
func (n *Node) Less(m *Node) *Node { return Apply(Less, n, m) }

// Select returns yes where n is not 0, and no elsewhere.
func (n *Node) Select(yes, no *Node) *Node { return Apply(Select, n, yes, no) }

// Sqrt returns √n.
func (n *Node) Sqrt() *Node { return Apply(Sqrt, n) }

// Exp returns eⁿ.
func (n *Node) Exp() *Node { return Apply(Exp, n) }

// Sigmoid returns 1 / (1 + e⁻ⁿ).
func (n *Node) Sigmoid() *Node { return Apply(Sigmoid, n) }

// Tanh returns tanh n.
func (n *Node) Tanh() *Node { return Apply(Tanh, n) }
