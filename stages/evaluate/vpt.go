package evaluate

import (
	"context"
	"fmt"
	"maps"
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

// A match is a predicted row and the true row of the same time and path.
type match struct {
	predicted, actual int
	id                int64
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
	matches, starts, err := c.matchPaths()
	if err != nil {
		return nil, err
	}

	times, ids, rmse := make(formats.Floats, len(matches)), make(formats.Ints, len(matches)), make(formats.Floats, len(matches))
	paths := map[int64][]int{}
	for i, m := range matches {
		times[i], ids[i], paths[m.id] = c.reference.T[m.actual], m.id, append(paths[m.id], i)
		var sum float64
		truth := actual.row(m.actual)
		for k, value := range predicted.row(m.predicted) {
			sum += (value - truth[k]) * (value - truth[k])
		}
		rmse[i] = math.Sqrt(sum / float64(len(truth)))
	}

	order := slices.Sorted(maps.Keys(paths))
	var valid, mse, relativeMSE, relativeL2 formats.Floats
	var censored formats.Bools
	for _, id := range order {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		rows := paths[id]
		time, crossed := v.validTime(rows, times, rmse, starts[id])
		valid, censored = append(valid, time), append(censored, !crossed)
		var meanSquare float64
		truthRows := make([]int, len(rows))
		for i, row := range rows {
			meanSquare += rmse[row] * rmse[row] / float64(len(rows))
			truthRows[i] = matches[row].actual
		}
		variance, power := actual.spread(truthRows)
		mse, relativeMSE, relativeL2 = append(mse, meanSquare), append(relativeMSE, meanSquare/variance), append(relativeL2, math.Sqrt(meanSquare/power))
	}
	return stage.Outputs{
		"summary": {Columns: []formats.Column{
			{Name: ensemble.IDColumn, Values: formats.Ints(order)}, {Name: "vpt", Values: valid}, {Name: "censored", Values: censored},
			{Name: "mse", Values: mse}, {Name: "relative_mse", Values: relativeMSE}, {Name: "relative_l2", Values: relativeL2},
		}},
		"errors": {Columns: []formats.Column{{Name: ensemble.TimeColumn, Values: times}, {Name: ensemble.IDColumn, Values: ids}, {Name: "rmse", Values: rmse}}},
	}, nil
}

// validTime returns the longest time from the start within which all of a path's rows are valid. It
// makes the error infinite from where the path blows up. A prediction may run backwards.
func (v *vpt) validTime(rows []int, times, rmse []float64, start float64) (valid float64, crossed bool) {
	blowUp, crossing := math.Inf(1), math.Inf(1)
	for _, row := range rows {
		elapsed := math.Abs(times[row] - start)
		if !(rmse[row] <= v.Threshold) {
			crossing = min(crossing, elapsed)
		}
		if !(rmse[row] <= math.MaxFloat64) {
			blowUp = min(blowUp, elapsed)
		}
	}
	for _, row := range rows {
		if elapsed := math.Abs(times[row] - start); elapsed < crossing {
			valid = max(valid, elapsed)
		} else if elapsed >= blowUp {
			rmse[row] = math.Inf(1)
		}
	}
	return valid, !math.IsInf(crossing, 1)
}

// states gives the rows of an ensemble as vectors: its frames if it has no columns.
type states struct {
	columns [][]float64
	frames  formats.Vectors
	scratch []float64
}

// row returns a vector that is valid until the next call.
func (s *states) row(row int) []float64 {
	if s.columns == nil {
		return s.frames.Row(row)
	}
	s.scratch = s.scratch[:0]
	for _, column := range s.columns {
		s.scratch = append(s.scratch, column[row])
	}
	return s.scratch
}

// spread returns the variance over time and the mean square of some rows, both averaged over the coordinates.
func (s *states) spread(rows []int) (variance, power float64) {
	mean := make([]float64, len(s.row(0)))
	for _, row := range rows {
		for k, value := range s.row(row) {
			mean[k] += value / float64(len(rows))
		}
	}
	for _, row := range rows {
		for k, value := range s.row(row) {
			variance, power = variance+(value-mean[k])*(value-mean[k]), power+value*value
		}
	}
	count := float64(len(rows) * len(mean))
	return variance / count, power / count
}

func (c comparison) states() (predicted, actual *states, err error) {
	predicted, actual = &states{frames: c.input.Pixels}, &states{frames: c.reference.Pixels}
	switch {
	case actual.frames.Width == 0:
		predicted.columns, actual.columns, err = c.columns(c.reference.Names)
	case predicted.frames.Width != actual.frames.Width:
		err = stage.Problem{
			Attribute: "prediction", Summary: "The frames differ in size",
			Remedy: fmt.Sprintf("The truth has %d pixels and the prediction %d. Render both alike.", actual.frames.Width, predicted.frames.Width),
		}
	}
	return predicted, actual, err
}

// matchPaths pairs the rows, in the order of time and id, and finds when each predicted path started.
func (c comparison) matchPaths() (matches []match, starts ensemble.Starts, err error) {
	var paths [2][]ensemble.Path
	for i, s := range []side{c.input, c.reference} {
		if paths[i] = s.Paths(); paths[i] == nil {
			return nil, nil, stage.Problem{
				Attribute: s.attribute, Summary: "The " + s.attribute + " has no paths",
				Remedy: "It has several rows at one time and no id. Score snapshots with distance or kde.",
			}
		}
	}
	// A lone path without an id answers to the id of a lone path on the other side.
	lone := max(paths[0][0].ID, paths[1][0].ID)
	if len(paths[0]) > 1 && c.reference.ID == nil || len(paths[1]) > 1 && c.input.ID == nil {
		return nil, nil, stage.Problem{Attribute: "truth", Summary: "Only one side has ids", Remedy: "Give both an id column, so that their paths can be matched."}
	}
	idOf := func(s side, row int) int64 {
		if c.input.ID == nil || c.reference.ID == nil {
			return lone
		}
		return s.ID[row]
	}
	recorded, err := c.input.Starts()
	if err != nil {
		return nil, nil, err
	}
	starts = ensemble.Starts{}
	for _, path := range paths[0] {
		start, ok := recorded[path.ID]
		if !ok {
			start = c.input.T[path.Rows[0]]
		}
		starts[idOf(c.input, path.Rows[0])] = start
	}

	moments, err := c.moments()
	if err != nil {
		return nil, nil, err
	}
	for _, m := range moments {
		for i, j := m.input.From, m.reference.From; i < m.input.To && j < m.reference.To; {
			switch predicted, actual := idOf(c.input, i), idOf(c.reference, j); {
			case predicted < actual:
				i++
			case predicted > actual:
				j++
			default:
				matches, i, j = append(matches, match{i, j, actual}), i+1, j+1
			}
		}
	}
	if len(matches) == 0 {
		return nil, nil, stage.Problem{Attribute: "truth", Summary: "No path in common", Remedy: "The prediction's ids are not among the truth's. Predict from the earlier rows of the same paths."}
	}
	return matches, starts, nil
}
