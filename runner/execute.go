package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/runner/config"
	"github.com/driftline/driftline/runner/internal/link"
	"github.com/driftline/driftline/runner/internal/schema"
	"github.com/driftline/driftline/runner/stage"
	"github.com/driftline/driftline/runner/store"
)

// An executor is where stages run: this machine, or a cluster.
type executor interface {
	// admit waits for room.
	admit(ctx context.Context, stage *config.Stage) (slot, error)
}

// A slot is room for one stage.
type slot interface {
	// execute puts the task's record in the store. Its inputs must be there.
	execute(ctx context.Context, t *task) (*store.Record, error)
	leave()
}

// A task is the text of a job, and where to report on it. It does not see the pipeline, so nothing
// outside the key can reach the result.
type task struct {
	store  *store.Store
	schema *schema.Schema
	text   string
	key    store.Key
	// forced says that a record which is already there does not count.
	forced bool
	// dir is where the relative names of pinned files start.
	dir   string
	gauge *gauge
	log   *zap.Logger
	// failing hears of the stage's error before its room goes to another.
	failing func(error)
	// logged is set if the task leaves a log in the store.
	logged bool
}

// An execution computes a task in this process.
type execution struct {
	*task
	cpus func() int
	// computed is called when the CPUs are no longer needed, and checkpointed, if not nil, after each checkpoint.
	computed, checkpointed func()
	// signalLag is how much later than an outside program this process may hear that it must stop.
	signalLag time.Duration
	// due says that the stage should save a checkpoint.
	due atomic.Bool

	declared []stage.Output
	links    []*link.Link
	pinned   []*store.Outside
	// damage is kept apart from the stage's error, which need not wrap it.
	damage atomic.Pointer[error]

	mutex    sync.Mutex
	pending  map[string]*store.Pending
	cleanups []func()
}

func (e *execution) run(ctx context.Context) (*store.Record, error) {
	started := time.Now()
	e.pending = map[string]*store.Pending{}
	defer func() {
		for _, cleanup := range e.cleanups {
			cleanup()
		}
	}()
	transcript := e.store.NewLog(e.key)
	outputs, err := e.compute(ctx, transcript)
	if err != nil {
		e.failing(err)
	}
	e.computed()

	var logErr error
	if e.logged, logErr = transcript.Close(); logErr != nil {
		e.log.Warn("its log is incomplete", zap.Error(logErr))
	}
	if err != nil {
		return nil, err
	}
	for _, output := range outputs {
		if err := e.store.Commit(e.pending[output.Name]); err != nil {
			return nil, unwritable(err)
		}
	}
	record := &store.Record{
		Text: e.text, Outputs: outputs, Logged: e.logged,
		Finished: time.Now(), Seconds: time.Since(started).Seconds(), Host: hostname(), Build: Build(),
	}
	if err := e.store.Save(record); err != nil {
		return nil, unwritable(err)
	}
	return record, nil
}

func unwritable(err error) error { return fmt.Errorf("cannot write to the cache: %w", err) }

// compute is the part that needs a CPU. It leaves the outputs pending.
func (e *execution) compute(ctx context.Context, transcript io.Writer) ([]store.Output, error) {
	job, err := schema.Parse(e.text, e.schema)
	if err != nil {
		return nil, err
	}
	e.declared = job.Schema.OutputsOf(job.Settings)
	if err := e.bind(job.Settings); err != nil {
		return nil, err
	}
	env := &stage.Env{
		Stream: job.Stream, CPUs: e.cpus, Log: e.log, Progress: e.gauge.set,
		Keep: e.keep, Scratch: e.scratch, Transcript: transcript,
	}
	defer e.offerCheckpoints(ctx, env)()
	tables, err := runGuarded(ctx, job.Settings, env)
	if e.signalLag > 0 && slices.ContainsFunc(e.declared, func(o stage.Output) bool { return o.File != "" }) {
		// A program that was told to stop may have ended without an error, and left its files unfinished.
		select {
		case <-ctx.Done():
		case <-time.After(e.signalLag):
		}
	}

	if damage := e.damage.Load(); damage != nil {
		for _, l := range e.links {
			_, _ = l.File() // finds the other damaged inputs, so that one traversal rebuilds them all
		}
		return nil, *damage
	}
	for _, file := range e.pinned {
		if err := file.Unchanged(); err != nil {
			return nil, err
		}
	}
	if err == nil {
		err = ctx.Err() // a stage that was cut short may not have noticed
	}
	if err != nil {
		return nil, err
	}
	return e.encode(tables)
}

func runGuarded(ctx context.Context, settings stage.Stage, env *stage.Env) (tables stage.Outputs, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the stage type has a bug: %v\n\n%s", cause, debug.Stack())
		}
	}()
	return settings.Run(ctx, env)
}

// bind makes the job's inputs and files readable.
func (e *execution) bind(settings stage.Stage) (err error) {
	schema.EachLink(settings, func(l *link.Link, pinned *stage.Pinned) {
		if pinned != nil {
			l.Origin = stage.Site{Dir: e.dir}.File(pinned.Name).Content.Link.Origin
			err = errors.Join(err, e.pin(l))
			return
		}
		e.links = append(e.links, l)
		l.File = sync.OnceValues(func() (string, error) {
			path, err := e.store.File(store.Object(l.Object))
			return path, e.noting(err)
		})
		l.Table = func() (*formats.Table, error) {
			table, err := readContent(e.store, l.Content)
			return table, e.noting(err)
		}
	})
	return err
}

func (e *execution) pin(l *link.Link) error {
	file, err := e.store.Identify(l.Origin, l.Extension)
	if err != nil {
		return err
	}
	if string(file.Object) != l.Object {
		return fmt.Errorf("%s %w", l.Origin, store.ErrChanged)
	}
	e.pinned = append(e.pinned, file)
	return nil
}

func (e *execution) noting(err error) error {
	if errors.Is(err, store.ErrDamaged) {
		e.damage.CompareAndSwap(nil, &err)
	}
	return err
}

func contentOf(output store.Output) link.Content {
	return link.Content{Object: string(output.Object), Meta: output.Meta}
}

func readContent(s *store.Store, content link.Content) (*formats.Table, error) {
	table, err := s.Table(store.Object(content.Object))
	if err == nil {
		content.Amend(table)
	}
	return table, err
}

// checkpointEvery bounds the training that a kill can lose.
const checkpointEvery = 30 * time.Second

func (e *execution) offerCheckpoints(ctx context.Context, env *stage.Env) (stop func() bool) {
	timer := time.AfterFunc(checkpointEvery, func() { e.due.Store(true) })
	env.CheckpointDue = func() bool { return e.due.Load() || ctx.Err() != nil }
	env.Resume = func() *formats.Table {
		state := e.store.Checkpoint(e.key)
		if state != nil {
			e.log.Info("resuming from a checkpoint")
		}
		return state
	}
	env.Checkpoint = func(state *formats.Table) error {
		if err := state.Validate(); err != nil {
			return err
		}
		// The training is worth more than its checkpoint, so a full disk does not end it.
		if err := e.store.SaveCheckpoint(e.key, state); err != nil {
			e.log.Warn("the checkpoint was not saved", zap.Error(err))
		} else if ctx.Err() != nil {
			e.log.Info("saved a checkpoint, which the same command resumes")
		}
		e.due.Store(false)
		timer.Reset(checkpointEvery)
		if e.checkpointed != nil {
			e.checkpointed()
		}
		return nil
	}
	return timer.Stop
}

func (e *execution) scratch() (string, error) {
	dir, remove, err := e.store.Scratch()
	if err != nil {
		return "", unwritable(err)
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.cleanups = append(e.cleanups, remove)
	return dir, nil
}

func (e *execution) keep(name string, content io.Reader) error {
	at := slices.IndexFunc(e.declared, func(o stage.Output) bool { return o.Name == name && o.File != "" })
	if at < 0 {
		return fmt.Errorf("the stage type declares no raw output %q", name)
	}
	pending, err := e.store.Write(link.Extension(e.declared[at].File), func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	})
	return e.hold(name, pending, err)
}

func (e *execution) hold(name string, pending *store.Pending, err error) error {
	if err != nil {
		return fmt.Errorf("output %s: %w", name, unwritable(err))
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.pending[name], e.cleanups = pending, append(e.cleanups, pending.Discard)
	return nil
}

// encode writes the tables, and lists all outputs in the order of their declaration.
func (e *execution) encode(tables stage.Outputs) ([]store.Output, error) {
	for name := range tables {
		if !slices.ContainsFunc(e.declared, func(o stage.Output) bool { return o.Name == name }) {
			return nil, fmt.Errorf("the stage type declares no output %q", name)
		}
	}
	var outputs []store.Output
	for _, declared := range e.declared {
		output := store.Output{Name: declared.Name}
		if table := tables[declared.Name]; table != nil && declared.File != "" {
			output.Meta = table.Meta
		} else if table != nil {
			if err := table.Validate(); err != nil {
				return nil, fmt.Errorf("output %s: %w", declared.Name, err)
			}
			pending, err := e.store.WriteTable(table)
			if err := e.hold(declared.Name, pending, err); err != nil {
				return nil, err
			}
			if declared.Summary {
				output.Summary = summaryOf(table)
			}
		}
		if pending := e.pending[declared.Name]; pending != nil {
			output.Object, output.Size = pending.Object, pending.Size
			outputs = append(outputs, output)
		} else if !declared.Optional {
			return nil, fmt.Errorf("the stage made no output %s", declared.Name)
		}
	}
	return outputs, nil
}
