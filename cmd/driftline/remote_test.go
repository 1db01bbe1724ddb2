//go:build unix

package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/driftline/driftline/runner/store"
)

// relay is a chain in which each stage has one output. The variable changes only its end.
const relay = `
variable "last" { default = "three" }
stage "command" "a" {
  run     = ["sh", "-c", "echo a private remark; echo x,label > out.csv; echo 1,one >> out.csv"]
  outputs = { out = "out.csv" }
}
stage "command" "b" {
  inputs  = { table = stage.a }
  run     = ["sh", "-c", "(cat ${input.table}; echo 2,two) > out.csv"]
  outputs = { out = "out.csv" }
}
stage "command" "c" {
  inputs  = { table = stage.b }
  run     = ["sh", "-c", "(cat ${input.table}; echo 3,${var.last}) > out.csv"]
  outputs = { out = "out.csv" }
}
`

func TestRemote(t *testing.T) {
	t.Parallel()
	all := func(t *testing.T, newRemote func(*testing.T) testRemote) {
		for name, test := range map[string]func(*testing.T, testRemote){
			"an empty cache runs nothing after a push": runsNothingAfterAPush,
			"only what is read is downloaded":          downloadsWhatIsRead,
			"a damaged file is a miss":                 missesDamagedFiles,
			"a record cannot lead out of the cache":    staysInTheCache,
			"a result that is there stays":             keepsTheFirstResult,
			"an interrupted transfer does no harm":     survivesInterruptions,
		} {
			t.Run(name, func(t *testing.T) { t.Parallel(); test(t, newRemote(t)) })
		}
	}
	t.Run("folder", func(t *testing.T) { t.Parallel(); all(t, folderRemote) })
	t.Run("s3", func(t *testing.T) {
		t.Parallel()
		server, newRemote := bucketRemotes(t)
		all(t, newRemote)
		t.Run("credentials", func(t *testing.T) { t.Parallel(); keepsCredentials(t, server, newRemote(t)) })
	})
}

func runsNothingAfterAPush(t *testing.T, remote testRemote) {
	first, second, third := remote.colleague(t, study), remote.colleague(t, study), remote.colleague(t, study)
	clean := first.results(first.reportOf(first.begin("run", "p.hcl", "--json")))
	if files := remote.files(); len(files) > 0 {
		t.Fatalf("a run uploaded %d files", len(files))
	}
	if tally := first.transfers("push", "p.hcl", "paths"); tally.Results != 4 || remote.mustBeValid(t) != 4 {
		t.Fatalf("a push of one sweep: %+v", tally)
	}
	if tally := first.transfers("push"); tally.Results != 6 || tally.Present != 4 || remote.mustBeValid(t) != 10 {
		t.Fatalf("a push of the whole cache: %+v", tally)
	}
	pushed := remote.files()
	if tally := first.transfers("push", "p.hcl"); tally != (store.Tally{Present: 10}) {
		t.Fatalf("a repeated push: %+v", tally)
	}

	plan, _ := second.does(0, "plan", "p.hcl")
	if _, err := os.Stat(second.path(".driftline")); err == nil || plan != "0 will run, 10 cached\n" {
		t.Fatalf("the plan made a cache, or is wrong: %s", plan)
	}
	second.reruns("")
	second.does(0, "report", "p.hcl", "-o", "report.html")
	first.does(0, "report", "p.hcl", "-o", "report.html")
	if want, got := first.read("report.html"), second.read("report.html"); !strings.Contains(got, "<td") || strings.Count(got, "<td") != strings.Count(want, "<td") {
		t.Error("the report lacks results")
	}
	if tally := second.transfers("push", "p.hcl", "--force"); tally.Missing > 0 || !maps.Equal(remote.files(), pushed) {
		t.Errorf("pushing back what came from the remote changed it: %+v", tally)
	}

	second.transfers("pull", "p.hcl")
	if tally := third.transfers("pull"); tally.Results != 10 || tally.Objects != len(pushed)-10 {
		t.Errorf("a pull of the whole remote: %+v", tally)
	}
	for _, c := range []colleague{second, third} {
		report, _ := c.reruns("", offline)
		c.sameResults(report, clean)
	}
}

func downloadsWhatIsRead(t *testing.T, remote testRemote) {
	first := remote.colleague(t, relay)
	whole, _ := first.reruns("a b c", offline)
	first.transfers("push")
	if strings.Count(fmt.Sprint(remote.files()), "a private remark") != 1 { // once in the command
		t.Error("a log was uploaded")
	}
	const table = "x,label\n1,one\n2,two\n"

	c := remote.colleague(t, relay)
	if report, _ := c.reruns(""); len(report.Stages[0].Outputs) > 0 || report.Stages[0].Log != "" {
		t.Errorf("the report names files that are not there: %+v", report.Stages[0])
	}
	c.holds(whole)
	c.does(0, "cache", "verify")
	_, said := c.does(1, "show", "p.hcl", "b", offline)
	c.saysOnce(said, "b.out was left in a remote cache. Get it with --remote")
	for _, flags := range [][]string{{}, {offline}} {
		if shown, _ := c.does(0, append([]string{"show", "p.hcl", "b", "--format=csv"}, flags...)...); shown != table {
			t.Errorf("show %v printed %q", flags, shown)
		}
		c.does(0, "cache", "gc")
		c.holds(whole, "b")
	}
	c.reruns("a c", offline)

	c = remote.colleague(t, relay)
	printed, _ := c.does(0, "path", "p.hcl", "b")
	if content, _ := os.ReadFile(strings.TrimSpace(printed)); string(content) != table {
		t.Errorf("path led to %q", content)
	}
	c.does(0, "export", "p.hcl", "c", "c.csv")
	c.holds(whole, "b", "c")

	c = remote.colleague(t, relay+`export "b.csv" { from = stage.b }`)
	if c.reruns(""); c.read("b.csv") != table {
		t.Errorf("the export block wrote %q", c.read("b.csv"))
	}
	c.holds(whole, "b")

	c = remote.colleague(t, relay)
	changed, _ := c.reruns("c", "--var=last=four")
	c.holds(changed, "b", "c")
	if tally := c.transfers("push", "p.hcl", "--var=last=four"); tally.Results != 1 || tally.Objects != 1 || tally.Present != 2 {
		t.Errorf("a push of one new result: %+v", tally)
	}
	remote.colleague(t, relay).reruns("", "--var=last=four")
	remote.colleague(t, relay).reruns("c", "c", "--force")
}

func missesDamagedFiles(t *testing.T, remote testRemote) {
	first := remote.colleague(t, relay)
	whole, _ := first.reruns("a b c", offline)
	first.transfers("push")
	good := remote.files()
	record, object := partsOf(whole, "b")
	otherRecord, _ := partsOf(whole, "a")
	flipped := func(name string) string {
		content := []byte(good[name])
		content[len(content)/2] ^= 1
		return string(content)
	}
	for _, damage := range []struct{ name, content string }{
		{object, flipped(object)}, {object, good[object][1:]}, {object, good[object] + "4,four\n"}, {object, "absent"},
		{record, flipped(record)}, {record, good[record][:100]}, {record, ""}, {record, good[otherRecord]},
	} {
		if remote.write(damage.name, damage.content); damage.content == "absent" {
			remote.remove(damage.name)
		}
		puller := remote.colleague(t, relay)
		_, said := puller.does(1, "cache", "pull", "p.hcl")
		puller.saysOnce(said, damage.name+" is missing or damaged")
		puller.does(0, "cache", "verify")
		puller.reruns("b") // even a hit that nothing reads is now known to be bad

		c := remote.colleague(t, relay)
		_, said = c.reruns("b c", "--var=last=four")
		c.saysOnce(said, damage.name+" is missing or damaged")
		if shown, _ := c.does(0, "show", "p.hcl", "c", "--var=last=four", "--format=csv"); shown != "x,label\n1,one\n2,two\n3,four\n" {
			t.Fatalf("with %q in %s the result is %q", damage.content, damage.name, shown)
		}
		c.transfers("push", "p.hcl", "b")
		remote.mustBeValid(t)
	}

	_, firstObject := partsOf(whole, "a")
	remote.write(object, flipped(object))
	remote.write(firstObject, flipped(firstObject))
	remote.colleague(t, relay).reruns("a b c", "--var=last=four")
	first.transfers("push", "--force")
	remote.mustBeValid(t)
}

func staysInTheCache(t *testing.T, remote testRemote) {
	first := remote.colleague(t, relay)
	whole, _ := first.reruns("a", "a", offline)
	first.transfers("push")
	name, _ := partsOf(whole, "a")
	record := recordIn(t, remote.files()[name])
	good := record.Outputs[0].Object

	outside := t.TempDir()
	up := strings.Repeat("/..", 30) + filepath.Join(outside, "escaped")
	for _, object := range []store.Object{
		store.Object(up[1:]), store.Object(filepath.Join(outside, "escaped")), good + store.Object(up), good[:64] + "/../../../../../escaped",
		good + store.Object(strings.Repeat("v", 300)), "",
	} {
		record.Outputs[0].Object = object
		remote.write(name, sealed(t, record))
		c := remote.colleague(t, relay)
		c.does(1, "cache", "pull")
		_, said := c.reruns("a", "a")
		c.saysOnce(said, name+" is missing or damaged")
		for name := range filesUnder(t, c.dir) {
			if name != "p.hcl" && !strings.HasPrefix(name, "stderr") && !strings.HasPrefix(name, ".driftline/v1/") {
				t.Errorf("the object %q made %s", object, name)
			}
		}
	}
	if files := filesUnder(t, outside); len(files) > 0 {
		t.Errorf("written outside: %v", files)
	}
}

func keepsTheFirstResult(t *testing.T, remote testRemote) {
	const personal = `stage "command" "home" {
  run     = ["sh", "-c", "echo $HOME > out.txt"]
  outputs = { out = "out.txt" }
}
export "home.txt" { from = stage.home }`
	first, second := remote.colleague(t, personal), remote.colleague(t, personal)
	first.reruns("home", offline)
	second.reruns("home", offline)
	shares := func(owner colleague) {
		t.Helper()
		c := remote.colleague(t, personal)
		if c.reruns(""); c.read("home.txt") != owner.dir+"\n" {
			t.Errorf("the remote has the result of %s", c.read("home.txt"))
		}
	}
	first.transfers("push")
	said, _ := second.does(0, "cache", "push")
	second.saysOnce(said, "other bytes for 1 result")
	shares(first)
	second.transfers("push", "--force")
	shares(second)
}

func survivesInterruptions(t *testing.T, remote testRemote) {
	// The large object goes to S3 in two parts.
	const sizes = `stage "command" "zeros" {
  for_each = [0, 1000, 100000, 20000000]
  run      = ["sh", "-c", "dd if=/dev/zero bs=1000 count=${each.value / 1000 + 1} of=out.bin 2>/dev/null"]
  outputs  = { out = "out.bin" }
}`
	first, second := remote.colleague(t, sizes), remote.colleague(t, sizes)
	clean := first.results(first.reportOf(first.begin("run", "p.hcl", "--json", offline)))
	// interrupt lets each try go further, until one finishes.
	interrupt := func(c colleague, verb string) {
		stopped := 0
		for delay := time.Duration(0); ; delay = 2*delay + 2*time.Millisecond {
			victim := c.begin("cache", verb, "p.hcl")
			ended := make(chan error, 1)
			go func() { ended <- victim.Wait() }()
			c.await("the large object to be announced", func() bool { return c.read(victim.stderr) != "" || len(ended) > 0 })
			time.Sleep(delay)
			_ = victim.Process.Signal([]os.Signal{syscall.SIGKILL, syscall.SIGINT}[stopped%2])
			status := statusOf(<-ended)
			remote.mustBeValid(t)
			c.does(0, "cache", "verify")
			if status == 0 {
				break
			} else if stopped++; status != -1 && status != exitInterrupted {
				t.Fatalf("%s ended with status %d:\n%s", verb, status, c.read(victim.stderr))
			}
		}
		if stopped == 0 {
			t.Errorf("no %s was interrupted", verb)
		}
	}
	interrupt(first, "push")
	interrupt(second, "pull")
	report, _ := second.reruns("", offline)
	second.sameResults(report, clean)
	if litter := filesUnder(t, second.path(".driftline/v1/work")); len(litter) > 0 {
		t.Errorf("%d temporary files stay", len(litter))
	}
}

func TestSlurmJobsGetTheirInputsFromTheRemote(t *testing.T) {
	t.Parallel()
	l, remote := newLogin(t, relay), folderRemote(t)
	first := remote.colleague(t, relay)
	first.reruns("a b c", offline)
	first.transfers("push")

	run := l.submit(held, "--remote="+remote.location, "--var=last=four")
	jobs := l.awaitJobs(1, "PENDING")
	l.must(os.RemoveAll(remote.location))
	l.release(jobs)
	l.counts(l.ends(run, 0), 1, 0, 0)
	if shown := l.driftline("show", "p.hcl", "c", "--var=last=four", "--format=csv"); shown != "x,label\n1,one\n2,two\n3,four\n" {
		t.Errorf("the job made %q", shown)
	}
}
