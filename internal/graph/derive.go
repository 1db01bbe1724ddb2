package graph

import (
	"cmp"
	"slices"
)

// A Term is one addend of a cotangent. It covers the elements from Offset on.
type Term struct {
	Offset int
	Value  *Node
}

// Grad returns the derivatives of the scalar y by each of wrt, for each sample.
func Grad(y *Node, wrt ...*Node) []*Node {
	return VJP([]*Node{y}, []*Node{y.Graph.Constant(1)}, wrt)
}

// VJP returns, for each of wrt, the sum over the outputs of seed times Jacobian. It takes the nodes
// of wrt as independent, whatever they were computed from.
func VJP(outputs, seeds, wrt []*Node) []*Node {
	cotangents := make([]*Node, len(wrt))
	for i, terms := range Terms(outputs, seeds, wrt) {
		cotangents[i] = Total(wrt[i], terms)
	}
	return cotangents
}

// Terms is VJP before its last additions, which an engine can merge with its sum over the samples.
func Terms(outputs, seeds, wrt []*Node) [][]Term {
	leaf := make(map[*Node]bool, len(wrt))
	for _, n := range wrt {
		leaf[n] = true
	}
	order := Sorted(outputs, func(n *Node) bool { return leaf[n] || n.Op == Detach })
	depends := make(map[*Node]bool, len(order))
	for _, n := range order {
		depends[n] = leaf[n] || n.Op != Detach && slices.ContainsFunc(n.Args, func(a *Node) bool { return depends[a] })
	}
	terms := map[*Node][]Term{}
	add := func(n *Node, offset int, value *Node) {
		if !value.Is(0) {
			terms[n] = append(terms[n], Term{offset, value})
		}
	}
	for i, output := range outputs {
		add(output, 0, seeds[i].Repeat(output.Width))
	}
	for _, y := range slices.Backward(order) {
		if leaf[y] || !depends[y] || len(terms[y]) == 0 {
			continue
		}
		g, offset := Total(y, terms[y]), 0
		for i, arg := range y.Args {
			switch {
			case !depends[arg]:
			case y.Op == Slice:
				add(arg, y.Offset, g)
			case y.Op == Concat:
				add(arg, 0, g.Slice(offset, offset+arg.Width))
			case rules[y.Op] != nil:
				add(arg, 0, pull(y, g, i))
			}
			offset += arg.Width
		}
	}
	result := make([][]Term, len(wrt))
	for i, n := range wrt {
		result[i] = terms[n]
	}
	return result
}

// pull applies y's rule inside any gate around g. In x > 0 ? sqrt(x) : 0 the branch not taken then
// adds 0, where a product of 0 and its slope would be NaN.
func pull(y, g *Node, i int) *Node {
	if condition, open, inner := gated(g); inner != nil && y.Op.Elementwise() {
		return gate(condition, open, pull(y, inner, i))
	}
	return rules[y.Op](y, g, i)
}

// gated takes apart the result of gate; inner is nil for any other node.
func gated(g *Node) (condition *Node, open bool, inner *Node) {
	switch {
	case g.Op == Select && g.Args[2].Is(0):
		return g.Args[0], true, g.Args[1]
	case g.Op == Select && g.Args[1].Is(0):
		return g.Args[0], false, g.Args[2]
	}
	return nil, false, nil
}

// Total adds up the terms of n's cotangent, piece by piece, so that a gap costs no addition of zeros.
func Total(n *Node, terms []Term) *Node {
	cuts := []int{0, n.Width}
	for _, term := range terms {
		cuts = append(cuts, term.Offset, term.Offset+term.Value.Width)
	}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	pieces := make([]*Node, len(cuts)-1)
	for i := range pieces {
		pieces[i] = n.Graph.Zeros(cuts[i+1] - cuts[i])
	}
	for _, term := range terms {
		for i, _ := slices.BinarySearch(cuts, term.Offset); cuts[i] < term.Offset+term.Value.Width; i++ {
			pieces[i] = addGated(pieces[i], term.Value.Slice(cuts[i]-term.Offset, cuts[i+1]-term.Offset))
		}
	}
	return Join(pieces...)
}

// addGated adds inside a gate that both addends have, so that pull still finds it.
func addGated(a, b *Node) *Node {
	conditionA, openA, innerA := gated(a)
	if conditionB, openB, innerB := gated(b); innerA != nil && conditionA == conditionB && openA == openB {
		return gate(conditionA, openA, addGated(innerA, innerB))
	}
	return a.Add(b)
}

// Sorted returns the nodes that the roots are computed from, arguments first. It does not look behind
// the nodes for which stop, if not nil, is true.
func Sorted(roots []*Node, stop func(*Node) bool) []*Node {
	seen := map[*Node]bool{}
	var nodes []*Node
	for pending := slices.Clone(roots); len(pending) > 0; {
		n := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if seen[n] {
			continue
		}
		seen[n], nodes = true, append(nodes, n)
		if stop == nil || !stop(n) {
			pending = append(pending, n.Args...)
		}
	}
	slices.SortFunc(nodes, func(a, b *Node) int { return cmp.Compare(a.ID, b.ID) })
	return nodes
}
