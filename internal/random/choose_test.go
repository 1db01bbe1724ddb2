package random

import (
	"math"
	"slices"
	"testing"
)

func TestChoicesAreUniform(t *testing.T) {
	const n, size, trials = 10, 4, 20000
	var chosen, last [n]float64
	for trial := range trials {
		fewer, marks, some := make([]bool, n), make([]bool, n), Some(key.Split(trial), n, size)
		Choose(fewer, key.Split(trial), size-1)
		Choose(marks, key.Split(trial), size)
		for i, mark := range marks {
			if mark {
				chosen[i]++
			} else if fewer[i] {
				t.Fatalf("%v does not add to %v", marks, fewer)
			}
		}
		last[some[size-1]]++
		if len(slices.Compact(slices.Sorted(slices.Values(some)))) != size {
			t.Fatalf("%v are not %d different numbers", some, size)
		}
	}
	for i := range n {
		for share, count := range map[float64]float64{1.0 * size / n: chosen[i], 1.0 / n: last[i]} {
			if math.Abs(count-share*trials) > 4.5*math.Sqrt(trials*share*(1-share)) {
				t.Errorf("%d came %v times in %d, and should have a share of %v", i, count, trials, share)
			}
		}
	}
}
