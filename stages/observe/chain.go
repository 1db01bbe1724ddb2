package observe

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/observation"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
	"github.com/driftline/driftline/runner/stage"
)

// Tanh is the tanh stage.
var Tanh = stage.Type{
	Name: "tanh", Version: 1, Engine: engine.Version, New: func() stage.Stage { return &tanh{} },
	Doc: "Bounds every coordinate, so that heavy tails do not dominate a fit. x becomes scale * tanh(x / scale).",
}

// Noise is the noise stage.
var Noise = stage.Type{
	Name: "noise", Version: 1, Engine: engine.Version, Random: true, New: func() stage.Stage { return &noise{} },
	Doc: "Adds independent normal noise to every coordinate.",
}

// Truncate is the truncate stage.
var Truncate = stage.Type{
	Name: "truncate", Version: 1, Engine: engine.Version, New: func() stage.Stage { return &truncate{} },
	Doc: "Keeps the rows that meet a condition.",
}

// Map is the map stage.
var Map = stage.Type{
	Name: "map", Version: 1, Engine: engine.Version, Random: true, New: func() stage.Stage { return &mapping{} },
	Doc: "Replaces the coordinates by formulas of them. The columns t and id, and columns of text, stay.",
}

// Standardize is the standardize stage.
var Standardize = stage.Type{
	Name: "standardize", Version: 1, Engine: engine.Version, New: func() stage.Stage { return &standardize{} },
	Doc: "Gives every coordinate mean 0 and standard deviation 1 over all the rows. A constant one is only shifted.",
}

// Link holds the attributes that every step of an observation chain has.
type Link struct {
	Input  stage.Input `attr:"input,required" doc:"The table to change."`
	Record bool        `attr:"record" default:"true" doc:"Whether this is a way of observing the system, which training then repeats on its own samples. If false, the result counts as the original coordinates."`
}

// apply runs the step that build makes for the input.
func (l Link) apply(ctx context.Context, env *stage.Env, build func(*formats.Table) (observation.Step, error)) (stage.Outputs, error) {
	table, err := l.Input.Table()
	if err != nil {
		return nil, err
	}
	chain, err := observation.Of(table.Meta)
	if err != nil {
		return nil, err
	}
	step, err := build(table)
	if err != nil {
		return nil, err
	}
	switch {
	case step.Kind == observation.Truncate && !readsAny(step.Keep, observation.Coordinates(table)):
		// Picking rows by time, path or label says nothing about where the system was seen.
	case l.Record:
		chain = append(chain, step)
	case len(chain) > 0:
		return nil, stage.Problem{
			Attribute: "record", Summary: "An unrecorded step after a recorded one",
			Remedy: fmt.Sprintf("The input went through a recorded %s stage, which training could no longer repeat. "+
				"Put this stage before that one, or give that one record = false too.", chain[len(chain)-1].Kind),
		}
	}
	pool := parallel.NewPool(env.CPUs)
	defer pool.Close()
	result, err := observation.Apply(ctx, pool, random.NewKey(env.Stream), table, observation.Chain{step}, chain)
	if err != nil {
		return nil, err
	}
	return stage.Outputs{"table": result}, nil
}

func just(step observation.Step) func(*formats.Table) (observation.Step, error) {
	return func(*formats.Table) (observation.Step, error) { return step, nil }
}

func readsAny(e *formula.Expr, columns []string) bool {
	return slices.ContainsFunc(formula.Variables(e), func(name string) bool { return formats.IndexOf(columns, name) >= 0 })
}

type tanh struct {
	Link
	Scale float64 `attr:"scale" default:"2" above:"0" doc:"The bound. Values well inside it barely change."`
}

func (s *tanh) Run(ctx context.Context, env *stage.Env) (stage.Outputs, error) {
	return s.apply(ctx, env, just(observation.Step{Kind: observation.Tanh, Scale: s.Scale}))
}

type noise struct {
	Link
	Std float64 `attr:"std,required" min:"0" doc:"The standard deviation of the noise."`
}

func (s *noise) Run(ctx context.Context, env *stage.Env) (stage.Outputs, error) {
	return s.apply(ctx, env, just(observation.Step{Kind: observation.Noise, Scale: s.Std}))
}

type truncate struct {
	Link
	Keep *formula.Expr `attr:"keep,required" doc:"A condition on the columns, such as x < 0.5."`
}

func (s *truncate) Validate() []stage.Problem {
	if s.Keep.IsCondition() {
		return nil
	}
	return []stage.Problem{{Attribute: "keep", Summary: "Not a condition", Remedy: "Write a comparison, such as x < 0.5."}}
}

func (s *truncate) Run(ctx context.Context, env *stage.Env) (stage.Outputs, error) {
	return s.apply(ctx, env, just(observation.Step{Kind: observation.Truncate, Keep: s.Keep}))
}

type mapping struct {
	Link
	Let     stage.Let                `attr:"let" doc:"Named constants and sub-formulas. A random draw named here is shared."`
	Columns map[string]*formula.Expr `attr:"columns,required,draws" doc:"The new coordinates, as name = formula."`
}

func (s *mapping) step() observation.Step {
	step := observation.Step{Kind: observation.Map, Names: slices.Sorted(maps.Keys(s.Columns))}
	for _, name := range step.Names {
		step.Formulas = append(step.Formulas, s.Columns[name])
	}
	return step
}

func (s *mapping) Draws() bool { return len(formula.Draws(s.step().Formulas...)) > 0 }

func (s *mapping) Validate() (problems []stage.Problem) {
	seen := map[string]bool{ensemble.IDColumn: true, ensemble.TimeColumn: s.Record}
	for _, name := range s.step().Names {
		if lower := strings.ToLower(name); seen[lower] {
			problems = append(problems, stage.Problem{
				Attribute: "columns", Summary: fmt.Sprintf("The name %q is taken", name),
				Remedy: "Names must differ by more than case, and id is kept as it is. Changing t needs record = false.",
			})
		} else {
			seen[lower] = true
		}
	}
	return problems
}

func (s *mapping) Run(ctx context.Context, env *stage.Env) (stage.Outputs, error) {
	return s.apply(ctx, env, just(s.step()))
}

type standardize struct{ Link }

func (s *standardize) Run(ctx context.Context, env *stage.Env) (stage.Outputs, error) {
	return s.apply(ctx, env, func(table *formats.Table) (observation.Step, error) {
		step := observation.Step{Kind: observation.Standardize, Names: observation.Coordinates(table)}
		if table.Rows() == 0 {
			return step, errors.New("the input has no rows to standardize")
		}
		for _, name := range step.Names {
			values, _ := formats.AsFloats(table.Column(name))
			mean, std := stat.PopMeanStdDev(values, nil)
			if math.IsNaN(std - std) {
				return step, fmt.Errorf("the column %q holds a value that is not a finite number; drop such rows first", name)
			}
			if std == 0 {
				std = 1
			}
			step.Means, step.Stds = append(step.Means, mean), append(step.Stds, std)
		}
		return step, nil
	})
}
