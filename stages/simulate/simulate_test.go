package simulate

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/runner/stage/stagetest"
)

func try(t *testing.T, system, body string, cpus int) (*ensemble.Ensemble, error) {
	t.Helper()
	lines := strings.NewReplacer(";", "\n")
	settings, err := stagetest.TryDecode(t, Simulate, "system = system.s\n"+lines.Replace(body), nil, "system \"s\" {\n"+lines.Replace(system)+"\n}")
	if err != nil {
		return nil, err
	}
	env := stagetest.Env(t, 1)
	env.CPUs = func() int { return cpus }
	outputs, err := stagetest.Try(t.Context(), settings, env)
	if err != nil {
		return nil, err
	}
	return ensemble.From(outputs["table"])
}

// run returns, for each time, a column of each coordinate.
func run(t *testing.T, system, body string) (snapshots [][][]float64) {
	t.Helper()
	e, err := try(t, system, body, 2)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range e.Snapshots() {
		snapshots = append(snapshots, s.Of(e.Coordinates))
	}
	return snapshots
}

func expect(t *testing.T, what string, got, want []float64, tolerance float64) {
	t.Helper()
	if len(got) != len(want) || !(floats.Distance(got, want, math.Inf(1)) <= tolerance) {
		t.Errorf("%s: got %.11g, want %v within %g", what, got, want, tolerance)
	}
}

func each(snapshots [][][]float64, f func(columns [][]float64) float64) (values []float64) {
	for _, columns := range snapshots {
		values = append(values, f(columns))
	}
	return values
}

const (
	doubleWell = `state = ["x"]; drift = [x - pow(x, 3)]; diffusion = [1]`
	twoWells   = `state = ["x", "y"]; drift = grad(-pow((x + 1) * (y + 1), 2) - pow((x - 0.5) * (y - 0.5), 2)); diffusion = [[1, 0], [1, 1]]`
	flocking   = `state = ["x"]; alignment = 0.5 * gamma(0.75) / (2 * pi * gamma(0.75)) * pow(max(r, 0.01), -1.5)`
)

func TestStochasticReferenceValues(t *testing.T) {
	well := run(t, doubleWell, "initial = [normal(0, 0.2)]; paths = 100000; dt = 0.01; times = [0.2, 0.5, 1]")
	expect(t, "double well's variances", each(well, func(c [][]float64) float64 { return stat.Variance(c[0], nil) }), []float64{0.269, 0.558, 0.786}, 0.008)

	wells := run(t, twoWells, "initial = [normal(0, 1), normal(0, 1)]; paths = 50000; dt = 0.01; times = [0.1, 0.5, 1]")
	expect(t, "two wells' share left of 0.5", each(wells, func(c [][]float64) float64 {
		return float64(floats.Count(func(x float64) bool { return x < 0.5 }, c[0])) / 50000
	}), []float64{0.789, 0.804, 0.787}, 0.007)

	// Ten steps of a stable process add up to one of unit scale.
	jumps := run(t, `state = ["x"]; drift = [0]; diffusion = [1]; noise = levy(1.5)`, "initial = [0]; paths = 200000; dt = 0.1; times = [1]")[0][0]
	slices.Sort(jumps)
	for p, want := range map[float64]float64{0.75: 0.96893, 0.9: 2.06146, 0.99: 7.73645} {
		expect(t, fmt.Sprint("stable quantile ", p), []float64{stat.Quantile(p, stat.Empirical, jumps, nil) / want}, []float64{1}, 0.04)
	}
}

func TestFlockReferenceValues(t *testing.T) {
	flock := run(t, flocking, "initial = [1.5 / pi * asin((2 * id + 1) / 1024 - 1)]; paths = 1024; velocity = [-0.5 * sin(pi * x / 1.5)]; dt = 0.01; times = [0.5, 1, 2]")
	expect(t, "spreads", each(flock, func(c [][]float64) float64 { return stat.PopStdDev(c[0], nil) }), []float64{0.1927, 0.0904, 0.0348}, 1e-4)
}

func TestDeterministicReferenceValues(t *testing.T) {
	for name, c := range map[string]struct {
		system, start string
		want          []float64
	}{
		"drift": {`state = ["u", "v"]; drift = [u * (v - 2), v * (1 - u)]`, "from = [[1, 0.8]]; times = [10]", []float64{0.6254250784, 0.8676848295}},
		"poisson": {
			`state = ["u", "v", "r"]; hamiltonian = u * u / 2 - cos(v) + u * r - pow(u, 3) - u * v * v; poisson = [[0, -1, -2 * v], [1, 0, 2 * u], [2 * v, -2 * u, 0]]`,
			"from = [[0, 2, 4.2]]; times = [10]", []float64{-1.5031314310, 1.1451286967, 3.7707238309},
		},
		"hamiltonian": {
			`state = ["a", "b", "c", "d", "x1", "y1", "x2", "y2"]; hamiltonian = (a * a + b * b + c * c + d * d) / 2 - 1 / sqrt(pow(x1 - x2, 2) + pow(y1 - y2, 2))`,
			"initial = [0.3, 0, -0.3, 0, 0.5, 0.2, 0.5, 1.8]; times = [6]", []float64{0.5374584503, 1.1315244541, 0.4625415497, 0.8684755459},
		},
		"time": {`state = ["x"]; drift = [t]`, "from = [[0]]; t0 = 1; times = [3]", []float64{4}},
	} {
		state := slices.Concat(run(t, c.system, c.start)[0]...)
		expect(t, name, state[len(state)-len(c.want):], c.want, 1.5e-10)
	}
}

func TestEulerMaruyamaIsItoAndLandsOnEachTime(t *testing.T) {
	// The mean of geometric Brownian motion grows by exactly 1 + dt in a step, here three of 0.1 and three of 1/12.
	paths := run(t, `state = ["x"]; drift = [x]; diffusion = [0.5 * x]`, "initial = [1]; paths = 200000; dt = 0.1; times = [0, 0.3, 0.55]")
	expect(t, "means", each(paths, func(c [][]float64) float64 { return stat.Mean(c[0], nil) }), []float64{1, 1.331, 1.331 * 2197 / 1728}, 0.005)
}

func TestStiffStepsLoseNoPath(t *testing.T) {
	far := run(t, strings.Replace(doubleWell, "[1]", "[1e-9]", 1), "from = [[1e6], [-30], [1]]; dt = 0.01; times = [0.5]")[0][0]
	limit := 1 / math.Sqrt(1-math.Exp(-1))
	expect(t, "positions", far, []float64{limit, -limit, 1}, 0.03)
	run(t, doubleWell+"; noise = levy(1.5)", "initial = [normal(0, 0.2)]; paths = 5000; dt = 0.01; times = [5]")
}

func TestADrawInLetIsShared(t *testing.T) {
	start := run(t, `state = ["x", "y", "z"]; drift = [0, 0, 0]`, "let = { u = normal(0, 1) }; initial = [u, 2 * u, normal(0, 1)]; paths = 2000; times = [0]")[0]
	expect(t, "correlations", []float64{stat.Correlation(start[0], start[1], nil), stat.Correlation(start[0], start[2], nil)}, []float64{1, 0}, 0.07)
}

// A change to these numbers needs a higher Version.
func TestPinnedResultsForAnyNumberOfThreads(t *testing.T) {
	for _, c := range []struct {
		system, body string
		want         float64
	}{
		{twoWells, "initial = [normal(0, 1), uniform(0, 1)]; paths = 3000; times = [0.1]", 0.83245483003},
		{doubleWell + "; noise = levy(0.8, 50)", "initial = [0]; paths = 3000; dt = 0.1; times = [1]", 1.1364614472},
		{flocking, "initial = [normal(0, 1)]; velocity = [-x]; paths = 300; dt = 0.1; times = [0.5]", 0.51656443325},
		{`state = ["x"]; drift = [cos(x * t)]`, `from = [[1], [2]]; times = [5]; method = "rk45"`, 2.5867343261e-05},
	} {
		one, err := try(t, c.system, c.body, 1)
		if err != nil {
			t.Fatal(err)
		}
		if two := run(t, c.system, c.body)[0][0]; !slices.Equal(one.Coordinates[0], two) {
			t.Errorf("%s: threads change the result", c.body)
		}
		expect(t, c.body, []float64{stat.PopStdDev(one.Coordinates[0], nil)}, []float64{c.want}, 1e-9)
	}
}

func TestMistakesNameTheRemedy(t *testing.T) {
	for want, c := range map[string][2]string{
		"each coordinate needs one":        {doubleWell, "initial = [0, 1]; times = [1]"},
		"Point 2 has 2":                    {doubleWell, "from = [[0], [1, 2]]; times = [1]"},
		"No starting points":               {doubleWell, "times = [1]"},
		`Unknown name "y"`:                 {doubleWell, "initial = [y]; times = [1]"},
		"but 1 follows 2":                  {doubleWell, "initial = [0]; times = [2, 1]"},
		"before the start":                 {doubleWell, "initial = [0]; times = [-1]"},
		"the limit is 2e+09":               {doubleWell, "initial = [0]; paths = 1e9; times = [1]"},
		"raise dt":                         {doubleWell, "initial = [0]; dt = 1e-15; times = [1]"},
		"A flock needs velocity":           {flocking, "initial = [0]; times = [1]"},
		"Only known equations":             {`state = ["x"]; learn = { a = 1 }; drift = [a]`, "initial = [0]; times = [1]"},
		"gives NaN on path":                {doubleWell, "initial = [sqrt(normal(0, 1))]; times = [1]"},
		"finite between t = 0.1 and t = 2": {`state = ["x"]; drift = [x * x]; diffusion = [0.01]`, "initial = [1]; paths = 10; times = [0.1, 2]"},
	} {
		if _, err := try(t, c[0], c[1], 2); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}
