package evaluate

import (
	"context"
	"math"
	"slices"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/runner/stage"
)

// VPT is the vpt stage.
var VPT = stage.Type{
	Name: "vpt", Version: 1, Engine: engine.Version, Random: true, New: func() stage.Stage { return &vpt{} },
	Doc: "Scores predicted paths by their valid prediction time: how long the root mean square error stays within a threshold. " +
		"Time counts from the state that predict started at, or else from the path's first row.",
	Outputs: []stage.Output{
		{Name: "summary", Doc: "For each path: id, vpt, censored (the threshold was never crossed), mse, relative_mse and relative_l2.", Summary: true},
		{Name: "errors", Doc: "The columns t, id and rmse."},
	},
}

type vpt struct {
	Prediction stage.Input `attr:"prediction,required" doc:"The predicted paths or movie."`
	Truth      stage.Input `attr:"truth,required" doc:"The true ones. Rows are matched by time and id."`
	Threshold  float64     `attr:"threshold,required" above:"0" doc:"The largest valid error, as the root mean square over coordinates or pixels."`
}

func (v *vpt) Run(ctx context.Context, env *stage.Env) (stage.Outputs, error) {
	pool := parallel.NewPool(env.CPUs)
	defer pool.Close()
	c, err := compare(ctx, env, pool, operand{"prediction", v.Prediction, ensemble.FromPrediction}, operand{"truth", v.Truth, ensemble.From})
	if err != nil {
		return nil, err
	}
	predicted, actual, err := c.states()
	if err != nil {
		return nil, err
	}
	pairs, err := c.pair()
	if err != nil {
		return nil, err
	}
	starts, err := pairs.starts()
	if err != nil {
		return nil, err
	}
	s := newPathScores(starts, len(actual.row(0)))
	// The errors take the place of the predicted times, which the moments have made needless.
	rmse := formats.Floats(c.input.T[:0])
	for m := range pairs.matches() {
		rmse = append(rmse, s.add(m.path, c.reference.T[m.actual], predicted.row(m.predicted), actual.row(m.actual), v.Threshold))
	}
	if len(rmse) == 0 {
		return nil, stage.Problem{Attribute: "truth", Summary: "No path in common", Remedy: "The prediction's ids are not among the truth's. Predict from the earlier rows of the same paths."}
	}
	// The pairs are in the order of the true rows, so their times and ids can overwrite those.
	times, ids := formats.Floats(c.reference.T[:0]), formats.Ints(c.reference.ID[:0])
	s.startValidTimes()
	for m := range pairs.matches() {
		time := c.reference.T[m.actual]
		s.finishRow(m.path, time, &rmse[len(times)])
		times, ids = append(times, time), append(ids, pairs.id(m.path))
	}
	return stage.Outputs{
		"summary": s.summary(pairs.id),
		"errors":  {Columns: []formats.Column{{Name: ensemble.TimeColumn, Values: times}, {Name: ensemble.IDColumn, Values: ids}, {Name: "rmse", Values: rmse}}},
	}, ctx.Err()
}

// pathScores has an element for each path. Its times count from the path's start, since a prediction may run backwards.
type pathScores struct {
	starts           []float64
	counts           formats.Ints
	crossing, blowUp formats.Floats // the first times with an error that is too large, and that is not finite
	valid            formats.Floats
	// These sum over the rows the squared error, and the truth's square and squared deviation, as means over the coordinates.
	errors, powers, deviations formats.Floats
	means                      formats.Vectors // of the truth so far
}

func newPathScores(starts []float64, width int) *pathScores {
	n := len(starts)
	return &pathScores{
		starts: starts, counts: make(formats.Ints, n),
		crossing: slices.Repeat(formats.Floats{math.Inf(1)}, n), blowUp: slices.Repeat(formats.Floats{math.Inf(1)}, n),
		errors: make(formats.Floats, n), powers: make(formats.Floats, n), deviations: make(formats.Floats, n),
		means: formats.Vectors{Width: width, Data: make([]float64, n*width)},
	}
}

// add counts a row and returns its error. The deviations follow Welford's update.
func (s *pathScores) add(path int, time float64, predicted, truth []float64, threshold float64) float64 {
	s.counts[path]++
	mean, share, width := s.means.Row(path), 1/float64(s.counts[path]), float64(len(truth))
	var square, power, deviation float64
	for k, value := range truth {
		before := value - mean[k]
		mean[k] += before * share
		square, power, deviation = square+(predicted[k]-value)*(predicted[k]-value), power+value*value, deviation+before*(value-mean[k])
	}
	rmse, elapsed := math.Sqrt(square/width), math.Abs(time-s.starts[path])
	if !(rmse <= threshold) {
		s.crossing[path] = min(s.crossing[path], elapsed)
	}
	if !(rmse <= math.MaxFloat64) {
		s.blowUp[path], square = min(s.blowUp[path], elapsed), math.Inf(1)
	}
	s.errors[path], s.powers[path], s.deviations[path] = s.errors[path]+square/width, s.powers[path]+power/width, s.deviations[path]+deviation/width
	return rmse
}

// startValidTimes gives the memory of the means to the valid times, once all rows are added.
func (s *pathScores) startValidTimes() {
	s.valid = s.means.Data[:len(s.starts)]
	clear(s.valid)
}

// finishRow extends the path's valid time to a row, or makes its error infinite if the path has blown up by then.
func (s *pathScores) finishRow(path int, time float64, rmse *float64) {
	if elapsed := math.Abs(time - s.starts[path]); elapsed < s.crossing[path] {
		s.valid[path] = max(s.valid[path], elapsed)
	} else if elapsed >= s.blowUp[path] {
		*rmse = math.Inf(1)
	}
}

// summary turns the sums into the scores of the paths that had a match.
func (s *pathScores) summary(id func(path int) int64) *formats.Table {
	ids, mse, relativeMSE, relativeL2 := s.counts, s.errors, s.deviations, s.powers
	censored, matched := make(formats.Bools, len(ids)), make([]bool, len(ids))
	for path, count := range s.counts {
		sum := s.errors[path]
		mse[path], relativeMSE[path], relativeL2[path] = sum/float64(count), sum/s.deviations[path], math.Sqrt(sum/s.powers[path])
		ids[path], censored[path], matched[path] = id(path), math.IsInf(s.crossing[path], 1), count > 0
	}
	table := &formats.Table{Columns: []formats.Column{
		{Name: ensemble.IDColumn, Values: ids}, {Name: "vpt", Values: s.valid}, {Name: "censored", Values: censored},
		{Name: "mse", Values: mse}, {Name: "relative_mse", Values: relativeMSE}, {Name: "relative_l2", Values: relativeL2},
	}}
	return table.Retain(matched, true)
}
