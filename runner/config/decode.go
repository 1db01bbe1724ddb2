package config

import (
	"errors"
	"reflect"
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/runner/internal/schema"
	"github.com/driftline/driftline/runner/stage"
)

// A decoder fills the settings of one stage from its block.
type decoder struct {
	*report
	ctx  *hcl.EvalContext
	site stage.Site
	// formulas is nil for a type that has none.
	formulas *formula.Scope
	shared   sharedValues
	failed   bool
}

// decodeStage says whether every setting is known and valid.
func (l *loader) decodeStage(s *Stage, ctx *hcl.EvalContext, shared sharedValues) bool {
	d := decoder{report: &l.report, ctx: ctx, site: stage.Site{Dir: s.Dir}, shared: shared}
	body := s.Job.Schema.Body
	if symbolic, draws := formulasIn(body); symbolic {
		var let hcl.Expression
		for _, f := range body.Fields {
			if attribute := s.block.Body.Attributes[f.Name]; f.Type == schema.LetType && attribute != nil {
				let = attribute.Expr
			}
		}
		var diags hcl.Diagnostics
		d.formulas, diags = formula.NewScope(ctx, let, draws)
		if d.add(diags...); d.formulas == nil {
			return false
		}
		d.failed = diags.HasErrors()
	}
	d.body(s.block, body, reflect.ValueOf(s.Job.Settings).Elem())
	return !d.failed
}

func formulasIn(body *schema.Body) (symbolic, draws bool) {
	for _, f := range body.Fields {
		symbolic, draws = symbolic || f.Symbolic, draws || f.Draws
		if f.Body != nil {
			_, inner := formulasIn(f.Body)
			draws = draws || inner
		}
	}
	return symbolic, draws
}

// body decodes in three rounds, since a pick needs its sibling and a scope needs all the others.
func (d *decoder) body(block *hclsyntax.Block, body *schema.Body, settings reflect.Value) {
	labels := 0
	for _, f := range body.Fields {
		target := settings.FieldByIndex(f.Index)
		switch {
		case f.Role == schema.Label && labels < len(block.Labels):
			d.set(f, target, cty.StringVal(block.Labels[labels]), block.LabelRanges[labels], "")
			labels++
		case f.Role == schema.Block:
			if inner := nested(block, f.Name); inner != nil {
				target.Set(reflect.New(f.Type.Elem()))
				d.body(inner, f.Body, target.Elem())
			} else if f.Required {
				d.missing(block, f, "a "+f.Name+" block")
			}
		case f.Role == schema.Attribute && f.Pick == "" && !f.Scoped && f.Type != schema.LetType:
			d.attribute(block, f, target, d.ctx, "")
		}
	}
	for _, f := range body.Fields {
		if f.Pick != "" {
			d.attribute(block, f, settings.FieldByIndex(f.Index), d.ctx, settings.FieldByIndex(body.Field(f.Pick).Index).String())
		}
	}
	for _, f := range body.Fields {
		if f.Scoped {
			ctx := d.ctx
			if block.Body.Attributes[f.Name] != nil {
				ctx = d.scopeOf(settings)
			}
			d.attribute(block, f, settings.FieldByIndex(f.Index), ctx, "")
		}
	}
}

func (d *decoder) scopeOf(settings reflect.Value) *hcl.EvalContext {
	scoper, ok := reflect.TypeAssert[stage.Scoper](settings.Addr())
	if !ok {
		return d.ctx
	}
	ctx := d.ctx.NewChild()
	ctx.Variables = map[string]cty.Value{}
	for root, names := range scoper.Scope() {
		values := make(map[string]cty.Value, len(names))
		for name, text := range names {
			values[name] = cty.StringVal(text)
		}
		if ctx.Variables[root] = cty.ObjectVal(values); d.failed {
			ctx.Variables[root] = cty.DynamicVal
		}
	}
	return ctx
}

// attribute treats null as absent, so a condition can leave an attribute at its default.
func (d *decoder) attribute(block *hclsyntax.Block, f *schema.Field, target reflect.Value, ctx *hcl.EvalContext, pick string) {
	if attribute := block.Body.Attributes[f.Name]; attribute != nil {
		if value := d.valueOf(attribute, f, ctx); !value.IsNull() {
			d.set(f, target, value, attribute.Expr.Range(), pick)
			return
		}
	}
	if f.Required {
		d.missing(block, f, f.Name+", "+schema.Describe(f.Type))
	} else if f.DefaultText != "" {
		d.set(f, target, f.Default, block.DefRange(), pick)
	}
}

func (d *decoder) valueOf(attribute *hclsyntax.Attribute, f *schema.Field, ctx *hcl.EvalContext) cty.Value {
	if f.Symbolic {
		value, diags := d.formulas.Value(attribute.Expr)
		if d.add(diags...); diags.HasErrors() {
			return cty.DynamicVal
		}
		return value
	}
	if value := d.shared[attribute]; value != nil {
		return value()
	}
	return d.eval(attribute.Expr, ctx)
}

// sharedValues finds the attributes that all instances of a block have in common, to evaluate each once.
func (r *report) sharedValues(block *hclsyntax.Block, ctx *hcl.EvalContext) sharedValues {
	shared := sharedValues{}
	if block.Body.Attributes[schema.ForEach] == nil {
		return shared
	}
	for _, attribute := range block.Body.Attributes {
		varies := slices.ContainsFunc(attribute.Expr.Variables(), func(reference hcl.Traversal) bool {
			_, fixed := ctx.Variables[reference.RootName()]
			return !fixed
		})
		if !varies {
			shared[attribute] = sync.OnceValue(func() cty.Value { return r.eval(attribute.Expr, ctx) })
		}
	}
	return shared
}

type sharedValues map[*hclsyntax.Attribute]func() cty.Value

func (d *decoder) missing(block *hclsyntax.Block, f *schema.Field, what string) {
	d.errorf(block.DefRange(), "Missing "+f.Name, "This block needs %s. %s", what, f.Doc)
	d.failed = true
}

func (d *decoder) set(f *schema.Field, target reflect.Value, value cty.Value, place hcl.Range, pick string) {
	err := converter{field: f, site: d.site, pick: pick}.whole(target, value)
	if err != nil && !errors.Is(err, errUnknown) {
		d.errorf(place, "Invalid value for "+f.Name, "%s", formula.Sentence(err))
	}
	d.failed = d.failed || err != nil
}
