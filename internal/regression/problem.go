package regression

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/dynamics"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/observation"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
	"github.com/driftline/driftline/internal/symbolic"
)

// A problem is data, a model and a recipe with every choice made.
type problem struct {
	Recipe
	model       *Model
	data        *ensemble.Ensemble
	snapshots   []ensemble.Snapshot
	comparisons []comparison
	chain       observation.Chain
	edge        *formula.Expr // the weight that thins the data near the edge of a mask, or nil
	legs        []dynamics.Leg
	batch       int // of the present phase; the first ones may use less than Batch

	seen   [][]spread // of the data's columns, at each snapshot
	units  [][]spread // in which the loss compares them
	states [][]spread // of the system's coordinates, as well as the data tell
}

func newProblem(ctx context.Context, pool *parallel.Pool, table *formats.Table, system *formula.System, r Recipe, key random.Key) (*problem, error) {
	p := &problem{Recipe: r}
	var err error
	if p.chain, err = observation.ForFit(table.Meta); err != nil {
		return nil, err
	}
	if r.Loss == Auto && len(system.Networks) > 0 && !r.FromData && (!r.LearnNoise || p.chain.Has(observation.Noise)) {
		if table, err = p.softenEdge(ctx, pool, table, key); err != nil {
			return nil, err
		}
	}
	if p.data, err = ensemble.From(table); err != nil {
		return nil, err
	}
	if len(p.data.Names) == 0 {
		return nil, fmt.Errorf("the data have no coordinates; they need a column for some of %s", list(system.State))
	}
	p.snapshots = p.data.Snapshots()
	if p.comparisons, err = compare(p.data, p.snapshots, r.Paired, r.FromData); err != nil {
		return nil, err
	}
	p.seen = spreads(p.data.Coordinates, p.snapshots)
	p.states = p.locate(ctx, pool, table, system.State)
	structure, err := p.complete(system)
	if err != nil {
		return nil, err
	}
	if r.LearnNoise && !p.chain.Has(observation.Noise) {
		p.chain = append(p.chain, observation.Step{Kind: observation.Noise})
	}
	p.model = newModel(structure)
	if _, _, err := p.observer(); err != nil {
		return nil, err
	}
	if r.FromData {
		err = p.storeStart(ctx, pool, table.Slice(0, p.snapshots[0].To))
	}
	return p, err
}

func (p *problem) storeStart(ctx context.Context, pool *parallel.Pool, first *formats.Table) error {
	first, err := observation.Undo(ctx, pool, first.Clone())
	if err != nil {
		return fmt.Errorf(`start = "data" needs the true starting points, but %w`, err)
	}
	points, err := ensemble.From(first)
	if err == nil {
		p.model.Start, err = points.Select(p.model.System.State)
	}
	if err != nil {
		return fmt.Errorf(`start = "data" needs every coordinate of the system: %w`, err)
	}
	return nil
}

func originalRows(ctx context.Context, pool *parallel.Pool, table *formats.Table) (*ensemble.Ensemble, error) {
	original, err := observation.Locate(ctx, pool, table.Clone())
	if err != nil {
		return nil, err
	}
	return ensemble.From(original)
}

// locate guesses where the states lie. A coordinate that the data do not show is put at the origin,
// with the spread of the first one that they do.
func (p *problem) locate(ctx context.Context, pool *parallel.Pool, table *formats.Table, state []string) [][]spread {
	names, located := p.data.Names, p.seen
	if len(p.chain) > 0 {
		if e, err := originalRows(ctx, pool, table); err == nil {
			names, located = e.Names, spreads(e.Coordinates, p.snapshots)
		}
	}
	states, hidden := make([][]spread, len(p.snapshots)), spread{0, pooled(located)[0].scale}
	for s := range states {
		for _, name := range state {
			if states[s] = append(states[s], hidden); formats.IndexOf(names, name) >= 0 {
				states[s][len(states[s])-1] = located[s][formats.IndexOf(names, name)]
			}
		}
	}
	return states
}

// typical returns states that lie about as the data do. They take the snapshots in turn.
func (p *problem) typical() dynamics.Points {
	const count = 4096
	points, rng := dynamics.Points{States: make([][]float64, len(p.states[0]))}, random.Key(0).Rand()
	for j := range count {
		s := j % len(p.snapshots)
		points.Times = append(points.Times, p.legs[s].Start+rng.Float64()*(p.snapshots[s].Time-p.legs[s].Start))
		for i, at := range p.states[s] {
			points.States[i] = append(points.States[i], at.centre+at.scale*rng.NormFloat64())
		}
	}
	return points
}

// observer returns the function from a state, given the time and its draws, to the data's columns, with
// the logarithm of any edge's weight below them, and to the mask of the samples that are seen.
func (p *problem) observer() (engine.Function, []symbolic.Draw, error) {
	g, state := graph.New(), p.model.System.State
	x, t := g.Input(len(state)), g.SharedInput(1)
	scope := symbolic.Scope{Graph: g, Variable: func(name string) (*graph.Node, error) {
		if strings.EqualFold(name, formula.Time) {
			return t, nil
		}
		return nil, fmt.Errorf("it reads %q, and the system has only %s", name, list(state))
	}}
	signal := observation.Signal{Names: state, Values: x.Elements(), Scope: &scope, Keep: g.Constant(1)}
	if p.LearnNoise {
		signal.NoiseSize = p.model.Equations.Unknown(g, len(p.model.System.Unknowns))
	}
	for _, step := range p.chain {
		if err := signal.Pass(step); err != nil {
			return engine.Function{}, nil, fmt.Errorf("training cannot repeat the data's %s stage: %w; give that stage record = false "+
				"if its result is in the system's coordinates", step.Kind, err)
		}
	}
	var columns []*graph.Node
	for _, name := range p.data.Names {
		i := formats.IndexOf(signal.Names, name)
		if i < 0 {
			return engine.Function{}, nil, fmt.Errorf("the data have a column %q, but the system gives only %s.%s Make the names agree: "+
				"a read stage renames columns with names and picks them with columns, and so does a map stage that has record = false", name, list(signal.Names), formula.Suggest(name, signal.Names))
		}
		columns = append(columns, signal.Values[i])
	}
	if p.edge != nil {
		weight := signal
		if err := weight.Pass(observation.Step{Kind: observation.Map, Names: []string{"weight"}, Formulas: []*formula.Expr{p.edge}}); err != nil {
			return engine.Function{}, nil, err
		}
		columns = append(columns, graph.Apply(graph.Log, graph.Apply(graph.Max, weight.Values[0], g.Constant(1e-4))))
	}
	f := engine.Function{Inputs: []*graph.Node{x}, Givens: []*graph.Node{t}, Outputs: []*graph.Node{graph.Join(columns...), signal.Keep.Detach()}}
	for _, draw := range scope.Draws {
		f.Givens = append(f.Givens, draw.Input)
	}
	return f, scope.Draws, nil
}

func list(names []string) string {
	const most = 8
	if len(names) > most {
		names = append(slices.Clip(names[:most]), "...")
	}
	return strings.Join(names, ", ")
}
