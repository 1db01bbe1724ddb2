package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/driftline/driftline/runner/config"
	"github.com/driftline/driftline/runner/internal/link"
	"github.com/driftline/driftline/runner/internal/schema"
	"github.com/driftline/driftline/runner/stage"
	"github.com/driftline/driftline/runner/store"
)

// A run is a walk that computes what it does not find.
type run struct {
	*walk
	options Options
	log     *zap.Logger
	// heavy runs the stages of Heavy types, and light the others.
	heavy, light executor
	board        board
	// ctx ends running stages, and admitting, which a failure also ends, keeps others from starting.
	ctx           context.Context
	admitting     context.Context
	stopAdmitting func()

	// jobs makes stages with equal keys run once, and ingested copies each outside file once.
	jobs     memo[store.Key, *store.Record]
	ingested memo[string, struct{}]
	// again says that a stage found an input damaged or changed, so the traversal must be repeated.
	again atomic.Bool

	exports []Exported
}

// Run brings the targets up to date. A stage that fails is not an error: see the report. If ctx is
// cancelled, running stages checkpoint and are reported as skipped.
//
// A pipeline may be run again, but not twice at once.
func Run(ctx context.Context, pipeline *config.Pipeline, options Options) (*Report, error) {
	started := time.Now()
	w, err := newWalk(pipeline, options)
	if err != nil {
		return nil, err
	}
	if w.store, err = store.Begin(options.cacheOf(pipeline.Path)); err != nil {
		return nil, err
	}
	defer w.store.Close()
	w.connect(options, true)

	r := &run{walk: w, options: options, ctx: ctx, log: cmp.Or(options.Log, zap.NewNop())}
	r.admitting, r.stopAdmitting = context.WithCancel(ctx)
	defer r.stopAdmitting()
	r.light = newMachine(cmp.Or(max(options.Jobs, 0), runtime.GOMAXPROCS(0)), machineMemory())
	if r.heavy = r.light; options.Slurm != nil {
		cluster, err := openCluster(ctx, r.admitting, *options.Slurm, r.store, r.log)
		if err != nil {
			return nil, err
		}
		defer cluster.close()
		r.heavy = cluster
	}
	if options.Progress != nil {
		defer r.board.report(options.Progress)()
	}

	for r.again.Store(true); r.again.Swap(false); {
		r.jobs, r.ingested = memo[store.Key, *store.Record]{}, memo[string, struct{}]{}
		r.traverse(r.visit)
		r.export()
	}
	r.record(started)
	return &Report{Stages: r.report().Stages, Exports: r.exports}, nil
}

func (r *run) visit(n *node) (slow func()) {
	earlier := n.result
	if earlier.Status == Failed {
		return nil
	}
	n.reset()
	n.result.Status = Skipped
	if blocker := r.blocker(n); blocker != nil {
		n.result.Reason = "needs " + blocker.Address
		return nil
	}
	if err := r.writeText(n); err != nil {
		r.fail(n, err)
		return nil
	}
	if !r.lookUp(n) {
		return func() { r.compute(n) }
	}
	if earlier.Status == Ran && earlier.Key == n.result.Key {
		n.result = earlier
	} else {
		r.log.Named(n.Address).Debug("cached")
	}
	return nil
}

func (r *run) compute(n *node) {
	record, err := r.jobs.get(n.result.Key, func() (*store.Record, error) {
		if err := r.fetchInputs(n); err != nil {
			return nil, err
		}
		return r.claim(n)
	})
	switch {
	case err != nil:
		r.fail(n, err)
	case n.result.Status == Ran:
		r.settle(n, Ran, record)
		r.log.Named(n.Address).Info(fmt.Sprintf("ran in %.2fs (%s)", n.result.Seconds, n.result.Reason))
	default:
		n.result.Reason = ""
		r.settle(n, Cached, record)
	}
	n.forced = n.forced && err != nil
}

// errNotStarted is the outcome of a job that the run's end kept from starting.
var errNotStarted = errors.New("not started")

// claim runs a node's job, unless another process does. It holds no CPU while it waits for one.
func (r *run) claim(n *node) (*store.Record, error) {
	const firstPause, longestPause = 5 * time.Millisecond, 500 * time.Millisecond
	where := r.light
	if n.Job.Schema.Heavy {
		where = r.heavy
	}
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		slot, err := where.admit(r.admitting, n.Stage)
		if err != nil {
			return nil, errNotStarted
		}
		if release, ok := r.store.TryLease(n.result.Key); ok {
			defer slot.leave()
			defer release()
			if record, err := r.store.Lookup(n.result.Key); err == nil && !n.forced {
				return record, nil
			}
			return r.execute(n, slot)
		}
		slot.leave()
		if pause == firstPause {
			r.log.Named(n.Address).Info("waits for another run, which is computing it")
		}
		select {
		case <-time.After(pause):
		case <-r.admitting.Done():
		}
	}
}

func (r *run) execute(n *node, slot slot) (record *store.Record, err error) {
	log := r.log.Named(n.Address)
	log.Debug("running", zap.Stringer("key", n.result.Key))
	started := time.Now()
	schema.EachLink(n.Job.Settings, func(l *link.Link, pinned *stage.Pinned) {
		if l.Stage == "" && pinned == nil && err == nil {
			err = r.ingest(l)
		}
	})
	if err != nil {
		return nil, err
	}
	t := &task{
		store: r.store, schema: n.Job.Schema, text: n.text, key: n.result.Key, forced: n.forced, dir: n.Dir,
		gauge: r.board.add(n.Address), log: log,
	}
	defer r.board.remove(t.gauge)
	t.failing = func(err error) {
		if !r.options.KeepGoing && !transient(err) {
			r.stopAdmitting()
		}
	}
	record, err = slot.execute(r.ctx, t)
	n.result.Seconds = time.Since(started).Seconds()
	if t.logged {
		n.result.Log = r.store.LogPath(n.result.Key)
	}
	if err == nil {
		n.result.Status, n.result.Seconds = Ran, record.Seconds // without the wait in a cluster's queue
	}
	return record, err
}

func (r *run) ingest(l *link.Link) error {
	_, err := r.ingested.get(l.Origin, func() (struct{}, error) {
		file, err := r.identify(l)
		if err == nil {
			err = r.store.Ingest(file)
		}
		return struct{}{}, err
	})
	return err
}

// transient says whether another traversal can cure an error, by rebuilding or rehashing an input.
func transient(err error) bool {
	return errors.Is(err, store.ErrDamaged) || errors.Is(err, store.ErrChanged)
}

// mostAttempts gives up on a file that is being written without pause, or a disk that keeps nothing.
const mostAttempts = 4

func (r *run) fail(n *node, err error) {
	log := r.log.Named(n.Address)
	switch {
	case r.ctx.Err() != nil:
		n.result.Reason = "interrupted"
		return
	case errors.Is(err, errNotStarted):
		n.result.Reason = "another stage failed"
		return
	case transient(err) && n.attempts < mostAttempts:
		n.attempts++
		r.again.Store(true)
		log.Warn("will be tried again", zap.Error(err))
		return
	}
	n.result.Status, n.result.Error = Failed, err.Error()
	if problem, ok := errors.AsType[stage.Problem](err); ok {
		n.result.Error = r.pipeline.Explain(n.Stage, problem)
	}
	if n.result.Log != "" {
		n.result.Error += fmt.Sprintf("\n\nIts log, %s, ends:\n%s", n.result.Log, tail(n.result.Log))
	}
	log.Error("failed")
	if !r.options.KeepGoing {
		r.stopAdmitting()
	}
}

// record saves the run's provenance. The results stand without it, so a failure is only logged.
func (r *run) record(started time.Time) {
	saved := &store.Run{
		Started: started, Seconds: time.Since(started).Seconds(), Host: hostname(), Build: Build(),
		Targets: r.options.Targets, Variables: r.pipeline.Variables, Sources: map[string]string{},
		Stages: make([]store.RunStage, len(r.nodes)),
	}
	for path, text := range r.pipeline.Sources {
		if relative, err := filepath.Rel(filepath.Dir(r.pipeline.Path), path); err == nil {
			path = filepath.ToSlash(relative)
		}
		saved.Sources[path] = text
	}
	computed := false
	for i, n := range r.nodes {
		result := &n.result
		saved.Stages[i] = store.RunStage{
			Name: result.Name, Type: result.Type, Status: string(result.Status), Key: result.Key,
			Seconds: result.Seconds, Reason: result.Reason, Error: result.Error,
		}
		if result.Status == Failed {
			saved.Stages[i].Text = n.text
		}
		computed = computed || result.Seconds > 0
	}
	if err := r.store.SaveRun(r.pipeline.Path, saved, computed); err != nil {
		r.log.Warn("the run was not recorded", zap.Error(err))
	}
}

var hostname = sync.OnceValue(func() string {
	name, _ := os.Hostname()
	return name
})
