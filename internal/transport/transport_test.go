package transport

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/driftline/driftline/internal/testenv"
)

func cloud(seed uint64, dimension, points int, mean, spread float64) [][]float64 {
	random := rand.New(rand.NewPCG(seed, 0))
	columns := make([][]float64, dimension)
	for i := range columns {
		for range points {
			columns[i] = append(columns[i], mean+spread*random.NormFloat64())
		}
	}
	return columns
}

func TestW1MatchesPOT(t *testing.T) {
	pairs := [][2][][]float64{
		{cloud(1, 1, 301, 0, 1), cloud(2, 1, 200, 0.3, 2)},
		{cloud(1, 2, 400, 0, 1), cloud(2, 2, 400, 0, 1)},
		{cloud(1, 2, 333, 0, 1), cloud(2, 2, 517, 3, 0.5)},
		{cloud(1, 2, 1, 0, 1), cloud(2, 2, 9, 0, 1)},
		{cloud(1, 3, 200, 1e6, 1), cloud(2, 3, 150, 1e6, 2)},
		{cloud(1, 20, 200, 0, 1e-3), cloud(2, 20, 150, 0, 1e-3)},
	}
	for i, want := range testenv.Ask[[]float64](t, "testdata/w1.py", pairs, "ot", "scipy") {
		if got, err := W1(t.Context(), pairs[i][0], pairs[i][1]); err != nil || math.Abs(got-want) > 1e-9*want {
			t.Errorf("pair %d: W1 = %v, %v; POT gives %v", i, got, err, want)
		}
	}
}

// Small whole numbers give many ties, which is where a simplex method can cycle.
func TestSimplexAgreesWithSortingOnALine(t *testing.T) {
	points := rapid.SliceOfN(rapid.Map(rapid.IntRange(-3, 3), func(i int) float64 { return float64(i) }), 1, 30)
	rapid.Check(t, func(t *rapid.T) {
		a, b := points.Draw(t, "a"), points.Draw(t, "b")
		got, err := W1(t.Context(), [][]float64{a, a}, [][]float64{b, b})
		if want := math.Sqrt2 * onLine(a, b, math.Abs); err != nil || math.Abs(got-want) > 1e-12 {
			t.Fatalf("W1 = %v, %v; want %v", got, err, want)
		}
	})
}

func TestSlicedW2OfAShift(t *testing.T) {
	// A shift by 2 on every axis has a mean squared projection of 4 in any dimension.
	for _, dimension := range []int{1, 2, 7} {
		got := SlicedW2(cloud(1, dimension, 50, 0, 1), cloud(1, dimension, 50, 2, 1), 4000, rand.New(rand.NewPCG(1, 2)))
		if math.Abs(got-2) > 0.06 {
			t.Errorf("dimension %d: got %v, want 2", dimension, got)
		}
	}
}

func TestW1StopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := W1(ctx, cloud(1, 2, 9, 0, 1), cloud(2, 2, 9, 0, 1)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkW1(b *testing.B) {
	for _, c := range []struct {
		dimension, points int
		shift             float64
	}{{2, 2000, 0}, {2, 2000, 1}, {20, 2000, 0}, {2, 6000, 0.1}} {
		b.Run(fmt.Sprintf("%+v", c), func(b *testing.B) {
			from, to := cloud(1, c.dimension, c.points, 0, 1), cloud(2, c.dimension, c.points-7, c.shift, 1)
			for b.Loop() {
				if _, err := W1(b.Context(), from, to); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
