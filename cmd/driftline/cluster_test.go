//go:build unix

package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/driftline/driftline/runner"
)

const sweepOfForty = `
system "walk" {
  state     = ["x"]
  drift     = [-x]
  diffusion = [1]
}
stage "simulate" "paths" {
  for_each = range(40)
  system   = system.walk
  initial  = [normal(each.value, 1)]
  paths    = 200
  times    = [0.1, 0.2]
}
stage "collect" "all" {
  inputs = stage.paths
}
stage "command" "copy" {
  inputs  = { table = stage.all }
  run     = ["cp", input.table, output.table]
  outputs = { table = "copy.arrow" }
}
`

// It is not parallel, so that both nodes are free.
func TestSlurmSweep(t *testing.T) {
	l := newLogin(t, sweepOfForty)
	report := l.ends(l.submit(), 0)
	l.counts(report, 42, 0, 0)
	local := l.run("--cache", "local")
	l.sameResults(report, l.results(local))
	if !slices.EqualFunc(report.Stages, local.Stages, func(a, b *runner.Result) bool { return a.Key == b.Key }) {
		t.Error("the keys differ from those of a local run")
	}

	jobs := l.everyJob()
	nodes, arrays := distinct(jobs, func(j queued) string { return j.node }), distinct(jobs, func(j queued) string { return j.array })
	if len(jobs) != 41 || len(nodes) != 2 || len(arrays) != 2 {
		t.Errorf("want 41 jobs, with none for the light stage, in 2 arrays and on 2 nodes: %v", jobs)
	}
	l.counts(l.ends(l.submit(), 0), 0, 0, 0)
	if len(l.everyJob()) != len(jobs) {
		t.Error("the second run submitted a job")
	}
	l.counts(l.ends(l.submit("copy", "--force"), 0), 1, 0, 0)
}

func TestSlurmBoundsItsJobs(t *testing.T) {
	t.Parallel()
	l := newGated(t, 7, 1)
	l.wrap("sbatch", `squeue -h -r -o %Z | grep -cF "$PWD" >> queued; echo "$@" | sed 's/.*--array=0-\([0-9]*\).*/\1/' >> queued`)
	l.write("go", "")
	l.counts(l.ends(l.submit("--max-queued=3"), 0), 7, 0, 0)
	most := 0
	for text, before, last := strings.NewReader(l.read("queued")), 0, 0; text.Len() > 1; {
		_, err := fmt.Fscan(text, &before, &last)
		l.must(err)
		most = max(most, before+last+1)
	}
	if most != 3 {
		t.Errorf("the queue held up to %d jobs, want 3", most)
	}
}

func TestSlurmRequestsAndCredentials(t *testing.T) {
	t.Parallel()
	l := newLogin(t, `
stage "command" "large" {
  run     = ["sh", "-c", "echo > out.txt"]
  outputs = { out = "out.txt" }
  resources {
    cpus   = 2
    memory = "0.5GiB"
    time   = "150s"
  }
}
stage "command" "plain" {
  run     = ["sh", "-c", "env > out.txt"]
  outputs = { out = "out.txt" }
}`)
	const secret, harmless = "a-made-up-secret", "a-made-up-user"
	l.environment = append(l.environment, "AWS_SECRET_ACCESS_KEY="+secret, "SOME_TOKEN="+secret, "LOGNAME="+harmless)
	run := l.submit(held, "--partition=main", "--account=lab", "--sbatch=--comment=two words", "--sbatch=--time=9", "--sbatch=--mem=200M")
	jobs := l.awaitJobs(2, "PENDING")
	want := []string{"main lab 1 200M 9:00 two words", "main lab 2 512M 3:00 two words"}
	if got := distinct(jobs, func(j queued) string { return j.request }); !slices.Equal(got, want) {
		t.Errorf("the jobs ask for %q, want %q", got, want)
	}

	var stored strings.Builder
	for _, dir := range []string{filepath.Join(l.clusterDir, "state"), l.dir} {
		l.must(filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			text, _ := os.ReadFile(path) // the files of other tests' jobs come and go
			stored.Write(text)
			return nil
		}))
	}
	if !strings.Contains(stored.String(), harmless) || strings.Contains(stored.String(), secret) {
		t.Error("Slurm should have stored the harmless variable, and nothing the secret")
	}
	l.release(jobs)
	l.ends(run, 0)
}

func TestSlurmTakesTextAsText(t *testing.T) {
	t.Parallel()
	l := newLogin(t, "")
	odd := "a b'c\"d $(touch $TMPDIR.pwned) `touch $TMPDIR.pwned` %j \\ ;#\u00e9"
	l.environment = append(l.environment, "TMPDIR="+l.path("tmp"))
	l.must(os.Mkdir(l.path("tmp"), 0o777))
	l.must(os.Mkdir(l.path(odd), 0o777))
	l.finish(l.start("cp", binary, odd), 0)
	l.program = l.path(odd + "/driftline")
	l.write(odd+"/"+odd+".txt", "content")
	l.write("p.hcl", fmt.Sprintf(`
stage "command" "echo" {
  for_each = { %q = 1, "two\nlines" = 2 }
  run      = ["sh", "-c", "{ printf %%s \"$0\"; cat \"$1\"; } > out.txt", each.key, %q]
  outputs  = { out = "out.txt" }
}`, odd, odd+"/"+odd+".txt"))

	results := l.results(l.ends(l.submit("--cache", odd+"/cache"), 0))
	for _, key := range []string{odd, "two\nlines"} {
		if got := results[fmt.Sprintf("echo[%q].out", key)]; got != key+"content" {
			t.Errorf("the key %q became %q", key, got)
		}
	}
	if _, err := os.Stat(l.path("tmp.pwned")); err == nil {
		t.Error("a shell ran the text")
	}
}

func TestSlurmJobIgnoresLaterEdits(t *testing.T) {
	t.Parallel()
	const pipeline = `
stage "command" "join" {
  run     = ["sh", "-c", "{ printf %s; cat $0; } > out.txt", "data.txt"]
  outputs = { out = "out.txt" }
}`
	l := newLogin(t, "")
	edit := func(word string) {
		l.write("p.hcl", fmt.Sprintf(pipeline, word))
		l.write("data.txt", word)
	}
	edit("old")
	run := l.submit(held)
	jobs := l.awaitJobs(1, "PENDING")
	edit("new")
	l.release(jobs)
	if got := l.results(l.ends(run, 0))["join.out"]; got != "oldold" {
		t.Errorf("the job made %q", got)
	}
	if got := l.results(l.run())["join.out"]; got != "newnew" {
		t.Errorf("the edited pipeline gives %q", got)
	}
}

func TestSlurmWorkerOfAnotherBuild(t *testing.T) {
	t.Parallel()
	l := newGated(t, 1, 1)
	l.write("go", "")
	l.finish(l.start("cp", binary, "driftline"), 0)
	l.program = l.path("driftline")
	run := l.submit(held)
	jobs := l.awaitJobs(1, "PENDING")
	l.finish(l.start("sh", "-c", "cp driftline next && echo >> next && mv next driftline"), 0)
	l.release(jobs)
	l.counts(l.ends(run, exitFailed, "another build"), 0, 1, 0)
	if l.read("begun") != "" {
		t.Error("the stage ran")
	}
}

func TestSlurmRebuildsADamagedInput(t *testing.T) {
	t.Parallel()
	l := newLogin(t, strings.Replace(sweepOfForty, "range(40)", "range(1)", 1))
	clean := l.results(l.run("--cache", "clean"))
	l.run("all")
	l.must(flip(strings.TrimSpace(l.driftline("path", "p.hcl", "all")), true))
	l.sameResults(l.ends(l.submit(), 0, "will be tried again"), clean)
}

// Its job sees nothing of the remote.
func TestSlurmWithARemote(t *testing.T) {
	t.Parallel()
	l := newLogin(t, strings.Replace(sweepOfForty, "range(40)", "range(2)", 1))
	l.must(os.Mkdir(l.path("remote"), 0o777))
	l.run("all", "--cache", "colleague")
	l.driftline("cache", "push", "p.hcl", "--cache", "colleague", "--remote", l.path("remote"))
	report := l.ends(l.submit("--remote", l.path("remote")), 0)
	l.counts(report, 1, 0, 0)
	if jobs := l.everyJob(); len(jobs) != 1 {
		t.Errorf("want the one job that reads a remote table, got %v", jobs)
	}
}

func TestSlurmRefusals(t *testing.T) {
	t.Parallel()
	l := newGated(t, 2, 1)
	l.counts(l.ends(l.submit("--partition=none", "--keep-going"), exitFailed, "was not submitted", "nvalid partition"), 0, 2, 0)
	for flag, want := range map[string]string{
		"--sbatch=--export=ALL": "cannot be set", "--sbatch=-p": "long option", "--max-queued=0": "at least 1",
	} {
		run := l.submit(flag)
		if l.finish(run, exitMisused); !strings.Contains(l.read(run.stderr), want) {
			t.Errorf("with %s: %s", flag, l.read(run.stderr))
		}
	}
	l.finish(l.startRun("--partition=main"), exitMisused)
	l.wrap("squeue", "echo no controller >&2; exit 1")
	l.ends(l.submit(), exitFailed, "does not answer", "no controller")
}
