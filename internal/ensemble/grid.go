package ensemble

import (
	"fmt"

	"github.com/driftline/driftline/formats/pages"
)

// MostValues bounds the numbers in a table that a stage makes from nothing: 16 GB of them.
const MostValues = 2e9

// GridValues returns how many numbers a Grid holds.
func GridValues(paths, times, coordinates int) float64 {
	return float64(paths) * float64(times) * float64(coordinates+2)
}

// CheckSize refuses a grid of paths and times with more than MostValues numbers.
func CheckSize(paths, times, coordinates int) error {
	if values := GridValues(paths, times, coordinates); values > MostValues {
		return fmt.Errorf("%d paths at %d times make a table of %.3g numbers, and the limit is %.3g; ask for fewer paths or times", paths, times, values, MostValues)
	}
	return nil
}

// CheckTimes refuses times that do not rise, or that start before the start.
func CheckTimes(times []float64, start float64) error {
	for i, t := range times {
		if i > 0 && (t < times[i-1] || SameTime(t, times[i-1])) {
			return fmt.Errorf("the times must rise, but %g follows %g", t, times[i-1])
		}
		if t < start && !SameTime(t, start) {
			return fmt.Errorf("the time %g is before the start, at t = %g; ask for later times, or start earlier with t0", t, start)
		}
	}
	return nil
}

// Grid returns the ensemble whose columns hold every path at each of the times in turn. If ids is nil,
// the paths are numbered from 0.
func Grid(times []float64, ids []int64, names []string, columns [][]float64) *Ensemble {
	rows := len(columns[0])
	e := &Ensemble{T: pages.Make[float64](rows), ID: pages.Make[int64](rows), Names: names, Coordinates: columns}
	paths := rows / len(times)
	for k, t := range times {
		for path := range paths {
			e.T[k*paths+path], e.ID[k*paths+path] = t, int64(path)
		}
		copy(e.ID[k*paths:], ids)
	}
	return e
}
