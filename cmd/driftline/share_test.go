//go:build unix

package main

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/driftline/driftline/runner"
)

// crowd starts eight projects on one cache, with collectors running beside them, and returns how
// often the stage that they share was computed. That stage ends only once all eight have begun.
func crowd(t *testing.T, launcher ...string) (computed int) {
	home := newProject(t, study)
	clean := home.results(home.run("--cache", "clean"))
	cache := "--cache=" + home.path("cache")
	home.run(cache, `paths["1"]`)
	launch := func(p project, args ...string) *process {
		line := slices.Concat(launcher, []string{binary}, args)
		return p.start(line[0], line[1:]...)
	}

	var runs []*process
	var projects []project
	for range 8 {
		p := newProject(t, study)
		p.write("shared.hcl", `
module "study" { source = "p.hcl" }
stage "command" "shared" {
  env     = { HERE = "`+home.dir+`" }
  run     = ["sh", "-c", "echo >> $HERE/count; until [ -e $HERE/go ]; do sleep 0.01; done; echo done > out.txt"]
  outputs = { out = "out.txt" }
}`)
		projects, runs = append(projects, p), append(runs, launch(p, "run", "shared.hcl", cache, "--json", "--jobs=2", "--log-level=debug"))
	}
	stop := make(chan struct{})
	var collectors sync.WaitGroup
	for _, flags := range [][]string{{}, {"--max-size=0"}} {
		collectors.Go(func() {
			for {
				collector := launch(home, append([]string{"cache", "gc", cache}, flags...)...)
				if err := collector.Wait(); err != nil {
					t.Errorf("gc: %v\n%s", err, home.read(collector.stderr))
				}
				select {
				case <-stop:
					return
				default:
				}
			}
		})
	}
	for i, p := range projects {
		p.awaitText(runs[i].stderr, " ")
	}
	home.write("go", "")
	for i, p := range projects {
		if report := p.reportOf(runs[i]); report.Count(runner.Ran)+report.Count(runner.Cached) != 11 {
			t.Errorf("run %d left stages out", i)
		}
	}
	close(stop)
	collectors.Wait()

	home.driftline("cache", "verify", cache)
	home.sameResults(home.run(cache), clean)
	return strings.Count(home.read("count"), "\n")
}

func TestEightRunsShareACache(t *testing.T) {
	t.Parallel()
	if computed := crowd(t); computed != 1 {
		t.Errorf("the shared stage was computed %d times", computed)
	}
}

func TestCollectorSparesALiveRun(t *testing.T) {
	t.Parallel()
	p := newProject(t, gated+`
stage "command" "old" {
  run     = ["sh", "-c", "echo old > out.txt"]
  outputs = { out = "out.txt" }
}
stage "command" "unused" {
  run     = ["sh", "-c", "echo unused > out.txt"]
  outputs = { out = "out.txt" }
}
stage "command" "last" {
  inputs  = { a = stage.old, b = stage.gate }
  run     = ["cp", input.a, "out.txt"]
  outputs = { out = "out.txt" }
}`)
	p.write("early.txt", "")
	here := "--var=here=" + p.dir
	p.run(here, "old", "unused")
	live := p.startRun(here, "last", "--log-level=debug")
	p.awaitText("begun", "begun")
	p.awaitText(live.stderr, "old cached")
	if said := p.driftline("cache", "gc", "--max-size=0", "--older-than=0s"); !strings.Contains(said, "1 live run") {
		t.Errorf("gc said: %s", said)
	}
	p.write("go", "")
	if got := strings.Join(ran(p.reportOf(live)), " "); got != "gate last" {
		t.Errorf("the live run ran %s", got)
	}
	if got := strings.Join(ran(p.run(here)), " "); got != "unused" {
		t.Errorf("the next run ran %q, want the evicted stage", got)
	}
}
