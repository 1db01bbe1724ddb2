package engine

import (
	"context"

	"github.com/driftline/driftline/formats/pages"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/parallel"
)

// A Feed supplies a scalar input of Map. Values returns it for the rows from first on, as many as spare
// holds, and may use spare for that. First is a multiple of 1024.
type Feed struct {
	Input  *graph.Node
	Values func(spare []float64, first int) []float64
}

// ColumnFeed supplies an input from a column.
func ColumnFeed(input *graph.Node, column []float64) Feed {
	return Feed{input, func(spare []float64, first int) []float64 { return column[first : first+len(spare)] }}
}

// A Sink takes each output's values for some rows from first on, valid during the call. Several threads call it at
// once. The feeds are done with those rows, so it may overwrite them.
type Sink func(first int, values [][]float64)

// Map returns a column of each scalar output, with a value for each row.
func Map(ctx context.Context, pool *parallel.Pool, rows int, feeds []Feed, params []float64, outputs []*graph.Node) ([][]float64, error) {
	columns := make([][]float64, len(outputs))
	for i := range columns {
		columns[i] = pages.Make[float64](rows)
	}
	return columns, Stream(ctx, pool, rows, feeds, params, outputs, func(first int, values [][]float64) {
		for i, column := range columns {
			copy(column[first:], values[i])
		}
	})
}

// Stream is Map without the memory for whole columns.
func Stream(ctx context.Context, pool *parallel.Pool, rows int, feeds []Feed, params []float64, outputs []*graph.Node, sink Sink) error {
	const block = 1024
	f := Function{Samples: min(block, rows)}
	for _, feed := range feeds {
		f.Givens = append(f.Givens, feed.Input)
	}
	for _, output := range outputs {
		f.Outputs = append(f.Outputs, output.Detach())
	}
	type scratch struct {
		Machine[float64]
		Batch[float64]
		spare, results kernel.View[float64]
		values         [][]float64
	}
	program := Native[float64](f)
	workers := parallel.PerWorker(pool, func() *scratch {
		s := &scratch{Machine: program.NewMachine(), spare: NewMatrix[float64](len(feeds), f.Samples), results: NewMatrix[float64](len(outputs), f.Samples)}
		s.Givens, s.Outputs, s.values = make([]kernel.View[float64], len(feeds)), make([]kernel.View[float64], len(outputs)), make([][]float64, len(outputs))
		s.Bind(params, nil)
		return s
	})
	pool.Run((rows+block-1)/block, func(worker, task int) {
		if ctx.Err() != nil {
			return
		}
		s, first := workers(worker), task*block
		s.Samples = min(block, rows-first)
		for i, feed := range feeds {
			s.Givens[i] = Rows(feed.Values(Row(s.spare, i, s.Samples), first), 0)
		}
		for i := range outputs {
			s.values[i] = Row(s.results, i, s.Samples)
			s.Outputs[i] = Rows(s.values[i], 0)
		}
		s.Forward(&s.Batch)
		sink(first, s.values)
	})
	return ctx.Err()
}
