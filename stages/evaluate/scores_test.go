package evaluate

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/random"
	"github.com/driftline/driftline/runner/stage"
	"github.com/driftline/driftline/runner/stage/stagetest"
	"github.com/driftline/driftline/stages/observe"
)

// fromRows reads a table whose rows are separated by slashes.
func fromRows(t *testing.T, rows string) *formats.Table {
	t.Helper()
	table, err := formats.Read("rows.txt", strings.NewReader(strings.ReplaceAll(rows, "/", "\n")))
	if err != nil {
		t.Fatal(err)
	}
	return table
}

// tryScore runs a stage whose body reads the tables as stage.a and stage.b.
func tryScore(t *testing.T, of stage.Type, body string, a, b *formats.Table) (stage.Outputs, error) {
	t.Helper()
	settings, err := stagetest.TryDecode(t, of, strings.ReplaceAll(body, ";", "\n"), map[string]*formats.Table{"a": a, "b": b})
	if err != nil {
		return nil, err
	}
	return settings.Run(t.Context(), stagetest.Env(t, 0))
}

func runScore(t *testing.T, of stage.Type, body string, a, b *formats.Table) stage.Outputs {
	t.Helper()
	outputs, err := tryScore(t, of, body, a, b)
	if err != nil {
		t.Fatal(err)
	}
	return outputs
}

func expectColumn(t *testing.T, table *formats.Table, name string, tolerance float64, want ...float64) {
	t.Helper()
	got, _ := formats.AsFloats(table.Column(name))
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) <= tolerance || fmt.Sprint(a) == fmt.Sprint(b) }) {
		t.Errorf("%s is %v, want %v", name, got, want)
	}
}

// normalQuantiles is one snapshot that follows N(mean, 1) as closely as its size allows.
func normalQuantiles(size int, mean float64) *formats.Table {
	x := make([]float64, size)
	for i := range x {
		x[i] = mean + distuv.UnitNormal.Quantile((float64(i)+0.5)/float64(size))
	}
	return (&ensemble.Ensemble{T: make([]float64, size), Names: []string{"x"}, Coordinates: [][]float64{x}}).Table()
}

const (
	bothSides = "input = stage.a; reference = stage.b;"
	bothPaths = "prediction = stage.a; truth = stage.b; threshold = 0.5"
)

func TestKDEOfShiftedNormals(t *testing.T) {
	outputs := runScore(t, KDE, bothSides+"bandwidth = 0.5; reference_bandwidth = 0.5", normalQuantiles(20000, 1), normalQuantiles(20000, 0))
	const variance = 1.25 // the data's and the kernel's
	relative := math.Sqrt(2 - 2*math.Exp(-1/(4*variance)))
	expectColumn(t, outputs["errors"], "relative_l2", 1e-4, relative)
	expectColumn(t, outputs["errors"], "l2", 1e-4, relative/math.Sqrt(2*math.Sqrt(math.Pi*variance)))
	if got := outputs["density"]; got.Rows() != 512 || fmt.Sprint(got.Names()) != "[t x density reference]" {
		t.Errorf("got %d rows of %v", got.Rows(), got.Names())
	}
}

// The values are those of SciPy's gaussian_kde. If they change, raise the version.
func TestKDEIsPinned(t *testing.T) {
	data := fromRows(t, "t x w y/1 0 9 0/1 1 9 2/1 2 9 1/1 0.5 9 1")
	outputs := runScore(t, KDE, `input = stage.a; columns = ["Y", "x"]; points = 2; box = [[0, 1], [0.5, 2]]`, data, nil)
	expectColumn(t, outputs["density"], "y", 0, 0, 0, 1, 1)
	expectColumn(t, outputs["density"], "x", 0, 0.5, 2, 0.5, 2)
	expectColumn(t, outputs["density"], "density", 1e-5, 0.1027888, 0.0225175, 0.1701733, 0.1100744)
	if outputs["errors"] != nil {
		t.Error("there are errors without a reference")
	}
}

func TestScoresSeeTheInputAsTheReferenceWasObserved(t *testing.T) {
	data := normalQuantiles(500, 0)
	for of, body := range map[*stage.Type]string{&observe.Tanh: "scale = 0.5", &observe.Truncate: "keep = x < 0"} {
		observed := runScore(t, *of, "input = stage.a;"+body, data, nil)["table"]
		expectColumn(t, runScore(t, KDE, bothSides, data, observed)["errors"], "l2", 1e-12, 0)
		expectColumn(t, runScore(t, Distance, bothSides, data, observed)["table"], "w1", 1e-12, 0)
	}
	path := fromRows(t, "t x/0 5/1 6")
	observed := runScore(t, observe.Tanh, "input = stage.a; scale = 1", path, nil)["table"]
	expectColumn(t, runScore(t, VPT, bothPaths, path, observed)["summary"], "mse", 1e-12, 0)
}

func TestDistance(t *testing.T) {
	input := fromRows(t, "t Y hidden x/1 4 7 3/2 0 7 6/2 0 7 8/3 0 0 0")
	reference := fromRows(t, "t x y/1 0 0/2 5 0/2 7 0")
	table := runScore(t, Distance, bothSides, input, reference)["table"]
	expectColumn(t, table, "t", 0, 1, 2)
	expectColumn(t, table, "w1", 1e-12, 5, 1)
	expectColumn(t, table, "w1_floor", 1e-12, math.NaN(), 2)
	expectColumn(t, table, "w1_previous", 1e-12, math.NaN(), 6)
	expectColumn(t, table, "sliced_w2", 0.2, 5/math.Sqrt2, 1/math.Sqrt2)
}

// If these values change, raise the version.
func TestDistanceIsPinned(t *testing.T) {
	table := runScore(t, Distance, bothSides+"size = 300", normalQuantiles(5000, 1), normalQuantiles(4000, 0))["table"]
	expectColumn(t, table, "w1", 1e-9, 1.0710568375)
	expectColumn(t, table, "sliced_w2", 1e-9, 1.0843985044)
	expectColumn(t, table, "w1_floor", 1e-9, 0.0656555433)
}

func TestShuffledRowsAreEvenAndDistinct(t *testing.T) {
	counts := make([]float64, 10)
	for i := range 4000 {
		rows := shuffledRows(random.Key(1).Split(i), ensemble.Snapshot{From: 5, To: 15}, 7)
		if slices.Sort(rows); len(slices.Compact(slices.Clone(rows))) != 7 {
			t.Fatalf("drew %v", rows)
		}
		for _, row := range rows {
			counts[row-5]++
		}
	}
	if floats.Min(counts) < 2680 || floats.Max(counts) > 2920 {
		t.Errorf("each row should be drawn about 2800 times: %v", counts)
	}
}

// These values follow from the definition. If they change, raise the version.
func TestVPT(t *testing.T) {
	truth := fromRows(t, "t id x/11 1 1/11 2 1/11 3 1/12 1 2/12 2 2/12 3 2/13 1 3/13 2 3/13 3 3")
	prediction := fromRows(t, "t id x/11 0 9/11 1 1.5/11 2 1/11 3 1/12 1 2.5/12 2 3/12 3 NaN/13 1 3.5/13 2 3/13 3 3")
	outputs := runScore(t, VPT, bothPaths, prediction, truth)
	expectColumn(t, outputs["summary"], "vpt", 0, 2, 0, 0)

	prediction.Meta = map[string]string{ensemble.StartKey: ensemble.Starts{1: 10, 2: 10, 3: 9}.String()}
	outputs = runScore(t, VPT, bothPaths, prediction, truth)
	summary, inf := outputs["summary"], math.Inf(1)
	expectColumn(t, summary, "id", 0, 1, 2, 3)
	expectColumn(t, summary, "vpt", 0, 3, 1, 2)
	expectColumn(t, summary, "mse", 1e-12, 0.25, 1.0/3, inf)
	expectColumn(t, summary, "relative_mse", 1e-12, 0.375, 0.5, inf)
	expectColumn(t, summary, "relative_l2", 1e-12, math.Sqrt(0.75/14), math.Sqrt(1.0/14), inf)
	expectColumn(t, outputs["errors"], "rmse", 0, 0.5, 0, 0, 0.5, 1, inf, 0.5, 0, inf)
	if got := summary.Column("censored").(formats.Bools); !slices.Equal(got, formats.Bools{true, false, false}) {
		t.Errorf("censored is %v", got)
	}
}

func TestVPTOfAMovieRunBackwards(t *testing.T) {
	movie := func(pixels ...float64) *ensemble.Ensemble {
		return &ensemble.Ensemble{T: []float64{1, 2, 3}, Pixels: formats.Vectors{Width: 2, Data: pixels}}
	}
	prediction, truth := movie(1, 1, 0, 0.5, 0, 0), movie(0, 0, 0, 0, 0, 0)
	prediction.Meta, truth.ID = map[string]string{ensemble.StartKey: ensemble.Starts{0: 4}.String()}, []int64{7, 7, 7}
	outputs := runScore(t, VPT, bothPaths, prediction.Table(), truth.Table())
	expectColumn(t, outputs["summary"], "id", 0, 7)
	expectColumn(t, outputs["summary"], "vpt", 0, 2)
	expectColumn(t, outputs["errors"], "rmse", 1e-12, 1, math.Sqrt(0.125), 0)
}

func TestScoresExplainBadInput(t *testing.T) {
	const snapshot = "t x/1 0/1 1"
	for _, c := range []struct {
		of               stage.Type
		body, a, b, want string
	}{
		{KDE, bothSides, snapshot, "t x/2 0/2 1", "No time in common"},
		{KDE, bothSides, snapshot, "t x/1 3/1 3", "reference: No density at t = 1"},
		{KDE, bothSides, snapshot, "t x y z/1 0 0 0", "one or two coordinates"},
		{KDE, bothSides + "box = [[0, 1], [0, 1]]", snapshot, snapshot, "Wrong number of sides"},
		{KDE, bothSides + "box = [[1, 0]]", snapshot, snapshot, "Empty box"},
		{KDE, bothSides + "points = 1e5", "t x y/1 0 0", "t x y/1 0 0", "Too many grid points"},
		{Distance, bothSides, "t x/1 0/1 NaN", snapshot, `input: column "x" is NaN in row 2`},
		{Distance, bothSides, "t y/1 0", snapshot, `input: there is no column "x"`},
		{VPT, bothPaths, snapshot, "t x/1 0", "The prediction has no paths"},
		{VPT, bothPaths, "t id x/1 0 0", "t id x/1 1 0", "No path in common"},
		{VPT, bothPaths, "t x/1 0", "t id x/1 0 0/1 1 0", "Only one side has ids"},
	} {
		if _, err := tryScore(t, c.of, c.body, fromRows(t, c.a), fromRows(t, c.b)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.of.Name, err, c.want)
		}
	}
}
