package flow

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/network"
)

// units is the fixed map from a row of the data to working coordinates: basis ((row - centre) / scale).
// It is stored with the weights, and enters graphs as constants.
type units struct {
	weights       *network.Weights
	centre, scale network.Tensor
	basis         network.Tensor // orthonormal rows; empty for the identity
}

func addUnits(w *network.Weights, s Structure) units {
	u := units{weights: w, centre: w.Add("units.centre", s.Width(), 1), scale: w.Add("units.scale", s.Width(), 1)}
	if s.Components > 0 {
		u.basis = w.Add("units.basis", s.Components, s.Width())
	}
	floats.AddConst(1, w.Of(u.scale))
	return u
}

func (u units) reduce(row *graph.Node) *graph.Node {
	g := row.Graph
	x := row.Sub(g.Table(u.weights.Of(u.centre))).Div(g.Table(u.weights.Of(u.scale)))
	if u.basis.Size() > 0 {
		x = g.Table(u.weights.Of(u.basis)).MatVec(x)
	}
	return x
}

func (u units) restore(x *graph.Node) *graph.Node {
	g := x.Graph
	if u.basis.Size() > 0 {
		x = g.Table(u.weights.Of(u.basis)).MatTVec(x)
	}
	return x.Mul(g.Table(u.weights.Of(u.scale))).Add(g.Table(u.weights.Of(u.centre)))
}

// A frame is units before there is a model to hold them.
type frame struct {
	centre, scale []float64
	// directions has orthonormal columns, the most important first. It is nil for the identity.
	directions *mat.Dense
}

// standardFrame gives every coordinate unit spread, or all the pixels of a movie together.
func standardFrame(states formats.Vectors, movie bool) frame {
	mean, std := moments(states)
	if movie {
		fill(std, floats.Norm(std, 2)/math.Sqrt(float64(len(std))))
	}
	for i := range std {
		if std[i] <= 1e-12*math.Abs(mean[i]) {
			std[i] = cmp.Or(math.Abs(mean[i]), 1)
		}
	}
	return frame{centre: mean, scale: std}
}

// standardize returns the states, centred and scaled.
func (f frame) standardize(states formats.Vectors) formats.Vectors {
	standard := newRows(states.Len(), states.Width)
	for row := range states.Len() {
		floats.Div(floats.SubTo(standard.Row(row), states.Row(row), f.centre), f.scale)
	}
	return standard
}

func (m *Model) setUnits(f frame) {
	if m.Transform == nil && m.Symplectic != nil {
		equalizeAreas(f.scale[:m.Symplectic.Latent])
	}
	copy(m.Weights.Of(m.units.centre), f.centre)
	copy(m.Weights.Of(m.units.scale), f.scale)
	for k := range m.Components {
		mat.Col(m.Weights.Of(m.units.basis)[m.placeOf(k)*m.Width():][:m.Width()], k, f.directions)
	}
}

// placeOf deals the leading components to p and q in turn, since an oscillation is two of similar size.
func (m *Model) placeOf(component int) int {
	if m.Symplectic == nil || m.hasAutoencoder() || component >= m.Symplectic.Latent {
		return component
	}
	return component/2 + component%2*m.Symplectic.Latent/2
}

// equalizeAreas gives all pairs (p, q) one product of scales. Only then is a map that is symplectic in
// working coordinates also symplectic in the data's.
func equalizeAreas(scale []float64) {
	half, common := len(scale)/2, stat.GeometricMean(scale, nil)
	for i := range half {
		ratio := math.Sqrt(scale[i] / scale[half+i])
		scale[i], scale[half+i] = common*ratio, common/ratio
	}
}

func moments(rows formats.Vectors) (mean, std []float64) {
	mean, std = make([]float64, rows.Width), make([]float64, rows.Width)
	for row := range rows.Len() {
		floats.Add(mean, rows.Row(row))
	}
	floats.Scale(1/float64(rows.Len()), mean)
	for row := range rows.Len() {
		for i, value := range rows.Row(row) {
			std[i] += (value - mean[i]) * (value - mean[i])
		}
	}
	for i := range std {
		std[i] = math.Sqrt(std[i] / float64(rows.Len()))
	}
	return mean, std
}

func fill(values []float64, value float64) {
	for i := range values {
		values[i] = value
	}
}
