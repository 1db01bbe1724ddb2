// Package formula closes HCL expressions and system blocks into values that stand alone: they hold no
// reference to a file, print as canonical text, and read back from it.
package formula

import (
	"cmp"
	"slices"
)

// An Op is the kind of an Expr.
type Op uint8

// The operations. A condition has the value 1 or 0.
const (
	Number    Op = iota // Value
	Truth               // Value: true or false
	Text                // Name; only compared with a Variable, by Equal or NotEqual
	Variable            // Name: a coordinate, t, r or a column
	Parameter           // Name: one of a system's Unknowns, such as "a[1]"
	Output              // output Index of the network Name at Args
	Partial             // the derivative of Args[0] by the Variable Args[1]
	Normal              // Args[0] + Args[1] z, for the standard normal draw numbered Index
	Uniform             // Args[0] + (Args[1] - Args[0]) u, for the draw from (0, 1) numbered Index
	Select              // Args[0] ? Args[1] : Args[2]

	Or
	And
	Not
	Equal
	NotEqual
	Less
	LessEqual
	Greater
	GreaterEqual

	Add
	Sub
	Mul
	Div
	Neg

	Pow
	Sqrt
	Exp
	Log
	Sin
	Cos
	Tan
	Asin
	Acos
	Atan
	Atan2
	Sinh
	Cosh
	Tanh
	Sigmoid
	Softplus
	Abs
	Sign
	Min
	Max
	Gamma
)

// An Expr is an immutable formula. Formulas share their parts, so code that follows Args must
// remember where it has been, as Walk does.
type Expr struct {
	Op    Op
	Value float64
	Name  string
	Index int
	Args  []*Expr
}

// Constant returns the formula for a number.
func Constant(value float64) *Expr {
	if value == 0 {
		value = 0 // -0 and 0 mean the same
	}
	return &Expr{Op: Number, Value: value}
}

func variable(name string) *Expr { return &Expr{Op: Variable, Name: name} }

func node(op Op, args ...*Expr) *Expr { return &Expr{Op: op, Args: args} }

func truth(holds bool) *Expr {
	if holds {
		return &Expr{Op: Truth, Value: 1}
	}
	return &Expr{Op: Truth}
}

// IsCondition reports whether e can be true or false. A Variable can, as it may name a Boolean column.
func (e *Expr) IsCondition() bool { return e.Op == Variable || e.isLogical() }

func (e *Expr) isLogical() bool { return e.Op == Truth || Or <= e.Op && e.Op <= GreaterEqual }

func (e *Expr) isDraw() bool { return e.Op == Normal || e.Op == Uniform }

func (e *Expr) is(value float64) bool { return e.Op == Number && e.Value == value }

// Walk visits each part of the formulas once, from left to right, and after its arguments.
func Walk(exprs []*Expr, visit func(*Expr)) {
	seen := map[*Expr]bool{}
	var walk func([]*Expr)
	walk = func(exprs []*Expr) {
		for _, e := range exprs {
			if !seen[e] {
				seen[e] = true
				walk(e.Args)
				visit(e)
			}
		}
	}
	walk(exprs)
}

// Variables returns the sorted names of the variables in the formulas.
func Variables(exprs ...*Expr) []string { return namesOf(Variable, exprs) }

func namesOf(op Op, exprs []*Expr) []string {
	var names []string
	Walk(exprs, func(e *Expr) {
		if e.Op == op {
			names = append(names, e.Name)
		}
	})
	slices.Sort(names)
	return slices.Compact(names)
}

// Draws returns one Normal or Uniform for each independent draw in the formulas, ordered by Index.
func Draws(exprs ...*Expr) []*Expr {
	var draws []*Expr
	Walk(exprs, func(e *Expr) {
		if e.isDraw() {
			draws = append(draws, e)
		}
	})
	slices.SortStableFunc(draws, func(a, b *Expr) int { return cmp.Compare(a.Index, b.Index) })
	return slices.CompactFunc(draws, func(a, b *Expr) bool { return a.Index == b.Index })
}

// Apply returns an operation on formulas, with no check and no simplification.
func Apply(op Op, args ...*Expr) *Expr { return &Expr{Op: op, Args: args} }
