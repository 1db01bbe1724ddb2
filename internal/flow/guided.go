package flow

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/optimize"
	"github.com/driftline/driftline/internal/squares"
)

// guided is Levenberg-Marquardt for a network, in two parts. The trial leaves some windows out. By their
// loss it picks the best of a few starts, and ends training if what is left to learn is noise. Then all
// windows count, with carried errors.
type guided struct {
	*squares.Jacobian
	problem     *Problem
	method      *optimize.Levenberg
	values      []float64
	race, trial int   // the steps at which the starts have been tried, and at which the trial ends
	heldOut     []int // positions among the residuals; nil if there is nothing to choose
	places      [][]place
	carrier     *carrier
	step        int

	best                  []float64 // the weights with the lowest held-out loss
	bestLoss, bestDamping float64
	bestStep              int
	losses                []float64 // of the windows alone, before each step
}

// heat is how many steps each start gets. By then most have found their valley.
const heat = 25

// smoothings has one number for each start. Exact data favour sharp networks, and noisy data smooth ones.
var smoothings = [...]float64{1, 3, 1.25}

func (p *Problem) guided(runs []run, steps int) *guided {
	const (
		trialSteps  = 40
		heldOutPart = 8
		fewest      = 4 * heldOutPart
	)
	blocks, places := p.blocks(runs)
	g := &guided{problem: p, places: places, values: p.Model.Trained(), trial: trialSteps, bestLoss: math.Inf(1)}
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
			for element := range g.Width(windows[i].group) {
				g.heldOut = append(g.heldOut, g.Position(windows[i].group, windows[i].sample, element))
			}
		}
		if p.System == nil {
			g.race, g.trial = len(smoothings)*heat, (len(smoothings)-1)*heat+trialSteps
		}
	}
	g.method, g.best = p.levenberg(g), slices.Clone(g.values)
	return g
}

// Step implements optimize.Method.
func (g *guided) Step(step int) (float64, bool, error) {
	const (
		exact        = 1e-6 // a held-out loss, in working units, below which noise does no harm
		patience     = 14
		longestTrial = 150
	)
	if step > 0 && step <= g.race && step%heat == 0 {
		g.restart(step)
	}
	_, stuck, err := g.method.Step(step)
	loss := g.losses[step]
	if step >= g.trial {
		return loss, stuck || g.converged(), err
	}
	if g.heldOut == nil || step < g.race || g.bestLoss < exact {
		return loss, false, err
	}
	switch improving := !stuck && step < g.bestStep+patience; {
	case improving && step+1 < longestTrial:
		g.trial = max(g.trial, step+2)
	case g.looksLikeNoise():
		copy(g.values, g.best)
		return loss, true, err
	}
	return loss, false, err
}

// restart begins the next heat, or after the last returns to the best weights of all.
func (g *guided) restart(step int) {
	damping := 0.0
	if step < g.race {
		copy(g.values, newModel(g.problem.Model.Structure, g.problem.key.Derive("weights", step).Rand(), smoothings[step/heat]).Trained())
	} else {
		copy(g.values, g.best)
		g.bestStep, damping = step, g.bestDamping
	}
	g.method.Damping = damping
}

// looksLikeNoise reports whether the best weights' residuals jump from each window to the next. Those of a
// model that merely falls short change smoothly along a path.
func (g *guided) looksLikeNoise() bool {
	const smooth = 0.3
	residuals := g.Jacobian.Residuals(g.best)
	var together, alone float64
	for _, places := range g.places {
		for i, next := range places[1:] {
			for element := range min(g.Width(places[i].group), g.Width(next.group)) {
				a, b := residuals[g.Position(places[i].group, places[i].sample, element)], residuals[g.Position(next.group, next.sample, element)]
				together, alone = together+a*b, alone+(a*a+b*b)/2
			}
		}
	}
	return together <= smooth*alone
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
		checked := 0.0
		for _, i := range g.heldOut {
			checked += residuals[i] * residuals[i] / float64(len(g.heldOut))
		}
		if checked < g.bestLoss {
			g.bestLoss, g.bestStep, g.bestDamping = checked, step, g.method.Damping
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
	g.losses = append(g.losses, floats.Dot(residuals, residuals)/float64(counted))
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
	optimize.KeepNumber(s, &g.bestDamping)
	optimize.KeepNumber(s, &g.trial)
	optimize.KeepNumber(s, &g.bestStep)
	optimize.KeepGrowing(s, &g.losses)
}
