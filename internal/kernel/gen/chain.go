package main

import (
	"unsafe"

	"github.com/mmcloughlin/avo/operand"

	"github.com/driftline/driftline/internal/kernel"
)

// chain takes as many vectors as the registers hold through all the links, and then the next ones.
func (g *generator) chain() {
	g.function("Chain", callSignature, func() {
		c := g.call()
		row, offset := g.row(c.cols), g.integer(imm(0))
		for _, vectors := range byISA(g, []int{8, 2, 1}, []int{16, 8, 4, 1}) {
			g.while(offset, lt, g.address(at(row.whole, -(vectors-1)*g.width)), func() {
				g.runLinks(c, offset, vectors, nil)
				g.ADDQ(imm(vectors*g.width), offset)
			})
		}
		g.when(offset, lt, row.bytes, func() { g.runLinks(c, offset, 1, row.tail) })
	})
}

func (g *generator) runLinks(c call, offset register, vectors int, mask register) {
	var layout kernel.Link[float32]
	running, link := g.newVectors(1, vectors), g.integer(c.links)
	g.zeroAll(running) // tells avo that they are not live before this
	// operand writes body twice, for a row and for a scalar.
	operand := func(field uintptr, body func(vector func(i int) operand.Op)) {
		v := viewAt(link, field)
		data := g.integer(v.data)
		g.either(v.colStride, ne, imm(0), func(isRow bool) {
			if !isRow {
				scalar := g.broadcast(at(data, 0))
				body(func(int) operand.Op { return scalar })
				return
			}
			g.ADDQ(offset, data)
			body(func(i int) operand.Op {
				if mask != nil {
					return g.load(at(data, 0), mask)
				}
				return at(data, i*g.width)
			})
		})
	}
	g.countDown(g.integer(c.linkCount), 1, func() {
		g.cases(g.integer(at(link, int(unsafe.Offsetof(layout.Op)))), int(kernel.Load), int(kernel.MinusProduct), func(code int) {
			g.linkCode(kernel.LinkOp(code), running[0], operand, func() {
				to := g.integer(viewAt(link, unsafe.Offsetof(layout.A)).data)
				g.ADDQ(offset, to)
				for i, v := range running[0] {
					g.store(v, at(to, i*g.width), mask)
				}
			})
		})
		g.ADDQ(imm(int(unsafe.Sizeof(layout))), link)
	})
}

// An operandReader writes code that reads the view at an offset in the current link.
type operandReader func(field uintptr, body func(vector func(i int) operand.Op))

func (g *generator) linkCode(op kernel.LinkOp, running []register, read operandReader, store func()) {
	var layout kernel.Link[float32]
	if op == kernel.Store {
		store()
		return
	}
	inRegister := func(x operand.Op) operand.Op {
		if m, ok := x.(memory); ok {
			return g.load(m, nil)
		}
		return x
	}
	read(unsafe.Offsetof(layout.A), func(a func(int) operand.Op) {
		if op >= kernel.TimesPlus {
			mnemonic := [...]string{"VFMADD213P*", "VFNMADD213P*", "VFMADD231P*", "VFNMADD231P*"}[op-kernel.TimesPlus]
			read(unsafe.Offsetof(layout.B), func(b func(int) operand.Op) {
				for i, v := range running {
					g.update(mnemonic, b(i), inRegister(a(i)), v)
				}
			})
			return
		}
		for i, v := range running {
			switch op {
			case kernel.Load:
				g.write("VMOVUP*", a(i), v)
			case kernel.From:
				g.write("VSUBP*", v, inRegister(a(i)), v)
			default:
				g.write(map[kernel.LinkOp]string{kernel.Plus: "VADDP*", kernel.Minus: "VSUBP*", kernel.Times: "VMULP*"}[op], a(i), v, v)
			}
		}
	})
}
