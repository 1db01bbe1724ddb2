package runner

import (
	"cmp"
	"context"
	"errors"

	"go.uber.org/zap"

	"github.com/driftline/driftline/runner/config"
	"github.com/driftline/driftline/runner/store"
)

func (o Options) connection() store.Connection {
	return store.Connection{Remote: o.Remote, Log: cmp.Or(o.Log, zap.NewNop())}
}

// connect lets the walk take hits from the remote, if there is one, and go on without it if it fails.
func (w *walk) connect(options Options, keepRecords bool) {
	if options.Remote == nil {
		return
	}
	c := options.connection()
	c.KeepRecords = keepRecords
	c.Lost = func(err error) { c.Log.Warn(err.Error() + ". Going on with the local cache alone") }
	w.store.Connect(c)
}

// fetchInputs downloads what a stage will read, before it takes a CPU or goes to another host.
func (r *run) fetchInputs(n *node) error {
	objects := make([]store.Object, len(n.Links))
	for i, l := range n.Links {
		objects[i] = store.Object(l.Object)
	}
	err := r.store.Fetch(r.admitting, objects)
	if errors.Is(err, context.Canceled) {
		return errNotStarted
	}
	return err
}

// prefetch downloads in parallel some objects that will be read in turn. Reading them reports any failure.
func (w *walk) prefetch(ctx context.Context, objects []store.Object) { _ = w.store.Fetch(ctx, objects) }

// A Transfer copies results between the cache and the remote of some options.
type Transfer struct {
	// Pipeline limits it to the results of the options' targets and all that they need, as the pipeline
	// now stands. If it is nil, every result is copied, and the options must name the cache.
	Pipeline *config.Pipeline
	Options
}

// Push uploads the results that the remote lacks, or with Force all.
func (t Transfer) Push(ctx context.Context) (store.Tally, error) {
	cache, err := store.Open(t.cache())
	if err != nil {
		return store.Tally{}, err
	}
	keys, unknown, err := t.keys(cache, cache.Keys)
	if err != nil {
		return store.Tally{}, err
	}
	c := t.connection()
	c.Writing = true
	cache.Connect(c)
	tally, err := cache.Push(ctx, keys, t.Force)
	tally.Missing += unknown
	return tally, err
}

// Pull downloads results with all their objects, so that they can be used without the remote.
func (t Transfer) Pull(ctx context.Context) (store.Tally, error) {
	cache, err := store.Begin(t.cache())
	if err != nil {
		return store.Tally{}, err
	}
	defer cache.Close()
	c := t.connection()
	c.KeepRecords = true
	cache.Connect(c)
	keys, unknown, err := t.keys(cache, cache.RemoteKeys)
	if err != nil {
		return store.Tally{}, err
	}
	tally, err := cache.Pull(ctx, keys)
	tally.Missing += unknown
	return tally, err
}

func (t Transfer) cache() string {
	if t.Pipeline == nil {
		return t.Cache
	}
	return t.cacheOf(t.Pipeline.Path)
}

// keys returns the results to copy, and the number of stages that have none.
func (t Transfer) keys(cache *store.Store, all func() ([]store.Key, error)) (keys []store.Key, unknown int, err error) {
	if t.Pipeline == nil {
		keys, err = all()
		return keys, 0, err
	}
	w, err := newWalk(t.Pipeline, Options{Targets: t.Targets})
	if err != nil {
		return nil, 0, err
	}
	w.store, w.recordsSuffice = cache, true
	w.plan()
	seen := map[store.Key]bool{}
	for _, n := range w.nodes {
		if n.result.Record == nil {
			unknown++
		} else if !seen[n.result.Key] {
			keys, seen[n.result.Key] = append(keys, n.result.Key), true
		}
	}
	return keys, unknown, nil
}
