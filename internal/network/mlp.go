package network

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/driftline/driftline/internal/graph"
)

// An Activation is the function between two layers.
type Activation func(*graph.Node) *graph.Node

// Activations holds the activations by their names in the language.
var Activations = map[string]Activation{
	"tanh":       (*graph.Node).Tanh,
	"sigmoid":    (*graph.Node).Sigmoid,
	"silu":       func(x *graph.Node) *graph.Node { return x.Mul(x.Sigmoid()) },
	"softplus":   func(x *graph.Node) *graph.Node { return graph.Apply(graph.Softplus, x) },
	"sin":        func(x *graph.Node) *graph.Node { return graph.Apply(graph.Sin, x) },
	"relu":       rectifier(0),
	"leaky_relu": rectifier(0.01),
}

// rectifier multiplies by the slope, which the derivative then reuses.
func rectifier(leak float64) Activation {
	return func(x *graph.Node) *graph.Node {
		g := x.Graph
		return x.Mul(graph.Apply(graph.Max, g.Constant(0).Less(x), g.Constant(leak)))
	}
}

// A Dense is the layer W x + b.
type Dense struct{ Weights, Bias Tensor }

// AddDense appends a layer of zeros.
func (w *Weights) AddDense(name string, inputs, outputs int) Dense {
	return Dense{w.Add(name+".weights", outputs, inputs), w.Add(name+".bias", outputs, 1)}
}

// An MLP is a stack of dense layers with an activation after all but the last.
type MLP struct {
	Layers     []Dense
	Activation Activation
	// Frozen keeps the weights out of every gradient.
	Frozen bool
}

// AddMLP appends a network of zeros.
func (w *Weights) AddMLP(name string, inputs int, hidden []int, outputs int, activation Activation) MLP {
	m := MLP{Activation: activation}
	for i, width := range append(slices.Clip(hidden), outputs) {
		m.Layers, inputs = append(m.Layers, w.AddDense(fmt.Sprintf("%s.%d", name, i), inputs, width)), width
	}
	return m
}

// Apply returns the network's outputs.
func (m MLP) Apply(x *graph.Node) *graph.Node {
	for i, layer := range m.Layers {
		if i > 0 {
			x = m.Activation(x)
		}
		weights, bias := layer.Weights.Node(x.Graph), layer.Bias.Node(x.Graph)
		if m.Frozen {
			weights, bias = weights.Detach(), bias.Detach()
		}
		x = weights.MatVec(x).Add(bias)
	}
	return x
}

// Last returns the output layer.
func (m MLP) Last() Dense { return m.Layers[len(m.Layers)-1] }

// Glorot draws the weights with variance 2 / (inputs + outputs), and leaves the biases alone.
func (w *Weights) Glorot(m MLP, rng *rand.Rand) {
	for _, layer := range m.Layers {
		w.Draw(layer.Weights, rng, math.Sqrt(2/float64(layer.Weights.Rows+layer.Weights.Cols)))
	}
}

// Spread starts a network as the function 0, with hidden units that bend at different places among
// standardised inputs. Glorot's units are all nearly linear there, which wastes the first steps.
func (w *Weights) Spread(m MLP, rng *rand.Rand) {
	for _, layer := range m.Layers[:len(m.Layers)-1] {
		w.Draw(layer.Weights, rng, math.Sqrt(1/float64(layer.Weights.Cols)))
		w.Draw(layer.Bias, rng, 0.5)
	}
	clear(w.Of(m.Last().Weights))
	clear(w.Of(m.Last().Bias))
}
