package kernel

import (
	"slices"
	"testing"
)

func TestChain(t *testing.T) { onEveryPath(t, testChain[float32], testChain[float64]) }

func testChain[T Float](t *testing.T, k *Set[T]) {
	rng := newRand()
	for cols := range 600 {
		dst := newGuarded(1, cols, cols, 1, smallIntegers[T](rng))
		operand := func() View[T] { return newGuarded(1, cols, 0, min(rng.IntN(3), 1), smallIntegers[T](rng)).View }
		links := []Link[T]{{Op: Load, A: operand()}}
		for range 5 {
			links = append(links, Link[T]{Plus + LinkOp(rng.IntN(int(MinusProduct-Plus)+1)), operand(), operand()})
		}
		// The chain reads back what it stored on its way.
		result := func(run Func[T]) []T {
			out := dst.clone()
			all := slices.Concat(links[:3], []Link[T]{{Op: Store, A: out.View}}, links[3:], []Link[T]{{Op: Minus, A: out.View}, {Op: Store, A: out.View}})
			run(&Call[T]{Links: all, Cols: cols})
			return out.all
		}
		requireSame(t, result(k.Chain), result(chain[T]), "Chain", cols)
	}
}
