package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/runner/internal/link"
	"github.com/driftline/driftline/runner/internal/schema"
	"github.com/driftline/driftline/runner/stage"
)

// keyPlaceholder stands for each.key in an export's path, since a label cannot be a template.
const keyPlaceholder = "{key}"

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
		if pictureTypes[extension] != "" {
			return o, fmt.Errorf("%s: this output is a table; a plot stage makes a picture of it", path)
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
	m.checkNames(s.block.Body, "An export", attributeNames(s.block.Type), nil)
	label := s.block.LabelRanges[0]
	if swept := s.block.Body.Attributes[schema.ForEach] != nil; swept != strings.Contains(s.name, keyPlaceholder) {
		m.errorf(label, "Invalid path", `An export has both for_each and %s in its path, as in "results/%[1]s.csv", or neither.`, keyPlaceholder)
		return cty.DynamicVal
	}
	return m.expand(s, ctx, func(_ string, ctx *hcl.EvalContext) cty.Value {
		from, ok := m.exportedOutput(s, ctx)
		name := s.name
		if each, swept := ctx.Variables["each"]; swept {
			key := each.GetAttr("key")
			if !key.IsKnown() {
				return cty.DynamicVal
			}
			if !fitsFileName(key.AsString()) {
				m.errorf(label, "Invalid path", "The key %q cannot be part of a file's name. Give for_each a map with other keys.", key.AsString())
				return cty.DynamicVal
			}
			name = strings.ReplaceAll(name, keyPlaceholder, key.AsString())
		}
		if ok {
			m.addExport(from, name, label)
		}
		return cty.DynamicVal
	})
}

// fitsFileName holds if a key keeps a path in its folder, and valid on every system.
func fitsFileName(key string) bool {
	return strings.Trim(key, ".") != "" && !strings.ContainsAny(key, `/\<>:"|?*`) && !strings.ContainsFunc(key, unicode.IsControl)
}

func (m *module) exportedOutput(s *symbol, ctx *hcl.EvalContext) (Output, bool) {
	value := m.required(s.block, "from", ctx)
	from, ok := outputOf(value)
	if !ok && value.IsKnown() {
		m.errorf(s.block.Body.Attributes["from"].Expr.Range(), "Invalid value for from",
			"It is one output, such as stage.fit.params, not %s. Choose one instance of a sweep, collect them, or give this block for_each.", kindOf(value))
	}
	return from, ok
}

func (m *module) addExport(from Output, name string, label hcl.Range) {
	path := stage.Site{Dir: m.file.dir}.File(name).Content.Link.Origin
	from, err := from.For(name)
	switch {
	case err != nil:
		m.errorf(label, "Unknown format", "Cannot export to %s.", err)
	case m.exportPaths[path]:
		m.errorf(label, "Duplicate export", "Another export, or another use of this module, writes the same file. Export a module's output from the file that calls it.")
	default:
		m.pipeline.Exports, m.exportPaths[path] = append(m.pipeline.Exports, Export{path, from}), true
	}
}
