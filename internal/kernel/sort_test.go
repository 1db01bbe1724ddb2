package kernel

import (
	"math"
	"slices"
	"testing"
)

func TestSortLanes(t *testing.T) { onEveryPath(t, testSortLanes[float32], testSortLanes[float64]) }

func testSortLanes[T Float](t *testing.T, k *Set[T]) {
	rng, lanes, twin := newRand(), Lanes[T](), plain[T]()
	sizes := []int{255, 256, 257, 777, 1025, 2100}
	for n := range 70 {
		sizes = append(sizes, n)
	}
	for _, n := range sizes {
		original := newGuarded(n, lanes, lanes, 1, func() T {
			return choose(rng.IntN(30) == 0, T(math.Inf(rng.IntN(2)-1)), T(rng.IntN(3*n)-n))
		})
		rows := original.clone()
		for i := range rows.Data {
			rows.Data[i] = T(i / lanes)
			if i%lanes == 0 && rng.IntN(5) == 0 {
				original.Data[i] = T(math.NaN())
			}
		}
		keys, payload, alone, twinKeys, twinPayload := original.clone(), rows.clone(), original.clone(), original.clone(), rows.clone()
		k.SortLanes(keys.Data, payload.Data)
		k.SortLanes(alone.Data, nil)
		twin.SortLanes(twinKeys.Data, twinPayload.Data)
		requireSame(t, keys.all, twinKeys.all, "keys", n)
		requireSame(t, alone.all, twinKeys.all, "keys alone", n)
		requireSame(t, payload.all, twinPayload.all, "payload", n)
		for lane := range lanes {
			column, seen := make([]T, n), make([]bool, n)
			for r := range n {
				from := int(*payload.at(r, lane))
				if column[r] = *keys.at(r, lane); seen[from] || !near(column[r], *original.at(from, lane), 0, 0) {
					t.Fatalf("%d rows: the payload of lane %d is not the permutation of its keys", n, lane)
				}
				seen[from] = true
			}
			if lane > 0 && !slices.IsSorted(column) {
				t.Fatalf("%d rows: lane %d is not sorted", n, lane)
			}
		}
	}
}
