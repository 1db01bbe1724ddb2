package flow

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/optimize"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
	"github.com/driftline/driftline/internal/squares"
)

// Settings say what to fit. The trainer chooses every number that is 0.
type Settings struct {
	Transform, Symplectic *Network
	System                *formula.System
	Substeps, Components  int
	Horizon               int
	ReconstructionWeight  float64
	// Plain forbids what the paper does not do and the settings do not ask for.
	Plain bool
}

// A Problem is an untrained model with its training data.
type Problem struct {
	Settings
	Model *Model

	pool    *parallel.Pool
	key     random.Key
	times   []float64
	working formats.Vectors
	paths   []ensemble.Path
	runs    []run
	// carry says that the horizon was left to the trainer.
	carry bool
}

// NewProblem sizes a model for the trajectories. Settings that do not suit them give a Mistake.
func NewProblem(ctx context.Context, pool *parallel.Pool, key random.Key, data *ensemble.Ensemble, settings Settings) (*Problem, error) {
	p := &Problem{Settings: settings, pool: pool, key: key, times: data.T, paths: data.Paths()}
	p.carry, p.Horizon = p.Horizon == 0 && !p.Plain, max(p.Horizon, 1)
	s := Structure{Columns: ColumnsOf(data), Components: p.Components, Transform: p.Transform, Symplectic: p.Symplectic, System: p.System}
	if p.System != nil {
		s.Columns = Columns{Names: p.System.State}
	}
	states, err := s.Read(data)
	if err != nil {
		return nil, Mistake{"data", "The data lack a coordinate of the system", fmt.Sprintf("In the data %v. Make the names agree: a read stage renames columns with names, and so does a map stage that has record = false.", err)}
	}
	if s.Clock, err = p.clock(states); err != nil {
		return nil, err
	}
	f := standardFrame(states, s.Pixels > 0)
	if err := p.reduce(&s, &f, states); err != nil {
		return nil, err
	}
	if s.System == nil && s.Transform == nil && s.Symplectic == nil {
		p.choose(&s, &f, states)
	}
	s.complete()
	if err := s.check(); err != nil {
		return nil, err
	}
	p.Model = newModel(s, key.Derive("weights").Rand(), 1)
	p.Model.setUnits(f)
	reduce := func(row, _ *graph.Node) *graph.Node { return p.Model.units.reduce(row) }
	if p.working, err = mapRows(ctx, pool, nil, reduce, states, nil); err != nil {
		return nil, err
	}
	if err := p.cutRuns(); err != nil {
		return nil, err
	}
	if p.System != nil {
		return p, p.setNetworkUnits(ctx, states)
	}
	return p, nil
}

// eachPair visits the successive rows of every path.
func (p *Problem) eachPair(visit func(from, to int)) {
	for _, path := range p.paths {
		for i, row := range path.Rows[1:] {
			visit(path.Rows[i], row)
		}
	}
}

func (p *Problem) clock(states formats.Vectors) (Clock, error) {
	var intervals []float64
	moves := false
	p.eachPair(func(from, to int) {
		intervals, moves = append(intervals, p.times[to]-p.times[from]), moves || !slices.Equal(states.Row(from), states.Row(to))
	})
	_, std := moments(states)
	switch spread := floats.Sum(std); {
	case p.paths == nil:
		return Clock{}, Mistake{"data", "The rows belong to no paths", "A flow learns from trajectories: give the table an id column. For unpaired snapshots, use train_ensemble."}
	case intervals == nil:
		return Clock{}, Mistake{"data", "No path has two rows", "A flow learns from successive rows of one path."}
	case !moves:
		return Clock{}, Mistake{"data", "No path moves", "A flow needs states that change with time."}
	case spread == 0 || math.IsNaN(spread-spread):
		return Clock{}, Mistake{"data", "The squares of the coordinates are out of range", "Change their units with a map stage."}
	}
	step, onGrid := usualStep(intervals)
	c := Clock{Substeps: cmp.Or(p.Substeps, 1), Continuous: !onGrid}
	if p.System != nil {
		c = Clock{Substeps: cmp.Or(p.Substeps, p.rungeKuttaSteps(states, std, step)), Continuous: true}
	}
	c.Start, c.Step = p.times[0], step/float64(c.Substeps)
	return c, nil
}

// cutRuns cuts the paths at their long gaps.
func (p *Problem) cutRuns() error {
	const mostUnrolled = 2000
	c, longest := p.Model.Clock, 0
	var current run
	p.eachPair(func(from, to int) {
		s, err := c.span(p.times[from], p.times[to])
		if err != nil || s.steps() > longestGap*c.Substeps || s.steps() == 0 {
			return
		}
		if current != nil && current[len(current)-1].to != from {
			p.runs, current = append(p.runs, current), nil
		}
		current, longest = append(current, leg{from, to, s}), max(longest, s.steps())
	})
	if current == nil {
		return Mistake{"data", "The times are too close together for their size", "Subtract the first time from them with a map stage."}
	}
	p.runs = append(p.runs, current)
	if steps := longest * p.Horizon; steps > mostUnrolled {
		return Mistake{"horizon", fmt.Sprintf("A window would take %d steps of the model", steps), fmt.Sprintf("The limit is %d. Lower horizon or substeps.", mostUnrolled)}
	}
	return nil
}

// Objective returns the loss and its gradient by the model's trained weights.
func Objective[T kernel.Float](p *Problem, compile engine.Compiler[T]) optimize.Objective[T] {
	if p.Model.hasAutoencoder() && p.working.Width >= stripWidth {
		return newWideObjective(p, compile)
	}
	blocks, _ := p.blocks(p.runs)
	return squares.NewGradient(blocks, p.Model.trained, compile, p.pool)
}
