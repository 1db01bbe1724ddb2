package formats

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
)

// fromUnsigned gives Ints, or Floats if a value is too large for them.
func fromUnsigned(values []uint64) Values {
	if len(values) > 0 && slices.Max(values) > math.MaxInt64 {
		return Floats(convert[float64](values))
	}
	return Ints(convert[int64](values))
}

// halfToFloat decodes IEEE 754 binary16. Arrow's own conversion gets subnormal numbers wrong.
func halfToFloat(bits uint16) float64 {
	exponent, fraction := int(bits>>10&0x1f), float64(bits&0x3ff)
	sign := 1 - 2*float64(bits>>15)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 0x1f:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	}
	return math.NaN()
}

// decimalToFloat rounds digits * 10^-scale to the nearest float.
func decimalToFloat(digits *big.Int, scale int32) float64 {
	value, _ := strconv.ParseFloat(fmt.Sprintf("%ve%d", digits, -scale), 64) // out of range gives infinity
	return value
}
