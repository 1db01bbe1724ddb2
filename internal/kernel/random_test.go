package kernel

import "testing"

// The known-answer vectors of the Random123 library for philox4x32 with 7 rounds.
func TestPhilox(t *testing.T) {
	const ones = 1<<64 - 1
	for _, c := range []struct{ key, sequence, counter, u, v uint64 }{
		{0, 0, 0, 0x5f6fb709_0d893f64, 0x4f121f81_4f730a48},
		{ones, ones, ones, 0x5207ddc2_45165e59, 0x4d8ee751_8c52f662},
		{0x299f31d0_a4093822, 0x03707344_13198a2e, 0x85a308d3_243f6a88, 0x4dfccaba_190a87f0, 0xc47362ba_b6b5242a},
	} {
		if u, v := Philox(c.key, c.sequence, c.counter); u != c.u || v != c.v {
			t.Errorf("key %x: got %x %x, want %x %x", c.key, u, v, c.u, c.v)
		}
	}
}

func TestRandomKernels(t *testing.T) { onEveryPath(t, testRandom[float32], testRandom[float64]) }

func testRandom[T Float](t *testing.T, k *Set[T]) {
	rng := newRand()
	for n := range 400 {
		key, sequence := rng.Uint64(), rng.Uint64()
		counter := rng.Uint64()<<32 - 20 // crosses into the counter's second word
		got := newGuarded(1, n, 0, 1, func() T { return 0 })
		want := got.clone()
		k.Uniform(got.Data, key, sequence, counter)
		uniform(want.Data, key, sequence, counter)
		requireSame(t, got.all, want.all, "Uniform", n)

		k.Normal(got.Data, key, sequence, counter, -3)
		normal(want.Data, key, sequence, counter, -3)
		for i, w := range want.all {
			if !near(got.all[i], w, 4, 3*4) {
				t.Fatalf("Normal, length %d: element %d is %v, want %v", n, i-margin, got.all[i], w)
			}
		}
	}
}
