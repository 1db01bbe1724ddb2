package main

import (
	"fmt"
	"math"
)

const rowBytes = 64

// A sorter is the state of one pass of the sorting network; see kernel.sortPass.
type sorter struct {
	keys, payload register // payload is nil if there is none
	end, span     register // in bytes, like every position here
	size          int      // rows in a group
	mirror        bool
}

func (g *generator) sortPass() {
	levels := byISA(g, 2, 3) // a group's keys and payload must fit in the registers
	fmt.Fprintf(&g.assignments, "s.sortLevels = %d\n", levels)
	g.function("sortPass", "(keys, payload []T, span, levels int, mirror bool)", func() {
		s := sorter{keys: g.slice("keys"), end: g.sliceBytes("keys"), span: g.argument("span")}
		g.SHLQ(log2(rowBytes), s.span)
		payload := g.slice("payload")
		g.either(payload, ne, imm(0), func(carried bool) {
			g.either(g.argument("mirror"), ne, imm(0), func(mirror bool) {
				g.cases(g.argument("levels"), 1, levels, func(n int) {
					s.payload, s.mirror, s.size = pick(carried, payload, nil), mirror, 1<<n
					g.sortSpans(s)
				})
			})
		})
	})
}

// sortSpans visits the groups of rows that exchange only among themselves during the pass. Each is
// evenly spaced rows from the lower half of a span, and as many from the upper half.
func (g *generator) sortSpans(s sorter) {
	gap, start := g.integer(s.span), g.integer(imm(0))
	g.SHRQ(log2(s.size), gap)
	g.while(start, lt, s.end, func() {
		low, high, stop := g.integer(start), g.address(indexed(start, gap, s.size/2)), g.address(indexed(start, gap, 1))
		if s.mirror {
			g.LEAQ(indexed(high, gap, 1).Offset(-rowBytes), high)
		}
		g.ADDQ(s.span, start)
		g.either(start, le, s.end, func(whole bool) {
			g.while(low, lt, stop, func() {
				for offset := 0; offset < rowBytes; offset += g.width {
					g.sortGroup(s, whole, offset, func(visit func(i int, position register)) {
						for half, first := range []register{low, high} {
							position := g.integer(first)
							for i := range s.size / 2 {
								if i > 0 {
									g.ADDQ(gap, position)
								}
								visit(half*s.size/2+i, position)
							}
						}
					})
				}
				g.ADDQ(imm(rowBytes), low)
				g.ADDQ(imm(pick(s.mirror, -rowBytes, rowBytes)), high)
			})
		})
	})
}

// sortGroup runs the pass on one vector of each row of a group. Unless the group is whole, rows may
// lie past the end. They count as +Inf, which no exchange moves.
func (g *generator) sortGroup(s sorter, whole bool, offset int, rows func(visit func(i int, position register))) {
	arrays := pick(s.payload == nil, []register{s.keys}, []register{s.keys, s.payload})
	held := g.newVectors(len(arrays), s.size)
	transfer := func(move func(r register, m memory)) {
		rows(func(i int, position register) {
			all := func() {
				for a, array := range arrays {
					move(held[a][i], indexed(array, position, 1).Offset(offset))
				}
			}
			if whole {
				all()
			} else {
				g.when(position, lt, s.end, all)
			}
		})
	}
	if !whole {
		for _, array := range held {
			for _, r := range array {
				g.write("VBROADCASTS*", g.number(math.Inf(1))[0], r)
			}
		}
	}
	transfer(func(r register, m memory) { g.loadInto(r, m, nil) })
	for distance := s.size / 2; distance > 0; distance /= 2 {
		for i := range s.size {
			if i&distance == 0 {
				g.exchange(held, i, pick(s.mirror && distance == s.size/2, s.size-1-i, i+distance))
			}
		}
	}
	transfer(func(r register, m memory) { g.store(r, m, nil) })
}

// exchange swaps rows i and j in the lanes where key j is less than key i, and so never for NaN.
func (g *generator) exchange(held [][]register, i, j int) {
	first, second := value{held[0][i]}, value{held[0][j]}
	set := func(array []register, low, high value) { array[i], array[j] = low[0].(register), high[0].(register) }
	for _, payload := range held[1:] {
		swap, a, b := g.compare(second, less, first), value{payload[i]}, value{payload[j]}
		set(payload, g.choose(swap, b, a), g.choose(swap, a, b))
	}
	set(held[0], g.lesser(second, first), g.greater(first, second))
}
