package kernel

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// plain returns the plain Go twins.
func plain[T Float]() *Set[T] {
	return &Set[T]{
		Copy:     unary(func(a T) T { return a }),
		Neg:      unary(func(a T) T { return -a }),
		Abs:      inDouble[T](math.Abs),
		Sqrt:     inDouble[T](math.Sqrt),
		Sign:     unary(sign[T]),
		Exp:      inDouble[T](exp),
		Log:      inDouble[T](log),
		Sigmoid:  inDouble[T](sigmoid),
		Tanh:     inDouble[T](math.Tanh),
		Softplus: inDouble[T](softplus),
		Sin:      inDouble[T](math.Sin),
		Cos:      inDouble[T](math.Cos),

		Add:       binary(func(a, b T) T { return a + b }),
		Sub:       binary(func(a, b T) T { return a - b }),
		Mul:       binary(func(a, b T) T { return a * b }),
		Div:       binary(func(a, b T) T { return a / b }),
		Min:       binary(func(a, b T) T { return min(a, b) }),
		Max:       binary(func(a, b T) T { return max(a, b) }),
		Less:      binary(func(a, b T) T { return choose[T](a < b, 1, 0) }),
		LessEqual: binary(func(a, b T) T { return choose[T](a <= b, 1, 0) }),
		Equal:     binary(func(a, b T) T { return choose[T](a == b, 1, 0) }),

		MulAdd:      ternary(func(a, b, c T) T { return a*b + c }),
		NegMulAdd:   ternary(func(a, b, c T) T { return c - a*b }),
		Select:      ternary(func(a, b, c T) T { return choose(a != 0, b, c) }),
		SigmoidBack: binary(func(a, b T) T { return a * (b * (1 - b)) }),
		TanhBack:    binary(func(a, b T) T { return a * (1 - b*b) }),

		Pow:     binary(func(a, b T) T { return T(math.Pow(float64(a), float64(b))) }),
		Atan2:   binary(func(a, b T) T { return T(math.Atan2(float64(a), float64(b))) }),
		Asin:    inDouble[T](math.Asin),
		Acos:    inDouble[T](math.Acos),
		Atan:    inDouble[T](math.Atan),
		Sinh:    inDouble[T](math.Sinh),
		Cosh:    inDouble[T](math.Cosh),
		Gamma:   inDouble[T](math.Gamma),
		Digamma: inDouble[T](mathext.Digamma),

		MatMul:    matMul[T],
		Dots:      dots[T],
		RowDot:    rowDot[T],
		ColDot:    colDot[T],
		RowSum:    rowSum[T],
		Chain:     chain[T],
		RowMax:    rowMax[T],
		Transpose: transpose[T],
		Adam:      adam[T],
		SortLanes: sortNetwork[T]{pass: plainSortPass[T], levels: 1}.sortLanes,
		Normal:    normal[T],
		Uniform:   uniform[T],
	}
}

func (v *View[T]) at(row, col int) *T { return &v.Data[row*v.RowStride+col*v.ColStride] }

// row returns the first n elements of a row of a view whose ColStride is 1.
func (v *View[T]) row(row, n int) []T {
	if n == 0 {
		return nil
	}
	return v.Data[row*v.RowStride:][:n]
}

func unary[T Float](f func(a T) T) Func[T] {
	return func(c *Call[T]) {
		for r := range c.Rows {
			dst := c.Dst.row(r, c.Cols)
			for i := range dst {
				dst[i] = f(*c.A.at(r, i))
			}
		}
	}
}

func binary[T Float](f func(a, b T) T) Func[T] {
	return func(c *Call[T]) {
		for r := range c.Rows {
			dst := c.Dst.row(r, c.Cols)
			for i := range dst {
				dst[i] = f(*c.A.at(r, i), *c.B.at(r, i))
			}
		}
	}
}

func ternary[T Float](f func(a, b, c T) T) Func[T] {
	return func(c *Call[T]) {
		for r := range c.Rows {
			dst := c.Dst.row(r, c.Cols)
			for i := range dst {
				dst[i] = f(*c.A.at(r, i), *c.B.at(r, i), *c.C.at(r, i))
			}
		}
	}
}

func inDouble[T Float](f func(float64) float64) Func[T] {
	return unary(func(a T) T { return T(f(float64(a))) })
}

func choose[T Float](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func sign[T Float](a T) T { return choose(a > 0, 1, choose(a < 0, -1, a)) }

// exp is math.Exp, whose amd64 version overflows from 709.44 instead of 709.78.
func exp(x float64) float64 {
	if x > 709 {
		return math.Exp(x-1) * math.E
	}
	return math.Exp(x)
}

// log is math.Log, whose amd64 version misreads subnormal numbers.
func log(x float64) float64 {
	if x < 0x1p-1022 {
		return math.Log(x*0x1p64) - 64*math.Ln2
	}
	return math.Log(x)
}

func sigmoid(x float64) float64 {
	e := math.Exp(-math.Abs(x))
	return choose(x < 0, e, 1) / (1 + e)
}

func softplus(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }

// NegligibleMoment is the size below which Adam sets a moment to zero. The moments of a weight with
// no gradient would otherwise decay into subnormal numbers, which are a hundred times slower.
const NegligibleMoment = 1e-34

func adam[T Float](params, gradient, mean, square []T, step *AdamStep) {
	flush := func(x T) T { return choose(max(x, -x) < NegligibleMoment, 0, x) }
	for i := range params {
		g := T(step.GradientScale) * gradient[i]
		mean[i] = flush(T(step.Beta1)*mean[i] + T(1-step.Beta1)*g)
		square[i] = flush(T(step.Beta2)*square[i] + T(1-step.Beta2)*g*g)
		params[i] -= T(step.Rate) * mean[i] / (T(math.Sqrt(float64(square[i]))) + T(step.Epsilon))
	}
}
