package ensemble

import (
	"fmt"
	"strings"
	"testing"

	"github.com/driftline/driftline/formats"
)

func fromRows(t *testing.T, rows string) (*Ensemble, error) {
	t.Helper()
	table, err := formats.Read("rows.txt", strings.NewReader(strings.ReplaceAll(rows, "/", "\n")))
	if err != nil {
		t.Fatal(err)
	}
	return From(table)
}

func TestGroups(t *testing.T) {
	for rows, want := range map[string]string{
		"T label ID x/0.3 a 5 1/0.30000000000000004 b 7 2/1 c 2 3/1 c 5 4": "[x] [{0.3 0 2} {1 2 4}] [{2 [2]} {5 [0 3]} {7 [1]}]",
		"t x y/1e-15 1 1/2e-15 2 2":                                        "[x y] [{1e-15 0 1} {2e-15 1 2}] [{0 [0 1]}]",
		"t x/1700000000.00 1/1700000000.01 2":                              "[x] [{1.7e+09 0 1} {1.70000000001e+09 1 2}] [{0 [0 1]}]",
		"t x/1 1/1 2":                                                      "[x] [{1 0 2}] []",
	} {
		e, err := fromRows(t, rows)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(e.Names, e.Snapshots(), e.Paths()); got != want {
			t.Errorf("%s: got %s", rows, got)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for rows, want := range map[string]string{
		"x y/1 2":            "no column t",
		"t x":                "no rows",
		"t label/1 a":        "no numeric column",
		"t x/1 2/NaN 3":      "column t is NaN in row 2",
		"t x/1 2/2 inf":      `column "x" is +Inf in row 2 (t = 2)`,
		"t x/2 1/1 1":        "row 2 has t = 1 after t = 2",
		"t id x/1 2 0/1 1 0": "row 2 has id 1 after id 2",
		"t id x/1 2 0/1 2 0": "path 2 has two rows",
		"t id x/1 0.5 0":     "whole numbers",
	} {
		if _, err := fromRows(t, rows); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", rows, err, want)
		}
	}
}

func TestAtForgivesOnlyRounding(t *testing.T) {
	snapshots := []Snapshot{{Time: -0.1}, {Time: 0}, {Time: 0.3}}
	for time, want := range map[float64]int{-0.1: 0, 2e-17: 1, -2e-17: 1, 0.30000000000000004: 2, 0.3000001: -1, 1e-7: -1, -5: -1} {
		if got := At(snapshots, time); got != want {
			t.Errorf("At(%v) = %d, want %d", time, got, want)
		}
	}
}
