package runner

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/driftline/driftline/runner/config"
	"github.com/driftline/driftline/runner/store"
)

// A machine is the executor that runs stages in this process. Each holds one CPU, or as many as its
// resources ask for, and the idle ones are lent to the stages that did not ask.
type machine struct {
	cpus, memory    int64
	freeCPUs        *semaphore.Weighted
	freeMemory      *semaphore.Weighted
	freeSeats       *semaphore.Weighted
	share           atomic.Int64
	mutex           sync.Mutex
	held, borrowers int64
}

// spareSeats is how many stages may wait for the disk while others have their CPUs. Syncs that
// overlap share one journal commit.
const spareSeats = 8

func newMachine(cpus int, memory int64) *machine {
	return &machine{
		cpus: int64(cpus), memory: memory,
		freeCPUs:   semaphore.NewWeighted(int64(cpus)),
		freeMemory: semaphore.NewWeighted(memory),
		freeSeats:  semaphore.NewWeighted(int64(cpus) + spareSeats),
	}
}

// A seat is one stage's place on the machine.
type seat struct {
	machine      *machine
	borrows      bool
	cpus, memory int64
	// yield gives the CPUs back, once.
	yield func()
}

// admit waits for room. A stage that asks for more than there is gets all there is.
func (m *machine) admit(ctx context.Context, stage *config.Stage) (slot, error) {
	s := &seat{machine: m, borrows: stage.Resources.CPUs == 0, cpus: min(max(int64(stage.Resources.CPUs), 1), m.cpus), memory: min(stage.Resources.Memory, m.memory)}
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
	return s, nil
}

func (s *seat) count(sign int64) {
	m := s.machine
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.held += sign * s.cpus
	if s.borrows {
		m.borrowers += sign
	}
	m.share.Store(min(1+(m.cpus-m.held)/max(m.borrowers, 1), int64(runtime.GOMAXPROCS(0))))
}

func (s *seat) share() int {
	if !s.borrows {
		return int(s.cpus)
	}
	return int(s.machine.share.Load())
}

func (s *seat) execute(ctx context.Context, t *task) (*store.Record, error) {
	t.gauge.show()
	return (&execution{task: t, cpus: s.share, computed: s.yield}).run(ctx)
}

func (s *seat) leave() {
	s.yield()
	m := s.machine
	m.freeMemory.Release(s.memory)
	m.freeSeats.Release(1)
}
