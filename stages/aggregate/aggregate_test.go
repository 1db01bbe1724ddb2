package aggregate

import (
	"strings"
	"testing"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/observation"
	"github.com/driftline/driftline/runner/stage"
	"github.com/driftline/driftline/runner/stage/stagetest"
)

// Tables are written as CSV with slashes between the rows. If a result changes, raise the type's version.
func TestResultsArePinned(t *testing.T) {
	const both = "inputs = { a = stage.a, b = stage.b }\n"
	for _, c := range []struct {
		of               stage.Type
		body, a, b, want string
	}{
		{Collect, both, "x,ok/1,true/2,false", "X,note/0.5,hm", `key,x,ok,note/a,1.0,1.0,""/a,2.0,0.0,""/b,0.5,NaN,hm`},
		{Collect, `inputs = { "10" = stage.a, "9" = stage.b, "-0.5" = stage.b }`, "x/1", "x/2", "key,x/-0.5,2/9.0,2/10.0,1"},
		{Collect, `inputs = { "1.1" = stage.a, "1.10" = stage.b }`, "x/1", "x/2", "key,x/1.1,1/1.10,2"},
		{
			Collect, `inputs = { "n=10,x=p" = stage.a, "n=2,x=q" = stage.b }`, "x/1", "x/2",
			`key,n,key_x,x/"n=2,x=q",2.0,q,2/"n=10,x=p",10.0,p,1`,
		},
		{Collect, both + `key = "case"`, "key/1", "key/2", "case,key/a,1/b,2"},
		{Collect, both, "key/1", "key/2", `key: The column of keys cannot be named "key". Set key to a name that the inputs do not have.`},
		{Collect, both, "x/1", "x/a", `column "x" differs between the inputs: it holds both whole numbers and text`},

		{Join, both, "x/1/2", "x/3/4", "a_x,b_x/1,3/2,4"},
		{Join, both + `on = "t"`, "t,x/0.3,1/1,2", "x,T/5,2/6,0.30000000000000004", "t,a_x,b_x/0.3,1.0,6.0/1.0,2.0,NaN/2.0,NaN,5.0"},
		{Join, both + `on = ["name", "t"]`, "name,t,x/p,1,1/q,1,2", "name,t,x/q,1.0,3/p,1.0,4", "name,t,a_x,b_x/p,1.0,1,4/q,1.0,2,3"},
		{Join, both, "x/1/2", "x/3", `on: The tables differ in length. "a" has 2 rows and "b" has 1. Set on to the columns that identify a row.`},
		{
			Join, both + `on = "t"`, "t,x/1,1", "t,x/1,1/1,2",
			`on: These columns do not identify a row. Rows 1 and 2 of "b" agree in them. Add a column that tells them apart, or summarize first.`,
		},

		{
			Summarize, "input = stage.a\nby = \"n\"", "n,x,note/2,1,a/1,5,a/2,1,a/2,5,a/2,1,a/3,1,a/3,NaN,a", "x/1",
			"n,count,x_mean,x_std,x_min,x_median,x_max/2,4,2.0,2.0,1.0,1.0,5.0/1,1,5.0,NaN,5.0,5.0,5.0/3,2,NaN,NaN,NaN,NaN,NaN",
		},
		{
			Summarize, "input = stage.a", "ok/true/false", "x/1",
			"count,ok_mean,ok_std,ok_min,ok_median,ok_max/2,0.5,0.7071067811865476,0.0,0.5,1.0",
		},
		{Summarize, "input = stage.a\nby = \"sed\"", "seed/1", "x/1", `by: there is no column "sed" among ["seed"]. Did you mean "seed"?`},
		{Summarize, "input = stage.a", "x", "x/1", "input: The input has no rows. See whether an earlier stage dropped them all."},
	} {
		inputs := map[string]*formats.Table{}
		for name, rows := range map[string]string{"a": c.a, "b": c.b} {
			var err error
			if inputs[name], err = formats.Read("a.csv", strings.NewReader(strings.ReplaceAll(rows, "/", "\n"))); err != nil {
				t.Fatal(err)
			}
		}
		var got strings.Builder
		outputs, err := stagetest.Decode(t, c.of, c.body, inputs).Run(t.Context(), stagetest.Env(t, 0))
		if err == nil {
			err = formats.WriteCSV(&got, outputs["table"])
		}
		if err != nil {
			got.WriteString(err.Error())
		}
		if got := strings.ReplaceAll(strings.TrimSpace(got.String()), "\n", "/"); got != c.want {
			t.Errorf("%s of %s and %s:\n got %s\nwant %s", c.of.Name, c.a, c.b, got, c.want)
		}
	}
}

func TestCollectNeverMixesObservations(t *testing.T) {
	observed := &formats.Table{Meta: map[string]string{observation.Key: "chain"}}
	if meta := sharedChain([]*formats.Table{observed, observed}); meta[observation.Key] != "chain" {
		t.Errorf("a shared chain became %v", meta)
	}
	if _, err := observation.ForFit(sharedChain([]*formats.Table{{}, observed})); err == nil {
		t.Error("a fit would accept rows that were observed in different ways")
	}
}
