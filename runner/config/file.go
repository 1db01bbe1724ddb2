package config

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/runner/internal/schema"
)

type symbolName struct{ kind, name string }

func (n symbolName) String() string { return n.kind + "." + n.name }

// A symbol is something that a file declares: a block, or else one expression.
type symbol struct {
	symbolName
	place hcl.Range
	block *hclsyntax.Block
	expr  hcl.Expression
	// references lists the symbols that it reads, each once per mention.
	references []hcl.Traversal
}

// A file is parsed once, however many modules use it.
type file struct {
	// path is as the user would write it, and dir is absolute.
	path, dir string
	info      os.FileInfo
	symbols   []*symbol
	byName    map[symbolName]*symbol
}

func (f *file) names(kind string) []string {
	var names []string
	for _, s := range f.symbols {
		if s.kind == kind {
			names = append(names, s.name)
		}
	}
	return names
}

// file returns the declarations in a file, or nil after reporting why not.
func (l *loader) file(path string, named hcl.Range) *file {
	if f, seen := l.parsed[path]; seen {
		return f
	}
	l.parsed[path] = nil
	body := l.parse(path, named)
	if body == nil {
		return nil
	}
	f := &file{path: path, byName: map[symbolName]*symbol{}}
	f.dir, _ = filepath.Abs(filepath.Dir(path)) // reading has just needed the same
	f.info, _ = os.Stat(path)
	l.parsed[path] = f

	for _, attribute := range body.Attributes {
		if attribute.Name != schema.Seed {
			l.errorf(attribute.NameRange, "Unknown attribute", "Only seed stands outside a block.%s", cmp.Or(
				formula.Suggest(attribute.Name, []string{schema.Seed}), " Name a value in a locals or a variable block."))
		}
	}
	if seed := body.Attributes[schema.Seed]; seed != nil {
		l.declare(f, &symbol{symbolName: symbolName{kind: seedKind}, place: seed.NameRange, expr: seed.Expr})
	}
	for _, block := range body.Blocks {
		blockType, known := blockOf(block.Type)
		switch {
		case !known:
			l.unknownBlock(block)
		case !l.checkLabels(block, blockType.Labels):
		case blockType.kind == localKind:
			l.checkNames(block.Body, "A locals block", slices.Collect(maps.Keys(block.Body.Attributes)), nil)
			for _, local := range attributesOf(block.Body) {
				l.declare(f, &symbol{symbolName: symbolName{localKind, local.Name}, place: local.NameRange, expr: local.Expr})
			}
		default:
			l.declare(f, &symbol{symbolName: symbolName{blockType.kind, block.Labels[len(block.Labels)-1]}, place: block.DefRange(), block: block})
		}
	}
	return f
}

func (l *loader) unknownBlock(block *hclsyntax.Block) {
	var known []string
	for _, b := range Blocks {
		known = append(known, b.Type)
	}
	hint := suggestOrList(block.Type, known)
	if l.types[block.Type] != nil {
		hint = ` Write stage "` + block.Type + `" "NAME" { ... }.`
	}
	l.errorf(block.TypeRange, "Unknown block", "A pipeline file has no block %q.%s", block.Type, hint)
}

func (l *loader) declare(f *file, s *symbol) {
	if first := f.byName[s.symbolName]; first != nil {
		l.errorf(s.place, "Duplicate name", "%s is already declared on line %d. Rename one of them.", s.symbolName, first.place.Start.Line)
		return
	}
	if s.kind != seedKind && s.kind != exportKind && !hclsyntax.ValidIdentifier(s.name) {
		l.errorf(s.place, "Invalid name", "A name starts with a letter, and holds only letters, digits, underscores and dashes.")
	}
	if s.kind == stageKind && (s.name == stageKind || s.name == moduleKind) {
		l.errorf(s.place, "Invalid name", "A stage named %q could not be told apart on the command line. Choose another name.", s.name)
	}
	if s.block != nil {
		s.references = referencesIn(s.block.Body)
	} else {
		s.references = s.expr.Variables()
	}
	f.symbols, f.byName[s.symbolName] = append(f.symbols, s), s
}

func referencesIn(body *hclsyntax.Body) []hcl.Traversal {
	var references []hcl.Traversal
	for _, attribute := range attributesOf(body) {
		references = append(references, attribute.Expr.Variables()...)
	}
	for _, block := range body.Blocks {
		references = append(references, referencesIn(block.Body)...)
	}
	return references
}

// attributesOf lists a body's attributes in the order in which they are written.
func attributesOf(body *hclsyntax.Body) []*hclsyntax.Attribute {
	return slices.SortedFunc(maps.Values(body.Attributes), func(a, b *hclsyntax.Attribute) int {
		return a.SrcRange.Start.Byte - b.SrcRange.Start.Byte
	})
}
