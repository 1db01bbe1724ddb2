package flow

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/driftline/driftline/internal/optimize"
	"github.com/driftline/driftline/internal/squares"
)

// checkLevenbergSize refuses a Jacobian and two Gram matrices of more than 4 GB.
func checkLevenbergSize(params, residuals int) error {
	const most = 4e9
	side := float64(min(params, residuals))
	if bytes := 8 * (float64(params)*float64(residuals) + 2*side*side); bytes > most {
		return Mistake{"optimizer", fmt.Sprintf("Levenberg-Marquardt would need %.3g GB for %d weights and %d residuals", bytes/1e9, params, residuals),
			fmt.Sprintf(`The limit is %g GB. Use a smaller model, or the optimizer "auto", "lbfgs" or "adam".`, most/1e9)}
	}
	return nil
}

// mostSteps bounds Levenberg-Marquardt unless the settings do.
const mostSteps = 500

// mostJacobian bounds the entries of a Jacobian that the trainer chooses by itself, to about 320 MB.
const mostJacobian = 4e7

// Cycle is the name of the recipe for one periodic path.
const Cycle = "cycle"

// A Recipe is the method that the trainer has chosen.
type Recipe struct {
	Name   string
	Method optimize.Method
	Steps  int // at most; the method may stop sooner
	// Weights brings the model's trained weights up to date with the method, and returns them.
	Weights func() []float64
}

// Levenberg returns the plain Levenberg-Marquardt method on all the data.
func (p *Problem) Levenberg() (Recipe, error) {
	blocks, _ := p.blocks(p.runs)
	if err := checkLevenbergSize(p.Model.trained, squares.Count(blocks)); err != nil {
		return Recipe{}, err
	}
	method := p.levenberg(squares.NewJacobian(blocks, p.Model.trained, 0, p.pool))
	return Recipe{Name: "levenberg", Method: method, Steps: mostSteps, Weights: p.Model.Trained}, nil
}

func (p *Problem) levenberg(problem optimize.Squares) *optimize.Levenberg {
	l := optimize.NewLevenberg(problem, p.Model.Trained(), p.pool)
	if e := p.Model.Equations; e != nil {
		l.Scale(e.Raw.Offset, e.Raw.Size())
	}
	return l
}

// LeastSquares returns the best recipe that rests on Levenberg-Marquardt. There is none if the model is
// too large for that. Steps is 0 if the recipe may choose when to stop.
func (p *Problem) LeastSquares(steps int) (recipe Recipe, ok bool) {
	const (
		mostSide    = 3000
		fewestSteps = 200
		work        = 6e12 // of all the Gram matrices together
	)
	if c := p.cycle(cmp.Or(steps, cycleSteps)); c != nil {
		return Recipe{Name: Cycle, Method: c, Steps: cycleSteps, Weights: c.weights}, true
	}
	blocks, _ := p.blocks(p.runs)
	params, residuals, runs := p.Model.trained, squares.Count(blocks), p.runs
	// Each residual also has a row of a carrier's weights.
	most := mostJacobian / (params + carriedWindows*p.working.Width)
	if residuals > most && params <= mostSide {
		runs = thin(runs, float64(most)/float64(residuals), p.Horizon)
		blocks, _ = p.blocks(runs)
		residuals = squares.Count(blocks)
	}
	side := min(params, residuals)
	if residuals > most+most/4 || side > mostSide {
		return recipe, false
	}
	recipe = Recipe{Name: "levenberg", Weights: p.Model.Trained, Steps: max(min(int(work/(float64(side)*float64(params)*float64(residuals))), mostSteps), fewestSteps)}
	warmSteps := min(20, cmp.Or(steps, mostSteps)/4)
	switch {
	case p.System == nil:
		recipe.Method = p.guided(runs, steps)
	case p.System.Networks == nil:
		jacobian := squares.NewJacobian(blocks, params, 0, p.pool)
		recipe.Method = p.warmStart(runs, warmSteps, p.levenberg(jacobian), jacobian)
	default:
		g := p.guided(runs, steps)
		recipe.Method = p.warmStart(runs, warmSteps/4, g, g.Jacobian)
	}
	return recipe, true
}

// stalled reports whether the last losses are no lower than a part of those before them.
func stalled(losses []float64, last int, part float64) bool {
	before := len(losses) - last
	return before > 0 && slices.Min(losses[before:]) > part*slices.Min(losses[:before])
}

// thin keeps about a part of the legs, in pieces from all over the data.
func thin(runs []run, part float64, horizon int) (kept []run) {
	legs := 0
	for _, r := range runs {
		legs += len(r)
	}
	length := max(min(int(part*float64(legs))/8, 500), 2*horizon)
	var pieces []run
	for _, r := range runs {
		for ; len(r) > 0; r = r[min(length, len(r)):] {
			pieces = append(pieces, r[:min(length, len(r))])
		}
	}
	for _, i := range scatter(max(int(part*float64(len(pieces))), 1), len(pieces)) {
		kept = append(kept, pieces[i])
	}
	return kept
}
