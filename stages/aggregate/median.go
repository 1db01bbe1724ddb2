package aggregate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// median reorders values, which hold no NaN. It takes linear time, where sorting a large group would take seconds.
func median(values []float64) float64 {
	middle := len(values) / 2
	selectRank(values, middle)
	if len(values)%2 == 1 {
		return values[middle]
	}
	return floats.Max(values[:middle])/2 + values[middle]/2
}

// selectRank puts the value of a rank in its place, with none larger before it.
// A range that is short, or that unlucky pivots have failed to shorten, is sorted.
func selectRank(values []float64, rank int) {
	for tries := 64; tries > 0 && len(values) > 16; tries-- {
		a, b, c := values[len(values)/4], values[len(values)/2], values[3*len(values)/4]
		pivot := max(min(a, b), min(max(a, b), c))
		cut := moveBelow(values, pivot)
		if cut == 0 { // the pivot is the least value, and its copies go first
			if cut = moveBelow(values, math.Nextafter(pivot, math.Inf(1))); rank < cut {
				return
			}
		}
		if rank < cut {
			values = values[:cut]
		} else {
			values, rank = values[cut:], rank-cut
		}
	}
	slices.Sort(values)
}

// moveBelow moves the values below a bound to the front, and counts them. It has no branch to mispredict.
func moveBelow(values []float64, bound float64) (count int) {
	for i, value := range values {
		values[i], values[count] = values[count], value
		below := 0
		if value < bound {
			below = 1
		}
		count += below
	}
	return count
}
