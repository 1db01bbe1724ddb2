package schema

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// A Setting is an attribute and its value, as text for people.
type Setting struct{ Name, Value string }

// Settings lists what a job's text sets, without JSON's quotes, and without what is empty.
func Settings(text string) (settings []Setting) {
	for _, line := range lines(text) {
		if value := readable(json.RawMessage(line.value)); !line.head && value != "" {
			settings = append(settings, Setting{line.name, value})
		}
	}
	return settings
}

// wrappers are the keys under which a lone value stands for its object: a single input, and the
// alternatives of the types in package stage.
var wrappers = []string{"", "list", "table", "number", "word"}

func readable(value json.RawMessage) string {
	var text string
	var items []json.RawMessage
	var fields map[string]json.RawMessage
	var parts []string
	switch {
	case json.Unmarshal(value, &text) == nil:
		return strings.TrimSpace(text)
	case json.Unmarshal(value, &items) == nil:
		for _, item := range items {
			parts = append(parts, readable(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case json.Unmarshal(value, &fields) != nil:
		return string(value)
	case len(fields) == 2 && fields["name"] != nil && fields["content"] != nil:
		return readable(fields["name"])
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if len(fields) == 1 && slices.Contains(wrappers, key) {
			return readable(fields[key])
		}
		parts = append(parts, key+" = "+readable(fields[key]))
	}
	return strings.Join(parts, "\n")
}
