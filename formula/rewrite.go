package formula

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// swapped maps each of HCL's operators to one that also accepts formulas.
var swapped = func() map[*hclsyntax.Operation]*hclsyntax.Operation {
	swaps := map[*hclsyntax.Operation]*hclsyntax.Operation{
		hclsyntax.OpModulo: {Type: cty.DynamicPseudoType, Impl: define(onNumbers(modulo), "x", "y")},
	}
	for op, o := range operations {
		if o.syntax != nil {
			swaps[o.syntax] = &hclsyntax.Operation{Type: cty.DynamicPseudoType, Impl: functionOf(op), ShortCircuit: shortCircuit(op)}
		}
	}
	return swaps
}()

// shortCircuit lets a constant on one side of && or || hide errors on the other, as HCL does. It also
// answers every sound operation, which makes a 100 by 100 matrix several times faster than cty's calls.
func shortCircuit(op Op) func(a, b cty.Value, aDiags, bDiags hcl.Diagnostics) (cty.Value, hcl.Diagnostics) {
	return func(a, b cty.Value, aDiags, bDiags hcl.Diagnostics) (cty.Value, hcl.Diagnostics) {
		if op == And || op == Or {
			switch decisive := cty.BoolVal(op == Or); {
			case a.RawEquals(decisive):
				return a, aDiags
			case b.RawEquals(decisive):
				return b, bDiags
			}
		}
		if len(aDiags)+len(bDiags) == 0 && a.IsWhollyKnown() && b.IsWhollyKnown() {
			if result, err := apply(op, []cty.Value{a, b}); err == nil {
				return result, nil
			}
		}
		return cty.NilVal, nil
	}
}

// rewrite makes every expression under root accept formulas, in place.
func rewrite(root hclsyntax.Node) {
	_ = hclsyntax.VisitAll(root, func(n hclsyntax.Node) hcl.Diagnostics {
		switch n := n.(type) {
		case *hclsyntax.BinaryOpExpr:
			n.Op = swapped[n.Op]
		case *hclsyntax.UnaryOpExpr:
			n.Op = swapped[n.Op]
		case *hclsyntax.ConditionalExpr:
			// A node cannot be replaced without its parent, so it becomes true ? lazySelect : unknown.
			original := *n
			n.Condition = &hclsyntax.LiteralValueExpr{Val: cty.True, SrcRange: original.Condition.Range()}
			n.TrueResult = lazySelect{&original}
			n.FalseResult = &hclsyntax.LiteralValueExpr{Val: cty.DynamicVal, SrcRange: original.FalseResult.Range()}
		case *hclsyntax.ForExpr:
			n.CollExpr = countedLoop{&hclsyntax.ParenthesesExpr{Expression: n.CollExpr, SrcRange: n.CollExpr.Range()}}
		}
		return nil
	})
}

// A lazySelect skips the dead branch of a constant condition.
type lazySelect struct{ *hclsyntax.ConditionalExpr }

func (s lazySelect) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	given, diags := s.Condition.Value(ctx)
	if diags.HasErrors() || !given.IsKnown() {
		return cty.DynamicVal, diags
	}
	test, err := condition(given)
	switch {
	case err != nil:
		return cty.DynamicVal, problem(s.Condition.Range(), "Invalid condition", "%s", Sentence(err))
	case test.Op == Truth && test.Value != 0:
		return s.TrueResult.Value(ctx)
	case test.Op == Truth:
		return s.FalseResult.Value(ctx)
	}
	yes, yesDiags := s.TrueResult.Value(ctx)
	no, noDiags := s.FalseResult.Value(ctx)
	if diags = yesDiags.Extend(noDiags); diags.HasErrors() || !yes.IsWhollyKnown() || !no.IsWhollyKnown() {
		return cty.DynamicVal, diags
	}
	chosen, err := choose(test, yes, no)
	if err != nil {
		return cty.DynamicVal, problem(s.SrcRange, "Inconsistent conditional results", "%s", Sentence(err))
	}
	return chosen, nil
}

// A countedLoop is the collection of a for expression, whose length it takes from the budget.
type countedLoop struct{ *hclsyntax.ParenthesesExpr }

func (l countedLoop) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	steps := budgetOf(ctx)
	if *steps < 0 {
		return cty.DynamicVal, nil
	}
	collection, diags := l.Expression.Value(ctx)
	if collection.IsNull() || !collection.IsKnown() || !collection.CanIterateElements() {
		return collection, diags
	}
	if *steps -= collection.LengthInt(); *steps < 0 {
		return cty.DynamicVal, diags
	}
	return collection, diags
}
