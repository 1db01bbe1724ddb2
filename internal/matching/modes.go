package matching

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"

	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/optimize"
)

// modes weighs the residuals of ranked points by how little chance would explain them. Expanded in
// polynomials of the ranks' normal scores, a sample's error in mode k (its mean, spread, skew and so on)
// has a variance near 1/k. The plain distance counts all modes alike, so the noise in the first few drowns
// the detail in the rest.
type modes[T kernel.Float] struct {
	ranks        int
	basis        []T // a row of orthonormal values for each mode that is weighed down
	amounts      []T
	scores, work []float64
	call         kernel.Call[T]
}

const modeCount = 10

func newModes[T kernel.Float](most, lanes int) *modes[T] {
	return &modes[T]{
		basis: make([]T, modeCount*most), amounts: make([]T, modeCount*lanes),
		scores: make([]float64, most), work: make([]float64, 2*most),
	}
}

// fit builds the basis for n ranks by Stieltjes' recurrence, which is short since the scores are symmetric.
func (m *modes[T]) fit(n int) {
	m.ranks = n
	z, current, previous := m.scores[:n], m.work[:n], m.work[n:2*n]
	for i := range n {
		z[i], current[i], previous[i] = mathext.NormalQuantile((float64(i)+0.5)/float64(n)), 1/math.Sqrt(float64(n)), 0
	}
	norm := 0.0
	for k := range modeCount {
		optimize.Convert(m.basis[k*n:][:n], current)
		for i := range n {
			previous[i] = z[i]*current[i] - norm*previous[i]
		}
		norm = math.Sqrt(floats.Dot(previous, previous))
		floats.Scale(1/norm, previous)
		current, previous = previous, current
	}
}

// weigh sets dst to the weighted residuals, which have a row for each rank.
func (m *modes[T]) weigh(dst, residuals []T, lanes int) {
	n := len(residuals) / lanes
	if n < 4*modeCount {
		copy(dst, residuals)
		return
	}
	if n != m.ranks {
		m.fit(n)
	}
	multiply := kernel.Best[T]().MatMul
	m.call = kernel.Call[T]{Dst: engine.Rows(m.amounts, lanes), A: engine.Rows(m.basis, n), B: engine.Rows(residuals, lanes), Rows: modeCount, Cols: lanes, Depth: n}
	multiply(&m.call)
	for i := range m.amounts {
		m.amounts[i] *= T(i/lanes+1)/(modeCount+1) - 1
	}
	m.call = kernel.Call[T]{
		Dst: engine.Rows(dst, lanes), A: kernel.View[T]{Data: m.basis, RowStride: 1, ColStride: n}, B: engine.Rows(m.amounts, lanes),
		C: engine.Rows(residuals, lanes), Rows: n, Cols: lanes, Depth: modeCount,
	}
	multiply(&m.call)
}
