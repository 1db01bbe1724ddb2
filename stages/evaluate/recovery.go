package evaluate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/dynamics"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/flow"
	"github.com/driftline/driftline/internal/network"
	"github.com/driftline/driftline/internal/observation"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/recovery"
	"github.com/driftline/driftline/internal/regression"
	"github.com/driftline/driftline/runner/stage"
)

// Recovery is the recovery stage.
var Recovery = stage.Type{
	Name: "recovery", Version: 1, Engine: engine.Version, New: func() stage.Stage { return &recoveryStage{} },
	Doc: "Scores a model's learned equations against the true ones, over a box or where some data are dense.",
	Outputs: []stage.Output{
		{Name: "summary", Summary: true, Doc: "drift_error, the relative L2 error, and diffusion_error, the mean absolute error of the entries."},
		{Name: "field", Doc: "The learned and the true drift at the points scored."},
	},
}

type recoveryStage struct {
	Model   stage.Input     `attr:"model,required" doc:"A model that was trained with a system."`
	Truth   *formula.System `attr:"truth,required" doc:"The true equations."`
	Box     [][]float64     `attr:"box" len:"2" doc:"A [low, high] for each coordinate. One interval alone scores each axis in turn, with the others at its middle, and averages. For a flock it is the range of r, and the alignment is scored."`
	Data    stage.Input     `attr:"data" doc:"Instead of box: score evenly over the region where these data, pooled over time, are dense."`
	Density float64         `attr:"density" above:"0" doc:"The density at that region's edge. By default the region holds 90% of the rows."`
}

func (s *recoveryStage) Validate() []stage.Problem {
	var problems stage.Problems
	dim := len(s.Truth.State)
	problems.AddIf(len(s.Truth.Unknowns)+len(s.Truth.Networks) > 0, "truth", "A truth with unknowns", "Give the system that made the data, not the one that was trained.")
	problems.AddIf((len(s.Box) > 0) == s.Data.Given(), "box", "Not one region to score", "Give either box or data.")
	problems.AddIf(len(s.Box) > 1 && len(s.Box) != dim, "box", "Wrong number of intervals", fmt.Sprintf("Give %d, one for each coordinate, or one for all.", dim))
	problems.AddIf(slices.ContainsFunc(s.Box, func(in []float64) bool { return in[0] >= in[1] }), "box", "An empty interval", "Write each as [low, high].")
	problems.AddIf(s.Density > 0 && !s.Data.Given(), "density", "A density without data", "Give data, or remove density.")
	problems.AddIf(s.Truth.Alignment != nil && len(s.Box) != 1, "box", "No range of distances", "A flock's alignment is scored over one interval of r, as in box = [[0.05, 1]].")
	return problems
}

func (s *recoveryStage) Run(ctx context.Context, env *stage.Env) (stage.Outputs, error) {
	table, err := s.Model.Table()
	if err != nil {
		return nil, err
	}
	learned, params, t0, err := learnedEquations(table)
	if err != nil {
		return nil, fmt.Errorf("model: %w", err)
	}
	pool := parallel.NewPool(env.CPUs)
	defer pool.Close()
	comparison, err := recovery.Compare(pool, learned, params, s.Truth)
	if err != nil {
		return nil, err
	}
	regions, weights, err := s.regions(ctx, pool, learned.State, t0)
	if err != nil {
		return nil, err
	}
	var drift, diffusion float64
	var field []formats.Column
	for axis, at := range regions {
		fields, err := comparison.Fields(ctx, at)
		if err != nil {
			return nil, err
		}
		names, coordinates := learned.State, at.States
		if len(regions) > 1 {
			names, coordinates, fields = []string{"x"}, coordinates[axis:axis+1], [2][][]float64{fields[0][axis : axis+1], fields[1][axis : axis+1]}
		}
		drift += recovery.RelativeError(fields[0], fields[1], weights) / float64(len(regions))
		off, err := comparison.DiffusionError(ctx, at)
		if err != nil {
			return nil, err
		}
		diffusion += off / float64(len(regions))
		columns := s.fieldColumns(names, coordinates, fields)
		if len(regions) > 1 {
			columns = slices.Insert(columns, 0, formats.Column{Name: "axis", Values: slices.Repeat(formats.Strings{learned.State[axis]}, len(at.Times))})
		}
		for i := range field {
			columns[i].Values, _ = formats.Concat(field[i].Values, columns[i].Values) // their kinds are the same
		}
		field = columns
	}
	summary := []formats.Column{{Name: "drift_error", Values: formats.Floats{drift}}, {Name: "diffusion_error", Values: formats.Floats{diffusion}}}
	return stage.Outputs{"summary": {Columns: summary}, "field": {Columns: field}}, nil
}

// learnedEquations returns a model's equations and weights, and the time at which it starts.
func learnedEquations(table *formats.Table) (*dynamics.Equations, []float64, float64, error) {
	if kind, _ := network.Kind(table); kind == flow.Kind {
		model, err := flow.Load(table)
		if err != nil {
			return nil, nil, 0, err
		}
		if model.Equations == nil {
			return nil, nil, 0, errors.New("a flow network has no equations to score; train with a system, or score its predictions with vpt")
		}
		return model.Equations, model.Weights.Values, model.Clock.Start, nil
	}
	model, err := regression.Load(table)
	if err != nil {
		return nil, nil, 0, err
	}
	return model.Equations, model.Weights.Values, model.T0, nil
}

// regions returns one set of points to score, or one for each axis.
func (s *recoveryStage) regions(ctx context.Context, pool *parallel.Pool, state []string, t0 float64) ([]dynamics.Points, []float64, error) {
	switch {
	case s.Truth.Alignment != nil:
		return []dynamics.Points{recovery.Box(append(s.Box[:1:1], slices.Repeat([][]float64{{0, 0}}, len(state)-1)...), t0)}, nil, nil
	case len(s.Box) == len(state):
		return []dynamics.Points{recovery.Box(s.Box, t0)}, nil, nil
	case len(s.Box) == 1:
		regions, middle := make([]dynamics.Points, len(state)), (s.Box[0][0]+s.Box[0][1])/2
		for axis := range regions {
			box := slices.Repeat([][]float64{{middle, middle}}, len(state))
			box[axis] = s.Box[0]
			regions[axis] = recovery.Box(box, t0)
		}
		return regions, nil, nil
	}
	data, err := located(ctx, pool, s.Data, state)
	if err != nil {
		return nil, nil, fmt.Errorf("data: %w", err)
	}
	dense, weights := recovery.Dense(pool, data, s.Density)
	if len(weights) == 0 {
		return nil, nil, errors.New("the data are nowhere as dense as density asks; lower it, or leave it out")
	}
	return []dynamics.Points{dense}, weights, nil
}

func located(ctx context.Context, pool *parallel.Pool, input stage.Input, state []string) (dynamics.Points, error) {
	table, err := input.Table()
	if err == nil {
		table, err = observation.Locate(ctx, pool, table)
	}
	if err != nil {
		return dynamics.Points{}, err
	}
	data, err := ensemble.From(table)
	if err != nil {
		return dynamics.Points{}, err
	}
	states, err := data.Select(state)
	return dynamics.Points{States: states, Times: data.T}, err
}

func (s *recoveryStage) fieldColumns(names []string, coordinates [][]float64, fields [2][][]float64) (columns []formats.Column) {
	add := func(name string, values []float64) {
		columns = append(columns, formats.Column{Name: name, Values: formats.Floats(values)})
	}
	if s.Truth.Alignment != nil {
		add(formula.Distance, coordinates[0])
		add("alignment", fields[0][0])
		add("true_alignment", fields[1][0])
		return columns
	}
	for i, name := range names {
		add(name, coordinates[i])
	}
	for side, prefix := range []string{"drift_", "true_drift_"} {
		for i, name := range names {
			add(prefix+name, fields[side][i])
		}
	}
	return columns
}
