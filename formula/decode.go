package formula

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// maxState bounds the coordinates of a system, and the columns of its diffusion.
const maxState = 10_000

// A decoder fills in a system from its block.
type decoder struct {
	*namespace
	attributes hcl.Attributes
	system     System
	state      []*Expr
	networks   []*networkBlock
	incomplete bool // something it read was unknown or wrong
}

// DecodeSystem returns the system that the body of a block from Parse describes. It returns nil after
// an error, and when the block reads an unknown value.
func DecodeSystem(body hcl.Body, ctx *hcl.EvalContext) (*System, hcl.Diagnostics) {
	content, diags := contentOf(body, SystemAttributes, hcl.BlockHeaderSchema{Type: "network", LabelNames: []string{"name"}})
	d := &decoder{namespace: newNamespace(ctx), attributes: content.Attributes}
	d.diags, d.advice = diags, ` Write the coordinates in quotes, as in ["x", "y"].`
	if d.attributes["state"] == nil || !d.decodeState() {
		return nil, d.diags
	}
	d.advice = " Add it to state, to learn if it is unknown, or to let if it is known."
	for _, block := range content.Blocks {
		d.declareNetwork(block)
	}
	if learn := d.attributes["learn"]; learn != nil && !d.declare("learn", learn.Expr, d.declareUnknowns) {
		return nil, d.diags
	}
	if let := d.attributes["let"]; let != nil && !d.declare("let", let.Expr, nil) {
		return nil, d.diags
	}
	d.resolveAll()
	d.decodeMotion(body.MissingItemRange())
	d.decodeDiffusion()
	d.decodeNoise()
	if !d.incomplete && !d.diags.HasErrors() {
		d.closeUnknowns()
		d.closeNetworks()
	}
	if d.incomplete || d.diags.HasErrors() {
		slices.SortStableFunc(d.diags, func(a, b *hcl.Diagnostic) int { return cmp.Compare(a.Subject.Start.Byte, b.Subject.Start.Byte) })
		return nil, d.diags
	}
	return &d.system, d.diags
}

// A setting is a value with the place that it was written.
type setting struct {
	cty.Value
	name string
	expr hcl.Expression
}

// read returns an attribute, and whether it is there to be checked. Null is the same as absent.
func (d *decoder) read(attributes hcl.Attributes, name string) (setting, bool) {
	attribute := attributes[name]
	if attribute == nil {
		return setting{}, false
	}
	v := d.value(attribute.Expr)
	if v.IsNull() {
		delete(attributes, name)
	}
	d.incomplete = d.incomplete || !v.IsWhollyKnown()
	return setting{v, name, attribute.Expr}, v.IsWhollyKnown() && !v.IsNull()
}

func (d *decoder) refuse(s setting, detail string, args ...any) {
	if !slices.ContainsFunc(d.diags, func(earlier *hcl.Diagnostic) bool { return *earlier.Subject == s.expr.Range() }) {
		d.report(s.expr.Range(), "Invalid "+s.name, detail, args...)
	}
}

// elements returns the elements of a list, each with its own place if the list is written out.
func (s setting) elements() []setting {
	values := s.AsValueSlice()
	written, _ := hcl.ExprList(s.expr)
	elements := make([]setting, len(values))
	for i, v := range values {
		elements[i] = setting{v, s.name, s.expr}
		if len(written) == len(values) {
			elements[i].expr = written[i]
		}
	}
	return elements
}

// perCoordinate returns the elements of a list that must be as long as the state, or nil.
func (d *decoder) perCoordinate(s setting, what string) []setting {
	if !isList(s.Value) || s.LengthInt() != len(d.state) {
		d.refuse(s, "A list of %d is required, in brackets, with %s for each coordinate of the state, not %s.%s", len(d.state), what, Describe(s.Value), d.outputsHint(s))
		return nil
	}
	return s.elements()
}

// outputsHint is the remedy for a list of the wrong length that is a call of a network.
func (d *decoder) outputsHint(s setting) string {
	call, diags := hcl.ExprCall(s.expr)
	if diags.HasErrors() || !slices.ContainsFunc(d.networks, func(n *networkBlock) bool { return n.Name == call.Name }) {
		return ""
	}
	return fmt.Sprintf(" Set outputs = %d in network %q.", len(d.state), call.Name)
}

// formula returns 0 after an error.
func (d *decoder) formula(s setting) *Expr {
	e, err := numeric(s.Value)
	if err != nil {
		d.refuse(s, "%s", Sentence(err))
		return Constant(0)
	}
	return e
}

func (d *decoder) decodeState() bool {
	s, ok := d.read(d.attributes, "state")
	if !ok && d.incomplete {
		return false
	}
	if !isList(s.Value) || s.LengthInt() == 0 || s.LengthInt() > maxState {
		d.refuse(s, `A list of 1 to %d names such as ["x", "y"] is required, not %s.`, maxState, Describe(s.Value))
		return false
	}
	flock, taken := d.attributes["alignment"] != nil, map[string]bool{}
	for _, element := range s.elements() {
		name, _ := stringOf(element.Value)
		folded := strings.ToLower(name)
		switch {
		case name == "":
			d.refuse(element, `A name such as "x" is required, not %s.`, Describe(element.Value))
		case folded == Time || folded == "id":
			d.refuse(element, "Every table has the columns t and id, and columns match ignoring case. Rename %q.", name)
		case name == "state" || slices.Contains(keywords, name) || flock && name == Distance:
			d.refuse(element, "%q already has a meaning in formulas. Rename the coordinate.", name)
		case taken[folded]:
			d.refuse(element, "Two coordinates are named %q, ignoring case as columns do. Rename one.", name)
		}
		taken[folded] = true
		d.system.State, d.state = append(d.system.State, name), append(d.state, variable(name))
		if spellable(name) {
			d.ctx.Variables[name] = variable(name).value()
		}
	}
	d.ctx.Variables["state"], d.ctx.Variables[Time] = tupleOf(d.state), variable(Time).value()
	if flock {
		d.ctx.Variables[Distance] = variable(Distance).value()
	}
	d.ctx.Functions = map[string]function.Function{"grad": define(d.grad, "formula"), "column": define(d.coordinateNamed, "name")}
	return true
}

func (d *decoder) coordinateNamed(args []cty.Value) (cty.Value, error) {
	if name, ok := stringOf(args[0]); ok && !slices.Contains(d.system.State, name) {
		return cty.NilVal, function.NewArgErrorf(0, "the state has no coordinate %q", name)
	}
	return columnNamed(args)
}

func (d *decoder) grad(args []cty.Value) (cty.Value, error) {
	f, err := numeric(args[0])
	if err != nil {
		return cty.NilVal, function.NewArgError(0, err)
	}
	return tupleOf(d.gradient(f)), nil
}

func (d *decoder) gradient(f *Expr) []*Expr {
	slopes := make([]*Expr, len(d.state))
	for i, coordinate := range d.state {
		slopes[i] = partial(f, coordinate)
	}
	return slopes
}
