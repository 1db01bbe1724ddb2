package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/driftline/driftline/formats"
)

// ErrDamaged says that a file of the store is missing, or is not what its hash promises.
var ErrDamaged = errors.New("missing or damaged")

// Path returns where an object lies, unchecked. The name must come from this package.
func (s *Store) Path(object Object) string { return s.fanned(objectsDir, string(object)) }

// open downloads an object if Find left it in the remote.
func (s *Store) open(object Object) (*os.File, error) {
	if err := s.fetch(context.Background(), object); err != nil {
		return nil, err
	}
	return s.openHere(object)
}

// openHere checks an object against its hash. If it is damaged it is removed, so that
// its record misses.
func (s *Store) openHere(object Object) (*os.File, error) {
	if !object.valid() {
		return nil, object.misnamed()
	}
	path := s.Path(object)
	file, err := openChecked(path, object)
	if errors.Is(err, ErrDamaged) {
		os.Remove(path)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	return nil, fmt.Errorf("%s is %w", path, ErrDamaged)
}

// Table reads an object in the format of its extension, or removes it and returns ErrDamaged.
func (s *Store) Table(object Object) (*formats.Table, error) {
	if err := s.fetch(context.Background(), object); err != nil {
		return nil, err
	}
	if !object.valid() {
		return nil, object.misnamed()
	}
	// The check takes as long as the reading, so the two run together. The readers trust no bytes.
	checked := make(chan error, 1)
	go func() {
		_, err := s.File(object)
		checked <- err
	}()
	table, err := formats.ReadFile(s.Path(object))
	if damage := <-checked; damage != nil {
		return nil, damage
	}
	return table, err
}

func (o Object) misnamed() error { return fmt.Errorf("%q is not the name of an object", o) }

// File returns the path of an object, or removes it and returns ErrDamaged.
func (s *Store) File(object Object) (string, error) {
	if s.justIngested(object) {
		return s.Path(object), nil
	}
	file, err := s.open(object)
	if err != nil {
		return "", err
	}
	return file.Name(), file.Close()
}

func openChecked(path string, object Object) (*os.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	found, err := hashOf(file, object.extension())
	if err != nil || found != object {
		file.Close()
		return nil, cmp.Or(err, ErrDamaged)
	}
	return file, nil
}

func checkFile(path string, object Object) error {
	file, err := openChecked(path, object)
	if err != nil {
		return err
	}
	return file.Close()
}

func hashFile(path, extension string) (Object, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return hashOf(file, extension)
}

func hashOf(file *os.File, extension string) (Object, error) {
	hash, buffer := newContentHash(), blocks.Get().(*block)
	defer blocks.Put(buffer)
	// The wrapper hides the file's own way to copy, which would ignore the buffer.
	_, err := io.CopyBuffer(hash, struct{ io.Reader }{file}, buffer[:])
	return objectOf(hash, extension), err
}

// Has says whether an object is here and looks whole. It reads no content unless something else has
// written to the file.
func (s *Store) Has(output Output) bool {
	path := s.Path(output.Object)
	info, err := os.Stat(path)
	if err != nil || info.Size() != output.Size {
		return false
	}
	if stamped(info) {
		return true
	}
	if checkFile(path, output.Object) != nil {
		return false
	}
	s.use(path)
	return true
}
