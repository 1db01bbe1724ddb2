package flow

import (
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/driftline/driftline/internal/parallel"
)

func TestAutoStaysWithinItsMemory(t *testing.T) {
	pool := parallel.NewPool(func() int { return 1 })
	long := workloads[0]
	long.rows = 20_000
	recipe, ok := long.problem(t, pool).LeastSquares(0)
	if !ok {
		t.Fatal("a small model on many rows gets no least squares")
	}
	if entries := 816 * len(recipe.Method.(*guided).Jacobian.Residuals(recipe.Weights())); entries > mostJacobian || entries < mostJacobian/2 {
		t.Errorf("the Jacobian has %d entries", entries)
	}
	long.rows, long.Horizon = 1200, 500
	for _, w := range []workload{workloads[2], long} {
		if _, ok := w.problem(t, pool).LeastSquares(0); ok {
			t.Errorf("%s with horizon %d gets least squares", w.name, w.Horizon)
		}
	}
}

// spikes is a periodic motion whose second harmonic is its strongest.
func spikes(phase float64) []float64 {
	return []float64{math.Exp(2*math.Cos(phase)) / 8, math.Sin(phase) / 2, math.Cos(2 * phase), math.Sin(2 * phase)}
}

func seriesOf(count int, state func(tick float64) []float64) series {
	s := series{states: newRows(0, len(state(0)))}
	for tick := range count {
		s.ticks, s.states.Data = append(s.ticks, float64(tick)), append(s.states.Data, state(float64(tick))...)
	}
	return s
}

func TestFrequencyIsTheFundamental(t *testing.T) {
	for _, period := range []float64{4.37, 6.69, 8, 18.85, 23.456, 40, 61.1, 90} {
		found, exact := seriesOf(120, func(tick float64) []float64 { return spikes(2 * math.Pi * tick / period) }).frequency()
		if laps := math.Abs(found-1/period) * 120; laps > 0.02 || !exact {
			t.Errorf("the period %v is found as %v, and exact is %v", period, 1/found, exact)
		}
	}
}

func TestOtherMotionsAreNotExactlyPeriodic(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for name, state := range map[string]func(float64) []float64{
		"half a lap": func(t float64) []float64 { return spikes(t / 60) },
		"a torus":    func(t float64) []float64 { return append(spikes(t/5), math.Sin(t/5/math.Phi)/5) },
		"a spiral": func(t float64) []float64 {
			return []float64{math.Exp(-t/900) * math.Cos(t/8), math.Exp(-t/900) * math.Sin(t/8)}
		},
		"a thin torus":               func(t float64) []float64 { return append(spikes(t/3), math.Sin(t*0.69)/20) },
		"a thin torus in long steps": func(t float64) []float64 { return append(spikes(t*1.1), math.Sin(t*0.69)/20) },
		"noise":                      func(float64) []float64 { return []float64{rng.Float64(), rng.Float64()} },
	} {
		if found, exact := seriesOf(200, state).frequency(); exact {
			t.Errorf("%s has the period %v", name, 1/found)
		}
	}
}

func TestSpansAddUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := Clock{Step: rapid.Float64Range(1e-3, 10).Draw(t, "step"), Substeps: 1, Continuous: true}
		from, to := rapid.Float64Range(-1e3, 1e3).Draw(t, "from"), rapid.Float64Range(-1e3, 1e3).Draw(t, "to")
		s, err := c.span(from, to)
		if err != nil || math.Abs((float64(s.whole)+s.last)*c.Step-math.Abs(to-from)) > 1e-8 || s.last > 1.5 || s.whole > 0 && s.last > 0 && s.last < 0.5 {
			t.Fatalf("the span is %+v, and the error %v", s, err)
		}
	})
}

func TestTimesRoundedForPrintingLieOnAGrid(t *testing.T) {
	var intervals []float64
	printed := func(frame int) float64 { return math.Round(float64(frame)/30*1e6) / 1e6 }
	for frame := range 900 {
		intervals = append(intervals, printed(frame+1+frame%5/4)-printed(frame))
	}
	if step, onGrid := usualStep(append(intervals, 77.77)); !onGrid || math.Abs(30*step-1) > 1e-5 {
		t.Errorf("the step is %v, and on a grid is %v", step, onGrid)
	}
}
