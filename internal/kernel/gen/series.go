package main

import (
	"math"
	"math/big"
)

// A series gives the coefficients of a power series. They are exact, so that every machine
// generates the same constants.
type series func(k int) *big.Rat

// approximate returns a short polynomial within tolerance of a series on [low, high]. It cancels
// the highest term with a Chebyshev polynomial for as long as the tolerance allows.
func approximate(s series, low, high, tolerance float64) []float64 {
	const terms = 28 // the rest of every series here is far below rounding
	c := make([]*big.Rat, terms)
	for k := range c {
		c[k] = s(k)
	}
	basis := chebyshev(terms, low, high)
	for n := terms - 1; ; n-- {
		weight := new(big.Rat).Quo(c[n], basis[n][n])
		if tolerance -= math.Abs(rounded(weight)); tolerance < 0 {
			result := make([]float64, n+1)
			for k := range result {
				result[k] = rounded(c[k])
			}
			return result
		}
		for k, b := range basis[n] {
			c[k].Sub(c[k], product(weight, b))
		}
	}
}

// chebyshev returns the coefficients of the first n Chebyshev polynomials of [low, high].
func chebyshev(n int, low, high float64) [][]*big.Rat {
	slope := new(big.Rat).SetFloat64(2 / (high - low))
	offset := new(big.Rat).SetFloat64((low + high) / (low - high))
	two := big.NewRat(2, 1)
	t := [][]*big.Rat{{big.NewRat(1, 1)}, {offset, slope}}
	for degree := 2; degree < n; degree++ {
		next := make([]*big.Rat, degree+1)
		for k := range next {
			next[k] = new(big.Rat)
		}
		for k, c := range t[degree-1] {
			next[k].Add(next[k], product(two, offset, c))
			next[k+1].Add(next[k+1], product(two, slope, c))
		}
		for k, c := range t[degree-2] {
			next[k].Sub(next[k], c)
		}
		t = append(t, next)
	}
	return t
}

func rounded(x *big.Rat) float64 {
	f, _ := x.Float64()
	return f
}

func product(factors ...*big.Rat) *big.Rat {
	p := big.NewRat(1, 1)
	for _, f := range factors {
		p.Mul(p, f)
	}
	return p
}

func power(base int64, n int) *big.Int {
	return new(big.Int).Exp(big.NewInt(base), big.NewInt(int64(n)), nil)
}

// overFactorial is base^n / m!.
func overFactorial(base int64, n, m int) *big.Rat {
	return new(big.Rat).SetFrac(power(base, n), new(big.Int).MulRange(1, int64(m)))
}

// split writes a constant, given in decimal, as a sum of numbers of the element type.
func (g *generator) split(decimal string, parts int) []float64 {
	rest, _ := new(big.Rat).SetString(decimal)
	result := make([]float64, parts)
	for i := range result {
		result[i] = byType(g, float64(float32(rounded(rest))), rounded(rest))
		rest.Sub(rest, new(big.Rat).SetFloat64(result[i]))
	}
	return result
}
