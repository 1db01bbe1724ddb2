package train

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/flock"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
	"github.com/driftline/driftline/internal/regression"
	"github.com/driftline/driftline/runner/stage"
)

// Ensemble is the train_ensemble stage.
var Ensemble = stage.Type{
	Name: "train_ensemble", Version: 2, Engine: engine.Version, Random: true, Heavy: true, Outputs: outputs,
	Doc: "Learns a system's unknowns, and the law of its starting points, from snapshots whose rows need not be paired. " +
		"This is Generative Ensemble Regression. Its samples go through the same observation steps as the data did.",
	New: func() stage.Stage { return &trainEnsemble{} },
}

type trainEnsemble struct {
	Data       stage.Input     `attr:"data,required" doc:"The snapshots. Coordinates of the system that they lack count as never observed."`
	System     *formula.System `attr:"system,required" doc:"The equations, with or without unknowns."`
	T0         *float64        `attr:"t0" doc:"When the generator's samples start. The default is the first snapshot."`
	Loss       string          `attr:"loss" default:"auto" oneof:"auto,sliced,marginals,wgan" doc:"The distance to the data. Any but auto also selects the paper's plain method: raw coordinates, a bare generator and Adam."`
	Dt         float64         `attr:"dt" above:"0" doc:"The largest time step. The default takes 100 steps in all, or 10 between two snapshots if that is more."`
	Batch      int             `attr:"batch" min:"16" max:"1e6" doc:"Paths generated for each training step. By default the trainer decides."`
	Directions int             `attr:"directions" default:"1000" min:"1" max:"1e6" doc:"For the sliced loss: new directions for each snapshot and step."`
	Generator  []int           `attr:"generator" min:"1" max:"4096" doc:"The generator's hidden widths. The default is [32, 32], and [128, 128, 128] in the plain method."`
	Start      string          `attr:"start" default:"generator" oneof:"generator,data" doc:"Whether paths start from a learned law or from the first snapshot's points."`
	LearnNoise bool            `attr:"learn_noise" default:"false" doc:"Learn the size of the observation noise, as the unknown noise, instead of using the recorded one."`
	Paired     bool            `attr:"paired" default:"false" doc:"Match the joint law of each two snapshots in a row. The data need an id column."`
	Bootstrap  int             `attr:"bootstrap" default:"0" min:"0" max:"10000" doc:"Refits on resampled data, which add std, low and high (95%) to params. 20 is usually enough."`

	Critic      []int   `attr:"critic" default:"[128, 128, 128]" min:"1" max:"4096" doc:"For the wgan loss: each critic's hidden widths."`
	CriticSteps int     `attr:"critic_steps" default:"5" min:"1" max:"1000" doc:"For the wgan loss: steps of the critics for each of the model."`
	Penalty     float64 `attr:"penalty" default:"0.1" min:"0" doc:"For the wgan loss: the weight of the gradient penalty."`

	Newton *newton `block:"newton" doc:"For a flock: the loss that holds the velocity field to the alignment law."`
	Training
}

type newton struct {
	Particles  int     `attr:"particles" min:"1" max:"1e5" doc:"Members whose acceleration is tested at each time. The default is 64, and 16 in the plain method."`
	Neighbours int     `attr:"neighbours" min:"2" max:"1e6" doc:"The whole batch pulls on them, and grows to at least this many. In the plain method the default is 10000."`
	Times      int     `attr:"times" min:"1" max:"1000" doc:"Times tested at each step. The default is 8, and 10 in the plain method."`
	Weight     float64 `attr:"weight" default:"1" above:"0" doc:"The weight of this loss beside the distance to the data."`
	Step       float64 `attr:"step" default:"0" min:"0" doc:"If the flock moved in Verlet steps, as a simulated one did, their length. 0 is continuous motion."`
	Hidden     []int   `attr:"hidden" min:"1" max:"4096" doc:"The hidden widths of the velocity network. The default is as for the generator."`
}

func (s *trainEnsemble) Validate() []stage.Problem {
	var problems stage.Problems
	named := func(name string) bool {
		return slices.ContainsFunc(s.System.Unknowns, func(u formula.Unknown) bool { return u.Name == name })
	}
	nothingNamed := len(s.System.Unknowns) == 0 && !s.LearnNoise
	problems.AddIf(s.Newton != nil && s.System.Alignment == nil, "newton", "A newton block without a flock", "Only a system with alignment has a Newton loss. Remove the block.")
	problems.AddIf(s.Start == "data" && s.Generator != nil, "generator", "A generator that is not used", `With start = "data" there is none. Remove one of the two.`)
	problems.AddIf(s.Start == "data" && nothingNamed && len(s.System.Networks) == 0 && s.System.Alignment == nil, "start", "Nothing to learn",
		"The system has no unknowns and the start is given. Add learn or a network to the system, or let the generator learn the start.")
	problems.AddIf(s.Bootstrap == 1, "bootstrap", "One refit has no spread", "Ask for 2 or more; 20 is usually enough.")
	problems.AddIf(s.Bootstrap > 0 && nothingNamed, "bootstrap", "No unknown to give error bars", "Error bars are for the names in a system's learn. Remove bootstrap.")
	problems.AddIf(s.LearnNoise && named(regression.NoiseName), "learn_noise", "Two unknowns named noise", "Rename the one in the system's learn.")
	for _, name := range []string{"step", "loss"} {
		problems.AddIf(named(name), "system", fmt.Sprintf("An unknown named %s", name), "The history has a column of that name. Rename the unknown.")
	}
	return problems
}

func (s *trainEnsemble) recipe() regression.Recipe {
	r := regression.Recipe{
		Loss: regression.Loss(s.Loss), T0: s.T0, Dt: s.Dt, Batch: s.Batch, Directions: s.Directions, Generator: s.Generator,
		FromData: s.Start == "data", LearnNoise: s.LearnNoise, Paired: s.Paired, Bootstrap: s.Bootstrap,
		Critic: s.Critic, CriticSteps: s.CriticSteps, Penalty: s.Penalty,
		Steps: s.Steps, Rate: s.LearningRate, Betas: s.Betas, Cosine: s.Schedule == "cosine",
		Bits: map[string]int{"float32": 32, "float64": 64}[s.Precision],
	}
	n := cmp.Or(s.Newton, &newton{})
	r.Newton, r.Hidden = flock.Newton{Particles: n.Particles, Neighbours: n.Neighbours, Times: n.Times, Weight: n.Weight, Step: n.Step}, n.Hidden
	return r
}

func (s *trainEnsemble) Run(ctx context.Context, env *stage.Env) (stage.Outputs, error) {
	data, err := s.Data.Table()
	if err != nil {
		return nil, err
	}
	trainer := regression.Trainer{
		Pool: parallel.NewPool(env.CPUs), Key: random.NewKey(env.Stream), Host: host{env},
		Single: compiler[float32](s.Training), Double: compiler[float64](s.Training),
	}
	defer trainer.Pool.Close()
	result, err := trainer.Train(ctx, data, s.System, s.recipe())
	if err != nil {
		return nil, err
	}
	model, err := result.Model.Table()
	if err != nil {
		return nil, err
	}
	names, values := result.Model.Unknowns()
	params := paramsTable(names, values)
	if s.Bootstrap > 0 {
		params.Columns = append(params.Columns, errorBars(values, result.Refits)...)
	}
	return stage.Outputs{"model": model, "params": params, "history": result.History, "equations": equationsTable(s.System, names, values)}, nil
}

// errorBars takes Student's interval around each value. Percentiles would need hundreds of refits.
func errorBars(values []float64, refits [][]float64) []formats.Column {
	var std, low, high formats.Floats
	for i, value := range values {
		std = append(std, stat.StdDev(refits[i], nil))
		reach := distuv.StudentsT{Sigma: 1, Nu: float64(len(refits[i]) - 1)}.Quantile(0.975) * std[i]
		low, high = append(low, value-reach), append(high, value+reach)
	}
	return []formats.Column{{Name: "std", Values: std}, {Name: "low", Values: low}, {Name: "high", Values: high}}
}
