package graph

import "fmt"

// Repeat returns width copies of a scalar. A node that has that width already is returned as it is.
func (n *Node) Repeat(width int) *Node {
	if n.Width == width {
		return n
	}
	require(n.Width == 1, "a vector of %d meets one of %d", n.Width, width)
	return n.Graph.intern(Node{Op: Repeat, Width: width, Args: []*Node{n}})
}

// Sum returns the sum of the elements.
func (n *Node) Sum() *Node {
	switch {
	case n.Width == 1:
		return n
	case n.Op == Repeat:
		return n.Args[0].Scale(float64(n.Width))
	}
	return n.Graph.intern(Node{Op: Sum, Width: 1, Args: []*Node{n}})
}

// Detach returns the same values, through which no derivative passes.
func (n *Node) Detach() *Node {
	return n.Graph.intern(Node{Op: Detach, Width: n.Width, Args: []*Node{n}})
}

// At returns element i.
func (n *Node) At(i int) *Node { return n.Slice(i, i+1) }

// Elements returns each element as a node.
func (n *Node) Elements() []*Node {
	elements := make([]*Node, n.Width)
	for i := range elements {
		elements[i] = n.At(i)
	}
	return elements
}

// Slice returns the elements from first up to, but not including, end.
func (n *Node) Slice(first, end int) *Node {
	require(0 <= first && first < end && end <= n.Width, "slice [%d:%d] of %d", first, end, n.Width)
	if end-first == n.Width {
		return n
	}
	switch n.Op {
	case Param:
		return n.Graph.Param(n.Offset+first, end-first)
	case Repeat:
		return n.Args[0].Repeat(end - first)
	case Slice:
		return n.Args[0].Slice(n.Offset+first, n.Offset+end)
	case Concat:
		var parts []*Node
		for _, part := range n.Args {
			if first < part.Width && end > 0 {
				parts = append(parts, part.Slice(max(first, 0), min(end, part.Width)))
			}
			first, end = first-part.Width, end-part.Width
		}
		return Join(parts...)
	}
	return n.Graph.intern(Node{Op: Slice, Offset: first, Width: end - first, Args: []*Node{n}})
}

// Join returns the parts end to end.
func Join(parts ...*Node) *Node {
	var flat []*Node
	width := 0
	for _, part := range parts {
		width += part.Width
		if part.Op == Concat {
			flat = append(flat, part.Args...)
		} else if last := len(flat) - 1; last >= 0 && adjacent(flat[last], part) {
			flat[last] = part.Args[0].Slice(flat[last].Offset, part.Offset+part.Width)
		} else {
			flat = append(flat, part)
		}
	}
	if len(flat) == 1 {
		return flat[0]
	}
	return flat[0].Graph.intern(Node{Op: Concat, Width: width, Args: flat})
}

func adjacent(a, b *Node) bool {
	return a.Op == Slice && b.Op == Slice && a.Args[0] == b.Args[0] && a.Offset+a.Width == b.Offset
}

// MatVec returns n x, for a matrix n whose rows are as wide as x.
func (n *Node) MatVec(x *Node) *Node {
	require(n.Width%x.Width == 0, "a matrix of %d has no rows of %d", n.Width, x.Width)
	rows := make([]*Node, n.Width/x.Width)
	if n.Level == Fixed {
		return n.Graph.intern(Node{Op: MatVec, Width: len(rows), Args: []*Node{n, x}})
	}
	for i := range rows {
		rows[i] = n.Slice(i*x.Width, (i+1)*x.Width).Mul(x).Sum()
	}
	return Join(rows...)
}

// MatTVec returns nᵀ x, for a matrix n with one row for each element of x.
func (n *Node) MatTVec(x *Node) *Node {
	require(n.Width%x.Width == 0, "a matrix of %d has no %d rows", n.Width, x.Width)
	width := n.Width / x.Width
	if n.Level == Fixed {
		return n.Graph.intern(Node{Op: MatTVec, Width: width, Args: []*Node{n, x}})
	}
	sum := n.Graph.Zeros(width)
	for i, element := range x.Elements() {
		sum = sum.Add(n.Slice(i*width, (i+1)*width).Mul(element))
	}
	return sum
}

// Outer returns the matrix n yᵀ.
func (n *Node) Outer(y *Node) *Node {
	return n.Graph.intern(Node{Op: Outer, Width: n.Width * y.Width, Args: []*Node{n, y}})
}

func require(ok bool, format string, sizes ...int) {
	if ok {
		return
	}
	values := make([]any, len(sizes))
	for i, size := range sizes {
		values[i] = size
	}
	panic("graph: " + fmt.Sprintf(format, values...))
}
