package engine

import (
	"context"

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

// Map returns a column of each scalar output, with a value for each row.
func Map(ctx context.Context, pool *parallel.Pool, rows int, feeds []Feed, params []float64, outputs []*graph.Node) ([][]float64, error) {
	const block = 4096
	f := Function{Samples: rows}
	for _, feed := range feeds {
		f.Givens = append(f.Givens, feed.Input)
	}
	columns := make([][]float64, len(outputs))
	for i, output := range outputs {
		f.Outputs, columns[i] = append(f.Outputs, output.Detach()), make([]float64, rows)
	}
	machines, spares := Machines(Native[float64](f), pool), make([][]float64, pool.Workers())
	pool.Run((rows+block-1)/block, func(worker, task int) {
		if ctx.Err() != nil {
			return
		}
		if spares[worker] == nil {
			spares[worker] = kernel.Aligned[float64](len(feeds) * min(block, rows))
		}
		b := Batch[float64]{Samples: min(block, rows-task*block)}
		for i, feed := range feeds {
			b.Givens = append(b.Givens, Rows(feed.Values(spares[worker][i*b.Samples:][:b.Samples], task*block), 0))
		}
		for _, column := range columns {
			b.Outputs = append(b.Outputs, Rows(column[task*block:], 0))
		}
		machines[worker].Bind(params, nil)
		machines[worker].Forward(&b)
	})
	return columns, ctx.Err()
}
