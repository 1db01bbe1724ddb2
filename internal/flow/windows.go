package flow

import (
	"math"
	"math/bits"

	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/squares"
)

// A leg joins two successive rows of a path.
type leg struct {
	from, to int
	span
}

// A run is legs that follow one another with no long gap.
type run []leg

// A shape is what windows must share to use one graph. Unless they are plain, each step has its own
// length, and legs with fewer steps are padded with steps of length 0.
type shape struct {
	legs, steps int
	plain       bool
}

func shapeOf(window []leg) shape {
	s := shape{legs: len(window), plain: true}
	for _, l := range window {
		s.steps, s.plain = max(s.steps, l.steps()), s.plain && l.last == 0 && l.whole == window[0].whole
	}
	if !s.plain {
		// Keeping two leading bits bounds both the number of shapes and the padding.
		unit := 1 << max(bits.Len(uint(s.steps))-2, 0)
		s.steps = (s.steps + unit - 1) / unit * unit
	}
	return s
}

// A place is where a window lies among the blocks.
type place struct{ block, sample int }

// blocks returns the residuals of every window of at most Horizon legs, and for each run its windows' places.
func (p *Problem) blocks(runs []run) (blocks []squares.Block, places [][]place) {
	var shapes []shape
	var windows [][][]leg
	found := map[shape]int{}
	for _, r := range runs {
		var own []place
		for legs, i := min(p.Horizon, len(r)), 0; i+legs <= len(r); i++ {
			s := shapeOf(r[i : i+legs])
			block, ok := found[s]
			if !ok {
				block, found[s] = len(shapes), len(shapes)
				shapes, windows = append(shapes, s), append(windows, nil)
			}
			own, windows[block] = append(own, place{block, len(windows[block])}), append(windows[block], r[i:i+legs])
		}
		places = append(places, own)
	}
	for i, s := range shapes {
		blocks = append(blocks, p.block(s, windows[i]))
	}
	return blocks, places
}

// block lays out the rest of a window as its starting time, and for each leg its steps' lengths and its end.
func (p *Problem) block(s shape, windows [][]leg) squares.Block {
	m, g, dimension := p.Model, graph.New(), p.working.Width
	perLeg := s.steps + dimension
	start, rest := g.Input(dimension), g.Input(1+s.legs*perLeg)

	z := m.chart.encode(start, rest.At(0))
	var predicted, seen []*graph.Node
	for i := range s.legs {
		own := rest.Slice(1+i*perLeg, 1+(i+1)*perLeg)
		for step := range s.steps {
			tau := own.At(step)
			if s.plain {
				tau = g.Constant(1)
			}
			z = m.stepper.advance(z, tau)
		}
		predicted, seen = append(predicted, z), append(seen, own.Slice(s.steps, perLeg))
	}
	return squares.Block{
		Start: start, Rest: rest, Residual: p.residual(start, predicted, seen), Samples: len(windows),
		Fill: func(sample int, inputs []float64) {
			window := windows[sample]
			inputs = append(append(inputs[:0], p.working.Row(window[0].from)...), p.times[window[0].from])
			for _, l := range window {
				for step := range s.steps {
					inputs = append(inputs, l.tau(step))
				}
				inputs = append(inputs, p.working.Row(l.to)...)
			}
		},
	}
}

// residual has the paper's loss as its mean square: the error of θ⁻¹Φθ, or for an autoencoder the error
// of Φ in latent space plus λ times that of reconstructing both ends.
func (p *Problem) residual(start *graph.Node, predicted, seen []*graph.Node) *graph.Node {
	chart := p.Model.chart
	var errors []*graph.Node
	if !p.Model.hasAutoencoder() {
		for i, z := range predicted {
			errors = append(errors, chart.decode(z).Sub(seen[i]))
		}
		return graph.Join(errors...)
	}
	var lost []*graph.Node
	for i, x := range append([]*graph.Node{start}, seen...) {
		z := chart.encode(x, nil)
		if lost = append(lost, chart.decode(z).Sub(x)); i > 0 {
			errors = append(errors, predicted[i-1].Sub(z))
		}
	}
	symplectic, reconstruction := graph.Join(errors...), graph.Join(lost...)
	weigh := func(part *graph.Node, weight float64) *graph.Node {
		return part.Scale(math.Sqrt(weight * float64(symplectic.Width+reconstruction.Width) / float64(part.Width)))
	}
	return graph.Join(weigh(symplectic, 1), weigh(reconstruction, 2*p.ReconstructionWeight))
}
