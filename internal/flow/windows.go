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

// taus appends the length of each step of a window.
func (s shape) taus(to []float64, window []leg) []float64 {
	for _, l := range window {
		for step := range s.steps {
			to = append(to, l.tau(step))
		}
	}
	return to
}

// follow returns the latent state at the end of each leg.
func (m *Model) follow(s shape, z, taus *graph.Node) (ends []*graph.Node) {
	for i, tau := range taus.Elements() {
		if s.plain {
			tau = z.Graph.Constant(1)
		}
		if z = m.stepper.advance(z, tau); (i+1)%s.steps == 0 {
			ends = append(ends, z)
		}
	}
	return ends
}

func rowsOf(window []leg) []int {
	rows := []int{window[0].from}
	for _, l := range window {
		rows = append(rows, l.to)
	}
	return rows
}

// A group is the windows of one shape.
type group struct {
	shape
	windows [][]leg
}

// A place is where a window lies among the groups.
type place struct{ group, sample int }

// group sorts every window of at most Horizon legs by its shape, and returns each run's windows' places.
func (p *Problem) group(runs []run) (groups []group, places [][]place) {
	found := map[shape]int{}
	for _, r := range runs {
		var own []place
		for legs, first := min(p.Horizon, len(r)), 0; first+legs <= len(r); first++ {
			window := r[first : first+legs]
			s := shapeOf(window)
			i, ok := found[s]
			if !ok {
				i, found[s], groups = len(groups), len(groups), append(groups, group{shape: s})
			}
			own, groups[i].windows = append(own, place{i, len(groups[i].windows)}), append(groups[i].windows, window)
		}
		places = append(places, own)
	}
	return groups, places
}

// blocks returns a block of residuals for each group.
func (p *Problem) blocks(runs []run) (blocks []squares.Block, places [][]place) {
	groups, places := p.group(runs)
	for _, group := range groups {
		blocks = append(blocks, p.block(group))
	}
	return blocks, places
}

// block lays out a window as its rows, its starting time and its steps' lengths.
func (p *Problem) block(group group) squares.Block {
	m, g, dimension := p.Model, graph.New(), p.working.Width
	ends := group.legs * dimension
	start, rest := g.Input(dimension), g.Input(ends+1+group.legs*group.steps)
	predicted, seen := m.follow(group.shape, m.chart.encode(start, rest.At(ends)), rest.Slice(ends+1, rest.Width)), []*graph.Node{start}
	for i := range group.legs {
		seen = append(seen, rest.Slice(i*dimension, (i+1)*dimension))
	}
	return squares.Block{
		Start: start, Rest: rest, Residual: p.residual(predicted, seen), Samples: len(group.windows),
		Fill: func(sample int, inputs []float64) {
			window := group.windows[sample]
			for i, row := range rowsOf(window) {
				copy(inputs[i*dimension:], p.working.Row(row))
			}
			group.taus(append(inputs[:dimension+ends], p.times[window[0].from]), window)
		},
	}
}

// residual has the paper's loss as its mean square: the error of θ⁻¹Φθ, or for an autoencoder the error
// of Φ in latent space plus λ times that of reconstructing both ends. Seen begins with the start.
func (p *Problem) residual(predicted, seen []*graph.Node) *graph.Node {
	chart := p.Model.chart
	var misses, lost []*graph.Node
	if !p.Model.hasAutoencoder() {
		for i, z := range predicted {
			misses = append(misses, chart.decode(z).Sub(seen[i+1]))
		}
		return graph.Join(misses...)
	}
	for i, x := range seen {
		z := chart.encode(x, nil)
		if lost = append(lost, chart.decode(z).Sub(x)); i > 0 {
			misses = append(misses, predicted[i-1].Sub(z))
		}
	}
	symplectic, reconstruction := p.autoencoderWeights(len(predicted))
	return graph.Join(graph.Join(misses...).Scale(math.Sqrt(symplectic)), graph.Join(lost...).Scale(math.Sqrt(reconstruction)))
}

// autoencoderWeights returns the weights of the two kinds of square in a window that make each kind's own
// mean count as in the paper.
func (p *Problem) autoencoderWeights(legs int) (symplectic, reconstruction float64) {
	latent, rows := float64(legs*p.Model.latent), float64((legs+1)*p.working.Width)
	return (latent + rows) / latent, 2 * p.ReconstructionWeight * (latent + rows) / rows
}
