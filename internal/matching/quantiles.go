package matching

import "github.com/driftline/driftline/internal/kernel"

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
		interpolate(q.values, sorted, s.lanes, 0, float64(data.Count-1)/(most-1))
	}
	return q
}

// Rank i of n, from 0, lies on average at the quantile (i + offset) / (n + 2 offset - 1). Blom's offset (1958)
// is for independent points, whose tails reach less far than those of evenly spread ones.
const (
	blom   = 5. / 8
	evenly = 1. / 2
)

// expected sets each row of dst to what that rank would be, on average, in a sample of the data with as
// many points as dst has rows.
func (q quantiles[T]) expected(dst []T, offset float64) {
	count, rows := float64(len(dst)/q.lanes), float64(len(q.values)/q.lanes)
	ranksPerRank := (float64(q.count) + 2*offset - 1) / (count + 2*offset - 1)
	rowsPerRank := (rows - 1) / float64(max(q.count-1, 1))
	interpolate(dst, q.values, q.lanes, offset*(ranksPerRank-1)*rowsPerRank, ranksPerRank*rowsPerRank)
}

// interpolate sets row i of dst to row first + i*step of src, which may lie between two rows.
func interpolate[T kernel.Float](dst, src []T, lanes int, first, step float64) {
	last := len(src)/lanes - 1
	for i := range len(dst) / lanes {
		position := first + float64(i)*step
		row := min(max(int(position), 0), last)
		part := T(position - float64(row))
		if position < 0 {
			part = 0
		}
		out := dst[i*lanes:][:lanes]
		low, high := src[row*lanes:][:len(out)], src[min(row+1, last)*lanes:][:len(out)]
		for lane := range out {
			out[lane] = low[lane] + part*(high[lane]-low[lane])
		}
	}
}
