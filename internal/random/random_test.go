package random

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/driftline/driftline/internal/kernel"
)

var key = NewKey([32]byte{1})

func widen[T kernel.Float](x []T) []float64 {
	wide := make([]float64, len(x))
	for i := range x {
		wide[i] = float64(x[i])
	}
	return wide
}

func normals[T kernel.Float](n int, key Key, sequence uint64) []float64 {
	x := make([]T, n)
	Normal(x, key, sequence, 0, 1)
	return widen(x)
}

// requireMean fails if the mean of f is more than 4.5 standard errors from want.
func requireMean(t *testing.T, what string, n int, want, variance float64, f func(i int) float64) {
	t.Helper()
	sum := 0.0
	for i := range n {
		sum += f(i)
	}
	if got := sum / float64(n); !(math.Abs(got-want) < 4.5*math.Sqrt(variance/float64(n))) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// requireLaw is the Kolmogorov-Smirnov test at a level of about 1e-4.
func requireLaw(t *testing.T, x []float64, cdf func(float64) float64) {
	t.Helper()
	n := float64(len(x))
	for i, value := range slices.Sorted(slices.Values(x)) {
		if gap := math.Abs(cdf(value) - float64(i)/n); gap > 2.2/math.Sqrt(n) {
			t.Fatalf("the distribution function is off by %v at %v", gap, value)
		}
	}
}

func TestNormal(t *testing.T) {
	t.Run("float32", testNormal[float32])
	t.Run("float64", testNormal[float64])
}

func testNormal[T kernel.Float](t *testing.T) {
	const n, few = 1 << 22, 1 << 17
	x := normals[T](n, key, 0)
	requireLaw(t, x[:few], distuv.UnitNormal.CDF)
	requireMean(t, "the mean", n, 0, 1, func(i int) float64 { return x[i] })
	requireMean(t, "the variance", n, 1, 2, func(i int) float64 { return x[i] * x[i] })
	requireMean(t, "the third moment", n, 0, 15, func(i int) float64 { return x[i] * x[i] * x[i] })
	requireMean(t, "the fourth moment", n, 3, 96, func(i int) float64 { return x[i] * x[i] * x[i] * x[i] })
	for _, edge := range []float64{-4, -3, 3, 4} {
		p := distuv.UnitNormal.Survival(math.Abs(edge))
		requireMean(t, "a tail", n, p, p, func(i int) float64 { return max(0, math.Copysign(1, x[i]/edge-1)) })
	}

	// The lags include the distance between the two numbers of a Box-Muller pair.
	others := [][]float64{
		x[1:], x[kernel.Lanes[T]():], x[Block:], normals[T](few, key, 1), normals[T](few, key, 1<<32), normals[T](few, key+1, 0),
		normals[T](few, key.Split(0), 0), normals[T](few, key.Derive("other"), 0),
	}
	for _, y := range others {
		requireMean(t, "a correlation", few, 0, 1, func(i int) float64 { return x[i] * y[i] })
		requireMean(t, "a correlation of squares", few, 0, 4, func(i int) float64 { return (x[i]*x[i] - 1) * (y[i]*y[i] - 1) })
	}

	piece := make([]T, 77)
	Normal(piece, key, 0, 3*Block, 4)
	for i, got := range widen(piece) {
		if want := 4 * x[3*Block+i]; got != want {
			t.Fatalf("element %d of a later piece is %v, want %v", i, got, want)
		}
	}
}

func TestUniform(t *testing.T) {
	single, double, scalar := make([]float32, 1<<17), make([]float64, 1<<17), make([]float64, 1<<17)
	Uniform(single, key, 0, 0)
	Uniform(double, key, 1, 0)
	rng := key.Rand()
	for i := range scalar {
		scalar[i] = rng.Float64()
	}
	for _, x := range [][]float64{widen(single), double, scalar} {
		requireLaw(t, x, distuv.UnitUniform.CDF)
		if r := stat.Correlation(x[1:], x[:len(x)-1], nil); slices.Min(x) <= 0 || slices.Max(x) >= 1 || math.Abs(r) > 0.013 {
			t.Errorf("range %v to %v, serial correlation %v", slices.Min(x), slices.Max(x), r)
		}
	}
}

func TestKeysDiffer(t *testing.T) {
	keys := []Key{
		key, NewKey([32]byte{31: 1}), key.Split(0), key.Split(1), key.Split(0).Split(0), Key(key.Rand().Uint64()),
		key.Derive(""), key.Derive("a"), key.Derive("a", 0), key.Derive("a\x00"), key.Derive("a", 0, 1), key.Derive("a", 1, 0),
	}
	if len(slices.Compact(slices.Sorted(slices.Values(keys)))) != len(keys) {
		t.Errorf("some keys are equal: %x", keys)
	}
}
