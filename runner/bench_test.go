package runner_test

import (
	"testing"

	"github.com/driftline/driftline/runner"
	"github.com/driftline/driftline/runner/config"
	"github.com/driftline/driftline/runner/stage"
	"github.com/driftline/driftline/stages/command"
)

// runChains loads and runs 1,000 command stages in 100 chains.
func runChains(b *testing.B, cache string, want runner.Status) {
	pipeline, err := runner.Load("../testdata/bench/runner/chains.hcl", config.Options{Types: []stage.Type{command.Command}})
	if err != nil {
		b.Fatal(err)
	}
	report, err := runner.Run(b.Context(), pipeline, runner.Options{Cache: cache})
	if err != nil || report.Count(want) != 1000 {
		b.Fatalf("%v, with %d stages %s", err, report.Count(want), want)
	}
}

func BenchmarkAllToRun(b *testing.B) {
	for b.Loop() {
		runChains(b, b.TempDir(), runner.Ran)
	}
}

func BenchmarkNothingToDo(b *testing.B) {
	cache := b.TempDir()
	runChains(b, cache, runner.Ran)
	for b.Loop() {
		runChains(b, cache, runner.Cached)
	}
}
