package ode

import (
	"math"
	"slices"
	"sync/atomic"
)

const (
	epsilon   = 0x1p-52
	mostSteps = 1e8    // on one path
	window    = 10_000 // attempts between two checks of a path's pace
)

// A stepper tries one step on each path, and fills in its trial.
type stepper interface {
	attempt(paths []*path, controlled bool)
}

// A path is one solution on its way.
type path struct {
	index, next int // next is the position of the next time to record
	t           float64
	y, carry    []float64 // the state is y + carry, where carry is what rounding left out of y
	peak        []float64 // the largest size of each coordinate so far
	wish        float64   // the step that error control would take next
	attempts    int       // since windowStart
	windowStart float64

	h        float64 // the step to try
	cornered bool    // h cannot be shortened, so it is taken whatever its error; that is how a jump is crossed
	trial
}

// A trial is the outcome of an attempted step.
type trial struct {
	increment []float64
	excess    float64 // the estimated error over the tolerance; not finite if there is no increment
	factor    float64 // by which h would just meet the tolerance
}

type solver struct {
	Problem
	paths  int
	result [][]float64
	done   atomic.Int64
}

// run takes the group of paths from first on to the last time, unless that becomes needless.
func (s *solver) run(method stepper, first int, needless func() bool) error {
	if needless() {
		return nil
	}
	var active []*path
	for index := first; index < min(first+groupSize, s.paths); index++ {
		active = append(active, s.newPath(index))
	}
	for !needless() {
		recorded := 0
		for _, p := range active {
			recorded += s.record(p)
		}
		if s.Progress != nil && recorded > 0 {
			s.Progress(int(s.done.Add(int64(recorded))), len(s.result[0]))
		}
		if active = slices.DeleteFunc(active, func(p *path) bool { return p.next == len(s.Times) }); len(active) == 0 {
			break
		}
		for _, p := range active {
			s.aim(p)
		}
		method.attempt(active, s.Step == 0)
		for _, p := range active {
			if cause := s.judge(p); cause != nil {
				return &Failure{p.index, p.t, cause}
			}
		}
	}
	return nil
}

func (s *solver) end() float64 { return s.Times[len(s.Times)-1] }

func (s *solver) newPath(index int) *path {
	d := len(s.Initial)
	memory := make([]float64, 4*d)
	p := &path{index: index, t: s.Start, windowStart: s.Start, wish: s.Step, y: memory[:d], carry: memory[d : 2*d], peak: memory[2*d : 3*d]}
	p.increment = memory[3*d:]
	for i, column := range s.Initial {
		p.y[i], p.peak[i] = column[index], math.Abs(column[index])
	}
	if s.Step == 0 {
		p.wish = (s.end() - s.Start) / 64
	}
	return p
}

// record stores the state for each time that the path has reached, and counts them.
func (s *solver) record(p *path) (rows int) {
	for ; p.next < len(s.Times) && s.Times[p.next] == p.t; p.next++ {
		for i, column := range s.result {
			column[p.next*s.paths+p.index] = p.y[i]
		}
		rows++
	}
	return rows
}

// shortest is the step below which time itself is too coarse.
func (s *solver) shortest(p *path) float64 {
	return 4 * epsilon * max(math.Abs(p.t), 1e-6*(s.end()-s.Start))
}

// aim cuts the way to the next time into equal steps. On an even grid all steps are then alike, which a
// symplectic method needs to keep the energy.
func (s *solver) aim(p *path) {
	const slack = 1e-6 // so that rounding adds no step
	p.h = s.Times[p.next] - p.t
	if steps := math.Ceil(p.h/max(p.wish, s.shortest(p)) - slack); steps > 1 {
		p.h = (p.t + p.h/steps) - p.t
	}
	p.cornered = min(p.h, p.wish) <= s.shortest(p)
}

// judge takes or refuses the trial, and chooses the next step.
func (s *solver) judge(p *path) error {
	const safety, leastFactor, mostFactor = 0.9, 0.2, 5
	sound := p.excess < math.Inf(1)
	for i, increment := range p.increment {
		sound = sound && math.Abs(p.y[i]+increment) < math.Inf(1)
	}
	switch {
	case !sound && s.Step > 0:
		return ErrLargeStep
	case !sound && p.cornered:
		return ErrBlowUp
	case !sound:
		p.wish = p.h * leastFactor
	case s.Step > 0:
		p.advance(s.Times[p.next])
		return nil
	case p.excess > 1 && !p.cornered:
		p.wish = p.h * min(max(safety*p.factor, leastFactor), 0.7)
	default:
		wish := p.h * min(max(safety*p.factor, leastFactor), mostFactor)
		if p.advance(s.Times[p.next]); p.t == s.Times[p.next] {
			// A step that was cut short to land says nothing against a longer one.
			if wish < p.h || wish > p.wish {
				p.wish = wish
			}
			return nil
		}
		p.wish = wish
	}
	if p.attempts++; p.attempts == window {
		if (p.t-p.windowStart)*(mostSteps/window) < s.end()-p.t {
			return ErrStiff
		}
		p.attempts, p.windowStart = 0, p.t
	}
	return nil
}

// advance adds the increment by a compensated sum.
func (p *path) advance(target float64) {
	if p.h == target-p.t {
		p.t = target
	} else {
		p.t += p.h
	}
	for i, before := range p.y {
		change := p.increment[i] + p.carry[i]
		p.y[i] += change
		p.carry[i] = change - (p.y[i] - before)
		p.peak[i] = max(p.peak[i], math.Abs(p.y[i]))
	}
}
