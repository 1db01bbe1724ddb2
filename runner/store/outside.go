package store

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"
)

// ErrChanged says that an outside file was edited while it was in use.
var ErrChanged = errors.New("changed during the run")

// A Signature changes whenever a file is written, unless that is within one tick of its clock.
type Signature struct {
	Device   uint64 `json:"device"`
	Inode    uint64 `json:"inode"`
	Size     int64  `json:"size"`
	Modified int64  `json:"mtime"`
	// Changed is the ctime, which no program can set. It is zero where there is none.
	Changed int64 `json:"ctime"`
}

// tick is the coarsest clock that a file system has.
const tick = 2 * time.Second

// A memo remembers an outside file's hash.
type memo struct {
	Signature Signature `json:"signature"`
	Object    Object    `json:"object"`
	// Seen is when the signature was first met, on the store's clock.
	Seen time.Time `json:"seen"`
	// Settled says that the file's clock had moved on from its ctime when hashing began, so any
	// later write shows in the signature.
	Settled bool `json:"settled"`
}

// An Outside is a file outside the store, as it was when it was hashed.
type Outside struct {
	Path   string
	Object Object
	memo   memo
}

// Identify hashes the file at an absolute path, or remembers its hash.
func (s *Store) Identify(path, extension string) (*Outside, error) {
	return s.identify(path, extension, false)
}

// IdentifyInput is Identify for a file that a stage reads from the store. New content will most likely be
// ingested next, unless a remote has the result, so it is copied in the same pass.
func (s *Store) IdentifyInput(path, extension string) (*Outside, error) {
	return s.identify(path, extension, !s.Connected())
}

func (s *Store) identify(path, extension string, copyIfNew bool) (*Outside, error) {
	before, err := SignatureOf(path)
	if err != nil {
		return nil, err
	}
	memoPath := filepath.Join(s.root, memosDir, KeyOf(path).String()+".json")
	old, _ := readSealed[memo](memoPath)
	known := old != nil && old.Signature == before && old.Object.valid() && old.Object.extension() == extension
	if known && old.Settled {
		return &Outside{path, old.Object, *old}, nil
	}

	fresh := memo{Signature: before}
	if s.session != nil && before.Changed != 0 {
		fresh.Seen = s.session.now()
		fresh.Settled = known && fresh.Seen.Sub(old.Seen) > tick
		// The ctime can be compared with the store's clock only if they come from one file system.
		if here, err := SignatureOf(s.session.stem + ownerEnding); err == nil && here.Device == before.Device {
			fresh.Settled = fresh.Seen.Sub(time.Unix(0, before.Changed)) > tick
		}
	}
	if isNew := old == nil || old.Signature.Size != before.Size; copyIfNew && isNew && !fresh.Seen.IsZero() {
		fresh.Object, _ = s.copyIn(path, extension) // a full disk must not fail a run that has nothing to do
	}
	if fresh.Object == "" {
		if fresh.Object, err = hashFile(path, extension); err != nil {
			return nil, err
		}
	}
	if after, err := SignatureOf(path); err != nil || after != before {
		return nil, fmt.Errorf("%s %w", path, ErrChanged)
	}
	if !fresh.Seen.IsZero() && (fresh.Settled || !known) {
		_ = writeSealed(s, memoPath, &fresh) // without it the file is only hashed again
	}
	return &Outside{path, fresh.Object, fresh}, nil
}

// Unchanged returns ErrChanged if the file was written since it was hashed.
func (o *Outside) Unchanged() error {
	now, err := SignatureOf(o.Path)
	if err != nil || now != o.memo.Signature || !o.memo.Settled && checkFile(o.Path, o.Object) != nil {
		return fmt.Errorf("%s %w", o.Path, ErrChanged)
	}
	return nil
}

// Ingest copies the file into the store. It returns ErrChanged unless the copy has the same hash.
func (s *Store) Ingest(o *Outside) error {
	if s.justIngested(o.Object) {
		return nil
	}
	if s.reuse(o.Object) {
		s.noteIngested(o.Object)
		return nil
	}
	copied, err := s.copyIn(o.Path, o.Object.extension())
	if err == nil && copied != o.Object {
		return fmt.Errorf("%s %w", o.Path, ErrChanged)
	}
	return err
}

func (s *Store) noteIngested(object Object) {
	if signature, err := SignatureOf(s.Path(object)); err == nil {
		s.ingested.Store(object, signature)
	}
}

// justIngested spares a large outside file another hash, right after the one that brought it in.
func (s *Store) justIngested(object Object) bool {
	then, ok := s.ingested.Load(object)
	if !ok {
		return false
	}
	now, err := SignatureOf(s.Path(object))
	return err == nil && then == now
}

func (s *Store) copyIn(path, extension string) (Object, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	pending, err := s.Write(extension, func(w io.Writer) error {
		_, err := io.Copy(w, file)
		return err
	})
	if err == nil {
		err = s.Commit(pending)
	}
	if err != nil {
		return "", err
	}
	s.noteIngested(pending.Object)
	return pending.Object, nil
}

// SignatureOf looks at a file. It refuses all but regular files, since reading a pipe or a device may never end.
func SignatureOf(path string) (Signature, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Signature{}, err
	}
	if !info.Mode().IsRegular() {
		return Signature{}, fmt.Errorf("%s is not a regular file", path)
	}
	sig := Signature{Size: info.Size(), Modified: info.ModTime().UnixNano()}
	return sig, sig.addInode(path)
}
