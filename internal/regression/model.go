// Package regression is Generative Ensemble Regression (Yang, Daskalakis and Karniadakis, arXiv
// 2008.01915). A generator draws starting points, the system carries them forward, and training makes
// them match unpaired snapshots.
package regression

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/dynamics"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/flock"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/network"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
	"github.com/driftline/driftline/internal/symbolic"
)

// Kind is the kind of model table that this package writes.
const Kind = "ensemble"

// NoiseName is the name of the learned size of the observation noise.
const NoiseName = "noise"

// A Structure is all that a model is besides its weights.
type Structure struct {
	System *formula.System `json:"system"`
	T0     float64         `json:"t0"`
	Dt     float64         `json:"dt"`
	Heun   bool            `json:"heun"`
	// Plain says that the generator is the paper's bare network. Otherwise it corrects a normal law.
	Plain     bool  `json:"plain"`
	Generator []int `json:"generator"` // hidden widths
	// Points, if not 0, is the number of stored starting points, which take the generator's place.
	Points int `json:"points"`
	// Noise, if not 0, is where the learned size of the observation noise started.
	Noise float64 `json:"noise"`
	// Velocity is the field that moves a flock's members, and nil for any other system.
	Velocity *flock.Velocity `json:"velocity,omitempty"`
}

// A Model is a law of starting points and a system that moves them.
type Model struct {
	Structure
	Weights   network.Weights
	Equations *dynamics.Equations
	// Start has a column of each coordinate of the stored starting points. They are no parameters, and
	// so stay out of Weights.
	Start [][]float64

	shift, stretch network.Tensor // of the normal law; they follow Equations.Raw
	generator      network.MLP
	units          network.Affine
}

func newModel(s Structure) *Model {
	m, system, dim := &Model{Structure: s}, *s.System, len(s.System.State)
	if s.Noise > 0 {
		system.Unknowns = append(slices.Clip(system.Unknowns), formula.Unknown{Name: NoiseName, Start: s.Noise, High: math.Inf(1)})
	}
	if s.Velocity != nil {
		s.Velocity.AddTo(&system)
	}
	m.Equations = dynamics.New(&system, &m.Weights)
	if s.Points > 0 {
		return m
	}
	if !s.Plain {
		m.shift, m.stretch = m.Weights.Add("start.shift", dim, 1), m.Weights.Add("start.stretch", dim, 1)
		m.units = m.Weights.AddAffine("start", dim)
	}
	m.generator = m.Weights.AddMLP("generator", dim, s.Generator, dim, network.Activations["tanh"])
	return m
}

// generate returns the starting point for standard normal z.
func (m *Model) generate(z *graph.Node) *graph.Node {
	if m.Plain {
		return m.generator.Apply(z)
	}
	g := z.Graph
	return m.units.Restore(z.Add(m.generator.Apply(z)).Mul(m.stretch.Node(g).Shift(1)).Add(m.shift.Node(g)))
}

// Draw returns a column of each coordinate of new starting points.
func (m *Model) Draw(ctx context.Context, pool *parallel.Pool, key random.Key, paths int) ([][]float64, error) {
	if m.Points > 0 {
		// Every point is used once before any is used again, which leaves the least sampling error.
		order, columns := key.Rand().Perm(m.Points), make([][]float64, len(m.Start))
		for i, points := range m.Start {
			columns[i] = make([]float64, paths)
			for j := range paths {
				columns[i][j] = points[order[j%m.Points]]
			}
		}
		return columns, nil
	}
	rows := symbolic.OverRows(&formats.Table{})
	rows.Count, rows.Params = paths, m.Weights.Values
	z := make([]*graph.Node, len(m.System.State))
	for i := range z {
		z[i] = rows.Draw(false)
	}
	return rows.Evaluate(ctx, pool, key, m.generate(graph.Join(z...)).Elements()...)
}

// Scheme returns the step that the model was trained with.
func (m *Model) Scheme() dynamics.Scheme {
	return dynamics.Scheme{Equations: m.Equations, Heun: m.Heun}
}

// Unknowns returns the names and the values of the named unknowns.
func (m *Model) Unknowns() ([]string, []float64) {
	names, nodes := m.Equations.Named(graph.New())
	return names, dynamics.Reader(nodes)(m.Weights.Values)
}

// stored returns a copy of the weights with room for the starting points.
func (m *Model) stored() (all network.Weights, points network.Tensor) {
	all = network.Weights{Tensors: slices.Clip(m.Weights.Tensors), Values: slices.Clone(m.Weights.Values)}
	points = all.Add("start.points", len(m.System.State), m.Points)
	return all, points
}

// Table returns the model as a table.
func (m *Model) Table() (*formats.Table, error) {
	all, points := m.stored()
	copy(all.Of(points), slices.Concat(m.Start...))
	return network.Save(Kind, m.Structure, &all)
}

// Load reverses Table.
func Load(table *formats.Table) (*Model, error) {
	s, err := network.ReadStructure[Structure](Kind, table)
	if err != nil {
		return nil, err
	}
	if s.System == nil || !(s.Dt > 0) || !network.Holds(table, s.Generator, s.Points*len(s.System.State)) ||
		(s.Velocity != nil) != (s.System.Alignment != nil) ||
		s.Velocity != nil && (len(s.Velocity.Frame) != len(s.System.State) || !network.Holds(table, s.Velocity.Hidden, 0)) {
		return nil, errors.New("the model is damaged: its structure does not describe its weights")
	}
	m := newModel(s)
	all, points := m.stored()
	if err := all.Load(table); err != nil {
		return nil, err
	}
	copy(m.Weights.Values, all.Values)
	for i := 0; m.Points > 0 && i < points.Rows; i++ {
		m.Start = append(m.Start, engine.Row(engine.Rows(all.Of(points), m.Points), i, m.Points))
	}
	return m, nil
}
