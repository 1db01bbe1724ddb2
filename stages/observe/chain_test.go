package observe

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/observation"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/runner/stage"
	"github.com/driftline/driftline/runner/stage/stagetest"
)

func measurements() *formats.Table {
	return &formats.Table{Columns: []formats.Column{
		{Name: "t", Values: formats.Floats{0, 0, 1, 1}},
		{Name: "X", Values: formats.Floats{-3, -1, 1, 3}},
		{Name: "y", Values: formats.Ints{5, 5, 5, 5}},
		{Name: "label", Values: formats.Strings{"a", "b", "a", "b"}},
	}}
}

func tryStep(t *testing.T, of stage.Type, input *formats.Table, body string) (*formats.Table, error) {
	t.Helper()
	settings, err := stagetest.TryDecode(t, of, "input = stage.data\n"+body, map[string]*formats.Table{"data": input})
	if err != nil {
		return nil, err
	}
	outputs, err := stagetest.Try(t.Context(), settings, stagetest.Env(t, 0))
	return outputs["table"], err
}

func step(t *testing.T, of stage.Type, input *formats.Table, body string) *formats.Table {
	t.Helper()
	table, err := tryStep(t, of, input, body)
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func expectColumn(t *testing.T, table *formats.Table, name string, want ...float64) {
	t.Helper()
	if got, _ := formats.AsFloats(table.Column(name)); len(got) != len(want) || !floats.EqualApprox(got, want, 1e-12) {
		t.Errorf("%s is %v, want %v", name, got, want)
	}
}

// A change to these numbers needs a higher Version.
func TestStepsComputeTheirFormulas(t *testing.T) {
	expectColumn(t, step(t, Tanh, measurements(), ""), "x", -2*math.Tanh(1.5), -2*math.Tanh(0.5), 2*math.Tanh(0.5), 2*math.Tanh(1.5))
	expectColumn(t, step(t, Truncate, measurements(), `keep = x > -2 && label == "b"`), "x", -1, 3)
	expectColumn(t, step(t, Noise, measurements(), "std = 0.5"), "x", -4.2826128316690095, -0.8980165025176904, 0.49079249618026277, 3.873241213237433)

	standard, unit := step(t, Standardize, measurements(), ""), 1/math.Sqrt(5)
	expectColumn(t, standard, "x", -3*unit, -unit, unit, 3*unit)
	expectColumn(t, standard, "y", 0, 0, 0, 0)
	expectColumn(t, standard, "t", 0, 0, 1, 1)

	mapped := step(t, Map, measurements(), "let = { s = x + y }\ncolumns = { sum = s + t, x = -x }")
	expectColumn(t, mapped, "sum", 2, 4, 7, 9)
	if want := []string{"t", "x", "label", "sum"}; !slices.Equal(mapped.Names(), want) {
		t.Errorf("the columns are %v, want %v", mapped.Names(), want)
	}
}

func TestNoiseIsIndependentAndOfItsSize(t *testing.T) {
	zeros := make(formats.Floats, 20000)
	noisy := step(t, Noise, &formats.Table{Columns: []formats.Column{{Name: "x", Values: zeros}, {Name: "y", Values: zeros}}}, "std = 0.5")
	x, y := noisy.Column("x").(formats.Floats), noisy.Column("y").(formats.Floats)
	if std, r := stat.StdDev(x, nil), stat.Correlation(x, y, nil); math.Abs(std-0.5) > 0.01 || math.Abs(r) > 0.03 {
		t.Errorf("the spread is %v and the correlation %v", std, r)
	}
}

func TestAChainCanBeFollowedAndUndone(t *testing.T) {
	pool := parallel.NewPool(func() int { return 1 })
	bounded := step(t, Tanh, measurements(), "scale = 4")
	observed := step(t, Standardize, step(t, Truncate, bounded, "keep = t < 2"), "")
	for _, input := range []*formats.Table{measurements(), bounded, observed} {
		followed, err := observation.Follow(t.Context(), pool, 0, input, observed)
		if err != nil {
			t.Fatal(err)
		}
		expectColumn(t, followed, "x", observed.Column("x").(formats.Floats)...)
	}
	original, err := observation.Undo(t.Context(), pool, observed)
	if err != nil {
		t.Fatal(err)
	}
	expectColumn(t, original, "x", -3, -1, 1, 3)

	if _, err := observation.Follow(t.Context(), pool, 0, step(t, Tanh, measurements(), ""), observed); err == nil {
		t.Error("two chains were mixed")
	}
	if _, err := observation.Undo(t.Context(), pool, step(t, Truncate, bounded, "keep = x < 2")); err == nil {
		t.Error("a mask was undone")
	}
	if chain, err := observation.Of(step(t, Tanh, measurements(), "record = false").Meta); err != nil || chain != nil {
		t.Errorf("record = false left the chain %v (%v)", chain, err)
	}
}

func TestStepMistakesNameTheRemedy(t *testing.T) {
	for want, c := range map[string]struct {
		of   stage.Type
		body string
	}{
		`"label"`:               {Truncate, `keep = lable == "a"`},
		"Not a condition":       {Truncate, "keep = x + 1"},
		`The name "t" is taken`: {Map, "columns = { t = x }"},
		"Put this stage before": {Noise, "std = 1\nrecord = false"},
	} {
		if _, err := tryStep(t, c.of, step(t, Tanh, measurements(), ""), c.body); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}
