package engine

import "github.com/driftline/driftline/internal/graph"

// narrow is the most rows for which dot products beat transposing for a matrix product.
const narrow = 4

// backward emits the adjoints and the parameters' gradient or Jacobian.
func (c *compiler) backward(jacobian bool) {
	d := c.derivative
	c.declare(seedSpace, d.seeds)
	for _, term := range d.sums {
		if jacobian {
			c.addTo(whole(&buffer{space: jacobianSpace}, graph.PerSample).from(term.to.Offset+term.Offset), term.Value)
		} else {
			c.sumInto(c.total(term.to).from(term.Offset), term.Value)
		}
	}
	c.storeAll(adjointSpace, d.adjoints)
	c.finishing = true
	for _, n := range d.derived {
		c.total(n)
	}
	for _, term := range d.finish {
		c.addTo(c.total(term.to).from(term.Offset), term.Value)
	}
}

// total returns where the gradient of a Fixed value is added up.
func (c *compiler) total(n *graph.Node) operand {
	if isParam(n) {
		return whole(&buffer{space: gradientSpace, start: n.Offset, rows: n.Width}, graph.Fixed)
	}
	total := c.derivative.totals[n]
	if _, ok := c.placed[total]; !ok {
		c.placed[total] = c.fresh(n.Width, graph.Fixed)
		c.emit(graph.Fixed, copyOp, n.Width, 0, c.placed[total], c.constants.scalar(0).every(0))
	}
	return c.placed[total]
}

// addTo adds n to dst, sample by sample.
func (c *compiler) addTo(dst operand, n *graph.Node) {
	switch {
	case n.Op == graph.Outer:
		c.outer(n, dst, true)
	case c.absorbs(n, graph.Mul, n.Level):
		c.emit(n.Level, mulAddOp, n.Width, 0, dst, c.value(n.Args[0]), c.value(n.Args[1]), dst)
	default:
		c.emit(n.Level, opcode(graph.Add), n.Width, 0, dst, c.value(n), dst)
	}
}

// sumInto adds n, summed over the samples, to dst.
func (c *compiler) sumInto(dst operand, n *graph.Node) {
	const level = graph.PerSample
	switch {
	case n.Op == graph.Outer:
		c.sumOuter(dst, n.Args[0], n.Args[1])
	case c.absorbs(n, graph.Mul, level) && n.Args[0].Level == n.Args[1].Level:
		c.emit(level, rowDotOp, n.Width, 0, dst, c.value(n.Args[0]), c.value(n.Args[1]))
	default:
		c.emit(level, rowSumOp, n.Width, 0, dst, c.lanes(n, level))
	}
}

// sumOuter adds the sum of x yᵀ to dst: the gradient of a dense layer's weights.
func (c *compiler) sumOuter(dst operand, x, y *graph.Node) {
	const level = graph.PerSample
	left, right := c.lanes(x, level), c.lanes(y, level)
	dst = dst.matrix(y.Width, 1)
	if min(x.Width, y.Width) <= narrow {
		c.emit(level, dotsOp, x.Width, y.Width, dst, left, right)
		return
	}
	const line = 16
	cols := y.Width
	if rest := cols % line; rest > 0 && rest <= narrow { // a product would pad them to a whole vector
		cols -= rest
		tail := dst
		tail.row += cols * dst.colStep
		c.emit(level, dotsOp, x.Width, rest, tail, left, right.from(cols))
	}
	transposed := operand{buffer: &buffer{space: transposedSpace}, rowStep: (cols + line - 1) / line * line, colStep: 1}
	c.transposedRow = max(c.transposedRow, transposed.rowStep)
	c.emit(level, transposeOp, cols, 0, transposed, right)
	c.body = append(c.body, instruction{
		op: matMulOp, dst: dst, sources: [3]operand{left, transposed, dst}, rows: x.Width, cols: cols, depth: samples,
	})
}
