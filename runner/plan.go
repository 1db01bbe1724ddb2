package runner

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/runner/config"
	"github.com/driftline/driftline/runner/internal/schema"
	"github.com/driftline/driftline/runner/store"
)

// Plan says what Run would do, and why. It changes nothing.
func Plan(pipeline *config.Pipeline, options Options) (*Report, error) {
	w, err := openWalk(pipeline, options)
	if err != nil {
		return nil, err
	}
	w.connect(options, false)
	w.plan()
	return w.report(), nil
}

// openWalk returns a walk that only reads the cache.
func openWalk(pipeline *config.Pipeline, options Options) (*walk, error) {
	w, err := newWalk(pipeline, options)
	if err != nil {
		return nil, err
	}
	w.store, err = store.Open(options.cacheOf(pipeline.Path))
	return w, err
}

func (w *walk) plan() {
	w.traverse(func(n *node) func() {
		n.reset()
		n.result.Status = WillRun
		if err := w.writeText(n); err != nil {
			n.result.Reason = err.Error()
		} else if blocker := w.blocker(n); blocker == nil {
			w.lookUp(n)
		} else if n.forced {
			n.result.Reason = errForced.Error()
		} else {
			changes, _ := w.changes(n)
			n.result.Status, n.result.Reason = Waits, summarize(append([]string{"after " + blocker.Address}, changes...))
		}
		return nil
	})
}

var errForced = errors.New("forced")

// lookUp keys a node whose text is complete, and settles it or gives the reason why it must run.
func (w *walk) lookUp(n *node) (hit bool) {
	n.result.Key = store.KeyOf(n.text)
	miss := errForced
	if !n.forced {
		var record *store.Record
		if record, miss = w.store.Find(n.result.Key); w.recordsSuffice && errors.Is(miss, store.ErrBorrowed) {
			record, miss = w.store.Record(n.result.Key)
		}
		if miss == nil {
			w.settle(n, Cached, record)
			return true
		}
	}
	n.result.Reason = miss.Error()
	if errors.Is(miss, store.ErrAbsent) {
		switch changes, known := w.changes(n); {
		case !known:
			n.result.Reason = "new"
		case len(changes) > 0:
			n.result.Reason = summarize(changes)
		}
	}
	if w.store.HasCheckpoint(n.result.Key) {
		n.result.Reason += "; resumes from a checkpoint"
	}
	return false
}

func summarize(changes []string) string {
	const most = 5
	if len(changes) > most {
		changes = append(changes[:most:most], fmt.Sprintf("and %d more", len(changes)-most))
	}
	return strings.Join(changes, "; ")
}

// history holds the key of each stage's last result. It is read only if a stage must be explained.
type history struct {
	once sync.Once
	keys map[string]store.Key
}

// recentRuns is how far back a stage's last result is looked for.
const recentRuns = 20

// changes compares a node's text with that of its last result, if it is known to have had one.
func (w *walk) changes(n *node) (changes []string, known bool) {
	w.history.once.Do(w.readHistory)
	key, known := w.history.keys[n.Address]
	if !known {
		return nil, false
	}
	record, err := w.store.Record(key)
	if err != nil {
		return nil, true
	}
	return schema.Changes(record.Text, n.text), true
}

func (w *walk) readHistory() {
	keys, runs := map[string]store.Key{}, 0
	for run := range w.store.Runs(w.pipeline.Path) {
		for _, s := range run.Stages {
			if _, newer := keys[s.Name]; !newer && hasResult(s) && w.byAddress[s.Name] != nil {
				keys[s.Name] = s.Key
			}
		}
		if runs++; runs == recentRuns || len(keys) == len(w.nodes) {
			break
		}
	}
	w.history.keys = keys
}

func hasResult(s store.RunStage) bool { return s.Status == string(Ran) || s.Status == string(Cached) }

// ErrStale says that an output is not in the cache for the pipeline as it now stands.
var ErrStale = errors.New("not up to date")

// An Artifact is an up-to-date output in the cache, or in the remote until it is first read.
type Artifact struct {
	store  *store.Store
	output store.Output
}

// Locate finds STAGE or STAGE.OUTPUT in the cache, and runs nothing. Of the options it uses Cache,
// Remote and Log.
func Locate(pipeline *config.Pipeline, name string, options Options) (*Artifact, error) {
	wanted, err := pipeline.Find(name)
	if err != nil {
		return nil, err
	}
	w, err := openWalk(pipeline, Options{Cache: options.Cache, Targets: []string{wanted.Stage.Address}})
	if err != nil {
		return nil, err
	}
	w.connect(options, true)
	w.recordsSuffice = true
	w.plan()
	n := w.byAddress[wanted.Stage.Address]
	if n.result.Record == nil {
		return nil, fmt.Errorf("stage %s is %w (%s)", n.Address, ErrStale, n.result.Reason)
	}
	output, err := n.output(wanted.Name)
	if err != nil {
		return nil, err
	}
	if !w.store.Obtainable(output) {
		return nil, fmt.Errorf("%s.%s %w", n.Address, output.Name, store.ErrBorrowed)
	}
	return &Artifact{w.store, output}, nil
}

// Path returns the file, checked against its hash. It must not be changed. If it is damaged, the
// error is store.ErrDamaged and the next run rebuilds it.
func (a *Artifact) Path() (string, error) { return a.store.File(a.output.Object) }

// Table reads the file, with the same check as Path.
func (a *Artifact) Table() (*formats.Table, error) {
	return readContent(a.store, contentOf(a.output))
}
