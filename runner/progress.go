package runner

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Progress is the state of a running stage.
type Progress struct {
	Stage   string
	Started time.Time
	// Total is 0 if the stage does not count its steps.
	Done, Total int
	// Loss is NaN if the stage has none.
	Loss float64
}

// A gauge holds one stage's progress.
type gauge struct {
	stage string
	// started is nil while the stage is not running.
	started     atomic.Pointer[time.Time]
	done, total atomic.Int64
	loss        atomic.Uint64
}

func newGauge(stage string) *gauge {
	g := &gauge{stage: stage}
	g.set(0, 0, math.NaN())
	return g
}

func (g *gauge) set(done, total int, loss float64) {
	g.done.Store(int64(done))
	g.total.Store(int64(total))
	g.loss.Store(math.Float64bits(loss))
}

func (g *gauge) get() (done, total int, loss float64) {
	return int(g.done.Load()), int(g.total.Load()), math.Float64frombits(g.loss.Load())
}

func (g *gauge) show() { g.started.CompareAndSwap(nil, new(time.Now())) }
func (g *gauge) hide() { g.started.Store(nil) }

// A board holds the gauges of a run.
type board struct {
	mutex  sync.Mutex
	gauges map[*gauge]bool
}

func (b *board) add(stage string) *gauge {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.gauges == nil {
		b.gauges = map[*gauge]bool{}
	}
	g := newGauge(stage)
	b.gauges[g] = true
	return g
}

func (b *board) remove(g *gauge) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	delete(b.gauges, g)
}

// report calls to with the running stages, oldest first, until stop is called.
func (b *board) report(to func([]Progress)) (stop func()) {
	return every(100*time.Millisecond, func() { to(b.running()) })
}

func (b *board) running() []Progress {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	var running []Progress
	for g := range b.gauges {
		if started := g.started.Load(); started != nil {
			done, total, loss := g.get()
			running = append(running, Progress{g.stage, *started, done, total, loss})
		}
	}
	slices.SortFunc(running, func(a, b Progress) int { return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.Stage, b.Stage)) })
	return running
}

// every calls act from one goroutine until stop is called, which waits for it.
func every(period time.Duration, act func()) (stop func()) {
	stopping := make(chan struct{})
	var actor sync.WaitGroup
	actor.Go(func() {
		for ticks := time.Tick(period); ; {
			select {
			case <-ticks:
				act()
			case <-stopping:
				return
			}
		}
	})
	return func() {
		close(stopping)
		actor.Wait()
	}
}
