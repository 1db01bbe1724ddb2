package evaluate

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/runner/stage/stagetest"
)

func tryCheck(t *testing.T, table *formats.Table, that string) error {
	t.Helper()
	condition, err := formula.ParseExpr(that)
	if err != nil {
		t.Fatal(err)
	}
	outputs, err := stagetest.Try(t.Context(), &check{Input: stagetest.Input(table), That: condition}, stagetest.Env(t, 0))
	if err == nil && fmt.Sprint(outputs["table"]) != fmt.Sprint(table) {
		t.Errorf("%s: the output is not the input", that)
	}
	return err
}

func TestCheck(t *testing.T) {
	scores := &formats.Table{Columns: []formats.Column{
		{Name: "key", Values: formats.Strings{"exact", "noisy", "lost"}},
		{Name: "Error", Values: formats.Floats{0.01, 0.25, math.NaN()}},
		{Name: "valid time", Values: formats.Ints{100, 20, 0}},
		{Name: "censored", Values: formats.Bools{true, false, false}},
	}}
	for that, want := range map[string]string{
		`key == "lost" || error < 0.3`:                              "",
		`key != "lost" ? error < (key == "noisy" ? 1 : 0.1) : true`: "",
		`censored == column("valid time") > 50`:                     "",
		`censored || column("valid time") < 50`:                     "",
		`contains(["exact", "noisy"], key)`:                         "1 of 3",
		`true`:                                                      "",
		`false`:                                                     "false for 3 of 3 rows",
		`error < 1`:                                                 "error < 1 is false for 1 of 3 rows",
		`error >= 0`:                                                "lost",
		`error < 0.1`:                                               "0.25",
		`!censored`:                                                 "exact",
		`censored`:                                                  "2 of 3",
		`eror < 1`:                                                  `"Error"`,
		`key < 1`:                                                   "needs numbers",
		`error == "0.01"`:                                           "leave out the quotes",
		`error - 1`:                                                 "Not a condition",
		`error`:                                                     "Not a condition",
	} {
		if err := tryCheck(t, scores, that); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", that, err, want)
		}
	}
	if tryCheck(t, scores.Slice(0, 0), "error < 1") == nil {
		t.Error("a table with no rows passed")
	}
}

func TestCheckShowsFewRows(t *testing.T) {
	x := make(formats.Floats, 10_000)
	for i := range x {
		x[i] = float64(i)
	}
	err := tryCheck(t, &formats.Table{Columns: []formats.Column{{Name: "x", Values: x}}}, "x < 9000")
	if err == nil || !strings.HasSuffix(err.Error(), "and 990 more") || !strings.Contains(err.Error(), "9009") || strings.Contains(err.Error(), "9010") {
		t.Errorf("got %v", err)
	}
}
