package regression

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/flock"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/observation"
	"github.com/driftline/driftline/internal/optimize"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
)

func newPool(t testing.TB, cpus int) *parallel.Pool {
	pool := parallel.NewPool(func() int { return cpus })
	t.Cleanup(pool.Close)
	return pool
}

func parse(t testing.TB, text string) *formula.System {
	t.Helper()
	var system formula.System
	if err := system.UnmarshalText([]byte(text)); err != nil {
		t.Fatal(err)
	}
	return &system
}

// brownian returns exact samples of paths of dX = dt + dB that start from N(0, 1).
func brownian(names []string, paths int, times ...float64) *formats.Table {
	columns, rng := make([][]float64, len(names)), random.Key(1).Rand()
	for i := range columns {
		columns[i] = make([]float64, paths*len(times))
		for path := range paths {
			x, now := rng.NormFloat64(), 0.0
			for k, t := range times {
				x, now = x+t-now+math.Sqrt(t-now)*rng.NormFloat64(), t
				columns[i][k*paths+path] = x
			}
		}
	}
	return ensemble.Grid(parallel.NewPool(func() int { return 1 }), times, nil, names, columns).Table()
}

const (
	cubic = `state = ["x"]
		learn = { a = [0.1, 0.2, 0, -0.1], sigma = positive(0.7) }
		drift = [a[0] + x * (a[1] + x * (a[2] + x * a[3]))]
		diffusion = [sigma]`
	potential = `state = ["x", "y"]
		learn = { s = [positive(0.7), 0.1, between(0, 2, 1)] }
		drift = grad(f(x, y, t)[0])
		diffusion = [[s[0], 0], [s[1], s[2] * cos(x)]]
		noise = levy(1.7, 3)
		network "f" {
			hidden = [6, 5]
			activation = "silu"
		}`
	wells = `state = ["x", "y", "z"]
		learn = { a = [0.1, 0.2], s = positive(1) }
		drift = [-pow(x - a[0], 3), a[0] * a[1] * x - y, -z]
		diffusion = [s, s, 1]`
	flocking = `state = ["x", "y"]
		learn = { alpha = between(0, 2, 1) }
		alignment = gamma(1 + alpha) * pow(max(r, 0.1), -alpha)`
)

type scenario struct {
	system string
	recipe Recipe
	chain  string
}

// scenarios covers every loss, noise, start and observation step.
var scenarios = map[string]scenario{
	"sliced 1-D":     {cubic, Recipe{Loss: Sliced, LearnNoise: true}, `[{"kind":"tanh","scale":4}]`},
	"sliced network": {potential, Recipe{Loss: Sliced, Directions: 21, Paired: true}, ""},
	"marginals":      {wells, Recipe{Loss: Marginals, FromData: true}, `[{"kind":"standardize","names":["x"],"means":[1],"stds":[2]}]`},
	"wgan":           {potential, Recipe{Loss: WGAN, Critic: []int{7, 7}, CriticSteps: 2, Penalty: 0.1}, `[{"kind":"truncate","keep":"x < 2"}]`},
	"auto":           {wells, Recipe{Loss: Auto, LearnNoise: true, Bootstrap: 2}, `[{"kind":"noise","scale":0.1},{"kind":"truncate","keep":"x < 2"}]`},
	"auto network":   {potential, Recipe{Loss: Auto}, `[{"kind":"map","names":["x","y"],"formulas":["x + y","y"]},{"kind":"truncate","keep":"!(x > 3 || y < -3)"}]`},
	"flock":          {flocking, Recipe{Loss: Auto, Hidden: []int{6}, Newton: flock.Newton{Particles: 5, Times: 2, Step: 0.05}}, ""},
	"plain flock":    {flocking, Recipe{Loss: Sliced, Directions: 3, Hidden: []int{6}, Newton: flock.Newton{Particles: 5, Neighbours: 30, Times: 2}}, ""},
}

func (s scenario) build(t testing.TB) (*formats.Table, *formula.System, Recipe) {
	system, r := parse(t, s.system), s.recipe
	table := brownian(system.State, 300, 0.1, 0.3, 0.6)
	if s.chain != "" {
		table.Meta = map[string]string{observation.Key: s.chain}
	}
	r.Dt, r.Batch, r.Cosine = 0.1, 250, true
	if !r.FromData {
		r.Generator, r.T0 = []int{5}, new(0.0)
	}
	return table, system, r
}

func newTestObjective[T kernel.Float](t testing.TB, table *formats.Table, system *formula.System, r Recipe, compile engine.Compiler[T], cpus int) (*objective[T], []T) {
	t.Helper()
	pool := newPool(t, cpus)
	p, err := newProblem(t.Context(), pool, table, system, r, 1)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := initialise[T](t.Context(), p, pool, 2); err != nil {
		t.Fatal(err)
	}
	for _, f := range p.model.Equations.Functions {
		p.model.Weights.Draw(f.Last().Weights, random.Key(3).Rand(), 0.1)
	}
	o, params := newObjective(p, pool, compile), kernel.Aligned[T](len(p.model.Weights.Values))
	o.useData(nil, 4, optimize.Schedule{Rate: 1e-3})
	optimize.Convert(params, p.model.Weights.Values)
	return o, params
}

func TestGradientsAgreeWithFiniteDifferences(t *testing.T) {
	for name, s := range scenarios {
		if s.recipe.Loss == WGAN || name == "auto network" {
			continue // critics move, and tamed steps hold their factor still; the engines' test covers both
		}
		t.Run(name, func(t *testing.T) {
			table, system, r := s.build(t)
			if name == "auto" {
				system = parse(t, strings.Replace(wells, "-pow(x - a[0], 3)", "1 - sin(x - a[0])", 1))
			}
			o, params := newTestObjective(t, table, system, r, engine.Native[float64], 2)
			_, gradient := o.Gradient(0, params)
			gradient = slices.Clone(gradient)
			for _, tensor := range o.model.Weights.Tensors {
				// Units are not trained, and the Newton loss passes no gradient through the paths.
				if strings.HasSuffix(tensor.Name, ".centre") || strings.HasSuffix(tensor.Name, ".scale") || system.Alignment != nil && tensor.Name != "unknowns" {
					continue
				}
				const h = 1e-7
				i := tensor.Offset + tensor.Size() - 1
				params[i] += h
				above, _ := o.Gradient(0, params)
				params[i] -= 2 * h
				below, _ := o.Gradient(0, params)
				params[i] += h
				// The auto loss limits the pull of a few outliers on purpose.
				tolerance := map[bool]float64{false: 1e-5, true: 0.2}[r.Loss == Auto && system.Alignment == nil]
				if want := (above - below) / (2 * h); !(math.Abs(gradient[i]-want) <= tolerance*(math.Abs(want)+0.01)) {
					t.Errorf("%s: the gradient is %g, and the finite difference %g", tensor.Name, gradient[i], want)
				}
			}
		})
	}
}

func TestAStepAllocatesNothing(t *testing.T) {
	for name, s := range scenarios {
		table, system, r := s.build(t)
		o, params := newTestObjective(t, table, system, r, engine.Native[float32], 1)
		if n := testing.AllocsPerRun(3, func() { o.Gradient(1, params) }); n > 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}

// interrupter is a host that stops training at every so many steps.
type interrupter struct {
	every      int
	cancel     func()
	checkpoint *formats.Table
}

func (h *interrupter) Progress(done, _ int, _ float64) {
	if h.every > 0 && done%h.every == 0 {
		h.cancel()
	}
}
func (h *interrupter) Resume() *formats.Table { return h.checkpoint }
func (h *interrupter) CheckpointDue() bool    { return false }
func (h *interrupter) Checkpoint(state *formats.Table) error {
	h.checkpoint = state
	return nil
}

func trainAll(t testing.TB, table *formats.Table, system *formula.System, r Recipe, cpus, stopEvery int) (*Result, error) {
	host := &interrupter{every: stopEvery}
	trainer := Trainer{Pool: newPool(t, cpus), Key: 5, Host: host, Single: engine.Native[float32], Double: engine.Native[float64]}
	for {
		var ctx context.Context
		ctx, host.cancel = context.WithCancel(t.Context())
		result, err := trainer.Train(ctx, table, system, r)
		if host.cancel(); !errors.Is(err, context.Canceled) {
			return result, err
		}
	}
}

func TestThreadsAndInterruptionsChangeNothing(t *testing.T) {
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			table, system, r := s.build(t)
			if r.Steps = 45; name == "auto" {
				r.Steps = 640 // enough for several starts
			}
			whole, err := trainAll(t, table, system, r, 1, 0)
			if err != nil {
				t.Fatal(err)
			}
			broken, err := trainAll(t, table, system, r, 2, r.Steps/4)
			if err != nil {
				t.Fatal(err)
			}
			losses := func(r *Result) formats.Floats { return r.History.Column("loss").(formats.Floats) }
			if !slices.Equal(whole.Model.Weights.Values, broken.Model.Weights.Values) || !slices.Equal(losses(whole), losses(broken)) ||
				!slices.Equal(slices.Concat(whole.Refits...), slices.Concat(broken.Refits...)) {
				t.Error("the two runs differ")
			}
			stored, err := whole.Model.Table()
			if err != nil {
				t.Fatal(err)
			}
			loaded, err := Load(stored)
			if err != nil {
				t.Fatal(err)
			}
			if !slices.Equal(loaded.Weights.Values, whole.Model.Weights.Values) || !slices.Equal(slices.Concat(loaded.Start...), slices.Concat(whole.Model.Start...)) {
				t.Error("the stored model differs")
			}
		})
	}
}

func TestAFewDivergingPathsDoNotPoisonAFit(t *testing.T) {
	// Beyond x = 4.5 the drift is not a number, and a few percent of the paths get there.
	system := parse(t, `state = ["x"]
		learn = { a = 0.5, sigma = positive(0.7) }
		drift = [a + 0.001 * sqrt(4.5 - x)]
		diffusion = [sigma]`)
	result, err := trainAll(t, brownian(system.State, 5000, 0, 0.5, 1), system, Recipe{Loss: Auto, Dt: 0.1, Batch: 512, Steps: 400, Cosine: true}, 2, 0)
	if err != nil {
		t.Fatal(err)
	}
	if _, values := result.Model.Unknowns(); math.Abs(values[0]-1) > 0.1 || math.Abs(values[1]-1) > 0.1 {
		t.Errorf("a and sigma are %v, want 1 and 1", values)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	x := []string{"x"}
	unpaired, holed := brownian(x, 50, 0, 1), brownian(x, 50, 0, 1)
	unpaired.Columns = slices.Delete(unpaired.Columns, 1, 2)
	holed.Column("x").(formats.Floats)[7] = math.NaN()
	noisy := brownian(x, 50, 0, 1)
	noisy.Meta = map[string]string{observation.Key: `[{"kind":"noise","scale":1}]`}
	for want, c := range map[string]struct {
		table  *formats.Table
		system string
		recipe Recipe
	}{
		`column "xx"`:         {brownian([]string{"xx"}, 50, 0, 1), cubic, Recipe{}},
		"NaN":                 {holed, cubic, Recipe{}},
		"only 3 points":       {brownian(x, 3, 0, 1), cubic, Recipe{}},
		"all at t = 1":        {brownian(x, 50, 1), cubic, Recipe{}},
		"needs an id column":  {unpaired, cubic, Recipe{Paired: true}},
		"t0 = 2":              {unpaired, cubic, Recipe{T0: new(2.0)}},
		"cannot be undone":    {noisy, cubic, Recipe{FromData: true}},
		"every coordinate":    {unpaired, wells, Recipe{FromData: true}},
		"the limit is 8 GB":   {unpaired, cubic, Recipe{Dt: 1e-9}},
		"100% of the generat": {unpaired, strings.Replace(cubic, "a[0] +", "sqrt(-1 - x * x) + a[0] +", 1), Recipe{Batch: 64}},
	} {
		c.recipe.Loss = Auto
		if _, err := trainAll(t, c.table, parse(t, c.system), c.recipe, 1, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

func BenchmarkGradient(b *testing.B) {
	network := `state = ["x"]
		learn = { sigma = positive(0.7) }
		drift = f(x)
		diffusion = [sigma]
		network "f" { hidden = [128, 128, 128] }`
	plane := `state = ["x", "y"]
		learn = { a = [0.3, 0.2, -0.1, 0], s = [positive(0.7), 0, positive(0.7)] }
		drift = grad(-pow((x + a[0]) * (y + a[1]), 2) - pow((x + a[2]) * (y + a[3]), 2))
		diffusion = [[s[0], 0], [s[1], s[2]]]`
	chain := `state = [for i in range(20) : "x${i}"]
		learn = { a = [for i in range(20) : [-0.5, -0.5, -0.5, -0.5]], s = [for i in range(20) : positive(0.7)] }
		drift = [for i, x in state : a[i][0] + x * (a[i][1] + x * (a[i][2] + x * a[i][3]))]
		diffusion = s`
	for name, s := range map[string]scenario{
		"sliced-cubic": {cubic, Recipe{Loss: Sliced}, ""}, "sliced-network": {network, Recipe{Loss: Sliced}, ""},
		"sliced-plane": {plane, Recipe{Loss: Sliced, Directions: 1000}, ""},
		"wgan-chain":   {chain, Recipe{Loss: WGAN, Critic: []int{128, 128, 128}, CriticSteps: 5}, ""},
		"auto-cubic":   {cubic, Recipe{Loss: Auto}, ""}, "auto-plane": {plane, Recipe{Loss: Auto}, ""}, "auto-chain": {strings.ReplaceAll(chain, "20", "100"), Recipe{Loss: Auto}, ""},
		"auto-network":   {strings.Replace(network, "128, 128, 128", "32, 32", 1), Recipe{Loss: Auto}, ""},
		"auto-potential": {strings.NewReplacer("6, 5", "32, 32", ", t)", ")", "noise =", "#").Replace(potential), Recipe{Loss: Auto}, ""},
		"auto-flock":     {flocking, Recipe{Loss: Auto}, ""},
	} {
		b.Run(name, func(b *testing.B) {
			system := parse(b, s.system)
			s.recipe.T0 = new(0.0)
			o, params := newTestObjective(b, brownian(system.State, 10000, 0.2, 0.5, 1), system, s.recipe, engine.Native[float32], runtime.GOMAXPROCS(0))
			for step := 0; b.Loop(); step++ {
				o.Gradient(step, params)
			}
		})
	}
}
