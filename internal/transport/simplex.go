package transport

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const none = -1

// A simplex solves the transport problem by the network simplex method. The nodes are the sources,
// then the sinks, then an artificial root through which all mass flows at first. The basis is a
// spanning tree, in which a source's arc always points to its parent and a sink's away from it.
type simplex struct {
	from, to       [][]float64
	sources, sinks int
	diameter       float64 // no two points are farther apart
	nodes          []node
	potential      []float64
	distances      [][]float64 // by source, where keeping them is cheaper than computing them again
	scratch        []float64
}

// A node carries the arc between it and its parent.
type node struct {
	parent, child, next, previous, depth int32
	flow                                 int32
}

type arc struct {
	source, sink int32
	cost         float64
}

func newSimplex(from, to [][]float64) *simplex {
	s := &simplex{from: from, to: to, sources: len(from[0]), sinks: len(to[0])}
	for i := range from {
		s.diameter = math.Hypot(s.diameter, max(slices.Max(from[i]), slices.Max(to[i]))-min(slices.Min(from[i]), slices.Min(to[i])))
	}
	const maxKept = 1 << 24
	if len(from) > 3 && s.sources*s.sinks <= maxKept {
		s.distances = make([][]float64, s.sources)
	}
	s.scratch = make([]float64, s.sinks)

	root := s.sources + s.sinks
	s.nodes, s.potential = make([]node, root+1), make([]float64, root+1)
	s.nodes[root] = node{parent: none, child: none, next: none}
	for i := range root {
		s.nodes[i] = node{child: none, depth: 1, flow: int32(s.sinks)}
		if i >= s.sources {
			s.nodes[i].flow = int32(s.sources)
			s.potential[i] = 2 * s.diameter // the way through the root costs more than any direct one
		}
		s.attach(int32(i), int32(root))
	}
	return s
}

// solve alternates between a pass over all arcs, which collects the best of each source, and
// pivots among those collected. Few arcs ever matter, so it needs few passes.
func (s *simplex) solve(ctx context.Context) (float64, error) {
	if math.IsInf(s.diameter*s.diameter, 0) {
		return 0, errors.New("the points are too far apart for float64")
	}
	tolerance := 1e-12 * s.diameter
	var candidates []arc
	for {
		known := len(candidates)
		for source := range s.sources {
			if err := ctx.Err(); err != nil {
				return 0, err
			}
			if best := s.bestArc(source); s.reducedCost(best) < -tolerance {
				candidates = append(candidates, best)
				s.pivot(best)
			}
		}
		if len(candidates) == known {
			return s.cost(), nil
		}
		if err := s.exhaust(ctx, candidates, tolerance); err != nil {
			return 0, err
		}
	}
}

// exhaust pivots on the best arc of each block in turn, until none lowers the cost.
func (s *simplex) exhaust(ctx context.Context, arcs []arc, tolerance float64) error {
	for improved := true; improved && ctx.Err() == nil; {
		improved = false
		for block := range slices.Chunk(arcs, 1+len(s.nodes)/4) {
			best, lowest := none, -tolerance
			for i, a := range block {
				if reduced := s.reducedCost(a); reduced < lowest {
					best, lowest = i, reduced
				}
			}
			if best != none {
				s.pivot(block[best])
				improved = true
			}
		}
	}
	return ctx.Err()
}

func (s *simplex) reducedCost(a arc) float64 {
	return a.cost + s.potential[a.source] - s.potential[a.sink]
}

func (s *simplex) bestArc(source int) arc {
	distances, potential := s.distancesFrom(source), s.potential[s.sources:][:s.sinks]
	best, lowest := 0, math.Inf(1)
	for sink, distance := range distances {
		if reduced := distance - potential[sink]; reduced < lowest {
			best, lowest = sink, reduced
		}
	}
	return arc{int32(source), int32(s.sources + best), distances[best]}
}

func (s *simplex) distancesFrom(source int) []float64 {
	if s.distances != nil && s.distances[source] != nil {
		return s.distances[source]
	}
	row := s.scratch
	clear(row)
	for i, column := range s.to {
		x := s.from[i][source]
		for sink, y := range column[:len(row)] {
			row[sink] += (x - y) * (x - y)
		}
	}
	for sink, square := range row {
		row[sink] = math.Sqrt(square)
	}
	if s.distances != nil {
		s.distances[source] = slices.Clone(row)
	}
	return row
}

// pivot sends as much as it can around the cycle that the arc closes, and swaps the arc for the one
// that runs dry. Of several, the last around the cycle leaves, which rules out cycling (Cunningham's rule).
func (s *simplex) pivot(entering arc) {
	nodes, sources := s.nodes, int32(s.sources)
	amount, leaving := int32(math.MaxInt32), int32(none)
	up, down := entering.source, entering.sink
	for up != down {
		if nodes[up].depth > nodes[down].depth {
			if up < sources && nodes[up].flow < amount {
				amount, leaving = nodes[up].flow, up
			}
			up = nodes[up].parent
		} else {
			if down >= sources && nodes[down].flow <= amount {
				amount, leaving = nodes[down].flow, down
			}
			down = nodes[down].parent
		}
	}
	s.push(entering.source, up, -amount)
	s.push(entering.sink, up, amount)

	top, parent, shift := entering.source, entering.sink, -s.reducedCost(entering)
	if leaving >= sources {
		top, parent, shift = parent, top, -shift
	}
	// The subtree under the leaving arc now hangs from the entering one, so the way between them turns over.
	for at, flow := top, amount; parent != leaving; {
		above := nodes[at].parent
		s.detach(at)
		s.attach(at, parent)
		nodes[at].flow, flow = flow, nodes[at].flow
		at, parent = above, at
	}
	s.refresh(top, shift)
}

// push sends an amount up the tree, from a node to an ancestor.
func (s *simplex) push(from, ancestor, amount int32) {
	for at := from; at != ancestor && amount != 0; at = s.nodes[at].parent {
		if at < int32(s.sources) {
			s.nodes[at].flow += amount
		} else {
			s.nodes[at].flow -= amount
		}
	}
}

func (s *simplex) detach(at int32) {
	n := s.nodes[at]
	if n.previous == none {
		s.nodes[n.parent].child = n.next
	} else {
		s.nodes[n.previous].next = n.next
	}
	if n.next != none {
		s.nodes[n.next].previous = n.previous
	}
}

func (s *simplex) attach(at, parent int32) {
	n := &s.nodes[at]
	n.parent, n.previous, n.next = parent, none, s.nodes[parent].child
	if n.next != none {
		s.nodes[n.next].previous = at
	}
	s.nodes[parent].child = at
}

// refresh corrects the depths and potentials of a subtree that has moved.
func (s *simplex) refresh(top int32, shift float64) {
	nodes := s.nodes
	for at := top; ; {
		nodes[at].depth = nodes[nodes[at].parent].depth + 1
		s.potential[at] += shift
		if nodes[at].child != none {
			at = nodes[at].child
			continue
		}
		for at != top && nodes[at].next == none {
			at = nodes[at].parent
		}
		if at == top {
			return
		}
		at = nodes[at].next
	}
}

// cost returns the mean distance that mass travels.
func (s *simplex) cost() float64 {
	var sum float64
	root := s.sources + s.sinks
	gap := make([]float64, len(s.from))
	for at, n := range s.nodes[:root] {
		if int(n.parent) == root {
			continue
		}
		source, sink := min(at, int(n.parent)), max(at, int(n.parent))-s.sources
		for i := range gap {
			gap[i] = s.from[i][source] - s.to[i][sink]
		}
		sum += float64(n.flow) * floats.Norm(gap, 2)
	}
	return sum / float64(s.sources*s.sinks)
}
