package slurm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Options say how jobs are submitted.
type Options struct {
	// Worker is a program, by its absolute path, and its arguments. Each job runs it, with its Files
	// as one more argument.
	Worker             []string
	Partition, Account string
	// Extra holds long options of sbatch, such as --qos=long. A job's Shape overrides them.
	Extra []string
}

// reserved lists the options of sbatch that would lose a job, or give it more of the environment.
var reserved = []string{
	"--array", "--chdir", "--clusters", "--error", "--export", "--export-file", "--get-user-env", "--job-name",
	"--nodes", "--ntasks", "--output", "--quiet", "--signal", "--test-only", "--wait", "--wrap",
}

// Check refuses options that cannot work, and a host that has no Slurm.
func (o Options) Check() error {
	for _, option := range o.Extra {
		name, _, _ := strings.Cut(option, "=")
		if !strings.HasPrefix(name, "--") || name == "--" || strings.Contains(name, " ") {
			return fmt.Errorf("%q is not one long option of sbatch. Write each as in --qos=long", option)
		}
		// sbatch takes abbreviations.
		if slices.ContainsFunc(reserved, func(r string) bool { return strings.HasPrefix(r, name) }) {
			return fmt.Errorf("the sbatch option %s cannot be set, since running and finding the jobs depends on it", name)
		}
	}
	if _, err := exec.LookPath("sbatch"); err != nil {
		return fmt.Errorf("%w. Run this on a login node of the cluster", err)
	}
	return nil
}

// passed lists the variables that Slurm's commands get, and so the jobs. Slurm stores a job's
// environment, so whatever might be a credential stays out. So do the SQUEUE_ and SCANCEL_ filters,
// and the SLURM_ variables of a job that this process may itself be running in.
var passed = []string{
	"PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "TZ", "LD_LIBRARY_PATH", "GODEBUG",
	"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS",
	"SBATCH_ACCOUNT", "SBATCH_CONSTRAINT", "SBATCH_PARTITION", "SBATCH_QOS", "SBATCH_RESERVATION", "SBATCH_TIMELIMIT",
}

// patience is well past the time for which Slurm's commands wait for a busy controller.
const patience = 3 * time.Minute

// call runs a command of Slurm to its end even if the run is interrupted, since then there are jobs to cancel.
func call(output io.Writer, program string, args ...string) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var complaint bytes.Buffer
	command := exec.CommandContext(ctx, program, args...)
	command.Stdout, command.Stderr, command.WaitDelay = output, &complaint, time.Second
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.Contains(passed, name)
	})
	if err := command.Run(); err != nil {
		return errors.New(strings.TrimSpace(fmt.Sprintf("%s: %v\n%s", program, err, &complaint)))
	}
	return nil
}

func ownJobs() string { return "--user=" + strconv.Itoa(os.Getuid()) }

func scancel(args ...string) error {
	return call(nil, "scancel", append([]string{"--quiet"}, args...)...)
}

// namePrefix starts the name of every array.
const namePrefix = "driftline-"

func filesOf(dir, array, task string) Files { return Files(filepath.Join(dir, array+"."+task)) }

// A listing is the user's tasks, with those that have lately ended.
type listing map[Files]Sighting

// remainder stands in place of a task's number for the tasks that were cancelled before they began.
const remainder = "N/A"

// squeue asks for all the user's jobs. With a list of IDs it would fail if only one is given and that is forgotten.
func squeue(dir string) (listing, error) {
	var text strings.Builder
	err := call(&text, "squeue", ownJobs(), "--all", "--array", "--states=all", "--noheader", "--format=%F|%K|%T|%N|%j|%r")
	return parseListing(dir, text.String()), err
}

func parseListing(dir, text string) listing {
	all := listing{}
	for line := range strings.Lines(text) {
		fields := strings.SplitN(strings.TrimSpace(line), "|", 6)
		if len(fields) == 6 && strings.HasPrefix(fields[4], namePrefix) {
			files := filesOf(dir, fields[4], fields[1])
			all[files] = Sighting{ID: fields[0] + "_" + fields[1], Files: files, State: State(fields[2]), Node: fields[3], Reason: fields[5]}
		}
	}
	return all
}

// update returns what has become of a task.
func (l listing) update(before Sighting) Sighting {
	if now, listed := l[before.Files]; listed {
		return now
	}
	rest := Files(strings.TrimSuffix(string(before.Files), filepath.Ext(string(before.Files))) + "." + remainder)
	if before.State == Pending && l[rest].State == Cancelled {
		before.State = Cancelled
	} else {
		before.State = Gone
	}
	return before
}

// sbatchArguments puts the user's options first, since the last of two counts.
func (o Options) sbatchArguments(dir, array string, shape Shape, tasks int) []string {
	args := slices.Clone(o.Extra)
	add := func(given bool, option string) {
		if given {
			args = append(args, option)
		}
	}
	add(o.Partition != "", "--partition="+o.Partition)
	add(o.Account != "", "--account="+o.Account)
	add(shape.CPUs > 0, "--cpus-per-task="+strconv.Itoa(shape.CPUs))
	add(shape.Memory > 0, "--mem="+roundedUp(shape.Memory, 1<<20)+"M")
	add(shape.Time > 0, "--time="+roundedUp(int64(shape.Time), int64(time.Minute)))
	// Slurm looks at limits every 30 s, and sends the warning up to that much early.
	lead := time.Minute
	if shape.Time > 0 {
		lead = max(min(lead, shape.Time/10), time.Second)
	}
	// The script opens the log, since --output would take a % or a \ in the path for a pattern.
	return append(args, "--parsable", "--job-name="+array, "--array=0-"+strconv.Itoa(tasks-1), "--nodes=1", "--ntasks=1",
		"--chdir="+dir, "--output=/dev/null", "--export=ALL", "--signal=B:ALRM@"+roundedUp(int64(lead), int64(time.Second)))
}

func roundedUp(amount, unit int64) string { return strconv.FormatInt((amount-1)/unit+1, 10) }

// script execs the worker, so that the signals for the batch shell reach it.
func (o Options) script(dir, array string) string {
	var words []string
	for _, word := range o.Worker {
		words = append(words, quoted(word))
	}
	files := quoted(string(filesOf(dir, array, ""))) + `"$SLURM_ARRAY_TASK_ID"`
	return fmt.Sprintf("#!/bin/sh\nexec >>%s 2>&1\nexec %s %s\n", Files(files).Log(), strings.Join(words, " "), files)
}

func quoted(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// CPUs returns, in a worker, the number of CPUs that its job asked for.
func CPUs() int {
	count, _ := strconv.Atoi(os.Getenv("SLURM_CPUS_PER_TASK")) // unset unless it was asked for
	return max(count, 1)
}
