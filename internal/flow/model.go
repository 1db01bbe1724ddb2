// Package flow learns the map that carries a state one time step on: a Poisson neural network
// θ⁻¹∘Φ∘θ (Jin, Zhang, Kevrekidis and Karniadakis, arXiv 2012.03133), either of its networks alone, or
// an ODE with unknowns.
//
// A state has three forms: a row of the data, that row in working units, and the latent state that θ
// makes of it.
package flow

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/dynamics"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/network"
)

// Kind is the network.Kind of a flow.
const Kind = "flow"

// The kinds of Transform and of Symplectic.
const (
	NVP         = "nvp"
	VP          = "vp"
	Autoencoder = "autoencoder"

	Gradient         = "g"
	LinearActivation = "la"
	Extended         = "e"
)

// A Structure is all of a model but its weights.
type Structure struct {
	Columns
	Clock Clock `json:"clock"`
	// Components is how many principal components are the working coordinates, or 0 if all the data are.
	Components int             `json:"components,omitzero"`
	Transform  *Network        `json:"transform,omitzero"`
	Symplectic *Network        `json:"symplectic,omitzero"`
	System     *formula.System `json:"system,omitzero"`
}

// A Network holds the sizes of one of the paper's networks, in its terms. Each kind reads only some.
type Network struct {
	Kind      string `json:"kind"`
	Layers    int    `json:"layers"`
	Sublayers int    `json:"sublayers,omitzero"`
	Width     int    `json:"width,omitzero"`
	Split     int    `json:"split,omitzero"`
	Latent    int    `json:"latent,omitzero"`
}

// Dimension returns the number of working coordinates.
func (s Structure) Dimension() int {
	if s.Components > 0 {
		return s.Components
	}
	return s.Width()
}

// IsPNN reports whether the model has both networks, and so latent coordinates of its own.
func (s Structure) IsPNN() bool { return s.Transform != nil && s.Symplectic != nil }

func (s Structure) hasAutoencoder() bool {
	return s.Transform != nil && s.Transform.Kind == Autoencoder
}

// A Model is a structure with its weights.
type Model struct {
	Structure
	Weights network.Weights
	// Equations is nil without a System.
	Equations *dynamics.Equations

	trained int // the weights before the units
	units   units
	chart   chart
	stepper stepper
	latent  int
}

// A chart is θ and its inverse. It may keep the time t in the latent state.
type chart interface {
	encode(x, t *graph.Node) *graph.Node
	decode(z *graph.Node) *graph.Node
}

// A stepper is Φ and its inverse, for tau times the clock's step. With tau 0 they change nothing.
type stepper interface {
	advance(z, tau *graph.Node) *graph.Node
	retreat(z, tau *graph.Node) *graph.Node
}

// A builder adds weights to a model, and draws their starting values.
type builder struct {
	*network.Weights
	rng *rand.Rand
	// smoothing divides the spread of hidden weights.
	smoothing float64
}

// outputSpread is the standard deviation of a module's output weights, which starts it near the identity.
const outputSpread = 0.01

// hiddenSpread is that of hidden weights. It makes sigmoids bend at different places among standardised
// states, and not saturate. On exact data, half of it takes several times the steps to the same loss.
func (b builder) hiddenSpread(inputs int) float64 {
	return min(1.5, 2/math.Sqrt(float64(inputs))) / b.smoothing
}

// newModel returns the untrained model of a structure that check has accepted.
func newModel(s Structure, rng *rand.Rand, smoothing float64) *Model {
	m := &Model{Structure: s, chart: identity{}, latent: s.Dimension()}
	b := builder{&m.Weights, rng, smoothing}
	switch {
	case s.System != nil:
		o := b.equation(s, &m.units)
		m.chart, m.stepper, m.Equations, m.latent = o, o, o.Equations, m.latent+1
	case s.Symplectic == nil:
		m.stepper = b.invertible(*s.Transform, m.latent)
	case s.hasAutoencoder():
		m.chart, m.latent = b.autoencoder(*s.Transform, m.latent), s.Transform.Latent
	case s.Transform != nil:
		m.chart = b.invertible(*s.Transform, m.latent)
	}
	if s.Symplectic != nil {
		m.stepper = b.sympNet(*s.Symplectic, m.latent)
	}
	m.trained = len(m.Weights.Values)
	m.units = addUnits(&m.Weights, s)
	return m
}

// Trained returns the weights that training changes.
func (m *Model) Trained() []float64 { return m.Weights.Values[:m.trained] }

// Table returns the model as a table.
func (m *Model) Table() (*formats.Table, error) { return network.Save(Kind, m.Structure, &m.Weights) }

// Load reverses Table.
func Load(table *formats.Table) (*Model, error) {
	s, err := network.ReadStructure[Structure](Kind, table)
	if err != nil {
		return nil, err
	}
	if !(s.Clock.Step > 0) || s.Clock.Substeps < 1 || s.Pixels < 0 || s.Width() == 0 {
		return nil, errors.New("the model's structure is damaged: it has no time step or no coordinates")
	}
	if err := s.check(); err != nil {
		return nil, fmt.Errorf("the model's structure is damaged: %w", err)
	}
	m := newModel(s, rand.New(rand.NewPCG(0, 0)), 1)
	return m, m.Weights.Load(table)
}

// identity is the chart of a network that stands alone.
type identity struct{}

func (identity) encode(x, _ *graph.Node) *graph.Node { return x }
func (identity) decode(z *graph.Node) *graph.Node    { return z }
