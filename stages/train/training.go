// Package train holds the stages that learn a model from data.
package train

import (
	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/engine/gorgonia"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/runner/stage"
)

// Training holds the attributes that both trainers have.
type Training struct {
	Steps        int       `attr:"steps" min:"1" max:"1e9" doc:"Exactly how many steps to take. By default the trainer decides."`
	LearningRate float64   `attr:"learning_rate" above:"0" doc:"Adam's step size. By default the trainer decides."`
	Betas        []float64 `attr:"betas" len:"2" min:"0" below:"1" doc:"Adam's two decay rates. By default the trainer decides."`
	Schedule     string    `attr:"schedule" default:"cosine" oneof:"cosine,constant" doc:"How the step size changes. A cosine ends at a hundredth of it, or under the auto loss at 15%."`
	Precision    string    `attr:"precision" default:"auto" oneof:"auto,float32,float64" doc:"The arithmetic of training. Models and tables are float64 either way."`
	Engine       string    `attr:"engine" default:"native" oneof:"native,gorgonia" doc:"What computes values and gradients. Gorgonia is far slower, and checks a result independently."`
}

var outputs = []stage.Output{
	{Name: "model", Doc: "The trained model, for predict."},
	{Name: "params", Doc: "The learned value of each named unknown.", Summary: true},
	{Name: "history", Doc: "The loss and each named unknown during training, in at most 1000 rows."},
	{Name: "equations", Doc: "The system's equations with the learned values filled in. It needs a system.", Summary: true, Optional: true},
}

func compiler[T kernel.Float](t Training) engine.Compiler[T] {
	if t.Engine == "gorgonia" {
		return gorgonia.Compile[T]
	}
	return engine.Native[T]
}

// betas returns the attribute, or else the trainer's own choice.
func (t Training) betas(first, second float64) [2]float64 {
	if t.Betas == nil {
		return [2]float64{first, second}
	}
	return [2]float64(t.Betas)
}

// equationsTable is nil without a system.
func equationsTable(system *formula.System, names []string, values []float64) *formats.Table {
	if system == nil {
		return nil
	}
	return &formats.Table{Columns: []formats.Column{{Name: "equation", Values: formats.Strings(system.Learned(names, values))}}}
}

func paramsTable(names []string, values []float64) *formats.Table {
	return &formats.Table{Columns: []formats.Column{
		{Name: "name", Values: formats.Strings(names)}, {Name: "value", Values: formats.Floats(values)},
	}}
}

// host is the stage's environment as the training loop sees it.
type host struct{ env *stage.Env }

func (h host) Progress(done, total int, loss float64) { h.env.Progress(done, total, loss) }
func (h host) Resume() *formats.Table                 { return h.env.Resume() }
func (h host) CheckpointDue() bool                    { return h.env.CheckpointDue() }
func (h host) Checkpoint(state *formats.Table) error  { return h.env.Checkpoint(state) }
