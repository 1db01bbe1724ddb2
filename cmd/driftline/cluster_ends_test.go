//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestSlurmFailingJob(t *testing.T) {
	t.Parallel()
	l := newLogin(t, `
stage "command" "exits" {
  run     = ["sh", "-c", "echo the matrix is singular; exit 3"]
  outputs = { out = "out.txt" }
}
stage "command" "forgets" {
  run     = ["true"]
  outputs = { out = "forgotten.txt" }
}
stage "command" "dies" {
  run     = ["sh", "-c", "kill -KILL $PPID"]
  outputs = { out = "out.txt" }
}
stage "command" "after" {
  inputs  = { before = stage.exits }
  run     = ["true"]
  outputs = { out = "out.txt" }
}`)
	l.counts(l.ends(l.submit("--keep-going", "--result-wait=100ms"), exitFailed,
		"exit status 3", "the matrix is singular", `outputs = { out = "forgotten.txt" }`, "ended as FAILED with no result"), 0, 3, 1)
}

// It is not parallel, since its jobs take a node each.
func TestSlurmJobCancelledFromOutside(t *testing.T) {
	l := newGated(t, 4, 4)
	run := l.submit()
	l.awaitBegun(2)
	// One of the two that wait takes the node, unless the run withdraws it first.
	for _, job := range l.awaitJobs(2, "PENDING") {
		l.slurm("scontrol", "hold", job.id)
	}
	l.slurm("scancel", l.awaitJobs(2, "RUNNING")[0].id)
	l.awaitJobs(0, "PENDING")
	l.write("go", "")
	l.counts(l.ends(run, exitFailed, "was cancelled from outside", "at the gate"), 1, 1, 2)
}

func TestSlurmCancelledProgramLeavesNoResult(t *testing.T) {
	t.Parallel()
	l := newLogin(t, "")
	l.write("p.hcl", fmt.Sprintf(`
stage "command" "graceful" {
  env     = { HERE = %q }
  run     = ["sh", "-c", "trap 'exit 0' TERM; echo half > out.txt; echo $$ > $HERE/pid; sleep 600 & wait"]
  outputs = { out = "out.txt" }
}`, l.dir))
	run := l.submit()
	l.awaitText("pid", "\n")
	id := l.jobs()[0].id
	program, err := strconv.Atoi(strings.TrimSpace(l.read("pid")))
	l.must(err)
	// Slurm often reaches the program before the worker. Here it always does.
	l.must(syscall.Kill(program, syscall.SIGTERM))
	l.slurm("scancel", id)
	l.counts(l.ends(run, exitFailed, "cancelled from outside"), 0, 1, 0)
}

func TestSlurmWaitingJobsCancelledFromOutside(t *testing.T) {
	t.Parallel()
	l := newGated(t, 3, 1)
	run := l.submit(held, "--keep-going", "--result-wait=100ms")
	jobs := l.awaitJobs(3, "PENDING")
	l.slurm("scancel", jobs[0].id)
	l.awaitText(run.stderr, "ERROR")
	l.slurm("scancel", jobs[0].array)
	l.counts(l.ends(run, exitFailed, "cancelled while it waited", "cancelled from outside"), 0, 3, 0)
}

func TestSlurmRequeuedJob(t *testing.T) {
	t.Parallel()
	l := newGated(t, 1, 1)
	run := l.submit()
	l.awaitBegun(1)
	l.slurm("scontrol", "requeue", l.jobs()[0].id)
	l.awaitBegun(2)
	l.write("go", "")
	l.counts(l.ends(run, 0), 1, 0, 0)
	if jobs := l.everyJob(); len(jobs) != 1 {
		t.Errorf("want the one job, got %v", jobs)
	}
}

// It is not parallel, since any other job could preempt its own.
func TestSlurmPreemptedJob(t *testing.T) {
	l := newGated(t, 1, 4)
	run := l.submit("--partition=spare")
	l.awaitBegun(1)
	l.slurm("sbatch", "--nodelist="+l.jobs()[0].node, "--output=/dev/null", "--wrap=true")
	l.awaitBegun(2)
	l.write("go", "")
	l.counts(l.ends(run, 0, "ended as PREEMPTED, and the stage continues"), 1, 0, 0)
}

func TestSlurmTrainingContinues(t *testing.T) {
	t.Parallel()
	l := newLogin(t, training)
	// The training grows until the time limit's warning and then a TERM both arrive while it runs.
	for steps := 16000; steps < 1e6; steps *= 2 {
		setting := fmt.Sprint("--var=steps=", steps)
		l.run(setting, "data")
		run := l.submit(setting)
		var signalled []string
		for _, signal := range []string{"ALRM", "TERM"} {
			var begun []string
			over := func() bool { return strings.Contains(l.read(run.stderr), "fit ran in") }
			l.await("a new job to begin", func() bool {
				begun = l.jobFiles(".status")
				return len(begun) > 0 && !slices.Contains(signalled, begun[0]) || over()
			})
			signalled = append(signalled, begun...)
			time.Sleep(200 * time.Millisecond)
			for _, job := range l.jobs() {
				// It fails if the job has just ended, and a longer training is then tried.
				_ = l.command("scancel", "--batch", "--signal="+signal, job.id).Run()
			}
		}
		// On a busy machine, the TERM may come before the second job has taken a step.
		failed := statusOf(run.Wait()) != 0
		said := l.read(run.stderr)
		if failed && !strings.Contains(said, "no new checkpoint") {
			t.Fatal(said)
		}
		if strings.Count(said, "continues from its checkpoint in a new job") == 2 && strings.Count(said, "fit resuming") == 2 && !failed {
			cached := l.run(setting)
			l.counts(cached, 0, 0, 0)
			l.sameResults(cached, l.results(l.run(setting, "--cache", "unbroken")))
			return
		}
	}
	t.Fatal("no training was continued twice")
}

func TestSlurmStageWithoutCheckpoints(t *testing.T) {
	t.Parallel()
	l := newGated(t, 2, 1)
	run := l.submit("--keep-going")
	l.awaitBegun(2)
	jobs := l.jobs()
	l.slurm("scancel", "--batch", "--signal=ALRM", jobs[0].id)
	l.slurm("scancel", "--batch", "--signal=TERM", jobs[1].id)
	l.awaitText(run.stderr, "ERROR")
	l.write("go", "")
	l.counts(l.ends(run, exitFailed, "job "+jobs[1].id, "raise time"), 1, 1, 0)
}

// It is not parallel, since its jobs fill the cluster.
func TestSlurmInterrupted(t *testing.T) {
	l := newGated(t, 6, 4)
	run := l.submit("--max-queued=4")
	l.awaitBegun(2)
	l.awaitJobs(2, "PENDING")
	l.must(run.Process.Signal(os.Interrupt))
	l.counts(l.ends(run, exitInterrupted, "cancelling"), 0, 0, 6)
}

// It is not parallel, since its jobs fill the cluster.
func TestSlurmKilledRunner(t *testing.T) {
	l := newGated(t, 5, 4)
	killed := l.submit()
	l.awaitBegun(2)
	l.must(killed.Process.Kill())
	l.finish(killed, -1)

	next := l.submit()
	l.awaitText(next.stderr, `adopted from an earlier run {"jobs": 5}`)
	// A third run leaves the jobs to the second.
	third := l.submit()
	l.awaitText(third.stderr, "waits for another run")
	l.write("go", "")
	l.counts(l.ends(next, 0), 5, 0, 0)
	l.counts(l.ends(third, 0), 0, 0, 0)
	if jobs := l.everyJob(); len(jobs) != 5 || l.read("begun") != "\n\n\n\n\n" {
		t.Errorf("5 stages began %d times, in the jobs %v", len(l.read("begun")), jobs)
	}
}

func TestSlurmRunnerKilledWhileSubmitting(t *testing.T) {
	t.Parallel()
	l := newGated(t, 2, 1)
	l.wrap("sbatch", "echo call >> calls; until [ -e answer ]; do sleep 0.05; done")
	killed := l.submit()
	l.awaitText("calls", "call")
	l.must(killed.Process.Kill())
	l.finish(killed, -1)

	next := l.submit()
	l.awaitText(next.stderr, "waits for an earlier submission")
	l.write("answer", "")
	l.write("go", "")
	l.counts(l.ends(next, 0, "adopted"), 2, 0, 0)
	if calls := l.read("calls"); calls != "call\n" {
		t.Errorf("sbatch got these: %q", calls)
	}
}

func TestSlurmProgressAndOutage(t *testing.T) {
	t.Parallel()
	l := newGated(t, 2, 1)
	l.wrap("squeue", "[ ! -e down ] || exit 1")
	run := l.submit()
	l.awaitBegun(2)
	l.awaitText(run.stderr, "running for")
	l.write("down", "")
	l.awaitText(run.stderr, "will be asked again")
	l.write("go", "")
	l.must(os.Remove(l.path("down")))
	l.counts(l.ends(run, 0), 2, 0, 0)
}

func TestSlurmLateResult(t *testing.T) {
	for name, appears := range map[string]bool{"appears": true, "never": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newGated(t, 1, 1)
			run := l.submit(map[bool]string{true: "--result-wait=2m", false: "--result-wait=1s"}[appears])
			l.awaitBegun(1)
			// The run sleeps while the job ends and its files are hidden.
			l.must(run.Process.Signal(syscall.SIGSTOP))
			l.write("go", "")
			l.awaitJobs(1, "COMPLETED")
			late := []string{l.path(".driftline/v1/objects"), l.path(".driftline/v1/records")}
			if appears {
				late = append(late, l.jobFiles(".status")...)
			}
			for _, path := range late {
				l.must(os.Rename(path, l.path(filepath.Base(path))))
			}
			l.must(run.Process.Signal(syscall.SIGCONT))
			if !appears {
				l.counts(l.ends(run, exitFailed, "did not appear"), 0, 1, 0)
				return
			}
			l.awaitText(run.stderr, "to appear")
			for _, path := range slices.Backward(late) {
				l.must(os.Rename(l.path(filepath.Base(path)), path))
			}
			l.counts(l.ends(run, 0), 1, 0, 0)
		})
	}
}
