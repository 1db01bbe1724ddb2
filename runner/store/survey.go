package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A file is one file of the store, as a walk found it.
type file struct {
	path string
	size int64
	used time.Time
}

func (f file) object() Object { return Object(filepath.Base(f.path)) }

// key reads the key that a record or a log is named by.
func (f file) key() (key Key, ok bool) {
	name, _, _ := strings.Cut(filepath.Base(f.path), ".")
	err := key.UnmarshalText([]byte(name))
	return key, err == nil
}

// list walks one folder of the store. Files may vanish meanwhile.
func (s *Store) list(folder string) ([]file, error) {
	var files []file
	err := filepath.WalkDir(filepath.Join(s.root, folder), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil {
				files = append(files, file{path, info.Size(), info.ModTime()})
			}
		}
		return unlessGone(err)
	})
	return files, err
}

// names lists the files under one folder by their own names.
func (s *Store) names(folder string) ([]string, error) {
	files, err := s.list(folder)
	names := make([]string, len(files))
	for i, f := range files {
		names[i] = filepath.Base(f.path)
	}
	return names, err
}

func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Usage counts the files of one kind.
type Usage struct {
	Kind  string `json:"kind"`
	Files int    `json:"files"`
	Bytes int64  `json:"bytes"`
}

// kept lists the folders that outlive a run.
var kept = []string{recordsDir, objectsDir, logsDir, checkpointsDir, runsDir, memosDir}

// Usage counts what the store holds.
func (s *Store) Usage() ([]Usage, error) {
	var all []Usage
	for _, folder := range kept {
		files, err := s.list(folder)
		if err != nil {
			return nil, err
		}
		usage := Usage{Kind: folder, Files: len(files)}
		for _, f := range files {
			usage.Bytes += f.size
		}
		all = append(all, usage)
	}
	return all, nil
}

// Verify checks every file against its hash, and every record for its objects. It removes what
// fails, so that the next run rebuilds it, and returns those paths and the number checked.
func (s *Store) Verify(ctx context.Context) (checked int, damaged []string, err error) {
	content := func(f file) error {
		if !f.object().valid() {
			return ErrDamaged
		}
		return checkFile(f.path, f.object())
	}
	checks := []struct {
		folder string
		check  func(file) error
	}{
		{objectsDir, content},
		{checkpointsDir, content},
		{recordsDir, s.verifyRecord},
		{runsDir, func(f file) error { _, err := readSealed[Run](f.path); return err }},
		{memosDir, func(f file) error { _, err := readSealed[memo](f.path); return err }},
	}
	for _, kind := range checks {
		files, err := s.list(kind.folder)
		if err != nil {
			return checked, damaged, err
		}
		for _, f := range files {
			checked++
			err := kind.check(f)
			if errors.Is(err, ErrDamaged) {
				damaged = append(damaged, f.path)
				err = os.Remove(f.path)
			}
			if err := errors.Join(unlessGone(err), ctx.Err()); err != nil {
				return checked, damaged, err
			}
		}
	}
	return checked, damaged, nil
}

func (s *Store) verifyRecord(f file) error {
	key, ok := f.key()
	if !ok {
		return ErrDamaged
	}
	if _, err := s.Lookup(key); !errors.Is(err, ErrAbsent) && !errors.Is(err, ErrBorrowed) {
		return err
	}
	return nil
}
