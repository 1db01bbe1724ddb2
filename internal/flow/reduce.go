package flow

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/driftline/driftline/formats"
)

// reduce makes principal components the working coordinates, if the settings ask for that. Left to itself,
// it reduces wide data where that changes the meaning of no setting.
func (p *Problem) reduce(s *Structure, f *frame, states formats.Vectors) error {
	const wide = 8
	t, n := s.Transform, s.Symplectic
	free := t == nil && n == nil || s.hasAutoencoder() || s.IsPNN() && t.Split == 0 && n.Latent == 0
	if s.Components == 0 && (p.Plain || s.System != nil || s.Width() <= wide || !free) {
		return nil
	}
	components, err := principalComponents(states)
	if err != nil {
		return err
	}
	most := len(components.variances)
	if s.Components > most {
		return Mistake{"components", fmt.Sprintf("The data give only %d components", most), "Ask for fewer."}
	}
	if s.Components == 0 {
		count := components.needed()
		for _, block := range []*Network{t, n} {
			if block != nil {
				count = max(count, block.Latent)
			}
		}
		count = min(count+count%2, most)
		if count > s.Width()/2 || s.Pixels == 0 && components.slights(count, f.scale) {
			return nil
		}
		s.Components = count
	}
	// One scale for all keeps the loss the squared error of the data.
	fill(f.scale, math.Sqrt(components.variances[0]))
	f.directions = &components.directions
	return nil
}

// slights reports whether the first components miss much of some column, as they do if its unit is large.
func (p *principal) slights(count int, std []float64) bool {
	const lost = 1e-3
	for i, spread := range std {
		missed := 0.0
		for k := count; k < len(p.variances); k++ {
			missed += p.variances[k] * p.directions.At(i, k) * p.directions.At(i, k)
		}
		if missed > lost*spread*spread {
			return true
		}
	}
	return false
}

// principal holds principal components, largest first.
type principal struct {
	directions mat.Dense // a column for each
	variances  []float64
}

// principalComponents decomposes as many of the rows as a few seconds allow.
func principalComponents(states formats.Vectors) (*principal, error) {
	const work = 2e9 // the smaller side squared, times the larger
	width := float64(states.Width)
	if most := int(max(work/(width*width), math.Sqrt(work/width))); states.Len() > most {
		states = states.Take(scatter(most, states.Len())).(formats.Vectors)
	}
	var pc stat.PC
	if !pc.PrincipalComponents(mat.NewDense(states.Len(), states.Width, states.Data), nil) {
		return nil, errors.New("the principal components of the data cannot be computed; check the data for extreme values")
	}
	p := &principal{variances: pc.VarsTo(nil)}
	pc.VectorsTo(&p.directions)
	return p, nil
}

// needed returns how many components hold all but a millionth of the variance.
func (p *principal) needed() int {
	const lost = 1e-6
	count, total := len(p.variances), floats.Sum(p.variances)
	for tail := 0.0; count > 1 && tail+p.variances[count-1] <= lost*total; count-- {
		tail += p.variances[count-1]
	}
	return count
}

// scatter returns about count numbers below n, in order. They are spread evenly, but by the golden
// ratio, so that they fall in step with no period.
func scatter(count, n int) []int {
	picked := make([]int, count)
	for i := range picked {
		picked[i] = int(math.Mod(float64(i)*math.Phi, 1) * float64(n))
	}
	slices.Sort(picked)
	return slices.Compact(picked)
}
