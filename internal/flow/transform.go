package flow

import (
	"fmt"
	"math"
	"slices"

	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/network"
)

// An invertible network is couplings that change the two parts of a state in turn. It serves as a chart,
// or alone as a stepper.
type invertible struct {
	split     int
	couplings []coupling
}

// A coupling is x₁ ⊙ exp s(x₂) + t(x₂). Without s it preserves volume.
type coupling struct {
	t network.MLP
	s *network.MLP
}

func (c coupling) forward(x1, x2, tau *graph.Node) *graph.Node {
	if c.s != nil {
		x1 = x1.Mul(c.s.Apply(x2).Mul(tau).Exp())
	}
	return x1.Add(c.t.Apply(x2).Mul(tau))
}

func (c coupling) inverse(y1, x2, tau *graph.Node) *graph.Node {
	x1 := y1.Sub(c.t.Apply(x2).Mul(tau))
	if c.s != nil {
		x1 = x1.Mul(c.s.Apply(x2).Mul(tau).Neg().Exp())
	}
	return x1
}

func (n *invertible) advance(x, tau *graph.Node) *graph.Node {
	parts := []*graph.Node{x.Slice(0, n.split), x.Slice(n.split, x.Width)}
	for i, c := range n.couplings {
		parts[i%2] = c.forward(parts[i%2], parts[1-i%2], tau)
	}
	return graph.Join(parts...)
}

func (n *invertible) retreat(y, tau *graph.Node) *graph.Node {
	parts := []*graph.Node{y.Slice(0, n.split), y.Slice(n.split, y.Width)}
	for i, c := range slices.Backward(n.couplings) {
		parts[i%2] = c.inverse(parts[i%2], parts[1-i%2], tau)
	}
	return graph.Join(parts...)
}

func (n *invertible) encode(x, _ *graph.Node) *graph.Node { return n.advance(x, x.Graph.Constant(1)) }
func (n *invertible) decode(z *graph.Node) *graph.Node    { return n.retreat(z, z.Graph.Constant(1)) }

func (b builder) invertible(n Network, dimension int) *invertible {
	net, widths := &invertible{split: n.Split}, [2]int{n.Split, dimension - n.Split}
	for i := range n.Layers {
		function := func(name string) network.MLP {
			m := b.dense(fmt.Sprintf("transform.%d.%s", i, name), widths[1-i%2], n.Sublayers, n.Width, widths[i%2])
			b.Draw(m.Last().Weights, b.rng, outputSpread)
			return m
		}
		c := coupling{t: function("t")}
		if n.Kind == NVP {
			c.s = new(function("s"))
		}
		net.couplings = append(net.couplings, c)
	}
	return net
}

// An autoencoder is a chart whose two directions are separate networks.
type autoencoder struct{ encoder, decoder network.MLP }

func (a autoencoder) encode(x, _ *graph.Node) *graph.Node { return a.encoder.Apply(x) }
func (a autoencoder) decode(z *graph.Node) *graph.Node    { return a.decoder.Apply(z) }

func (b builder) autoencoder(n Network, dimension int) autoencoder {
	a := autoencoder{b.dense("encoder", dimension, n.Layers, n.Width, n.Latent), b.dense("decoder", n.Latent, n.Layers, n.Width, dimension)}
	b.Draw(a.encoder.Last().Weights, b.rng, 4/math.Sqrt(float64(a.encoder.Last().Weights.Cols)))
	b.Draw(a.decoder.Last().Weights, b.rng, outputSpread)
	return a
}

// dense adds a fully connected network of sigmoids, and draws its hidden layers.
func (b builder) dense(name string, inputs, layers, width, outputs int) network.MLP {
	m := b.AddMLP(name, inputs, slices.Repeat([]int{width}, layers-1), outputs, (*graph.Node).Sigmoid)
	for _, layer := range m.Layers[:layers-1] {
		// Past a few inputs, the weights shrink so that their sum does not saturate the sigmoid.
		b.Draw(layer.Weights, b.rng, min(hiddenSpread, 2/math.Sqrt(float64(layer.Weights.Cols))))
		b.Draw(layer.Bias, b.rng, hiddenSpread)
	}
	return m
}
