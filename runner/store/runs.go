package store

import (
	"encoding/json"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A Run records one run of a pipeline. With the records of its keys it is the provenance of each result.
type Run struct {
	// ID is a short name, set on reading.
	ID      string    `json:"id,omitzero"`
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
	Host    string    `json:"host"`
	Build   string    `json:"build"`
	// Targets are the stages that were asked for; none means all.
	Targets []string `json:"targets,omitzero"`
	// Variables holds the value of each variable as HCL.
	Variables map[string]string `json:"variables"`
	// Sources holds the text of the pipeline's files, by path from its folder.
	Sources map[string]string `json:"sources"`
	Stages  []RunStage        `json:"stages"`
}

// A RunStage is what became of one stage in a run.
type RunStage struct {
	Name    string  `json:"name"`
	Type    string  `json:"type"`
	Status  string  `json:"status"`
	Key     Key     `json:"key,omitzero"`
	Seconds float64 `json:"seconds,omitzero"`
	Reason  string  `json:"reason,omitzero"`
	// Text and Error are kept for a failed stage, which has no record.
	Text  string `json:"text,omitzero"`
	Error string `json:"error,omitzero"`
}

// keyOfPath tells files apart by their path from the cache, which survives moving both.
func (s *Store) keyOfPath(path string) Key {
	if relative, err := filepath.Rel(s.root, path); err == nil {
		path = relative
	}
	return KeyOf(path)
}

func (s *Store) runDir(pipeline string) string {
	return filepath.Join(s.root, runsDir, s.keyOfPath(pipeline).String())
}

// SaveRun records a run of the pipeline at an absolute path. One that computed nothing and used the
// same settings and results as the last only marks that as used.
func (s *Store) SaveRun(pipeline string, run *Run, computed bool) error {
	dir, ending := s.runDir(pipeline), "-"+run.fingerprint()+".json"
	if names := runNames(dir); !computed && len(names) > 0 && strings.HasSuffix(names[0], ending) {
		s.use(filepath.Join(dir, names[0]))
		return nil
	}
	// The time has a fixed width, so names sort by it.
	return writeSealed(s, filepath.Join(dir, s.session.now().UTC().Format("20060102T150405.000000")+ending), run)
}

func (r *Run) fingerprint() string {
	text, _ := json.Marshal(r.Variables)
	for _, stage := range r.Stages {
		text = append(append(text, stage.Name...), stage.Key[:]...)
		text = append(text, stage.Error...)
	}
	return KeyOf(string(text)).String()[:16]
}

// runNames lists a folder of runs, newest first.
func runNames(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var names []string
	for _, entry := range slices.Backward(entries) {
		names = append(names, entry.Name())
	}
	return names
}

// Runs reads the runs of a pipeline, newest first. It passes over damaged ones.
func (s *Store) Runs(pipeline string) iter.Seq[*Run] {
	return func(yield func(*Run) bool) {
		dir := s.runDir(pipeline)
		for _, name := range runNames(dir) {
			if run, err := readSealed[Run](filepath.Join(dir, name)); err == nil {
				if run.ID = KeyOf(name).String()[:8]; !yield(run) {
					return
				}
			}
		}
	}
}
