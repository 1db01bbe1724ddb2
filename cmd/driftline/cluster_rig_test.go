//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/driftline/driftline/internal/testenv"
	"github.com/driftline/driftline/runner"
)

// A login is a project on the login node of the test cluster.
type login struct {
	project
	clusterDir  string
	environment []string
	program     string
}

// newLogin fails the test if it ends with a job in the queue, or with a job's files in the cache.
func newLogin(t *testing.T, pipeline string) *login {
	l := &login{program: binary}
	l.clusterDir, l.environment = testenv.Slurm(t)
	l.project = newProject(t, pipeline)
	t.Cleanup(func() {
		if left := l.jobs(); len(left) > 0 {
			t.Errorf("jobs were left behind: %v", left)
			l.slurm("scancel", idsOf(left)...)
		}
		if files := l.jobFiles(""); len(files) > 0 {
			t.Errorf("files were left behind: %v", files)
		}
	})
	return l
}

// clusterOfThePage is the server of docs/cluster.md.
func clusterOfThePage(p project) (env []string, standIns *strings.Replacer) {
	_, env = testenv.Slurm(p)
	env = slices.DeleteFunc(env, func(variable string) bool { return strings.HasPrefix(variable, "PATH=") })
	return env, strings.NewReplacer("/scratch/$USER", p.dir, "--partition compute", "--partition main")
}

func (l *login) jobFiles(ending string) []string {
	files, err := filepath.Glob(l.path(".driftline/v1/jobs/*/*" + ending))
	l.must(err)
	return files
}

func (l *login) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Env = l.environment
	return command
}

func (l *login) slurm(program string, args ...string) string {
	l.Helper()
	output, err := l.command(program, args...).CombinedOutput()
	if err != nil {
		l.Fatalf("%s %v: %v\n%s", program, args, err, output)
	}
	return string(output)
}

// A queued is one line of squeue.
type queued struct{ id, array, state, node, request string }

// jobs lists the project's jobs, by default those that have not ended.
func (l *login) jobs(filters ...string) (jobs []queued) {
	for line := range strings.Lines(l.slurm("squeue", append(filters, "-h", "-r", "--format=%F_%K|%F|%T|%N|%P %a %c %m %l %k|%Z")...)) {
		if f := strings.SplitN(line, "|", 6); len(f) == 6 && strings.HasPrefix(f[5], l.dir) {
			jobs = append(jobs, queued{f[0], f[1], f[2], f[3], f[4]})
		}
	}
	return jobs
}

func (l *login) everyJob() []queued { return l.jobs("--states=all") }

func (l *login) awaitJobs(count int, state string) (jobs []queued) {
	l.Helper()
	l.await(fmt.Sprint(count, " jobs to be ", state), func() bool {
		time.Sleep(50 * time.Millisecond)
		jobs = l.jobs("--states=" + state)
		return len(jobs) == count
	})
	return jobs
}

func (l *login) release(jobs []queued) {
	l.slurm("scontrol", "release", strings.Join(distinct(jobs, func(j queued) string { return j.array }), ","))
}

func distinct(jobs []queued, field func(queued) string) (values []string) {
	for _, job := range jobs {
		values = append(values, field(job))
	}
	slices.Sort(values)
	return slices.Compact(values)
}

func idsOf(jobs []queued) []string { return distinct(jobs, func(j queued) string { return j.id }) }

// wrap puts a script in front of one of Slurm's commands, for the runs that start afterwards.
func (l *login) wrap(program, script string) {
	l.must(os.MkdirAll(l.path("bin"), 0o777))
	l.write("bin/"+program, fmt.Sprintf("#!/bin/sh\ncd '%s'\n%s\nexec '%s' \"$@\"\n", l.dir, script, testenv.Program(l, program)))
	l.environment = append(l.environment, "PATH="+l.path("bin")+":"+os.Getenv("PATH"))
}

const held = "--sbatch=--hold"

// submit starts a run on the cluster.
func (l *login) submit(flags ...string) *process {
	return l.start("env", slices.Concat([]string{"-i"}, l.environment, []string{l.program, "run", "p.hcl", "--json", "--executor=slurm"}, flags)...)
}

// ends waits for a run to end with a status, having said each of the texts.
func (l *login) ends(run *process, status int, texts ...string) *runner.Report {
	l.Helper()
	report := new(runner.Report)
	l.must(json.Unmarshal([]byte(l.finish(run, status)), report))
	for _, text := range texts {
		if said := l.read(run.stderr); !strings.Contains(said, text) {
			l.Errorf("the run did not say %q:\n%s", text, said)
		}
	}
	return report
}

func (l *login) counts(report *runner.Report, ran, failed, skipped int) {
	l.Helper()
	got := [...]int{report.Count(runner.Ran), report.Count(runner.Failed), report.Count(runner.Skipped)}
	if want := [...]int{ran, failed, skipped}; got != want {
		l.Errorf("ran, failed and skipped: %v, want %v", got, want)
	}
}

// newGated has a sweep whose instances add a line to the file "begun", and wait for the file "go".
func newGated(t *testing.T, instances, cpus int) *login {
	l := newLogin(t, "")
	l.write("p.hcl", fmt.Sprintf(`
stage "command" "gate" {
  for_each = range(%d)
  env      = { HERE = %q }
  run      = ["sh", "-c", "echo >> $HERE/begun; echo at the gate; until [ -e $HERE/go ]; do sleep 0.05; done; echo ${each.value} > out.txt"]
  outputs  = { out = "out.txt" }
  resources { cpus = %d }
}`, instances, l.dir, cpus))
	return l
}

func (l *login) awaitBegun(count int) {
	l.Helper()
	l.awaitText("begun", strings.Repeat("\n", count))
}
