package kernel

import (
	"fmt"
	"testing"
)

func benchEveryPath(b *testing.B, single func(*testing.B, *Set[float32]), double func(*testing.B, *Set[float64])) {
	for _, p := range paths {
		b.Run(p.name+"/float32", func(b *testing.B) { single(b, p.single) })
		b.Run(p.name+"/float64", func(b *testing.B) { double(b, p.double) })
	}
}

func benchMatrix[T Float](rows, cols int) View[T] {
	stride := (cols + Lanes[T]() - 1) / Lanes[T]() * Lanes[T]()
	v := View[T]{Aligned[T](rows * stride), stride, 1}
	Best[T]().Uniform(v.Data, 1, 2, 3)
	return v
}

// measure reports how many billions of some unit of work run does in a second.
func measure(b *testing.B, name string, work int, unit string, run func()) {
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			run()
		}
		b.ReportMetric(float64(work)*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "G"+unit+"/s")
	})
}

func BenchmarkMatMul(b *testing.B) { benchEveryPath(b, benchMatMul[float32], benchMatMul[float64]) }

func benchMatMul[T Float](b *testing.B, k *Set[T]) {
	for _, s := range [][3]int{
		{128, 128, 64}, {128, 128, 128}, {128, 128, 256}, {128, 128, 5000}, {100, 100, 101}, {50, 50, 144},
		{37, 37, 44}, {30, 30, 160}, {30, 1, 160}, {1, 30, 160}, {128, 3, 64}, {3, 128, 64},
	} {
		rows, depth, cols := s[0], s[1], s[2]
		c := &Call[T]{
			Dst: benchMatrix[T](rows, cols), A: benchMatrix[T](rows, depth), B: benchMatrix[T](depth, cols),
			C: View[T]{Aligned[T](rows), 1, 0}, Rows: rows, Cols: cols, Depth: depth,
		}
		name := fmt.Sprintf("%dx%dx%d", rows, depth, cols)
		measure(b, name, 2*rows*depth*cols, "FLOP", func() { k.MatMul(c) })
		if rows == depth {
			c.A.RowStride, c.A.ColStride = 1, c.A.RowStride
			measure(b, name+"-transposed", 2*rows*depth*cols, "FLOP", func() { k.MatMul(c) })
		}
	}
}

func BenchmarkTile(b *testing.B) { benchEveryPath(b, benchTile[float32], benchTile[float64]) }

func benchTile[T Float](b *testing.B, k *Set[T]) {
	const rows = 30
	cols := 10 * Lanes[T]()
	c := &Call[T]{Dst: benchMatrix[T](rows, cols), A: benchMatrix[T](rows, cols), Rows: rows, Cols: cols, Depth: 1}
	c.B, c.C = c.A, c.A
	for _, op := range append(elementwiseCases(k), []elementwiseCase[T]{
		{name: "Dots", run: k.Dots}, {name: "RowDot", run: k.RowDot}, {name: "ColDot", run: k.ColDot}, {name: "RowSum", run: k.RowSum},
	}...) {
		measure(b, op.name, rows*cols, "element", func() { op.run(c) })
	}
	c.Dst = benchMatrix[T](cols, rows)
	measure(b, "Transpose", rows*cols, "element", func() { k.Transpose(c) })
	c.Rows, c.Cols = 1, 3
	measure(b, "Add-1x3", 3, "element", func() { k.Add(c) })
}

func BenchmarkSlices(b *testing.B) { benchEveryPath(b, benchSlices[float32], benchSlices[float64]) }

func benchSlices[T Float](b *testing.B, k *Set[T]) {
	const n = 1024
	x := benchMatrix[T](4, n)
	step := &AdamStep{Rate: 1e-3, Beta1: 0.9, Beta2: 0.999, Epsilon: 1e-8, GradientScale: 1}
	measure(b, "Adam", n, "element", func() { k.Adam(x.row(0, n), x.row(1, n), x.row(2, n), x.row(3, n), step) })
	measure(b, "Normal", n, "element", func() { k.Normal(x.Data[:n], 1, 2, 3, 1) })
	measure(b, "Uniform", n, "element", func() { k.Uniform(x.Data[:n], 1, 2, 3) })
	for _, rows := range []int{1000, 8000} {
		keys, payload := benchMatrix[T](rows, Lanes[T]()).Data, Aligned[T](rows*Lanes[T]())
		measure(b, fmt.Sprint("Sort-", rows), len(keys), "element", func() { k.SortLanes(keys, nil) })
		measure(b, fmt.Sprint("SortPayload-", rows), len(keys), "element", func() { k.SortLanes(keys, payload) })
	}
}
