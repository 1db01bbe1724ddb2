package density

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/driftline/driftline/internal/testenv"
)

func draw(n int, one func() float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = one()
	}
	return values
}

func TestMatchesSciPy(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const n = 2000
	x, y := draw(n, random.NormFloat64), draw(n, random.NormFloat64)
	cauchy := func() float64 { return random.NormFloat64() / random.NormFloat64() }
	heavy, outlier := draw(n, cauchy), append(slices.Clone(x), 1e6)
	along := func(slope float64) []float64 { return floats.AddScaledTo(make([]float64, n), y, slope, x) }
	far := draw(n, func() float64 { return 1e6 + 1e-2*random.NormFloat64() })
	type testCase struct {
		Name    string
		Samples [][]float64
		Rule    string
		Factor  float64
		Axes    []Axis
	}
	cases := []testCase{
		{"normal", [][]float64{x}, "scott", 0, []Axis{{-5, 5, 512}}},
		{"silverman", [][]float64{x}, "silverman", 0, []Axis{{-5, 5, 37}}},
		{"two samples", [][]float64{{0, 1}}, "scott", 0, []Axis{{-3, 3, 101}}},
		{"narrow box", [][]float64{x}, "scott", 0, []Axis{{1, 1.01, 512}}},
		{"box in the tail", [][]float64{x}, "scott", 0, []Axis{{3.5, 6, 64}}},
		{"heavy tails", [][]float64{heavy}, "scott", 0, []Axis{{-3000, 3000, 513}}},
		{"heavy tails, narrow box", [][]float64{heavy}, "", 0.001, []Axis{{-4, 4, 512}}},
		{"outlier", [][]float64{outlier}, "scott", 0, []Axis{{0, 1e6, 512}}},
		{"beyond the lattice", [][]float64{outlier}, "", 1e-5, []Axis{{0, 1e6, 2}}},
		{"far from zero", [][]float64{far}, "scott", 0, []Axis{{1e6 - 0.1, 1e6 + 0.1, 128}}},
		{"plane", [][]float64{x, y}, "scott", 0, []Axis{{-4, 4, 33}, {-3, 5, 40}}},
		{"correlated", [][]float64{x, along(-2)}, "silverman", 0, []Axis{{-1, 4, 33}, {-8, 1, 40}}},
		{"nearly a line", [][]float64{x, along(300)}, "scott", 0, []Axis{{-4, 4, 41}, {-1200, 1200, 41}}},
		{"heavy plane", [][]float64{heavy, draw(n, cauchy)}, "scott", 0, []Axis{{-900, 900, 41}, {-900, 900, 41}}},
		{"beyond the plane's lattice", [][]float64{x, along(1)}, "", 0.004, []Axis{{-3, 3, 60}, {-3, 3, 60}}},
	}
	for i, want := range testenv.Ask[[][]float64](t, "testdata/kde.py", cases, "scipy") {
		c := cases[i]
		if rule := map[string]func(int, int) float64{"scott": Scott, "silverman": Silverman}[c.Rule]; rule != nil {
			c.Factor = rule(len(c.Samples[0]), len(c.Samples))
		}
		estimate, err := New(c.Samples, c.Factor)
		if err != nil {
			t.Fatal(c.Name, err)
		}
		if miss := floats.Distance(estimate.OnGrid(c.Axes), want, math.Inf(1)) / slices.Max(want); !(miss < 1e-4) {
			t.Errorf("%s: off by %.2g of the peak", c.Name, miss)
		}
	}
}

func TestExtentHoldsTheMass(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	samples := [][]float64{draw(20000, random.ExpFloat64), draw(20000, random.NormFloat64)}
	for dimension := 1; dimension <= 2; dimension++ {
		estimate, err := New(samples[:dimension], 0.2)
		if err != nil {
			t.Fatal(err)
		}
		axes, cell := make([]Axis, dimension), 1.0
		for i := range axes {
			axes[i].Low, axes[i].High = estimate.Extent(i)
			axes[i].Points = 100
			cell *= axes[i].Step()
		}
		if mass := cell * floats.Sum(estimate.OnGrid(axes)); math.Abs(mass-1) > 2e-3 {
			t.Errorf("dimension %d: the mass is %v", dimension, mass)
		}
	}
}

func TestSingularSamplesAreRefused(t *testing.T) {
	for _, samples := range [][][]float64{{{1}}, {{0.1, 0.1, 0.1}}, {{1, 2, 4}, {0.3, 0.6, 1.2}}} {
		if _, err := New(samples, 1); !errors.Is(err, ErrSingular) {
			t.Errorf("%v: got %v", samples, err)
		}
	}
}

func BenchmarkMillionSamples(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	samples := [][]float64{draw(1e6, random.NormFloat64), draw(1e6, random.NormFloat64)}
	for name, axes := range map[string][]Axis{"512": {{-5, 5, 512}}, "128x128": {{-5, 5, 128}, {-5, 5, 128}}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				estimate, _ := New(samples[:len(axes)], Scott(1e6, len(axes)))
				estimate.OnGrid(axes)
			}
		})
	}
}
