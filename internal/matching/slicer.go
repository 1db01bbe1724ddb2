package matching

import (
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/order"
)

// A slicer projects clouds onto a fan of directions and sorts the projections. A fan is a matrix with a
// direction in each column, and as many columns as a vector has lanes, so one sorting network sorts
// them all. In one dimension it is a single number.
type slicer[T kernel.Float] struct {
	lanes  int
	places places
	call   kernel.Call[T]
	number [1]T // a call's scalar operand or result
	single order.Sorter[T]
	pulls  Cloud[T] // for each direction, the derivative by each point's projection
}

// A ranking is sorted projections, a row for each rank, and the points that they came from.
type ranking[T kernel.Float] struct{ values, points []T }

func fanWidth[T kernel.Float](dim int) int {
	if dim == 1 {
		return 1
	}
	return kernel.Lanes[T]()
}

func newSlicer[T kernel.Float](dim, most int) slicer[T] {
	return slicer[T]{lanes: fanWidth[T](dim), places: make(places, 0, most), pulls: NewCloud[T](fanWidth[T](dim), most)}
}

func (s *slicer[T]) newRanking(most int) ranking[T] {
	return ranking[T]{kernel.Aligned[T](most * s.lanes), kernel.Aligned[T](most * s.lanes)}
}

// rank fills r and returns the part of it that the cloud needs. It leaves points alone if that is nil.
func (s *slicer[T]) rank(r ranking[T], c Cloud[T], fan []T) ranking[T] {
	k := kernel.Best[T]()
	r.values = r.values[:c.Count*s.lanes]
	if r.points != nil {
		r.points = r.points[:len(r.values)]
	}
	if s.lanes == 1 {
		s.single.Sort(r.values, r.points, c.Row(0))
		return r
	}
	if r.points != nil {
		for i := range c.Count {
			row := r.points[i*s.lanes:][:s.lanes]
			for lane := range row {
				row[lane] = T(i)
			}
		}
	}
	s.call = kernel.Call[T]{
		Dst: engine.Rows(r.values, s.lanes), A: kernel.View[T]{Data: c.Data, RowStride: 1, ColStride: c.RowStride},
		B: engine.Rows(fan, s.lanes), Rows: c.Count, Cols: s.lanes, Depth: c.Dim,
	}
	k.MatMul(&s.call)
	k.SortLanes(r.values, r.points)
	return r
}

// push adds to the gradient the derivative by each ranked projection, which is scale times its residual.
func (s *slicer[T]) push(gradient Cloud[T], fan, points, residuals []T, scale T) {
	pulls, stride := s.pulls.Data, s.pulls.RowStride
	if s.lanes == 1 {
		for i, point := range points {
			gradient.Data[int(point)] += fan[0] * (scale * residuals[i])
		}
		return
	}
	for first := 0; first < len(points); first += s.lanes {
		row := residuals[first:][:s.lanes]
		for lane, point := range points[first:][:len(row)] {
			pulls[lane*stride+int(point)] = scale * row[lane]
		}
	}
	s.call = kernel.Call[T]{
		Dst: gradient.View, A: engine.Rows(fan, s.lanes), B: s.pulls.View, C: gradient.View,
		Rows: gradient.Dim, Cols: gradient.Count, Depth: s.lanes,
	}
	kernel.Best[T]().MatMul(&s.call)
}

// tilt adds to dst the derivative by each ranked point's logarithmic weight. That is the potential whose
// slope along the positions is scale times the residuals, less its mean.
func (s *slicer[T]) tilt(dst, points, positions, residuals []T, scale T) {
	var mean T
	for lane := range s.lanes {
		var potential T
		for i := lane + s.lanes; i < len(points); i += s.lanes {
			potential += scale / 2 * (residuals[i] + residuals[i-s.lanes]) * (positions[i] - positions[i-s.lanes])
			dst[int(points[i])] += potential
			mean += potential
		}
	}
	dst = dst[:len(points)/s.lanes]
	for i := range dst {
		dst[i] -= mean / T(len(dst))
	}
}

// subtract takes b from a.
func (s *slicer[T]) subtract(a, b []T) {
	s.call = kernel.Call[T]{Dst: engine.Rows(a, 0), A: engine.Rows(a, 0), B: engine.Rows(b, 0), Rows: 1, Cols: len(a)}
	kernel.Best[T]().Sub(&s.call)
}

func (s *slicer[T]) dot(a, b []T) float64 {
	sum := s.number[:]
	sum[0] = 0
	s.call = kernel.Call[T]{Dst: engine.Rows(sum, 0), A: engine.Rows(a, 0), B: engine.Rows(b, 0), Rows: 1, Cols: len(a)}
	kernel.Best[T]().RowDot(&s.call)
	return float64(sum[0])
}

// apply replaces each value by a binary kernel of it and the number.
func (s *slicer[T]) apply(op kernel.Func[T], values []T, number T) {
	s.number[0] = number
	row := engine.Rows(values, 0)
	s.call = kernel.Call[T]{Dst: row, A: row, B: kernel.View[T]{Data: s.number[:]}, Rows: 1, Cols: len(values)}
	op(&s.call)
}

func (s *slicer[T]) clip(values []T, reach T) {
	s.apply(kernel.Best[T]().Min, values, reach)
	s.apply(kernel.Best[T]().Max, values, -reach)
}
