package train

import (
	"cmp"
	"fmt"

	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/flow"
	"github.com/driftline/driftline/runner/stage"
)

// The optimisers of train_flow.
const (
	auto      = "auto"
	adam      = "adam"
	lbfgs     = "lbfgs"
	levenberg = "levenberg"
)

type flowSettings struct {
	Data       stage.Input      `attr:"data,required" doc:"Trajectories: an ensemble with ids or with one row per time, or a movie."`
	Transform  *transformBlock  `block:"transform" doc:"The change of coordinates. Alone, it is the step itself."`
	Symplectic *symplecticBlock `block:"symplectic" doc:"The symplectic step. The first half of its coordinates is p, and the second q."`
	System     *formula.System  `attr:"system" doc:"An ODE with unknowns or networks, to fit instead of the blocks."`

	Substeps             int      `attr:"substeps" min:"1" max:"100" doc:"How many steps of the model make one of the data. By default 1, or for a system as many Runge-Kutta steps as the data's speed asks for."`
	Horizon              int      `attr:"horizon" min:"1" max:"1000" doc:"How many successive rows the loss predicts from each row; 1 is the paper's loss. By default 1, to which auto adds the errors of long windows."`
	ReconstructionWeight *float64 `attr:"reconstruction_weight" above:"0" doc:"The weight of an autoencoder's reconstruction error beside its latent one. By default 1."`
	Components           int      `attr:"components" min:"2" doc:"Reduces the data to this many principal components first. By default auto reduces wide data."`
	Optimizer            string   `attr:"optimizer" default:"auto" oneof:"auto,adam,lbfgs,levenberg" doc:"auto picks by the size of the problem and stops by itself. The others minimise just the loss that the attributes name."`
	Training
}

type transformBlock struct {
	Kind      string `label:"kind" oneof:"nvp,vp,autoencoder" doc:"Affine couplings, additive couplings that preserve volume, or an encoder and a decoder."`
	Layers    int    `attr:"layers" min:"1" max:"100" doc:"The couplings, by default 4; or the layers of the encoder and of the decoder, by default 2."`
	Sublayers int    `attr:"sublayers" min:"1" max:"100" doc:"The layers of each network in a coupling. By default 2."`
	Width     int    `attr:"width" min:"1" max:"1e4" doc:"The width of hidden layers. By default it follows the data."`
	Split     int    `attr:"split" min:"1" doc:"How many coordinates the first coupling changes. By default half, rounded up."`
	Latent    int    `attr:"latent" min:"2" doc:"How many coordinates an autoencoder keeps. By default 2."`
}

type symplecticBlock struct {
	Kind      string `label:"kind" oneof:"g,la,e" doc:"Gradient modules, linear and activation modules, or extended modules, which keep some coordinates constant."`
	Layers    int    `attr:"layers" min:"1" max:"100" doc:"The gradient or extended modules, by default 6; or the linear modules, by default 3."`
	Sublayers int    `attr:"sublayers" min:"1" max:"100" doc:"The shears in each linear module. By default 2."`
	Width     int    `attr:"width" min:"1" max:"1e4" doc:"The width of a gradient or extended module. By default it follows the data."`
	Latent    int    `attr:"latent" min:"2" doc:"How many coordinates are p and q. By default all, rounded down to an even number."`
}

// optimizer narrows auto to what the other attributes allow.
func (s *flowSettings) optimizer() string {
	switch {
	case s.Optimizer != auto:
		return s.Optimizer
	case s.LearningRate > 0 || s.Betas != nil || s.Precision == "float32":
		return adam
	case s.Engine != "native":
		return lbfgs
	}
	return auto
}

func (s *flowSettings) settings() flow.Settings {
	settings := flow.Settings{
		System: s.System, Substeps: s.Substeps, Components: s.Components, Horizon: s.Horizon,
		ReconstructionWeight: *cmp.Or(s.ReconstructionWeight, new(1.0)), Plain: s.optimizer() != auto,
	}
	if s.Transform != nil {
		settings.Transform = new(flow.Network(*s.Transform))
	}
	if b := s.Symplectic; b != nil {
		settings.Symplectic = &flow.Network{Kind: b.Kind, Layers: b.Layers, Sublayers: b.Sublayers, Width: b.Width, Latent: b.Latent}
	}
	return settings
}

func (s *flowSettings) Validate() []stage.Problem {
	var problems stage.Problems
	unused := func(given bool, attribute, user string) {
		problems.AddIf(given, attribute, "This attribute has no effect", fmt.Sprintf("It is for %s only. Remove it.", user))
	}
	t, n := cmp.Or(s.Transform, &transformBlock{}), cmp.Or(s.Symplectic, &symplecticBlock{})
	autoencoder := t.Kind == flow.Autoencoder
	unused(autoencoder && t.Sublayers > 0, "transform.sublayers", `"nvp" and "vp"`)
	unused(autoencoder && t.Split > 0, "transform.split", `"nvp" and "vp"`)
	unused(!autoencoder && t.Latent > 0, "transform.latent", `"autoencoder"`)
	unused(!autoencoder && s.ReconstructionWeight != nil, "reconstruction_weight", `transform "autoencoder"`)
	unused(n.Kind != flow.LinearActivation && n.Sublayers > 0, "symplectic.sublayers", `"la"`)
	unused(n.Kind == flow.LinearActivation && n.Width > 0, "symplectic.width", `"g" and "e"`)
	problems.AddIf(n.Latent%2 == 1, "symplectic.latent", "An odd number", "The coordinates that move are pairs (p, q). Choose an even number.")
	problems.AddIf(autoencoder && s.Symplectic == nil, "transform", "An autoencoder alone has no dynamics", `Add a block such as symplectic "la" {}.`)

	secondOrder := s.Optimizer == lbfgs || s.Optimizer == levenberg
	unused(secondOrder && s.LearningRate > 0, "learning_rate", "Adam")
	unused(secondOrder && s.Betas != nil, "betas", "Adam")
	problems.AddIf(s.Optimizer == levenberg && s.Precision == "float32", "precision", "Levenberg-Marquardt needs float64", "Remove precision, or choose another optimizer.")
	problems.AddIf(s.Optimizer == levenberg && s.Engine != "native", "engine", "Levenberg-Marquardt needs the native engine", `Choose the optimizer "adam" or "lbfgs".`)

	if system := s.System; system != nil {
		problems.AddIf(s.Transform != nil || s.Symplectic != nil, "system", "A system and a network block together", "Keep one of them.")
		unused(s.Components > 0, "components", "networks")
		problems.AddIf(system.Diffusion != nil || system.Alignment != nil, "system", "The system is not an ODE", "train_flow fits a drift alone. For noise or a flock, use train_ensemble.")
		problems.AddIf(system.Unknowns == nil && system.Networks == nil, "system", "The system has nothing to learn", "Give it learn or a network block, or use simulate.")
	}
	return problems
}
