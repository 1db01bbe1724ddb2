package slurm

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/driftline/driftline/internal/testenv"
)

// printed is from Slurm 22.05, but for the last line.
const printed = `7|N/A|CANCELLED||driftline-a-x|Resources
7|0|COMPLETED|n2|driftline-a-x|None
7|1|RUNNING|n1|driftline-a-x|None
9|0|PENDING||driftline-b-y|ReqNodeNotAvail, UnavailableNodes:n[1-2]
12|N/A|RUNNING|n1|another|job|None
`

func TestListing(t *testing.T) {
	listed := parseListing("dir", printed)
	for _, c := range []struct {
		array, task   string
		before, after State
	}{
		{"driftline-a-x", "0", Running, Completed},
		{"driftline-a-x", "1", Pending, Running},
		{"driftline-a-x", "2", Pending, Cancelled},
		{"driftline-a-x", "3", Running, Gone},
		{"driftline-b-y", "0", Running, Pending},
		{"driftline-b-y", "1", Pending, Gone},
	} {
		if got := listed.update(Sighting{Files: filesOf("dir", c.array, c.task), State: c.before}); got.State != c.after {
			t.Errorf("%+v: got %s", c, got.State)
		}
	}
	if got := listed[filesOf("dir", "driftline-a-x", "1")]; len(listed) != 4 || got.ID != "7_1" || got.Node != "n1" {
		t.Errorf("got %v", listed)
	}
}

func FuzzListing(f *testing.F) {
	f.Add(printed)
	f.Fuzz(func(t *testing.T, text string) {
		listed := parseListing("dir", text)
		for _, seen := range listed {
			if listed.update(Sighting{Files: seen.Files}) != seen {
				t.Errorf("%+v is not found again", seen)
			}
		}
	})
}

func TestScriptPassesAnyText(t *testing.T) {
	shell, printf, dir := testenv.Program(t, "sh"), testenv.Program(t, "printf"), t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.StringOf(rapid.RuneFrom([]rune("a '\"\\$`()%*;#~!\n\té"))).Draw(t, "word")
		command := exec.Command(shell, "-c", Options{Worker: []string{printf, "%s|", word}}.script(dir, "array"))
		command.Env = []string{"SLURM_ARRAY_TASK_ID=3"}
		files := filesOf(dir, "array", "3")
		defer files.Remove()
		err := command.Run()
		if got, _ := os.ReadFile(files.Log()); err != nil || string(got) != word+"|"+string(files)+"|" {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestSweepSparesListedAndRecentFiles(t *testing.T) {
	q := &Queue{dir: t.TempDir()}
	for name, age := range map[string]time.Duration{
		"driftline-a-x.1.ticket": 3 * litterAge, "driftline-c-z.0.log": 3 * litterAge, "driftline-c-z.1.status": time.Hour,
	} {
		path, then := filepath.Join(q.dir, name), time.Now().Add(-age)
		if os.WriteFile(path, nil, 0o600) != nil || os.Chtimes(path, then, then) != nil {
			t.Fatal("cannot write " + path)
		}
	}
	q.sweep(parseListing(q.dir, printed))
	want := []string{filepath.Join(q.dir, "driftline-a-x.1.ticket"), filepath.Join(q.dir, "driftline-c-z.1.status")}
	if got := q.filesEnding(""); !slices.Equal(got, want) {
		t.Errorf("kept %v", got)
	}
}

func TestCheck(t *testing.T) {
	t.Setenv("PATH", "")
	for option, want := range map[string]string{
		"--exclusive": "login node", "--nodelist=n1": "login node", "--comment=a b": "login node",
		"--exp=ALL": "cannot be set", "--wait": "cannot be set",
		"script.sh": "long option", "--qos long": "long option", "--": "long option",
	} {
		if err := (Options{Extra: []string{option}}).Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", option, err)
		}
	}
}
