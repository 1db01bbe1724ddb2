package store

import (
	"os"
	"path/filepath"

	"github.com/driftline/driftline/formats"
)

// A job's checkpoints lie in a folder of its own, each named by its hash. Any of them leads to the
// same result, so it does not matter which of two writers wins.
func (s *Store) checkpointDir(key Key) string {
	return filepath.Join(s.root, checkpointsDir, key.String())
}

// SaveCheckpoint replaces a job's checkpoint with a new one.
func (s *Store) SaveCheckpoint(key Key, state *formats.Table) error {
	pending, err := s.WriteTable(state)
	if err != nil {
		return err
	}
	dir := s.checkpointDir(key)
	older, _ := os.ReadDir(dir)
	if err := s.publish(pending.draft, filepath.Join(dir, string(pending.Object))); err != nil {
		return err
	}
	for _, entry := range older {
		if Object(entry.Name()) != pending.Object {
			os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	return nil
}

// Checkpoint returns a good checkpoint of the job, or nil.
func (s *Store) Checkpoint(key Key) *formats.Table {
	dir := s.checkpointDir(key)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path, object := filepath.Join(dir, entry.Name()), Object(entry.Name())
		if !object.valid() {
			continue
		}
		s.use(path)
		if checkFile(path, object) == nil {
			state, _ := formats.ReadFile(path)
			return state
		}
	}
	return nil
}

// HasCheckpoint says whether the job was interrupted after a checkpoint, without reading it.
func (s *Store) HasCheckpoint(key Key) bool {
	entries, _ := os.ReadDir(s.checkpointDir(key))
	return len(entries) > 0
}

// DropCheckpoints makes the job start from its beginning.
func (s *Store) DropCheckpoints(key Key) { os.RemoveAll(s.checkpointDir(key)) }
