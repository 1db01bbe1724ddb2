package matching

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mathext"

	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/optimize"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
)

var pool = parallel.NewPool(func() int { return 1 })

// normal returns points from N(shift, I).
func normal(key random.Key, count int, shift ...float64) Cloud[float64] {
	c := NewCloud[float64](len(shift), count)
	for i, s := range shift {
		random.Normal(c.Row(i), key, uint64(i), 0, 1)
		for j := range count {
			c.Row(i)[j] += s
		}
	}
	return c
}

// average returns the mean loss over some steps, and its mean derivative by a stretch of the samples.
func average(loss Loss[float64], steps, batch int, shift ...float64) (mean, stretch float64) {
	for step := range steps {
		var s Sample[float64]
		mean += loss.Compare(step, random.Key(7).Split(step), func(round int, _ bool) []Sample[float64] {
			s = Sample[float64]{Points: normal(random.Key(8).Split(step).Split(round), batch, shift...), Gradient: NewCloud[float64](len(shift), batch)}
			return []Sample[float64]{s}
		}) / float64(steps)
		for i := range shift {
			for j, x := range s.Points.Row(i) {
				stretch += x * s.Gradient.Row(i)[j] / float64(steps)
			}
		}
	}
	return mean, stretch
}

func TestDistancesBetweenShiftedNormalLaws(t *testing.T) {
	for _, shift := range [][]float64{{0.6}, {0.6, -0.3}, {0.6, 0, 0.3, 0, -0.3}} {
		data, want := []Cloud[float64]{normal(1, 40000, make([]float64, len(shift))...)}, 0.0
		for _, s := range shift {
			want += s * s / float64(len(shift))
		}
		for name, loss := range map[string]Loss[float64]{"sliced": Sliced(pool, data, 1000, 50), "marginals": Marginals(pool, data, 1000)} {
			if got, _ := average(loss, 20, 1000, shift...); math.Abs(got-want) > 0.1*want {
				t.Errorf("%s at %v is %g, want %g", name, shift, got, want)
			}
		}
	}
}

func TestManyDirectionsGiveTheSlopeOfTheirSum(t *testing.T) {
	const batch, directions, nudge = 50, 300, 1e-7
	loss := Sliced(pool, []Cloud[float64]{normal(1, 500, 0, 0)}, batch, directions)
	at := func(move float64) (value, slope float64) {
		s := Sample[float64]{Points: normal(2, batch, 0.6, -0.3), Gradient: NewCloud[float64](2, batch)}
		s.Points.Row(1)[7] += move
		value = loss.Compare(0, 3, func(int, bool) []Sample[float64] { return []Sample[float64]{s} })
		return value, s.Gradient.Row(1)[7]
	}
	low, _ := at(-nudge)
	high, _ := at(nudge)
	if _, got := at(0); math.Abs(got/((high-low)/(2*nudge))-1) > 1e-4 {
		t.Errorf("the slope is %g, but differences give %g", got, (high-low)/(2*nudge))
	}
}

func TestACriticFindsTheDistanceOfAShift(t *testing.T) {
	critics := Critics{Hidden: []int{16}, Steps: 5, Penalty: 10, Schedule: optimize.Schedule{Rate: 0.01}, Betas: [2]float64{0.5, 0.9}}
	loss := Adversarial(pool, engine.Native[float64], []Cloud[float64]{normal(1, 10000, 0, 0)}, 256, critics, 2)
	average(loss, 100, 256, 0.6, 0.8)
	// The best slope under a penalty of 10 is 1.05.
	if got, _ := average(loss, 20, 256, 0.6, 0.8); math.Abs(got-1.05) > 0.1 {
		t.Errorf("the distance is %g, want 1.05", got)
	}
}

func TestHalvesDoNotShrinkTheTruth(t *testing.T) {
	data := []Cloud[float64]{normal(1, 200000, 0)}
	_, plain := average(Sliced(pool, data, 64, 1), 3000, 64, 0)
	_, halves := average(Marginals(pool, data, 64), 3000, 64, 0)
	if plain < 0.03 || math.Abs(halves) > 0.012 {
		t.Errorf("at the truth a stretch has slope %g for a plain square, and %g for halves", plain, halves)
	}
}

func TestExpectedRanksMatchClosedForms(t *testing.T) {
	const count, n = 100000, 100
	ranks := func(quantile func(u float64) float64) []float64 {
		data, s, expected := NewCloud[float64](1, count), newSlicer[float64](1, n), make([]float64, n)
		for i := range count {
			data.Row(0)[i] = quantile((float64(i) + 0.5) / count)
		}
		newQuantiles(&s, data, []float64{1}).expected(expected, s.places.of(n, false))
		return expected
	}
	harmonic := 0.0
	for i, got := range ranks(func(u float64) float64 { return -math.Log1p(-u) }) {
		if harmonic += 1 / float64(n-i); math.Abs(got-harmonic) > 0.01 {
			t.Errorf("rank %d of exponential numbers is %g, want %g", i, got, harmonic)
		}
	}
	if got := slices.Max(ranks(mathext.NormalQuantile)); math.Abs(got-2.5076) > 0.01 {
		t.Errorf("the largest of 100 normal numbers is %g, want 2.5076", got)
	}
}
