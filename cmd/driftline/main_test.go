//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/driftline/driftline/runner"
)

// binary is the program as users get it, built once for all tests.
var binary string

func TestMain(m *testing.M) {
	becomeLockless()
	dir, err := os.MkdirTemp("", "driftline")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "driftline")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, ".").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, output))
	}
	os.Unsetenv("DRIFTLINE_CACHE")
	os.Unsetenv("DRIFTLINE_REMOTE")
	m.Run()
}

// TestScripts runs testdata/script, whose files have these commands besides testscript's own:
//
//	exits STATUS ARG...       driftline ARG... ends with that status
//	reruns 'NAME...' ARG...   driftline run ARG... succeeds, and runs just those stages
//	locate VARIABLE ARG...    sets the variable to what driftline path ARG... prints
//	flip [-quietly] FILE      changes one bit; quietly, it keeps the file's time, as a bad disk does
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "../../testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+env.Getenv("PATH"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				if status := strconv.Itoa(statusOf(ts.Exec(binary, args[1:]...))); status != args[0] {
					ts.Fatalf("exit status %s, want %s", status, args[0])
				}
			},
			"reruns": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(ts.Exec(binary, append([]string{"run", "--json"}, args[1:]...)...))
				var report runner.Report
				ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &report))
				if got, want := ran(&report), slices.Sorted(strings.FieldsSeq(args[0])); !slices.Equal(got, want) {
					ts.Fatalf("ran %v, want %v", got, want)
				}
			},
			"locate": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(ts.Exec(binary, append([]string{"path"}, args[1:]...)...))
				ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
			},
			"flip": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(flip(ts.MkAbs(args[len(args)-1]), args[0] == "-quietly"))
			},
		},
	})
}

func flip(path string, quietly bool) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	data[len(data)/2] ^= 1
	written := time.Now().Truncate(time.Millisecond).Add(-time.Microsecond)
	if quietly {
		written = info.ModTime()
	}
	return errors.Join(os.Chmod(path, 0o644), os.WriteFile(path, data, 0), os.Chtimes(path, written, written))
}

func statusOf(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

func ran(report *runner.Report) []string {
	var names []string
	for _, result := range report.Stages {
		if result.Status == runner.Ran {
			names = append(names, result.Name)
		}
	}
	slices.Sort(names)
	return names
}

// A project is a folder with a pipeline named p.hcl.
type project struct {
	*testing.T
	dir string
}

func newProject(t *testing.T, pipeline string) project {
	p := project{t, t.TempDir()}
	p.write("p.hcl", pipeline)
	return p
}

func (p project) path(name string) string { return filepath.Join(p.dir, name) }

func (p project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p project) write(name, text string) { p.must(os.WriteFile(p.path(name), []byte(text), 0o777)) }

func (p project) read(name string) string {
	text, _ := os.ReadFile(p.path(name))
	return string(text)
}

// A process is a program whose output is kept.
type process struct {
	*exec.Cmd
	stdout bytes.Buffer
	// stderr is a file's name, so that it can be read while the program runs.
	stderr string
}

func (p project) start(program string, args ...string) *process {
	p.Helper()
	stderr, err := os.CreateTemp(p.dir, "stderr")
	p.must(err)
	defer stderr.Close()
	started := &process{Cmd: exec.CommandContext(p.Context(), program, args...), stderr: filepath.Base(stderr.Name())}
	started.Dir, started.Stdout, started.Stderr = p.dir, &started.stdout, stderr
	p.must(started.Start())
	return started
}

func (p project) startRun(flags ...string) *process {
	return p.start(binary, append([]string{"run", "p.hcl", "--json"}, flags...)...)
}

// finish waits for a program to end with a status, and returns its standard output.
func (p project) finish(started *process, status int) string {
	p.Helper()
	if got := statusOf(started.Wait()); got != status {
		p.Fatalf("%v: exit status %d, want %d\n%s", started.Args, got, status, p.read(started.stderr))
	}
	return started.stdout.String()
}

func (p project) reportOf(started *process) *runner.Report {
	p.Helper()
	report := new(runner.Report)
	p.must(json.Unmarshal([]byte(p.finish(started, 0)), report))
	return report
}

func (p project) run(flags ...string) *runner.Report {
	p.Helper()
	return p.reportOf(p.startRun(flags...))
}

func (p project) driftline(args ...string) string {
	p.Helper()
	return p.finish(p.start(binary, args...), 0)
}

// await polls for a condition. The deadline only keeps a failing test from hanging.
func (p project) await(what string, holds func() bool) {
	p.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.Fatal("gave up waiting for " + what)
		}
	}
}

func (p project) awaitText(name, text string) {
	p.Helper()
	p.await(text+" in "+name, func() bool { return strings.Contains(p.read(name), text) })
}

// results reads every output of a run.
func (p project) results(report *runner.Report) map[string]string {
	p.Helper()
	contents := map[string]string{}
	for _, result := range report.Stages {
		for name, path := range result.Outputs {
			data, err := os.ReadFile(path)
			p.must(err)
			contents[result.Name+"."+name] = string(data)
		}
	}
	return contents
}

func (p project) sameResults(report *runner.Report, want map[string]string) {
	p.Helper()
	if got := p.results(report); len(want) == 0 || !maps.Equal(got, want) {
		p.Fatalf("the %d outputs differ from the %d of a clean run", len(got), len(want))
	}
}
