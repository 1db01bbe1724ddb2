package parallel

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestEveryTaskRunsOnceAndWorkersNeverOverlap(t *testing.T) {
	cpus := 1
	pool := NewPool(func() int { return cpus })
	defer pool.Close()
	busy := make([]atomic.Bool, pool.Workers())
	for round := range 3000 {
		cpus = 1 + round%4
		if round%500 == 0 {
			time.Sleep(3 * patience) // lets the workers fall asleep
		}
		counts := make([]int, round%23)
		pool.Run(len(counts), func(worker, task int) {
			if busy[worker].Swap(true) {
				t.Errorf("worker %d runs two tasks at once", worker)
			}
			counts[task]++
			busy[worker].Store(false)
		})
		for task, count := range counts {
			if count != 1 {
				t.Fatalf("round %d: task %d ran %d times", round, task, count)
			}
		}
	}
}

func TestPanicReachesTheCaller(t *testing.T) {
	pool := NewPool(func() int { return 2 })
	defer pool.Close()
	defer func() {
		if r := recover(); !strings.Contains(fmt.Sprint(r), "broken task") {
			t.Errorf("recovered %v", r)
		}
	}()
	pool.Run(8, func(_, task int) {
		if task == 7 {
			panic("broken task")
		}
	})
}
