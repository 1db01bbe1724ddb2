//go:build unix

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/driftline/driftline/internal/testenv"
)

func TestPyarrowOpensEveryCachedFile(t *testing.T) {
	t.Parallel()
	python := testenv.Python(t, "pyarrow")
	script, err := filepath.Abs("testdata/open_all.py")
	p := newProject(t, training+`
stage "simulate" "orbit" {
  system = system.spring
  from   = [[1, 0]]
  times  = linspace(0, 1, 11)
}
system "spring" {
  state       = ["p", "q"]
  hamiltonian = (p * p + q * q) / 2
}
stage "train_flow" "flow" {
  data      = stage.orbit
  optimizer = "adam"
  steps     = 2
}`)
	p.must(err)
	p.run("--var=steps=2")
	objects, err := filepath.Glob(p.path(".driftline/v1/objects/*/*"))
	p.must(err)
	if opened := strings.Count(p.finish(p.start(python, append([]string{script}, objects...)...), 0), "\n"); opened != len(objects) || opened < 7 {
		t.Errorf("opened %d of %d files", opened, len(objects))
	}
}

func TestAThresholdRerunsOnlyTheScore(t *testing.T) {
	t.Parallel()
	source, err := os.ReadFile("../../pipelines/lotka-volterra.hcl")
	p := newProject(t, string(source))
	p.must(err)
	p.run("score")
	if got := ran(p.run("score", "--var=threshold=0.03")); !slices.Equal(got, []string{"score"}) {
		t.Errorf("ran %v", got)
	}
}
