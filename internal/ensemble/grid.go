package ensemble

import (
	"fmt"

	"github.com/driftline/driftline/formats/pages"
	"github.com/driftline/driftline/internal/parallel"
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
func Grid(pool *parallel.Pool, times []float64, ids []int64, names []string, columns [][]float64) *Ensemble {
	const block = 1 << 18 // a huge page of each column
	rows := len(columns[0])
	e := &Ensemble{T: pages.Make[float64](rows), ID: pages.Make[int64](rows), Names: names, Coordinates: columns}
	paths := rows / len(times)
	pool.Run((rows+block-1)/block, func(_, task int) {
		k, path := task*block/paths, task*block%paths
		for row := task * block; row < min((task+1)*block, rows); row++ {
			if e.T[row], e.ID[row] = times[k], int64(path); ids != nil {
				e.ID[row] = ids[path]
			}
			if path++; path == paths {
				k, path = k+1, 0
			}
		}
	})
	return e
}
