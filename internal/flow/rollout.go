package flow

import (
	"cmp"
	"context"
	"slices"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/parallel"
)

// Encode returns the latent state of each row of the data.
func (m *Model) Encode(ctx context.Context, pool *parallel.Pool, states formats.Vectors, times []float64) (formats.Vectors, error) {
	encode := func(row, t *graph.Node) *graph.Node { return m.chart.encode(m.units.reduce(row), t) }
	return mapRows(ctx, pool, m.Weights.Values, encode, states, times)
}

// Decode returns the row of the data for each latent state.
func (m *Model) Decode(ctx context.Context, pool *parallel.Pool, latent formats.Vectors) (formats.Vectors, error) {
	decode := func(z, _ *graph.Node) *graph.Node { return m.units.restore(m.chart.decode(z)) }
	return mapRows(ctx, pool, m.Weights.Values, decode, latent, nil)
}

// A Request asks for the state at Time on the path through one of the starts.
type Request struct {
	Start int
	Time  float64
}

// Carry answers each request with a latent state. An answer does not depend on the other requests.
func (m *Model) Carry(ctx context.Context, pool *parallel.Pool, starts formats.Vectors, times []float64, requests []Request) (formats.Vectors, error) {
	var forward, backward []stop
	for i, r := range requests {
		s, err := m.Clock.span(times[r.Start], r.Time)
		switch {
		case err != nil:
			return formats.Vectors{}, err
		case s.backward:
			backward = append(backward, stop{s, r.Start, i})
		default:
			forward = append(forward, stop{s, r.Start, i})
		}
	}
	answers := newRows(len(requests), m.latent)
	if err := m.travel(ctx, pool, m.stepper.advance, starts, forward, answers); err != nil {
		return answers, err
	}
	return answers, m.travel(ctx, pool, m.stepper.retreat, starts, backward, answers)
}

// A stop is a point on the path through a start, and the row of the answers that it goes to.
type stop struct {
	span
	start, row int
}

func (m *Model) travel(ctx context.Context, pool *parallel.Pool, step rowFunction, starts formats.Vectors, stops []stop, answers formats.Vectors) error {
	if len(stops) == 0 {
		return nil
	}
	g := graph.New()
	z := g.Input(m.latent)
	groups := groupStops(stops)
	machines := engine.Machines(engine.Native[float64](engine.Function{
		Givens: []*graph.Node{z}, Outputs: []*graph.Node{step(z, g.Constant(1)).Detach()}, Samples: pathsTogether,
	}), pool)
	pool.Run(len(groups), func(worker, task int) {
		machines[worker].Bind(m.Weights.Values, nil)
		sweep(ctx, machines[worker], starts, groups[task], answers)
	})

	var rows []int
	var taus []float64
	for _, s := range stops {
		if s.last > 0 {
			rows, taus = append(rows, s.row), append(taus, s.last)
		}
	}
	if rows == nil {
		return ctx.Err()
	}
	finished, err := mapRows(ctx, pool, m.Weights.Values, step, answers.Take(rows).(formats.Vectors), taus)
	for i, row := range rows {
		copy(answers.Row(row), finished.Row(i))
	}
	return err
}

// pathsTogether is how many paths share the lanes of one sweep.
const pathsTogether = 64

// groupStops reorders the stops into groups of neighbouring starts, each in the order of time.
func groupStops(stops []stop) (groups [][]stop) {
	slices.SortFunc(stops, func(a, b stop) int {
		return cmp.Or(a.start/pathsTogether-b.start/pathsTogether, a.whole-b.whole)
	})
	first := 0
	for i := range stops {
		if i+1 == len(stops) || stops[i+1].start/pathsTogether != stops[i].start/pathsTogether {
			groups, first = append(groups, stops[first:i+1]), i+1
		}
	}
	return groups
}

// sweep takes the whole steps of a group.
func sweep(ctx context.Context, machine engine.Machine[float64], starts formats.Vectors, stops []stop, answers formats.Vectors) {
	first := stops[0].start / pathsTogether * pathsTogether
	matrix := func() []kernel.View[float64] {
		return []kernel.View[float64]{engine.NewMatrix[float64](starts.Width, pathsTogether)}
	}
	b := engine.Batch[float64]{Samples: min(pathsTogether, starts.Len()-first), Givens: matrix(), Outputs: matrix()}
	transpose(b.Givens[0], engine.Rows(starts.Data[first*starts.Width:], starts.Width), b.Samples, starts.Width)
	taken := 0
	for _, s := range stops {
		for ; taken < s.whole; taken++ {
			if taken%1024 == 0 && ctx.Err() != nil {
				return
			}
			machine.Forward(&b)
			b.Givens, b.Outputs = b.Outputs, b.Givens
		}
		for i := range starts.Width {
			answers.Row(s.row)[i] = engine.Row(b.Givens[0], i, b.Samples)[s.start-first]
		}
	}
}
