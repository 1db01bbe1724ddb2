package formula

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// Limits on a network.
const (
	maxWidth  = 10_000
	maxLayers = 100
)

// declareUnknowns turns an entry of learn into a Parameter, or into lists of them.
func (d *decoder) declareUnknowns(name string, start cty.Value, at hcl.Range) cty.Value {
	if isList(start) {
		elements := start.AsValueSlice()
		for i, element := range elements {
			elements[i] = d.declareUnknowns(fmt.Sprintf("%s[%d]", name, i), element, at)
		}
		return cty.TupleVal(elements)
	}
	unknown := Unknown{Low: math.Inf(-1), High: math.Inf(1)}
	var err error
	if bounded, ok := unwrap[Unknown](start); ok {
		unknown = *bounded
	} else if unknown.Start, err = plainNumber(start); err != nil {
		d.refuse(setting{start, "starting value", hcl.StaticExpr(start, at)},
			"%s must start at a number, a list, positive(start) or between(low, high, start), not %s.", name, Describe(start))
	}
	unknown.Name = name
	d.system.Unknowns = append(d.system.Unknowns, unknown)
	return (&Expr{Op: Parameter, Name: name}).value()
}

// baseName returns the a of a[1][2].
func baseName(unknown string) string {
	base, _, _ := strings.Cut(unknown, "[")
	return base
}

// closeUnknowns sorts the unknowns, and refuses those that no data could determine.
func (d *decoder) closeUnknowns() {
	slices.SortStableFunc(d.system.Unknowns, func(a, b Unknown) int { return cmp.Compare(baseName(a.Name), baseName(b.Name)) })
	used := namesOf(Parameter, d.system.Formulas())
	reported := ""
	for _, unknown := range d.system.Unknowns {
		if _, found := slices.BinarySearch(used, unknown.Name); !found && baseName(unknown.Name) != reported {
			reported = baseName(unknown.Name)
			d.report(d.definitions[reported].at, "Unused unknown", "No equation uses %s, so it cannot be learned. Use it, or remove it from learn.", unknown.Name)
		}
	}
}

type networkBlock struct {
	Network
	at hcl.Range
}

func (d *decoder) declareNetwork(block *hcl.Block) {
	n := &networkBlock{Network{Name: block.Labels[0], Hidden: []int{32, 32}, Outputs: 1, Activation: Activations[0]}, block.LabelRanges[0]}
	if slices.Contains(functionsIn(d.ctx), n.Name) || !spellable(n.Name) {
		d.report(n.at, "Invalid network name", "%q is taken, or is not made of letters, digits and _. Choose another name.", n.Name)
		return
	}
	content, diags := contentOf(block.Body, NetworkAttributes)
	d.diags = d.diags.Extend(diags)
	size := func(s setting) int {
		width, err := wholeNumber(s.Value, 1, maxWidth)
		if err != nil {
			d.refuse(s, "%s", Sentence(err))
		}
		return width
	}
	if s, ok := d.read(content.Attributes, "hidden"); ok && isList(s.Value) && s.LengthInt() <= maxLayers {
		n.Hidden = nil
		for _, width := range s.elements() {
			n.Hidden = append(n.Hidden, size(width))
		}
	} else if ok {
		d.refuse(s, "A list of at most %d widths such as [32, 32] is required, not %s.", maxLayers, Describe(s.Value))
	}
	if s, ok := d.read(content.Attributes, "outputs"); ok {
		n.Outputs = size(s)
	} else if content.Attributes["outputs"] != nil {
		n.Outputs = 0
	}
	if s, ok := d.read(content.Attributes, "activation"); ok {
		if n.Activation, _ = stringOf(s.Value); !slices.Contains(Activations, n.Activation) {
			d.refuse(s, "It must be one of %s, not %s.%s", strings.Join(Activations, ", "), Describe(s.Value), Suggest(n.Activation, Activations))
		}
	}
	d.networks = append(d.networks, n)
	d.ctx.Functions[n.Name] = defineVariadic(n.call, "input", "inputs")
}

// call returns the list of the network's outputs. Its first call sets the number of inputs.
func (n *networkBlock) call(values []cty.Value) (cty.Value, error) {
	args, err := convertAll(values, numeric)
	switch {
	case err != nil && isList(values[0]):
		return cty.NilVal, function.NewArgErrorf(0, "a list must be spread: write %s(LIST...)", n.Name)
	case err != nil:
		return cty.NilVal, err
	case n.Inputs != 0 && n.Inputs != len(args):
		return cty.NilVal, fmt.Errorf("it has %d inputs here and %d elsewhere", len(args), n.Inputs)
	case n.Outputs == 0: // reported already
		return cty.DynamicVal, nil
	}
	n.Inputs = len(args)
	outputs := make([]*Expr, n.Outputs)
	for i := range outputs {
		outputs[i] = &Expr{Op: Output, Name: n.Name, Index: i, Args: args}
	}
	return tupleOf(outputs), nil
}

func (d *decoder) closeNetworks() {
	used := namesOf(Output, d.system.Formulas())
	for _, n := range d.networks {
		if !slices.Contains(used, n.Name) {
			d.report(n.at, "Unused network", "No equation calls %s, so it cannot be learned. Call it, as in %[1]s(state...), or remove the block.", n.Name)
		}
		d.system.Networks = append(d.system.Networks, n.Network)
	}
	slices.SortFunc(d.system.Networks, func(a, b Network) int { return cmp.Compare(a.Name, b.Name) })
}
