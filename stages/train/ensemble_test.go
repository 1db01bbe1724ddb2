package train_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/runner/stage"
	"github.com/driftline/driftline/runner/stage/stagetest"
	"github.com/driftline/driftline/stages/evaluate"
	"github.com/driftline/driftline/stages/observe"
	"github.com/driftline/driftline/stages/predict"
	"github.com/driftline/driftline/stages/simulate"
	"github.com/driftline/driftline/stages/train"
)

const ensembleSystems = `
system "truth" {
  state     = ["x", "y"]
  drift     = [1 - x, -2 * y]
  diffusion = [[1, 0], [0.5, 1]]
}
system "rotated" { # the same law, with other columns of noise and the coordinates swapped
  state     = ["y", "x"]
  drift     = [-2 * y, 1 - x]
  diffusion = [[1, -0.5], [0, -1]]
}
system "linear" {
  state     = ["x", "y"]
  learn     = { a = [0, 0, 0], s = [positive(0.7), 0, positive(0.7)] }
  drift     = [a[0] + a[1] * x, a[2] * y]
  diffusion = [[s[0], 0], [s[1], s[2]]]
}
system "potential" {
  state     = ["x", "y"]
  learn     = { s = between(0, 2, 0.5) }
  drift     = grad(f(x, y)[0])
  diffusion = [s, s]
  noise     = levy(1.8, 10)
  network "f" { hidden = [5] }
}
system "flock" {
  state     = ["x", "y"]
  learn     = { alpha = positive(1) }
  alignment = pow(1 + r * r, -alpha)
}`

// chain runs a stage on the table, which its body reads as stage.in.
func chain(t *testing.T, of stage.Type, input *formats.Table, body string) stage.Outputs {
	t.Helper()
	inputs := map[string]*formats.Table{"in": input}
	if input == nil {
		inputs = nil
	}
	return stagetest.Run(t, stagetest.Decode(t, of, strings.ReplaceAll(body, ";", "\n"), inputs, ensembleSystems))
}

func snapshots(t *testing.T, paths string) *formats.Table {
	return chain(t, simulate.Simulate, nil, "system = system.truth; initial = [normal(-1, 0.3), normal(2, 0.3)]; dt = 0.1; times = [0, 0.3, 1]; paths = "+paths)["table"]
}

func numbers(table *formats.Table, name string) []float64 { return table.Column(name).(formats.Floats) }

// A change to these losses needs a higher Version.
func TestEnsembleLossesArePinnedAndTheEnginesAgree(t *testing.T) {
	data := snapshots(t, "100")
	for body, want := range map[string]float64{
		`system = system.linear`:                                                    0.571085679,
		`system = system.linear; loss = "marginals"; paired = true`:                 1.129617226,
		`system = system.potential`:                                                 0.564352204,
		`system = system.potential; loss = "sliced"; directions = 9`:                0.871295697,
		`system = system.linear; loss = "wgan"; critic = [6, 6]; critic_steps = 2`:  0.369167924,
		`system = system.flock; newton {; particles = 4; times = 2; hidden = [5];}`: 0.248551450,
	} {
		var losses, weights [2][]float64
		for i, engine := range []string{"native", "gorgonia"} {
			fit := chain(t, train.Ensemble, data, body+`; data = stage.in; dt = 0.35; batch = 64; generator = [4]; steps = 3; precision = "float64"; engine = "`+engine+`"`)
			losses[i] = numbers(fit["history"], "loss")
			for _, column := range fit["model"].Columns {
				weights[i] = append(weights[i], column.Values.(formats.Vectors).Data...)
			}
		}
		if !floats.EqualApprox(losses[0], losses[1], 1e-9) || !floats.EqualApprox(weights[0], weights[1], 1e-7) {
			t.Errorf("%s: the engines differ; their losses are %v", body, losses)
		}
		if got := losses[0][2]; math.Abs(got-want) > 1e-7 {
			t.Errorf("%s: the loss is %.9f, want %v", body, got, want)
		}
	}
}

func TestAFitSeesThroughItsObservations(t *testing.T) {
	seen := snapshots(t, "100000")
	seen = chain(t, observe.Noise, seen, "input = stage.in; std = 0.3")["table"]
	seen = chain(t, observe.Truncate, seen, "input = stage.in; keep = x < 1")["table"]
	seen = chain(t, observe.Standardize, seen, "input = stage.in")["table"]
	seen = chain(t, observe.Tanh, seen, "input = stage.in")["table"]
	fit := chain(t, train.Ensemble, seen, "data = stage.in; system = system.linear; dt = 0.1; batch = 512; generator = [4]; steps = 500; bootstrap = 3")
	params := fit["params"]
	if got, want := numbers(params, "value"), []float64{1, -1, -2, 1, 0.5, 1}; floats.Distance(got, want, math.Inf(1)) > 0.06 {
		t.Errorf("the unknowns are %v, want %v", got, want)
	}
	for i, std := range numbers(params, "std") {
		if low, high, value := numbers(params, "low")[i], numbers(params, "high")[i], numbers(params, "value")[i]; !(low < value && value < high && std < 0.1) {
			t.Errorf("unknown %d is %v in [%v, %v], with std %v", i, value, low, high, std)
		}
	}

	// The model is in the original coordinates, where Euler's mean of x is 1 - 2 (1 - dt)ⁿ.
	forecast := chain(t, predict.Type, fit["model"], "model = stage.in; times = [2]")["table"]
	if got, want := stat.Mean(numbers(forecast, "x"), nil), 1-2*math.Pow(0.9, 20); math.Abs(got-want) > 0.06 {
		t.Errorf("the mean at t = 2 is %v, want %v", got, want)
	}

	var scores [][]float64
	for _, truth := range []string{"truth", "rotated"} {
		summary := chain(t, evaluate.Recovery, fit["model"], "model = stage.in; box = [[-1, 1], [0, 2]]; truth = system."+truth)["summary"]
		scores = append(scores, slices.Concat(numbers(summary, "drift_error"), numbers(summary, "diffusion_error")))
	}
	// Over the box the means of x, x² and y² are 0, 1/3 and 4/3.
	v := numbers(params, "value")
	want := []float64{
		floats.Norm([]float64{v[0] - 1, (v[1] + 1) / math.Sqrt(3), (v[2] + 2) * math.Sqrt(4./3)}, 2) / math.Sqrt(1+1./3+16./3),
		floats.Distance(v[3:], []float64{1, 0.5, 1}, 1) / 3,
	}
	if !floats.EqualApprox(scores[0], want, 1e-5) || !floats.EqualApprox(scores[1], want, 1e-5) {
		t.Errorf("recovery gives %v, want %v twice", scores, want)
	}
}
