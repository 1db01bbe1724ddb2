package main

import (
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"strings"
	"unsafe"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/driftline/driftline/internal/kernel"
)

type (
	memory   = operand.Mem
	register = reg.Register
	label    = operand.LabelRef
)

// A generator writes code for one target into a file.
type generator struct {
	target
	*file
}

type file struct {
	*build.Context
	constants                 map[string]memory
	held                      *heldConstants
	labels                    int
	declarations, assignments strings.Builder
}

// with returns a generator for the same file with other vector and element sizes.
func (g *generator) with(width, size int) *generator {
	return &generator{target{g.isa, width, size}, g.file}
}

var (
	typeParameter = regexp.MustCompile(`\bT\b`)
	structPointer = regexp.MustCompile(`\*(Call\[\w+\]|AdamStep)`)
)

// function writes the function that fills a field of kernel.assembly. T in its signature stands for
// the element type.
func (g *generator) function(field, signature string, body func()) {
	name := strings.ToLower(field[:1]) + field[1:] + g.suffix()
	signature = typeParameter.ReplaceAllString(signature, g.element())
	fmt.Fprintf(&g.declarations, "\n//go:noescape\nfunc %s%s\n", name, signature)
	fmt.Fprintf(&g.assignments, "s.%s = %s\n", field, name)
	g.labels = 0
	g.Function(name)
	g.Attributes(attr.NOSPLIT)
	g.SignatureExpr("func" + structPointer.ReplaceAllString(signature, "*byte")) // avo need not load the package
	body()
	g.VZEROUPPER()
	g.RET()
}

func (g *generator) argument(name string) register { return g.Load(g.Param(name), g.GP64()) }

func (g *generator) slice(name string) register { return g.Load(g.Param(name).Base(), g.GP64()) }

// sliceBytes returns the length of a slice argument in bytes.
func (g *generator) sliceBytes(name string) register {
	return g.inBytes(g.Load(g.Param(name).Len(), g.GP64()))
}

// A call locates the fields of a kernel.Call.
type call struct {
	dst, a, b, c      view
	rows, cols, depth memory
	links, linkCount  memory
}

type view struct{ data, rowStride, colStride memory }

func (g *generator) call() call {
	var c kernel.Call[float32]
	base := g.argument("c")
	field := func(offset uintptr) memory { return at(base, int(offset)) }
	return call{
		viewAt(base, unsafe.Offsetof(c.Dst)), viewAt(base, unsafe.Offsetof(c.A)), viewAt(base, unsafe.Offsetof(c.B)), viewAt(base, unsafe.Offsetof(c.C)),
		field(unsafe.Offsetof(c.Rows)), field(unsafe.Offsetof(c.Cols)), field(unsafe.Offsetof(c.Depth)),
		field(unsafe.Offsetof(c.Links)), field(unsafe.Offsetof(c.Links) + unsafe.Sizeof(uintptr(0))),
	}
}

func viewAt(base register, offset uintptr) view {
	var v kernel.View[float32]
	return view{at(base, int(offset)), at(base, int(offset+unsafe.Offsetof(v.RowStride))), at(base, int(offset+unsafe.Offsetof(v.ColStride)))}
}

func at(base register, offset int) memory { return memory{Base: base, Disp: offset} }

func indexed(base, index register, scale int) memory {
	return memory{Base: base, Index: index, Scale: uint8(scale)}
}

func imm(n int) operand.Op { return operand.I32(n) }

func log2(n int) operand.Op { return operand.U8(bits.TrailingZeros(uint(n))) }

// integer copies an integer into a new register.
func (g *generator) integer(from operand.Op) register {
	r := g.GP64()
	g.MOVQ(from, r)
	return r
}

func (g *generator) address(m memory) register {
	r := g.GP64()
	g.LEAQ(m, r)
	return r
}

// inBytes turns a count of elements into a new register that counts bytes.
func (g *generator) inBytes(elements operand.Op) register {
	r := g.integer(elements)
	g.SHLQ(log2(g.size), r)
	return r
}

// advance moves a pointer by a count of elements.
func (g *generator) advance(pointer register, elements memory) {
	g.LEAQ(indexed(pointer, g.integer(elements), g.size), pointer)
}

func (g *generator) newLabel(name string) label {
	g.labels++
	return label(fmt.Sprint(name, g.labels))
}

func (g *generator) place(l label) { g.Label(string(l)) }

// A condition is the suffix of a conditional jump.
type condition string

const (
	eq condition = "EQ"
	ne condition = "NE"
	lt condition = "LT"
	ge condition = "GE"
	le condition = "LE"
	gt condition = "GT"
)

func (c condition) not() condition {
	return map[condition]condition{eq: ne, ne: eq, lt: ge, ge: lt, le: gt, gt: le}[c]
}

func (g *generator) jumpIf(a operand.Op, c condition, b operand.Op, to label) {
	g.CMPQ(a, b)
	g.Instruction(&ir.Instruction{Opcode: "J" + string(c), Operands: []operand.Op{to}, IsBranch: true, IsConditional: true})
}

func (g *generator) when(a operand.Op, c condition, b operand.Op, body func()) {
	skip := g.newLabel("skip")
	g.jumpIf(a, c.not(), b, skip)
	body()
	g.place(skip)
}

// either writes body(true) for when the condition holds, and body(false) for when it does not.
func (g *generator) either(a operand.Op, c condition, b operand.Op, body func(holds bool)) {
	otherwise, end := g.newLabel("else"), g.newLabel("end")
	g.jumpIf(a, c.not(), b, otherwise)
	body(true)
	g.JMP(end)
	g.place(otherwise)
	body(false)
	g.place(end)
}

// cases writes body(n) for every n from low to high and runs the one that selector equals.
func (g *generator) cases(selector operand.Op, low, high int, body func(n int)) {
	if low == high {
		body(low)
		return
	}
	middle := (low + high) / 2
	g.either(selector, le, imm(middle), func(lower bool) {
		g.cases(selector, pick(lower, low, middle+1), pick(lower, middle, high), body)
	})
}

func (g *generator) while(a operand.Op, c condition, b operand.Op, body func()) {
	g.when(a, c, b, func() {
		loop := g.newLabel("loop")
		g.place(loop)
		body()
		g.jumpIf(a, c, b, loop)
	})
}

// countDown runs body and takes step from counter for as long as counter is at least step.
func (g *generator) countDown(counter operand.Op, step int, body func()) {
	g.while(counter, ge, imm(step), func() {
		body()
		g.SUBQ(imm(step), counter)
	})
}

// instruction builds a vector instruction whose last operand is written. In a mnemonic, * stands for
// the type's S or D and # for its D or Q, which avo's own constructors cannot express.
func (g *generator) instruction(mnemonic string, operands []operand.Op) *ir.Instruction {
	parts := strings.Split(strings.NewReplacer("*", byType(g, "S", "D"), "#", byType(g, "D", "Q")).Replace(mnemonic), ".")
	last := len(operands) - 1
	return &ir.Instruction{
		Opcode: parts[0], Suffixes: parts[1:], Operands: operands,
		Inputs: slices.Clone(operands[:last]), Outputs: slices.Clone(operands[last:]),
	}
}

// write emits an instruction that overwrites its last operand.
func (g *generator) write(mnemonic string, operands ...operand.Op) {
	g.Instruction(g.instruction(mnemonic, operands))
}

// update emits an instruction that also reads its last operand.
func (g *generator) update(mnemonic string, operands ...operand.Op) {
	i := g.instruction(mnemonic, operands)
	i.Inputs = slices.Clone(operands)
	g.Instruction(i)
}

// vector emits an instruction into a new vector register.
func (g *generator) vector(mnemonic string, sources ...operand.Op) reg.VecVirtual {
	r := g.newVector()
	g.write(mnemonic, append(slices.Clone(sources), r)...)
	return r
}

func (g *generator) newVector() reg.VecVirtual {
	return map[int]func() reg.VecVirtual{16: g.XMM, 32: g.YMM, 64: g.ZMM}[g.width]()
}

func (g *generator) zero(r register) {
	g.Instruction(&ir.Instruction{Opcode: "VXORPS", Operands: []operand.Op{r, r, r}, Outputs: []operand.Op{r}})
}

func (g *generator) broadcast(scalar operand.Op) register { return g.vector("VBROADCASTS*", scalar) }

// table returns read-only data.
func (g *generator) table(name string, words ...uint64) memory {
	m, ok := g.constants[name]
	if !ok {
		m = g.StaticGlobal(name)
		g.DataAttributes(attr.RODATA | attr.NOPTR)
		for _, w := range words {
			g.AppendDatum(operand.U64(w))
		}
		g.constants[name] = m
	}
	return m
}

// tailMask selects the lanes of the last vector of a row of the given length: all of them if the
// length is a whole number of vectors.
func (g *generator) tailMask(elements operand.Op) register {
	unused := g.integer(elements)
	g.NEGQ(unused)
	g.ANDQ(imm(g.lanes()-1), unused)
	if !g.avx512() {
		const ones = 1<<64 - 1
		return g.vector("VMOVUPS", indexed(g.address(g.table("tails", ones, ones, ones, ones, 0, 0, 0, 0)), unused, g.size))
	}
	lanes, mask := g.integer(imm(1<<g.lanes()-1)), g.K()
	g.SHRXQ(unused, lanes, lanes)
	g.KMOVW(lanes.(reg.GPVirtual).As32(), mask)
	return mask
}

// loadInto reads a vector, or with a mask only some lanes of it and zeros for the others.
func (g *generator) loadInto(r register, from memory, mask register) {
	switch {
	case mask == nil:
		g.write("VMOVUP*", from, r)
	case g.avx512():
		g.write("VMOVUP*.Z", from, mask, r)
	default:
		g.write("VMASKMOVP*", from, mask, r)
	}
}

func (g *generator) load(from memory, mask register) register {
	r := g.newVector()
	g.loadInto(r, from, mask)
	return r
}

func (g *generator) store(r operand.Op, to memory, mask register) {
	if mask == nil {
		g.write("VMOVUP*", r, to)
	} else {
		g.write(byISA(g, "VMASKMOVP*", "VMOVUP*"), r, mask, to)
	}
}

// A row is how to walk along a row of elements: whole vectors and then a masked tail.
type row struct {
	bytes, whole register
	tail         register
}

func (g *generator) row(elements operand.Op) row {
	r := row{bytes: g.inBytes(elements), tail: g.tailMask(elements)}
	r.whole = g.integer(r.bytes)
	g.ANDQ(imm(-g.width), r.whole)
	return r
}

// walk covers a row with calls of step, which handles some vectors from a byte offset on.
func (g *generator) walk(r row, unroll int, step func(offset register, vectors int, mask register)) {
	offset := g.integer(imm(0))
	loop := func(end register, vectors int) {
		g.while(offset, lt, end, func() {
			step(offset, vectors, nil)
			g.ADDQ(imm(vectors*g.width), offset)
		})
	}
	if unroll > 1 {
		loop(g.address(at(r.whole, -(unroll-1)*g.width)), unroll)
	}
	loop(r.whole, 1)
	g.when(offset, lt, r.bytes, func() { step(offset, 1, r.tail) })
}
