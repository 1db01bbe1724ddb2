package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
)

// A value is a quantity in a formula: a constant in memory, or one register for each of the vectors
// in flight. An operation is emitted for all of them in turn, which interleaves independent work
// and so hides latency. A value of one part is shared by all the vectors.
type value []operand.Op

func (v value) part(i int) operand.Op { return v[i%len(v)] }

func (v value) inMemory() bool { return operand.IsMem(v[0]) }

func each(parts int, f func(i int) operand.Op) value {
	v := make(value, parts)
	for i := range v {
		v[i] = f(i)
	}
	return v
}

func (g *generator) loadValue(from memory, vectors int, mask register) value {
	return each(vectors, func(i int) operand.Op { return g.load(from.Offset(i*g.width), mask) })
}

func (g *generator) storeValue(v value, to memory, vectors int, mask register) {
	for i := range vectors {
		g.store(v.part(i), to.Offset(i*g.width), mask)
	}
}

// pattern is the constant with the given bits in every element. AVX-512 broadcasts it as it reads.
func (g *generator) pattern(bits uint64) value {
	if g.size == 4 {
		bits = bits&math.MaxUint32 | bits<<32
	}
	constant := g.table(fmt.Sprintf("c%016x", bits), slices.Repeat([]uint64{bits}, byISA(g, 4, 1))...)
	h := g.held
	if h == nil {
		return value{constant}
	}
	if h.registers[bits] == nil {
		if len(h.registers) == h.limit {
			return value{constant}
		}
		h.registers[bits] = g.newVector()
		h.loads = append(h.loads, g.instruction("VBROADCASTSD", []operand.Op{constant, h.registers[bits]}))
	}
	return value{h.registers[bits]}
}

type heldConstants struct {
	limit     int
	registers map[uint64]register
	loads     []ir.Node
}

// holdingConstants loads the first constants that body uses into registers before it starts. Reading
// them in each instruction makes exp and its kin bound by loads.
func (g *generator) holdingConstants(limit int, body func()) {
	file, _ := g.Result() // errors are reported when the file is complete
	functions := file.Functions()
	f := functions[len(functions)-1]
	start := len(f.Nodes)
	g.held = &heldConstants{limit: limit, registers: map[uint64]register{}}
	body()
	f.Nodes, g.held = slices.Insert(f.Nodes, start, g.held.loads...), nil
}

func (g *generator) bitsOf(x float64) uint64 {
	return byType(g, uint64(math.Float32bits(float32(x))), math.Float64bits(x))
}

func (g *generator) number(x float64) value { return g.pattern(g.bitsOf(x)) }

func (g *generator) mantissaBits() int { return byType(g, 23, 52) }
func (g *generator) exponentBias() int { return byType(g, 127, 1023) }
func (g *generator) signBit() value    { return g.pattern(1 << (g.bits() - 1)) }

// epsilon is the spacing of numbers just above 1.
func (g *generator) epsilon() float64 { return math.Ldexp(1, -g.mantissaBits()) }

// copyOf returns v in new registers, which the caller may overwrite.
func (g *generator) copyOf(v value, parts int) value {
	v = g.shared(v, parts)
	return each(parts, func(i int) operand.Op {
		if v.inMemory() {
			return g.broadcast(v[0])
		}
		return g.vector("VMOVAP*", v.part(i))
	})
}

func (g *generator) inRegisters(v value) value {
	if v.inMemory() {
		return g.copyOf(v, 1)
	}
	return v
}

// shared loads a constant once for all the parts that use it, where registers are plenty.
func (g *generator) shared(v value, parts int) value {
	if parts > 1 && g.avx512() {
		return g.inRegisters(v)
	}
	return v
}

// reading adapts a mnemonic to the one operand that may be in memory.
func (g *generator) reading(mnemonic string, v value) string {
	return mnemonic + pick(g.avx512() && v.inMemory(), ".BCST", "")
}

func (g *generator) unary(mnemonic string, a value, immediate ...operand.Op) value {
	return each(len(a), func(i int) operand.Op { return g.vector(mnemonic, append(immediate, a[i])...) })
}

// binary takes its operands in the order of Intel's manual.
func (g *generator) binary(mnemonic string, a, b value) value {
	a, b = g.inRegisters(a), g.shared(b, len(a))
	return each(max(len(a), len(b)), func(i int) operand.Op {
		return g.vector(g.reading(mnemonic, b), b.part(i), a.part(i))
	})
}

// inPlace emits an instruction with three inputs, and overwrites the first.
func (g *generator) inPlace(mnemonic string, dst, a, b value, immediate ...operand.Op) value {
	a, b = g.inRegisters(a), g.shared(b, len(dst))
	for i := range dst {
		g.update(g.reading(mnemonic, b), append(immediate, b.part(i), a.part(i), dst[i])...)
	}
	return dst
}

func (g *generator) fused(mnemonic string, a, b, c value) value {
	parts := max(len(a), len(b), len(c))
	b, c = g.shared(b, parts), g.shared(c, parts)
	return each(parts, func(i int) operand.Op {
		return g.inPlace(mnemonic, g.copyOf(value{c.part(i)}, 1), value{a.part(i)}, value{b.part(i)})[0]
	})
}

func (g *generator) add(a, b value) value { return g.binary("VADDP*", a, b) }
func (g *generator) sub(a, b value) value { return g.binary("VSUBP*", a, b) }
func (g *generator) mul(a, b value) value { return g.binary("VMULP*", a, b) }
func (g *generator) div(a, b value) value { return g.binary("VDIVP*", a, b) }
func (g *generator) sqrt(a value) value   { return g.unary("VSQRTP*", a) }
func (g *generator) neg(a value) value    { return g.xor(a, g.signBit()) }
func (g *generator) abs(a value) value    { return g.and(a, g.pattern(1<<(g.bits()-1)-1)) }

// mulAdd is a*b + c, and negMulAdd is c - a*b, each rounded once.
func (g *generator) mulAdd(a, b, c value) value    { return g.fused("VFMADD231P*", a, b, c) }
func (g *generator) negMulAdd(a, b, c value) value { return g.fused("VFNMADD231P*", a, b, c) }

// lesser and greater give b if either operand is NaN.
func (g *generator) lesser(a, b value) value  { return g.binary("VMINP*", a, b) }
func (g *generator) greater(a, b value) value { return g.binary("VMAXP*", a, b) }

// clamp keeps NaN.
func (g *generator) clamp(x value, low, high float64) value {
	return g.lesser(g.number(high), g.greater(g.number(low), x))
}

// These treat elements as unsigned integers.
func (g *generator) and(a, b value) value            { return g.binary("VANDP*", a, b) }
func (g *generator) or(a, b value) value             { return g.binary("VORP*", a, b) }
func (g *generator) xor(a, b value) value            { return g.binary("VXORP*", a, b) }
func (g *generator) addBits(a, b value) value        { return g.binary("VPADD#", a, b) }
func (g *generator) subBits(a, b value) value        { return g.binary("VPSUB#", a, b) }
func (g *generator) shiftLeft(a value, n int) value  { return g.unary("VPSLL#", a, operand.U8(n)) }
func (g *generator) shiftRight(a value, n int) value { return g.unary("VPSRL#", a, operand.U8(n)) }

// xor3 may overwrite a.
func (g *generator) xor3(a, b, c value) value {
	if g.avx512() {
		return g.inPlace("VPTERNLOG#", a, b, c, operand.U8(0x96))
	}
	return g.xor(a, g.xor(b, c))
}

// A relation is a predicate of VCMPPS.
type relation uint8

const (
	equal     relation = 0
	less      relation = 1
	lessEqual relation = 2
	unordered relation = 3
	notEqual  relation = 4 // true for NaN, like the next
	notLess   relation = 5
)

// compare returns a mask, which only choose and onlyIf can read.
func (g *generator) compare(a value, r relation, b value) value {
	a, b = g.inRegisters(a), g.shared(b, len(a))
	return each(max(len(a), len(b)), func(i int) operand.Op {
		mask := byISA[register](g, g.newVector(), g.K())
		g.write(g.reading("VCMPP*", b), operand.U8(r), b.part(i), a.part(i), mask)
		return mask
	})
}

// odd returns the mask, for choose, of the elements whose lowest bit is set.
func (g *generator) odd(a value) value {
	if !g.avx512() {
		return g.shiftLeft(a, g.bits()-1)
	}
	return each(len(a), func(i int) operand.Op {
		mask := g.K()
		one := g.pattern(1)
		g.write(g.reading("VPTESTM#", one), one[0], a[i], mask)
		return mask
	})
}

func (g *generator) choose(mask, yes, no value) value {
	no = g.inRegisters(no)
	return each(max(len(mask), len(yes), len(no)), func(i int) operand.Op {
		if g.avx512() {
			return g.vector(g.reading("VBLENDMP*", yes), yes.part(i), no.part(i), mask.part(i))
		}
		return g.vector("VBLENDVP*", mask.part(i), yes.part(i), no.part(i))
	})
}

// onlyIf is a where the mask is set and zero elsewhere.
func (g *generator) onlyIf(mask, a value) value {
	if !g.avx512() {
		return g.and(mask, a)
	}
	a = g.inRegisters(a)
	return each(len(mask), func(i int) operand.Op { return g.vector("VMOVAP*.Z", a.part(i), mask[i]) })
}

// polynomial is c[0] + c[1] x + c[2] x² + ..., by Horner's rule.
func (g *generator) polynomial(x value, c []float64) value { return g.polynomials(x, c)[0] }

// polynomials takes the steps of several in turn, which hides more of their latency.
func (g *generator) polynomials(x value, coefficients ...[]float64) []value {
	sums, longest := make([]value, len(coefficients)), 0
	for i, c := range coefficients {
		sums[i], longest = g.copyOf(g.number(c[len(c)-1]), len(x)), max(longest, len(c))
	}
	for k := longest - 2; k >= 0; k-- {
		for i, c := range coefficients {
			if k < len(c)-1 {
				g.inPlace("VFMADD213P*", sums[i], x, g.number(c[k]))
			}
		}
	}
	return sums
}

// quotient is a/b for a finite a and a b whose reciprocal is a normal number. On AVX-512, refining
// an estimate of the reciprocal takes a quarter of the divider's time.
func (g *generator) quotient(a, b value) value {
	if !g.avx512() {
		return g.div(a, b)
	}
	inverse := g.unary("VRCP14P*", b)
	if g.size == 8 {
		g.inPlace("VFMADD231P*", inverse, inverse, g.negMulAdd(b, inverse, g.number(1)))
	}
	q := g.mul(a, inverse)
	return g.inPlace("VFMADD231P*", q, g.negMulAdd(q, b, a), inverse)
}

// positiveSqrt is for a positive, finite x. Like quotient, it keeps AVX-512 clear of the divider.
func (g *generator) positiveSqrt(x value) value {
	if !g.avx512() {
		return g.sqrt(x)
	}
	inverse := g.unary("VRSQRT14P*", x)
	root := g.mul(x, inverse)
	series := []float64{1, 1.0 / 2, 3.0 / 8, 5.0 / 16} // of 1/sqrt(1-e)
	return g.mul(root, g.polynomial(g.negMulAdd(root, inverse, g.number(1)), series[:byType(g, 2, 4)]))
}
