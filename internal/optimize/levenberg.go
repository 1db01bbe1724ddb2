package optimize

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/parallel"
)

// Squares is a loss that is the mean square of some residuals. Results are valid until the next call.
type Squares interface {
	// Linearize also returns the Jacobian, with a row for each parameter and a column for each residual,
	// which the caller may overwrite. It may change what the residuals are, and how many.
	Linearize(step int, params []float64) (residuals []float64, jacobian kernel.View[float64])
	// Residuals must leave the Jacobian alone.
	Residuals(params []float64) []float64
}

// Levenberg is the Levenberg-Marquardt method. After each damped Gauss-Newton step it solves again with
// the same factor and the new residuals, which bends the step along a curved valley. The first such
// correction is geodesic acceleration, and each costs little beside the Gram matrix.
type Levenberg struct {
	// Damping is that of the next step, which picks one if it is 0.
	Damping float64

	problem     Squares
	values      []float64
	system      dampedSystem
	trial, best []float64
	start       []float64 // the residuals at values

	// Marquardt's scaling, for the parameters from firstScaled on that have one.
	firstScaled int
	scales      []float64
}

// NewLevenberg returns a method that changes values in place.
func NewLevenberg(problem Squares, values []float64, pool *parallel.Pool) *Levenberg {
	n := len(values)
	return &Levenberg{problem: problem, values: values, system: newDampedSystem(n, pool), trial: make([]float64, n), best: make([]float64, n)}
}

// Scale makes the method blind to the units of count parameters from first on. Weights of networks, which
// have none, train better without.
func (l *Levenberg) Scale(first, count int) { l.firstScaled, l.scales = first, make([]float64, count) }

// Step implements Method. It is done when no damping lowers the loss by more than rounding.
func (l *Levenberg) Step(step int) (float64, bool, error) {
	const (
		tries     = 24
		change    = 3 // of the damping, down after a success and up after a failure
		rounding  = 1e-10
		smallest  = 1e-15 // of the damping, beside the Gram matrix's trace
		firstPart = 1e-4
	)
	residuals, jacobian := l.problem.Linearize(step, l.values)
	l.start = append(l.start[:0], residuals...)
	count, before := float64(len(residuals)), floats.Dot(residuals, residuals)
	l.rescale(jacobian)
	trace := l.system.linearize(jacobian, len(residuals))
	if !finite(before + trace) {
		return before / count, false, ErrDiverged
	}
	if l.Damping == 0 {
		l.Damping = firstPart * trace
	}
	l.Damping = min(max(l.Damping, smallest*trace), trace)
	for try := 0; try < tries && trace > 0; try++ {
		if after := l.attempt(); after < before {
			copy(l.values, l.best)
			l.Damping /= change
			return after / count, after > (1-rounding)*before, nil
		}
		l.Damping *= change
	}
	return before / count, true, nil
}

// attempt puts its best point in l.best, and returns the sum of squares there.
func (l *Levenberg) attempt() float64 {
	const (
		corrections = 6
		leastGain   = 0.002
	)
	lowest := math.Inf(1)
	if !l.system.factor(l.Damping) {
		return lowest
	}
	residuals := l.start
	for range 1 + corrections {
		copy(l.trial, l.system.improve(residuals))
		for i, scale := range l.scales {
			l.trial[l.firstScaled+i] /= scale
		}
		floats.Add(l.trial, l.values)
		residuals = l.problem.Residuals(l.trial)
		sum := floats.Dot(residuals, residuals)
		if !(sum < lowest) {
			break
		}
		copy(l.best, l.trial)
		gain := 1 - sum/lowest
		if lowest = sum; gain < leastGain {
			break
		}
	}
	return lowest
}

// rescale divides each scaled parameter's derivatives by the largest root mean square that they have had.
func (l *Levenberg) rescale(jacobian kernel.View[float64]) {
	const tiny = 1e-150
	for i := range l.scales {
		row := jacobian.Data[(l.firstScaled+i)*jacobian.RowStride:][:len(l.start)]
		l.scales[i] = max(l.scales[i], floats.Norm(row, 2)/math.Sqrt(float64(len(row))), tiny)
		floats.Scale(1/l.scales[i], row)
	}
}

// Persist implements Method.
func (l *Levenberg) Persist(s *State) {
	Keep(s, l.values, l.scales)
	KeepNumber(s, &l.Damping)
}
