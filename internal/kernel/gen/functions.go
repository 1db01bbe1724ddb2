package main

import (
	"math"
	"math/big"

	"github.com/mmcloughlin/avo/operand"
)

const (
	ln2    = "0.693147180559945309417232121458176568075500134360255254120680"
	halfPi = "1.570796326794896619231321691639751442098584699687552910487472"
	// halfLn2 bounds what is left of a number after taking out the nearest multiple of ln 2.
	halfLn2 = 0.3466
)

// reduce finds the integer n and the small r with x = n*period + r, where the period is the sum of
// its parts. The low bits of tagged hold n+bias as an integer.
func (g *generator) reduce(x value, period []float64, bias int) (r, n, tagged value) {
	shifter := g.number(math.Ldexp(1.5, g.mantissaBits()) + float64(bias)) // its last place is 1
	tagged = g.mulAdd(x, g.number(1/period[0]), shifter)
	n = g.sub(tagged, shifter)
	r = g.copyOf(x, len(x))
	for _, part := range period {
		g.inPlace("VFNMADD231P*", r, n, g.number(part))
	}
	return r, n, tagged
}

// powerOfTwo takes a biased exponent from the low bits of tagged.
func (g *generator) powerOfTwo(tagged value) value { return g.shiftLeft(tagged, g.mantissaBits()) }

// expm1OverR approximates (exp(rate*r) - 1) / r for |rate*r| <= ln(2)/2, within some epsilons.
func (g *generator) expm1OverR(rate int64, epsilons float64) []float64 {
	bound := halfLn2 / math.Abs(float64(rate))
	return approximate(func(k int) *big.Rat { return overFactorial(rate, k+1, k+1) }, -bound, bound, epsilons*g.epsilon())
}

// vanishing is such that 2^-vanishing rounds to zero, even when nearly doubled. An instruction that
// underflows takes 200 cycles, so the functions below reach their zeros by other means.
func (g *generator) vanishing() int { return g.exponentBias() + g.mantissaBits() + 2 }

func (g *generator) underflow() float64 { return -float64(g.vanishing()) * math.Ln2 }

// exp is 2^n exp(r).
func (g *generator) exp(x value) value {
	r, n, tagged := g.reduce(g.clamp(x, g.underflow(), byType(g, 89.0, 710.0)), g.split(ln2, 2), 2*g.exponentBias())
	y := g.polynomial(r, append([]float64{1}, g.expm1OverR(1, 0.5)...))
	y = g.onlyIf(g.compare(n, notEqual, g.number(-float64(g.vanishing()))), y)
	if g.avx512() {
		return g.binary("VSCALEFP*", y, n)
	}
	half := g.shiftRight(tagged, 1) // 2^n may be out of range, but its two halves are not
	return g.mul(g.mul(y, g.powerOfTwo(half)), g.powerOfTwo(g.subBits(tagged, half)))
}

// sigmoid is 2^n / (2^n + exp(-r)). Both terms are scaled up so that 2^n is a normal number, except
// at the lower clamp, where its bits are zero.
func (g *generator) sigmoid(x value) value {
	// One part of ln 2 is enough in float32, where it costs 2 epsilons at the very end of the range.
	r, _, tagged := g.reduce(g.clamp(x, g.underflow(), 40), g.split(ln2, byType(g, 1, 2)), g.vanishing())
	c := append([]float64{1}, g.expm1OverR(-1, 4)...)
	for k := range c {
		c[k] = math.Ldexp(c[k], g.vanishing()-g.exponentBias())
	}
	s := g.powerOfTwo(tagged)
	return g.quotient(s, g.add(s, g.polynomial(r, c)))
}

// tanh is u / (u + 2) with u = exp(2x) - 1 = 2^n (exp(2r) - 1) + (2^n - 1), which has no
// cancellation near zero.
func (g *generator) tanh(x value) value {
	r, _, tagged := g.reduce(g.clamp(x, -20, 20), []float64{math.Ln2 / 2}, g.exponentBias())
	small := g.mul(r, g.polynomial(r, g.expm1OverR(2, 1)))
	s := g.powerOfTwo(tagged)
	u := g.inPlace("VFMADD231P*", g.sub(s, g.number(1)), s, small)
	return g.quotient(u, g.add(u, g.number(2)))
}

// log1p is log(1+f) for -1/4 <= f <= high, as 2 atanh(w/2) with w = f / (1 + f/2).
func (g *generator) log1p(f value, high float64) value {
	w := g.quotient(f, g.mulAdd(f, g.number(0.5), g.number(1)))
	top := 4 * high * high / ((2 + high) * (2 + high)) // of w²
	c := approximate(func(k int) *big.Rat {
		return product(big.NewRat(1, int64(2*k+3)), new(big.Rat).SetFrac(big.NewInt(1), power(4, k+1)))
	}, 0, top, g.epsilon()/(4*top))
	return g.mul(w, g.polynomial(g.mul(w, w), append([]float64{1}, c...)))
}

func (g *generator) softplus(x value) value {
	e := g.exp(g.or(x, g.signBit()))
	// A tiny e is its own log1p, and would underflow on the way there.
	bend := g.lesser(g.log1p(g.greater(g.number(g.epsilon()/4), e), 1), e)
	return g.add(bend, g.greater(g.number(0), x))
}

// decompose finds x = 2^n m with 3/4 <= m < 3/2. On AVX2, x must be positive, normal and finite.
func (g *generator) decompose(x value) (m, n value) {
	if g.avx512() {
		const aroundOneOrNaNIfNegative = 0b1111
		m = g.unary("VGETMANTP*", x, operand.U8(aroundOneOrNaNIfNegative))
		return m, g.sub(g.unary("VGETEXPP*", x), g.unary("VGETEXPP*", m))
	}
	moved := g.addBits(x, g.pattern(g.bitsOf(1)-g.bitsOf(0.75)))
	m = g.addBits(g.and(moved, g.pattern(1<<g.mantissaBits()-1)), g.number(0.75))
	shifter := 1 / g.epsilon()
	n = g.or(g.shiftRight(moved, g.mantissaBits()), g.number(shifter))
	return m, g.sub(n, g.number(shifter+float64(g.exponentBias())))
}

// logOfParts is log(2^n m).
func (g *generator) logOfParts(m, n value) value {
	return g.inPlace("VFMADD231P*", g.log1p(g.sub(m, g.number(1)), 0.5), n, g.number(math.Ln2))
}

func (g *generator) log(x value) value {
	if g.avx512() {
		return g.logOfParts(g.decompose(x))
	}
	subnormal := g.compare(x, less, g.number(math.Ldexp(1, 1-g.exponentBias())))
	m, n := g.decompose(g.choose(subnormal, g.mul(x, g.number(0x1p60)), x))
	y := g.logOfParts(m, g.sub(n, g.onlyIf(subnormal, g.number(60))))
	y = g.choose(g.compare(x, notLess, g.number(math.Inf(1))), x, y)
	y = g.choose(g.compare(x, equal, g.number(0)), g.number(math.Inf(-1)), y)
	return g.or(y, g.compare(x, less, g.number(0))) // all ones is a NaN
}

// sinCos is for |r| <= bound.
func (g *generator) sinCos(r value, bound float64) (sin, cos value) {
	z, top := g.mul(r, r), bound*bound
	even := func(firstFactorial int) []float64 {
		c := approximate(func(k int) *big.Rat { return overFactorial(-1, k+1, 2*k+firstFactorial) }, 0, top, g.epsilon()/(2*top))
		return append([]float64{1}, c...)
	}
	sums := g.polynomials(z, even(3), even(2))
	return g.mul(r, sums[0]), sums[1]
}

// largestAngle is as far as three parts of π/2 reduce an angle accurately.
func (g *generator) largestAngle() float64 { return byType(g, 0x1p17, 0x1p40) }

// sine is sin(x + quarterTurns π/2) for |x| <= largestAngle.
func (g *generator) sine(x value, quarterTurns int) value {
	r, _, quadrant := g.reduce(x, g.split(halfPi, 3), quarterTurns)
	sin, cos := g.sinCos(r, 0.8) // a little over π/4, as the quadrant of a large angle is rounded
	return g.xor(g.choose(g.odd(quadrant), cos, sin), g.and(g.shiftLeft(quadrant, g.bits()-2), g.signBit()))
}
