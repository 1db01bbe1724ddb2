package flow

import (
	"fmt"
	"math"
	"slices"
)

// A Clock relates time to applications of Φ.
type Clock struct {
	Start    float64 `json:"start"`    // the first time of the training data
	Step     float64 `json:"step"`     // the time of one application
	Substeps int     `json:"substeps"` // how many make the usual step of the data
	// Continuous says that the model also takes parts of a step, and so reaches any time.
	Continuous bool `json:"continuous,omitzero"`
}

const (
	// longestGap is the most usual steps between two rows that training still joins.
	longestGap = 8
	// gridTolerance, in steps, lets times that were rounded for printing still lie on a grid.
	gridTolerance = 1e-3
	// mostApplications bounds the applications of Φ in one prediction.
	mostApplications = 1e9
)

// usualStep returns the step of the grid that the intervals lie on, or if there is none their median.
func usualStep(intervals []float64) (step float64, onGrid bool) {
	sorted := slices.Sorted(slices.Values(intervals))
	shortest, median := sorted[0], sorted[(len(sorted)-1)/2]
	if median > (longestGap/2+0.5)*shortest {
		return median, false
	}
	var time, steps float64
	step = shortest
	for _, interval := range sorted {
		count := math.Round(interval / step)
		if count > longestGap {
			break
		}
		if math.Abs(interval/step-count) > gridTolerance {
			return median, false
		}
		time, steps = time+interval, steps+count
		step = time / steps
	}
	return step, true
}

// A span is a stretch of time as whole steps, and then one step of the length last unless that is 0.
type span struct {
	whole    int
	last     float64
	backward bool
}

func (s span) steps() int {
	if s.last > 0 {
		return s.whole + 1
	}
	return s.whole
}

// tau returns the length of step i, which is 0 past the end.
func (s span) tau(i int) float64 {
	switch {
	case i < s.whole:
		return 1
	case i == s.whole:
		return s.last
	}
	return 0
}

// span keeps a last step between half a step and one and a half, where training has seen most.
func (c Clock) span(from, to float64) (span, error) {
	exact := math.Abs(to-from) / c.Step
	if exact > mostApplications {
		return span{}, fmt.Errorf("t = %g is %.3g steps of the model from t = %g, and the limit is %.0e", to, exact, from, mostApplications)
	}
	s := span{whole: int(math.Round(exact)), backward: to < from}
	miss, rounding := math.Abs(exact-float64(s.whole)), 1e-12*max(math.Abs(from), math.Abs(to))/c.Step
	switch {
	case c.Continuous && miss > rounding:
		s.whole = max(s.whole-1, 0)
		s.last = exact - float64(s.whole)
	case miss > gridTolerance*float64(c.Substeps)+rounding:
		before := from + math.Floor((to-from)/c.Step)*c.Step
		return s, fmt.Errorf("the model takes steps of %.10g from t = %.10g, so it cannot reach t = %.10g; the nearest times are %.10g and %.10g. "+
			"Ask for those, or train with more substeps", c.Step, from, to, before, before+c.Step)
	}
	return s, nil
}
