// Package runner loads a pipeline, plans it and brings it up to date. It knows no stage type by
// name: a program gives it the types that it wants, its own among them.
package runner

import (
	"cmp"
	"math"
	"path/filepath"
	"runtime/debug"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"go.uber.org/zap"

	"github.com/driftline/driftline/runner/config"
	"github.com/driftline/driftline/runner/store"
)

// DefaultCache is the name of the cache's folder beside a pipeline.
const DefaultCache = ".driftline"

// Options say how to run or plan a pipeline. The zero value does all of it, silently.
type Options struct {
	// Cache is the cache's folder, by default DefaultCache beside the pipeline.
	Cache string
	// Remote, if not nil, is a shared cache to take hits from. Only Transfer.Push writes to it.
	Remote store.Remote
	// Targets names the stages that are wanted, by default all. See config.Pipeline.Select.
	Targets []string
	// Force reruns the targets even if they are cached.
	Force bool
	// KeepGoing runs all that does not depend on a failed stage. Otherwise a failure lets the
	// running stages finish, and starts no more.
	KeepGoing bool
	// Overwrite lets an export replace a file that Driftline did not write, or that was edited since.
	Overwrite bool
	// Jobs is the number of CPUs to use, by default all.
	Jobs int
	// Slurm, if not nil, makes the stages of Heavy types jobs of a cluster.
	Slurm *Slurm
	Log   *zap.Logger
	// Progress is called several times a second, from one goroutine, with the running stages.
	Progress func(running []Progress)
}

func (o Options) cacheOf(pipeline string) string {
	return cmp.Or(o.Cache, filepath.Join(filepath.Dir(pipeline), DefaultCache))
}

// A Status says what became of a stage, or in a plan what would.
type Status string

// The statuses. Cached is in both runs and plans.
const (
	Ran     Status = "ran"
	Cached  Status = "cached"
	Failed  Status = "failed"
	Skipped Status = "skipped"
	WillRun Status = "will_run"
	// Waits says that it depends on what an upstream stage turns out to produce.
	Waits Status = "waits"
)

// A Report lists the targets and all that they need, each after the stages that it reads.
type Report struct {
	Stages []*Result `json:"stages"`
	// Exports lists, after a run, the export blocks whose stages have a result.
	Exports []Exported `json:"exports,omitzero"`
}

// Count returns the number of stages with a status.
func (r *Report) Count(status Status) int {
	count := 0
	for _, result := range r.Stages {
		if result.Status == status {
			count++
		}
	}
	return count
}

// A Result is the outcome of one stage.
type Result struct {
	Name    string  `json:"name"`
	Type    string  `json:"type"`
	Status  Status  `json:"status"`
	Seconds float64 `json:"seconds"`
	// Reason says why the stage ran, would run or was skipped.
	Reason string `json:"reason"`
	// Key is zero while an input is unknown.
	Key store.Key `json:"key,omitzero"`
	// Outputs holds the path in the cache of each output, but for those left in the remote.
	Outputs map[string]string `json:"outputs"`
	// Error explains a failure.
	Error string `json:"error,omitzero"`
	// Log is the path of what an outside program printed.
	Log string `json:"log,omitzero"`
	// Record is nil unless the stage ran or was cached.
	Record *store.Record `json:"-"`
}

// Load is config.Load, with this machine's memory as the default limit.
func Load(path string, options config.Options) (*config.Pipeline, error) {
	options.Memory = cmp.Or(options.Memory, machineMemory())
	return config.Load(path, options)
}

var machineMemory = sync.OnceValue(func() int64 {
	least := uint64(math.MaxInt64)
	for _, source := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		if bytes, err := source(); err == nil {
			least = min(least, bytes)
		}
	}
	return int64(least)
})

// Build names this program's version, as records hold it.
var Build = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
})
