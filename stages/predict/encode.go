package predict

import (
	"context"
	"fmt"

	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/flow"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/runner/stage"
)

// Encode is the encode stage.
var Encode = stage.Type{
	Name: "encode", Version: 1, Engine: engine.Version, New: func() stage.Stage { return &encode{} },
	Doc: "Gives rows in the latent coordinates of a Poisson neural network. They are p, q and the constants c, each numbered from 1 if there are several.",
}

type encode struct {
	Model stage.Input `attr:"model,required" doc:"A train_flow model with both a transform and a symplectic network."`
	Input stage.Input `attr:"input,required" doc:"An ensemble with the columns that the model learned."`
}

func (s *encode) Run(ctx context.Context, env *stage.Env) (stage.Outputs, error) {
	table, err := s.Model.Table()
	if err != nil {
		return nil, err
	}
	model, err := flow.Load(table)
	if err != nil {
		return nil, fmt.Errorf("model: %w", err)
	}
	if !model.IsPNN() {
		return nil, stage.Problem{Attribute: "model", Summary: "The model has no latent coordinates", Remedy: "Train it with both a transform and a symplectic block, or with neither."}
	}
	if table, err = s.Input.Table(); err != nil {
		return nil, err
	}
	input, err := ensemble.FromPrediction(table)
	if err != nil {
		return nil, fmt.Errorf("input: %w", err)
	}
	states, err := model.Read(input)
	if err != nil {
		return nil, fmt.Errorf("input: %w", err)
	}
	pool := parallel.NewPool(env.CPUs)
	defer pool.Close()
	latent, err := model.Encode(ctx, pool, states, input.T)
	if err != nil {
		return nil, err
	}
	return stage.Outputs{"table": latentTable(model, *input, latent)}, nil
}
