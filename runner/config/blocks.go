package config

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty/function"

	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/runner/internal/schema"
)

// The kinds of symbol.
const (
	variableKind = "var"
	localKind    = "local"
	systemKind   = "system"
	stageKind    = "stage"
	moduleKind   = "module"
	outputKind   = "output"
	exportKind   = "export"
	seedKind     = "seed"
)

// readable lists the kinds that begin a reference, as in var.n.
var readable = []string{stageKind, systemKind, variableKind, localKind, moduleKind}

// A Block is a type of block that a pipeline file may hold. Doc is Markdown.
type Block struct {
	Type   string
	Labels []string
	Doc    string
	// Attributes leaves out those of a stage's type, a system's equations and a module's variables.
	Attributes []formula.Attribute

	kind string
}

// Header returns the block's form, as in stage "TYPE" "NAME".
func (b Block) Header() string {
	words := []string{b.Type}
	for _, label := range b.Labels {
		words = append(words, `"`+strings.ToUpper(label)+`"`)
	}
	return strings.Join(words, " ")
}

var forEach = formula.Attribute{Name: schema.ForEach, Doc: "Makes a [sweep](#sweeps)"}

// Blocks is the grammar of a pipeline file.
var Blocks = []Block{
	{"variable", []string{"name"}, "A setting from the command line or a calling module. Read as `var.NAME`", []formula.Attribute{
		{Name: "default", Doc: "Its value unless it is set. Without one it must be set"},
		{Name: "type", Doc: "As in Terraform: `number`, `list(string)`"},
		{Name: "description", Doc: "What it is for"},
	}, variableKind},
	{"locals", nil, "Named values, one for each attribute. Read as `local.NAME`", nil, localKind},
	{"system", []string{"name"}, "[Equations](formulas.md), known or with unknowns. Read as `system.NAME`", []formula.Attribute{forEach}, systemKind},
	{"stage", []string{"type", "name"}, "One cached step, with the attributes of its [type](stages.md). Read as `stage.NAME.OUTPUT`, or as `stage.NAME` for its main output", []formula.Attribute{
		forEach,
		{Name: schema.Seed, Doc: "A number or a string that replaces the stage's address in its random stream"},
	}, stageKind},
	{"module", []string{"name"}, "Another pipeline file, whose variables the other attributes set. Read as `module.NAME.OUTPUT`", []formula.Attribute{
		{Name: "source", Doc: "The file's path. Required"},
		forEach,
	}, moduleKind},
	{"output", []string{"name"}, "What a module gives its caller", []formula.Attribute{
		{Name: "value", Doc: "Any value, such as a stage's output. Required"},
		{Name: "description", Doc: "What it is"},
	}, outputKind},
	{"export", []string{"path"}, "Keeps a [copy of an output](exports.md) at that path", []formula.Attribute{
		{Name: "from", Doc: "The output. Required"},
		{Name: schema.ForEach, Doc: "Makes a file for each instance, with its key in place of `" + keyPlaceholder + "` in the path"},
	}, exportKind},
}

func blockOf(blockType string) (Block, bool) {
	at := slices.IndexFunc(Blocks, func(b Block) bool { return b.Type == blockType })
	if at < 0 {
		return Block{}, false
	}
	return Blocks[at], true
}

// attributeNames lists the Attributes of a known type of block.
func attributeNames(blockType string) []string {
	block, _ := blockOf(blockType)
	return formula.Names(block.Attributes)
}

// ResourceAttributes lists what a stage's resources block accepts.
func ResourceAttributes() (attributes []formula.Attribute) {
	for _, field := range resourcesBody().Fields {
		attributes = append(attributes, formula.Attribute{Name: field.Name, Doc: field.Doc})
	}
	return attributes
}

// Functions holds those that a pipeline has besides formula.Families.
var Functions = formula.Family{
	Name: "Sweeps", Doc: "The map of all combinations; see [sweeps](language.md#sweeps)",
	Functions: map[string]function.Function{"grid": grid},
}
