package predict

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/dynamics"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/flock"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/observation"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
	"github.com/driftline/driftline/internal/regression"
	"github.com/driftline/driftline/runner/stage"
)

// ensemble predicts with a model from train_ensemble, by the steps that it was trained with.
func (p *Predict) ensemble(ctx context.Context, env *stage.Env, table *formats.Table, from *ensemble.Ensemble, times []float64) (stage.Outputs, error) {
	model, err := regression.Load(table)
	if err != nil {
		return nil, err
	}
	if p.OneStep {
		return nil, stage.Problem{Attribute: "one_step", Summary: "One step of an ensemble model", Remedy: "Only a model from train_flow takes one_step. Give times instead."}
	}
	pool, key, state := parallel.NewPool(env.CPUs), random.NewKey(env.Stream), model.System.State
	defer pool.Close()
	t0, paths := model.T0, cmp.Or(p.Paths, 10000)
	var ids []int64
	var start [][]float64
	if from != nil {
		if from, err = lastSnapshot(ctx, pool, from); err == nil {
			start, err = from.Select(state)
		}
		if err != nil {
			return nil, fmt.Errorf("from: %w", err)
		}
		t0, paths, ids = from.T[0], len(from.T), from.ID
	}
	if err := ensemble.CheckTimes(times, t0); err != nil {
		return nil, err
	}
	legs := dynamics.Legs(t0, model.Dt, times)
	if err := errors.Join(ensemble.CheckSize(paths, len(times), len(state)), dynamics.CheckWork(paths, len(state), legs)); err != nil {
		return nil, err
	}
	if start == nil {
		if start, err = model.Draw(ctx, pool, key.Derive("start"), paths); err != nil {
			return nil, err
		}
	}
	columns, err := dynamics.Simulation{
		Scheme: model.Scheme(), Params: model.Weights.Values, Legs: legs, Key: key.Derive("noise"),
		Progress: func(done int) { env.Progress(done, paths, math.NaN()) },
	}.Run(ctx, pool, start)
	if divergence := (*dynamics.Divergence)(nil); errors.As(err, &divergence) {
		return nil, fmt.Errorf("the learned system is unstable: path %d blows up between t = %g and t = %g; predict earlier times, "+
			"or train on more data or with bounds on its unknowns that keep it stable", divergence.Path, divergence.After, divergence.Before)
	} else if err != nil {
		return nil, err
	}
	result := ensemble.Grid(pool, times, ids, state, columns)
	starts := ensemble.Starts{}
	for i := 0; from != nil && i < paths; i++ {
		starts[result.ID[i]] = t0
	}
	if from != nil {
		result.Meta = map[string]string{ensemble.StartKey: starts.String()}
	}
	outputs := stage.Outputs{"table": result.Table()}
	if model.Velocity != nil {
		velocities, err := dynamics.Points{States: columns, Times: result.T}.Evaluate(ctx, pool, model.Weights.Values,
			func(x, t *graph.Node) []*graph.Node { return model.Equations.Field(x, t).Elements() })
		if err != nil {
			return nil, err
		}
		result.Names, result.Coordinates = slices.Concat(state, flock.VelocityNames(state)), slices.Concat(columns, velocities)
		outputs["velocity"] = result.Table()
	}
	return outputs, nil
}

// lastSnapshot returns the rows at the last time, in the original coordinates.
func lastSnapshot(ctx context.Context, pool *parallel.Pool, e *ensemble.Ensemble) (*ensemble.Ensemble, error) {
	snapshots := e.Snapshots()
	last := snapshots[len(snapshots)-1]
	table, err := observation.Undo(ctx, pool, e.Table().Slice(last.From, last.To))
	if err != nil {
		return nil, err
	}
	return ensemble.From(table)
}
