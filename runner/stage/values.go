package stage

import (
	"path/filepath"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/runner/internal/link"
)

// An Input is an output of another stage. The key holds the hash of its content.
type Input struct {
	// Link belongs to the runner.
	Link *link.Link
}

// Given says whether the attribute was set.
func (in Input) Given() bool { return in.Link != nil }

// Table reads the input afresh. The caller owns the table, and may change it to save memory.
func (in Input) Table() (*formats.Table, error) { return in.Link.Table() }

// Path returns the input's file in the cache, checked against its hash. It must not be changed.
func (in Input) Path() (string, error) { return in.Link.File() }

// Meta returns the metadata of the input as a table. Only an Arrow file is read to find it, so any
// input may be asked.
func (in Input) Meta() map[string]string {
	if in.Extension() == link.TableExtension {
		if table, err := in.Table(); err == nil {
			return table.Meta
		}
	}
	var amendments formats.Table
	in.Link.Amend(&amendments)
	return amendments.Meta
}

// Extension returns the extension of the input's file, such as ".arrow".
func (in Input) Extension() string { return in.Link.Extension }

// MarshalJSON gives the input's place in a key.
func (in Input) MarshalJSON() ([]byte, error) { return link.Marshal(in.Link) }

// UnmarshalJSON reverses MarshalJSON.
func (in *Input) UnmarshalJSON(text []byte) error { return link.Unmarshal(text, &in.Link) }

// A File is a file outside the cache. The key holds its name and the hash of its content, and the
// stage reads a copy in the cache, so an edit during the run cannot reach the result.
type File struct {
	// Name is the path as the user wrote it.
	Name    string `json:"name"`
	Content Input  `json:"content"`
}

// Path returns a file with the content and the extension of the original. It must not be changed.
func (f File) Path() (string, error) { return f.Content.Path() }

// File returns the File at a path that is absolute or starts at the site.
func (s Site) File(name string) File {
	path := filepath.FromSlash(name)
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.Dir, path)
	}
	return File{Name: name, Content: Input{link.Outside(path)}}
}

// A Pinned file is one that works only where it lies, such as an executable. It is not copied.
// Instead its content is checked before and after the stage, which fails if it has changed.
type Pinned File

// Path returns the absolute path of the original.
func (p Pinned) Path() string { return p.Content.Link.Origin }

// Let is the type of a stage's let attribute. The formulas that use its names hold their meaning.
type Let struct{}

// Times is a list of times, or a table whose times to use.
type Times struct {
	List  []float64 `or:"" json:"list,omitzero"`
	Table Input     `or:"" json:"table,omitzero"`
}

// Given says whether the attribute was set.
func (t Times) Given() bool { return t.List != nil || t.Table.Given() }

// NumberOrWord is a number if Word is empty.
type NumberOrWord struct {
	Number float64 `or:"" json:"number,omitzero"`
	Word   string  `or:"" json:"word,omitzero"`
}

// NumberOrList is a number if List is nil.
type NumberOrList struct {
	Number float64   `or:"" json:"number,omitzero"`
	List   []float64 `or:"" json:"list,omitzero"`
}
