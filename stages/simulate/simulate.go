// Package simulate holds the stage that makes data from known equations.
package simulate

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/dynamics"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/flock"
	"github.com/driftline/driftline/internal/network"
	"github.com/driftline/driftline/internal/ode"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
	"github.com/driftline/driftline/runner/stage"
)

// Simulate is the simulate stage.
var Simulate = stage.Type{
	Name: "simulate", Version: 1, Engine: engine.Version, Random: true, Heavy: true,
	Doc: "Solves a system from given or random starting points. An SDE takes Euler-Maruyama steps, and smaller ones where the " +
		"drift is stiff. An ODE takes symplectic Gauss-Legendre steps, accurate to 1e-10. A flock takes velocity Verlet steps.",
	Outputs: []stage.Output{
		{Name: "table", Doc: "Every path at each of the times."},
		{Name: "velocity", Optional: true, Doc: "Only for a flock: the table with a column velocity_NAME for each coordinate."},
	},
	New: func() stage.Stage { return &simulate{} },
}

type simulate struct {
	System   *formula.System `attr:"system,required" doc:"The equations, with no unknowns."`
	Times    []float64       `attr:"times,required" doc:"The rising times to record. Steps land exactly on each."`
	T0       float64         `attr:"t0" default:"0" doc:"When the paths start."`
	Dt       float64         `attr:"dt" above:"0" doc:"The largest step. By default an SDE or a flock takes a thousandth of the whole time, and an ODE chooses its steps."`
	Let      stage.Let       `attr:"let" doc:"Named constants and sub-formulas. A random draw named here is shared."`
	Initial  []*formula.Expr `attr:"initial,draws" doc:"A formula for each coordinate of a starting point. It may draw random numbers, and read the path's number as id."`
	Paths    int             `attr:"paths" min:"1" max:"1e9" doc:"How many paths start from initial. The default is 10000 if anything is random or it is a flock, and else 1."`
	From     [][]float64     `attr:"from" doc:"Instead of initial: the starting points, one for each path."`
	Velocity []*formula.Expr `attr:"velocity,draws" doc:"For a flock: a formula for each coordinate of a member's first velocity, in its starting point."`
	Method   string          `attr:"method" default:"auto" oneof:"auto,rk45" doc:"For an ODE, rk45 is the Dormand-Prince method at SciPy's default tolerances, which is not symplectic."`
}

func (s *simulate) Draws() bool {
	return s.System.Diffusion != nil || len(formula.Draws(slices.Concat(s.Initial, s.Velocity)...)) > 0
}

func (s *simulate) paths() int {
	if s.Draws() || s.System.Alignment != nil {
		return cmp.Or(len(s.From), s.Paths, 10000)
	}
	return cmp.Or(len(s.From), s.Paths, 1)
}

func (s *simulate) Memory() (float64, string) {
	return 8 * ensemble.GridValues(s.paths(), len(s.Times), len(s.System.State)), "paths"
}

func (s *simulate) legs() []dynamics.Leg {
	return dynamics.Legs(s.T0, cmp.Or(s.Dt, (s.Times[len(s.Times)-1]-s.T0)/1000), s.Times)
}

func (s *simulate) Run(ctx context.Context, env *stage.Env) (stage.Outputs, error) {
	pool, key := parallel.NewPool(env.CPUs), random.NewKey(env.Stream)
	defer pool.Close()
	start, velocities, err := s.start(ctx, pool, key.Derive("start"))
	if err != nil {
		return nil, err
	}
	equations, outputs := dynamics.New(s.System, &network.Weights{}), stage.Outputs{}
	progress := func(total int) func(int) { return func(done int) { env.Progress(done, total, math.NaN()) } }
	var columns [][]float64
	switch {
	case s.System.Alignment != nil:
		columns, velocities, err = flock.Simulate(ctx, pool, equations, start, velocities, s.legs(), progress(dynamics.Steps(s.legs())))
		if err == nil {
			names := slices.Concat(s.System.State, flock.VelocityNames(s.System.State))
			outputs["velocity"] = ensemble.Grid(pool, s.Times, nil, names, slices.Concat(columns, velocities)).Table()
		}
	case s.System.Diffusion != nil:
		simulation := dynamics.Simulation{Scheme: dynamics.Scheme{Equations: equations}, Legs: s.legs(), Key: key.Derive("noise"), Progress: progress(s.paths())}
		columns, err = simulation.Run(ctx, pool, start)
	default:
		columns, err = ode.Solve(ctx, pool, ode.Problem{
			NewField: equations.Slopes(nil), Start: min(s.T0, s.Times[0]), Initial: start, Times: s.Times, Step: s.Dt,
			Method:   map[string]ode.Method{"auto": ode.GaussLegendre, "rk45": ode.DormandPrince}[s.Method],
			Progress: func(done, total int) { env.Progress(done, total, math.NaN()) },
		})
	}
	if err != nil {
		return nil, err
	}
	outputs["table"] = ensemble.Grid(pool, s.Times, nil, s.System.State, columns).Table()
	return outputs, nil
}
