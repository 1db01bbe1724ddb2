package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/driftline/driftline/internal/kernel"
)

// A chunk is what eight counters yield: 64 bytes of first elements, then 64 of second elements.
const chunkBytes = 8 * kernel.CounterBytes

func (g *generator) randomKernels() {
	g.function("Uniform", "(dst []T, key, sequence, counter uint64)", func() {
		g.fillPairs(func(u, v value) (value, value) { return g.unit(u), g.unit(v) })
	})
	g.function("Normal", "(dst []T, key, sequence, counter uint64, scale T)", func() {
		scale := value{g.broadcast(g.Load(g.Param("scale"), reg.X0))}
		// Short passes let the processor overlap their turns. One long pass took 12% more time.
		g.fillPairs(func(u, v value) (value, value) {
			return g.unit(u), v
		}, func(u, v value) (value, value) {
			return g.mul(g.logOfParts(g.decompose(u)), g.number(-2)), v
		}, func(radius, v value) (value, value) {
			radius = g.mul(g.positiveSqrt(radius), g.xor(g.shiftLeft(v, g.bits()-1), scale))
			angle := g.mulAdd(g.sub(g.mantissa(v), g.number(1.5)), g.number(math.Pi), g.number(math.Pi*g.epsilon()/2))
			sin, cos := g.sinCos(angle, math.Pi/2)
			return g.mul(radius, cos), g.mul(radius, sin)
		})
	})
}

// mantissa maps random bits to [1, 2), and unit to (0, 1).
func (g *generator) mantissa(bits value) value {
	return g.or(g.shiftRight(bits, g.bits()-g.mantissaBits()), g.number(1))
}

func (g *generator) unit(bits value) value { return g.sub(g.mantissa(bits), g.number(1-g.epsilon()/2)) }

// A pairing maps a pair of values to another.
type pairing func(u, v value) (value, value)

// fillPairs is kernel.fillPairs. Each pairing is a pass over dst, which takes the results of the one before.
func (g *generator) fillPairs(passes ...pairing) {
	g.holdingConstants(byISA(g, 0, 4), func() { g.fillChunks(g.with(g.width, 8).newPhilox(), passes) })
}

func (g *generator) fillChunks(p *philox, passes []pairing) {
	dst, left := g.slice("dst"), g.sliceBytes("dst")
	fill := func(pass int, to register, chunks int) {
		vectors := chunks * chunkBytes / 2 / g.width
		place := func(i, half int) memory { return at(to, i*g.width/64*chunkBytes+i*g.width%64+half*chunkBytes/2) }
		load := func(half int) value {
			return each(vectors, func(i int) operand.Op { return g.load(place(i, half), nil) })
		}
		var u, v value
		if pass == 0 {
			u, v = passes[0](p.next(vectors))
		} else {
			u, v = passes[pass](load(0), load(1))
		}
		for i := range vectors {
			g.store(u[i], place(i, 0), nil)
			g.store(v[i], place(i, 1), nil)
		}
	}
	for pass := range passes {
		g.Load(g.Param("dst").Base(), dst)
		g.MOVQ(g.sliceBytes("dst"), left)
		for _, chunks := range byISA(g, []int{1}, []int{4, 1}) {
			g.countDown(left, chunks*chunkBytes, func() {
				fill(pass, dst, chunks)
				g.ADDQ(imm(chunks*chunkBytes), dst)
			})
		}
	}
	g.when(left, gt, imm(0), func() {
		spare := g.address(g.AllocLocal(chunkBytes))
		for pass := range passes {
			fill(pass, spare, 1)
		}
		g.SHRQ(log2(g.size), left)
		g.walk(g.row(left), 1, func(offset register, _ int, mask register) {
			g.store(g.load(indexed(spare, offset, 1), nil), indexed(dst, offset, 1), mask)
		})
	})
}

// A philox runs one counter in each 64-bit lane. A word of the state is the low half of a lane, and
// the high half is junk, which the multiplication ignores.
type philox struct {
	*generator
	counters register
	sequence memory
	keys     [kernel.PhiloxRounds][2]memory
}

func (g *generator) newPhilox() *philox {
	p := &philox{generator: g, sequence: g.local(g.argument("sequence"))}
	key := g.argument("key")
	for half, step := range []uint32{0x9E3779B9, 0xBB67AE85} {
		word := g.integer(key).(reg.GPVirtual)
		if half == 1 {
			g.SHRQ(operand.U8(32), word)
		}
		for round := range p.keys {
			p.keys[round][half] = g.AllocLocal(8)
			g.MOVQ(word, p.keys[round][half])
			g.ADDL(operand.U32(step), word.As32())
		}
	}
	lanes := g.load(g.table("lanes", 0, 1, 2, 3, 4, 5, 6, 7), nil)
	p.counters = g.vector("VPADDQ", lanes, g.broadcast(g.local(g.argument("counter"))))
	return p
}

// next returns kernel.Philox of the next counters, for some vectors of them.
func (p *philox) next(vectors int) (u, v value) {
	high := func(x value) value { return p.unary("VPSHUFD", x, operand.U8(0b10110001)) }
	x0 := each(vectors, func(int) operand.Op {
		counters := p.vector("VMOVAPD", p.counters)
		step := p.pattern(uint64(p.lanes()))
		p.write(p.reading("VPADDQ", step), step[0], p.counters, p.counters)
		return counters
	})
	x2 := value{p.broadcast(p.sequence)}
	x1, x3 := high(x0), high(x2)
	// mix is xor3 for operands that are still shared by all the vectors in the first rounds.
	mix := func(fresh, word value, key memory) value {
		k := value{p.broadcast(key)}
		if len(fresh) < len(word) {
			return p.xor(word, p.xor(fresh, k))
		}
		return p.xor3(fresh, word, k)
	}
	for round, key := range p.keys {
		p0, p1 := p.binary("VPMULUDQ", x0, p.pattern(0xD2511F53)), p.binary("VPMULUDQ", x2, p.pattern(0xCD9E8D57))
		if round == kernel.PhiloxRounds-1 {
			last := func(product, word value, key memory) value {
				return p.xor(product, p.shiftLeft(p.xor(word, value{p.broadcast(key)}), 32))
			}
			u, v = last(p1, x1, key[0]), last(p0, x3, key[1])
			break
		}
		x0, x1, x2, x3 = mix(high(p1), x1, key[0]), p1, mix(high(p0), x3, key[1]), p0
	}
	return u, v
}
