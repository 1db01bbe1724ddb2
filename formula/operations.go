package formula

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// HCL's precedences, from the loosest.
const (
	bindsSelect = iota + 1
	bindsOr
	bindsAnd
	bindsEquality
	bindsOrder
	bindsSum
	bindsProduct
	bindsPrefix
	bindsAtom
)

// An operation says how an Op is written, and what it gives for constants.
type operation struct {
	name   string
	binds  int // 0 for a function
	syntax *hclsyntax.Operation
	unary  func(a float64) float64
	binary func(a, b float64) float64
	holds  func(a, b float64) bool
}

var operations = map[Op]operation{
	Or:           {name: "||", binds: bindsOr, syntax: hclsyntax.OpLogicalOr},
	And:          {name: "&&", binds: bindsAnd, syntax: hclsyntax.OpLogicalAnd},
	Not:          {name: "!", binds: bindsPrefix, syntax: hclsyntax.OpLogicalNot},
	Equal:        {name: "==", binds: bindsEquality, syntax: hclsyntax.OpEqual, holds: func(a, b float64) bool { return a == b }},
	NotEqual:     {name: "!=", binds: bindsEquality, syntax: hclsyntax.OpNotEqual, holds: func(a, b float64) bool { return a != b }},
	Less:         {name: "<", binds: bindsOrder, syntax: hclsyntax.OpLessThan, holds: func(a, b float64) bool { return a < b }},
	LessEqual:    {name: "<=", binds: bindsOrder, syntax: hclsyntax.OpLessThanOrEqual, holds: func(a, b float64) bool { return a <= b }},
	Greater:      {name: ">", binds: bindsOrder, syntax: hclsyntax.OpGreaterThan, holds: func(a, b float64) bool { return a > b }},
	GreaterEqual: {name: ">=", binds: bindsOrder, syntax: hclsyntax.OpGreaterThanOrEqual, holds: func(a, b float64) bool { return a >= b }},

	Add: {name: "+", binds: bindsSum, syntax: hclsyntax.OpAdd, binary: func(a, b float64) float64 { return a + b }},
	Sub: {name: "-", binds: bindsSum, syntax: hclsyntax.OpSubtract, binary: func(a, b float64) float64 { return a - b }},
	Mul: {name: "*", binds: bindsProduct, syntax: hclsyntax.OpMultiply, binary: func(a, b float64) float64 { return a * b }},
	Div: {name: "/", binds: bindsProduct, syntax: hclsyntax.OpDivide, binary: func(a, b float64) float64 { return a / b }},
	Neg: {name: "-", binds: bindsPrefix, syntax: hclsyntax.OpNegate, unary: func(a float64) float64 { return -a }},

	Pow:      {name: "pow", binary: math.Pow},
	Sqrt:     {name: "sqrt", unary: math.Sqrt},
	Exp:      {name: "exp", unary: math.Exp},
	Log:      {name: "log", unary: math.Log},
	Sin:      {name: "sin", unary: math.Sin},
	Cos:      {name: "cos", unary: math.Cos},
	Tan:      {name: "tan", unary: math.Tan},
	Asin:     {name: "asin", unary: math.Asin},
	Acos:     {name: "acos", unary: math.Acos},
	Atan:     {name: "atan", unary: math.Atan},
	Atan2:    {name: "atan2", binary: math.Atan2},
	Sinh:     {name: "sinh", unary: math.Sinh},
	Cosh:     {name: "cosh", unary: math.Cosh},
	Tanh:     {name: "tanh", unary: math.Tanh},
	Sigmoid:  {name: "sigmoid", unary: func(a float64) float64 { return 1 / (1 + math.Exp(-a)) }},
	Softplus: {name: "softplus", unary: func(a float64) float64 { return max(a, 0) + math.Log1p(math.Exp(-math.Abs(a))) }},
	Abs:      {name: "abs", unary: math.Abs},
	Sign:     {name: "sign", unary: func(a float64) float64 { return truth(a > 0).Value - truth(a < 0).Value }},
	Min:      {name: "min", binary: math.Min},
	Max:      {name: "max", binary: math.Max},
	Gamma:    {name: "gamma", unary: math.Gamma},
}

func (o operation) arity() int {
	if o.unary != nil || o.binds == bindsPrefix {
		return 1
	}
	return 2
}

// build returns op of the arguments, computed now if they are constants.
func build(op Op, args ...*Expr) (*Expr, error) {
	e, o := node(op, args...), operations[op]
	if op == And || op == Or || op == Not {
		return logic(op, args...), nil
	}
	if slices.ContainsFunc(args, func(arg *Expr) bool { return len(arg.Args) > 0 || arg.Op > Truth }) {
		return e, nil
	}
	var result float64
	switch {
	case o.holds != nil:
		return truth(o.holds(args[0].Value, args[1].Value)), nil
	case o.unary != nil:
		result = o.unary(args[0].Value)
	default:
		result = o.binary(args[0].Value, args[1].Value)
	}
	if !finite(result) {
		return nil, fmt.Errorf("%s is not a finite number", e)
	}
	return Constant(result), nil
}

func logic(op Op, args ...*Expr) *Expr {
	for i, arg := range args {
		switch {
		case arg.Op != Truth:
		case op == Not:
			return truth(arg.Value == 0)
		case (arg.Value != 0) == (op == Or):
			return arg
		default:
			return args[1-i]
		}
	}
	return node(op, args...)
}

// apply is build on HCL's values.
func apply(op Op, values []cty.Value) (cty.Value, error) {
	operand := numeric
	switch op {
	case And, Or, Not:
		operand = condition
	case Equal, NotEqual:
		return compare(op, values[0], values[1])
	case Less, LessEqual, Greater, GreaterEqual:
		if left, err := FromValue(values[0]); err == nil && left.isLogical() {
			return cty.NilVal, errors.New("comparisons do not chain; write a < x && x < b")
		}
	}
	return applyTo(op, values, operand)
}

func applyTo(op Op, values []cty.Value, operand func(cty.Value) (*Expr, error)) (cty.Value, error) {
	args, err := convertAll(values, operand)
	if err != nil {
		return cty.NilVal, err
	}
	return valueOf(build(op, args...))
}

func convertAll[T *Expr | float64](values []cty.Value, convert func(cty.Value) (T, error)) ([]T, error) {
	converted := make([]T, len(values))
	for i, v := range values {
		var err error
		if converted[i], err = convert(v); err != nil {
			return nil, function.NewArgError(i, err)
		}
	}
	return converted, nil
}

func valueOf(e *Expr, err error) (cty.Value, error) {
	if err != nil {
		return cty.NilVal, err
	}
	return e.value(), nil
}

// compare leaves plain values to HCL's equality, and lets a column be compared with a string.
func compare(op Op, a, b cty.Value) (cty.Value, error) {
	values := []cty.Value{a, b}
	switch {
	case a.Type() == cty.Number && b.Type() == cty.Number && !a.IsNull() && !b.IsNull():
		return applyTo(op, values, FromValue)
	case a.IsNull() || b.IsNull() || !holdsFormula(a) && !holdsFormula(b):
		if op == Equal {
			return a.Equals(b), nil
		}
		return a.NotEqual(b), nil
	}
	for i, v := range values {
		if text, ok := stringOf(v); ok {
			if other, ok := unwrap[Expr](values[1-i]); ok && other.Op == Variable {
				return node(op, other, &Expr{Op: Text, Name: text}).value(), nil
			}
			return cty.NilVal, errors.New("only a column can be compared with a string")
		}
	}
	return applyTo(op, values, FromValue)
}

func holdsFormula(v cty.Value) bool {
	if isSequence(v) || isMap(v) {
		return slices.ContainsFunc(v.AsValueSlice(), holdsFormula)
	}
	return v.Type() == exprType
}

// choose returns test ? yes : no for a symbolic test; between lists it chooses element by element.
func choose(test *Expr, yes, no cty.Value) (cty.Value, error) {
	if isList(yes) && isList(no) && yes.LengthInt() == no.LengthInt() {
		chosen, others := yes.AsValueSlice(), no.AsValueSlice()
		for i := range chosen {
			var err error
			if chosen[i], err = choose(test, chosen[i], others[i]); err != nil {
				return cty.NilVal, err
			}
		}
		return cty.TupleVal(chosen), nil
	}
	branches, err := convertAll([]cty.Value{yes, no}, FromValue)
	if err != nil {
		return cty.NilVal, fmt.Errorf("the results must be two formulas or two lists of one length, not %s and %s", Describe(yes), Describe(no))
	}
	a, b := branches[0], branches[1]
	switch {
	case !a.isLogical() && !b.isLogical():
		return node(Select, test, a, b).value(), nil
	case a.IsCondition() && b.IsCondition():
		return logic(Or, logic(And, test, a), logic(And, logic(Not, test), b)).value(), nil
	}
	return cty.NilVal, errors.New("one result is a condition and the other a number")
}

// total adds the terms from the left, leaving out zeros.
func total(terms []*Expr) (sum *Expr, err error) {
	sum = Constant(0)
	for _, term := range terms {
		switch {
		case term.is(0):
		case sum.is(0):
			sum = term
		default:
			if sum, err = build(Add, sum, term); err != nil {
				return nil, err
			}
		}
	}
	return sum, nil
}

func partial(f, by *Expr) *Expr {
	if f.Op == Number {
		return Constant(0)
	}
	return node(Partial, f, by)
}
