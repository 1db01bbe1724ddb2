package flow

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/driftline/driftline/formats"
)

// A series is the states of one path, at times counted in usual steps from the first.
type series struct {
	states formats.Vectors
	ticks  []float64
}

// frequency returns the laps per tick of a periodic series, and 0 for any other. The right frequency
// folds the laps onto one curve, on which each state lies between its neighbours at least as well as it
// does in time. Exact says that this curve is also as thin as the states can show, and so is neither
// noisy nor a narrow torus.
func (s series) frequency() (found float64, exact bool) {
	const (
		fewest, most = 16, 4096 // states
		slack        = 1.1
	)
	if len(s.ticks) > most {
		s = series{s.states.Slice(0, most).(formats.Vectors), s.ticks[:most]}
	}
	if len(s.ticks) < fewest || s.length() > longestGap*most {
		return 0, false
	}
	_, std := moments(s.states)
	variance, lowest := floats.Dot(std, std), math.Inf(1)
	rounding := 1e-14 * variance
	for _, guess := range s.guesses() {
		// Half the true frequency folds the laps too, so a weaker guess must do much better.
		if f, roughness := s.smoothestNear(guess); roughness < lowest/2-rounding {
			found, lowest = f, roughness
		}
	}
	inTime := s.roughness(0)
	if lowest > min(slack*inTime, variance/4) {
		return 0, false
	}
	// Where laps overlap, a thin curve is much smoother than the path. So is a torus that nearly closes,
	// folded into tight clusters, but no Fourier series fits that.
	overlap := min(2-2/(found*s.length()), 1)
	return found, lowest < (1-overlap/2)*inTime && s.unexplained(found) < max(lowest/10, 1e-5*variance)
}

func (s series) length() float64 { return s.ticks[len(s.ticks)-1] }

// smoothestNear searches ever finer grids, within one lap of the guess over the whole series.
func (s series) smoothestNear(guess float64) (frequency, least float64) {
	const (
		fewestLaps   = 1.05
		coarse, fine = 32, 4 // trials on each side
	)
	frequency, least = guess, math.Inf(1)
	for level, reach, trials := 0, 1/s.length(), coarse; level < 6; level, reach, trials = level+1, reach/float64(trials), fine {
		centre := frequency
		for i := -trials; i <= trials; i++ {
			if f := centre + reach*float64(i)/float64(trials); f*s.length() >= fewestLaps && f < 0.5 {
				if roughness := s.roughness(f); roughness < least {
					frequency, least = f, roughness
				}
			}
		}
	}
	return frequency, least
}

// guesses returns the strongest frequencies, and those that they could be harmonics of.
func (s series) guesses() (frequencies []float64) {
	const peaks, harmonics, padding = 4, 3, 4
	size := 1
	for float64(size) <= padding*s.length() {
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
		for _, again := range points[:2] {
			points = append(points, point{again.phase + 1, again.row})
		}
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

// unexplained estimates the variance that a Fourier series of the frequency leaves. It has the harmonics
// that the widest gap between phases resolves.
func (s series) unexplained(frequency float64) float64 {
	const mostHarmonics = 100
	count, phases := len(s.ticks), make([]float64, len(s.ticks))
	for row, tick := range s.ticks {
		_, phases[row] = math.Modf(tick * frequency)
	}
	sorted := slices.Sorted(slices.Values(phases))
	gap := sorted[0] + 1 - sorted[count-1]
	for i, phase := range sorted[1:] {
		gap = max(gap, phase-sorted[i])
	}
	waves := mat.NewDense(count, 2*min(int(0.501/gap), count/3, mostHarmonics)+1, nil)
	waves.Apply(func(row, k int, _ float64) float64 {
		return math.Cos(2*math.Pi*phases[row]*float64((k+1)/2) + math.Pi/2*float64(k%2))
	}, waves)
	var svd mat.SVD
	if !svd.Factorize(waves, mat.SVDThin) {
		return math.Inf(1)
	}
	var fit, miss mat.Dense
	states, rank := mat.NewDense(count, s.states.Width, s.states.Data), svd.Rank(1e-3)
	svd.SolveTo(&fit, states, rank)
	miss.Mul(waves, &fit)
	miss.Sub(&miss, states)
	return floats.Dot(miss.RawMatrix().Data, miss.RawMatrix().Data) / float64(count-rank)
}
