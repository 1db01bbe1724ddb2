package config

import (
	"bytes"
	"io"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/driftline/driftline/runner/internal/replace"
)

// Format says whether a file is not in the standard layout, and if asked rewrites it. A syntax
// error is an *Error.
func Format(path string, rewrite bool) (differs bool, err error) {
	l, err := newLoader(path, nil)
	if err != nil {
		return false, err
	}
	if l.parse(path, hcl.Range{}); l.err() != nil {
		return false, l.err()
	}
	text := l.pipeline.files[path].Bytes
	formatted := hclwrite.Format(text)
	if differs = !bytes.Equal(text, formatted); differs && rewrite {
		err = replace.File(path, func(w io.Writer) error {
			_, err := w.Write(formatted)
			return err
		})
	}
	return differs, err
}
