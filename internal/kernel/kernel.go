// Package kernel holds the vector routines that all the numeric work runs on. Each has a plain Go
// twin, which is its specification, its test oracle and the path on processors without assembly.
//
// Kernels accept any size and alignment and touch nothing outside their operands. For speed they do
// not check bounds: the caller must pass views that hold every element the sizes name.
package kernel

//go:generate go run -tags noasm ./gen

import (
	"unsafe"

	"github.com/driftline/driftline/formats/pages"
)

// Float is an element type that has kernels.
type Float interface{ float32 | float64 }

// A View is a matrix whose element (r, c) is Data[r*RowStride+c*ColStride].
type View[T Float] struct {
	Data                 []T
	RowStride, ColStride int
}

// A Call holds the operands of a Func. A kernel only reads it, so it can be built once and reused.
type Call[T Float] struct {
	Dst, A, B, C      View[T]
	Rows, Cols, Depth int
	Links             []Link[T]
}

// A Func is a kernel over matrices.
type Func[T Float] func(*Call[T])

// A Set is every kernel for one element type and one instruction set.
type Set[T Float] struct {
	// These work elementwise over Rows x Cols. Dst.ColStride is 1. A source has any RowStride (0
	// repeats a row) and a ColStride of 1 or 0 (one scalar per row). Dst may be exactly a source.
	Copy, Neg, Abs, Sqrt              Func[T]
	Sign                              Func[T] // -1, 0 or 1; NaN for NaN
	Exp, Log, Sigmoid, Tanh, Softplus Func[T]
	Sin, Cos                          Func[T]
	Add, Sub, Mul, Div                Func[T]
	Min, Max                          Func[T] // NaN if either is NaN
	Less, LessEqual, Equal            Func[T] // 1 or 0
	MulAdd                            Func[T] // A*B + C
	NegMulAdd                         Func[T] // C - A*B
	Select                            Func[T] // B where A != 0, else C
	SigmoidBack                       Func[T] // A * B * (1-B)
	TanhBack                          Func[T] // A * (1 - B*B)

	// These are elementwise too, and plain Go on every path.
	Pow, Atan2, Asin, Acos, Atan, Sinh, Cosh, Gamma, Digamma Func[T]

	// Chain applies the Links in order to each of Cols columns. The first is a Load. A row that it
	// stores to overlaps another operand exactly or not at all.
	Chain Func[T]

	// MatMul sets Dst[Rows x Cols] = A[Rows x Depth] * B[Depth x Cols] + C. A has any two strides;
	// Dst and B have ColStride 1. C is absent (nil Data), one scalar per row (ColStride 0), or a
	// matrix, which may be Dst itself.
	MatMul Func[T]
	// Dots adds the sum over c < Cols of A[r, c] * B[k, c] to Dst[r, k], for r < Rows and k < Depth.
	// Dst has any two strides; A and B have ColStride 1.
	Dots Func[T]
	// RowDot adds the sum over c of A[r, c] * B[r, c] to Dst[r, 0]. A and B have ColStride 1.
	RowDot Func[T]
	// ColDot sets Dst[0, c] to the sum over r of A[r, c] * B[r, c]. All three have ColStride 1.
	ColDot Func[T]
	// RowSum adds the sum over c of A[r, c] to Dst[r, 0]. A has ColStride 1.
	RowSum Func[T]
	// RowMax raises Dst[r, 0] to 0 and to every A[r, c] that is not NaN. A has ColStride 1.
	RowMax Func[T]
	// Transpose sets Dst[c, r] = A[r, c] for r < Rows and c < Cols. Both have ColStride 1.
	Transpose Func[T]

	// Adam updates the two moments and the parameters. The four slices have one length.
	Adam func(params, gradient, mean, square []T, step *AdamStep)
	// SortLanes sorts each column of keys, a row-major matrix of Lanes columns, in rising order.
	// A payload of the same shape, unless nil, is moved with its keys. Ties come out in a fixed but
	// unspecified order. A column that holds NaN comes out permuted, not sorted.
	SortLanes func(keys, payload []T)

	// Normal fills dst with normal numbers of standard deviation scale, and Uniform with numbers in
	// the open interval (0, 1). They use the Philox counters (counter, sequence), (counter+1,
	// sequence) and so on, one for every CounterBytes of dst.
	Normal  func(dst []T, key, sequence, counter uint64, scale T)
	Uniform func(dst []T, key, sequence, counter uint64)
}

// An AdamStep holds the coefficients of one update, with any bias correction folded in:
//
//	g = GradientScale * gradient
//	mean = Beta1*mean + (1-Beta1)*g
//	square = Beta2*square + (1-Beta2)*g*g
//	params -= Rate * mean / (sqrt(square) + Epsilon)
type AdamStep struct {
	Rate, Beta1, Beta2, Epsilon, GradientScale float64
}

// lineBytes is the size of a cache line, and of the widest vector.
const lineBytes = 64

// A path is the kernels of one instruction set.
type path struct {
	name   string
	single *Set[float32]
	double *Set[float64]
}

// paths lists what this processor can run, fastest first.
var paths = append(vectorPaths(), path{"go", plain[float32](), plain[float64]()})

// Best returns the fastest kernels that this processor can run.
func Best[T Float]() *Set[T] { return setOf[T](&paths[0]) }

// Path names the instruction set of Best: "avx512", "avx2" or "go".
func Path() string { return paths[0].name }

func setOf[T Float](p *path) *Set[T] {
	if set, ok := any(p.single).(*Set[T]); ok {
		return set
	}
	return any(p.double).(*Set[T])
}

// Lanes is how many elements fill 64 bytes, whatever the instruction set.
func Lanes[T Float]() int { return lineBytes / sizeOf[T]() }

// Aligned returns n zeros that start on a cache line, where vector loads are fastest.
func Aligned[T Float](n int) []T {
	data := pages.Make[T](n + Lanes[T]())
	skip := int(-uintptr(unsafe.Pointer(&data[0]))%lineBytes) / sizeOf[T]()
	return data[skip : skip+n : skip+n]
}

func sizeOf[T Float]() int { return int(unsafe.Sizeof(T(0))) }
