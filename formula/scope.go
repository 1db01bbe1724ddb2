package formula

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/customdecode"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// A Scope evaluates the formulas of one stage. A name with no other meaning is a Variable, which the
// stage binds when it runs.
type Scope struct {
	names      *namespace
	calls      int         // of normal and uniform, which number their draws from -1 down
	numbers    map[int]int // of each draw, by first appearance
	renumbered map[*Expr]*Expr
}

// NewScope returns the scope of a stage with the given let, which may be nil. Only if draws is true may
// its formulas call normal and uniform.
func NewScope(ctx *hcl.EvalContext, let hcl.Expression, draws bool) (*Scope, hcl.Diagnostics) {
	s := &Scope{names: newNamespace(ctx), numbers: map[int]int{}, renumbered: map[*Expr]*Expr{}}
	s.names.free = s.column
	s.names.ctx.Functions = map[string]function.Function{"column": define(columnNamed, "name"), "with": withFunction}
	if draws {
		s.names.ctx.Functions["normal"] = define(s.drawer(Normal), "mean", "std")
		s.names.ctx.Functions["uniform"] = define(s.drawer(Uniform), "low", "high")
		s.names.ctx.Functions["draw"] = define(numberedDraw, "number", "distribution")
	}
	if let != nil {
		s.names.declare("let", let, nil)
		s.names.resolveAll()
	}
	return s, s.names.takeDiagnostics()
}

// Value returns the value of an attribute, whose leaves FromValue turns into formulas. Draws are numbered
// from 0 as they first appear in the results, so a stage's attributes must come in a fixed order.
func (s *Scope) Value(expr hcl.Expression) (cty.Value, hcl.Diagnostics) {
	return s.numberDraws(s.names.value(expr)), s.names.takeDiagnostics()
}

// column takes a free name for a column, unless it is used as no column can be.
func (s *Scope) column(reference hcl.Traversal) (cty.Value, hcl.Diagnostics) {
	name := reference.RootName()
	if len(reference) == 1 && !strings.Contains(name, "-") {
		return variable(name).value(), nil
	}
	diags := unknownName(reference, s.names.names(), "")
	if len(reference) == 1 {
		diags[0].Detail += ` A column of that name is column("` + name + `").`
	}
	return cty.DynamicVal, diags
}

func columnNamed(args []cty.Value) (cty.Value, error) {
	name, ok := stringOf(args[0])
	if !ok {
		return cty.NilVal, function.NewArgErrorf(0, "a string is required, not %s", Describe(args[0]))
	}
	return variable(name).value(), nil
}

func (s *Scope) drawer(op Op) body {
	return func(values []cty.Value) (cty.Value, error) {
		args, err := convertAll(values, numeric)
		switch {
		case err != nil:
			return cty.NilVal, err
		case op == Normal && args[1].Op == Number && args[1].Value < 0:
			return cty.NilVal, function.NewArgErrorf(1, "it must not be negative")
		case op == Uniform && args[0].Op == Number && args[1].Op == Number && args[1].Value < args[0].Value:
			return cty.NilVal, function.NewArgErrorf(1, "it must not be below low")
		}
		s.calls++
		return (&Expr{Op: op, Index: -s.calls, Args: args}).value(), nil
	}
}

// numberedDraw is draw(N, normal(...)), by which canonical text says which draws are the same one.
func numberedDraw(args []cty.Value) (cty.Value, error) {
	number, err := wholeNumber(args[0], 0, math.MaxInt32)
	if err != nil {
		return cty.NilVal, function.NewArgError(0, err)
	}
	e, ok := unwrap[Expr](args[1])
	if !ok || !e.isDraw() {
		return cty.NilVal, function.NewArgErrorf(1, "a call of normal or uniform is required")
	}
	return (&Expr{Op: e.Op, Index: number, Args: e.Args}).value(), nil
}

func (s *Scope) numberDraws(v cty.Value) cty.Value {
	if s.calls == 0 {
		return v
	}
	if e, ok := unwrap[Expr](v); ok {
		return s.renumber(e).value()
	}
	if !isList(v) && !isMap(v) {
		return v
	}
	var list []cty.Value
	entries := map[string]cty.Value{}
	for key, element := range v.Elements() {
		if isList(v) {
			list = append(list, s.numberDraws(element))
		} else {
			entries[key.AsString()] = s.numberDraws(element)
		}
	}
	if isList(v) {
		return cty.TupleVal(list)
	}
	return cty.ObjectVal(entries)
}

func (s *Scope) renumber(e *Expr) *Expr {
	if done := s.renumbered[e]; done != nil {
		return done
	}
	copied := *e
	copied.Args = slices.Clone(e.Args)
	for i, arg := range e.Args {
		copied.Args[i] = s.renumber(arg)
	}
	if e.isDraw() {
		identity := 2*e.Index + int(e.Op-Normal)
		if _, ok := s.numbers[identity]; !ok {
			s.numbers[identity] = len(s.numbers)
		}
		copied.Index = s.numbers[identity]
	}
	s.renumbered[e] = &copied
	return &copied
}

// withFunction is with({ NAME = PART, ... }, FORMULA), by which canonical text names the shared parts of
// a lone formula. Each part may use those before it.
var withFunction = function.New(&function.Spec{
	Params: []function.Parameter{
		{Name: "parts", Type: customdecode.ExpressionClosureType},
		{Name: "formula", Type: customdecode.ExpressionClosureType},
	},
	Type: function.StaticReturnType(cty.DynamicPseudoType),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		parts := customdecode.ExpressionClosureFromVal(args[0])
		ctx := parts.EvalContext.NewChild()
		ctx.Variables = map[string]cty.Value{}
		items, diags := hcl.ExprMap(parts.Expression)
		for _, item := range items {
			v, more := item.Value.Value(ctx)
			if _, err := FromValue(v); err != nil && v.IsKnown() && !more.HasErrors() {
				return cty.NilVal, function.NewArgError(0, err)
			}
			ctx.Variables[hcl.ExprAsKeyword(item.Key)], diags = v, diags.Extend(more)
		}
		v, more := customdecode.ExpressionClosureFromVal(args[1]).Expression.Value(ctx)
		if diags = diags.Extend(more); diags.HasErrors() {
			return cty.NilVal, errors.New(strings.TrimSuffix(diags[0].Detail, "."))
		}
		return v, nil
	},
})
