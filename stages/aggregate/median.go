package aggregate

import "slices"

// median reorders values, which hold no NaN. It takes linear time, where sorting a large group would take seconds.
func median(values []float64) float64 {
	middle := len(values) / 2
	selectRank(values, middle)
	if len(values)%2 == 1 {
		return values[middle]
	}
	return slices.Max(values[:middle])/2 + values[middle]/2
}

// selectRank puts the value of a rank in its place, with none larger before it. This is Hoare's selection.
// A range that is short, or that unlucky pivots have failed to shorten, is sorted.
func selectRank(values []float64, rank int) {
	for tries := 64; tries > 0 && len(values) > 16; tries-- {
		a, b, c := values[len(values)/4], values[len(values)/2], values[3*len(values)/4]
		pivot, i, j := max(min(a, b), min(max(a, b), c)), 0, len(values)-1
		for i <= j {
			for values[i] < pivot {
				i++
			}
			for values[j] > pivot {
				j--
			}
			if i <= j {
				values[i], values[j], i, j = values[j], values[i], i+1, j-1
			}
		}
		if rank < i {
			values = values[:i]
		} else {
			values, rank = values[i:], rank-i
		}
	}
	slices.Sort(values)
}
