// Package replace writes users' files through a rename, so that a full disk or a kill cannot cost one.
package replace

import (
	"bufio"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// File gives a file new content, or makes it. It follows a symbolic link and keeps the permissions.
// If content fails, nothing changes.
func File(path string, content func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	draft, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".driftline-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	if info, err := os.Stat(path); err == nil {
		if err := draft.Chmod(info.Mode()); err != nil {
			return err
		}
	}
	buffer := bufio.NewWriter(draft)
	if err := content(buffer); err != nil {
		return err
	}
	if err := errors.Join(buffer.Flush(), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
