package kernel

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"
)

// requireTwin runs a kernel and its twin on copies of dst. With accumulate, C is dst.
func requireTwin[T Float](t *testing.T, name string, run, twin Func[T], c Call[T], dst guarded[T], accumulate bool) {
	t.Helper()
	result := func(f Func[T]) []T {
		out := dst.clone()
		if c.Dst = out.View; accumulate {
			c.C = c.Dst
		}
		f(&c)
		return out.all
	}
	requireSame(t, result(run), result(twin), name, c.Rows, c.Cols, c.Depth)
}

func TestMatrixKernels(t *testing.T) { onEveryPath(t, testMatrices[float32], testMatrices[float64]) }

func testMatrices[T Float](t *testing.T, k *Set[T]) {
	rng := newRand()
	integers := smallIntegers[T](rng)
	draw := func() T {
		return choose(rng.IntN(2000) == 0, T(math.Inf(1))*integers(), integers())
	}
	matrix := func(rows, cols int) guarded[T] { return newGuarded(rows, cols, cols+rng.IntN(4), 1, draw) }
	eitherWay := func(rows, cols int) guarded[T] {
		if rng.IntN(2) == 0 {
			return newGuarded(rows, cols, 1, rows+rng.IntN(4), draw)
		}
		return matrix(rows, cols)
	}
	for trial := range 3000 {
		rows, cols, depth := rng.IntN(20), trial%150, rng.IntN(11)
		c := Call[T]{Rows: rows, Cols: cols, Depth: depth, A: eitherWay(rows, depth).View, B: matrix(depth, cols).View}
		addend := rng.IntN(5)
		c.C = []View[T]{{}, {}, matrix(rows, cols).View, newGuarded(rows, 1, 2, 0, draw).View, newGuarded(1, cols, 0, 1, draw).View}[addend]
		requireTwin(t, "MatMul", k.MatMul, matMul[T], c, matrix(rows, cols), addend == 0)

		c.A = matrix(rows, cols).View
		requireTwin(t, "Dots", k.Dots, dots[T], c, eitherWay(rows, depth), false)
		requireTwin(t, "RowMax", k.RowMax, rowMax[T], c, matrix(rows, 1), false)
		requireTwin(t, "RowSum", k.RowSum, rowSum[T], c, matrix(rows, 1), false)
		requireTwin(t, "Transpose", k.Transpose, transpose[T], c, matrix(cols, rows), false)
		c.B = newGuarded(rows, cols, rng.IntN(2)*cols, 1, draw).View
		requireTwin(t, "RowDot", k.RowDot, rowDot[T], c, newGuarded(rows, 1, rng.IntN(3), 1, draw), false)
		requireTwin(t, "ColDot", k.ColDot, colDot[T], c, matrix(1, cols), false)

		c.Rows, c.Cols, c.A = cols, rows, matrix(cols, rows).View
		requireTwin(t, "Transpose", k.Transpose, transpose[T], c, matrix(rows, cols), false)
	}
}

func TestTwinsAgainstGonum(t *testing.T) {
	const rows, cols, depth = 5, 9, 7
	draw := smallIntegers[float64](newRand())
	matrix := func(rows, cols int) (View[float64], *mat.Dense) {
		v := newGuarded(rows, cols, cols, 1, draw).View
		return v, mat.DenseCopyOf(mat.NewDense(rows, cols, v.Data))
	}
	a, aDense := matrix(rows, depth)
	b, bDense := matrix(depth, cols)
	c, cDense := matrix(rows, cols)
	var product, back mat.Dense
	product.Mul(aDense, bDense)
	product.Add(&product, cDense)
	matMul(&Call[float64]{Dst: c, A: a, B: b, C: c, Rows: rows, Cols: cols, Depth: depth})
	requireSame(t, c.Data, product.RawMatrix().Data, "MatMul")

	back.Mul(&product, bDense.T())
	back.Add(&back, aDense)
	dots(&Call[float64]{Dst: a, A: c, B: b, Rows: rows, Cols: cols, Depth: depth})
	requireSame(t, a.Data, back.RawMatrix().Data, "Dots")

	turned, _ := matrix(cols, rows)
	transpose(&Call[float64]{Dst: turned, A: c, Rows: rows, Cols: cols})
	requireSame(t, turned.Data, mat.DenseCopyOf(product.T()).RawMatrix().Data, "Transpose")

	sums := Call[float64]{Dst: View[float64]{Data: []float64{0}}, A: c, B: c, Rows: 1, Cols: cols}
	rowSum(&sums)
	rowDot(&sums)
	first := product.RowView(0)
	requireSame(t, sums.Dst.Data, []float64{mat.Sum(first) + mat.Dot(first, first)}, "RowSum and RowDot")

	var gram mat.Dense
	gram.Mul(product.T(), &product)
	squares, _ := matrix(1, cols)
	colDot(&Call[float64]{Dst: squares, A: c, B: c, Rows: rows, Cols: cols})
	for i := range cols {
		requireSame(t, squares.Data[i:i+1], []float64{gram.At(i, i)}, "ColDot", i)
	}
}
