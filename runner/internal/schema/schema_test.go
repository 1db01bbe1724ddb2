package schema

import (
	"context"
	"strings"
	"testing"

	"github.com/driftline/driftline/runner/stage"
)

type idle struct{}

func (idle) Run(context.Context, *stage.Env) (stage.Outputs, error) { return nil, nil }

type sample struct {
	idle
	Steps int                    `attr:"steps" min:"1"`
	Data  map[string]stage.Input `attr:"data"`
	Files []stage.File           `attr:"files"`
	Inner *struct {
		Kind string `label:"kind"`
	} `block:"inner"`
}

func typeOf(settings stage.Stage) stage.Type {
	return stage.Type{Name: "sample", Version: 1, New: func() stage.Stage { return settings }}
}

func TestBadDeclarationsAreRefused(t *testing.T) {
	for want, settings := range map[string]stage.Stage{
		"not a pointer": idle{},
		"belong to the runner": &struct {
			idle
			A int `attr:"seed"`
		}{},
		"declared twice": &struct {
			sample
			A int `attr:"steps"`
		}{},
		"no option": &struct {
			idle
			A int `attr:"a,requried"`
		}{},
		"cannot be a chan": &struct {
			idle
			A chan int `attr:"a"`
		}{},
	} {
		if _, err := Of(typeOf(settings)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

const head = "stage sample\nversion 1\n"

// Parse takes only what Text would write, so one job cannot have two keys.
func FuzzParse(f *testing.F) {
	f.Add(head + "data = {\"a\":\"00.arrow\"}\ninner = {}\ninner.kind = \"a\"\nsteps = 2\n")
	f.Add(head + "stream " + strings.Repeat("01", 32) + "\nfiles = [{\"name\":\"a\",\"content\":null}]\n")
	f.Add("stage sample\nversion 2\n")
	f.Add(head + "steps = 2.0\nsteps.x = 1\n")
	declared, err := Of(stage.Type{Name: "sample", Version: 1, New: func() stage.Stage { return new(sample) }})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string) {
		Changes(head, text)
		if job, err := Parse(text, declared); err == nil {
			if again, _ := job.Text(); again != text || !strings.HasPrefix(text, head) {
				t.Errorf("%q came back as %q", text, again)
			}
		}
	})
}

func TestChanges(t *testing.T) {
	one, two := `"`+strings.Repeat("1", 64)+`.arrow"`, `"`+strings.Repeat("2", 64)+`.arrow"`
	long := strings.Repeat("0.125,", 20)
	for _, c := range [][3]string{
		{"steps = 2000", "steps = 4000", "steps: 2000 -> 4000"},
		{"", "steps = 4000", "steps: unset -> 4000"},
		{"engine 1", "engine 2", "code engine: 1 -> 2"},
		{"data = " + one, "data = " + two, "data changed"},
		{"data = " + one, `data = "unknown"`, ""},
		{`data = {"a":` + one + `}`, `data = {"b":"unknown"}`, `data["a"] removed; data["b"] added`},
		{"hidden = [8,8]", "hidden = [8]", "hidden: [8,8] -> [8]"},
		{"times = [" + long + "1]", "times = [" + long + "2]", "times[20]: 1 -> 2"},
		{"times = [" + long + "1]", "times = [1]", "times: 21 -> 1 values"},
		{"", "inner = {}\ninner.kind = \"a\"", `inner added; inner.kind: unset -> "a"`},
		{`path = {"name":"a","content":` + one + `}`, `path = {"name":"b","content":` + one + `}`, `path: "a" -> "b"`},
	} {
		if got := strings.Join(Changes(head+c[0], head+c[1]), "; "); got != c[2] {
			t.Errorf("from %s to %s: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}
