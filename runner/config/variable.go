package config

import (
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclwrite"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/driftline/driftline/formula"
)

// An argument sets a variable.
type argument struct {
	value cty.Value
	place hcl.Range
	// flag says that value is the text after --var NAME=, whose reading depends on the variable's type.
	flag bool
}

func (l *loader) rootArguments(f *file, options Options) map[string]argument {
	arguments := map[string]argument{}
	set := func(name string, named hcl.Range, a argument) {
		if f.byName[symbolName{variableKind, name}] == nil {
			l.errorf(named, "Unknown variable", "%s has no variable %q.%s", f.path, name, suggestOrList(name, f.names(variableKind)))
		}
		arguments[name] = a
	}
	for _, path := range options.VarFiles {
		attributes, ctx := l.varFile(path)
		for name, attribute := range attributes {
			set(name, attribute.NameRange, argument{value: l.eval(attribute.Expr, ctx), place: attribute.Expr.Range()})
		}
	}
	for _, setting := range options.Vars {
		if name, text, ok := strings.Cut(setting, "="); ok {
			set(name, hcl.Range{}, argument{value: cty.StringVal(text), flag: true})
		} else {
			l.errorf(hcl.Range{}, "Invalid --var", "Write --var NAME=VALUE, not %q.", setting)
		}
	}
	return arguments
}

// varFile returns a file's settings and the context to evaluate them in.
func (l *loader) varFile(path string) (hcl.Attributes, *hcl.EvalContext) {
	var body hcl.Body
	ctx := l.root
	if filepath.Ext(path) != ".json" {
		if parsed := l.parse(path, hcl.Range{}); parsed != nil {
			body = parsed
		}
	} else if text, ok := l.read(path, hcl.Range{}); ok {
		parsed, diags := hcljson.Parse(text, path)
		l.pipeline.files[path] = parsed
		if l.add(diags...); !diags.HasErrors() {
			body, ctx = parsed.Body, nil // without a context, strings are not templates
		}
	}
	if body == nil {
		return nil, nil
	}
	attributes, diags := body.JustAttributes()
	l.add(diags...)
	return attributes, ctx
}

func (m *module) variable(s *symbol) cty.Value {
	attributes := s.block.Body.Attributes
	m.checkNames(s.block.Body, "A variable", attributeNames(s.block.Type), nil)
	want := cty.DynamicPseudoType
	if attribute := attributes["type"]; attribute != nil {
		var diags hcl.Diagnostics
		want, diags = typeexpr.TypeConstraint(attribute.Expr)
		m.add(diags...)
	}

	given, isGiven := m.arguments[s.name]
	like := want
	if attribute := attributes["default"]; attribute != nil {
		fallback := argument{value: m.eval(attribute.Expr, m.root), place: attribute.Expr.Range()}
		if like == cty.DynamicPseudoType {
			like = fallback.value.Type()
		}
		if !isGiven {
			given, isGiven = fallback, true
		}
	}
	switch {
	case !isGiven && m.parent != nil:
		m.errorf(m.called, "Missing variable "+s.name, "%s has no default for it. Set %s in this block.", m.file.path, s.name)
		return cty.DynamicVal
	case !isGiven:
		m.errorf(s.place, "Missing variable "+s.name, "Give it a default, or pass --var %s=VALUE.", s.name)
		return cty.DynamicVal
	case given.flag && like != cty.String:
		given = m.readFlag(s.name, given.value.AsString(), like)
	}
	value, err := convert.Convert(given.value, want)
	if err != nil {
		m.errorf(given.place, "Invalid value for variable "+s.name, "%s", formula.Sentence(err))
		return cty.DynamicVal
	}
	return value
}

// readFlag evaluates the text of a --var. For a variable with no type to go by, what is not an
// expression is a string.
func (l *loader) readFlag(name, text string, like cty.Type) argument {
	source := "--var " + name
	l.pipeline.files[source] = &hcl.File{Bytes: []byte(text)}
	expr, diags := formula.ParseExpression([]byte(text), source)
	if !diags.HasErrors() {
		var value cty.Value
		if value, diags = formula.Evaluate(expr, l.root); !diags.HasErrors() {
			return argument{value: value, place: expr.Range()}
		}
	}
	if like == cty.DynamicPseudoType {
		return argument{value: cty.StringVal(text)}
	}
	l.add(diags...)
	return argument{value: cty.DynamicVal}
}

// recordVariables notes the variables' values for the record of a run.
func (m *module) recordVariables() {
	for _, s := range m.file.symbols {
		if s.kind == variableKind {
			m.pipeline.Variables[s.name] = sourceOf(m.values[s])
		}
	}
}

// sourceOf writes a value as one line of HCL.
func sourceOf(value cty.Value) string {
	t := value.Type()
	switch {
	case value.IsNull():
		return "null"
	case t == cty.String:
		return string(hclwrite.TokensForValue(value).Bytes())
	case !value.CanIterateElements():
		if text, ok := textOf(value); ok {
			return text
		}
		return t.FriendlyName()
	}
	var parts []string
	for key, element := range value.Elements() {
		if isMap(t) {
			parts = append(parts, sourceOf(key)+" = "+sourceOf(element))
		} else {
			parts = append(parts, sourceOf(element))
		}
	}
	if isMap(t) {
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return "[" + strings.Join(parts, ", ") + "]"
}
