package store

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/runner/internal/link"
)

// A draft is a temporary file on its way into the store. Every file gets there through publish.
type draft struct {
	*os.File
}

func (s *Store) newDraft() (d draft, err error) {
	err = s.session.temporary(func(dir string) (err error) {
		d.File, err = os.CreateTemp(dir, "draft")
		return err
	})
	return d, err
}

// publish gives the draft its final name, or removes it. The folder is not synced: a rename that a
// power cut loses is only a miss.
func (s *Store) publish(d draft, path string) error {
	err := errors.Join(d.Sync(), d.Chmod(s.session.fileMode), d.Close(), s.stamp(d.Name()))
	if err == nil {
		err = inFolder(path, func() error { return os.Rename(d.Name(), path) })
	}
	if err != nil {
		os.Remove(d.Name())
	}
	return err
}

func (d draft) discard() {
	d.Close()
	os.Remove(d.Name())
}

// inFolder calls create, and again after making the folder of path if that was missing.
func inFolder(path string, create func() error) error {
	if err := create(); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return create()
}

// stamp marks a file as used now. The time is a whole millisecond, which a write by any other
// program is all but certain to disturb; see stamped.
func (s *Store) stamp(path string) error {
	now := s.session.now().Truncate(time.Millisecond).Add(time.Millisecond)
	return os.Chtimes(path, now, now)
}

func stamped(info fs.FileInfo) bool { return info.ModTime().Nanosecond()%int(time.Millisecond) == 0 }

// use protects a file from collection while this session lives. Another user's file cannot be
// stamped, which at worst costs a rerun.
func (s *Store) use(path string) {
	if s.session != nil {
		_ = s.stamp(path)
	}
}

// A Pending object has its name, but is not yet in the store.
type Pending struct {
	Object Object
	Size   int64
	draft  draft
}

// Write hashes what content writes into a temporary file. Commit or Discard must follow.
func (s *Store) Write(extension string, content func(io.Writer) error) (*Pending, error) {
	d, err := s.newDraft()
	if err != nil {
		return nil, err
	}
	out := newSpool(d.File)
	if err := cmp.Or(content(out), out.finish()); err != nil {
		d.discard()
		return nil, err
	}
	return &Pending{Object: objectOf(out.hash, extension), Size: out.size, draft: d}, nil
}

// WriteTable is Write for a table.
func (s *Store) WriteTable(table *formats.Table) (*Pending, error) {
	return s.Write(link.TableExtension, func(w io.Writer) error { return formats.WriteArrow(w, table) })
}

// Discard drops the object. After Commit it does nothing.
func (p *Pending) Discard() { p.draft.discard() }

// Commit puts the object in the store.
func (s *Store) Commit(p *Pending) error {
	if s.reuse(p.Object) {
		p.Discard()
		return nil
	}
	return s.publish(p.draft, s.Path(p.Object))
}

// reuse says whether a good copy of the object is there, and protects it.
func (s *Store) reuse(object Object) bool {
	path := s.Path(object)
	return checkFile(path, object) == nil && s.stamp(path) == nil
}

// A sealed file is JSON whose fixed head holds the checksum of its body.
const (
	sealOpen  = `{"sha256":"`
	sealBody  = `","body":`
	sealClose = "}\n"
)

func seal(body []byte) []byte {
	sum := sha256.Sum256(body)
	return bytes.Join([][]byte{[]byte(sealOpen), hex.AppendEncode(nil, sum[:]), []byte(sealBody), body, []byte(sealClose)}, nil)
}

func writeSealed[T any](s *Store, path string, value *T) error {
	body, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.writeFile(path, seal(body))
}

func (s *Store) writeFile(path string, data []byte) error {
	return s.copyFile(path, bytes.NewReader(data))
}

func (s *Store) copyFile(path string, content io.Reader) error {
	d, err := s.newDraft()
	if err != nil {
		return err
	}
	if _, err := io.Copy(d, content); err != nil {
		d.discard()
		return err
	}
	return s.publish(d, path)
}

func readSealed[T any](path string) (*T, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return unseal[T](data)
}

func unseal[T any](data []byte) (*T, error) {
	const head = len(sealOpen) + hashDigits + len(sealBody)
	if len(data) < head+len(sealClose) {
		return nil, ErrDamaged
	}
	body := data[head : len(data)-len(sealClose)]
	if !bytes.Equal(data, seal(body)) {
		return nil, ErrDamaged
	}
	value := new(T)
	if err := json.Unmarshal(body, value); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return value, nil
}
