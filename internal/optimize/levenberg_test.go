package optimize

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/parallel"
)

// valley is Rosenbrock's function as two residuals, with its first parameter in some unit. It is not
// defined for y < -4, where an undamped first step would land.
type valley struct{ unit float64 }

func (v valley) Residuals(p []float64) []float64 {
	x, y := p[0]*v.unit, p[1]
	return []float64{10*(y-x*x) + 0*math.Sqrt(y+4), 1 - x}
}

func (v valley) Linearize(_ int, p []float64) ([]float64, kernel.View[float64]) {
	return v.Residuals(p), dense([]float64{-20 * p[0] * v.unit * v.unit, -v.unit, 10, 0}, 2)
}

func (v valley) Gradient(step int, p []float64) (float64, []float64) {
	r, j := v.Linearize(step, p)
	return floats.Dot(r, r) / 2, []float64{floats.Dot(j.Data[:2], r), floats.Dot(j.Data[2:], r)}
}

func stepsUntilDone(t *testing.T, m Method, most int) {
	t.Helper()
	for step := range most {
		if _, done, err := m.Step(step); err != nil {
			t.Fatal(err)
		} else if done {
			return
		}
	}
	t.Fatalf("not done after %d steps", most)
}

func TestLevenbergFollowsACurvedValleyInAnyUnit(t *testing.T) {
	for _, unit := range []float64{1, 1e-9, 1e9} {
		values := []float64{-3 / unit, 1}
		l := NewLevenberg(valley{unit}, values, parallel.NewPool(func() int { return 1 }))
		l.Scale(0, 2)
		stepsUntilDone(t, l, 30)
		if math.Abs(values[0]*unit-1)+math.Abs(values[1]-1) > 1e-9 {
			t.Errorf("in the unit %g it ends at %v", unit, values)
		}
	}
}

func TestLBFGSFollowsACurvedValley(t *testing.T) {
	values := []float64{-3, 1}
	stepsUntilDone(t, NewLBFGS[float64](valley{1}, values), 200)
	if !floats.EqualApprox(values, []float64{1, 1}, 1e-7) {
		t.Errorf("it ends at %v", values)
	}
}

// linearSystem has the residuals A x - b.
type linearSystem struct {
	a *mat.Dense
	b *mat.VecDense
}

func (s linearSystem) Residuals(x []float64) []float64 {
	var r mat.VecDense
	r.MulVec(s.a, mat.NewVecDense(len(x), x))
	r.SubVec(&r, s.b)
	return r.RawVector().Data
}

func (s linearSystem) Linearize(_ int, x []float64) ([]float64, kernel.View[float64]) {
	return s.Residuals(x), dense(mat.DenseCopyOf(s.a.T()).RawMatrix().Data, len(x))
}

func TestLevenbergFindsTheLeastNormSolutionInEitherSpace(t *testing.T) {
	for _, size := range [][2]int{{37, 5}, {5, 37}} {
		s := linearSystem{mat.NewDense(size[0], size[1], nil), mat.NewVecDense(size[0], nil)}
		s.a.Apply(func(i, j int, _ float64) float64 { return math.Sin(float64((i + 1) * (j + 2) * (i + j))) }, s.a)
		for i := range size[0] {
			s.b.SetVec(i, float64(i%3))
		}
		var want mat.VecDense
		if err := want.SolveVec(s.a, s.b); err != nil {
			t.Fatal(err)
		}
		values := make([]float64, size[1])
		stepsUntilDone(t, NewLevenberg(s, values, parallel.NewPool(func() int { return 1 })), 30)
		if !floats.EqualApprox(values, want.RawVector().Data, 1e-8) {
			t.Errorf("for %v it gives %v, want %v", size, values, want.RawVector().Data)
		}
	}
}
