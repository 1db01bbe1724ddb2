package engine

import (
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
)

type link struct {
	op   kernel.LinkOp
	a, b operand
}

// chain merges each run of sums and products of single rows, which is most of a formula, into one call. A
// store takes four times as long as the arithmetic, and a value that only the next instruction reads needs none.
func chain(body []instruction) (merged []instruction) {
	reads := map[*buffer]int{}
	for _, in := range body {
		for _, source := range in.sources {
			reads[source.buffer]++
		}
	}
	for len(body) > 0 {
		run := 0
		for run < len(body) && body[run].chainable() {
			run++
		}
		if run < 2 {
			merged, body = append(merged, body[0]), body[1:]
			continue
		}
		var links []link
		var running operand
		for _, in := range body[:run] {
			next, continues := in.link(running)
			if !continues {
				links = append(links, link{op: kernel.Load, a: in.sources[0]})
				next, _ = in.link(in.sources[0])
			} else if running.space == scratchSpace && running.rows == 1 && reads[running.buffer] == 1 {
				links = links[:len(links)-1]
			}
			links, running = append(links, next, link{op: kernel.Store, a: in.dst}), in.dst
		}
		merged, body = append(merged, instruction{op: chainOp, cols: samples, links: links}), body[run:]
	}
	return merged
}

// linkOps has, for each source that may be the running value, the link that applies the others to it.
var linkOps = map[opcode][]kernel.LinkOp{
	opcode(graph.Add): {kernel.Plus, kernel.Plus},
	opcode(graph.Sub): {kernel.Minus, kernel.From},
	opcode(graph.Mul): {kernel.Times, kernel.Times},
	mulAddOp:          {kernel.TimesPlus, kernel.TimesPlus, kernel.PlusProduct},
	negMulAddOp:       {kernel.TimesFrom, kernel.TimesFrom, kernel.MinusProduct},
}

func (in *instruction) chainable() bool {
	return linkOps[in.op] != nil && in.rows == 1 && in.cols == samples
}

// link returns the instruction as a change of the running value, if that is one of its sources.
func (in *instruction) link(running operand) (link, bool) {
	for i, op := range linkOps[in.op] {
		if s := in.sources[i]; s.buffer == running.buffer && s.row == running.row && s.colStep == running.colStep {
			others := [][2]int{{1, 2}, {0, 2}, {0, 1}}[i]
			return link{op, in.sources[others[0]], in.sources[others[1]]}, true
		}
	}
	return link{}, false
}
