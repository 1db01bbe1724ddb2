package gorgonia

import (
	"math"

	"gonum.org/v1/gonum/mathext"
	"gorgonia.org/gorgonia"

	"github.com/driftline/driftline/internal/graph"
)

var (
	unaryOps = map[graph.Op]func(node) (node, error){
		graph.Neg: gorgonia.Neg, graph.Sqrt: gorgonia.Sqrt, graph.Exp: gorgonia.Exp, graph.Log: gorgonia.Log,
		graph.Sigmoid: gorgonia.Sigmoid, graph.Tanh: gorgonia.Tanh, graph.Sin: gorgonia.Sin, graph.Cos: gorgonia.Cos,
	}
	binaryOps = map[graph.Op]func(a, b node) (node, error){
		graph.Add: gorgonia.Add, graph.Sub: gorgonia.Sub, graph.Mul: gorgonia.HadamardProd, graph.Div: gorgonia.HadamardDiv,
	}
	comparisons = map[graph.Op]func(a, b node, asNumbers bool) (node, error){
		graph.Less: gorgonia.Lt, graph.LessEqual: gorgonia.Lte, graph.Equal: gorgonia.Eq,
	}
)

// A scalar is a function of one element of each argument.
type scalar func(x []float64) float64

// scalars has a value and then its slope by each argument, for the primitives that Gorgonia lacks or
// has otherwise: its sign of 0, and so its slope of abs, is 1; its softplus is cut off at 16; and
// its slope of 0^p by p is NaN.
var scalars = map[graph.Op][]scalar{
	graph.Sign:     {of(sign)},
	graph.Abs:      {of(math.Abs), of(sign)},
	graph.Softplus: {of(softplus), of(func(x float64) float64 { return math.Exp(-softplus(-x)) })},
	graph.Asin:     {of(math.Asin), of(func(x float64) float64 { return 1 / math.Sqrt(1-x*x) })},
	graph.Acos:     {of(math.Acos), of(func(x float64) float64 { return -1 / math.Sqrt(1-x*x) })},
	graph.Atan:     {of(math.Atan), of(func(x float64) float64 { return 1 / (1 + x*x) })},
	graph.Sinh:     {of(math.Sinh), of(math.Cosh)},
	graph.Cosh:     {of(math.Cosh), of(math.Sinh)},
	graph.Gamma:    {of(math.Gamma), of(func(x float64) float64 { return math.Gamma(x) * mathext.Digamma(x) })},
	graph.Digamma:  {of(mathext.Digamma), of(trigamma)},
	graph.Atan2: {
		func(x []float64) float64 { return math.Atan2(x[0], x[1]) },
		func(x []float64) float64 { return x[1] / (x[0]*x[0] + x[1]*x[1]) },
		func(x []float64) float64 { return -x[0] / (x[0]*x[0] + x[1]*x[1]) },
	},
	graph.Pow: {
		func(x []float64) float64 { return math.Pow(x[0], x[1]) },
		func(x []float64) float64 { return x[1] * math.Pow(x[0], x[1]-1) },
		func(x []float64) float64 {
			return choose(x[0] == 0 && x[1] > 0, 0, math.Pow(x[0], x[1])*math.Log(x[0]))
		},
	},
	graph.Min: {
		func(x []float64) float64 { return min(x[0], x[1]) },
		func(x []float64) float64 { return choose(x[0] < x[1], 1, 0) },
		func(x []float64) float64 { return choose(x[0] < x[1], 0, 1) },
	},
	graph.Max: {
		func(x []float64) float64 { return max(x[0], x[1]) },
		func(x []float64) float64 { return choose(x[0] > x[1], 1, 0) },
		func(x []float64) float64 { return choose(x[0] > x[1], 0, 1) },
	},
	graph.Select: {
		func(x []float64) float64 { return choose(x[0] != 0, x[1], x[2]) },
		func([]float64) float64 { return 0 },
		func(x []float64) float64 { return choose(x[0] != 0, 1, 0) },
		func(x []float64) float64 { return choose(x[0] != 0, 0, 1) },
	},
}

func (l *lowered[T]) elementwise(op graph.Op, args []node) node {
	switch {
	case unaryOps[op] != nil:
		return gorgonia.Must(unaryOps[op](args[0]))
	case binaryOps[op] != nil:
		return gorgonia.Must(binaryOps[op](args[0], args[1]))
	case comparisons[op] != nil:
		return gorgonia.Must(comparisons[op](args[0], args[1], true))
	}
	return l.pointwise(args, scalars[op][0], scalars[op][1:]...)
}

// pointwise applies f to each element. With no slopes it has no derivative.
func (l *lowered[T]) pointwise(args []node, f scalar, slopes ...scalar) node {
	do := func(dst []T, in [][]T) {
		x := make([]float64, len(in))
		for i := range dst {
			for k := range x {
				x[k] = float64(in[k][i])
			}
			dst[i] = T(f(x))
		}
	}
	pull := func(g node) (cotangents []node) {
		for _, slope := range slopes {
			// A slope of zero stops even an infinite cotangent, as in sqrt(max(x, 0)).
			cotangents = append(cotangents, l.pointwise(append([]node{g}, args...), func(x []float64) float64 {
				s := slope(x[1:])
				return choose(s == 0, 0, x[0]*s)
			}))
		}
		return cotangents
	}
	if len(slopes) == 0 {
		pull = nil
	}
	return l.custom(rows(args[0]), cols(args[0]), args, do, pull)
}

func of(f func(float64) float64) scalar { return func(x []float64) float64 { return f(x[0]) } }

func choose(condition bool, yes, no float64) float64 {
	if condition {
		return yes
	}
	return no
}

func sign(x float64) float64 { return choose(x == 0 || math.IsNaN(x), x, math.Copysign(1, x)) }

func softplus(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }

func trigamma(x float64) float64 {
	if x <= 0 {
		return math.Pow(math.Pi/math.Sin(math.Pi*x), 2) - trigamma(1-x)
	}
	return mathext.Zeta(2, x)
}
