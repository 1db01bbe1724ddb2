package train_test

import (
	"bytes"
	"fmt"
	"math"
	"testing"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/runner/stage"
	"github.com/driftline/driftline/runner/stage/stagetest"
	"github.com/driftline/driftline/stages/predict"
	"github.com/driftline/driftline/stages/train"
)

const flowSystems = `
system "spring" {
  state = ["p", "q"]
  learn = { k = positive(3), g = 0.5 }
  drift = [-k * q - g * p, p]
}
system "field" {
  state = ["p", "q"]
  drift = f(p, q)
  network "f" {
    hidden  = [6]
    outputs = 2
  }
}
system "energy" {
  state       = ["p", "q"]
  hamiltonian = h(p, q)[0]
  network "h" { hidden = [8] }
}
system "forced" {
  state = ["p", "q"]
  learn = { a = 0 }
  drift = [-a * sin(t), p]
}
system "elsewhere" {
  state = ["p", "z"]
  learn = { a = 0 }
  drift = [a, p]
}
system "random" {
  state     = ["p", "q"]
  learn     = { a = 0 }
  drift     = [a, p]
  diffusion = [1, 1]
}
system "known" {
  state = ["p", "q"]
  drift = [-q, p]
}`

// flowBlock writes a block of attributes, since HCL wants each on its own line.
func flowBlock(head string, attributes ...string) string {
	text := head + " {\n"
	for _, attribute := range attributes {
		text += attribute + "\n"
	}
	return text + "}\n"
}

var (
	smallNVP = flowBlock(`transform "nvp"`, "layers = 2", "width = 4")
	smallG   = flowBlock(`symplectic "g"`, "layers = 4", "width = 4")
	smallLA  = flowBlock(`symplectic "la"`)
	smallAE  = flowBlock(`transform "autoencoder"`, "width = 12")
)

// flowModels has every kind of model, as attributes for the data of twistedOrbits.
var flowModels = map[string]string{
	"nvp, g":      smallNVP + smallG,
	"vp, e":       flowBlock(`transform "vp"`, "layers = 2", "sublayers = 3", "width = 3") + flowBlock(`symplectic "e"`, "layers = 2", "width = 3", "latent = 2"),
	"autoencoder": smallAE + smallLA + "substeps = 2\nreconstruction_weight = 3\n",
	"vp alone":    flowBlock(`transform "vp"`, "width = 3"),
	"la alone":    smallLA + "horizon = 3\n",
	"components":  smallNVP + smallG + "components = 2\n",
	"unknowns":    "system = system.spring\n",
	"network":     "system = system.field\nsubsteps = 1\n",
	"hamiltonian": "system = system.energy\nsubsteps = 1\n",
}

// A motion gives the state of a path at a time.
type motion func(path int, t float64) []float64

// circles is the harmonic oscillator.
func circles(path int, t float64) []float64 {
	radius := 1 + float64(path)/2
	return []float64{radius * math.Cos(t), radius * math.Sin(t)}
}

// bent is a Poisson system: circles that are faster further out, in curved coordinates.
func bent(path int, t float64) []float64 {
	x := circles(path, t*(1+float64(path)/10))
	return []float64{x[0] + x[1]*x[1]/8, x[1]}
}

func twistedOrbits() *formats.Table {
	return orbitsOf(func(path int, t float64) []float64 {
		return append(bent(path, t), circles(path, 2*t)...)
	}, 2, evenTimes(0, 0.25, 20))
}

func evenTimes(first, step float64, count int) (times []float64) {
	for i := range count {
		times = append(times, first+float64(i)*step)
	}
	return times
}

// orbitsOf names the coordinates p, q, x2, x3 and so on.
func orbitsOf(m motion, paths int, times []float64) *formats.Table {
	e := ensemble.Ensemble{Names: []string{"p", "q"}, Coordinates: make([][]float64, len(m(0, 0)))}
	for i := 2; i < len(e.Coordinates); i++ {
		e.Names = append(e.Names, fmt.Sprint("x", i))
	}
	e.Names = e.Names[:len(e.Coordinates)]
	for _, t := range times {
		for path := range paths {
			e.T, e.ID = append(e.T, t), append(e.ID, int64(path))
			for i, x := range m(path, t) {
				e.Coordinates[i] = append(e.Coordinates[i], x)
			}
		}
	}
	return e.Table()
}

func flowStage(t testing.TB, data *formats.Table, body string) (stage.Stage, error) {
	t.Helper()
	return stagetest.TryDecode(t, train.Flow, "data = stage.data\n"+body, map[string]*formats.Table{"data": data}, flowSystems)
}

func fitFlow(t testing.TB, data *formats.Table, body string) stage.Outputs {
	t.Helper()
	settings, err := flowStage(t, data, body)
	if err != nil {
		t.Fatal(err)
	}
	return stagetest.Run(t, settings)
}

// flowForecast predicts at the times, or if there are none by single steps.
func flowForecast(fit stage.Outputs, from *formats.Table, times []float64) *predict.Predict {
	return &predict.Predict{Model: stagetest.Input(fit["model"]), From: stagetest.Input(from), Times: stage.Times{List: times}, OneStep: times == nil}
}

// worstMiss returns the largest difference between a prediction and a motion.
func worstMiss(t testing.TB, prediction *formats.Table, m motion) (worst float64) {
	t.Helper()
	e, err := ensemble.From(prediction)
	if err != nil {
		t.Fatal(err)
	}
	for row, time := range e.T {
		for i, x := range m(int(e.ID[row]), time) {
			if e.Pixels.Width > 0 {
				worst = max(worst, math.Abs(e.Pixels.Row(row)[i]-x))
			} else {
				worst = max(worst, math.Abs(e.Coordinates[i][row]-x))
			}
		}
	}
	return worst
}

func wantForecast(t *testing.T, fit stage.Outputs, from *formats.Table, times []float64, m motion, within float64) stage.Outputs {
	t.Helper()
	outputs := stagetest.Run(t, flowForecast(fit, from, times))
	if miss := worstMiss(t, outputs["table"], m); !(miss < within) {
		t.Errorf("the prediction is off by %.2g, want less than %g", miss, within)
	}
	return outputs
}

func flowBytes(t *testing.T, outputs stage.Outputs) []byte {
	t.Helper()
	var all bytes.Buffer
	for _, name := range []string{"model", "params", "history"} {
		if err := formats.WriteArrow(&all, outputs[name]); err != nil {
			t.Fatal(err)
		}
	}
	return all.Bytes()
}

func flowLosses(outputs stage.Outputs) formats.Floats {
	return outputs["history"].Column("loss").(formats.Floats)
}
