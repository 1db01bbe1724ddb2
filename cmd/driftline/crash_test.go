//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// study has tables, outside files, commands with logs, and an aggregate.
const study = `
system "walk" {
  state     = ["x"]
  drift     = [-x]
  diffusion = [1]
}
stage "simulate" "paths" {
  for_each = [1, 2, 3, 4]
  system   = system.walk
  initial  = [normal(0, 1)]
  paths    = 200 * each.value
  times    = [0.1, 0.2]
}
stage "command" "copy" {
  for_each = stage.paths
  inputs   = { table = each.value }
  files    = ["p.hcl"]
  run      = ["sh", "-c", "echo copying; cp ${input.table} ${output.table}"]
  outputs  = { table = "copy.arrow" }
}
stage "collect" "all" {
  inputs = stage.copy
}
stage "summarize" "means" {
  input = stage.all
  by    = ["key"]
}
`

func TestKilledAtRandomMoments(t *testing.T) {
	t.Parallel()
	p := newProject(t, study)
	clean := p.results(p.run("--cache", "clean"))

	random := rand.New(rand.NewPCG(1, 2))
	span, partway := 50*time.Millisecond, 0
	for kills, cache := 0, 0; kills < 100; {
		flags := []string{"--cache", fmt.Sprint("cache", cache), "--log-level", "debug"}
		victim := p.startRun(flags...)
		ended := make(chan struct{})
		go func() { _ = victim.Wait(); close(ended) }()
		// Counting from the first log line puts the kills in the work, however slow the start is.
		p.await("the run to begin", func() bool { return p.read(victim.stderr) != "" })
		select {
		case <-time.After(time.Duration(random.Int64N(int64(span)))):
			_ = victim.Process.Kill()
			<-ended
		case <-ended:
		}
		if victim.ProcessState.ExitCode() == -1 {
			if kills++; strings.Contains(p.read(victim.stderr), " ran in ") {
				partway++
			}
			if span += span / 10; kills < 100 {
				continue
			}
		} else if !victim.ProcessState.Success() {
			t.Fatalf("a run after a kill failed:\n%s", p.read(victim.stderr))
		}
		p.sameResults(p.run(flags...), clean)
		p.driftline("cache", "verify", flags[0], flags[1])
		cache, span = cache+1, max(span*2/3, time.Millisecond)
	}
	if partway == 0 {
		t.Error("no kill came after a stage had finished")
	}
}

func TestFileSizeLimit(t *testing.T) {
	t.Parallel()
	p := newProject(t, study)
	clean := p.results(p.run("--cache", "clean"))
	for _, blocks := range []string{"0", "1", "30", "100"} {
		// The output goes through a pipe, since the limit would cut a file short.
		limited := p.start("sh", "-c", `ulimit -f "$1"; exec "$0" run p.hcl --keep-going --cache "full$1" 2>&1`, binary, blocks)
		if err := limited.Wait(); err == nil || !strings.Contains(limited.stdout.String(), "file too large") {
			t.Fatalf("with %s blocks: %v\n%s", blocks, err, &limited.stdout)
		}
		p.sameResults(p.run("--cache", "full"+blocks), clean)
		p.driftline("cache", "verify", "--cache", "full"+blocks)
	}
}

const training = `
variable "steps" {}
system "truth" {
  state     = ["x"]
  drift     = [-x]
  diffusion = [1]
}
system "model" {
  state     = ["x"]
  learn     = { a = 0 }
  drift     = [a * x]
  diffusion = [1]
}
stage "simulate" "data" {
  system  = system.truth
  initial = [normal(1, 0.2)]
  paths   = 200
  times   = [0.1, 0.2]
}
stage "train_ensemble" "fit" {
  data      = stage.data
  system    = system.model
  loss      = "sliced"
  batch     = 64
  generator = [8]
  steps     = var.steps
}
`

func TestInterruptedTrainingResumes(t *testing.T) {
	t.Parallel()
	p := newProject(t, training)
	// The training grows until both signals arrive while it runs.
	for steps := 4000; steps < 1e6; steps *= 2 {
		setting := fmt.Sprint("--var=steps=", steps)
		if !p.interrupt(syscall.SIGINT, "fit running", setting) || !p.interrupt(syscall.SIGTERM, "resuming", setting) {
			continue
		}
		if plan := p.driftline("plan", "p.hcl", setting); !strings.Contains(plan, "resumes from a checkpoint") {
			t.Errorf("the plan does not speak of the checkpoint:\n%s", plan)
		}
		p.driftline("cache", "gc")
		resumed := p.startRun(setting, "--jobs", "1")
		report := p.reportOf(resumed)
		if !strings.Contains(p.read(resumed.stderr), "resuming") {
			t.Errorf("the last run did not resume:\n%s", p.read(resumed.stderr))
		}
		p.sameResults(report, p.results(p.run(setting, "--cache", "unbroken", "--jobs", "2")))
		return
	}
	t.Fatal("no training left a checkpoint")
}

// interrupt signals a run soon after it logs a text, and says whether it saved a checkpoint.
func (p project) interrupt(signal os.Signal, after string, flags ...string) bool {
	started := p.startRun(append(flags, "--log-level", "debug")...)
	p.awaitText(started.stderr, after)
	time.Sleep(40 * time.Millisecond)
	_ = started.Process.Signal(signal)
	status := statusOf(started.Wait())
	saved := strings.Contains(p.read(started.stderr), "saved a checkpoint")
	if saved && (status != exitInterrupted || !strings.Contains(started.stdout.String(), `"reason": "interrupted"`)) {
		p.Fatalf("exit status %d, and the report\n%s", status, &started.stdout)
	}
	return saved
}

func TestChildrenEndWithTheirCommand(t *testing.T) {
	t.Parallel()
	const pipeline = `
variable "here" { type = string }
variable "then" { type = string }
stage "command" "parent" {
  env     = { HERE = var.here }
  run     = ["sh", "-c", "trap '' TERM; sleep 600 & trap - TERM; echo $! > $HERE/child; echo > out.txt; ${var.then}"]
  outputs = { out = "out.txt" }
}`
	for name, signal := range map[string]os.Signal{"finished": nil, "interrupted": syscall.SIGINT, "killed": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, pipeline)
			then, status := "wait", -1
			switch signal {
			case nil:
				then, status = "true", 0
			case syscall.SIGINT:
				status = exitInterrupted
			}
			started := p.startRun("--var", "here="+p.dir, "--var", "then="+then)
			p.awaitText("child", "\n")
			if signal != nil {
				time.Sleep(200 * time.Millisecond) // the guard hears of a program just after its start
				p.must(started.Process.Signal(signal))
			}
			p.finish(started, status)
			child, err := strconv.Atoi(strings.TrimSpace(p.read("child")))
			p.must(err)
			p.await("the child to end", func() bool {
				state, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", child))
				return syscall.Kill(child, 0) != nil || strings.Contains(string(state), ") Z ")
			})
		})
	}
}

// gated waits, once it has begun, until the file "go" appears.
const gated = `
variable "here" { type = string }
stage "command" "gate" {
  env     = { HERE = var.here }
  run     = ["sh", "-c", "echo begun > $HERE/begun; until [ -e $HERE/go ]; do sleep 0.01; done; cat early.txt > out.txt"]
  files   = ["early.txt"]
  outputs = { out = "out.txt" }
}
`

func TestFileEditedDuringARun(t *testing.T) {
	t.Parallel()
	// The file late.txt is hashed for the first stage, and first copied for the last.
	p := newProject(t, gated+`
stage "command" "first" {
  run     = ["cp", "late.txt", "out.txt"]
  outputs = { out = "out.txt" }
}
stage "command" "last" {
  inputs  = { after = stage.gate }
  run     = ["cp", "late.txt", "out.txt"]
  outputs = { out = "out.txt" }
}`)
	here := "--var=here=" + p.dir
	edit := func(text string) {
		p.write("early.txt", text)
		p.write("late.txt", text)
	}
	edit("old")
	p.run(here, "first")
	p.driftline("cache", "gc") // drops the copy of late.txt
	p.must(os.RemoveAll(p.path(".driftline/v1/memos")))

	started := p.startRun(here)
	p.awaitText("begun", "begun")
	edit("new")
	p.write("go", "")
	p.reportOf(started)

	for _, text := range []string{"old", "new"} {
		edit(text)
		for name, content := range p.results(p.run(here)) {
			if content != text {
				t.Errorf("with the files %s, %s is %s", text, name, content)
			}
		}
	}
}

func TestExecutableEditedDuringARun(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
variable "here" { type = string }
stage "command" "tool" {
  env     = { HERE = var.here }
  run     = ["${var.here}/tool"]
  outputs = { out = "out.txt" }
}`)
	// The program reads itself late, as one that is paged in does.
	install := func(version string) {
		p.write("next", "#!/bin/sh\necho begun > $HERE/begun; until [ -e $HERE/go ]; do sleep 0.01; done; tail -n 1 $0 > out.txt\n#"+version)
		p.finish(p.start("sh", "-c", "cp next fresh && mv fresh tool"), 0)
	}
	install("old")
	started := p.startRun("--var=here=" + p.dir)
	p.awaitText("begun", "begun")
	install("new")
	p.write("go", "")
	p.reportOf(started)
	install("old")
	if got := p.results(p.run("--var=here=" + p.dir))["tool.out"]; got != "#old" {
		t.Errorf("the old program's key holds %q", got)
	}
}

func TestWatch(t *testing.T) {
	t.Parallel()
	const pipeline = "stage \"command\" \"%s\" {\n run = [\"cp\", \"data.txt\", \"%[1]s.txt\"]\n outputs = { out = \"%[1]s.txt\" }\n}\n"
	p := newProject(t, fmt.Sprintf(pipeline, "first"))
	p.write("data.txt", "1")
	watcher := p.start(binary, "run", "p.hcl", "--watch")
	p.awaitText(watcher.stderr, "Watching")
	p.write("data.txt", "2")
	p.awaitText(watcher.stderr, `"data.txt" changed`)
	p.write("p.hcl", "stag {}")
	p.awaitText(watcher.stderr, `Did you mean "stage"?`)
	p.write("p.hcl", fmt.Sprintf(pipeline, "second"))
	p.awaitText(watcher.stderr, "second ran")
	p.must(watcher.Process.Signal(os.Interrupt))
	p.finish(watcher, exitInterrupted)
}

func TestCachedFilesAreReadOnly(t *testing.T) {
	t.Parallel()
	p := newProject(t, study)
	p.run()
	files, err := filepath.Glob(p.path(".driftline/v1/*/*/*"))
	p.must(err)
	writable := slices.DeleteFunc(slices.Clone(files), func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && info.Mode()&0o222 == 0
	})
	if len(files) < 10 || len(writable) > 0 {
		t.Errorf("of %d files, these can be written: %v", len(files), writable)
	}
}
