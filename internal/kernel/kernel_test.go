package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"
)

// onEveryPath runs a test for each instruction set that this processor has, in both types.
func onEveryPath(t *testing.T, single func(*testing.T, *Set[float32]), double func(*testing.T, *Set[float64])) {
	for _, p := range paths {
		t.Run(p.name+"/float32", func(t *testing.T) { t.Parallel(); single(t, p.single) })
		t.Run(p.name+"/float64", func(t *testing.T) { t.Parallel(); double(t, p.double) })
	}
}

func newRand() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func epsilon[T Float]() float64 { return float64(choose[T](sizeOf[T]() == 4, 0x1p-23, 0x1p-52)) }

func smallest[T Float]() float64 { return choose[float64](sizeOf[T]() == 4, 0x1p-149, 0x1p-1074) }

// near reports whether got is within some epsilons of want, relative to scale.
func near[T Float](got, want T, epsilons, scale float64) bool {
	if got == want || math.IsNaN(float64(got)) && math.IsNaN(float64(want)) {
		return true
	}
	return !math.IsInf(float64(want), 0) && math.Abs(float64(got-want)) <= epsilons*max(epsilon[T]()*scale, smallest[T]())
}

// guarded is a view and the memory around and between its rows, which a kernel must leave alone.
type guarded[T Float] struct {
	View[T]
	all []T
}

const margin = 37

// newGuarded fills a view with draws and everything else with NaN, which spoils any sum that reads it.
func newGuarded[T Float](rows, cols, rowStride, colStride int, draw func() T) guarded[T] {
	n := max(0, (rows-1)*rowStride+(cols-1)*colStride+1)
	all := slices.Repeat([]T{T(math.NaN())}, n+2*margin)
	g := guarded[T]{View[T]{all[margin : margin+n], rowStride, colStride}, all}
	for r := range rows {
		for c := range cols {
			*g.at(r, c) = draw()
		}
	}
	return g
}

func (g guarded[T]) clone() guarded[T] {
	g.all = slices.Clone(g.all)
	g.Data = g.all[margin : margin+len(g.Data)]
	return g
}

// smallIntegers make every sum and product exact, whatever its order.
func smallIntegers[T Float](rng *rand.Rand) func() T { return func() T { return T(rng.IntN(15) - 7) } }

func requireSame[T Float](t *testing.T, got, want []T, what ...any) {
	t.Helper()
	for i := range want {
		if !near(got[i], want[i], 0, 0) {
			t.Fatalf("%v: element %d is %v, want %v", what, i, got[i], want[i])
		}
	}
}

func TestAligned(t *testing.T) {
	for n := 1; n < 100; n++ {
		data := Aligned[float32](n)
		if address := uintptr(unsafe.Pointer(&data[0])); len(data) != n || address%64 != 0 {
			t.Fatalf("Aligned(%d) has %d elements at %#x", n, len(data), address)
		}
	}
}

func TestKernelsDoNotAllocate(t *testing.T) {
	k, x := Best[float32](), Aligned[float32](600*16)
	c := &Call[float32]{Dst: View[float32]{x, 40, 1}, A: View[float32]{x[2000:], 40, 1}, B: View[float32]{x[4000:], 40, 1}, Rows: 7, Cols: 33, Depth: 5}
	if n := testing.AllocsPerRun(3, func() {
		k.Sin(c)
		k.MatMul(c)
		k.Normal(x[:77], 1, 2, 3, 1)
		k.SortLanes(x, nil)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
