package regression

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/dynamics"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/optimize"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
)

// A Trainer holds what training needs besides the data, the system and the recipe.
type Trainer struct {
	Pool   *parallel.Pool
	Key    random.Key
	Host   optimize.Host
	Single engine.Compiler[float32]
	Double engine.Compiler[float64]
}

// A Result is a trained model.
type Result struct {
	Model   *Model
	History *formats.Table
	// Refits has, for each named unknown, its value in each bootstrap refit.
	Refits [][]float64
}

// Train fits the system, and the law of its starting points, to the snapshots in a table.
func (t Trainer) Train(ctx context.Context, table *formats.Table, system *formula.System, r Recipe) (*Result, error) {
	p, err := newProblem(ctx, t.Pool, table, system, r, t.Key.Derive("edge"))
	if err != nil {
		return nil, err
	}
	if p.Bits == 32 {
		return train(ctx, t, p, t.Single)
	}
	return train(ctx, t, p, t.Double)
}

func train[T kernel.Float](ctx context.Context, t Trainer, p *problem, compile engine.Compiler[T]) (*Result, error) {
	g, err := initialise[T](ctx, p, t.Pool, t.Key.Derive("weights"))
	if err != nil {
		return nil, err
	}
	names, unknowns := p.model.Equations.Named(graph.New())
	phases := p.plan()
	if phases[0].purpose == settle {
		p.batch = p.Batch
	}
	f := &fit[T]{
		objective: newObjective(p, t.Pool, compile), gauge: g, key: t.Key, phases: phases, read: dynamics.Reader(unknowns),
		best: slices.Clone(p.model.Weights.Values), bestLoss: math.Inf(1), stepping: p.stepping(),
	}
	f.enter(true)
	last := f.phases[len(f.phases)-1]
	loop := optimize.Loop{Method: f, Steps: last.first + last.steps, Watched: names, Watch: f.unknowns}
	history, err := loop.Run(ctx, t.Host)
	if errors.Is(err, optimize.ErrDiverged) {
		err = fmt.Errorf("%w; %.0f%% of the generated paths blow up. Start the unknowns where the system is stable "+
			"in the data's units (dates are read as seconds), or lower dt or learning_rate",
			err, 100*f.objective.divergedShare())
	}
	if err != nil {
		return nil, err
	}
	copy(p.model.Weights.Values, f.best)
	rows, _ := slices.BinarySearch(history.Columns[0].Values.(formats.Ints), int64(p.Steps+1))
	result := &Result{Model: p.model, History: history.Slice(0, rows), Refits: make([][]float64, len(names))}
	for i, value := range f.refits {
		result.Refits[i%len(names)] = append(result.Refits[i%len(names)], value)
	}
	return result, nil
}

type purpose int

const (
	explore purpose = iota // a short run from one of several starts
	settle                 // the main run, from the best of them
	refit                  // from its result, on resampled data
)

type phase struct {
	purpose
	first, steps int
}

// plan divides the steps between the starts and the main run, and adds the refits.
func (p *problem) plan() (phases []phase) {
	const shortest = 40
	first := 0
	add := func(purpose purpose, count, steps int) {
		for range count {
			phases, first = append(phases, phase{purpose, first, steps}), first+steps
		}
	}
	switch each := p.Steps / 16; {
	case p.model.Plain || each < shortest:
	case p.model.rugged():
		add(explore, 6, each)
	case len(p.model.Equations.Functions) > 0:
		add(explore, 1, 6*each)
	default:
		add(explore, 1, 3*each)
	}
	main := p.Steps - first
	add(settle, 1, main)
	add(refit, p.Bootstrap, (main+1)/2)
	return phases
}

// A fit is the optimize.Method that goes through the phases.
type fit[T kernel.Float] struct {
	objective *objective[T]
	gauge     *gauge[T]
	key       random.Key
	phases    []phase
	read      func(params []float64) []float64

	current  int
	method   optimize.Method
	values   func(first, end int) []float64 // the parameters, of which those from first to end are up to date
	lateLoss float64                        // summed over the second half of the phase
	best     []float64
	bestLoss float64
	refits   []float64
	stepping stepping
}

// enter begins the current phase. Unless the objective is fresh, it has the data of the phase before.
func (f *fit[T]) enter(fresh bool) {
	o, ph := f.objective, f.phases[f.current]
	if f.stepping != o.stepping() {
		o.setStepping(f.stepping)
		o, f.gauge, fresh = newObjective(o.problem, o.pool, o.compile), newGauge[T](o.problem, o.pool, f.gauge.key), true
		f.objective = o
	}
	schedule := optimize.Schedule{Rate: o.Rate, Steps: ph.steps, Cosine: o.Cosine}
	// Starts share their draws, so that their losses differ only by their merit.
	start, held := f.best, -1
	switch o.stream = f.key.Derive("steps", f.current); ph.purpose {
	case explore:
		start, o.stream = o.model.Weights.Values, f.key.Derive("starts")
		if o.LearnNoise {
			// While the model is far off, noise would grow to cover its errors.
			held = o.model.Equations.Raw.Offset + len(o.model.System.Unknowns)
		}
	case settle:
		if f.current > 0 {
			schedule.Rate *= o.settlingRate()
		}
	case refit:
		o.useData(o.resample(f.key.Derive("resample", f.current).Rand()), f.key.Derive("loss"), schedule)
	}
	if fresh && ph.purpose != refit {
		o.useData(nil, f.key.Derive("loss"), schedule)
	}
	if start = slices.Clone(start); o.model.Plain {
		adam := optimize.NewAdam[T](o, start, schedule, [2]float64(o.Betas))
		adam.Share(o.pool)
		f.method, f.values = adam, func(first, end int) []float64 {
			optimize.Convert(start[first:end], adam.Params[first:end])
			return start
		}
		return
	}
	t := newTuned(o, f.gauge, start, schedule, held)
	if ph.purpose == explore && f.current > 0 {
		t.scatter(f.key.Derive("scatter", f.current))
	}
	f.method, f.values = t, func(int, int) []float64 { return start }
}

// unknowns returns the present values of the named ones.
func (f *fit[T]) unknowns() []float64 {
	raw := f.objective.model.Equations.Raw
	return f.read(f.values(raw.Offset, raw.Offset+raw.Size()))
}

// Step implements optimize.Method.
func (f *fit[T]) Step(step int) (float64, bool, error) {
	if ph := f.phases[f.current]; step == ph.first+ph.steps {
		if f.current, f.lateLoss = f.current+1, 0; f.phases[f.current].purpose == settle {
			f.stepping = f.gauge.refined(f.best)
			f.stepping.batch = f.objective.Batch
		}
		f.enter(false)
	}
	ph := f.phases[f.current]
	loss, _, err := f.method.Step(step - ph.first)
	if ph.purpose == explore {
		err = nil // one start may diverge; its loss is then NaN, and it is not the best
	}
	if 2*(step-ph.first) >= ph.steps-1 {
		f.lateLoss += loss
	}
	switch {
	case step < ph.first+ph.steps-1:
	case ph.purpose == refit:
		f.refits = append(f.refits, f.unknowns()...)
	case ph.purpose == settle && math.IsNaN(loss):
		err = optimize.ErrDiverged
	case ph.purpose == settle || f.lateLoss < f.bestLoss:
		f.bestLoss = f.lateLoss
		copy(f.best, f.values(0, len(f.best)))
	}
	return loss, false, err
}

// Persist implements optimize.Method.
func (f *fit[T]) Persist(s *optimize.State) {
	optimize.KeepNumber(s, &f.current)
	optimize.KeepNumber(s, &f.lateLoss)
	optimize.KeepNumber(s, &f.bestLoss)
	optimize.KeepNumber(s, &f.stepping.dt)
	optimize.KeepNumber(s, &f.stepping.order)
	optimize.KeepNumber(s, &f.stepping.batch)
	optimize.Keep(s, f.best)
	optimize.KeepGrowing(s, &f.refits)
	if s.Restoring() && f.current > 0 && f.current < len(f.phases) {
		f.enter(false)
	}
	f.method.Persist(s)
	f.objective.loss.Persist(s)
}
