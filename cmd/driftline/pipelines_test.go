//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEveryExperimentRunsAtATinySize(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("../../pipelines/*.hcl")
	if err != nil || len(files) == 0 {
		t.Fatalf("found no pipelines: %v", err)
	}
	for _, file := range files {
		if strings.HasPrefix(filepath.Base(file), "starter-") {
			continue // they read the user's own file
		}
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			source, err := os.ReadFile(file)
			p := newProject(t, string(source))
			p.must(err)
			if first, second := ran(p.run("--var=tiny=true")), ran(p.run("--var=tiny=true")); len(first) == 0 || len(second) > 0 {
				t.Errorf("the first run ran %v, and the second %v", first, second)
			}
		})
	}
}
