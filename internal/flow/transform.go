package flow

import (
	"fmt"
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
type autoencoder struct {
	encoder encoder
	decoder network.MLP
}

// An encoder is a dense network whose first matrix is stored transposed. Like the decoder's last, it then
// has one row for each coordinate of the data.
type encoder struct {
	first network.Dense
	rest  *network.MLP // nil if the first layer is the only one
}

func (e encoder) apply(x *graph.Node) *graph.Node {
	return e.finish(e.first.Weights.Node(x.Graph).MatTVec(x))
}

// finish takes over from the first matrix product.
func (e encoder) finish(sum *graph.Node) *graph.Node {
	if sum = sum.Add(e.first.Bias.Node(sum.Graph)); e.rest == nil {
		return sum
	}
	return e.rest.Apply(sum.Sigmoid())
}

// hidden returns the input of a network's last layer.
func hidden(m network.MLP, x *graph.Node) *graph.Node {
	if m.Layers = m.Layers[:len(m.Layers)-1]; len(m.Layers) == 0 {
		return x
	}
	return m.Activation(m.Apply(x))
}

func (a autoencoder) encode(x, _ *graph.Node) *graph.Node { return a.encoder.apply(x) }
func (a autoencoder) decode(z *graph.Node) *graph.Node    { return a.decoder.Apply(z) }

func (b builder) autoencoder(n Network, dimension int) autoencoder {
	a := autoencoder{b.encoder(n, dimension), b.dense("decoder", n.Latent, n.Layers, n.Width, dimension)}
	b.Draw(a.decoder.Last().Weights, b.rng, outputSpread)
	return a
}

func (b builder) encoder(n Network, dimension int) (e encoder) {
	width := n.Width
	if n.Layers == 1 {
		width = n.Latent
	}
	e.first = network.Dense{Weights: b.normal("encoder.first.transposed", dimension, width, b.hiddenSpread(dimension)), Bias: b.normal("encoder.first.bias", width, 1, 1)}
	if n.Layers > 1 {
		e.rest = new(b.dense("encoder.rest", width, n.Layers-1, width, n.Latent))
		b.Draw(e.rest.Last().Weights, b.rng, b.hiddenSpread(width))
	}
	return e
}

// dense adds a fully connected network of sigmoids, and draws its hidden layers.
func (b builder) dense(name string, inputs, layers, width, outputs int) network.MLP {
	m := b.AddMLP(name, inputs, slices.Repeat([]int{width}, layers-1), outputs, (*graph.Node).Sigmoid)
	for _, layer := range m.Layers[:layers-1] {
		b.Draw(layer.Weights, b.rng, b.hiddenSpread(layer.Weights.Cols))
		b.Draw(layer.Bias, b.rng, b.hiddenSpread(1))
	}
	return m
}
