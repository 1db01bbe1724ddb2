// Package testenv finds the outside programs and data that some tests compare against.
package testenv

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Program returns the path of an installed program, or skips the test.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		missing(t, name)
	}
	return path
}

// Python returns an interpreter that has the modules, or skips the test. DRIFTLINE_TEST_PYTHON chooses it.
func Python(t testing.TB, modules ...string) string {
	t.Helper()
	python := Program(t, cmp.Or(os.Getenv("DRIFTLINE_TEST_PYTHON"), "python3"))
	const find = "import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))"
	if exec.CommandContext(t.Context(), python, append([]string{"-c", find}, modules...)...).Run() != nil {
		missing(t, "Python with "+strings.Join(modules, ", "))
	}
	return python
}

// Shared returns the path of a file that is other people's work, and so lies outside the project, in
// the folder that DRIFTLINE_TEST_DATA names. Without it the test is skipped.
func Shared(t testing.TB, name string) string {
	t.Helper()
	folder := os.Getenv("DRIFTLINE_TEST_DATA")
	if folder == "" {
		t.Skipf("needs %s: set DRIFTLINE_TEST_DATA", name)
	}
	return filepath.Join(folder, name)
}

// missing skips, unless DRIFTLINE_TEST_STRICT says that everything was installed.
func missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("DRIFTLINE_TEST_STRICT") != "" {
		t.Fatalf("needs %s", what)
	}
	t.Skipf("needs %s", what)
}
