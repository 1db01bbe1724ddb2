package slurm

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"
)

// A Queue follows one run's jobs. It works in rounds, each of which calls squeue once, and then
// adopts, submits and cancels whatever is due.
type Queue struct {
	options        Options
	dir            string
	log            *zap.Logger
	ctx, admitting context.Context
	asked          chan *Job
	worker         sync.WaitGroup

	// The rest belongs to the goroutine that does the rounds.
	wishes []*Job
	live   map[Files]*Job
	// reached says that squeue has answered once.
	reached, swept bool
	// busySince is zero while there are no jobs, and stoppedAt until ctx is found cancelled.
	busySince, stoppedAt time.Time
	summary              string
	summaryAt            time.Time
}

// Open starts a queue whose files lie in dir, an absolute path that the nodes share. The end of
// admitting withdraws the jobs that have not begun. The end of ctx, from which admitting must
// derive, cancels all. Slurm is not called until a job is asked for.
func Open(ctx, admitting context.Context, dir string, options Options, log *zap.Logger) *Queue {
	q := &Queue{options: options, dir: dir, log: log, ctx: ctx, admitting: admitting, asked: make(chan *Job), live: map[Files]*Job{}}
	q.worker.Go(q.work)
	return q
}

// Ask returns a job for the ticket: one that is already in Slurm's queue, or else a new one.
func (q *Queue) Ask(shape Shape, ticket []byte) *Job {
	job := &Job{Ended: make(chan struct{}), shape: shape, ticket: ticket}
	job.sighting.Store(&Sighting{State: Pending})
	q.asked <- job
	return job
}

// Close must follow the end of every job.
func (q *Queue) Close() {
	close(q.asked)
	q.worker.Wait()
}

const (
	// gather is the silence after which wishes are taken to be complete, so that a sweep is one array.
	gather = 200 * time.Millisecond
	// The pause between rounds is a tenth of the time that jobs have been in the queue, within these bounds.
	shortestPause, longestPause = 500 * time.Millisecond, 30 * time.Second
	// cancelWait outlasts the 30 s that Slurm by default gives a cancelled job to end.
	cancelWait = 45 * time.Second
	// summaryEvery keeps a changing queue from flooding the log.
	summaryEvery = 5 * time.Second
)

func (q *Queue) work() {
	interrupted, halted := q.ctx.Done(), q.admitting.Done()
	var due, gathered <-chan time.Time
	for {
		select {
		case job, open := <-q.asked:
			if !open {
				return
			}
			// Wishes that keep coming delay a round only so long.
			if len(q.wishes) == 0 {
				due = time.After(10 * gather)
			}
			q.wishes, gathered = append(q.wishes, job), time.After(gather)
			continue
		case <-interrupted:
			interrupted = nil
		case <-halted:
			halted = nil
		case <-gathered:
		case <-due:
		}
		if due, gathered = nil, nil; q.busy() {
			q.round()
		}
		if q.busy() {
			due = time.After(q.pause())
		}
	}
}

func (q *Queue) busy() bool { return len(q.live)+len(q.wishes) > 0 }

func (q *Queue) pause() time.Duration {
	if q.ctx.Err() != nil {
		return shortestPause
	}
	return min(max(time.Since(q.busySince)/10, shortestPause), longestPause)
}

func (q *Queue) round() {
	if q.busySince.IsZero() {
		q.busySince, q.summaryAt = time.Now(), time.Now()
		q.awaitReceipts()
	}
	// This comes first too, since squeue may be slow, and a second Ctrl-C does not wait.
	q.cancelAll()
	listed, err := squeue(q.dir)
	switch {
	case err == nil:
		q.reached = true
		unmet := q.adopt(q.wishes, listed)
		q.wishes = nil
		q.update(listed)
		q.submit(unmet)
		if !q.swept && len(unmet) > 0 {
			q.swept = true
			q.sweep(listed)
		}
		q.cancelAll()
		q.withdraw()
		q.summarize()
	case q.admitting.Err() != nil:
		endAll(q.wishes, ErrWithdrawn)
		q.wishes = nil
	case !q.reached:
		endAll(q.wishes, fmt.Errorf("the cluster does not answer: %w", err))
		q.wishes = nil
	}
	if err != nil && q.busy() {
		// Jobs outlive a restart of the controller.
		q.log.Warn("the cluster does not answer, and will be asked again", zap.Error(err))
	}
	q.abandon()
	if !q.busy() {
		q.busySince = time.Time{}
	}
}

func endAll(jobs []*Job, err error) {
	for _, job := range jobs {
		job.end(err)
	}
}

func (q *Queue) follow(job *Job, seen Sighting) {
	job.sighting.Store(&seen)
	q.live[seen.Files] = job
}

func (q *Queue) update(listed listing) {
	for files, job := range q.live {
		seen := listed.update(job.Seen())
		job.sighting.Store(&seen)
		if seen.State == Running && q.ctx.Err() == nil {
			job.cancelled = false // it began just before it could be withdrawn
		}
		if !seen.State.ended() {
			continue
		}
		delete(q.live, files)
		if job.cancelled && (seen.State == Cancelled || seen.State == Gone) {
			job.end(ErrWithdrawn)
		} else {
			job.end(nil)
		}
	}
}

// cancelAll acts once ctx has ended.
func (q *Queue) cancelAll() {
	if q.ctx.Err() == nil {
		return
	}
	first := q.stoppedAt.IsZero()
	if first {
		q.stoppedAt = time.Now()
	}
	q.cancel(func(job *Job) bool { return first || !job.cancelled })
}

// withdraw acts once admitting has ended.
func (q *Queue) withdraw() {
	if q.admitting.Err() != nil && q.stoppedAt.IsZero() {
		q.cancel(func(job *Job) bool { return job.Seen().State == Pending }, "--state=PENDING")
	}
}

func (q *Queue) cancel(chosen func(*Job) bool, filters ...string) {
	jobs := slices.DeleteFunc(slices.Collect(maps.Values(q.live)), func(job *Job) bool { return !chosen(job) })
	if len(jobs) == 0 {
		return
	}
	q.log.Info("cancelling", zap.Int("jobs", len(jobs)))
	err := scancel(append(filters, idsOf(jobs)...)...)
	if err != nil {
		q.log.Warn("cancelling will be tried again", zap.Error(err))
	}
	for _, job := range jobs {
		job.cancelled = err == nil
	}
}

func idsOf(jobs []*Job) []string {
	ids := make([]string, len(jobs))
	for i, job := range jobs {
		ids[i] = job.Seen().ID
	}
	slices.Sort(ids)
	return ids
}

// abandon stops waiting for cancelled jobs that do not end.
func (q *Queue) abandon() {
	if q.stoppedAt.IsZero() || time.Since(q.stoppedAt) < cancelWait || len(q.live) == 0 {
		return
	}
	jobs := slices.Collect(maps.Values(q.live))
	q.log.Warn("these jobs were not seen to end; make sure with: scancel " + strings.Join(idsOf(jobs), " "))
	endAll(jobs, ErrWithdrawn)
	clear(q.live)
}

// summarize logs how many jobs run, and why the others wait.
func (q *Queue) summarize() {
	waiting, reasons := 0, map[string]bool{}
	for _, job := range q.live {
		if seen := job.Seen(); seen.State == Pending {
			if waiting++; seen.Reason != "" && seen.Reason != "None" {
				reasons[seen.Reason] = true
			}
		}
	}
	summary := fmt.Sprintf("%d running, %d waiting", len(q.live)-waiting, waiting)
	if len(reasons) > 0 {
		summary += " (" + strings.Join(slices.Sorted(maps.Keys(reasons)), ", ") + ")"
	}
	if len(q.live) > 0 && summary != q.summary && time.Since(q.summaryAt) >= summaryEvery {
		q.summary, q.summaryAt = summary, time.Now()
		q.log.Info(summary)
	}
}
