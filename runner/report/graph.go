package report

import (
	"cmp"
	"fmt"
	"slices"
	"unicode/utf8"
)

// A graph is the DAG of blocks, in layers from left to right.
type graph struct {
	Width, Height float64
	Nodes         []*node
	// Edges holds SVG paths.
	Edges []string
}

// A node is a block's box. Without a block it is a lane, which keeps a layer free for edges that pass through.
type node struct {
	*block
	Label, Detail       string
	X, Y, Width, Height float64
	layer               int
	before              []*node
}

const (
	boxHeight, laneHeight = 44, 4
	rowGap, layerGap      = 12, 34
	letterWidth           = 7.3
)

func (n *node) middle() float64 { return n.Y + n.Height/2 }

func layOut(blocks []*block) (g graph) {
	layers := layersOf(blocks)
	for _, layer := range layers {
		g.Height = max(g.Height, heightOf(layer))
	}
	for _, layer := range layers {
		// Each node lies near the mean height of those that lead to it, which avoids most crossings.
		width := 0.0
		for _, n := range layer {
			for _, earlier := range n.before {
				n.Y += earlier.middle() / float64(len(n.before))
			}
			width = max(width, n.Width)
		}
		slices.SortStableFunc(layer, func(a, b *node) int { return cmp.Compare(a.Y, b.Y) })
		top := (g.Height - heightOf(layer)) / 2
		for _, n := range layer {
			n.X, n.Y, n.Width, top = g.Width, top, width, top+n.Height+rowGap
			g.add(n)
		}
		g.Width += width + layerGap
	}
	g.Width = max(g.Width-layerGap, 0)
	return g
}

func (g *graph) add(n *node) {
	for _, from := range n.before {
		start, rise := from.X+from.Width, n.middle()-from.middle()
		edge := fmt.Sprintf("M%.0f %.0fc%d 0 %d %.0f %d %.0f", start, from.middle(), layerGap/2, layerGap/2, rise, layerGap, rise)
		if n.block == nil {
			edge += fmt.Sprintf("h%.0f", n.Width)
		}
		g.Edges = append(g.Edges, edge)
	}
	if n.block != nil {
		g.Nodes = append(g.Nodes, n)
	}
}

func heightOf(layer []*node) float64 {
	height := -float64(rowGap)
	for _, n := range layer {
		height += n.Height + rowGap
	}
	return height
}

func layersOf(blocks []*block) (layers [][]*node) {
	add := func(n *node) *node {
		if n.layer == len(layers) {
			layers = append(layers, nil)
		}
		layers[n.layer] = append(layers[n.layer], n)
		return n
	}
	// trails holds each block's box, followed by its lane through the later layers.
	trails := make([][]*node, len(blocks))
	for i, b := range blocks {
		n := &node{block: b, Label: brief(24, b.Name), Detail: b.Type, Height: boxHeight}
		if b.Count > 1 {
			n.Detail += fmt.Sprint(" ×", b.Count)
		}
		n.Width = float64(int(letterWidth*float64(max(utf8.RuneCountInString(n.Label), (len(n.Detail)*6+6)/7)))) + 22
		for _, need := range b.needs {
			n.layer = max(n.layer, trails[need.Index][0].layer+1)
		}
		for _, need := range b.needs {
			trail := trails[need.Index]
			for last := trail[len(trail)-1]; last.layer < n.layer-1; last = trail[len(trail)-1] {
				trail = append(trail, add(&node{Height: laneHeight, layer: last.layer + 1, before: []*node{last}}))
			}
			trails[need.Index], n.before = trail, append(n.before, trail[n.layer-1-trail[0].layer])
		}
		trails[i] = []*node{add(n)}
	}
	return layers
}
