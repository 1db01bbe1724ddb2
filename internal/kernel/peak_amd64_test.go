//go:build !noasm

package kernel

import "testing"

// BenchmarkPeak measures the rate of multiply-adds on registers, which bounds MatMul.
func BenchmarkPeak(b *testing.B) {
	for _, p := range paths {
		switch p.name {
		case "avx512":
			benchPeak(b, "avx512/float32", 16, installAVX512F32)
			benchPeak(b, "avx512/float64", 8, installAVX512F64)
		case "avx2":
			benchPeak(b, "avx2/float32", 8, installAVX2F32)
			benchPeak(b, "avx2/float64", 4, installAVX2F64)
		}
	}
}

func benchPeak[T Float](b *testing.B, name string, lanes int, install func(*assembly[T])) {
	const count = 120_000
	a := assembly[T]{Set: new(Set[T])}
	install(&a)
	measure(b, name, 2*lanes*count, "FLOP", func() { a.peak(count) })
}
