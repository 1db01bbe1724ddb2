package kernel

import "math"

// CounterBytes is how many bytes of random numbers one Philox counter yields.
const CounterBytes = 16

// PhiloxRounds is the number at which its authors found that Philox4x32 passes all of TestU01's BigCrush.
const PhiloxRounds = 7

// Philox is Philox4x32-7 of Salmon, Moraes, Dror and Shaw (2011). The words of its counter are the
// low and high halves of counter and then of sequence. The words of its result are the high and low
// halves of u and then of v, which is how the last round's products leave them.
func Philox(key, sequence, counter uint64) (u, v uint64) {
	x0, x1, x2, x3 := uint32(counter), uint32(counter>>32), uint32(sequence), uint32(sequence>>32)
	k0, k1 := uint32(key), uint32(key>>32)
	for range PhiloxRounds {
		p0, p1 := 0xD2511F53*uint64(x0), 0xCD9E8D57*uint64(x2)
		x0, x1, x2, x3 = uint32(p1>>32)^x1^k0, uint32(p1), uint32(p0>>32)^x3^k1, uint32(p0)
		k0, k1 = k0+0x9E3779B9, k1+0xBB67AE85
	}
	return uint64(x0)<<32 | uint64(x1), uint64(x2)<<32 | uint64(x3)
}

// fillPairs turns pairs of random words, each as wide as T, into pairs of elements. The order is
// the one that costs vectors no shuffle: eight counters make 64 bytes of first elements and then 64
// bytes of second elements.
func fillPairs[T Float](dst []T, key, sequence, counter uint64, pair func(u, v uint64) (T, T)) {
	lanes, bits := Lanes[T](), 8*sizeOf[T]()
	for ; len(dst) > 0; dst = dst[min(2*lanes, len(dst)):] {
		for i := 0; i < min(lanes, len(dst)); counter++ {
			u, v := Philox(key, sequence, counter)
			for shift := 0; shift < 64 && i < len(dst); shift, i = shift+bits, i+1 {
				first, second := pair(u>>shift, v>>shift)
				dst[i] = first
				if i+lanes < len(dst) {
					dst[i+lanes] = second
				}
			}
		}
	}
}

// unit maps the high bits of a word as wide as T to the middle of one of the equal cells of (0, 1).
// T holds the result exactly.
func unit[T Float](word uint64) float64 {
	if sizeOf[T]() == 4 {
		return (float64(uint32(word)>>9) + 0.5) * 0x1p-23
	}
	return (float64(word>>12) + 0.5) * 0x1p-52
}

func uniform[T Float](dst []T, key, sequence, counter uint64) {
	fillPairs(dst, key, sequence, counter, func(u, v uint64) (T, T) { return T(unit[T](u)), T(unit[T](v)) })
}

// normal is the Box-Muller transform. The angle covers half a turn, so that it needs no range
// reduction, and a spare bit picks the half.
func normal[T Float](dst []T, key, sequence, counter uint64, scale T) {
	fillPairs(dst, key, sequence, counter, func(u, v uint64) (T, T) {
		radius := float64(scale) * math.Sqrt(-2*math.Log(unit[T](u))) * (1 - 2*float64(v&1))
		sin, cos := math.Sincos(math.Pi * (unit[T](v) - 0.5))
		return T(radius * cos), T(radius * sin)
	})
}
