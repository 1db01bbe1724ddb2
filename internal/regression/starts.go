package regression

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"

	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/matching"
	"github.com/driftline/driftline/internal/random"
)

// A starts draws what a batch of paths begins with: the generator's inputs, or points of the data.
type starts[T kernel.Float] struct {
	batch int
	// even makes each half of the batch an evenly spread sample, shifted at random. Without diffusion that
	// takes most of the noise out of training.
	even    bool
	points  matching.Cloud[T]
	strides []float64 // of the lattice along each axis but the first
}

func newStarts[T kernel.Float](p *problem, batch int) *starts[T] {
	s, dim := &starts[T]{batch: batch, even: p.evenStarts()}, len(p.model.System.State)
	// The powers of the root of xᵈ = x + 1 are far from every rational relation; for d = 2 it is the golden ratio.
	root := 2.0
	for range 50 {
		root = math.Pow(root+1, 1/float64(max(dim, 2)))
	}
	for i := 1; i < dim; i++ {
		s.strides = append(s.strides, math.Pow(root, -float64(i)))
	}
	s.use(p, nil)
	return s
}

func (p *problem) evenStarts() bool { return !p.model.Plain && p.model.System.Diffusion == nil }

// use takes each stored starting point as often as counts says, or once if that is nil.
func (s *starts[T]) use(p *problem, counts []int) {
	if !p.FromData {
		return
	}
	points := repeat(rowsOf(p.snapshots[0]), counts)
	bisect(points, p.model.Start, 0)
	s.points = matching.NewCloud[T](len(p.model.Start), len(points))
	for i, column := range p.model.Start {
		for j, point := range points {
			s.points.Row(i)[j] = T(column[point])
		}
	}
}

// bisect orders points as the leaves of a k-d tree, so that a run of them lies close together.
func bisect(points []int, columns [][]float64, axis int) {
	if len(points) < 2 {
		return
	}
	slices.SortFunc(points, func(a, b int) int { return cmp.Or(cmp.Compare(columns[axis][a], columns[axis][b]), a-b) })
	if len(columns) > 1 {
		bisect(points[:len(points)/2], columns, (axis+1)%len(columns))
		bisect(points[len(points)/2:], columns, (axis+1)%len(columns))
	}
}

// place returns a path's half of the batch, its number within that, and the half's size.
func (s *starts[T]) place(path int) (half int, index, size float64) {
	n := s.batch / 2
	return path / n, float64(path % n), float64(n)
}

// pick sets dst to stored points. It overwrites spare, a number for each path.
func (s *starts[T]) pick(dst kernel.View[T], key random.Key, paths engine.Chunk, spare []float64) {
	spare = spare[:paths.Samples]
	random.Uniform(spare, key, 0, paths.First)
	for j := 0; s.even && j < len(spare); j++ {
		_, index, size := s.place(paths.First + j)
		spare[j] = (index + spare[j]) / size
	}
	matching.Cloud[T]{View: dst, Dim: s.points.Dim, Count: paths.Samples}.Pick(s.points, spare)
}

// normal sets dst to standard normal numbers.
func (s *starts[T]) normal(dst kernel.View[T], key random.Key, paths engine.Chunk, spare []float64) {
	for i := range 1 + len(s.strides) {
		row, shifts := engine.Row(dst, i, paths.Samples), spare[:3]
		if !s.even {
			random.Normal(row, key, uint64(i), paths.First, 1)
			continue
		}
		random.Uniform(shifts, key, uint64(i), 0)
		for j := range row {
			half, index, size := s.place(paths.First + j)
			u := (index + shifts[half]) / size
			if i > 0 {
				_, u = math.Modf(shifts[half] + index*s.strides[i-1])
			}
			row[j] = T(mathext.NormalQuantile(min(max(u, 0x1p-53), 1-0x1p-53)))
		}
	}
}
