package flow

import (
	"math"
	"slices"

	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/optimize"
	"github.com/driftline/driftline/internal/squares"
)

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

// guided is Levenberg-Marquardt for a network, in two parts. The trial leaves some windows out, and
// ends training if their error shows that the rest is noise. Then all windows count, with carried errors.
type guided struct {
	*squares.Jacobian
	method  *optimize.Levenberg
	values  []float64
	trial   int   // steps
	heldOut []int // positions among the residuals; nil if there is no choosing when to stop
	carrier *carrier
	step    int

	best              []float64 // the weights with the lowest held-out loss
	bestLoss, checked float64   // checked is the held-out loss before the present step
	bestStep          int
	losses            []float64 // of the windows alone, before each step
}

func (p *Problem) guided(runs []run, steps int) *guided {
	const (
		trialSteps  = 60
		heldOutPart = 8
		fewest      = 4 * heldOutPart
	)
	blocks, places := p.blocks(runs)
	g := &guided{values: p.Model.Trained(), trial: trialSteps, bestLoss: math.Inf(1)}
	spare := 0
	if p.carry && !p.Model.hasAutoencoder() {
		spare = carriedWindows * p.working.Width
	}
	g.Jacobian = squares.NewJacobian(blocks, len(g.values), spare, p.pool)
	if spare > 0 {
		g.carrier = newCarrier(p, g.Jacobian, places, squares.Count(blocks))
	}
	if windows := slices.Concat(places...); steps > 0 {
		g.trial = min(g.trial, steps/2)
	} else if len(windows) >= fewest {
		for _, i := range scatter(len(windows)/heldOutPart, len(windows)) {
			for element := range blocks[windows[i].block].Residual.Width {
				g.heldOut = append(g.heldOut, g.Position(windows[i].block, windows[i].sample, element))
			}
		}
	}
	g.method, g.best = p.levenberg(g), slices.Clone(g.values)
	return g
}

// Step implements optimize.Method.
func (g *guided) Step(step int) (float64, bool, error) {
	_, stuck, err := g.method.Step(step)
	loss := g.losses[step]
	if step >= g.trial {
		return loss, stuck || g.converged(), err
	}
	if g.overfits(loss, stuck) {
		copy(g.values, g.best)
		return loss, true, err
	}
	return loss, false, err
}

// overfits reports whether the held-out loss has stopped falling at a level that only noise explains.
func (g *guided) overfits(loss float64, stuck bool) bool {
	const (
		patience = 12
		exact    = 1e-6 // in working units, where the data have variance 1
	)
	return g.heldOut != nil && g.bestLoss > exact && loss < g.bestLoss && (stuck || g.step >= g.bestStep+patience)
}

// converged reports whether further steps would gain little.
func (g *guided) converged() bool {
	const (
		window = 40
		enough = 1e-12
	)
	losses := g.losses[g.trial:]
	return len(losses) > window/2 && losses[len(losses)-1] < enough || len(losses) > 3*window/2 && stalled(losses, window, 0.8)
}

// Linearize implements optimize.Squares.
func (g *guided) Linearize(step int, params []float64) ([]float64, kernel.View[float64]) {
	residuals, jacobian := g.Jacobian.Linearize(step, params)
	g.step = step
	if step < g.trial && g.heldOut != nil {
		g.checked = 0
		for _, i := range g.heldOut {
			g.checked += residuals[i] * residuals[i] / float64(len(g.heldOut))
		}
		if g.checked < g.bestLoss {
			g.bestLoss, g.bestStep = g.checked, step
			copy(g.best, params)
		}
		for row := range params {
			g.leaveOut(engine.Row(jacobian, row, len(residuals)))
		}
	} else if step >= g.trial && g.carrier != nil {
		g.carrier.linearize(step, jacobian)
	}
	all, counted := g.complete(residuals), len(residuals)
	if step < g.trial {
		counted -= len(g.heldOut)
	}
	sum := 0.0
	for _, r := range residuals {
		sum += r * r
	}
	g.losses = append(g.losses, sum/float64(counted))
	return all, jacobian
}

// Residuals implements optimize.Squares.
func (g *guided) Residuals(params []float64) []float64 {
	return g.complete(g.Jacobian.Residuals(params))
}

func (g *guided) complete(residuals []float64) []float64 {
	if g.step < g.trial {
		g.leaveOut(residuals)
	} else if g.carrier != nil {
		return g.carrier.extend(residuals)
	}
	return residuals
}

func (g *guided) leaveOut(row []float64) {
	for _, i := range g.heldOut {
		row[i] = 0
	}
}

// Persist implements optimize.Method.
func (g *guided) Persist(s *optimize.State) {
	g.method.Persist(s)
	optimize.Keep(s, g.best)
	optimize.KeepNumber(s, &g.bestLoss)
	optimize.KeepNumber(s, &g.bestStep)
	optimize.KeepGrowing(s, &g.losses)
}
