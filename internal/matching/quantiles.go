package matching

import (
	"math"
	"slices"

	"github.com/driftline/driftline/internal/kernel"
)

// quantiles is a cloud of data sorted along a fan, once, so that every batch meets all the data.
type quantiles[T kernel.Float] struct {
	fan          []T
	values       []T // a row for each of some evenly spaced ranks
	lanes, count int
}

func newQuantiles[T kernel.Float](s *slicer[T], data Cloud[T], fan []T) quantiles[T] {
	const most = 16384 // ranks kept: several for each rank of any batch
	sorted := s.rank(ranking[T]{values: kernel.Aligned[T](data.Count * s.lanes)}, data, fan).values
	q := quantiles[T]{fan, sorted, s.lanes, data.Count}
	if data.Count > most {
		q.values = make([]T, most*s.lanes)
		for i := range most {
			addRow(q.values[i*s.lanes:][:s.lanes], 1, sorted, float64(i)*float64(data.Count-1)/(most-1))
		}
	}
	return q
}

// expected sets each row of dst to the mean of the data's quantiles at that rank's two places.
func (q quantiles[T]) expected(dst []T, places [][2]float64) {
	rowsPerRank := float64(len(q.values)/q.lanes-1) / float64(max(q.count-1, 1))
	clear(dst)
	for i, two := range places {
		for _, u := range two {
			addRow(dst[i*q.lanes:][:q.lanes], 0.5, q.values, max(u*float64(q.count)-0.5, 0)*rowsPerRank)
		}
	}
}

// addRow adds weight times a row of src to dst. The position may lie between two rows.
func addRow[T kernel.Float](dst []T, weight T, src []T, position float64) {
	lanes, row := len(dst), int(position)
	part, next := T(position-float64(row)), min((row+1)*lanes, len(src)-lanes)
	low, high := src[row*lanes:][:lanes], src[next:][:lanes]
	for lane := range dst {
		dst[lane] += weight * (low[lane] + part*(high[lane]-low[lane]))
	}
}

// places holds, for each rank of a sample, two quantile levels that stand for where it falls. Their mean
// quantile is the rank's expected value; one level alone would pull a sample's tails to the wrong length.
type places [][2]float64

// of returns those of n points: evenly spread ones, or else independent ones. The logit of the level of
// one of those is nearly normal, and its places are one standard deviation to each side.
func (p *places) of(n int, even bool) [][2]float64 {
	if len(*p) == n {
		return *p
	}
	*p = slices.Grow((*p)[:0], n)[:n]
	for i := range n {
		below, above := float64(i)+0.5, float64(n-i)-0.5
		if even {
			const gauss = 0.2887 // the two-point rule on a stratum
			(*p)[i] = [2]float64{(below - gauss) / float64(n), (below + gauss) / float64(n)}
			continue
		}
		below, above = below+1/(24*below+4), above+1/(24*above+4) // the exponentials of two digammas
		spread := math.Exp(math.Sqrt(1/below + 1/above))
		(*p)[i] = [2]float64{below / (below + above*spread), below / (below + above/spread)}
	}
	return *p
}
