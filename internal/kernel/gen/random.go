package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/driftline/driftline/internal/kernel"
)

const (
	philoxRounds = 10
	// A chunk is what eight counters yield: 64 bytes of first elements, then 64 of second elements.
	chunkBytes = 8 * kernel.CounterBytes
)

func (g *generator) randomKernels() {
	g.function("Uniform", "(dst []T, key, sequence, counter uint64)", func() {
		g.fillPairs(func(u, v value) (value, value) { return g.unit(u), g.unit(v) })
	})
	g.function("Normal", "(dst []T, key, sequence, counter uint64, scale T)", func() {
		scale := value{g.broadcast(g.Load(g.Param("scale"), reg.X0))}
		g.fillPairs(func(u, v value) (value, value) {
			radius := g.positiveSqrt(g.mul(g.logOfParts(g.decompose(g.unit(u))), g.number(-2)))
			signed := g.xor(g.shiftLeft(v, g.bits()-1), scale)
			angle := g.mulAdd(g.sub(g.mantissa(v), g.number(1.5)), g.number(math.Pi), g.number(math.Pi*g.epsilon()/2))
			sin, cos := g.sinCos(angle, math.Pi/2)
			radius = g.mul(radius, signed)
			return g.mul(radius, cos), g.mul(radius, sin)
		})
	})
}

// mantissa maps random bits to [1, 2), and unit to (0, 1).
func (g *generator) mantissa(bits value) value {
	return g.or(g.shiftRight(bits, g.bits()-g.mantissaBits()), g.number(1))
}

func (g *generator) unit(bits value) value { return g.sub(g.mantissa(bits), g.number(1-g.epsilon()/2)) }

// fillPairs is kernel.fillPairs.
func (g *generator) fillPairs(pair func(u, v value) (value, value)) {
	g.holdingConstants(byISA(g, 0, 4), func() { g.fillChunks(g.with(g.width, 8).newPhilox(), pair) })
}

func (g *generator) fillChunks(p *philox, pair func(u, v value) (value, value)) {
	dst, left := g.slice("dst"), g.sliceBytes("dst")
	fill := func(to register, chunks int) {
		first, second := pair(p.next(chunks * chunkBytes / 2 / g.width))
		for i := range first {
			place := at(to, i*g.width/64*chunkBytes+i*g.width%64)
			g.store(first[i], place, nil)
			g.store(second[i], place.Offset(chunkBytes/2), nil)
		}
	}
	for _, chunks := range byISA(g, []int{1}, []int{4, 1}) {
		g.countDown(left, chunks*chunkBytes, func() {
			fill(dst, chunks)
			g.ADDQ(imm(chunks*chunkBytes), dst)
		})
	}
	g.when(left, gt, imm(0), func() {
		spare := g.address(g.AllocLocal(chunkBytes))
		fill(spare, 1)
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
	keys     [philoxRounds][2]memory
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
		if round == philoxRounds-1 {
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
