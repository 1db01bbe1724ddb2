// Package predict holds the stages that run a trained model.
package predict

import (
	"context"

	"fmt"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/network"
	"github.com/driftline/driftline/internal/regression"
	"github.com/driftline/driftline/runner/stage"
)

// Type is the predict stage.
var Type = stage.Type{
	Name: "predict", Version: 1, Engine: engine.Version, Random: true, Heavy: true,
	Doc: "Runs a trained model. A flow continues given paths. An ensemble model does that too, or draws new paths from its learned start.",
	Outputs: []stage.Output{
		{Name: "table", Doc: "Every path at each of the times."},
		{Name: "latent", Optional: true, Doc: "Only for a Poisson neural network: the paths in its latent coordinates."},
		{Name: "velocity", Optional: true, Doc: "Only for a flock: the table with a column velocity_NAME for each coordinate."},
	},
	New: func() stage.Stage { return &Predict{} },
}

// Predict holds the settings of a predict stage.
type Predict struct {
	Model   stage.Input `attr:"model,required" doc:"The result of train_ensemble or train_flow."`
	Times   stage.Times `attr:"times" doc:"A rising list of times, or a table whose times to use. Needed unless one_step is set."`
	From    stage.Input `attr:"from" doc:"An ensemble, whose paths continue from its last time. A flow needs it."`
	Paths   int         `attr:"paths" min:"1" max:"1e9" doc:"How many paths an ensemble model draws when there is no from. The default is 10000."`
	OneStep bool        `attr:"one_step" default:"false" doc:"For a flow: predict each row of from out of the row before it."`
}

// Validate implements stage.Validator.
func (p *Predict) Validate() []stage.Problem {
	var problems stage.Problems
	problems.AddIf(p.OneStep && !p.From.Given(), "one_step", "No rows to step from", "Give from, the paths whose rows are to be predicted.")
	problems.AddIf(p.OneStep && p.Times.Given(), "times", "Times beside one_step", "With one_step the times are those of from. Remove times.")
	problems.AddIf(!p.OneStep && !p.Times.Table.Given() && len(p.Times.List) == 0, "times", "No times to predict", "Give times: a list, or a table whose times to use.")
	problems.AddIf(p.From.Given() && p.Paths > 0, "paths", "Paths beside from", "Each path of from is continued once. Remove paths.")
	return problems
}

// Memory implements stage.Sizer. The model is not known yet, so it counts one coordinate.
func (p *Predict) Memory() (float64, string) {
	return 8 * ensemble.GridValues(p.Paths, max(len(p.Times.List), 1), 1), "paths"
}

// Run implements stage.Stage.
func (p *Predict) Run(ctx context.Context, env *stage.Env) (stage.Outputs, error) {
	model, err := p.Model.Table()
	if err != nil {
		return nil, err
	}
	kind, err := network.Kind(model)
	if err != nil {
		return nil, fmt.Errorf("model: %w", err)
	}
	times, err := p.times()
	if err != nil {
		return nil, fmt.Errorf("times: %w", err)
	}
	var from *ensemble.Ensemble
	if p.From.Given() {
		if from, err = view(p.From, ensemble.From); err != nil {
			return nil, fmt.Errorf("from: %w", err)
		}
	}
	if kind == regression.Kind {
		return p.ensemble(ctx, env, model, from, times)
	}
	return p.flow(ctx, env, model, from, times)
}

func (p *Predict) times() (times []float64, err error) {
	if !p.Times.Table.Given() {
		return p.Times.List, nil
	}
	e, err := view(p.Times.Table, ensemble.FromPrediction)
	if err != nil {
		return nil, err
	}
	for _, snapshot := range e.Snapshots() {
		times = append(times, snapshot.Time)
	}
	return times, nil
}

func view(input stage.Input, as func(*formats.Table) (*ensemble.Ensemble, error)) (*ensemble.Ensemble, error) {
	table, err := input.Table()
	if err != nil {
		return nil, err
	}
	return as(table)
}
