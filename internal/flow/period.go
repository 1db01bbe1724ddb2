package flow

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/driftline/driftline/formats"
)

// A series is the states of one path, at times counted in usual steps from the first.
type series struct {
	states formats.Vectors
	ticks  []float64
}

// frequency returns the laps per tick of a periodic series, and 0 for any other. The right frequency
// folds the laps onto one curve, on which each state lies between its neighbours at least as well as it
// does in time. The peaks of the spectrum say where to look.
func (s series) frequency() float64 {
	const (
		fewest, most = 16, 4096 // states
		fewestLaps   = 1.05
		coarse, fine = 32, 4 // trials on each side
		slack        = 1.1
	)
	if len(s.ticks) > most {
		s = series{s.states.Slice(0, most).(formats.Vectors), s.ticks[:most]}
	}
	if len(s.ticks) < fewest || s.ticks[len(s.ticks)-1] > longestGap*most {
		return 0
	}
	length := s.ticks[len(s.ticks)-1]
	found, lowest := 0.0, math.Inf(1)
	for _, guess := range s.guesses() {
		least := math.Inf(1)
		for level, reach, trials := 0, 1/length, coarse; level < 6; level, reach, trials = level+1, reach/float64(trials), fine {
			centre := guess
			for i := -trials; i <= trials; i++ {
				if f := centre + reach*float64(i)/float64(trials); f*length >= fewestLaps && f < 0.5 {
					if roughness := s.roughness(f); roughness < least {
						guess, least = f, roughness
					}
				}
			}
		}
		if least < lowest {
			found, lowest = guess, least
		}
	}
	_, std := moments(s.states)
	variance := 0.0
	for _, spread := range std {
		variance += spread * spread
	}
	if lowest > min(slack*s.roughness(0), variance/4) {
		return 0
	}
	return found
}

// guesses returns the strongest frequencies, and those that they could be harmonics of.
func (s series) guesses() (frequencies []float64) {
	const peaks, harmonics, padding = 4, 3, 4
	size := 1
	for float64(size) <= padding*s.ticks[len(s.ticks)-1] {
		size *= 2
	}
	fft, signal, power := fourier.NewFFT(size), make([]float64, size), make([]float64, size/2+1)
	mean, _ := moments(s.states)
	for i := range mean {
		for row, tick := range s.ticks {
			signal[int(math.Round(tick))] = s.states.Row(row)[i] - mean[i]
		}
		for k, c := range fft.Coefficients(nil, signal) {
			power[k] += real(c)*real(c) + imag(c)*imag(c)
		}
	}
	var tops []int
	for k := 1; k < size/2; k++ {
		if power[k] > power[k-1] && power[k] >= power[k+1] {
			tops = append(tops, k)
		}
	}
	slices.SortStableFunc(tops, func(a, b int) int { return cmp.Compare(power[b], power[a]) })
	for _, k := range tops[:min(peaks, len(tops))] {
		for h := range harmonics {
			frequencies = append(frequencies, float64(k)/float64(size*(h+1)))
		}
	}
	return frequencies
}

// roughness is the mean square distance of a state from the line between its neighbours in phase, or for
// frequency 0 in time.
func (s series) roughness(frequency float64) float64 {
	type point struct {
		phase float64
		row   int
	}
	points := make([]point, len(s.ticks), len(s.ticks)+2)
	for row, tick := range s.ticks {
		if points[row] = (point{tick, row}); frequency > 0 {
			points[row].phase = tick*frequency - math.Floor(tick*frequency)
		}
	}
	if frequency > 0 {
		slices.SortFunc(points, func(a, b point) int { return cmp.Or(cmp.Compare(a.phase, b.phase), a.row-b.row) })
		points = append(points, point{points[0].phase + 1, points[0].row}, point{points[1].phase + 1, points[1].row})
	}
	sum := 0.0
	for i, here := range points[1 : len(points)-1] {
		before, after := points[i], points[i+2]
		part := (here.phase - before.phase) / max(after.phase-before.phase, 1e-300)
		a, b := s.states.Row(before.row), s.states.Row(after.row)
		for k, x := range s.states.Row(here.row) {
			miss := a[k] + part*(b[k]-a[k]) - x
			sum += miss * miss
		}
	}
	return sum / float64(len(points)-2)
}
