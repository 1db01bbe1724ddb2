package predict

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/flow"
	"github.com/driftline/driftline/internal/observation"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/runner/stage"
)

// A forecast is the rows that a prediction will have, and the row of from that each starts at.
type forecast struct {
	rows     ensemble.Ensemble
	starts   []int
	requests []flow.Request
}

func (f *forecast) add(from *ensemble.Ensemble, start int, time float64) {
	f.requests, f.rows.T = append(f.requests, flow.Request{Start: start, Time: time}), append(f.rows.T, time)
	if from.ID != nil {
		f.rows.ID = append(f.rows.ID, from.ID[f.starts[start]])
	}
}

func (p *Predict) flow(ctx context.Context, env *stage.Env, table *formats.Table, from *ensemble.Ensemble, times []float64) (stage.Outputs, error) {
	model, err := flow.Load(table)
	if err != nil {
		return nil, err
	}
	if from == nil {
		return nil, stage.Problem{Attribute: "from", Summary: "A flow needs states to start from", Remedy: "Set from, for example to the training data."}
	}
	pool := parallel.NewPool(env.CPUs)
	defer pool.Close()
	if model.System != nil {
		if from, err = located(ctx, pool, from); err != nil {
			return nil, err
		}
	}
	var f *forecast
	if times == nil {
		f, err = singleSteps(from)
	} else {
		f, err = continuation(from, times, model.Width())
	}
	if err != nil {
		return nil, err
	}
	states, err := model.Read(from)
	if err != nil {
		return nil, fmt.Errorf("from: %w", err)
	}
	startTimes := formats.Floats(from.T).Take(f.starts).(formats.Floats)
	latent, err := model.Encode(ctx, pool, states.Take(f.starts).(formats.Vectors), startTimes)
	if err != nil {
		return nil, err
	}
	if latent, err = model.Carry(ctx, pool, latent, startTimes, f.requests); err != nil {
		return nil, err
	}
	if states, err = model.Decode(ctx, pool, latent); err != nil {
		return nil, err
	}
	outputs := stage.Outputs{"table": model.Write(f.rows, states)}
	if model.IsPNN() {
		outputs["latent"] = latentTable(model, f.rows, latent)
	}
	return outputs, nil
}

func located(ctx context.Context, pool *parallel.Pool, from *ensemble.Ensemble) (*ensemble.Ensemble, error) {
	table, err := observation.Locate(ctx, pool, from.Table())
	if err != nil {
		return nil, fmt.Errorf("from: %w", err)
	}
	return ensemble.From(table)
}

// continuation takes every path from its own last row to each of the times. Without paths, it takes
// every row of the last snapshot.
func continuation(from *ensemble.Ensemble, times []float64, width int) (*forecast, error) {
	f, began := &forecast{}, ensemble.Starts{}
	for _, path := range from.Paths() {
		last := path.Rows[len(path.Rows)-1]
		f.starts, began[path.ID] = append(f.starts, last), from.T[last]
	}
	if snapshots := from.Snapshots(); f.starts == nil {
		last := snapshots[len(snapshots)-1]
		for row := last.From; row < last.To; row++ {
			f.starts = append(f.starts, row)
		}
		began[0] = last.Time
	}
	if err := cmp.Or(ensemble.CheckTimes(times, math.Inf(-1)), ensemble.CheckSize(len(f.starts), len(times), width)); err != nil {
		return nil, fmt.Errorf("times: %w", err)
	}
	for _, time := range times {
		for start := range f.starts {
			f.add(from, start, time)
		}
	}
	f.rows.Meta = map[string]string{}
	maps.Copy(f.rows.Meta, from.Meta)
	f.rows.Meta[ensemble.StartKey] = began.String()
	return f, nil
}

// singleSteps takes every row to the time of the next on its path.
func singleSteps(from *ensemble.Ensemble) (*forecast, error) {
	before := make([]int, len(from.T)) // 1 more than the row, and 0 for none
	for _, path := range from.Paths() {
		for i, row := range path.Rows[1:] {
			before[row] = path.Rows[i] + 1
		}
	}
	f := &forecast{rows: ensemble.Ensemble{Meta: maps.Clone(from.Meta)}}
	delete(f.rows.Meta, ensemble.StartKey)
	for row, time := range from.T {
		if before[row] > 0 {
			f.starts = append(f.starts, before[row]-1)
			f.add(from, len(f.starts)-1, time)
		}
	}
	if f.starts == nil {
		return nil, errors.New("one_step needs a path with two rows or more in from")
	}
	return f, nil
}

// latentTable drops the observation chain, which is about the data's coordinates.
func latentTable(model *flow.Model, rows ensemble.Ensemble, latent formats.Vectors) *formats.Table {
	starts, ok := rows.Meta[ensemble.StartKey]
	if rows.Meta = nil; ok {
		rows.Meta = map[string]string{ensemble.StartKey: starts}
	}
	return model.LatentColumns().Write(rows, latent)
}
