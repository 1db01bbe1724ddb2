package train_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/testenv"
	"github.com/driftline/driftline/runner/stage/stagetest"
	"github.com/driftline/driftline/stages/files"
	"github.com/driftline/driftline/stages/observe"
	"github.com/driftline/driftline/stages/predict"
	"github.com/driftline/driftline/stages/train"
)

func TestFlowPredictsForwardsBackwardsAndByOneStep(t *testing.T) {
	data := orbitsOf(bent, 2, evenTimes(0, 0.25, 40))
	fit := fitFlow(t, data, smallNVP+smallG+"steps = 100")
	if steps := len(flowLosses(fit)); steps != 100 {
		t.Errorf("it took %d steps", steps)
	}
	forecast := wantForecast(t, fit, data, evenTimes(-20, 0.25, 240), bent, 0.02)
	if starts := forecast["table"].Meta[ensemble.StartKey]; starts != `{"0":9.75,"1":9.75}` {
		t.Errorf("the starts are %s", starts)
	}
	if rows := wantForecast(t, fit, data, nil, bent, 2e-3)["table"].Rows(); rows != data.Rows()-2 {
		t.Errorf("one_step gives %d rows", rows)
	}

	encoded := stagetest.Run(t, stagetest.Decode(t, predict.Encode, "model = stage.fit\ninput = stage.rows", map[string]*formats.Table{"fit": fit["model"], "rows": forecast["table"]}))
	for _, name := range []string{"p", "q"} {
		if !floats.EqualApprox(encoded["table"].Column(name).(formats.Floats), forecast["latent"].Column(name).(formats.Floats), 1e-11) {
			t.Errorf("encoding the prediction does not give its latent %s", name)
		}
	}

	_, err := stagetest.Try(t.Context(), flowForecast(fit, data, []float64{10.1}), stagetest.Env(t, 0))
	if err == nil || !strings.Contains(err.Error(), "the nearest times are 10 and 10.25") {
		t.Errorf("a time off the grid gives %v", err)
	}
}

func TestFlowSubstepsReachTimesBetweenTheData(t *testing.T) {
	data := orbitsOf(circles, 2, evenTimes(0, 0.6, 20))
	wantForecast(t, fitFlow(t, data, flowBlock(`symplectic "la"`, "layers = 1", "sublayers = 3")+"substeps = 3"), data, evenTimes(12, 0.2, 50), circles, 1e-6)
}

func TestFlowJoinsGapsAndPathsOfUnequalLengths(t *testing.T) {
	all := orbitsOf(circles, 3, evenTimes(0, 0.25, 60))
	var kept []int
	for row := range all.Rows() {
		if step, path := row/3, row%3; step%7 != 3 && step%11 != 4 && step < 60-10*path && (step < 15 || step > 30) {
			kept = append(kept, row)
		}
	}
	data := all.Take(kept)
	for _, horizon := range []string{"", "horizon = 4"} {
		fit := fitFlow(t, data, smallLA+horizon)
		starts := wantForecast(t, fit, data, evenTimes(10, 0.25, 60), circles, 1e-4)["table"].Meta[ensemble.StartKey]
		if wantForecast(t, fit, data, nil, circles, 1e-4); starts != `{"0":14.5,"1":12.25,"2":9.75}` {
			t.Errorf("the starts are %s", starts)
		}
	}
}

func TestFlowOnUnevenStepsReachesAnyTime(t *testing.T) {
	rng, times := rand.New(rand.NewPCG(1, 2)), []float64{0}
	for i := range 40 {
		times = append(times, times[i]+0.05+0.3*rng.Float64())
	}
	data := orbitsOf(circles, 2, times)
	wantForecast(t, fitFlow(t, data, smallG+"steps = 60"), data, evenTimes(-3, 0.337, 60), circles, 0.02)
}

func TestFlowIsBlindToUnits(t *testing.T) {
	const start, second = 1.7e9, 4096
	scaled := func(path int, t float64) []float64 {
		x := bent(path, (t-start)/second)
		return []float64{1e-8 * x[0], 1e7 * (x[1] + 300)}
	}
	for _, model := range []string{smallNVP + smallG, "system = system.field\n"} {
		plain := flowLosses(fitFlow(t, orbitsOf(bent, 2, evenTimes(0, 0.25, 30)), model+"steps = 6"))
		other := flowLosses(fitFlow(t, orbitsOf(scaled, 2, evenTimes(start, second/4, 30)), model+"steps = 6"))
		if floats.Div(other, plain); math.Abs(other[5]-1) > 1e-5 {
			t.Errorf("with %s the losses differ by the factors %v", model, other)
		}
	}
}

func TestFlowFindsTheConstantOfAnOddSystem(t *testing.T) {
	tilted := func(path int, t float64) []float64 {
		x := circles(path, t)
		return []float64{float64(path) + x[1]/5, x[0], x[1]}
	}
	data := orbitsOf(tilted, 2, evenTimes(0, 0.4, 18))
	latent := wantForecast(t, fitFlow(t, data, "steps = 40"), data, evenTimes(8, 0.4, 50), tilted, 0.01)["latent"]
	c := latent.Column("c").(formats.Floats)
	if !slices.Equal(latent.Names(), []string{"t", "id", "p", "q", "c"}) || c[0] != c[98] || c[0] == c[1] {
		t.Errorf("the latent columns are %v, and c starts with %v", latent.Names(), c[:4])
	}
}

func TestFlowReducesWideData(t *testing.T) {
	wide := func(path int, t float64) (row []float64) {
		x := circles(path, t)
		for i := range 30 {
			row = append(row, x[0]*math.Cos(float64(i))+x[1]*math.Sin(float64(2*i))+float64(i))
		}
		return row
	}
	data := orbitsOf(wide, 2, evenTimes(0, 0.25, 30))
	forecast := wantForecast(t, fitFlow(t, data, smallNVP+smallG+"steps = 60"), data, evenTimes(8, 0.25, 40), wide, 0.01)
	if names := forecast["latent"].Names(); len(names) != 4 {
		t.Errorf("the latent columns are %v", names)
	}
}

func movieOf(t *testing.T, m motion, paths int, times []float64) *formats.Table {
	body := "input = stage.rows\nwidth = 7\nheight = 6\npixel = exp(-(pow(col - 3 - p, 2) + pow(row - 2 - q, 2)) / 2)"
	return stagetest.Run(t, stagetest.Decode(t, observe.Render, body, map[string]*formats.Table{"rows": orbitsOf(m, paths, times)}))["table"]
}

func framesOf(m motion) motion {
	return func(path int, t float64) (frame []float64) {
		x := m(path, t)
		for i := range 42 {
			frame = append(frame, math.Exp(-(math.Pow(float64(i%7)-3-x[0], 2)+math.Pow(float64(i/7)-2-x[1], 2))/2))
		}
		return frame
	}
}

func TestFlowKeepsThePeriodOfAMovie(t *testing.T) {
	movie := movieOf(t, bent, 1, evenTimes(0, 1.1, 40))
	fit := fitFlow(t, movie, "substeps = 2\nsteps = 40")
	forecast := wantForecast(t, fit, movie, evenTimes(1100, 0.55, 30), framesOf(bent), 0.01)
	if width := forecast["table"].Meta[ensemble.FrameWidthKey]; width != "7" {
		t.Errorf("the frames are %q wide", width)
	}
	wantForecast(t, fit, movieOf(t, bent, 1, evenTimes(0.3, 1.1, 20)), nil, framesOf(bent), 0.01)
}

func TestFlowLearnsAMovieWithoutAPeriod(t *testing.T) {
	arc := func(path int, t float64) []float64 { return circles(path, t/8) }
	movie := movieOf(t, arc, 1, evenTimes(0, 1, 30))
	wantForecast(t, fitFlow(t, movie, smallAE+smallLA+"steps = 40"), movie, nil, framesOf(arc), 0.02)
}

func TestFlowStopsBeforeItLearnsNoise(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	noisy := func(path int, t float64) []float64 {
		x := bent(path, t)
		return []float64{x[0] + 0.02*rng.NormFloat64(), x[1] + 0.02*rng.NormFloat64()}
	}
	fit := fitFlow(t, orbitsOf(noisy, 2, evenTimes(0, 0.25, 50)), flowBlock(`transform "nvp"`, "layers = 2", "width = 8")+smallG)
	if steps := len(flowLosses(fit)); steps > 120 {
		t.Errorf("it took %d steps", steps)
	}
	wantForecast(t, fit, orbitsOf(bent, 2, evenTimes(0.1, 0.25, 50)), nil, bent, 0.04)
}

func TestFlowFitsTheUnknownsOfASystem(t *testing.T) {
	const k, g = 1.44 + 0.01, 0.2
	damped := func(_ int, t float64) []float64 {
		sin, cos := math.Sincos(1.2 * t)
		return []float64{math.Exp(-g*t/2) * (1.2*cos - g/2*sin), math.Exp(-g*t/2) * sin}
	}
	data := orbitsOf(damped, 1, slices.Concat(evenTimes(0, 0.3, 15), evenTimes(5.05, 0.4, 10)))
	observed := stagetest.Run(t, stagetest.Decode(t, observe.Tanh, "input = stage.rows", map[string]*formats.Table{"rows": data}))["table"]
	for optimizer, within := range map[string]float64{"": 1e-5, `optimizer = "lbfgs"`: 1e-5, "learning_rate = 0.1\nsteps = 500": 1e-3} {
		fit := fitFlow(t, observed, "system = system.spring\n"+optimizer)
		values, watched := fit["params"].Column("value").(formats.Floats), fit["history"].Column("k").(formats.Floats)
		if !floats.EqualApprox(values, []float64{g, k}, within) || watched[len(watched)-1] != values[1] {
			t.Errorf("with %q, g and k are %v", optimizer, values)
		}
		wantForecast(t, fit, observed, evenTimes(-1, 0.77, 30), damped, 20*within)
	}

	forced := orbitsOf(circles, 1, evenTimes(100, 0.2, 30))
	if a := fitFlow(t, forced, "system = system.forced")["params"].Column("value").(formats.Floats)[0]; math.Abs(a-1) > 1e-6 {
		t.Errorf("the amplitude of a force that depends on time is %v", a)
	}
}

func TestFlowFitsNetworkEquations(t *testing.T) {
	data := orbitsOf(circles, 2, evenTimes(0, 0.25, 26))
	for _, system := range []string{"field", "energy"} {
		wantForecast(t, fitFlow(t, data, "steps = 30\nsystem = system."+system), data, evenTimes(7, 0.31, 30), circles, 0.01)
	}
}

// The references are SciPy's one-step least squares, which weighs all coordinates alike.
func TestFlowAgreesWithSciPyOnMeasuredData(t *testing.T) {
	for file, c := range map[string]struct {
		read, system string
		rows         int
		want         []float64
	}{
		"hudson-bay-lynx-hare.csv": {
			`time = "Year"`, `state = ["hare", "lynx"]
			learn = { a = 1, b = 1, c = 1, d = 1 }
			drift = [(a - b * lynx) * hare, (d * hare - c) * lynx]`, 21, []float64{0.564, 0.0262, 0.959, 0.0264},
		},
		"real_pend_h_1.txt": {
			`names = ["trial", "t", "angle", "velocity"]`, `state = ["angle", "velocity"]
			learn = { g = 0, k = 1 }
			drift = [velocity, -k * sin(angle) - g * velocity]`, 444, []float64{0.0102, 1.295},
		},
	} {
		path := testenv.Shared(t, "data/measured/"+file)
		data := stagetest.Run(t, stagetest.Decode(t, files.Read, "path = \""+path+"\"\n"+c.read, nil))["table"].Slice(0, c.rows)
		fit := stagetest.Decode(t, train.Flow, "data = stage.data\nsystem = system.s\nhorizon = 1", map[string]*formats.Table{"data": data}, flowBlock(`system "s"`, c.system))
		got := stagetest.Run(t, fit)["params"].Column("value").(formats.Floats)
		ratios := floats.DivTo(make([]float64, len(got)), got, c.want)
		if floats.Max(ratios) > 1.04 || floats.Min(ratios) < 0.96 || math.Abs(stat.Mean(ratios, nil)-1) > 0.02 {
			t.Errorf("%s gives %v, want %v", file, got, c.want)
		}
	}
}

func TestFlowRefuses(t *testing.T) {
	pair := orbitsOf(circles, 2, evenTimes(0, 0.25, 5))
	odd := orbitsOf(func(path int, t float64) []float64 { return append(circles(path, t), 1) }, 2, evenTimes(0, 1, 5))
	for _, c := range []struct {
		data       *formats.Table
		body, want string
	}{
		{pair, smallAE, "An autoencoder alone"},
		{pair, smallG + "system = system.spring", "A system and a network block"},
		{pair, "system = system.random", "not an ODE"},
		{pair, "system = system.known", "nothing to learn"},
		{pair, "system = system.elsewhere", `no column "z"`},
		{pair, flowBlock(`symplectic "g"`, "sublayers = 2"), "no effect"},
		{pair, flowBlock(`symplectic "e"`, "latent = 4"), "cannot be pairs"},
		{pair, flowBlock(`transform "vp"`, "split = 2"), "cannot be split"},
		{pair, flowBlock(`transform "vp"`, "width = 10000", "sublayers = 9"), "The limits are"},
		{pair, "components = 3", "only 2 components"},
		{orbitsOf(circles, 1, evenTimes(0, 1, 99)), "horizon = 1000\nsubsteps = 100", "Lower horizon"},
		{pair, "optimizer = \"levenberg\"\nengine = \"gorgonia\"", "needs the native engine"},
		{pair, "optimizer = \"lbfgs\"\nlearning_rate = 1", "for Adam only"},
		{pair, "learning_rate = 1e30\n" + smallNVP, "lower learning_rate"},
		{orbitsOf(circles, 3, evenTimes(0, 1, 9999)), "optimizer = \"levenberg\"\n" + flowBlock(`symplectic "g"`, "width = 2000"), "GB"},
		{odd, smallG, `Use symplectic "e"`},
		{pair.Slice(0, 2), "", "No path has two rows"},
		{&formats.Table{Columns: slices.Delete(slices.Clone(pair.Columns), 1, 2)}, "", "belong to no paths"},
		{&formats.Table{Columns: pair.Columns[:3]}, "", "two coordinates or more"},
		{orbitsOf(func(int, float64) []float64 { return []float64{1, 2} }, 1, []float64{0, 1}), "", "No path moves"},
		{orbitsOf(func(_ int, t float64) []float64 { return []float64{1e300 * t, 2} }, 1, []float64{0, 1}), "", "out of range"},
	} {
		settings, err := flowStage(t, c.data, c.body)
		if err == nil {
			_, err = stagetest.Try(t.Context(), settings, stagetest.Env(t, 0))
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s\ngives %v, want %q", c.body, err, c.want)
		}
	}
}
