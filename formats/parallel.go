package formats

import (
	"cmp"
	"sync"
	"sync/atomic"
)

// inParallel runs numbered tasks on threads that each keep a scratch value. It returns the error of the
// first task by number, so that timing does not choose the message.
func inParallel[Scratch any](tasks, threads int, run func(task int, scratch *Scratch) error) error {
	failures := make([]error, tasks)
	var group sync.WaitGroup
	var next atomic.Int64
	for range min(threads, tasks) {
		group.Go(func() {
			var scratch Scratch
			for task := next.Add(1) - 1; task < int64(tasks); task = next.Add(1) - 1 {
				failures[task] = run(int(task), &scratch)
			}
		})
	}
	group.Wait()
	return cmp.Or(failures...)
}
