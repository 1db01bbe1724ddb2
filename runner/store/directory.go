package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// A directory is a remote that is itself a cache, and so is written, verified and collected like one.
type directory struct {
	ctx   context.Context
	cache *Store
}

// Directory returns the remote in a folder. Its transfers end with ctx.
func Directory(ctx context.Context, dir string) (Remote, error) {
	cache, err := Open(dir)
	return directory{ctx, cache}, err
}

func (d directory) String() string { return d.cache.Dir() }

func (d directory) path(name string) string {
	return filepath.Join(d.cache.Dir(), filepath.FromSlash(name))
}

// Reach makes only the last folder of the path, since a missing parent is likely a missing mount.
func (d directory) Reach(writing bool) error {
	if writing {
		if err := os.Mkdir(d.cache.Dir(), 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	info, err := os.Stat(d.cache.Dir())
	if err == nil && !info.IsDir() {
		return errors.New("it is not a folder")
	}
	return err
}

// Stat takes all but a regular file for a missing one, since reading a pipe may never end.
func (d directory) Stat(name string) (Entry, error) {
	info, err := os.Stat(d.path(name))
	if err != nil {
		return Entry{}, err
	}
	if !info.Mode().IsRegular() {
		return Entry{}, fs.ErrNotExist
	}
	return Entry{Size: info.Size(), Version: fmt.Sprint(info.ModTime().UnixNano())}, nil
}

func (d directory) Open(name string) (io.ReadCloser, error) {
	if _, err := d.Stat(name); err != nil {
		return nil, err
	}
	file, err := os.Open(d.path(name))
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{interruptible{d.ctx, file}, file}, nil
}

func (d directory) Put(name string, content *io.SectionReader) error {
	return d.cache.writing(func(w *Store) error { return w.copyFile(d.path(name), interruptible{d.ctx, content}) })
}

func (d directory) List(folder string) ([]string, error) { return d.cache.names(path.Base(folder)) }

// An interruptible reader fails once its context has ended.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(buffer []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(buffer)
}
