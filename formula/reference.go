package formula

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty/function"
)

// An Attribute is one that a block accepts. Doc is Markdown.
type Attribute struct{ Name, Doc string }

// SystemAttributes lists what a system block accepts besides network blocks.
var SystemAttributes = []Attribute{
	{"state", "The names of the coordinates. In a formula each is a variable, `state` is the list of them, and `t` is time. Required"},
	{"let", "Named constants and formulas, which may use one another in any order"},
	{"learn", "Unknowns and where they start: a number, `positive(start)`, `between(low, high, start)`, or lists of these to any depth. Results name them `k`, `a[1]`, `a[0][2]`"},
	{"drift", "One formula for each coordinate"},
	{"hamiltonian", "Instead of `drift`: H, with the state ordered (p, q), so that p' = -∂H/∂q and q' = ∂H/∂p"},
	{"poisson", "With `hamiltonian`: the matrix B in y' = B grad H, as a list of rows"},
	{"alignment", "Instead of `drift`: a flock's influence function, a formula in the distance `r`"},
	{"diffusion", "The Itô diffusion; absent or all zero for an ODE. A diagonal `[a, b]`, rows `[[a, 0], [b, c]]`, or sparse rows keyed by column `[{ 0 = a }, { 0 = b, 1 = c }]`. Zeros cost nothing"},
	{"noise", "`brownian()`, the default; `levy(alpha)` for symmetric stable noise, with alpha in (0, 2]; or `levy(alpha, clip)`, whose draws are clipped to ±clip"},
}

// NetworkAttributes lists what a network block accepts.
var NetworkAttributes = []Attribute{
	{"hidden", "The widths of the hidden layers, by default `[32, 32]`. `[]` is an affine map"},
	{"outputs", "How many values it gives, by default 1"},
	{"activation", "`" + Activations[0] + "`, the default, or `" + strings.Join(Activations[1:], "`, `") + "`"},
}

// Names returns the names of attributes.
func Names(attributes []Attribute) []string {
	names := make([]string, len(attributes))
	for i, attribute := range attributes {
		names[i] = attribute.Name
	}
	return names
}

// contentOf is body.Content, with the choices after an attribute that is not one of them.
func contentOf(body hcl.Body, attributes []Attribute, blocks ...hcl.BlockHeaderSchema) (*hcl.BodyContent, hcl.Diagnostics) {
	schema := &hcl.BodySchema{Blocks: blocks}
	for _, attribute := range attributes {
		schema.Attributes = append(schema.Attributes, hcl.AttributeSchema{Name: attribute.Name, Required: attribute.Name == "state"})
	}
	content, diags := body.Content(schema)
	for _, d := range diags {
		if d.Summary == "Unsupported argument" && strings.HasSuffix(d.Detail, "here.") {
			d.Detail += " The choices are: " + strings.Join(Names(attributes), ", ") + "."
		}
	}
	return content, diags
}

// A Family is a group of functions. Doc is Markdown.
type Family struct {
	Name, Doc string
	Functions map[string]function.Function
}

// Signatures returns how each function is called, as in pow(x, y), by name.
func (f Family) Signatures() []string {
	var signatures []string
	for _, name := range slices.Sorted(maps.Keys(f.Functions)) {
		var parameters []string
		for _, parameter := range f.Functions[name].Params() {
			parameters = append(parameters, parameter.Name)
		}
		if rest := f.Functions[name].VarParam(); rest != nil {
			parameters = append(parameters, rest.Name+"...")
		}
		signatures = append(signatures, name+"("+strings.Join(parameters, ", ")+")")
	}
	return signatures
}
