package order

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func check(t interface{ Fatalf(string, ...any) }, s *Sorter[float64], keys []float64) {
	want := make([]float64, len(keys))
	for i := range want {
		want[i] = float64(i)
	}
	sorted, got := make([]float64, len(keys)), make([]float64, len(keys))
	slices.SortStableFunc(want, func(a, b float64) int { return cmp.Compare(keys[int(a)], keys[int(b)]) })
	if s.Sort(sorted, got, keys); !slices.Equal(got, want) || !slices.IsSorted(sorted) {
		t.Fatalf("order is %v, want %v", got, want)
	}
}

func TestSortAgreesWithAStableSort(t *testing.T) {
	var s Sorter[float64]
	rapid.Check(t, func(t *rapid.T) { check(t, &s, rapid.SliceOf(rapid.Float64()).Draw(t, "keys")) })
	rng := rand.New(rand.NewPCG(1, 1))
	for _, n := range []int{1000, 20000} {
		keys := make([]float64, n)
		for i := range keys {
			keys[i] = rng.NormFloat64() / rng.NormFloat64()
		}
		check(t, &s, keys)
	}
}

func BenchmarkSort1000(b *testing.B) {
	var s Sorter[float32]
	pool, sorted, positions := make([]float32, 1<<16), make([]float32, 1000), make([]float32, 1000)
	for i := range pool {
		pool[i] = float32(rand.NormFloat64())
	}
	for i := 0; b.Loop(); i++ {
		s.Sort(sorted, positions, pool[i%64*1000:][:1000])
	}
}
