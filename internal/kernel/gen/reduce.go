package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// batchRows rows are summed together, so that they share the shuffles that add up their lanes.
const batchRows = 4

// A cursor is a pointer to a row and the bytes to the next.
type cursor struct{ at, stride register }

func (g *generator) cursor(v view) cursor { return cursor{g.integer(v.data), g.inBytes(v.rowStride)} }

// rowsAt returns the addresses of up to four rows, from a byte offset on.
func (g *generator) rowsAt(c cursor, offset register, n int) []memory {
	first := g.address(indexed(c.at, offset, 1))
	var rows []memory
	for r := range min(n, 3) {
		rows = append(rows, nthRow(first, c.stride, r))
	}
	if n > 3 {
		rows = append(rows, indexed(g.address(rows[1]), c.stride, 2))
	}
	return rows
}

func (g *generator) skipRows(c cursor, n int) { g.LEAQ(indexed(c.at, c.stride, n), c.at) }

// inBatches runs body for batches of rows and then for single ones.
func (g *generator) inBatches(rows operand.Op, body func(n int)) {
	for _, n := range []int{batchRows, 1} {
		g.countDown(rows, n, func() { body(n) })
	}
}

// A folding is the stem of the mnemonic that merges partial results.
type folding string

const adding folding = "VADD"

func (g *generator) reductions() {
	g.rowReduction("RowSum", 1, adding, func(x []register, sum register) { g.write("VADDP*", x[0], sum, sum) })
	g.rowReduction("RowMax", 1, "VMAX", func(x []register, most register) { g.write("VMAXP*", most, x[0], most) }) // skips NaN
	g.rowReduction("RowDot", 2, adding, func(x []register, sum register) { g.update("VFMADD231P*", x[0], x[1], sum) })
	g.function("Dots", callSignature, g.dots)
	g.function("ColDot", callSignature, g.colDot)
}

func (g *generator) colDot() {
	c := g.call()
	dst := g.integer(c.dst.data)
	g.walk(g.row(c.cols), 4, func(offset register, vectors int, mask register) {
		a, b, sums := g.cursor(c.a), g.cursor(c.b), g.newVectors(1, vectors)
		g.zeroAll(sums)
		g.countDown(g.integer(c.rows), 1, func() {
			for v, sum := range sums[0] {
				load := func(from cursor) register { return g.load(indexed(from.at, offset, 1).Offset(v*g.width), mask) }
				g.update("VFMADD231P*", load(a), load(b), sum)
			}
			g.skipRows(a, 1)
			g.skipRows(b, 1)
		})
		for v, sum := range sums[0] {
			g.store(sum, indexed(dst, offset, 1).Offset(v*g.width), mask)
		}
	})
}

func (g *generator) rowReduction(name string, sources int, by folding, accumulate func(x []register, sum register)) {
	g.function(name, callSignature, func() {
		c := g.call()
		var cursors []cursor
		for _, v := range []view{c.a, c.b}[:sources] {
			cursors = append(cursors, g.cursor(v))
		}
		row, dst, rows, scratch := g.row(c.cols), g.cursor(c.dst), g.local(c.rows), g.AllocLocal(batchRows*g.size)
		g.inBatches(rows, func(n int) {
			// A single row has as many partial results as a batch, or each step would wait for the last.
			sums := g.newVectors(batchRows/n, n)
			g.zeroAll(sums)
			g.walk(row, len(sums), func(offset register, vectors int, mask register) {
				var rows [][]memory
				for _, source := range cursors {
					rows = append(rows, g.rowsAt(source, offset, n))
				}
				for v := range vectors {
					for r, sum := range sums[v] {
						var x []register
						for _, source := range rows {
							x = append(x, g.load(source[r].Offset(v*g.width), mask))
						}
						accumulate(x, sum)
					}
				}
			})
			for _, partial := range sums[1:] {
				g.write(string(by)+"P*", partial[0], sums[0][0], sums[0][0])
			}
			g.fold(by, sums[0], dst, scratch)
			for _, moved := range append(cursors, dst) {
				g.skipRows(moved, n)
			}
		})
	})
}

// local copies an integer to the stack, for when registers are short.
func (g *generator) local(from operand.Op) memory {
	m := g.AllocLocal(8)
	g.MOVQ(g.integer(from), m)
	return m
}

// dots takes batches from the operand with more rows, against a few rows of the other at a time.
func (g *generator) dots() {
	c := g.call()
	type side struct{ data, stride, count, dstStride operand.Op }
	sides := []side{{c.a.data, c.a.rowStride, c.rows, c.dst.rowStride}, {c.b.data, c.b.rowStride, c.depth, c.dst.colStride}}
	long := side{g.AllocLocal(8), g.GP64(), g.AllocLocal(8), g.AllocLocal(8)}
	short := side{g.GP64(), g.GP64(), g.AllocLocal(8), g.AllocLocal(8)}
	g.either(g.integer(c.rows), ge, c.depth, func(inOrder bool) {
		for i, to := range []side{long, short} {
			from := sides[pick(inOrder, i, 1-i)]
			g.MOVQ(g.integer(from.data), to.data)
			g.MOVQ(g.inBytes(from.stride), to.stride)
			g.MOVQ(g.integer(from.count), to.count)
			g.MOVQ(g.inBytes(from.dstStride), to.dstStride)
		}
	})
	row, corner, left, scratch := g.row(c.cols), g.local(c.dst.data), g.AllocLocal(8), g.AllocLocal(batchRows*g.size)
	few := cursor{short.data.(register), short.stride.(register)}
	g.while(short.count, gt, imm(0), func() {
		g.cases(short.count, 1, byISA(g, 2, 4), func(width int) {
			many, dst := cursor{g.integer(long.data), long.stride.(register)}, g.integer(corner)
			g.MOVQ(g.integer(long.count), left)
			g.inBatches(left, func(n int) {
				sums := g.dotsBlock(row, many, n, few, width)
				to := cursor{g.integer(dst), g.integer(long.dstStride)}
				for _, batch := range sums {
					g.fold(adding, batch, to, scratch)
					g.ADDQ(short.dstStride, to.at)
				}
				g.skipRows(cursor{dst, to.stride}, n)
				g.skipRows(many, n)
			})
			step := g.integer(short.dstStride)
			for range width {
				g.ADDQ(step, corner)
				g.skipRows(few, 1)
			}
			g.SUBQ(imm(width), short.count)
		})
	})
}

// dotsBlock returns the products of n rows of many with width rows of few, not yet summed over lanes.
func (g *generator) dotsBlock(row row, many cursor, n int, few cursor, width int) [][]register {
	sums := g.newVectors(width, n)
	g.zeroAll(sums)
	g.walk(row, 1, func(offset register, _ int, mask register) {
		var right []register
		for _, m := range g.rowsAt(few, offset, width) {
			right = append(right, g.load(m, mask))
		}
		for r, m := range g.rowsAt(many, offset, n) {
			left := g.load(m, mask)
			for k := range right {
				g.update("VFMADD231P*", right[k], left, sums[k][r])
			}
		}
	})
	return sums
}

// fold merges the lanes of each vector into the first element of a row of dst.
func (g *generator) fold(by folding, vectors []register, dst cursor, scratch memory) {
	totals := vectors
	for size := g.size; size < 16; size *= 2 { // each round halves the vectors and interleaves their sums
		var next []register
		for i := 0; i < len(totals); i += 2 {
			low, high := g.with(g.width, size).interleave(totals[i], totals[min(i+1, len(totals)-1)])
			next = append(next, g.vector(string(by)+"P*", low, high))
		}
		totals = next
	}
	for i, total := range totals {
		for width := g.width / 2; width >= 16; width /= 2 {
			half, whole := g.with(width, g.size), total.(reg.VecVirtual)
			upper := half.vector(pick(width == 32, "VEXTRACTF64X4", byISA(g, "VEXTRACTF128", "VEXTRACTF32X4")), operand.U8(1), whole)
			total = half.vector(string(by)+"P*", upper, pick(width == 32, whole.AsY(), whole.AsX()))
		}
		g.store(total, scratch.Offset(16*i), nil)
	}
	scalar, to := g.with(16, g.size), g.integer(dst.at)
	for i := range vectors {
		sum := scalar.vector(string(by)+"S*", at(to, 0), scalar.vector("VMOVS*", scratch.Offset(i*g.size)))
		g.write("VMOVS*", sum, at(to, 0))
		if i < len(vectors)-1 {
			g.ADDQ(dst.stride, to)
		}
	}
}

// interleave alternates the elements of a and b within every 16 bytes.
func (g *generator) interleave(a, b register) (low, high register) {
	return g.vector("VUNPCKLP*", b, a), g.vector("VUNPCKHP*", b, a)
}
