package dynamics

import (
	"fmt"
	"math"
)

// A Leg is the equal steps that lead to one of the wanted times. It has none if that is the start.
type Leg struct {
	Start, Step float64
	Count       int
}

// Legs cuts the way from t0 through the rising times into the fewest steps of at most dt that land on each.
func Legs(t0, dt float64, times []float64) []Leg {
	const slack = 1e-6 // steps; keeps 0.3 / 0.01 from counting as more than 30
	legs := make([]Leg, len(times))
	for i, t := range times {
		legs[i].Start = t0
		if t > t0 {
			legs[i].Count = int(min(max(math.Ceil((t-t0)/dt-slack), 1), math.MaxInt32))
			legs[i].Step = (t - t0) / float64(legs[i].Count)
		}
		t0 = t
	}
	return legs
}

// Time returns when step k of the leg begins.
func (l Leg) Time(k int) float64 { return l.Start + float64(k)*l.Step }

// Steps returns the number of steps in all the legs.
func Steps(legs []Leg) (steps int) {
	for _, leg := range legs {
		steps += leg.Count
	}
	return steps
}

// CheckWork refuses a simulation that would run for days. A step of a path takes the given number of updates.
func CheckWork(paths, updates int, legs []Leg) error {
	const mostSteps, mostWork = 1e9, 1e14
	steps := float64(Steps(legs))
	work := steps * float64(paths) * float64(updates)
	if steps > mostSteps || work > mostWork {
		return fmt.Errorf("%d paths would take %.3g steps each and %.3g updates in all, and the limits are %.3g and %.3g; raise dt, or ask for fewer paths or earlier times",
			paths, steps, work, mostSteps, mostWork)
	}
	return nil
}
