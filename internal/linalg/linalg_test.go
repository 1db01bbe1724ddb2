package linalg

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
)

func newPool(t testing.TB, threads int) *parallel.Pool {
	pool := parallel.NewPool(func() int { return threads })
	t.Cleanup(pool.Close)
	return pool
}

func normals(n int) []float64 {
	x := make([]float64, n)
	random.Normal(x, 1, uint64(n), 0, 1)
	return x
}

func randomMatrix(rows, cols int) (Matrix, *mat.Dense) {
	data := normals(rows * cols)
	return Matrix{view{Data: data, RowStride: cols, ColStride: 1}, rows, cols}, mat.NewDense(rows, cols, data)
}

func TestAgainstGonum(t *testing.T) {
	for _, size := range [][2]int{{1, 1}, {1, 9}, {5, 3}, {32, 33}, {100, 385}, {384, 70}, {801, 417}} {
		m, dense := randomMatrix(size[0], size[1])
		t.Run(fmt.Sprint(size), func(t *testing.T) { testSolver(t, m, dense) })
		t.Run(fmt.Sprint(size, "transposed"), func(t *testing.T) { testSolver(t, m.T(), dense.T()) })
	}
}

func testSolver(t *testing.T, m Matrix, dense mat.Matrix) {
	const lambda = 0.5
	n, x := m.Rows, normals(m.Cols)
	var gram mat.SymDense
	var b, want mat.VecDense
	gram.SymOuterK(1, dense)
	b.MulVec(dense, mat.NewVecDense(m.Cols, x))

	var results [][]float64
	for _, threads := range []int{1, 3} {
		s, got := NewSolver(newPool(t, threads), n), normals(n)
		s.SetGram(m)
		s.SetGram(m) // replaces the first
		if !s.Factor(7) || !s.Factor(lambda) {
			t.Fatal("a positive definite matrix was refused")
		}
		for i := range n * n {
			if got, want := s.Gram(i/n, i%n), gram.At(i/n, i%n); !(math.Abs(got-want) < 1e-10) {
				t.Fatalf("Gram(%d, %d) = %v, want %v", i/n, i%n, got, want)
			}
		}
		if s.MulVec(got, m, x); !floats.EqualApprox(got, b.RawVector().Data, 1e-11) {
			t.Fatal("MulVec differs from gonum")
		}
		s.Solve(got)
		results = append(results, got)
	}
	if !slices.Equal(results[0], results[1]) {
		t.Error("the solution depends on the number of threads")
	}

	for i := range n {
		gram.SetSym(i, i, gram.At(i, i)+lambda)
	}
	var factor mat.Cholesky
	factor.Factorize(&gram)
	if err := factor.SolveVecTo(&want, &b); err != nil {
		t.Fatal(err)
	}
	if !floats.EqualApprox(results[0], want.RawVector().Data, 1e-9) {
		t.Error("Solve differs from gonum")
	}
}

func TestFactorReportsFailure(t *testing.T) {
	m, _ := randomMatrix(450, 420)
	s := NewSolver(newPool(t, 2), m.Rows)
	if s.SetGram(m); s.Factor(-1e-3) || !s.Factor(1e-3) {
		t.Error("a singular matrix must factor with positive damping, and only then")
	}
	for _, bad := range []float64{math.NaN(), math.Inf(1), 1e200} {
		m.Data[len(m.Data)-1] = bad
		if s.SetGram(m); s.Factor(1) {
			t.Errorf("a matrix that holds %v was factored", bad)
		}
	}
}

func TestNoAllocation(t *testing.T) {
	m, _ := randomMatrix(400, 20)
	s, x, b := NewSolver(newPool(t, 1), m.Rows), normals(m.Cols), normals(m.Rows)
	if n := testing.AllocsPerRun(2, func() {
		s.SetGram(m)
		s.Factor(1)
		s.MulVec(b, m, x)
		s.Solve(b)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkSolver(b *testing.B) {
	for _, n := range []int{300, 1000, 3000, 6000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			m, _ := randomMatrix(n, n)
			s, x, y, size := NewSolver(newPool(b, runtime.GOMAXPROCS(0)), n), normals(n), normals(n), float64(n)
			s.SetGram(m)
			s.Factor(1)
			measure := func(name string, flops float64, run func()) {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						run()
					}
					b.ReportMetric(flops*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
				})
			}
			measure("Gram", size*size*size, func() { s.SetGram(m) })
			measure("GramTransposed", size*size*size, func() { s.SetGram(m.T()) })
			measure("Factor", size*size*size/3, func() { s.Factor(1) })
			measure("Solve", 2*size*size, func() { copy(y, x); s.Solve(y) })
			measure("MulVec", 2*size*size, func() { s.MulVec(y, m, x) })
			measure("MulVecTransposed", 2*size*size, func() { s.MulVec(y, m.T(), x) })
		})
	}
}
