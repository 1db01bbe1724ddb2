package engine

import (
	"slices"
	"unsafe"

	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
)

// The passes of a program, one for each way to call a machine.
const (
	evaluate    = iota // Forward
	record             // Forward, onto a tape
	replay             // Backward, from a tape
	recompute          // Backward alone
	evaluateAll        // Backward with the outputs
	passCount
)

type program[T kernel.Float] struct {
	function  Function
	passes    [passCount]*pass
	constants []T
	tile      int // samples that go through a whole pass together
	stride    int // distance between two rows of a tile
	tapeRows  int
}

// Native is the tile engine. It compiles a function to straight lists of kernel calls, which take one
// cache-sized tile of samples from inputs to gradient before the next.
func Native[T kernel.Float](f Function) Program[T] {
	p := &program[T]{function: f}
	d := differentiate(f)
	pool, tape := newConstantPool(), newTapeLayout(f.Outputs)
	p.passes[evaluate] = compile(f, pool, goal{outputs: true})
	p.passes[replay] = compile(f, pool, goal{derivative: d, readTape: tape})
	p.passes[record] = compile(f, pool, goal{outputs: true, writeTape: tape})
	p.passes[recompute] = compile(f, pool, goal{derivative: d})
	p.passes[evaluateAll] = compile(f, pool, goal{outputs: true, derivative: d})
	p.tapeRows = tape.rows
	p.constants = make([]T, len(pool.values))
	for i, value := range pool.values {
		p.constants[i] = T(value)
	}
	p.tile, p.stride = tileFor(f, int(unsafe.Sizeof(T(0))))
	return p
}

func (p *program[T]) TapeSize(samples int) int {
	return (samples + p.tile - 1) / p.tile * p.tapeRows * p.stride
}

// tileFor sizes a tile so that the widest value stays in the first-level cache between the call that
// writes it and the call that reads it. Tiles fix the order of sums, so the size must depend on the
// function alone, never on the machine.
func tileFor(f Function, bytesPerValue int) (tile, stride int) {
	const (
		line       = 64
		valueLines = 320 // 20 kB
		block      = 4   // lines in a row of the dense kernel's register block
		fewValues  = 12  // rows, which all fit in that cache even when they are long
	)
	widest, rows, mostLines := 1, 0, 32
	for _, n := range graph.Sorted(f.Outputs, isFixed) {
		if n.Level == graph.PerSample && computed(n) && n.Op != graph.Concat {
			widest, rows = max(widest, n.Width), rows+n.Width
		}
	}
	if rows <= fewValues {
		mostLines = 64
	}
	perLine := line / bytesPerValue
	lines := min(max(valueLines/widest/block*block, block), mostLines)
	if f.Samples > 0 {
		lines = min(lines, (f.Samples+perLine-1)/perLine)
	}
	if lines <= block {
		return lines * perLine, lines * perLine
	}
	// An odd number of lines spreads a column over all the sets of the cache.
	return lines * perLine, (lines | 1) * perLine
}

func isFixed(n *graph.Node) bool { return n.Level == graph.Fixed }

// A derivative is the graph of a function's Backward.
type derivative struct {
	seeds    []*graph.Node
	adjoints []*graph.Node
	// sums are added over the samples. They end at the Fixed values that the samples read, so the rest
	// of the chain rule, in finish, is applied once and not for each sample.
	sums    []contribution
	derived []*graph.Node               // those of the values that are not parameters themselves
	totals  map[*graph.Node]*graph.Node // for each of them, the input that stands for its sum
	finish  []contribution
}

type contribution struct {
	to *graph.Node
	graph.Term
}

func differentiate(f Function) *derivative {
	d := &derivative{totals: map[*graph.Node]*graph.Node{}}
	for _, output := range f.Outputs {
		d.seeds = append(d.seeds, output.Graph.Input(output.Width))
	}
	ends := isFixed
	if f.Jacobian {
		ends = isParam
	}
	frontier := trainable(f.Outputs, ends)
	terms := graph.Terms(f.Outputs, d.seeds, slices.Concat(frontier, f.Inputs))
	for i, input := range f.Inputs {
		d.adjoints = append(d.adjoints, graph.Total(input, terms[len(frontier)+i]))
	}
	d.sums = contributions(frontier, terms)

	d.derived = slices.DeleteFunc(frontier, isParam)
	totals := make([]*graph.Node, len(d.derived))
	for i, n := range d.derived {
		totals[i] = n.Graph.SharedInput(n.Width)
		d.totals[n] = totals[i]
	}
	params := trainable(d.derived, isParam)
	d.finish = contributions(params, graph.Terms(d.derived, totals, params))
	return d
}

func isParam(n *graph.Node) bool { return n.Op == graph.Param }

// trainable returns the first nodes behind the roots for which ends is true and that have a gradient.
func trainable(roots []*graph.Node, ends func(*graph.Node) bool) []*graph.Node {
	nodes := graph.Sorted(roots, func(n *graph.Node) bool { return ends(n) || !n.Trainable })
	return slices.DeleteFunc(nodes, func(n *graph.Node) bool { return !ends(n) || !n.Trainable })
}

// contributions lists terms in the order that the backward sweep made them, so that each is consumed
// while its operands are in cache.
func contributions(nodes []*graph.Node, terms [][]graph.Term) []contribution {
	var all []contribution
	for i, n := range nodes {
		for _, term := range terms[i] {
			all = append(all, contribution{n, term})
		}
	}
	slices.SortStableFunc(all, func(a, b contribution) int { return a.Value.ID - b.Value.ID })
	return all
}
