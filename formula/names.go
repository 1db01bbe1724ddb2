package formula

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// keywords are the names that mean something to HCL or to a pipeline wherever they stand.
var keywords = []string{"each", "false", "for", "local", "module", "null", "pi", "stage", "system", "true", "var"}

// temporaries matches the names that canonical text gives to shared parts.
var temporaries = regexp.MustCompile(`^_[0-9]+$`)

// spellable reports whether a formula can hold the name as it is, rather than in column().
func spellable(name string) bool {
	return identifier(name) && !slices.Contains(keywords, name) && !temporaries.MatchString(name)
}

func identifier(name string) bool {
	return !strings.ContainsAny(name, "-\uFEFF") && hclsyntax.ValidIdentifier(name)
}

// A namespace holds names that may use one another in any order, and gathers their errors.
type namespace struct {
	ctx         *hcl.EvalContext
	definitions map[string]*definition
	resolving   []string // each uses the next
	diags       hcl.Diagnostics
	// advice follows an unknown name that is like no other.
	advice string

	// free, if not nil, gives a meaning to a name that has none.
	free func(hcl.Traversal) (cty.Value, hcl.Diagnostics)
}

type definition struct {
	at     hcl.Range
	expr   hcl.Expression
	finish func(name string, v cty.Value, at hcl.Range) cty.Value // may be nil
}

func newNamespace(outer *hcl.EvalContext) *namespace {
	ctx := outer.NewChild()
	ctx.Variables = map[string]cty.Value{}
	return &namespace{ctx: ctx, definitions: map[string]*definition{}}
}

func (n *namespace) report(at hcl.Range, summary, detail string, args ...any) {
	n.diags = n.diags.Extend(problem(at, summary, detail, args...))
}

// declare adds the entries of the map that an attribute holds. It reports false if it could not tell
// their names.
func (n *namespace) declare(attribute string, expr hcl.Expression, finish func(string, cty.Value, hcl.Range) cty.Value) bool {
	add := func(name string, at hcl.Range, value hcl.Expression) {
		_, bound := n.ctx.Variables[name]
		switch {
		case bound || n.definitions[name] != nil:
			n.report(at, "Name used twice", "%q already has a meaning here. Choose another name.", name)
		case !spellable(name) && (finish != nil || !temporaries.MatchString(name)):
			n.report(at, "Invalid name", "%q cannot be a name in %s. Use letters, digits and _, and none of %s.", name, attribute, strings.Join(keywords, ", "))
		default:
			n.definitions[name] = &definition{at, value, finish}
		}
	}
	if items, diags := hcl.ExprMap(expr); !diags.HasErrors() {
		for _, item := range items {
			key := n.value(item.Key)
			if name, ok := stringOf(key); ok {
				add(name, item.Key.Range(), item.Value)
			} else if key.IsKnown() {
				n.report(item.Key.Range(), "Invalid name", "A name is required, not %s.", Describe(key))
			}
		}
		return true
	}
	whole := n.value(expr)
	if !isMap(whole) {
		if whole.IsKnown() && !whole.IsNull() {
			n.report(expr.Range(), "Invalid "+attribute, "A map such as { a = 1 } is required, not %s.", Describe(whole))
		}
		return whole.IsNull()
	}
	for name, v := range whole.Elements() {
		add(name.AsString(), expr.Range(), hcl.StaticExpr(v, expr.Range()))
	}
	return true
}

// resolveAll evaluates every definition, so that the mistakes in unused ones are found too.
func (n *namespace) resolveAll() {
	for _, name := range slices.Sorted(maps.Keys(n.definitions)) {
		n.resolve(name)
	}
}

func (n *namespace) resolve(name string) {
	if _, done := n.ctx.Variables[name]; done {
		return
	}
	d := n.definitions[name]
	if first := slices.Index(n.resolving, name); first >= 0 {
		n.report(d.at, "Circular definition", "%s uses %s.", strings.Join(n.resolving[first:], " uses "), name)
		n.ctx.Variables[name] = cty.DynamicVal
		return
	}
	n.resolving = append(n.resolving, name)
	v := n.value(d.expr)
	n.resolving = n.resolving[:len(n.resolving)-1]
	if d.finish != nil && v.IsWhollyKnown() {
		v = d.finish(name, v, d.expr.Range())
	}
	n.ctx.Variables[name] = v
}

// value evaluates the definitions that expr uses, and then expr.
func (n *namespace) value(expr hcl.Expression) cty.Value {
	local := n.ctx.NewChild()
	local.Variables = map[string]cty.Value{}
	for _, reference := range expr.Variables() {
		name := reference.RootName()
		if n.definitions[name] != nil {
			n.resolve(name)
		} else if _, ok := lookUp(local, name); !ok && n.free != nil {
			v, diags := n.free(reference)
			local.Variables[name], n.diags = v, n.diags.Extend(diags)
		} else if !ok {
			local.Variables[name], n.diags = cty.DynamicVal, n.diags.Extend(unknownName(reference, n.names(), n.advice))
		}
	}
	v, diags := Evaluate(expr, local)
	for _, d := range diags {
		d.Expression = nil // or HCL would add that each name is a formula
	}
	n.diags = n.diags.Extend(diags)
	return v
}

func (n *namespace) names() []string {
	return slices.AppendSeq(namesIn(n.ctx), maps.Keys(n.definitions))
}

// takeDiagnostics returns the errors since the last call.
func (n *namespace) takeDiagnostics() hcl.Diagnostics {
	diags := n.diags
	n.diags = nil
	return diags
}
