package engine

import (
	"math"

	"github.com/driftline/driftline/internal/graph"
)

// A pass is a straight-line program, independent of the precision and the tile size.
type pass struct {
	setup  []instruction // once after Bind
	body   []instruction // for each tile
	finish []instruction // at Flush

	scratchRows   int
	fixedSize     int
	transposedRow int // the width of the widest transposed value
}

type instruction struct {
	op                opcode
	dst               operand
	sources           [3]operand
	rows, cols, depth int
	links             []link // of a chain, which has no other operands
}

// samples, as an instruction's cols or depth, stands for the number of samples in the tile.
const samples = -1

// A space is an array that operands lie in.
type space uint8

const (
	// In these a row holds one value.
	constantSpace space = iota
	fixedSpace
	transposedSpace
	paramSpace
	gradientSpace
	// In these a row holds a value for each sample.
	scratchSpace
	tapeSpace
	inputSpace
	givenSpace
	outputSpace
	seedSpace
	adjointSpace
	jacobianSpace
)

type buffer struct {
	space space
	index int // which view of the batch
	start int // the first row within the space
	rows  int
}

// An operand is a matrix in a buffer. The zero operand is an absent one.
type operand struct {
	*buffer
	row     int
	rowStep int // in rows of the buffer; 0 repeats a row
	colStep int // in values; 0 repeats a column
}

// whole returns a buffer as the value of a node at the level.
func whole(b *buffer, level graph.Level) operand {
	if level == graph.PerSample {
		return operand{buffer: b, rowStep: 1, colStep: 1}
	}
	return operand{buffer: b, rowStep: 1}
}

// from drops the first rows.
func (o operand) from(row int) operand {
	o.row += row * o.rowStep
	return o
}

// every keeps each step-th row, or for step 0 repeats the first.
func (o operand) every(step int) operand {
	o.rowStep *= step
	return o
}

// matrix reads a Fixed vector as a matrix whose element (r, c) is element r*rowStep + c*colStep.
func (o operand) matrix(rowStep, colStep int) operand {
	o.rowStep, o.colStep = o.rowStep*rowStep, o.rowStep*colStep
	return o
}

type constantPool struct {
	values []float64
	placed map[*graph.Node]operand
	number map[uint64]operand
}

func newConstantPool() *constantPool {
	return &constantPool{placed: map[*graph.Node]operand{}, number: map[uint64]operand{}}
}

func (p *constantPool) scalar(value float64) operand {
	bits := math.Float64bits(value)
	if _, ok := p.number[bits]; !ok {
		p.number[bits] = p.add(value)
	}
	return p.number[bits]
}

func (p *constantPool) table(n *graph.Node) operand {
	if _, ok := p.placed[n]; !ok {
		p.placed[n] = p.add(n.Values...)
	}
	return p.placed[n]
}

func (p *constantPool) add(values ...float64) operand {
	b := &buffer{space: constantSpace, start: len(p.values)}
	p.values = append(p.values, values...)
	return whole(b, graph.Fixed)
}

// A tapeLayout gives a place to each forward value that the replay pass turns out to read.
type tapeLayout struct {
	forward map[*graph.Node]bool
	nodes   []*graph.Node
	placed  map[*graph.Node]operand
	rows    int
}

func newTapeLayout(outputs []*graph.Node) *tapeLayout {
	t := &tapeLayout{forward: map[*graph.Node]bool{}, placed: map[*graph.Node]operand{}}
	for _, n := range graph.Sorted(outputs, isFixed) {
		t.forward[n] = computed(n) && !isFixed(n)
	}
	return t
}

func (t *tapeLayout) offers(n *graph.Node) bool { return t != nil && t.forward[n] }

func (t *tapeLayout) holds(n *graph.Node) bool { return t != nil && t.placed[n].buffer != nil }

func (t *tapeLayout) add(n *graph.Node) operand {
	t.placed[n] = whole(&buffer{space: tapeSpace, start: t.rows}, n.Level)
	t.nodes, t.rows = append(t.nodes, n), t.rows+n.Width
	return t.placed[n]
}

// computed reports whether a node takes kernel calls, and is not a leaf or a view of another.
func computed(n *graph.Node) bool {
	return len(n.Args) > 0 && n.Op != graph.Detach && n.Op != graph.Slice && n.Op != graph.Repeat
}
