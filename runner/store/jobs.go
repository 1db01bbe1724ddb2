package store

import (
	"os"
	"path/filepath"
	"strconv"
)

// JobsDir returns the folder, which need not exist, for the files of this user's cluster jobs.
func (s *Store) JobsDir() string { return filepath.Join(s.root, "jobs", strconv.Itoa(os.Getuid())) }

// CheckpointName tells one checkpoint of a job from another, without reading it. It is empty if there is none.
func (s *Store) CheckpointName(key Key) string {
	entries, _ := os.ReadDir(s.checkpointDir(key))
	if len(entries) == 0 {
		return ""
	}
	return entries[0].Name()
}
