// Package parallel runs numbered tasks on workers that stay awake between calls.
package parallel

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"
)

// patience is how long an idle worker polls before it sleeps. Waking a sleeper takes about 50 µs,
// which is longer than a small training step, so it must outlast the serial part of a step.
const patience = 300 * time.Microsecond

// A Pool shares tasks between its caller and background workers. One goroutine at a time may use it.
type Pool struct {
	cpus    func() int
	workers []*worker // the caller is workers[0]
	run     func(worker, task int)
	active  atomic.Int64 // how many workers have a share of the current call
	pending atomic.Int64
	closed  atomic.Bool
	failure atomic.Pointer[string]
}

type worker struct {
	// share is the tasks not yet begun: the first in the high half, the end in the low half. A worker
	// gets the same share in every call, and so finds its data in its own cache.
	share  atomic.Uint64
	asleep atomic.Bool
	wake   chan struct{}
	_      [104]byte // keeps two workers off one cache line
}

// NewPool returns a pool that uses cpus() threads, which it asks again at every Run.
func NewPool(cpus func() int) *Pool {
	p := &Pool{cpus: cpus, workers: make([]*worker, runtime.GOMAXPROCS(0))}
	for i := range p.workers {
		p.workers[i] = &worker{}
	}
	return p
}

// Workers bounds the worker numbers that Run passes on.
func (p *Pool) Workers() int { return len(p.workers) }

// Run calls run for every task from 0 to tasks-1 and waits for them. Calls with the same worker
// number never overlap, so it can index scratch memory; no result may depend on it.
func (p *Pool) Run(tasks int, run func(worker, task int)) {
	n := min(p.cpus(), len(p.workers), tasks)
	if n <= 1 {
		for task := range tasks {
			run(0, task)
		}
		return
	}
	p.run = run
	p.pending.Store(int64(tasks))
	p.active.Store(int64(n))
	for i, w := range p.workers[:n] {
		w.share.Store(uint64(i*tasks/n)<<32 | uint64((i+1)*tasks/n))
		if i > 0 {
			p.rouse(i)
		}
	}
	p.drain(0)
	for wait := (spinner{}); p.pending.Load() > 0; {
		if !wait.spin() {
			time.Sleep(patience / 4)
		}
	}
	if failure := p.failure.Swap(nil); failure != nil {
		panic(*failure)
	}
}

// Close stops the workers.
func (p *Pool) Close() {
	p.closed.Store(true)
	for _, w := range p.workers {
		if w.wake != nil {
			close(w.wake)
		}
	}
}

func (p *Pool) rouse(i int) {
	w := p.workers[i]
	if w.wake == nil {
		w.wake = make(chan struct{}, 1)
		go p.serve(i)
	} else if w.asleep.Load() && w.asleep.Swap(false) {
		select {
		case w.wake <- struct{}{}:
		default:
		}
	}
}

func (p *Pool) serve(i int) {
	w := p.workers[i]
	for wait := (spinner{}); !p.closed.Load(); {
		if w.hasWork() {
			p.drain(i)
			wait = spinner{}
		} else if !wait.spin() {
			w.asleep.Store(true)
			if !w.hasWork() {
				<-w.wake
			}
			wait = spinner{}
		}
	}
}

// drain runs the worker's own share and then what is left of the others', so that a worker which
// the system has put aside delays nobody.
func (p *Pool) drain(i int) {
	n := int(p.active.Load())
	for k := range n {
		owner := p.workers[(i+k)%n]
		for task, ok := owner.take(k > 0); ok; task, ok = owner.take(k > 0) {
			p.do(i, task)
		}
	}
}

// do hands a panic to the caller of Run, where it fails one stage instead of the process.
func (p *Pool) do(worker, task int) {
	defer func() {
		if r := recover(); r != nil {
			p.failure.Store(new(fmt.Sprintf("%v\n%s", r, debug.Stack())))
		}
		p.pending.Add(-1)
	}()
	p.run(worker, task)
}

func (w *worker) hasWork() bool {
	share := w.share.Load()
	return uint32(share>>32) < uint32(share)
}

func (w *worker) take(last bool) (task int, ok bool) {
	for {
		share := w.share.Load()
		first, end := uint32(share>>32), uint32(share)
		switch {
		case first >= end:
			return 0, false
		case last && w.share.CompareAndSwap(share, share-1):
			return int(end - 1), true
		case !last && w.share.CompareAndSwap(share, share+1<<32):
			return int(first), true
		}
	}
}

// A spinner bounds a busy wait, reading the clock only now and then.
type spinner struct {
	polls int
	since time.Time
}

func (s *spinner) spin() (patient bool) {
	const pollsPerLook = 4096
	if s.polls++; s.polls%pollsPerLook != 0 {
		return true
	}
	if s.since.IsZero() {
		s.since = time.Now()
	}
	return time.Since(s.since) < patience
}
