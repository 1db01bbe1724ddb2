package parallel

// PerWorker makes each worker's scratch memory when that worker first asks for it.
func PerWorker[Scratch any](pool *Pool, build func() *Scratch) func(worker int) *Scratch {
	all := make([]*Scratch, pool.Workers())
	return func(worker int) *Scratch {
		if all[worker] == nil {
			all[worker] = build()
		}
		return all[worker]
	}
}
