package train_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/runner/stage/stagetest"
)

// flowRecipes has every way of training, each with its data.
func flowRecipes() map[string]struct {
	data *formats.Table
	body string
} {
	many := orbitsOf(bent, 3, evenTimes(0, 0.25, 90))
	return map[string]struct {
		data *formats.Table
		body string
	}{
		"adam":        {many, smallNVP + smallG + "optimizer = \"adam\"\nsteps = 20"},
		"lbfgs":       {many, smallNVP + smallG + "optimizer = \"lbfgs\"\nsteps = 45"},
		"levenberg":   {many, smallNVP + smallG + "optimizer = \"levenberg\"\nsteps = 6"},
		"carried":     {many, smallNVP + smallG + "steps = 8"},
		"held out":    {many, smallLA},
		"warm start":  {many, "system = system.spring\nsteps = 8"},
		"cycle":       {orbitsOf(bent, 1, evenTimes(0, 0.7, 30)), "steps = 8"},
		"autoencoder": {many, smallAE + smallLA + "optimizer = \"adam\"\nsteps = 20"},
	}
}

func TestFlowBytesSurviveThreadsAndInterruptions(t *testing.T) {
	for name, recipe := range flowRecipes() {
		t.Run(name, func(t *testing.T) {
			unbroken := fitFlow(t, recipe.data, recipe.body)
			var checkpoint *formats.Table
			stride := max(len(flowLosses(unbroken))/5, 1)
			for runs := 1; ; runs++ {
				ctx, cancel := context.WithCancel(t.Context())
				env := stagetest.Env(t, 0)
				env.CPUs, env.Resume = func() int { return 1 }, func() *formats.Table { return checkpoint }
				env.Checkpoint = func(state *formats.Table) error { checkpoint = state; return nil }
				env.Progress = func(done, _ int, _ float64) {
					if done%stride == 0 && done < len(flowLosses(unbroken)) {
						cancel()
					}
				}
				settings, _ := flowStage(t, recipe.data, recipe.body)
				outputs, err := stagetest.Try(ctx, settings, env)
				if cancel(); errors.Is(err, context.Canceled) {
					continue
				}
				if err != nil || runs < 5 || !bytes.Equal(flowBytes(t, outputs), flowBytes(t, unbroken)) {
					t.Errorf("after %d runs the bytes differ, or the error is %v", runs, err)
				}
				return
			}
		})
	}
}

// L-BFGS moves along the gradient first, and so shows any difference in it.
func TestFlowEnginesAgree(t *testing.T) {
	for name, model := range flowModels {
		var results [2][]float64
		for i, engine := range []string{"native", "gorgonia"} {
			fit := fitFlow(t, twistedOrbits(), model+"optimizer = \"lbfgs\"\nsteps = 2\nengine = \""+engine+`"`)
			results[i] = slices.Clone(flowLosses(fit))
			for _, column := range fit["model"].Columns {
				results[i] = append(results[i], column.Values.(formats.Vectors).Data...)
			}
		}
		if !floats.EqualApprox(results[0], results[1], 1e-9) {
			t.Errorf("%s: the engines differ by %g", name, floats.Distance(results[0], results[1], math.Inf(1)))
		}
	}
}

// If this fails on purpose, raise the version of train_flow, and of predict if the forecasts changed alone.
func TestFlowResultsArePinned(t *testing.T) {
	want := map[string][2]float64{
		"adam":              {0.0763049, 1.92003},
		"autoencoder model": {3.11451, -1.38453},
		"autoencoder":       {2.00034, 0.08821},
		"carried":           {0.00244832, 2.00047},
		"components model":  {0.0191746, -0.0103403},
		"cycle":             {0.000475155, 0.994287},
		"hamiltonian model": {0.000330714, -1.31986},
		"held out":          {0.00130827, 2.01996},
		"la alone model":    {0.085674, -1.27785},
		"lbfgs":             {0.000621992, 1.98182},
		"levenberg":         {0.000514561, 1.98882},
		"network model":     {0.000261384, -1.32612},
		"nvp, g model":      {0.112397, -1.69039},
		"unknowns model":    {0.00196274, -1.25323},
		"vp alone model":    {0.0525006, -1.34416},
		"vp, e model":       {0.134313, -1.37969},
		"warm start":        {0.00385373, 2.10144},
	}
	check := func(name string, data *formats.Table, body string) {
		fit := fitFlow(t, data, body)
		losses, forecast := flowLosses(fit), stagetest.Run(t, flowForecast(fit, data, nil))["table"].Column("q").(formats.Floats)
		for i, got := range []float64{losses[len(losses)-1], forecast[len(forecast)-1]} {
			if !(math.Abs(got/want[name][i]-1) < 1e-4) {
				t.Errorf("%q: {%.6g, %.6g},", name, losses[len(losses)-1], forecast[len(forecast)-1])
				break
			}
		}
	}
	for name, model := range flowModels {
		check(name+" model", twistedOrbits(), model+"optimizer = \"levenberg\"\nsteps = 2")
	}
	for name, recipe := range flowRecipes() {
		check(name, recipe.data, recipe.body)
	}
}
