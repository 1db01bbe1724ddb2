package config

import (
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/driftline/driftline/runner/internal/schema"
)

func nested(block *hclsyntax.Block, name string) *hclsyntax.Block {
	for _, inner := range block.Body.Blocks {
		if inner.Type == name {
			return inner
		}
	}
	return nil
}

// checkBody reports what is wrong with the shape of a block, whatever its values.
func (r *report) checkBody(block *hclsyntax.Block, body *schema.Body, isStage bool) bool {
	attributes, blocks, owner := body.Names(schema.Attribute), body.Names(schema.Block), "The "+block.Type+" block"
	if isStage {
		attributes, blocks = append(attributes, attributeNames(block.Type)...), append(blocks, schema.Resources)
		owner = "Stage type " + block.Labels[0]
	}
	ok := r.checkNames(block.Body, owner, attributes, blocks)
	for _, inner := range block.Body.Blocks {
		if !slices.Contains(blocks, inner.Type) {
			continue
		}
		if first := nested(block, inner.Type); first != inner {
			r.errorf(inner.DefRange(), "Duplicate block", "There is already a %s block on line %d. Keep one.", inner.Type, first.TypeRange.Start.Line)
			ok = false
		}
		innerBody := resourcesBody()
		if field := body.Field(inner.Type); field != nil {
			innerBody = field.Body
		}
		labelled := r.checkLabels(inner, innerBody.Names(schema.Label))
		ok = r.checkBody(inner, innerBody, false) && labelled && ok
	}
	return ok
}

// checkNames reports the attributes and blocks that a body may not have, and says whether all is well.
func (r *report) checkNames(body *hclsyntax.Body, owner string, attributes, blocks []string) bool {
	ok := true
	for name, attribute := range body.Attributes {
		switch {
		case slices.Contains(attributes, name):
			continue
		case slices.Contains(blocks, name):
			r.errorf(attribute.NameRange, "Unknown attribute", "%s is a block. Write it without the equals sign.", name)
		default:
			r.errorf(attribute.NameRange, "Unknown attribute", "%s has no attribute %q.%s", owner, name, suggestOrList(name, attributes))
		}
		ok = false
	}
	for _, block := range body.Blocks {
		switch {
		case slices.Contains(blocks, block.Type):
			continue
		case slices.Contains(attributes, block.Type):
			r.errorf(block.TypeRange, "Unknown block", "%s is an attribute. Write %[1]s = { ... }.", block.Type)
		default:
			r.errorf(block.TypeRange, "Unknown block", "%s has no block %q.%s", owner, block.Type, suggestOrList(block.Type, blocks))
		}
		ok = false
	}
	return ok
}

func (r *report) checkLabels(block *hclsyntax.Block, labels []string) bool {
	if len(block.Labels) != len(labels) {
		r.errorf(block.DefRange(), "Wrong number of labels", "Write %s { ... }.", Block{Type: block.Type, Labels: labels}.Header())
	}
	return len(block.Labels) == len(labels)
}
