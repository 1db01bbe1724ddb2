package config

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/runner/internal/schema"
)

// A module is one use of a file: the pipeline's own, or an instance of a module block.
//
// Symbols are evaluated on demand. One that is wrong has an unknown value, which passes silently
// through whatever reads it, so each mistake is reported once and hides no other.
type module struct {
	*loader
	file   *file
	parent *module
	// prefix begins the addresses of the module's stages.
	prefix    string
	arguments map[string]argument
	// called is the module block, or nowhere for the pipeline's own file.
	called hcl.Range
	values map[*symbol]cty.Value
	// open is the chain of symbols being evaluated, and isOpen is the same as a set.
	open   []*symbol
	isOpen map[*symbol]bool
}

func (l *loader) newModule(f *file, parent *module, prefix string) *module {
	return &module{loader: l, file: f, parent: parent, prefix: prefix, values: map[*symbol]cty.Value{}, isOpen: map[*symbol]bool{}}
}

// evaluateAll returns an object of the module's outputs.
func (m *module) evaluateAll() cty.Value {
	outputs := map[string]cty.Value{}
	for _, s := range m.file.symbols {
		if value := m.value(s, s.place); s.kind == outputKind {
			outputs[s.name] = value
			if output, ok := outputOf(value); ok && m.parent != nil {
				m.pipeline.exported[m.prefix+s.name] = output
			}
		}
	}
	return cty.ObjectVal(outputs)
}

func (m *module) value(s *symbol, mention hcl.Range) cty.Value {
	if value, done := m.values[s]; done {
		return value
	}
	if m.isOpen[s] {
		var cycle []string
		for _, member := range append(slices.Clone(m.open[slices.Index(m.open, s):]), s) {
			cycle = append(cycle, strings.TrimSuffix(member.String(), "."))
		}
		m.errorf(mention, "Cycle", "Each of these needs the next: %s. Remove one of the references.", strings.Join(cycle, " -> "))
		return cty.DynamicVal
	}
	m.open, m.isOpen[s] = append(m.open, s), true
	value := m.evaluate(s)
	m.open, m.isOpen[s], m.values[s] = m.open[:len(m.open)-1], false, value
	return value
}

func (m *module) evaluate(s *symbol) cty.Value {
	if s.kind == variableKind {
		return m.variable(s)
	}
	ctx := m.contextOf(s)
	switch s.kind {
	case systemKind:
		return m.system(s, ctx)
	case stageKind:
		return m.stage(s, ctx)
	case moduleKind:
		return m.call(s, ctx)
	case outputKind:
		m.checkNames(s.block.Body, "An output", attributeNames(s.block.Type), nil)
		return m.required(s.block, "value", ctx)
	case exportKind:
		return m.export(s, ctx)
	case seedKind:
		return m.seedText(s.expr, ctx)
	}
	return m.eval(s.expr, ctx)
}

func (r *report) eval(expr hcl.Expression, ctx *hcl.EvalContext) cty.Value {
	value, diags := formula.Evaluate(expr, ctx)
	if r.add(diags...); diags.HasErrors() {
		return cty.DynamicVal
	}
	return value
}

func (r *report) required(block *hclsyntax.Block, name string, ctx *hcl.EvalContext) cty.Value {
	attribute := block.Body.Attributes[name]
	if attribute == nil {
		r.errorf(block.DefRange(), "Missing attribute "+name, "This block needs %s.", name)
		return cty.DynamicVal
	}
	return r.eval(attribute.Expr, ctx)
}

// contextOf evaluates what a symbol refers to. The context holds only that, so its size does not
// grow with the file.
func (m *module) contextOf(s *symbol) *hcl.EvalContext {
	groups := map[string]map[string]cty.Value{}
	for _, reference := range s.references {
		kind := reference.RootName()
		name, named := stepName(reference, 1)
		if !named || !slices.Contains(readable, kind) {
			continue
		}
		if groups[kind] == nil {
			groups[kind] = map[string]cty.Value{}
		}
		value := cty.DynamicVal
		if target := m.file.byName[symbolName{kind, name}]; target == nil {
			m.errorf(reference.SourceRange(), "Unknown name", "There is no %s.%s.%s", kind, name, m.file.undeclared(symbolName{kind, name}))
		} else if found := m.value(target, reference.SourceRange()); m.checkSteps(target, found, reference) {
			value = found
		}
		if earlier, seen := groups[kind][name]; !seen || earlier.IsKnown() {
			groups[kind][name] = value
		}
	}
	ctx := m.root.NewChild()
	ctx.Variables = make(map[string]cty.Value, len(groups))
	for kind, group := range groups {
		ctx.Variables[kind] = cty.ObjectVal(group)
	}
	return ctx
}

func stepName(reference hcl.Traversal, at int) (name string, ok bool) {
	if at >= len(reference) {
		return "", false
	}
	switch step := reference[at].(type) {
	case hcl.TraverseAttr:
		return step.Name, true
	case hcl.TraverseIndex:
		return textOf(step.Key)
	}
	return "", false
}

// checkSteps explains a reference to an instance or an output that a stage or module does not have.
func (m *module) checkSteps(target *symbol, value cty.Value, reference hcl.Traversal) bool {
	if target.kind != stageKind && target.kind != moduleKind {
		return true
	}
	parts := []string{"output"}
	if target.block.Body.Attributes[schema.ForEach] != nil {
		parts = []string{"instance", "output"}
	}
	for i, part := range parts {
		name, named := stepName(reference, 2+i)
		if !named || !value.Type().IsObjectType() {
			break
		}
		if !value.Type().HasAttribute(name) {
			hint := suggestOrList(name, visibleNames(value))
			if _, byDot := reference[2+i].(hcl.TraverseAttr); byDot && part == "instance" {
				hint += " It has for_each, so choose an instance first, as in " + instance(target.String(), "KEY") + `. To take an output of each, collect, join and plot have output = "NAME".`
			}
			m.errorf(reference.SourceRange(), "Unknown "+part, "%s has no %s %q.%s", target.symbolName, part, name, hint)
			return false
		}
		value = value.GetAttr(name)
	}
	return true
}

func visibleNames(object cty.Value) []string {
	names := slices.Sorted(maps.Keys(object.Type().AttributeTypes()))
	return slices.DeleteFunc(names, func(name string) bool { return name == mainOutput })
}

func (m *module) system(s *symbol, ctx *hcl.EvalContext) cty.Value {
	_, body, _ := s.block.Body.PartialContent(&hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: schema.ForEach}}})
	return m.expand(s, ctx, func(_ string, ctx *hcl.EvalContext) cty.Value {
		system, diags := formula.DecodeSystem(body, ctx)
		if m.add(diags...); system == nil || diags.HasErrors() {
			return cty.DynamicVal
		}
		return formula.SystemValue(system)
	})
}

// call evaluates a module block.
func (m *module) call(s *symbol, ctx *hcl.EvalContext) cty.Value {
	return m.expand(s, ctx, func(name string, ctx *hcl.EvalContext) cty.Value {
		source := m.source(s.block, ctx)
		if source == nil {
			return cty.DynamicVal
		}
		callee := m.newModule(source, m, m.prefix+moduleKind+"."+name+".")
		callee.called, callee.arguments = s.place, map[string]argument{}
		variables := source.names(variableKind)
		m.checkNames(s.block.Body, "The module "+source.path, append(variables, attributeNames(s.block.Type)...), nil)
		for _, name := range variables {
			if attribute := s.block.Body.Attributes[name]; attribute != nil {
				callee.arguments[name] = argument{value: m.eval(attribute.Expr, ctx), place: attribute.Expr.Range()}
			}
		}
		return callee.evaluateAll()
	})
}

func (m *module) source(block *hclsyntax.Block, ctx *hcl.EvalContext) *file {
	value := m.required(block, "source", ctx)
	if !value.IsKnown() {
		return nil
	}
	place := block.Body.Attributes["source"].Expr.Range()
	if value.Type() != cty.String || value.IsNull() {
		m.errorf(place, "Invalid source", "source is the path of a pipeline file.")
		return nil
	}
	path := filepath.FromSlash(value.AsString())
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(m.file.path), path)
	}
	source := m.loader.file(path, place)
	chain := []string{path}
	for caller := m; caller != nil && source != nil; caller = caller.parent {
		chain = slices.Insert(chain, 0, caller.file.path)
		if os.SameFile(caller.file.info, source.info) {
			m.errorf(place, "A module includes itself", "Each of these includes the next, without limit: %s.", strings.Join(chain, " -> "))
			return nil
		}
	}
	return source
}

// seeds returns the root seed, followed by the seed of each enclosing module that sets one.
func (m *module) seeds() string {
	var text string
	s := m.file.byName[symbolName{kind: seedKind}]
	switch {
	case m.parent != nil:
		text = m.parent.seeds()
	case s == nil:
		text = strconv.Quote("0")
	}
	if s != nil {
		if seed := m.value(s, s.place); seed.IsKnown() {
			text += seed.AsString()
		}
	}
	return text
}

// seedText evaluates a seed to a quoted string.
func (r *report) seedText(expr hcl.Expression, ctx *hcl.EvalContext) cty.Value {
	value := r.eval(expr, ctx)
	if !value.IsKnown() {
		return cty.DynamicVal
	}
	text, ok := textOf(value)
	if !ok {
		r.errorf(expr.Range(), "Invalid seed", "A seed is a number or a string, not %s.", kindOf(value))
		return cty.DynamicVal
	}
	return cty.StringVal(strconv.Quote(text))
}
