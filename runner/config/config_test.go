package config

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/runner/stage"
)

type shared struct {
	Steps int `attr:"steps" default:"10" min:"1" max:"100"`
}

type everything struct {
	shared
	Inputs  map[string]stage.Input `attr:"inputs,single" pick:"output"`
	Output  string                 `attr:"output"`
	Times   stage.Times            `attr:"times"`
	Width   stage.NumberOrWord     `attr:"width" default:"scott" oneof:"scott,silverman" above:"0"`
	Box     [][]float64            `attr:"box" len:"2"`
	Flag    *bool                  `attr:"flag"`
	Initial []*formula.Expr        `attr:"initial,draws"`
	Let     stage.Let              `attr:"let"`
	System  *formula.System        `attr:"system"`
	Inner   *struct {
		Kind string `label:"kind" oneof:"a,b"`
		Size int    `attr:"size" default:"3"`
	} `block:"inner"`
}

func (*everything) Run(context.Context, *stage.Env) (stage.Outputs, error) { return nil, nil }

func (e *everything) Memory() (float64, string) { return float64(e.Steps) * (1 << 20), "steps" }

var types = []stage.Type{{
	Name: "any", Random: true, Outputs: []stage.Output{{Name: "first"}, {Name: "second"}},
	New: func() stage.Stage { return new(everything) },
}}

// loadFiles loads the first of some files, which are given as name, text, name, text.
func loadFiles(t *testing.T, files ...string) (*Pipeline, error) {
	dir := t.TempDir()
	for file := range slices.Chunk(files, 2) {
		if err := os.WriteFile(filepath.Join(dir, file[0]), []byte(file[1]), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return Load(filepath.Join(dir, files[0]), Options{Types: types, Memory: 64 << 20})
}

const prelude = `
stage "any" "one" {}
stage "any" "sweep" { for_each = [1e-5, 0.1 + 0.2, "a"] }
`

var decodings = [][2]string{
	{"", `steps = 10` + "\n" + `width = {"word":"scott"}`},
	{"steps = null", "steps = 10"},
	{`steps = "7"`, "steps = 7"},
	{"width = 0.5", `width = {"number":0.5}`},
	{"times = [-0, 1]", `times = {"list":[0,1]}`},
	{"times = stage.one.second", `times = {"table":"one.second"}`},
	{"flag = false", "flag = false"},
	{"inner \"b\" {}", "inner = {}\ninner.kind = \"b\"\ninner.size = 3"},
	{"inputs = stage.one", `inputs = {"":"one.first"}`},
	{"inputs = true ? stage.sweep[1e-5] : stage.one", `inputs = {"":"sweep[\"0.00001\"].first"}`},
	{"inputs = { a = stage.sweep[\"0.3\"], b = stage.one.first }\noutput = \"second\"", `inputs = {"a":"sweep[\"0.3\"].second","b":"one.first"}`},

	{"steps = 1.5", "whole number is required"},
	{"steps = 101", "at least 1 and at most 100"},
	{"steps = 65", "at least 65 MiB, and the limit is this machine's 64 MiB"},
	{"width = 0", "it must be above 0"},
	{`width = "scot"`, `Did you mean "scott"?`},
	{"width = [1]", "A number or a string is required, not a list"},
	{`times = [1, "a"]`, "At index 1, a number is required"},
	{"box = [[0, 1], [2]]", "At index 1, a list of 2 values is required"},
	{"system = stage.one", "A system is required, not a stage output"},
	{"inputs = stage.sweep\noutput = \"secnd\"", `Did you mean "second"?`},
	{"inputs = stage.sweep.second", "choose an instance first"},
	{"inputs = stage.sweep[lower(\"A\")].secnd", `"secnd"`},
	{"inner {}", `Write inner "KIND" { ... }`},
	{"inner = {}", "inner is a block"},
	{"inner \"a\" {}\ninner \"b\" {}", "already a inner block"},
	{"resources { memory = 4 }", "Give it a unit"},
	{"for_each = stage.one", "not a stage output"},
	{"for_each = [[1]]", "A list of 1 cannot be its own key"},
	{"seed = [1]", "A seed is a number or a string"},
	{"steps = each.value", `"each"`},
}

func block(body string) string { return prelude + "stage \"any\" \"tested\" {\n" + body + "\n}\n" }

// Each body gives a key text, or a single mistake, that holds the other string.
func TestDecoding(t *testing.T) {
	for _, c := range decodings {
		pipeline, err := loadFiles(t, "p.hcl", block(c[0]))
		var got string
		if mistakes, ok := errors.AsType[*Error](err); ok && len(mistakes.Diagnostics) == 1 {
			got = mistakes.Diagnostics[0].Detail
		} else if err == nil {
			tested := pipeline.Stages[len(pipeline.Stages)-1]
			for _, l := range tested.Links {
				l.Object = l.Stage + "." + l.Output
			}
			got, err = tested.Job.Text()
		}
		if !strings.Contains(got, c[1]) {
			t.Errorf("%s\ngave %s%v\nwant %s", c[0], got, err, c[1])
		}
	}
}

func TestStreams(t *testing.T) {
	const part = "variable \"seed\" {}\nseed = var.seed\nstage \"any\" \"free\" {}\nstage \"any\" \"fixed\" { seed = 1 }\n"
	streams := func(root, own string) map[string][32]byte {
		pipeline, err := loadFiles(t, "p.hcl", root+"\nmodule \"m\" {\n for_each = [1, 2]\n source = \"part.hcl\"\n seed = "+own+"\n}\n", "part.hcl", part)
		if err != nil {
			t.Fatal(err)
		}
		all := map[string][32]byte{}
		for _, s := range pipeline.Stages {
			all[strings.NewReplacer(`module.m["`, "", `"]`, "").Replace(s.Address)] = s.Job.Stream
		}
		return all
	}
	plain := streams("", "5")
	for what, holds := range map[string]bool{
		"instances draw apart":                  plain["1.free"] != plain["2.free"],
		"a stage's seed is shared between them": plain["1.fixed"] == plain["2.fixed"],
		"the root seed is 0 by default":         plain["1.free"] == streams("seed = 0", "5")["1.free"],
		"the root seed reaches a module":        plain["1.fixed"] != streams("seed = 1", "5")["1.fixed"],
		"so does the module's own":              plain["1.fixed"] != streams("", "6")["1.fixed"],
	} {
		if !holds {
			t.Errorf("it is not so that %s", what)
		}
	}
}

func FuzzLoad(f *testing.F) {
	for _, c := range decodings {
		f.Add(block(c[0]), "sweep[a].second")
	}
	f.Add("variable \"a\" {\n type = list(number)\n default = [1]\n}\nlocals { g = grid({ a = var.a, b = { c = null } }) }\noutput \"o\" { value = local.g }", `x["`)
	f.Add("module \"m\" { source = \"p.hcl\" }\nsystem \"s\" {\n for_each = {}\n state = [\"x\"]\n}", "module.m")
	f.Fuzz(func(t *testing.T, source, name string) {
		if strings.ContainsAny(source, `/\`) && strings.Contains(source, "source") {
			t.Skip("a module could lie outside the test's folder")
		}
		pipeline, err := loadFiles(t, "p.hcl", source)
		if err != nil {
			if text := err.Error(); text == "" || strings.Contains(text, "panic") {
				t.Errorf("the error is %q", text)
			}
		} else if output, err := pipeline.Find(name); err == nil && output.Stage == nil {
			t.Errorf("%q was found, but has no stage", name)
		}
	})
}
