package store

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/driftline/driftline/runner/internal/link"
	"github.com/driftline/driftline/runner/internal/replace"
)

// receiptsDir is never collected: without its receipt, an export counts as someone else's file.
const receiptsDir = "exports"

// A receipt says what was last exported to a path.
type receipt struct {
	Source  string `json:"source"`
	Written Object `json:"written"`
}

// The reasons for leaving a file alone.
var (
	ErrForeign = errors.New("it exists, and this cache has no record of writing it")
	ErrEdited  = errors.New("it has been edited since it was exported")
	errSame    = errors.New("the same content")
)

// Export writes a file outside the store, at an absolute path, and says whether that changed it. Unless told
// to overwrite, it replaces only what it wrote itself. Source, if not empty, identifies the content, which
// then is not made again while the file stays as it was written.
func (s *Store) Export(path, source string, overwrite bool, content func(io.Writer) error) (written bool, err error) {
	extension := link.Extension(path)
	found, err := s.Identify(path, extension)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	receiptPath := filepath.Join(s.root, receiptsDir, s.keyOfPath(path).String()+".json")
	var refusal error
	switch last, _ := readSealed[receipt](receiptPath); {
	case found == nil:
	case last != nil && last.Written == found.Object:
		if source != "" && last.Source == source {
			return false, nil
		}
	case overwrite:
	case last == nil:
		refusal = ErrForeign
	default:
		refusal = ErrEdited
	}

	fresh := receipt{Source: source}
	hashed := func(w io.Writer) error {
		hash := newContentHash()
		err := content(io.MultiWriter(w, hash))
		if fresh.Written = objectOf(hash, extension); err == nil && found != nil && found.Object == fresh.Written {
			return errSame
		}
		return err
	}
	if refusal != nil {
		// A file that already has the right bytes is no conflict, though it does not become ours.
		if err := hashed(io.Discard); err == nil {
			return false, refusal
		} else if !errors.Is(err, errSame) {
			return false, err
		}
		return false, nil
	}
	err = inFolder(path, func() error {
		return replace.File(path, func(w io.Writer) error {
			if err := hashed(w); err != nil || overwrite {
				return err
			}
			return stillAsFound(path, found)
		})
	})
	if err != nil && !errors.Is(err, errSame) {
		return false, err
	}
	return err == nil, writeSealed(s, receiptPath, &fresh)
}

// stillAsFound notices a file that was made or edited while its replacement was being written.
func stillAsFound(path string, found *Outside) error {
	if found != nil {
		return found.Unchanged()
	}
	if _, err := os.Lstat(path); err == nil {
		return ErrForeign
	}
	return nil
}
