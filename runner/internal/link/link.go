// Package link holds the runner's side of a stage's inputs and files.
package link

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/driftline/driftline/formats"
)

// TableExtension is the extension of every output that a stage returns as a table.
const TableExtension = ".arrow"

// A Link leads from a setting to content. Loading a pipeline says where the content comes from,
// the scheduler names it, and the executor makes it readable.
type Link struct {
	// Stage is the address of the stage whose Output this is, or empty for an outside file.
	Stage, Output string
	// Origin is the absolute path of an outside file.
	Origin    string
	Extension string
	// Pinned says that the outside file is used where it lies, and not from a copy.
	Pinned bool

	Content

	File  func() (string, error)
	Table func() (*formats.Table, error)
}

// Content is all that a key holds of a link.
type Content struct {
	// Object is the name in the store.
	Object string `json:"object"`
	// Meta amends the metadata of a raw file that is read as a table. An empty value removes its key.
	Meta map[string]string `json:"meta"`
}

// Amend applies Meta to a table that nothing else holds yet.
func (c Content) Amend(table *formats.Table) {
	if table.Meta == nil && c.Meta != nil {
		table.Meta = map[string]string{}
	}
	for key, value := range c.Meta {
		if table.Meta[key] = value; value == "" {
			delete(table.Meta, key)
		}
	}
}

// Outside links to the file at an absolute path.
func Outside(path string) *Link { return &Link{Origin: path, Extension: Extension(path)} }

var plainExtension = regexp.MustCompile(`^\.[a-z0-9]{1,16}$`)

// Extension returns a file's extension in lower case, or nothing if it is unfit for an object's name.
func Extension(path string) string {
	if extension := strings.ToLower(filepath.Ext(path)); plainExtension.MatchString(extension) {
		return extension
	}
	return ""
}

// Marshal writes a link, which may be nil, as JSON.
func Marshal(l *Link) ([]byte, error) {
	if l == nil {
		return []byte("null"), nil
	}
	if len(l.Meta) > 0 {
		return json.Marshal(l.Content)
	}
	return json.Marshal(l.Object)
}

// Unmarshal reverses Marshal.
func Unmarshal(text []byte, l **Link) error {
	var content Content
	if json.Unmarshal(text, &content.Object) != nil {
		if err := json.Unmarshal(text, &content); err != nil {
			return err
		}
	}
	if content.Object != "" {
		*l = &Link{Content: content, Extension: Extension(content.Object)}
	}
	return nil
}
