// Package ode integrates ordinary differential equations from many starting points at once. Each path
// has steps of its own, so its result depends neither on the other paths nor on the number of threads.
package ode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/driftline/driftline/internal/parallel"
)

// Columns bounds the number of points that one call gives a Field.
const Columns = groupSize * gaussStages

// groupSize paths advance together, to fill the vector lanes of the field.
const groupSize = 32

// A Field writes the slopes at len(t) points. Both dst and y have a row of len(t) values for each
// coordinate, end to end.
type Field func(dst, t, y []float64)

// A Problem is y' = f(t, y) from a set of starting points.
type Problem struct {
	// NewField returns f for one thread. Calls to it may overlap.
	NewField func() Field
	Start    float64
	Initial  [][]float64 // for each coordinate, its value on each path
	Times    []float64   // in order, and none before Start
	Method   Method
	// Step, if above 0, turns error control off: each gap between times is cut into equal steps of at most Step.
	Step float64
	// Progress, if not nil, is told how many rows of the result are done. Calls to it may overlap.
	Progress func(done, total int)
}

// A Method is a way to take one step.
type Method struct {
	newStepper func(field Field, dimension int) stepper
}

var (
	// GaussLegendre is the symplectic collocation method of order 16. Its steps are chosen to keep paths
	// accurate to 1e-10.
	GaussLegendre = Method{func(field Field, dimension int) stepper { return newGauss(field, dimension, gaussStages) }}
	// DormandPrince is the explicit Runge-Kutta method of order 5 known as RK45, with the error norm and
	// the default tolerances of SciPy. It is not symplectic.
	DormandPrince = Method{newDormand}
)

// A Failure says where a path could not be continued.
type Failure struct {
	Path  int
	Time  float64
	Cause error
}

// The causes of a Failure.
var (
	ErrBlowUp    = errors.New("the solution blows up or leaves the domain of its equations; check them and the starting point")
	ErrLargeStep = errors.New("the solution blows up, or dt is too large for it; lower dt, or leave it out to have the steps chosen")
	ErrStiff     = errors.New("the steps are so short that the rest would take over 100 million; the equations are stiff, singular or switch without end there")
)

func (f *Failure) Error() string {
	return fmt.Sprintf("path %d at t = %.6g: %v", f.Path, f.Time, f.Cause)
}

func (f *Failure) Unwrap() error { return f.Cause }

// Solve returns a column for each coordinate, whose rows are ordered by time and then by path. Of several
// failures it returns the same one for any number of threads.
func Solve(ctx context.Context, pool *parallel.Pool, p Problem) ([][]float64, error) {
	if len(p.Times) == 0 || !slices.IsSorted(p.Times) || !(p.Times[0] >= p.Start) {
		return nil, fmt.Errorf("the times must be in order, from the start at t = %g on", p.Start)
	}
	if p.Step > 0 && (p.Times[len(p.Times)-1]-p.Start)/p.Step > mostSteps {
		return nil, fmt.Errorf("dt = %g would take over 100 million steps; raise it", p.Step)
	}
	s := &solver{Problem: p, paths: len(p.Initial[0]), result: make([][]float64, len(p.Initial))}
	for i := range s.result {
		s.result[i] = make([]float64, len(p.Times)*s.paths)
	}
	failures := make([]error, (s.paths+groupSize-1)/groupSize)
	steppers := make([]stepper, pool.Workers())
	var failed atomic.Int64 // some group that failed; those after it need not finish
	failed.Store(math.MaxInt64)
	pool.Run(len(failures), func(worker, group int) {
		if steppers[worker] == nil {
			steppers[worker] = p.Method.newStepper(p.NewField(), len(p.Initial))
		}
		needless := func() bool { return ctx.Err() != nil || failed.Load() < int64(group) }
		if failures[group] = s.run(steppers[worker], group*groupSize, needless); failures[group] != nil {
			failed.Store(int64(group))
		}
	})
	if err := cmp.Or(ctx.Err(), cmp.Or(failures...)); err != nil {
		return nil, err
	}
	return s.result, nil
}
