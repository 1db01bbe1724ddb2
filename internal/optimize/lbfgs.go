package optimize

import (
	"math"

	"gonum.org/v1/gonum/floats"
	gonum "gonum.org/v1/gonum/optimize"

	"github.com/driftline/driftline/internal/kernel"
)

// lbfgsMemory is how many steps shape the next direction.
const lbfgsMemory = 30

// LBFGS takes gonum's L-BFGS directions and line search, one search to a step. Its objective must be the
// same function at every step.
type LBFGS[T kernel.Float] struct {
	objective Objective[T]
	params    []T
	// here is the present point, whose X is the caller's values.
	here, trial gonum.Location
	direction   []float64
	length      float64 // of the first trial along it; 0 before there is a direction
	directions  gonum.LBFGS
	search      gonum.Bisection
	// visited is a ring of the last points and their gradients. Gonum keeps its memory to itself, so a
	// resumed run shows it these again.
	visited []float64
	visits  int
}

// NewLBFGS returns a method that changes values in place.
func NewLBFGS[T kernel.Float](objective Objective[T], values []float64) *LBFGS[T] {
	n := len(values)
	return &LBFGS[T]{
		objective: objective, params: kernel.Aligned[T](n), direction: make([]float64, n),
		here:       gonum.Location{X: values, Gradient: make([]float64, n)},
		trial:      gonum.Location{X: make([]float64, n), Gradient: make([]float64, n)},
		directions: gonum.LBFGS{Store: lbfgsMemory}, visited: make([]float64, (lbfgsMemory+1)*2*n),
	}
}

// Step implements Method. It is done when not even the gradient's own direction leads down.
func (l *LBFGS[T]) Step(step int) (float64, bool, error) {
	if l.visits == 0 {
		if l.evaluate(step, &l.here); math.IsInf(l.here.F, 1) {
			return l.here.F, false, ErrDiverged
		}
		l.visit()
	}
	if !l.descend(step) {
		done := l.visits == 1
		l.visits = 0
		return l.here.F, done, nil
	}
	l.here.F = l.trial.F
	copy(l.here.X, l.trial.X)
	copy(l.here.Gradient, l.trial.Gradient)
	l.visit()
	return l.here.F, false, nil
}

// evaluate gives a point outside the objective's domain an infinite loss, from which the search backs off.
func (l *LBFGS[T]) evaluate(step int, at *gonum.Location) {
	Convert(l.params, at.X)
	loss, gradient := l.objective.Gradient(step, l.params)
	Convert(at.Gradient, gradient)
	if at.F = loss; !finite(loss + floats.Sum(at.Gradient)) {
		at.F = math.Inf(1)
	}
}

// descend reports whether it has moved trial to a point that meets the Wolfe conditions.
func (l *LBFGS[T]) descend(step int) bool {
	const mostCalls = 100
	slope := floats.Dot(l.here.Gradient, l.direction)
	if !(slope < 0 && l.length > 0) {
		return false
	}
	length, need := l.length, l.search.Init(l.here.F, slope, l.length)
	for range mostCalls {
		if need == gonum.FuncEvaluation {
			floats.AddScaledTo(l.trial.X, l.here.X, length, l.direction)
			l.evaluate(step, &l.trial)
		}
		var err error
		if need, length, err = l.search.Iterate(l.trial.F, floats.Dot(l.trial.Gradient, l.direction)); err != nil {
			return false
		} else if need == gonum.MajorIteration {
			return true
		}
	}
	return false
}

func (l *LBFGS[T]) visit() {
	x, gradient := l.slot(l.visits)
	copy(x, l.here.X)
	copy(gradient, l.here.Gradient)
	l.aim(&l.here, l.visits == 0)
	l.visits++
}

func (l *LBFGS[T]) slot(visit int) (x, gradient []float64) {
	n := len(l.direction)
	both := l.visited[visit%(lbfgsMemory+1)*2*n:]
	return both[:n], both[n : 2*n]
}

func (l *LBFGS[T]) aim(from *gonum.Location, first bool) {
	if first {
		l.length = l.directions.InitDirection(from, l.direction)
	} else {
		l.length = l.directions.NextDirection(from, l.direction)
	}
}

// Persist implements Method.
func (l *LBFGS[T]) Persist(s *State) {
	Keep(s, l.here.X, l.here.Gradient, l.visited)
	KeepNumber(s, &l.here.F)
	KeepNumber(s, &l.visits)
	if !s.Restoring() {
		return
	}
	first := max(l.visits-lbfgsMemory-1, 0)
	for visit := first; visit < l.visits; visit++ {
		x, gradient := l.slot(visit)
		l.aim(&gonum.Location{X: x, Gradient: gradient}, visit == first)
	}
}
