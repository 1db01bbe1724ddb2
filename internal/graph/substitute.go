package graph

// Substitute returns the roots with each key of replacements replaced by its value, of the same width.
func Substitute(roots []*Node, replacements map[*Node]*Node) []*Node {
	rebuilt := map[*Node]*Node{}
	lookUp := func(nodes []*Node) []*Node {
		found := make([]*Node, len(nodes))
		for i, n := range nodes {
			found[i] = rebuilt[n]
		}
		return found
	}
	for _, n := range Sorted(roots, func(n *Node) bool { return replacements[n] != nil }) {
		if replacement := replacements[n]; replacement != nil {
			rebuilt[n] = replacement.Repeat(n.Width)
		} else {
			rebuilt[n] = n.with(lookUp(n.Args))
		}
	}
	return lookUp(roots)
}

// with returns n's operation on other arguments.
func (n *Node) with(args []*Node) *Node {
	switch n.Op {
	case Constant, Table, Param, Input:
		return n
	case Detach:
		return args[0].Detach()
	case Repeat:
		return args[0].Repeat(n.Width)
	case Sum:
		return args[0].Sum()
	case Slice:
		return args[0].Slice(n.Offset, n.Offset+n.Width)
	case Concat:
		return Join(args...)
	case MatVec:
		return args[0].MatVec(args[1])
	case MatTVec:
		return args[0].MatTVec(args[1])
	case Outer:
		return args[0].Outer(args[1])
	}
	return Apply(n.Op, args...)
}
