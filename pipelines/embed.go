// Package pipelines holds the example pipelines, and two starters for a user's own data.
package pipelines

import (
	"embed"
	"io/fs"
	"strings"
)

//go:embed *.hcl
var files embed.FS

// An Example is one pipeline file.
type Example struct {
	// Name lacks the extension.
	Name string
	Text string
}

// All returns the examples by name.
func All() (examples []Example) {
	names, _ := fs.Glob(files, "*.hcl") // the pattern is sound
	for _, name := range names {
		text, _ := files.ReadFile(name) // an embedded file is always there
		examples = append(examples, Example{strings.TrimSuffix(name, ".hcl"), string(text)})
	}
	return examples
}
