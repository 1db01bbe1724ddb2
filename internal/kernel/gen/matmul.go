package main

// blockRows rows of Dst, by blockVectors vectors, stay in registers for the whole depth. That
// leaves just enough registers for a row of B and an element of A.
const blockRows = 6

func (g *generator) blockVectors() int { return byISA(g, 2, 4) }

// A panel is the state of MatMul while it goes down a few vectors' worth of columns.
type panel struct {
	call
	column       register // the first, in bytes
	vectors      int
	tail         register // the mask of the last vector, or nil
	aRow, aCol   register // strides in bytes, like bRow
	bRow         register
	aAt, cAt, to register // the current row of A, C and Dst
}

func (p *panel) mask(vector int) register { return pick(vector == p.vectors-1, p.tail, nil) }

func (g *generator) matMul() {
	g.function("MatMul", callSignature, func() {
		c, widest := g.call(), g.blockVectors()
		p := panel{
			call: c, column: g.integer(imm(0)),
			aRow: g.inBytes(c.a.rowStride), aCol: g.inBytes(c.a.colStride), bRow: g.inBytes(c.b.rowStride),
		}
		tail, end := g.tailMask(c.cols), g.AllocLocal(8)
		g.MOVQ(g.inBytes(c.cols), end)
		g.while(p.column, lt, end, func() {
			left := g.integer(end)
			g.SUBQ(p.column, left)
			vectors := g.address(at(left, g.width-1))
			g.SHRQ(log2(g.width), vectors)
			if g.avx512() { // a panel of one vector is slow, so five are cut into three and two
				g.when(vectors, eq, imm(widest+1), func() { g.MOVQ(imm(widest-1), vectors) })
			}
			g.cases(vectors, 1, widest, func(n int) {
				g.either(left, ge, imm(n*g.width), func(whole bool) {
					p.vectors, p.tail = n, pick(whole, nil, tail)
					g.matMulPanel(p)
				})
				g.ADDQ(imm(n*g.width), p.column)
			})
		})
	})
}

func (g *generator) matMulPanel(p panel) {
	p.aAt, p.cAt, p.to = g.integer(p.a.data), g.integer(p.c.data), g.integer(p.dst.data)
	g.ADDQ(p.column, p.to)
	rows := g.integer(p.rows)
	g.countDown(rows, blockRows, func() { g.matMulBlock(p, blockRows) })
	g.when(rows, gt, imm(0), func() {
		g.cases(rows, 1, blockRows-1, func(n int) { g.matMulBlock(p, n) })
	})
}

func (g *generator) matMulBlock(p panel, rows int) {
	sums := g.newVectors(rows, p.vectors)
	g.startSums(p, sums)

	// An address reaches three rows: base, base+stride and base+2*stride.
	a := []register{g.integer(p.aAt)}
	if rows > 3 {
		a = append(a, g.address(indexed(p.aAt, p.aRow, 2)))
		g.ADDQ(p.aRow, a[1])
		g.LEAQ(indexed(a[1], p.aRow, 2), p.aAt)
		g.ADDQ(p.aRow, p.aAt)
	}
	b, depth := g.integer(p.b.data), g.integer(p.depth)
	g.ADDQ(p.column, b)
	multiply := func(prefetch bool) {
		loop := g.newLabel("depth")
		g.place(loop)
		right := make([]register, p.vectors)
		for v := range right {
			right[v] = g.load(at(b, v*g.width), p.mask(v))
		}
		for r, row := range sums {
			left := g.broadcast(nthRow(a[r/3], p.aRow, r%3))
			for v, sum := range row {
				g.update("VFMADD231P*", right[v], left, sum)
			}
		}
		for _, pointer := range a {
			if prefetch {
				g.PREFETCHT0(indexed(pointer, p.aCol, 8))
			}
			g.ADDQ(p.aCol, pointer)
		}
		g.ADDQ(p.bRow, b)
		g.DECQ(depth)
		g.JNE(loop)
	}
	g.when(depth, gt, imm(0), func() {
		if rows == blockRows && p.vectors == g.blockVectors() {
			// A transposed A takes a new cache line at every step. Fetching it early gains 10%.
			g.either(p.aCol, gt, imm(g.size), multiply)
		} else {
			multiply(false)
		}
	})

	stride := g.inBytes(p.dst.rowStride)
	for _, row := range sums {
		for v, sum := range row {
			g.store(sum, at(p.to, v*g.width), p.mask(v))
		}
		g.ADDQ(stride, p.to)
	}
}

// startSums loads a block of C.
func (g *generator) startSums(p panel, sums [][]register) {
	g.either(p.c.data, eq, imm(0), func(absent bool) {
		if absent {
			g.zeroAll(sums)
			return
		}
		stride := g.inBytes(p.c.rowStride)
		g.either(p.c.colStride, eq, imm(0), func(bias bool) {
			for _, row := range sums {
				for v, sum := range row {
					if bias {
						g.write("VBROADCASTS*", at(p.cAt, 0), sum)
					} else {
						g.loadInto(sum, indexed(p.cAt, p.column, 1).Offset(v*g.width), p.mask(v))
					}
				}
				g.ADDQ(stride, p.cAt)
			}
		})
	})
}

// nthRow addresses row 0, 1 or 2.
func nthRow(base, stride register, n int) memory {
	return pick(n == 0, at(base, 0), indexed(base, stride, n))
}

func (g *generator) newVectors(rows, cols int) [][]register {
	block := make([][]register, rows)
	for r := range block {
		for range cols {
			block[r] = append(block[r], g.newVector())
		}
	}
	return block
}

func (g *generator) zeroAll(block [][]register) {
	for _, row := range block {
		for _, r := range row {
			g.zero(r)
		}
	}
}

// peak runs some independent multiply-adds and nothing else, for benchmarks to compare MatMul with.
func (g *generator) peak() {
	g.function("peak", "(count int)", func() {
		r := g.newVectors(1, 13)
		g.zeroAll(r)
		factor, sums := r[0][0], r[0][1:]
		g.countDown(g.argument("count"), len(sums), func() {
			for _, sum := range sums {
				g.update("VFMADD231P*", factor, factor, sum)
			}
		})
	})
}
