package engine

import (
	"slices"

	"github.com/driftline/driftline/internal/graph"
)

// A goal is what one pass has to produce.
type goal struct {
	outputs             bool
	derivative          *derivative
	readTape, writeTape *tapeLayout
}

// A compiler emits instructions depth first from the results, so each value is made just before its use.
type compiler struct {
	goal
	pass
	constants *constantPool
	placed    map[*graph.Node]operand
	uses      map[*graph.Node]int
	finishing bool
}

func compile(f Function, constants *constantPool, goal goal) *pass {
	c := &compiler{goal: goal, constants: constants, placed: map[*graph.Node]operand{}}
	c.countUses(f)
	c.declare(inputSpace, f.Inputs)
	c.declare(givenSpace, f.Givens)
	if goal.outputs {
		c.storeAll(outputSpace, f.Outputs)
	}
	if goal.writeTape != nil {
		for _, n := range goal.writeTape.nodes {
			c.value(n)
		}
	}
	if goal.derivative != nil {
		c.backward(f.Jacobian)
	}
	c.scratchRows = allocate(c.body)
	c.body = chain(c.body)
	return new(c.pass)
}

func (c *compiler) countUses(f Function) {
	var roots []*graph.Node
	if c.outputs {
		roots = append(roots, f.Outputs...)
	}
	if c.writeTape != nil {
		roots = append(roots, c.writeTape.nodes...)
	}
	if d := c.derivative; d != nil {
		roots = append(roots, d.adjoints...)
		for _, term := range slices.Concat(d.sums, d.finish) {
			roots = append(roots, term.Value)
		}
	}
	c.uses = map[*graph.Node]int{}
	for _, n := range roots {
		c.uses[n]++
	}
	for _, n := range graph.Sorted(roots, c.readTape.offers) {
		for _, arg := range n.Args {
			c.uses[arg]++
		}
	}
}

func (c *compiler) declare(s space, inputs []*graph.Node) {
	for i, n := range inputs {
		c.placed[n] = whole(&buffer{space: s, index: i}, n.Level)
	}
}

func (c *compiler) storeAll(s space, results []*graph.Node) {
	for i, n := range results {
		c.store(n, whole(&buffer{space: s, index: i}, graph.PerSample), graph.PerSample)
	}
}

// value returns where n lies, after emitting whatever it still needs.
func (c *compiler) value(n *graph.Node) operand {
	if at, ok := c.placed[n]; ok {
		return at
	}
	var at operand
	switch {
	case n.Op == graph.Input:
		panic("engine: the function reads an input that it does not list")
	case n.Op == graph.Constant:
		at = c.constants.scalar(n.Value)
	case n.Op == graph.Table:
		at = c.constants.table(n)
	case n.Op == graph.Param:
		at = whole(&buffer{space: paramSpace, start: n.Offset, rows: n.Width}, graph.Fixed)
	case n.Op == graph.Repeat:
		at = c.value(n.Args[0]).every(0)
	case !computed(n):
		at = c.value(n.Args[0]).from(n.Offset)
	case c.readTape.offers(n):
		at = c.readTape.add(n)
	case c.writeTape.holds(n):
		at = c.writeTape.placed[n]
		c.compute(n, at)
	default:
		at = c.fresh(n.Width, n.Level)
		c.compute(n, at)
	}
	c.placed[n] = at
	return at
}

// lanes is value for the kernels that cannot repeat a column.
func (c *compiler) lanes(n *graph.Node, level graph.Level) operand {
	at := c.value(n)
	if at.colStep == 0 && level == graph.PerSample {
		at = c.fresh(n.Width, level)
		c.store(n, at, level)
	}
	at.colStep = 1
	return at
}

func (c *compiler) fresh(rows int, level graph.Level) operand {
	if level != graph.Fixed && !c.finishing {
		return whole(&buffer{space: scratchSpace, rows: rows}, level)
	}
	c.fixedSize += rows
	return whole(&buffer{space: fixedSpace, start: c.fixedSize - rows}, level)
}

// pending reports whether n is yet to be computed, and free to be computed anywhere.
func (c *compiler) pending(n *graph.Node) bool {
	return computed(n) && c.placed[n].buffer == nil && !c.readTape.offers(n) && !c.writeTape.holds(n)
}

// store puts n at dst, with no copy where it can.
func (c *compiler) store(n *graph.Node, dst operand, level graph.Level) {
	switch {
	case n.Op == graph.Detach:
		c.store(n.Args[0], dst, level)
	case c.pending(n) && n.Level == level:
		c.compute(n, dst)
		c.placed[n] = dst
	default:
		c.emit(level, copyOp, n.Width, 0, dst, c.value(n))
	}
}

func (c *compiler) compute(n *graph.Node, dst operand) {
	switch op, args := c.fuse(n); op {
	case opcode(graph.Concat):
		for _, part := range args {
			c.store(part, dst, n.Level)
			dst = dst.from(part.Width)
		}
	case opcode(graph.Sum):
		ones := c.constants.scalar(1).every(0)
		c.emit(n.Level, matMulOp, 1, args[0].Width, dst, ones, c.lanes(args[0], n.Level))
	case colDotOp:
		c.emit(n.Level, op, args[0].Width, 0, dst, c.values(args)...)
	case opcode(graph.MatVec), opcode(graph.MatTVec):
		x, depth := c.lanes(args[1], n.Level), args[1].Width
		weights := c.value(args[0]).matrix(depth, 1)
		if op == opcode(graph.MatTVec) {
			weights = c.value(args[0]).matrix(1, n.Width)
		}
		c.emit(n.Level, matMulOp, n.Width, depth, dst, append([]operand{weights, x}, c.values(args[2:])...)...)
	case opcode(graph.Outer):
		c.outer(n, dst, false)
	default:
		c.emit(n.Level, op, n.Width, 0, dst, c.values(args)...)
	}
}

func (c *compiler) values(nodes []*graph.Node) []operand {
	operands := make([]operand, len(nodes))
	for i, n := range nodes {
		operands[i] = c.value(n)
	}
	return operands
}

// outer writes or adds x yᵀ, a row or a column of it at a time, whichever takes fewer calls.
func (c *compiler) outer(n *graph.Node, dst operand, add bool) {
	x, y := c.value(n.Args[0]), c.value(n.Args[1])
	height, width := n.Args[0].Width, n.Args[1].Width
	for i := range min(height, width) {
		part, rows, vector, scalar := dst.from(i*width), width, y, x
		if width < height {
			part, rows, vector, scalar = dst.from(i).every(width), height, x, y
		}
		if scalar = scalar.from(i).every(0); add {
			c.emit(n.Level, mulAddOp, rows, 0, part, vector, scalar, part)
		} else {
			c.emit(n.Level, opcode(graph.Mul), rows, 0, part, vector, scalar)
		}
	}
}

// emit appends an instruction to the list that runs as often as the level needs.
func (c *compiler) emit(level graph.Level, op opcode, rows, depth int, dst operand, sources ...operand) {
	in := instruction{op: op, dst: dst, rows: rows, cols: 1, depth: depth}
	copy(in.sources[:], sources)
	in.dst.colStep = max(dst.colStep, 1)
	switch {
	case level == graph.Fixed:
		c.setup = append(c.setup, in.sideways())
	case c.finishing:
		c.finish = append(c.finish, in.sideways())
	case level == graph.Shared:
		c.body = append(c.body, in)
	default:
		in.cols = samples
		c.body = append(c.body, in)
	}
}

// sideways turns an elementwise instruction on one column into one on a row, which fills the lanes.
func (in instruction) sideways() instruction {
	if !in.op.elementwise() || in.dst.rowStep != 1 {
		return in
	}
	in.rows, in.cols = 1, in.rows
	for i := range in.sources {
		in.sources[i].colStep = in.sources[i].rowStep
	}
	return in
}
