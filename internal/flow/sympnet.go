package flow

import (
	"fmt"
	"slices"

	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/network"
)

// A sympNet is a composition of shears of the state (p, q, c). Each adds to p or to q the gradient of a
// function of the other and of c, and so is symplectic for every c.
type sympNet struct {
	half   int // the width of p
	shears []shear
}

type shear struct {
	moves int                                    // 0 for p, the paper's "up", and 1 for q, its "low"
	by    func(other, c *graph.Node) *graph.Node // c is nil if there are only p and q
	// matrix is the A of a linear shear.
	matrix *network.Tensor
}

func (s *sympNet) advance(z, tau *graph.Node) *graph.Node {
	for _, shear := range s.shears {
		z = s.apply(shear, z, tau)
	}
	return z
}

func (s *sympNet) retreat(z, tau *graph.Node) *graph.Node {
	for _, shear := range slices.Backward(s.shears) {
		z = s.apply(shear, z, tau.Neg())
	}
	return z
}

func (s *sympNet) apply(shear shear, z, tau *graph.Node) *graph.Node {
	parts := []*graph.Node{z.Slice(0, s.half), z.Slice(s.half, 2*s.half)}
	var c *graph.Node
	if z.Width > 2*s.half {
		c = z.Slice(2*s.half, z.Width)
		parts = append(parts, c)
	}
	parts[shear.moves] = parts[shear.moves].Add(shear.by(parts[1-shear.moves], c).Mul(tau))
	return graph.Join(parts...)
}

func (b builder) sympNet(n Network, dimension int) *sympNet {
	s := &sympNet{half: n.Latent / 2}
	for layer := range n.Layers {
		name := fmt.Sprintf("symplectic.%d", layer)
		if n.Kind != LinearActivation {
			s.shears = append(s.shears, b.gradientModule(name, layer%2, s.half, dimension-n.Latent, n.Width))
			continue
		}
		if layer > 0 {
			s.shears = append(s.shears, b.activationModule(name, (layer-1)%2, s.half))
		}
		for sublayer := range n.Sublayers {
			moves := (layer*n.Sublayers + sublayer) % 2
			s.shears = append(s.shears, b.linearShear(fmt.Sprintf("%s.%d", name, sublayer), moves, s.half))
		}
		for moves, part := range []string{"p", "q"} {
			bias := b.Add(name+".bias."+part, s.half, 1)
			s.shears = append(s.shears, shear{moves: moves, by: func(x, _ *graph.Node) *graph.Node { return bias.Node(x.Graph) }})
		}
	}
	return s
}

// gradientModule is K₁ᵀ(a ⊙ σ(K₁x + K₂c + b)): the extended module, or without c the gradient module.
func (b builder) gradientModule(name string, moves, half, extra, width int) shear {
	k1, a, bias := b.normal(name+".K", width, half, b.hiddenSpread(half+extra)), b.normal(name+".a", width, 1, outputSpread), b.normal(name+".b", width, 1, b.hiddenSpread(1))
	var k2 network.Tensor
	if extra > 0 {
		k2 = b.normal(name+".K2", width, extra, b.hiddenSpread(half+extra))
	}
	return shear{moves: moves, by: func(x, c *graph.Node) *graph.Node {
		g := x.Graph
		offset := bias.Node(g)
		if c != nil {
			offset = k2.Node(g).MatVec(c).Add(offset)
		}
		return k1.Node(g).MatTVec(a.Node(g).Mul(k1.Node(g).MatVec(x).Add(offset).Sigmoid()))
	}}
}

// linearShear is (A + Aᵀ)x.
func (b builder) linearShear(name string, moves, half int) shear {
	a := b.normal(name+".A", half, half, outputSpread)
	return shear{moves: moves, matrix: &a, by: func(x, _ *graph.Node) *graph.Node {
		return a.Node(x.Graph).MatVec(x).Add(a.Node(x.Graph).MatTVec(x))
	}}
}

// activationModule is a ⊙ σ(x).
func (b builder) activationModule(name string, moves, half int) shear {
	a := b.normal(name+".a", half, 1, outputSpread)
	return shear{moves: moves, by: func(x, _ *graph.Node) *graph.Node { return a.Node(x.Graph).Mul(x.Sigmoid()) }}
}

func (b builder) normal(name string, rows, cols int, std float64) network.Tensor {
	t := b.Add(name, rows, cols)
	b.Draw(t, b.rng, std)
	return t
}
