package flow

import (
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/engine/gorgonia"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/optimize"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/squares"
)

// A workload has the sizes of one of the paper's experiments.
type workload struct {
	name               string
	paths, rows, width int
	Settings
}

var workloads = []workload{
	{"lotka-volterra", 3, 101, 2, Settings{Transform: &Network{NVP, 3, 2, 30, 1, 0}, Symplectic: &Network{Gradient, 3, 0, 30, 0, 0}}},
	{"pendulum", 3, 101, 3, Settings{Transform: &Network{NVP, 3, 2, 30, 2, 0}, Symplectic: &Network{Extended, 3, 0, 30, 0, 2}}},
	{"charged-particle", 1, 1501, 4, Settings{Transform: &Network{VP, 10, 3, 50, 2, 0}, Symplectic: &Network{Gradient, 10, 0, 50, 0, 0}}},
	{"schrodinger", 1, 501, 40, Settings{Transform: &Network{NVP, 3, 2, 100, 20, 0}, Symplectic: &Network{Gradient, 10, 0, 100, 0, 0}}},
	{"pixels", 1, 101, 5000, Settings{Transform: &Network{Autoencoder, 2, 0, 50, 0, 2}, Symplectic: &Network{LinearActivation, 3, 2, 0, 0, 0}, Substeps: 2}},
}

// problem fills the workload with waves.
func (w workload) problem(t testing.TB, pool *parallel.Pool) *Problem {
	data := &ensemble.Ensemble{Pixels: newRows(w.paths*w.rows, w.width)}
	for row := range w.paths * w.rows {
		data.T, data.ID = append(data.T, float64(row/w.paths)), append(data.ID, int64(row%w.paths))
		for i := range w.width {
			data.Pixels.Row(row)[i] = float64(1+row%w.paths) * math.Sin(data.T[row]/10+float64(i))
		}
	}
	w.Plain, w.ReconstructionWeight = true, max(w.ReconstructionWeight, 1)
	p, err := NewProblem(t.Context(), pool, 1, data, w.Settings)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func (w workload) adam(t testing.TB, threads int) optimize.Method {
	pool := parallel.NewPool(func() int { return threads })
	t.Cleanup(pool.Close)
	p := w.problem(t, pool)
	adam := optimize.NewAdam(Objective(p, engine.Native[float32]), p.Model.Trained(), optimize.Schedule{Rate: 1e-3}, [2]float64{0.9, 0.999})
	adam.Share(pool)
	return adam
}

func BenchmarkAdamStep(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			adam := w.adam(b, 2)
			b.ReportAllocs()
			for b.Loop() {
				if _, _, err := adam.Step(0); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestATrainingStepAllocatesNothing(t *testing.T) {
	pool := parallel.NewPool(func() int { return 1 })
	small, movie := workloads[0], workloads[4]
	small.rows, movie.width = 20, 700
	movie.rows = 9
	p := small.problem(t, pool)
	levenberg, _ := p.Levenberg()
	lbfgs := optimize.NewLBFGS(Objective(p, engine.Native[float64]), p.Model.Trained())
	for i, method := range []optimize.Method{small.adam(t, 1), movie.adam(t, 1), lbfgs, levenberg.Method} {
		if count := testing.AllocsPerRun(3, func() { _, _, _ = method.Step(0) }); count > 0 {
			t.Errorf("a step of method %d allocates %v times", i, count)
		}
	}
}

func TestTheAutoencodersLossIsThePapers(t *testing.T) {
	const lambda = 3
	w, pool := workloads[4], parallel.NewPool(func() int { return 1 })
	w.paths, w.rows, w.width, w.ReconstructionWeight = 2, 9, 700, lambda
	p := w.problem(t, pool)
	m, pairs := p.Model, w.paths*(w.rows-1)
	got, _ := Objective(p, engine.Native[float64]).Gradient(0, m.Trained())

	z, _ := mapRows(t.Context(), pool, m.Trained(), m.chart.encode, p.working, nil)
	var requests []Request
	for row := range pairs {
		requests = append(requests, Request{row, p.times[row] + 1})
	}
	next, _ := m.Carry(t.Context(), pool, z, p.times, requests)
	copy(m.Weights.Of(m.units.centre), make([]float64, w.width))
	fill(m.Weights.Of(m.units.scale), 1)
	back, _ := m.Decode(t.Context(), pool, z)
	want := 0.0
	square := func(a, b []float64) float64 { return math.Pow(floats.Distance(a, b, 2), 2) / float64(len(a)*pairs) }
	for x := range pairs {
		y := x + w.paths
		want += square(next.Row(x), z.Row(y)) + lambda*(square(back.Row(x), p.working.Row(x))+square(back.Row(y), p.working.Row(y)))
	}
	if math.Abs(got/want-1) > 1e-12 {
		t.Errorf("the loss is %v, want %v", got, want)
	}
}

func TestAdamByStripsTakesTheSameSteps(t *testing.T) {
	pool := parallel.NewPool(func() int { return 2 })
	defer pool.Close()
	p := workload{"", 2, 12, 2003, Settings{
		Transform: &Network{Autoencoder, 2, 0, 5, 0, 3}, Symplectic: &Network{Extended, 2, 0, 3, 0, 2}, ReconstructionWeight: 2,
	}}.problem(t, pool)
	newAdam := func() *optimize.Adam[float32] {
		return optimize.NewAdam(newWideObjective(p, engine.Native[float32]), p.Model.Trained(), optimize.Schedule{Rate: 1e-2}, [2]float64{0.9, 0.999})
	}
	whole, byStrips := newAdam(), newAdam()
	byStrips.Share(pool)
	for step := range 5 {
		want, _, _ := whole.Step(step)
		if got, _, err := byStrips.Step(step); err != nil || got != want || !slices.Equal(byStrips.Params, whole.Params) {
			t.Fatalf("step %d has the loss %v, want %v, or other weights: %v", step, got, want, err)
		}
	}
	byStrips.Params[len(byStrips.Params)/2] = float32(math.NaN())
	var err error
	for step := 0; step < 100 && err == nil; step++ {
		_, _, err = byStrips.Step(step)
	}
	if !errors.Is(err, optimize.ErrDiverged) {
		t.Errorf("a weight that is NaN gives %v", err)
	}
}

func TestStripsGiveTheGradientOfTheResiduals(t *testing.T) {
	pool := parallel.NewPool(func() int { return 2 })
	defer pool.Close()
	for layers := 1; layers <= 3; layers++ {
		p := workload{"", 2, 12, 1001, Settings{
			Transform: &Network{Autoencoder, layers, 0, 5, 0, 3}, Symplectic: &Network{Extended, 2, 0, 3, 0, 2}, Horizon: layers, ReconstructionWeight: 2,
		}}.problem(t, pool)
		p.runs[0][3].whole, p.runs[1] = 2, p.runs[1][:2]
		blocks, _ := p.blocks(p.runs)
		wantLoss, want := squares.NewGradient(blocks, p.Model.trained, engine.Native[float64], pool).Gradient(0, p.Model.Trained())
		for _, compile := range []engine.Compiler[float64]{engine.Native[float64], gorgonia.Compile[float64]} {
			wide := newWideObjective(p, compile)
			wide.Gradient(0, p.Model.Trained())
			if loss, got := wide.Gradient(1, p.Model.Trained()); math.Abs(loss/wantLoss-1) > 1e-12 || !floats.EqualApprox(got, want, 1e-11) {
				t.Errorf("with %d layers the loss is %v, want %v, and the gradient is off by %g", layers, loss, wantLoss, floats.Distance(got, want, 2))
			}
		}
	}
}
