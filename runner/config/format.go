package config

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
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
		err = replace(path, formatted)
	}
	return differs, err
}

// replace goes through a rename, so that a full disk or a kill cannot cost the user a file.
func replace(path string, text []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".fmt")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(text)
	if err := errors.Join(err, draft.Chmod(info.Mode()), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
