package main

import "github.com/mmcloughlin/avo/operand"

// transpose uses the widest vector that the rows fill. The last strip in each direction overlaps
// the one before it, so no masks are needed.
func (g *generator) transpose() {
	g.function("Transpose", callSignature, func() {
		c, done, narrow := g.call(), g.newLabel("done"), g.newLabel("narrow")
		from, to := g.cursor(c.a), g.cursor(c.dst)
		blocks := func(rows, cols int, block func(from, to cursor)) {
			g.strips(c.rows, rows, func(row register) {
				source, target := g.integer(row), g.address(indexed(to.at, row, g.size))
				g.IMULQ(from.stride, source)
				g.ADDQ(from.at, source)
				g.strips(c.cols, cols, func(col register) {
					corner := g.integer(col)
					g.IMULQ(to.stride, corner)
					g.ADDQ(target, corner)
					block(cursor{g.address(indexed(source, col, g.size)), from.stride}, cursor{corner, to.stride})
				})
			})
		}
		g.jumpIf(c.cols, lt, imm(16/g.size), narrow)
		for width := g.width; width >= 16; width /= 2 {
			g.when(c.rows, ge, imm(width/g.size), func() {
				blocks(width/g.size, 16/g.size, g.with(width, g.size).transposeBlock)
				g.JMP(done)
			})
		}
		g.place(narrow)
		blocks(1, 1, func(from, to cursor) {
			g.write("VMOVS*", g.with(16, g.size).vector("VMOVS*", at(from.at, 0)), at(to.at, 0))
		})
		g.place(done)
	})
}

// strips covers a length with strips of a size no greater than it.
func (g *generator) strips(length memory, size int, body func(start register)) {
	start := g.integer(imm(0))
	g.while(start, lt, length, func() {
		if size > 1 {
			last := g.integer(length)
			g.SUBQ(imm(size), last)
			g.CMPQ(start, last)
			g.CMOVQGT(last, start)
		}
		body(start)
		g.ADDQ(imm(size), start)
	})
}

// transposeBlock turns 16 bytes from each of a vector's worth of rows into whole vectors. The loads
// do the moves between 16-byte lanes, which leaves only the cheap shuffles within them.
func (g *generator) transposeBlock(from, to cursor) {
	n := 16 / g.size
	v := make([]register, n)
	for r := range g.lanes() {
		source := at(from.at, 0)
		switch lane := r / n; {
		case g.width == 16:
			v[r] = g.load(source, nil)
		case lane == 0:
			v[r] = g.vector(byISA(g, "VBROADCASTF128", "VBROADCASTF32X4"), source)
		default:
			v[r%n] = g.vector(byISA(g, "VINSERTF128", "VINSERTF32X4"), operand.U8(lane), source, v[r%n])
		}
		g.skipRows(from, 1)
	}
	for round := 1; round < n; round *= 2 {
		next := make([]register, n)
		for i := range n / 2 {
			next[2*i], next[2*i+1] = g.interleave(v[i], v[i+n/2])
		}
		v = next
	}
	for _, r := range v {
		g.store(r, at(to.at, 0), nil)
		g.skipRows(to, 1)
	}
}
