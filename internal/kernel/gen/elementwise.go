package main

import (
	"unsafe"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/driftline/driftline/internal/kernel"
)

const callSignature = "(c *Call[T])"

// A budget shares the registers between vectors in flight and constants.
type budget struct{ unroll, constants int }

func (g *generator) elementwiseKernels() {
	define := func(name string, sources int, b budget, f func(x []value) value) {
		g.function(name, callSignature, func() { g.elementwise(sources, b, f) })
	}
	// Short formulas are bound by loads and stores. Long ones need many vectors in flight.
	short, long := budget{2, 3}, byISA(g, budget{3, 0}, budget{4, 14})
	longest := byISA(g, budget{2, 0}, budget{4, 8})
	unary := func(name string, b budget, f func(a value) value) {
		define(name, 1, b, func(x []value) value { return f(x[0]) })
	}
	binary := func(name string, f func(a, b value) value) {
		define(name, 2, short, func(x []value) value { return f(x[0], x[1]) })
	}
	ternary := func(name string, f func(a, b, c value) value) {
		define(name, 3, short, func(x []value) value { return f(x[0], x[1], x[2]) })
	}
	comparison := func(name string, r relation) {
		binary(name, func(a, b value) value { return g.onlyIf(g.compare(a, r, b), g.number(1)) })
	}
	keepNaN := func(a, result value) value { return g.choose(g.compare(a, unordered, a), a, result) }

	unary("Copy", short, func(a value) value { return a })
	unary("Neg", short, g.neg)
	unary("Abs", short, g.abs)
	unary("Sqrt", budget{1, 0}, g.sqrt)
	unary("Sign", short, func(a value) value {
		return g.choose(g.compare(g.number(0), less, g.abs(a)), g.or(g.and(a, g.signBit()), g.number(1)), a)
	})
	unary("Exp", long, g.exp)
	unary("Log", longest, g.log)
	unary("Sigmoid", long, g.sigmoid)
	unary("Tanh", long, g.tanh)
	unary("Softplus", longest, g.softplus)
	g.trigonometric("sin", 0, byISA(g, budget{1, 0}, budget{4, 2}))
	g.trigonometric("cos", 1, byISA(g, budget{1, 0}, budget{4, 2}))

	binary("Add", g.add)
	binary("Sub", g.sub)
	binary("Mul", g.mul)
	binary("Div", g.div)
	binary("Min", func(a, b value) value { return keepNaN(a, g.lesser(a, b)) })
	binary("Max", func(a, b value) value { return keepNaN(a, g.greater(a, b)) })
	comparison("Less", less)
	comparison("LessEqual", lessEqual)
	comparison("Equal", equal)
	binary("SigmoidBack", func(a, b value) value { return g.mul(a, g.mul(b, g.sub(g.number(1), b))) })
	binary("TanhBack", func(a, b value) value { return g.mul(a, g.negMulAdd(b, b, g.number(1))) })

	ternary("MulAdd", g.mulAdd)
	ternary("NegMulAdd", g.negMulAdd)
	ternary("Select", func(a, b, c value) value { return g.choose(g.compare(a, notEqual, g.number(0)), b, c) })
}

// elementwise applies a formula over a Call. Each choice of which sources are scalars has its own loop.
func (g *generator) elementwise(sources int, b budget, f func(x []value) value) {
	c := g.call()
	views := []view{c.a, c.b, c.c}[:sources]
	var specialise func(scalar []bool)
	specialise = func(scalar []bool) {
		if len(scalar) < sources {
			g.either(views[len(scalar)].colStride, ne, imm(0), func(vector bool) { specialise(append(scalar, !vector)) })
			return
		}
		g.elementwiseRows(c, views, scalar, b.unroll, f)
	}
	g.when(c.cols, gt, imm(0), func() {
		g.holdingConstants(b.constants, func() { specialise(nil) })
	})
}

func (g *generator) elementwiseRows(c call, views []view, scalar []bool, unroll int, f func(x []value) value) {
	row, dst := g.row(c.cols), g.integer(c.dst.data)
	pointers := make([]register, len(views))
	for i, v := range views {
		pointers[i] = g.integer(v.data)
	}
	g.countDown(g.integer(c.rows), 1, func() {
		x, scalars := make([]value, len(views)), 0
		for i, p := range pointers {
			if scalar[i] {
				x[i] = value{g.broadcast(at(p, 0))}
				scalars++
			}
		}
		var wholeRow value
		if scalars == len(views) {
			wholeRow = f(x)
		}
		g.walk(row, unroll, func(offset register, vectors int, mask register) {
			result := wholeRow
			if result == nil {
				for i, p := range pointers {
					if !scalar[i] {
						x[i] = g.loadValue(indexed(p, offset, 1), vectors, mask)
					}
				}
				result = f(x)
			}
			g.storeValue(result, indexed(dst, offset, 1), vectors, mask)
		})
		g.advance(dst, c.dst.rowStride)
		for i, p := range pointers {
			g.advance(p, views[i].rowStride)
		}
	})
}

// trigonometric writes a kernel that copies the angles too large for it, and reports whether there
// were any. No sine is that large, so the caller can find them and finish.
func (g *generator) trigonometric(name string, quarterTurns int, b budget) {
	g.function(name, callSignature+" (unfinished bool)", func() {
		seen := byISA[register](g, g.newVector(), g.K())
		if g.avx512() {
			g.KXORW(reg.K0, reg.K0, seen)
		} else {
			g.zero(seen)
		}
		g.elementwise(1, b, func(x []value) value {
			y := g.sine(x[0], quarterTurns)
			large := g.compare(g.number(g.largestAngle()), less, g.abs(x[0]))
			for _, mask := range large {
				g.write(byISA(g, "VORPS", "KORW"), mask, seen, seen)
			}
			return g.choose(large, x[0], y)
		})
		byISA(g, g.VPTEST, g.KORTESTW)(seen, seen)
		unfinished := g.GP8L()
		g.SETNE(unfinished)
		g.Store(unfinished, g.ReturnIndex(0))
	})
}

func (g *generator) adam() {
	g.function("Adam", "(params, gradient, mean, square []T, step *AdamStep)", func() {
		var layout kernel.AdamStep
		step, scalar := g.argument("step"), g.with(16, 8)
		field := func(offset uintptr) operand.Op { return scalar.vector("VMOVSD", at(step, int(offset))) }
		spread := func(x operand.Op) value {
			if g.size == 4 {
				x = scalar.vector("VCVTSD2SS", x, x)
			}
			return value{g.broadcast(x)}
		}
		oneMinus := func(x operand.Op) operand.Op {
			return scalar.vector("VSUBSD", x, scalar.vector("VMOVSD", scalar.number(1)[0]))
		}
		b1, b2 := field(unsafe.Offsetof(layout.Beta1)), field(unsafe.Offsetof(layout.Beta2))
		beta1, beta2, rest1, rest2 := spread(b1), spread(b2), spread(oneMinus(b1)), spread(oneMinus(b2))
		rate, epsilon := spread(field(unsafe.Offsetof(layout.Rate))), spread(field(unsafe.Offsetof(layout.Epsilon)))
		scale := spread(field(unsafe.Offsetof(layout.GradientScale)))
		flush := func(x value) value {
			return g.onlyIf(g.compare(g.abs(x), notLess, g.number(kernel.NegligibleMoment)), x)
		}

		params, gradient, mean, square := g.slice("params"), g.slice("gradient"), g.slice("mean"), g.slice("square")
		g.walk(g.row(g.Load(g.Param("params").Len(), g.GP64())), 1, func(offset register, vectors int, mask register) {
			load := func(p register) value { return g.loadValue(indexed(p, offset, 1), vectors, mask) }
			store := func(v value, p register) { g.storeValue(v, indexed(p, offset, 1), vectors, mask) }
			slope := g.mul(scale, load(gradient))
			m := flush(g.mulAdd(rest1, slope, g.mul(beta1, load(mean))))
			v := flush(g.mulAdd(g.mul(rest2, slope), slope, g.mul(beta2, load(square))))
			// An overflowed square must stop its weight, as dividing by infinity would.
			size := g.lesser(g.number(byType(g, 0x1p126, 0x1p1022)), g.add(g.sqrt(v), epsilon))
			moved := g.negMulAdd(rate, g.quotient(m, size), load(params))
			store(m, mean)
			store(v, square)
			store(moved, params)
		})
	})
}
