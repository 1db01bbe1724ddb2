package engine

import (
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
)

type machine[T kernel.Float] struct {
	*program[T]
	params, gradient []T
	linked           [passCount]*linkedPass[T]
}

// A linkedPass is a pass with its own memory and ready-made kernel calls.
type linkedPass[T kernel.Float] struct {
	setup, body, finish []call[T]
	bound               []patch[T] // operands among the parameters and the gradient
	moving              []patch[T] // operands in the batch, which move from tile to tile
	sizes               []*int     // the sizes that equal the tile's samples
	samples             int        // what they are now
	ready               bool       // setup has run since Bind
}

type call[T kernel.Float] struct {
	run kernel.Func[T]
	kernel.Call[T]
}

type patch[T kernel.Float] struct {
	view *kernel.View[T]
	buffer
	row, rowStep int
	perSample    int // 1, or 0 for a shared input
}

func (p *program[T]) NewMachine() Machine[T] { return &machine[T]{program: p} }

func (m *machine[T]) Bind(params, gradient []T) {
	m.params, m.gradient = params, gradient
	for _, l := range m.linked {
		if l != nil {
			l.ready = false
		}
	}
}

func (m *machine[T]) Forward(b *Batch[T]) {
	if b.Tape != nil {
		m.run(record, b)
	} else {
		m.run(evaluate, b)
	}
}

func (m *machine[T]) Backward(b *Batch[T]) {
	switch {
	case b.Tape != nil:
		m.run(replay, b)
	case b.Outputs != nil:
		m.run(evaluateAll, b)
	default:
		m.run(recompute, b)
	}
}

func (m *machine[T]) Flush() {
	for _, l := range m.linked {
		if l != nil && l.ready {
			execute(l.finish)
			l.ready = false
		}
	}
}

func (m *machine[T]) run(which int, b *Batch[T]) {
	if m.linked[which] == nil {
		m.linked[which] = m.link(m.passes[which])
	}
	l := m.linked[which]
	if !l.ready {
		m.prepare(l)
	}
	tapeStep := m.tapeRows * m.stride
	for first, tape := 0, 0; first < b.Samples; first, tape = first+m.tile, tape+tapeStep {
		n := min(m.tile, b.Samples-first)
		if n != l.samples {
			l.samples = n
			for _, size := range l.sizes {
				*size = n
			}
		}
		for i := range l.moving {
			// Slicing to the last value that the kernel will touch is the assembly's bounds check.
			p := &l.moving[i]
			if p.space == tapeSpace {
				p.view.Data = b.Tape[tape+p.row*m.stride : tape+tapeStep]
				continue
			}
			source := b.view(p.space, p.index)
			start := p.row*source.RowStride + first*p.perSample
			p.view.RowStride = p.rowStep * source.RowStride
			p.view.Data = source.Data[start : start+(p.rows-1)*p.view.RowStride+(n-1)*p.perSample+1]
		}
		execute(l.body)
	}
}

func (m *machine[T]) prepare(l *linkedPass[T]) {
	for i := range l.bound {
		p, vector := &l.bound[i], m.params
		if p.space == gradientSpace {
			vector = m.gradient
		}
		p.view.Data = vector[p.row : p.start+p.rows]
	}
	execute(l.setup)
	l.ready = true
}

func execute[T kernel.Float](calls []call[T]) {
	for i := range calls {
		calls[i].run(&calls[i].Call)
	}
}

func (b *Batch[T]) view(s space, index int) *kernel.View[T] {
	switch s {
	case inputSpace:
		return &b.Inputs[index]
	case givenSpace:
		return &b.Givens[index]
	case outputSpace:
		return &b.Outputs[index]
	case seedSpace:
		return &b.Seeds[index]
	case adjointSpace:
		return &b.Adjoints[index]
	}
	return &b.Jacobian
}

func (p *program[T]) link(source *pass) *linkedPass[T] {
	l := &linkedPass[T]{}
	table := kernels(kernel.Best[T]())
	owned := map[space][]T{
		constantSpace:   p.constants,
		fixedSpace:      kernel.Aligned[T](source.fixedSize),
		transposedSpace: kernel.Aligned[T](source.transposedRow * p.tile),
		scratchSpace:    kernel.Aligned[T](source.scratchRows * p.stride),
	}
	linkOperand := func(view *kernel.View[T], o operand, rows int) {
		if o.buffer == nil {
			return
		}
		stride := 1
		if o.space >= scratchSpace {
			stride = p.stride
		}
		view.RowStride, view.ColStride = o.rowStep*stride, o.colStep
		late := patch[T]{view: view, buffer: *o.buffer, row: o.start + o.row, rowStep: o.rowStep}
		switch memory, ok := owned[o.space]; {
		case ok:
			view.Data = memory[late.row*stride:]
		case o.space < scratchSpace:
			l.bound = append(l.bound, late)
		default:
			if late.rows = rows; !p.isShared(o.buffer) {
				late.perSample = 1
			}
			l.moving = append(l.moving, late)
		}
	}
	linkAll := func(instructions []instruction) []call[T] {
		calls := make([]call[T], len(instructions))
		for i, in := range instructions {
			c := &calls[i]
			c.run, c.Rows, c.Cols, c.Depth = table[in.op], in.rows, in.cols, in.depth
			linkOperand(&c.Dst, in.dst, in.dstRows())
			for j, view := range []*kernel.View[T]{&c.A, &c.B, &c.C} {
				linkOperand(view, in.sources[j], in.sourceRows(j))
			}
			c.Links = make([]kernel.Link[T], len(in.links))
			for j, link := range in.links {
				c.Links[j].Op = link.op
				linkOperand(&c.Links[j].A, link.a, 1)
				linkOperand(&c.Links[j].B, link.b, 1)
			}
			for _, size := range []*int{&c.Cols, &c.Depth} {
				if *size == samples {
					l.sizes = append(l.sizes, size)
				}
			}
		}
		return calls
	}
	l.setup, l.body, l.finish = linkAll(source.setup), linkAll(source.body), linkAll(source.finish)
	return l
}

func (p *program[T]) isShared(b *buffer) bool {
	return b.space == inputSpace && p.function.Inputs[b.index].Level == graph.Shared ||
		b.space == givenSpace && p.function.Givens[b.index].Level == graph.Shared
}

// dstRows returns how many rows the instruction writes.
func (in *instruction) dstRows() int {
	if in.op == colDotOp {
		return 1
	}
	return in.rows
}

// sourceRows returns how many rows of a source the instruction reads.
func (in *instruction) sourceRows(source int) int {
	if source == 1 && (in.op == matMulOp || in.op == dotsOp) {
		return in.depth
	}
	return in.rows
}
