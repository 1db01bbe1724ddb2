package runner

import (
	"strings"

	"github.com/driftline/driftline/runner/internal/schema"
	"github.com/driftline/driftline/runner/stage"
)

// A Reference documents a stage type, from its declaration.
type Reference struct {
	Name       string  `json:"name"`
	Doc        string  `json:"doc"`
	Random     bool    `json:"random"`
	Attributes []Entry `json:"attributes"`
	// Outputs has the main one first. It is empty if the settings declare them.
	Outputs []Entry `json:"outputs"`
}

// An Entry documents an attribute, a block or an output. What is in a block is named BLOCK.NAME.
type Entry struct {
	Name string `json:"name"`
	// Takes says which values are allowed.
	Takes    string `json:"takes,omitzero"`
	Required bool   `json:"required,omitzero"`
	Default  string `json:"default,omitzero"`
	Doc      string `json:"doc"`
}

// Describe documents a stage type, or says what is wrong with its declaration.
func Describe(t stage.Type) (*Reference, error) {
	declared, err := schema.Of(t)
	if err != nil {
		return nil, err
	}
	reference := &Reference{Name: t.Name, Doc: strings.Join(strings.Fields(t.Doc), " "), Random: t.Random, Attributes: entries(declared.Body, "")}
	if _, declares := t.New().(stage.Declarer); !declares {
		for _, output := range declared.Outputs {
			reference.Outputs = append(reference.Outputs, Entry{Name: output.Name, Doc: output.Doc})
		}
	}
	return reference, nil
}

func entries(body *schema.Body, prefix string) []Entry {
	var all []Entry
	for _, f := range body.Fields {
		entry := Entry{Name: prefix + f.Name, Takes: f.Takes(), Required: f.Required, Default: f.DefaultText, Doc: f.Doc}
		switch f.Role {
		case schema.Attribute:
			all = append(all, entry)
		case schema.Label:
			entry.Name, entry.Required = strings.TrimSuffix(prefix, ".")+` "`+strings.ToUpper(f.Name)+`"`, true
			all = append(all, entry)
		case schema.Block:
			all = append(append(all, entry), entries(f.Body, entry.Name+".")...)
		}
	}
	return all
}
