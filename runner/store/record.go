package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"
)

// A Record is the result of a job.
type Record struct {
	// Text is the job, whose hash is the record's key.
	Text    string   `json:"text"`
	Outputs []Output `json:"outputs"`
	// Logged says that the job left a transcript; see LogPath.
	Logged bool `json:"logged,omitzero"`
	// Borrowed says that the record came from a remote, which may still hold its objects alone.
	Borrowed bool `json:"borrowed,omitzero"`

	Finished time.Time `json:"finished"`
	Seconds  float64   `json:"seconds"`
	Host     string    `json:"host"`
	Build    string    `json:"build"`
}

// An Output is one object of a record.
type Output struct {
	Name   string `json:"name"`
	Object Object `json:"object"`
	Size   int64  `json:"size"`
	// Meta amends the metadata of a raw file.
	Meta map[string]string `json:"meta,omitempty"`
	// Summary is the head of a small table as text, so that printing it reads no object.
	Summary string `json:"summary,omitzero"`
}

// Output finds an output by name.
func (r *Record) Output(name string) (Output, bool) {
	for _, output := range r.Outputs {
		if output.Name == name {
			return output, true
		}
	}
	return Output{}, false
}

// ErrAbsent is the plain miss: the store has no record under the key.
var ErrAbsent = errors.New("not in the cache")

// ErrBorrowed is the miss of a record whose objects have not all been downloaded.
var ErrBorrowed = errors.New("was left in a remote cache")

func (s *Store) recordPath(key Key) string { return s.fanned(recordsDir, key.String()+".json") }

// Lookup returns the record of a key if its objects are all there. Any error is a miss, and says why.
func (s *Store) Lookup(key Key) (*Record, error) {
	// Stamping comes first: a collector then either sees the stamp or has already taken the record.
	s.use(s.recordPath(key))
	record, err := s.Record(key)
	if err != nil {
		return nil, err
	}
	for _, output := range record.Outputs {
		switch {
		case s.Has(output):
		case record.Borrowed:
			return nil, fmt.Errorf("its output %s %w", output.Name, ErrBorrowed)
		default:
			return nil, fmt.Errorf("its cached output %s is %w", output.Name, ErrDamaged)
		}
	}
	return record, nil
}

// Record returns the record of a key, whatever became of its objects.
func (s *Store) Record(key Key) (*Record, error) {
	record, err := readSealed[Record](s.recordPath(key))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, ErrAbsent
	case errors.Is(err, ErrDamaged), err == nil && !record.validFor(key):
		return nil, fmt.Errorf("its record is %w", ErrDamaged)
	}
	return record, err
}

func (r *Record) validFor(key Key) bool {
	for _, output := range r.Outputs {
		if !output.Object.valid() {
			return false
		}
	}
	return KeyOf(r.Text) == key
}

// Save writes a record, whose objects must be committed, and drops the job's checkpoints.
func (s *Store) Save(record *Record) error {
	key := KeyOf(record.Text)
	if err := writeSealed(s, s.recordPath(key), record); err != nil {
		return err
	}
	s.DropCheckpoints(key)
	return nil
}

// LogPath returns where the transcript of a job's last attempt lies, if it left one.
func (s *Store) LogPath(key Key) string { return s.fanned(logsDir, key.String()+".log") }

// A Log collects a job's transcript. It makes no file until something is written.
type Log struct {
	store *Store
	key   Key
	draft draft
	// err is the last failure to write, for Close to report.
	err error
}

// NewLog starts the transcript of a job. Close must follow.
func (s *Store) NewLog(key Key) *Log { return &Log{store: s, key: key} }

func (l *Log) Write(text []byte) (n int, err error) {
	if l.draft.File == nil {
		l.draft, err = l.store.newDraft()
	}
	if err == nil {
		n, err = l.draft.Write(text)
	}
	l.err = cmp.Or(err, l.err)
	return n, err
}

// Close puts the transcript at LogPath, and says whether there was any.
func (l *Log) Close() (kept bool, err error) {
	if l.draft.File == nil {
		os.Remove(l.store.LogPath(l.key))
		return false, l.err
	}
	err = l.store.publish(l.draft, l.store.LogPath(l.key))
	return err == nil, cmp.Or(err, l.err)
}
