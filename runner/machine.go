package runner

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/driftline/driftline/runner/config"
)

// A machine shares CPUs and memory between stages. Each running stage holds one CPU, or as many as
// its resources ask for, and the idle ones are lent to the stages that did not ask.
type machine struct {
	cpus, memory    int64
	freeCPUs        *semaphore.Weighted
	freeMemory      *semaphore.Weighted
	freeSeats       *semaphore.Weighted
	share           atomic.Int64
	mutex           sync.Mutex
	held, borrowers int64
	shown           map[*seat]time.Time
}

// spareSeats is how many stages may wait for the disk while others have their CPUs. Syncs that
// overlap share one journal commit.
const spareSeats = 8

func newMachine(cpus int, memory int64) *machine {
	return &machine{
		cpus: int64(cpus), memory: memory, shown: map[*seat]time.Time{},
		freeCPUs:   semaphore.NewWeighted(int64(cpus)),
		freeMemory: semaphore.NewWeighted(memory),
		freeSeats:  semaphore.NewWeighted(int64(cpus) + spareSeats),
	}
}

// A seat is one stage's place on the machine.
type seat struct {
	machine      *machine
	stage        *config.Stage
	cpus, memory int64
	// yield gives the CPUs back, once.
	yield func()

	done, total atomic.Int64
	loss        atomic.Uint64
}

// admit waits for room. A stage that asks for more than there is gets all there is.
func (m *machine) admit(ctx context.Context, stage *config.Stage) (*seat, error) {
	s := &seat{machine: m, stage: stage, cpus: min(max(int64(stage.Resources.CPUs), 1), m.cpus), memory: min(stage.Resources.Memory, m.memory)}
	if err := m.freeSeats.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	if err := m.freeMemory.Acquire(ctx, s.memory); err != nil {
		m.freeSeats.Release(1)
		return nil, err
	}
	if err := m.freeCPUs.Acquire(ctx, s.cpus); err != nil {
		m.freeMemory.Release(s.memory)
		m.freeSeats.Release(1)
		return nil, err
	}
	s.count(1)
	s.yield = sync.OnceFunc(func() {
		s.count(-1)
		m.freeCPUs.Release(s.cpus)
	})
	s.progress(0, 0, math.NaN())
	return s, nil
}

func (s *seat) count(sign int64) {
	m := s.machine
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.held += sign * s.cpus
	if s.stage.Resources.CPUs == 0 {
		m.borrowers += sign
	}
	m.share.Store(min(1+(m.cpus-m.held)/max(m.borrowers, 1), int64(runtime.GOMAXPROCS(0))))
}

func (s *seat) share() int {
	if s.stage.Resources.CPUs > 0 {
		return int(s.cpus)
	}
	return int(s.machine.share.Load())
}

func (s *seat) leave() {
	s.yield()
	m := s.machine
	m.freeMemory.Release(s.memory)
	m.freeSeats.Release(1)
	m.mutex.Lock()
	defer m.mutex.Unlock()
	delete(m.shown, s)
}

// Progress is the state of a running stage.
type Progress struct {
	Stage   string
	Started time.Time
	// Total is 0 if the stage does not count its steps.
	Done, Total int
	// Loss is NaN if the stage has none.
	Loss float64
}

func (s *seat) progress(done, total int, loss float64) {
	s.done.Store(int64(done))
	s.total.Store(int64(total))
	s.loss.Store(math.Float64bits(loss))
}

// show adds the stage to those that are reported.
func (s *seat) show() {
	s.machine.mutex.Lock()
	defer s.machine.mutex.Unlock()
	s.machine.shown[s] = time.Now()
}

// report calls to with the running stages, oldest first, until stop is called.
func (m *machine) report(to func([]Progress)) (stop func()) {
	stopping := make(chan struct{})
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for ticks := time.Tick(100 * time.Millisecond); ; {
			select {
			case <-ticks:
				to(m.running())
			case <-stopping:
				return
			}
		}
	})
	return func() {
		close(stopping)
		reporter.Wait()
	}
}

func (m *machine) running() []Progress {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	var running []Progress
	for s, started := range m.shown {
		running = append(running, Progress{s.stage.Address, started, int(s.done.Load()), int(s.total.Load()), math.Float64frombits(s.loss.Load())})
	}
	slices.SortFunc(running, func(a, b Progress) int { return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.Stage, b.Stage)) })
	return running
}
