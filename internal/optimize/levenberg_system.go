package optimize

import (
	"gonum.org/v1/gonum/floats"

	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/linalg"
	"github.com/driftline/driftline/internal/parallel"
)

// A dampedSystem finds the step δ that minimises |r(δ)|² + λ|δ|² for a frozen Jacobian J, by the iteration
// δ -= (JJᵀ + λ)⁻¹(J r(δ) + λδ). With fewer residuals than parameters it writes δ = J u, and iterates on u
// with the smaller matrix JᵀJ.
type dampedSystem struct {
	pool     *parallel.Pool
	solver   *linalg.Solver
	jacobian linalg.Matrix
	damping  float64
	step     []float64
	// unknown is δ or u.
	unknown, change []float64
}

func newDampedSystem(params int, pool *parallel.Pool) dampedSystem {
	return dampedSystem{pool: pool, step: make([]float64, params)}
}

func (s *dampedSystem) dual() bool { return s.jacobian.Cols < s.jacobian.Rows }

// linearize returns the sum of the Jacobian's squares.
func (s *dampedSystem) linearize(jacobian kernel.View[float64], residuals int) (trace float64) {
	s.jacobian = linalg.Matrix{View: jacobian, Rows: len(s.step), Cols: residuals}
	m := s.jacobian
	if s.dual() {
		m = m.T()
	}
	if len(s.unknown) != m.Rows {
		s.solver, s.unknown, s.change = linalg.NewSolver(s.pool, m.Rows), make([]float64, m.Rows), make([]float64, m.Rows)
	}
	s.solver.SetGram(m)
	for i := range m.Rows {
		trace += s.solver.Gram(i, i)
	}
	return trace
}

// factor starts again from δ = 0, and reports whether the damping outweighs rounding.
func (s *dampedSystem) factor(damping float64) bool {
	s.damping = damping
	clear(s.unknown)
	return s.solver.Factor(damping)
}

// improve takes the residuals at the last δ, and returns the next.
func (s *dampedSystem) improve(residuals []float64) []float64 {
	if s.dual() {
		copy(s.change, residuals)
	} else {
		s.solver.MulVec(s.change, s.jacobian, residuals)
	}
	floats.AddScaled(s.change, s.damping, s.unknown)
	s.solver.Solve(s.change)
	floats.Sub(s.unknown, s.change)
	if !s.dual() {
		return s.unknown
	}
	s.solver.MulVec(s.step, s.jacobian, s.unknown)
	return s.step
}
