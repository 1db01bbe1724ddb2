package aggregate

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestMedianAgreesWithSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		distinct := rapid.SampledFrom([]int{1, 3, 1000}).Draw(t, "distinct")
		values := make([]float64, rapid.IntRange(1, 300).Draw(t, "length"))
		for i := range values {
			values[i] = float64(rapid.IntRange(1, distinct).Draw(t, "value"))
			if values[i] == 3 {
				values[i] = math.Inf(1)
			}
		}
		sorted := slices.Sorted(slices.Values(values))
		if got, want := median(values), (sorted[(len(sorted)-1)/2]+sorted[len(sorted)/2])/2; got != want {
			t.Fatalf("the median of %v is %v, not %v", sorted, want, got)
		}
	})
}
