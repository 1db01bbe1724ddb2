package evaluate

import (
	"context"
	"math"
	"sync/atomic"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
	"github.com/driftline/driftline/internal/transport"
	"github.com/driftline/driftline/runner/stage"
)

// Distance is the distance stage.
var Distance = stage.Type{
	Name: "distance", Version: 1, Engine: engine.Version, Random: true, Heavy: true, New: func() stage.Stage { return &distance{} },
	Doc: "Measures Wasserstein distances between two ensembles, at the times that both have. Beside the exact w1 stand two " +
		"yardsticks: w1_floor, between two halves of the reference, and w1_previous, which its previous snapshot scores.",
	Outputs: []stage.Output{{Name: "table", Doc: "The columns t, sliced_w2, w1, w1_floor and w1_previous.", Summary: true}},
}

type distance struct {
	Input     stage.Input `attr:"input,required" doc:"An ensemble."`
	Reference stage.Input `attr:"reference,required" doc:"The ensemble to compare with."`
	Size      int         `attr:"size" default:"2000" min:"1" max:"20000" doc:"The most rows to draw from a snapshot. The time grows faster than its square."`
	Columns   []string    `attr:"columns,single" doc:"The coordinates to compare. By default, all of the reference's."`
}

const (
	slicedW2 = iota
	exactW1
	floorW1
	previousW1
)

var distanceNames = [...]string{slicedW2: "sliced_w2", exactW1: "w1", floorW1: "w1_floor", previousW1: "w1_previous"}

func (d *distance) Run(ctx context.Context, env *stage.Env) (stage.Outputs, error) {
	pool := parallel.NewPool(env.CPUs)
	defer pool.Close()
	c, err := compare(ctx, env, pool, operand{"input", d.Input, ensemble.From}, operand{"reference", d.Reference, ensemble.From})
	if err != nil {
		return nil, err
	}
	names := d.Columns
	if names == nil {
		names = c.reference.Names
	}
	if len(names) == 0 {
		return nil, stage.Problem{Attribute: "columns", Summary: "No coordinates to compare", Remedy: "Name some, or score a movie with vpt."}
	}
	input, reference, err := c.columns(names)
	if err != nil {
		return nil, err
	}
	moments, err := c.moments()
	if err != nil {
		return nil, err
	}

	table := &formats.Table{Columns: []formats.Column{timesOf(moments)}}
	var scores [len(distanceNames)]formats.Floats
	for metric, name := range distanceNames {
		scores[metric] = make(formats.Floats, len(moments))
		table.Columns = append(table.Columns, formats.Column{Name: name, Values: scores[metric]})
	}
	key, tasks := random.NewKey(env.Stream).Derive("rows"), len(moments)*len(scores)
	var done atomic.Int64
	err = runAll(ctx, pool, tasks, func(task int) (err error) {
		i, metric := task/len(scores), task%len(scores)
		scores[metric][i], err = d.measure(ctx, metric, key.Split(i), moments[i], input, reference)
		env.Progress(int(done.Add(1)), tasks, math.NaN())
		return err
	})
	if err != nil {
		return nil, err
	}
	return stage.Outputs{"table": table}, nil
}

// measure returns NaN for a yardstick that the reference has too few rows or times for.
func (d *distance) measure(ctx context.Context, metric int, key random.Key, m moment, input, reference [][]float64) (float64, error) {
	const directions = 256
	rows := shuffledRows(key.Derive("reference"), m.reference, 2*d.Size)
	target := takeRows(reference, rows[:min(d.Size, len(rows))])
	switch {
	case metric == floorW1 && len(rows) > 1:
		return transport.W1(ctx, takeRows(reference, rows[:len(rows)/2]), takeRows(reference, rows[len(rows)/2:]))
	case metric == previousW1 && m.previous.Len() > 0:
		return transport.W1(ctx, takeRows(reference, shuffledRows(key.Derive("previous"), m.previous, d.Size)), target)
	case metric == floorW1 || metric == previousW1:
		return math.NaN(), nil
	}
	sample := takeRows(input, shuffledRows(key.Derive("input"), m.input, d.Size))
	if metric == slicedW2 {
		return transport.SlicedW2(sample, target, directions, key.Derive("directions").Rand()), nil
	}
	return transport.W1(ctx, sample, target)
}

// shuffledRows draws at most size rows of a snapshot, without touching the others.
func shuffledRows(key random.Key, snapshot ensemble.Snapshot, size int) []int {
	rows := random.Some(key, snapshot.Len(), size)
	for i := range rows {
		rows[i] += snapshot.From
	}
	return rows
}

func takeRows(columns [][]float64, rows []int) [][]float64 {
	taken := make([][]float64, len(columns))
	for i, column := range columns {
		taken[i] = formats.Floats(column).Take(rows).(formats.Floats)
	}
	return taken
}
