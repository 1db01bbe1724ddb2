package kernel

import (
	"math"
	"math/rand/v2"
	"testing"
)

type elementwiseCase[T Float] struct {
	name     string
	run      Func[T]
	sources  int
	epsilons float64 // of the result, allowed between a kernel and its twin
}

func elementwiseCases[T Float](k *Set[T]) []elementwiseCase[T] {
	return []elementwiseCase[T]{
		{"Copy", k.Copy, 1, 0}, {"Neg", k.Neg, 1, 0}, {"Abs", k.Abs, 1, 0}, {"Sign", k.Sign, 1, 0}, {"Sqrt", k.Sqrt, 1, 0},
		{"Exp", k.Exp, 1, 3}, {"Log", k.Log, 1, 3}, {"Sigmoid", k.Sigmoid, 1, 5}, {"Tanh", k.Tanh, 1, 4},
		{"Softplus", k.Softplus, 1, 4}, {"Sin", k.Sin, 1, 3}, {"Cos", k.Cos, 1, 3},
		{"Add", k.Add, 2, 0}, {"Sub", k.Sub, 2, 0}, {"Mul", k.Mul, 2, 0}, {"Div", k.Div, 2, 0},
		{"Min", k.Min, 2, 0}, {"Max", k.Max, 2, 0}, {"Less", k.Less, 2, 0}, {"LessEqual", k.LessEqual, 2, 0}, {"Equal", k.Equal, 2, 0},
		{"SigmoidBack", k.SigmoidBack, 2, 0}, {"TanhBack", k.TanhBack, 2, 0},
		{"MulAdd", k.MulAdd, 3, 0}, {"NegMulAdd", k.NegMulAdd, 3, 0}, {"Select", k.Select, 3, 0},
	}
}

func TestElementwiseShapes(t *testing.T) {
	onEveryPath(t, testElementwiseShapes[float32], testElementwiseShapes[float64])
}

func testElementwiseShapes[T Float](t *testing.T, k *Set[T]) {
	rng, twins := newRand(), elementwiseCases(plain[T]())
	// Products of these are exact, so a fused multiply-add rounds like the twin.
	special := []T{T(math.NaN()), T(math.Inf(1)), T(math.Inf(-1)), 0, T(math.Copysign(0, -1)), 1}
	draw := func() T {
		return choose(rng.IntN(4) == 0, special[rng.IntN(len(special))], T(rng.IntN(65)-32)/8)
	}
	for i, op := range elementwiseCases(k) {
		for cols := range 150 {
			rows := rng.IntN(4)
			var sources [3]guarded[T]
			for s := range op.sources {
				sources[s] = newGuarded(rows, cols, min(1, rng.IntN(4))*(cols+rng.IntN(5)), min(1, rng.IntN(3)), draw)
			}
			got := newGuarded(rows, cols, cols+rng.IntN(5), 1, draw)
			want := got.clone()
			inPlace := rng.IntN(3) == 0
			if inPlace {
				sources[0] = got.clone()
			}
			c := Call[T]{Dst: want.View, A: sources[0].View, B: sources[1].View, C: sources[2].View, Rows: rows, Cols: cols}
			twins[i].run(&c)
			if c.Dst = got.View; inPlace {
				c.A = c.Dst
			}
			op.run(&c)
			for j, w := range want.all {
				if !near(got.all[j], w, op.epsilons, math.Abs(float64(w))) {
					t.Fatalf("%s, %d x %d: element %d is %v, want %v", op.name, rows, cols, j-margin, got.all[j], w)
				}
			}
		}
	}
}

// wholeRange returns arguments of every size, with many where the functions change quickly or overflow.
func wholeRange[T Float](rng *rand.Rand) []T {
	var xs []T
	add := func(x float64) { xs = append(xs, T(x), T(-x)) }
	for _, x := range []float64{
		0, math.NaN(), math.Inf(1), 1, 0.75, 1.5, math.MaxFloat32, math.MaxFloat64, smallest[T](), 0x1p-126, 0x1p-1022,
		88.72, 88.73, 103.9, 104, 709.78, 709.79, 745.1, 745.2,
	} {
		add(x)
	}
	lowest := math.Log2(smallest[T]())
	for range 5000 {
		add(math.Exp2(lowest * (2*rng.Float64() - 1)))
		add(math.Exp2(50*rng.Float64() - 8))
		add(1 + rng.NormFloat64()/100)
		add(3 * rng.Float64())
		add(20 * rng.Float64())
		add(-lowest * math.Ln2 * 1.02 * rng.Float64())
	}
	return xs
}

func apply[T Float](f Func[T], xs ...T) []T {
	ys := make([]T, len(xs))
	f(&Call[T]{Dst: View[T]{ys, 0, 1}, A: View[T]{xs, 0, 1}, Rows: 1, Cols: len(xs)})
	return ys
}

func TestFunctionsOverTheWholeRange(t *testing.T) {
	onEveryPath(t, testWholeRange[float32], testWholeRange[float64])
}

func testWholeRange[T Float](t *testing.T, k *Set[T]) {
	xs, twins := wholeRange[T](newRand()), elementwiseCases(plain[T]())
	for i, op := range elementwiseCases(k) {
		if op.sources != 1 {
			continue
		}
		got := apply(op.run, xs...)
		for j, want := range apply(twins[i].run, xs...) {
			scale := math.Abs(float64(want))
			if sizeOf[T]() == 8 && (op.name == "Sin" || op.name == "Cos") && math.Abs(float64(xs[j])) > 1e6 {
				scale = 1 // package math itself loses relative accuracy near the zeros here
			}
			if !near(got[j], want, op.epsilons, scale) {
				t.Errorf("%s(%v) = %v, want %v", op.name, xs[j], got[j], want)
				break
			}
		}
	}
}

func TestKnownValues(t *testing.T) {
	onEveryPath(t, testKnownValues[float32], testKnownValues[float64])
}

func testKnownValues[T Float](t *testing.T, k *Set[T]) {
	inf := T(math.Inf(1))
	requireSame(t, apply(k.Exp, 0, -inf, inf), []T{1, 0, inf}, "Exp")
	requireSame(t, apply(k.Log, 1, 0, inf, -1), []T{0, -inf, inf, T(math.NaN())}, "Log")
	requireSame(t, apply(k.Sigmoid, 0, -inf, inf, 50), []T{0.5, 0, 1, 1}, "Sigmoid")
	requireSame(t, apply(k.Tanh, 0, -inf, inf, -30, 30), []T{0, -1, 1, -1, 1}, "Tanh")
	requireSame(t, apply(k.Softplus, -inf, inf, 1000), []T{0, inf, 1000}, "Softplus")
	requireSame(t, apply(k.Sin, 0, math.Pi/2), []T{0, 1}, "Sin")
	requireSame(t, apply(k.Cos, 0, math.Pi), []T{1, -1}, "Cos")
	requireSame(t, apply(k.Sign, -3, 0, inf), []T{-1, 0, 1}, "Sign")
	for name, c := range map[string]struct {
		f       Func[T]
		x, want float64
	}{
		"Exp": {k.Exp, 1, math.E}, "Log": {k.Log, smallest[T](), math.Log2(smallest[T]()) * math.Ln2},
		"Sigmoid": {k.Sigmoid, -math.Ln2, 1.0 / 3}, "Tanh": {k.Tanh, math.Ln2, 0.6}, "Softplus": {k.Softplus, 0, math.Ln2},
		"Asin": {k.Asin, 0.5, math.Pi / 6}, "Acos": {k.Acos, 0.5, math.Pi / 3}, "Atan": {k.Atan, 1, math.Pi / 4},
		"Sinh": {k.Sinh, math.Ln2, 0.75}, "Cosh": {k.Cosh, math.Ln2, 1.25}, "Gamma": {k.Gamma, 0.5, math.SqrtPi},
	} {
		if got := apply(c.f, T(c.x))[0]; !near(got, T(c.want), 4, math.Abs(c.want)) {
			t.Errorf("%s(%v) = %v, want %v", name, c.x, got, c.want)
		}
	}
}

func TestAdam(t *testing.T) { onEveryPath(t, testAdam[float32], testAdam[float64]) }

func testAdam[T Float](t *testing.T, k *Set[T]) {
	rng := newRand()
	step := &AdamStep{Rate: 0.1, Beta1: 0.9, Beta2: 0.999, Epsilon: 1e-8, GradientScale: 0.5}
	extremes := []T{0, 1e-36, 1e30, T(math.NaN())}
	for n := range 70 {
		var got, want [4]guarded[T]
		for i := range got {
			got[i] = newGuarded(1, n, 0, 1, func() T {
				return choose(i > 0 && rng.IntN(4) == 0, extremes[rng.IntN(len(extremes))], T(1+rng.Float64()))
			})
			want[i] = got[i].clone()
		}
		k.Adam(got[0].Data, got[1].Data, got[2].Data, got[3].Data, step)
		adam(want[0].Data, want[1].Data, want[2].Data, want[3].Data, step)
		for i := range got {
			for j, w := range want[i].all {
				if !near(got[i].all[j], w, 8, math.Abs(float64(w))+choose(i == 0, 2.0, 0)) {
					t.Fatalf("length %d, slice %d: element %d is %v, want %v", n, i, j-margin, got[i].all[j], w)
				}
			}
		}
	}
	// From zero moments, the first step is Rate (1-Beta1) / sqrt(1-Beta2) against the gradient's sign.
	params := []T{0}
	k.Adam(params, []T{-400}, []T{0}, []T{0}, step)
	if want := 0.01 / math.Sqrt(0.001); math.Abs(float64(params[0])-want) > 1e-6 {
		t.Errorf("the first step is %v, want %v", params[0], want)
	}
}
