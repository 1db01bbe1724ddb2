package runner

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/sync/semaphore"

	"github.com/driftline/driftline/runner/config"
	"github.com/driftline/driftline/runner/slurm"
	"github.com/driftline/driftline/runner/store"
)

// Slurm says how stages become jobs. Its Worker must be this same executable, with arguments that
// make it call Work. The nodes must see it and the cache at the same paths as this host does.
type Slurm struct {
	slurm.Options
	// MaxJobs bounds the jobs that the run has in the queue, waiting or running.
	MaxJobs int
	// ResultWait is how long the files of a job that has ended may take to appear on this host.
	ResultWait time.Duration
}

// A cluster is the executor that runs each stage in a Slurm job.
type cluster struct {
	queue      *slurm.Queue
	room       *semaphore.Weighted
	resultWait time.Duration
	build      string
}

func openCluster(ctx, admitting context.Context, options Slurm, cache *store.Store, log *zap.Logger) (*cluster, error) {
	if options.MaxJobs < 1 {
		return nil, errors.New("the limit on jobs in the queue must be at least 1")
	}
	build, err := executableHash()
	if err = cmp.Or(options.Check(), err); err != nil {
		return nil, err
	}
	return &cluster{
		queue: slurm.Open(ctx, admitting, cache.JobsDir(), options.Options, log.Named("slurm")),
		room:  semaphore.NewWeighted(int64(options.MaxJobs)), resultWait: options.ResultWait, build: build,
	}, nil
}

func (c *cluster) close() { c.queue.Close() }

// A place is one stage's place in the queue, which a series of jobs may take.
type place struct {
	*cluster
	shape slurm.Shape
}

func (c *cluster) admit(ctx context.Context, stage *config.Stage) (slot, error) {
	shape := slurm.Shape{Kind: stage.Type(), CPUs: stage.Resources.CPUs, Time: stage.Resources.Time}
	if stage.Resources.MemoryWritten {
		shape.Memory = stage.Resources.Memory
	}
	return place{c, shape}, c.room.Acquire(ctx, 1)
}

func (p place) leave() { p.room.Release(1) }

// mostSetbacks gives up on a stage whose jobs keep losing their nodes before they save anything.
const mostSetbacks = 5

func (p place) execute(ctx context.Context, t *task) (record *store.Record, err error) {
	order, err := json.Marshal(ticket{Build: p.build, Type: t.schema.Name, Text: t.text, Cache: []byte(t.store.Dir()), Dir: []byte(t.dir)})
	if err != nil {
		return nil, err
	}
	var older *store.Record
	if t.forced {
		older, _ = t.store.Record(t.key)
	}
	for setbacks := 0; ; {
		a := &attempt{task: t, job: p.queue.Ask(p.shape, order), older: older}
		a.follow()
		a.awaitFiles(ctx, p.resultWait)
		if a.status.Advanced {
			setbacks = 0
		} else {
			setbacks++
		}
		again, err := a.judge(setbacks < mostSetbacks)
		if a.seen.Files != "" {
			a.seen.Files.Remove()
		}
		if !again {
			if err != nil {
				t.failing(err)
			}
			return a.record, err
		}
	}
}

// An attempt is one job for a task.
type attempt struct {
	*task
	job *slurm.Job
	// older is the record that a forced stage is to replace.
	older  *store.Record
	seen   slurm.Sighting
	status status
	record *store.Record
	// relayed counts the bytes of the job's log that have been passed on.
	relayed int64
}

// follow shows the job's progress until it has left the queue.
func (a *attempt) follow() {
	defer a.gauge.hide()
	stop := every(statusEvery, func() {
		if a.seen = a.job.Seen(); a.seen.State == slurm.Pending {
			a.gauge.hide()
		} else if a.read() {
			a.gauge.set(a.status.Done, a.status.Total, math.Float64frombits(a.status.Loss))
			a.gauge.show()
		}
	})
	<-a.job.Ended
	stop()
	a.seen = a.job.Seen()
}

// read takes in what the worker has written, and says whether there is a status.
func (a *attempt) read() bool {
	a.relay()
	now, err := readJSON[status](a.seen.Files.Status())
	if err == nil {
		a.status = now
	}
	return err == nil
}

// relay logs the worker's new lines, each at its own level.
func (a *attempt) relay() {
	file, err := os.Open(a.seen.Files.Log())
	if err != nil {
		return
	}
	defer file.Close()
	text, _ := io.ReadAll(io.NewSectionReader(file, a.relayed, 1<<20)) // the rest is read next time
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	a.relayed += int64(len(text))
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		word, message, _ := strings.Cut(line, " ")
		if level, err := zapcore.ParseLevel(word); err == nil && word == level.CapitalString() && level <= zap.ErrorLevel {
			a.log.Log(level, message)
		} else {
			a.log.Debug(line)
		}
	}
}

// awaitFiles waits for what the job wrote, which a network file system may show late and in any order.
func (a *attempt) awaitFiles(ctx context.Context, most time.Duration) {
	if a.seen.Files == "" {
		return
	}
	const firstPause, longestPause = 50 * time.Millisecond, 2 * time.Second
	ctx, cancel := context.WithTimeout(ctx, most)
	defer cancel()
	for pause := firstPause; !a.arrived() && ctx.Err() == nil; pause = min(2*pause, longestPause) {
		if pause == 16*firstPause {
			a.log.Info(fmt.Sprintf("%s has ended, and its files have up to %s to appear", a.name(), most))
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

// arrived says whether all is there that can be expected.
func (a *attempt) arrived() bool {
	a.read()
	if record, err := a.store.Lookup(a.key); err == nil && (a.older == nil || !record.Finished.Equal(a.older.Finished)) {
		a.record, a.logged = record, record.Logged
		return true
	}
	switch {
	case a.job.Err != nil, a.job.Leftover && a.older != nil:
		return true
	case a.status.Outcome == erred && a.status.Logged:
		_, err := os.Stat(a.store.LogPath(a.key))
		return err == nil
	case a.status.Outcome == "":
		// In the other states Slurm has ended the job itself, and the worker may have had no last word.
		return a.seen.State != slurm.Completed && a.seen.State != slurm.Failed && a.seen.State != slurm.Gone
	}
	return a.status.Outcome != succeeded
}

func (a *attempt) name() string {
	if a.seen.Node == "" {
		return "job " + a.seen.ID
	}
	return "job " + a.seen.ID + " on " + a.seen.Node
}

// judge says whether the stage goes on in another job, or else why it has no record.
func (a *attempt) judge(patient bool) (again bool, err error) {
	state := a.seen.State
	// Slurm signals a stage's programs too, so its word on the end counts for more than their error.
	evicted := state == slurm.Preempted || state == slurm.NodeFailed || state == slurm.BootFailed
	late := state == slurm.Timeout || a.status.Outcome == stopped
	switch {
	case a.record != nil:
		a.log.Debug("ran as " + a.name())
		return false, nil
	case errors.Is(a.job.Err, slurm.ErrWithdrawn):
		return false, errNotStarted
	case a.job.Err != nil:
		return false, a.job.Err
	case a.job.Leftover:
		return true, nil
	case state == slurm.Cancelled:
		return false, a.failure("was cancelled from outside this run")
	case state == slurm.OutOfMemory:
		return false, a.failure("ran out of memory. Raise memory in the stage's resources")
	case evicted && !patient:
		return false, a.failure(fmt.Sprintf("ended as %s, and %d jobs in a row have now saved nothing", state, mostSetbacks))
	case evicted:
		a.log.Info(fmt.Sprintf("%s ended as %s, and the stage continues in a new job", a.name(), state))
		return true, nil
	case late && a.status.Advanced:
		a.log.Info(a.name() + " had to stop, and the stage continues from its checkpoint in a new job")
		return true, nil
	case late:
		return false, a.failure("was stopped with no new checkpoint to continue from. If its time ran out, raise time in the stage's resources")
	case a.status.Outcome == erred:
		a.log.Info(a.name() + " failed")
		a.logged = a.status.Logged
		return false, a.reported()
	case a.status.Outcome == succeeded:
		return false, a.failure("succeeded, but its result did not appear in the cache in time. Run again, or raise --result-wait")
	case state == slurm.Gone:
		return false, a.failure("left the queue with no result. It may have been cancelled while it waited")
	}
	return false, a.failure(fmt.Sprintf("ended as %s with no result. The nodes must see this program and the cache, %s, at the same paths as this host", state, a.store.Dir()))
}

// failure keeps, as the stage's log, that of its program or else that of the job.
func (a *attempt) failure(what string) error {
	if a.logged = a.status.Logged; !a.logged {
		if printed, err := os.Open(a.seen.Files.Log()); err == nil {
			defer printed.Close()
			log := a.store.NewLog(a.key)
			_, _ = io.Copy(log, printed) // Close says whether it was kept
			a.logged, _ = log.Close()
		}
	}
	return errors.New(a.name() + " " + what)
}

// A workerError is an error that crossed from a worker as text.
type workerError struct {
	text  string
	cause error
}

func (e workerError) Error() string { return e.text }
func (e workerError) Unwrap() error { return e.cause }

func (a *attempt) reported() error {
	switch s := a.status; {
	case s.Transient:
		return workerError{"as " + a.name() + " saw it, " + s.Error, store.ErrChanged}
	case s.Problem != nil:
		return workerError{s.Error, *s.Problem}
	default:
		return errors.New(s.Error)
	}
}
