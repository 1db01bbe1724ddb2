package formula

import (
	"maps"
	"reflect"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// Limits on one expression.
const (
	maxList  = 1_000_000 // elements that one function may make
	maxSteps = 2_000_000 // passes through all of its loops
	maxSize  = 4_000_000 // elements of its value at every depth, and bytes of its strings
)

// The steps left travel in the context, under a name that no expression can spell.
const budgetName = "steps left"

var budgetType = cty.Capsule("budget", reflect.TypeFor[int]())

func budgetOf(ctx *hcl.EvalContext) *int {
	if budget, ok := lookUp(ctx, budgetName); ok {
		return budget.EncapsulatedValue().(*int)
	}
	return new(maxSteps)
}

func lookUp(ctx *hcl.EvalContext, name string) (cty.Value, bool) {
	for ; ctx != nil; ctx = ctx.Parent() {
		if v, ok := ctx.Variables[name]; ok {
			return v, true
		}
	}
	return cty.NilVal, false
}

func namesIn(ctx *hcl.EvalContext) (names []string) {
	for ; ctx != nil; ctx = ctx.Parent() {
		names = slices.AppendSeq(names, maps.Keys(ctx.Variables))
	}
	return names
}

func functionsIn(ctx *hcl.EvalContext) (names []string) {
	for ; ctx != nil; ctx = ctx.Parent() {
		names = slices.AppendSeq(names, maps.Keys(ctx.Functions))
	}
	return names
}

// Evaluate returns the value of an expression from Parse, within the limits on its work and size. The
// value is unknown after an error.
func Evaluate(expr hcl.Expression, ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	var diags hcl.Diagnostics
	steps, inner := maxSteps, ctx.NewChild()
	inner.Variables = map[string]cty.Value{budgetName: cty.CapsuleVal(budgetType, &steps)}
	references := expr.Variables()
	for _, reference := range references {
		if _, ok := lookUp(inner, reference.RootName()); !ok {
			diags = diags.Extend(unknownName(reference, namesIn(ctx), " If it is text, put it in double quotes."))
			inner.Variables[reference.RootName()] = cty.DynamicVal
		}
	}
	v, more := expr.Value(inner)
	more = distinct(more)
	suggestAttributes(more, references, inner)
	suggestFunctions(more, inner)
	diags = diags.Extend(more)
	switch {
	case steps < 0:
		diags = diags.Extend(problem(expr.Range(), "Too many loop steps", "The limit is %d for the loops of one expression. Read large data from a file.", maxSteps))
	case spend(v, maxSize) < 0:
		diags = diags.Extend(problem(expr.Range(), "Value too large", "The limit is %d elements and characters. Read large data from a file.", maxSize))
	}
	if diags.HasErrors() {
		return cty.DynamicVal, diags
	}
	return v, diags
}

// spend takes the size of v from an allowance, and stops as soon as that is negative.
func spend(v cty.Value, allowance int) int {
	if text, ok := stringOf(v); ok {
		return allowance - 1 - len(text)
	}
	if !v.IsNull() && v.IsKnown() && v.CanIterateElements() {
		for elements := v.ElementIterator(); allowance >= 0 && elements.Next(); {
			_, element := elements.Element()
			allowance = spend(element, allowance)
		}
	}
	return allowance - 1
}
