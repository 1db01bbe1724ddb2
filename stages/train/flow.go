package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"go.uber.org/zap"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/dynamics"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/flow"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/observation"
	"github.com/driftline/driftline/internal/optimize"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
	"github.com/driftline/driftline/runner/stage"
)

// Flow is the train_flow stage.
var Flow = stage.Type{
	Name: "train_flow", Version: 1, Engine: engine.Version, Random: true, Heavy: true, Outputs: outputs,
	New: func() stage.Stage { return &flowSettings{} },
	Doc: "Learns from trajectories the map that carries a state one step on. With both blocks it is a Poisson neural network, " +
		"with one that network alone, and with neither a Poisson neural network sized from the data. With a system, it fits that ODE's unknowns.",
}

func (s *flowSettings) Run(ctx context.Context, env *stage.Env) (stage.Outputs, error) {
	pool := parallel.NewPool(env.CPUs)
	defer pool.Close()
	outputs, err := s.train(ctx, env, pool)
	if mistake, ok := errors.AsType[flow.Mistake](err); ok {
		return nil, stage.Problem(mistake)
	}
	if errors.Is(err, optimize.ErrDiverged) {
		remedy := "lower learning_rate, or shorten horizon"
		if s.System != nil {
			remedy = "start the unknowns nearer their values, or raise substeps"
		}
		return nil, fmt.Errorf("%w; %s", err, remedy)
	}
	return outputs, err
}

func (s *flowSettings) train(ctx context.Context, env *stage.Env, pool *parallel.Pool) (stage.Outputs, error) {
	data, err := s.trajectories(ctx, pool)
	if err != nil {
		return nil, err
	}
	problem, err := flow.NewProblem(ctx, pool, random.NewKey(env.Stream), data, s.settings())
	if err != nil {
		return nil, err
	}
	model := problem.Model
	recipe, err := s.recipe(problem, pool)
	if err != nil {
		return nil, err
	}
	env.Log.Debug("training a flow", zap.String("optimizer", recipe.Name), zap.Int("weights", len(model.Trained())), zap.Int("components", model.Components))
	if s.optimizer() == auto && model.Pixels > 0 && recipe.Name != flow.Cycle {
		env.Log.Warn("the movie is not being fitted as one periodic path, and the paper's loss alone rarely predicts more than a few frames; score the model on held-out frames")
	}

	loop := optimize.Loop{Method: recipe.Method, Steps: recipe.Steps}
	if s.Steps > 0 {
		loop.Method, loop.Steps = tireless{recipe.Method}, s.Steps
	}
	var unknowns []*graph.Node
	if model.Equations != nil {
		loop.Watched, unknowns = model.Equations.Named(graph.New())
	}
	read := dynamics.Reader(unknowns)
	if unknowns != nil {
		loop.Watch = func() []float64 { return read(recipe.Weights()) }
	}
	history, err := loop.Run(ctx, host{env})
	if err != nil {
		return nil, err
	}
	values := read(recipe.Weights())
	table, err := model.Table()
	params, equations := paramsTable(loop.Watched, values), equationsTable(s.System, loop.Watched, values)
	return stage.Outputs{"model": table, "params": params, "history": history, "equations": equations}, err
}

// trajectories returns the data, for a system in its own coordinates. A network learns them as they were observed.
func (s *flowSettings) trajectories(ctx context.Context, pool *parallel.Pool) (*ensemble.Ensemble, error) {
	table, err := s.Data.Table()
	if err == nil && s.System != nil {
		table, err = original(ctx, pool, table)
	}
	if err != nil {
		return nil, err
	}
	data, err := ensemble.From(table)
	if err != nil {
		return nil, fmt.Errorf("data: %w", err)
	}
	return data, nil
}

func original(ctx context.Context, pool *parallel.Pool, table *formats.Table) (*formats.Table, error) {
	if _, err := observation.ForFit(table.Meta); err != nil {
		return nil, err
	}
	return observation.Locate(ctx, pool, table)
}

func (s *flowSettings) recipe(p *flow.Problem, pool *parallel.Pool) (flow.Recipe, error) {
	name := s.optimizer()
	if name == auto {
		if recipe, ok := p.LeastSquares(s.Steps); ok {
			return recipe, nil
		}
	}
	switch {
	case name == levenberg:
		return p.Levenberg()
	case s.Precision == "float32" || s.Precision == auto && name == adam && s.System == nil:
		return descent[float32](s, p, pool, name), nil
	}
	return descent[float64](s, p, pool, name), nil
}

// descent returns the recipe of an optimiser that needs only gradients.
func descent[T kernel.Float](s *flowSettings, p *flow.Problem, pool *parallel.Pool, name string) flow.Recipe {
	const (
		adamSteps, lbfgsSteps = 100_000, 10_000
		rate                  = 1e-3
	)
	objective, weights := flow.Objective(p, compiler[T](s.Training)), p.Model.Trained()
	if name != adam {
		return flow.Recipe{Name: lbfgs, Method: optimize.NewLBFGS(objective, weights), Steps: lbfgsSteps, Weights: p.Model.Trained}
	}
	schedule := optimize.Schedule{Rate: cmp.Or(s.LearningRate, rate), Steps: cmp.Or(s.Steps, adamSteps), Cosine: s.Schedule == "cosine"}
	method := optimize.NewAdam(objective, weights, schedule, s.betas(0.9, 0.999))
	method.Share(pool)
	return flow.Recipe{Name: adam, Method: method, Steps: schedule.Steps, Weights: func() []float64 {
		optimize.Convert(weights, method.Params)
		return weights
	}}
}

// tireless is a method that never stops by itself.
type tireless struct{ optimize.Method }

func (t tireless) Step(step int) (float64, bool, error) {
	loss, _, err := t.Method.Step(step)
	return loss, false, err
}
