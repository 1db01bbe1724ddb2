//go:build !noasm

package kernel

import (
	"math"

	"golang.org/x/sys/cpu"
)

func vectorPaths() (found []path) {
	x := &cpu.X86
	if !x.HasAVX2 || !x.HasFMA {
		return nil
	}
	if x.HasAVX512F && x.HasAVX512DQ && x.HasAVX512VL && x.HasBMI2 {
		found = append(found, path{"avx512", vector(installAVX512F32), vector(installAVX512F64)})
	}
	return append(found, path{"avx2", vector(installAVX2F32), vector(installAVX2F64)})
}

// An assembly is what gen provides: most of a Set, and the parts from which Go builds the rest.
type assembly[T Float] struct {
	*Set[T]
	sin, cos   func(*Call[T]) (unfinished bool)
	sortPass   sortPass[T]
	sortLevels int
	peak       func(count int) // only for benchmarks
}

func vector[T Float](install func(*assembly[T])) *Set[T] {
	a := assembly[T]{Set: plain[T]()}
	install(&a)
	a.Sin, a.Cos = anyAngle(a.sin, math.Sin), anyAngle(a.cos, math.Cos)
	a.SortLanes = sortNetwork[T]{pass: a.sortPass, levels: a.sortLevels}.sortLanes
	return a.Set
}

// anyAngle completes a kernel that copies to Dst the angles too large for it to reduce.
func anyAngle[T Float](fast func(*Call[T]) bool, exact func(float64) float64) Func[T] {
	return func(c *Call[T]) {
		if !fast(c) {
			return
		}
		for r := range c.Rows {
			dst := c.Dst.row(r, c.Cols)
			for i, x := range dst {
				if x < -2 || x > 2 {
					dst[i] = T(exact(float64(x)))
				}
			}
		}
	}
}
