package simulate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/dynamics"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/runner/stage"
)

func (s *simulate) Validate() []stage.Problem {
	var problems stage.Problems
	state, isFlock := s.System.State, s.System.Alignment != nil
	needs := fmt.Sprintf("The system's state has %d: %s.", len(state), strings.Join(state, ", "))
	formulas := func(attribute string, exprs []*formula.Expr, known ...string) {
		if exprs != nil && len(exprs) != len(state) {
			problems.Add(attribute, "Wrong number of formulas", fmt.Sprintf("There are %d, and each coordinate needs one. %s", len(exprs), needs))
		}
		for _, name := range formula.Variables(exprs...) {
			if !slices.Contains(known, name) {
				problems.Add(attribute, fmt.Sprintf("Unknown name %q", name), fmt.Sprintf("Here a formula may read %s.%s", strings.Join(known, ", "), formula.Suggest(name, known)))
			}
		}
	}
	formulas("initial", s.Initial, ensemble.IDColumn, formula.Time)
	formulas("velocity", s.Velocity, append([]string{ensemble.IDColumn, formula.Time}, state...)...)

	if len(s.System.Unknowns)+len(s.System.Networks) > 0 {
		problems.Add("system", "A system with unknowns", "Only known equations can be simulated. Put numbers in their place, or train the system and use predict.")
	}
	switch wrong := slices.IndexFunc(s.From, func(point []float64) bool { return len(point) != len(state) }); {
	case s.Initial == nil && len(s.From) == 0:
		problems.Add("", "No starting points", "Give initial, a formula for each coordinate, or from, a list of points.")
	case s.Initial != nil && s.From != nil:
		problems.Add("from", "Two kinds of start", "Give initial or from, not both.")
	case s.From != nil && s.Paths != 0:
		problems.Add("paths", "Paths beside from", "Each point of from starts one path. For many paths from one point, write it as initial.")
	case wrong >= 0:
		problems.Add("from", "Wrong number of coordinates", fmt.Sprintf("Point %d has %d. %s", wrong+1, len(s.From[wrong]), needs))
	}
	if isFlock && s.Velocity == nil {
		problems.Add("", "No starting velocities", "A flock needs velocity, a formula for each coordinate.")
	} else if !isFlock && s.Velocity != nil {
		problems.Add("velocity", "Velocity without a flock", "Only a system with alignment takes it. Otherwise make the velocities part of the state.")
	}
	if s.Method != "auto" && (isFlock || s.System.Diffusion != nil) {
		problems.Add("method", "A method for ODEs", "Leave it out for an SDE or a flock.")
	}
	updates := len(state)
	if isFlock {
		updates *= s.paths()
	}
	if err := ensemble.CheckTimes(s.Times, s.T0); err != nil {
		problems.Add("times", "Times out of order", formula.Sentence(err))
	} else if err := ensemble.CheckSize(s.paths(), len(s.Times), len(state)); err != nil {
		problems.Add("paths", "Too large a table", formula.Sentence(err))
	} else if err := dynamics.CheckWork(s.paths(), updates, s.legs()); err != nil {
		problems.Add("dt", "Too many steps", formula.Sentence(err))
	}
	return problems
}
