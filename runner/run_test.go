package runner_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/runner"
	"github.com/driftline/driftline/runner/config"
	"github.com/driftline/driftline/runner/stage"
)

// A probe is a stage that does what its test says.
type probe struct {
	Name   string                 `attr:"name"`
	Inputs map[string]stage.Input `attr:"inputs,single"`
	run    func(context.Context, *probe, *stage.Env) error
}

func (p *probe) Run(ctx context.Context, env *stage.Env) (stage.Outputs, error) {
	return stage.Outputs{"table": counter(0)}, p.run(ctx, p, env)
}

func counter(n int64) *formats.Table {
	return &formats.Table{Columns: []formats.Column{{Name: "n", Values: formats.Ints{n}}}}
}

// load returns a function that runs a pipeline of probes.
func load(t *testing.T, source string, run func(context.Context, *probe, *stage.Env) error) func(runner.Options) *runner.Report {
	t.Helper()
	path := filepath.Join(t.TempDir(), "p.hcl")
	if err := os.WriteFile(path, []byte(source), 0o666); err != nil {
		t.Fatal(err)
	}
	pipeline, err := runner.Load(path, config.Options{Types: []stage.Type{{
		Name:    "probe",
		Outputs: []stage.Output{{Name: "table"}, {Name: "extra", Optional: true, Doc: "Only on Sundays."}},
		New:     func() stage.Stage { return &probe{run: run} },
	}}})
	if err != nil {
		t.Fatal(err)
	}
	return func(options runner.Options) *runner.Report {
		report, err := runner.Run(t.Context(), pipeline, options)
		if err != nil {
			t.Fatal(err)
		}
		return report
	}
}

func TestCheckpointsAreDueEveryHalfMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var saved []int64
		run := load(t, `stage "probe" "train" {}`, func(_ context.Context, _ *probe, env *stage.Env) error {
			if state := env.Resume(); state != nil {
				saved = append(saved, -state.Column("n").(formats.Ints)[0])
				return nil
			}
			for second := range int64(100) {
				if synctest.Wait(); env.CheckpointDue() {
					saved = append(saved, second)
					if err := env.Checkpoint(counter(second)); err != nil {
						return err
					}
				}
				time.Sleep(time.Second)
			}
			return errors.New("crashed")
		})
		run(runner.Options{})
		run(runner.Options{})
		run(runner.Options{Force: true}) // a result drops its checkpoints
		if want := []int64{30, 60, 90, -90, 30, 60, 90}; !slices.Equal(saved, want) {
			t.Errorf("saved and resumed at %v, want %v", saved, want)
		}
	})
}

func TestJobsBoundTheCPUs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mutex sync.Mutex
		busy, most, shares := 0, 0, map[string]int{}
		run := load(t, `
stage "probe" "small" {
  for_each = range(7)
  name     = each.key
}
stage "probe" "wide" {
  name = "wide"
  resources { cpus = 2 }
}
stage "probe" "alone" {
  name   = "alone"
  inputs = merge(stage.small, { wide = stage.wide })
}`, func(_ context.Context, p *probe, env *stage.Env) error {
			time.Sleep(time.Millisecond)
			mutex.Lock()
			share := env.CPUs()
			busy += share
			most, shares[p.Name] = max(most, busy), share
			mutex.Unlock()
			time.Sleep(time.Second)
			mutex.Lock()
			defer mutex.Unlock()
			busy -= share
			return nil
		})
		run(runner.Options{Jobs: 3})
		if most != 3 || shares["wide"] != 2 || shares["alone"] != min(3, runtime.GOMAXPROCS(0)) {
			t.Errorf("at most %d CPUs were busy, with the shares %v", most, shares)
		}
	})
}

func TestFailuresAreExplained(t *testing.T) {
	run := load(t, `
stage "probe" "fine" {}
stage "probe" "optional" { inputs = stage.fine.extra }
stage "probe" "panics" { name = "panics" }
stage "probe" "problem" { name = "problem" }`, func(_ context.Context, p *probe, _ *stage.Env) error {
		switch p.Name {
		case "panics":
			panic("oops")
		case "problem":
			return stage.Problem{Attribute: "name", Summary: "Bad name", Remedy: "Choose another."}
		}
		return nil
	})
	want := map[string]string{
		"optional": "has no output extra with these settings. Only on Sundays.",
		"panics":   "has a bug: oops",
		"problem":  `5: stage "probe" "problem" { name = "problem" }`,
	}
	for _, result := range run(runner.Options{KeepGoing: true}).Stages {
		if !strings.Contains(result.Error, want[result.Name]) || (result.Status == runner.Ran) != (result.Name == "fine") {
			t.Errorf("%s %s: %s", result.Name, result.Status, result.Error)
		}
	}
}

func TestAFailureStartsNothingMore(t *testing.T) {
	run := load(t, "stage \"probe\" \"many\" {\n for_each = range(50)\n name = each.key\n}", func(context.Context, *probe, *stage.Env) error {
		return errors.New("no")
	})
	if report := run(runner.Options{Jobs: 1}); report.Count(runner.Failed) != 1 || report.Count(runner.Skipped) != 49 {
		t.Errorf("%d failed and %d were skipped", report.Count(runner.Failed), report.Count(runner.Skipped))
	}
}
