package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/runner/internal/link"
	"github.com/driftline/driftline/runner/stage"
)

const exportKind = "export"

// An Export keeps a copy of an output outside the cache.
type Export struct {
	// Path is absolute.
	Path string
	From Output
}

var pictureTypes = map[string]string{".svg": "image/svg+xml", ".png": "image/png", ".gif": "image/gif", ".jpg": "image/jpeg", ".jpeg": "image/jpeg"}

// PictureType returns the output's media type if it is a picture, and else nothing.
func (o Output) PictureType() string { return pictureTypes[link.Extension(o.File)] }

// For returns the output to export to a path: this one, if it has or can be given the format of the
// extension. A picture stands for the stage's picture in that format.
func (o Output) For(path string) (Output, error) {
	extension := link.Extension(path)
	if o.File != "" && link.Extension(o.File) == extension {
		return o, nil
	}
	if o.PictureType() == "" {
		if o.File != "" && formats.CheckWritable(path) != nil {
			return o, fmt.Errorf("%s: the name must end as %s does, or in the extension of a table's format", path, o.File)
		}
		return o, formats.CheckWritable(path)
	}
	var offered []string
	for _, sibling := range o.Stage.Outputs {
		if other := (Output{o.Stage, sibling}); other.PictureType() != "" {
			if offered = append(offered, link.Extension(other.File)); link.Extension(other.File) == extension {
				return other, nil
			}
		}
	}
	return o, errors.New(path + ": the name of this picture must end in " + strings.Join(slices.Compact(offered), " or "))
}

// export evaluates an export block.
func (m *module) export(s *symbol, ctx *hcl.EvalContext) cty.Value {
	m.checkNames(s.block.Body, "An export", []string{"from"}, nil)
	value := m.required(s.block, "from", ctx)
	if !value.IsKnown() {
		return cty.DynamicVal
	}
	from, ok := outputOf(value)
	if !ok {
		m.errorf(s.block.Body.Attributes["from"].Expr.Range(), "Invalid value for from",
			"It is one output, such as stage.fit.params, not %s. Choose one instance of a sweep, or collect them.", kindOf(value))
		return cty.DynamicVal
	}
	path := stage.Site{Dir: m.file.dir}.File(s.name).Content.Link.Origin
	from, err := from.For(s.name)
	switch {
	case err != nil:
		m.errorf(s.block.LabelRanges[0], "Unknown format", "Cannot export to %s.", err)
	case slices.ContainsFunc(m.pipeline.Exports, func(other Export) bool { return other.Path == path }):
		m.errorf(s.block.LabelRanges[0], "Duplicate export", "Another export, or another use of this module, writes the same file. Export a module's output from the file that calls it.")
	default:
		m.pipeline.Exports = append(m.pipeline.Exports, Export{path, from})
	}
	return cty.DynamicVal
}
