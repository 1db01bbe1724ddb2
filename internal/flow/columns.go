package flow

import (
	"context"
	"fmt"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/parallel"
)

// Columns says which part of a table is the state: some coordinates, or the frames of a movie.
type Columns struct {
	Names  []string `json:"names,omitzero"`
	Pixels int      `json:"pixels,omitzero"`
}

// ColumnsOf returns the frames of a movie, and the coordinates of any other ensemble.
func ColumnsOf(e *ensemble.Ensemble) Columns {
	if e.Pixels.Width > 0 {
		return Columns{Pixels: e.Pixels.Width}
	}
	return Columns{Names: e.Names}
}

// Width returns how many numbers a state has.
func (c Columns) Width() int { return len(c.Names) + c.Pixels }

// Read returns the state in each row. It may share its memory with the ensemble.
func (c Columns) Read(e *ensemble.Ensemble) (formats.Vectors, error) {
	if c.Pixels > 0 {
		if e.Pixels.Width != c.Pixels {
			return formats.Vectors{}, fmt.Errorf("the model learned frames of %d pixels, and the table's have %d", c.Pixels, e.Pixels.Width)
		}
		return e.Pixels, nil
	}
	columns, err := e.Select(c.Names)
	if err != nil {
		return formats.Vectors{}, err
	}
	states := newRows(len(e.T), len(columns))
	for i, column := range columns {
		for row, value := range column {
			states.Row(row)[i] = value
		}
	}
	return states, nil
}

// Write returns the table that has the times, ids and metadata of rows, and these states.
func (c Columns) Write(rows ensemble.Ensemble, states formats.Vectors) *formats.Table {
	rows.Names, rows.Coordinates, rows.Pixels = c.Names, columnsOf(states, len(c.Names)), formats.Vectors{}
	if c.Pixels > 0 {
		rows.Pixels = states
	}
	return rows.Table()
}

// LatentColumns names the latent coordinates of a PNN: p, q and c, each numbered from 1 if there are several.
func (m *Model) LatentColumns() (c Columns) {
	half := m.Symplectic.Latent / 2
	for i, count := range []int{half, half, m.latent - 2*half} {
		for k := range count {
			name := "pqc"[i : i+1]
			if count > 1 {
				name += fmt.Sprint(k + 1)
			}
			c.Names = append(c.Names, name)
		}
	}
	return c
}

func newRows(count, width int) formats.Vectors {
	return formats.Vectors{Width: width, Data: make([]float64, count*width)}
}

// columnsOf returns copies of the first columns.
func columnsOf(rows formats.Vectors, count int) [][]float64 {
	columns := make([][]float64, count)
	for i := range columns {
		columns[i] = make([]float64, rows.Len())
		for row := range columns[i] {
			columns[i][row] = rows.Row(row)[i]
		}
	}
	return columns
}

// A rowFunction maps a row and one more number, such as its time, to another row.
type rowFunction func(row, number *graph.Node) *graph.Node

// mapRows applies f to every row. Numbers may be nil if f reads none.
func mapRows(ctx context.Context, pool *parallel.Pool, params []float64, f rowFunction, rows formats.Vectors, numbers []float64) (formats.Vectors, error) {
	g := graph.New()
	row, number := g.Input(rows.Width), g.Input(1)
	output := f(row, number).Detach()
	count, block := rows.Len(), max(1<<12/(row.Width+output.Width)/32, 1)*32
	program, result := engine.Native[float64](engine.Function{Givens: []*graph.Node{row, number}, Outputs: []*graph.Node{output}, Samples: block}), newRows(count, output.Width)
	type worker struct {
		machine engine.Machine[float64]
		batch   engine.Batch[float64]
	}
	workers := parallel.PerWorker(pool, func() *worker {
		w := &worker{program.NewMachine(), engine.Batch[float64]{
			Givens:  []kernel.View[float64]{engine.NewMatrix[float64](row.Width, block), engine.NewMatrix[float64](1, block)},
			Outputs: []kernel.View[float64]{engine.NewMatrix[float64](output.Width, block)},
		}}
		w.machine.Bind(params, nil)
		return w
	})
	pool.Run((count+block-1)/block, func(i, task int) {
		if ctx.Err() != nil {
			return
		}
		w, first := workers(i), task*block
		b := &w.batch
		if b.Samples = min(block, count-first); numbers != nil {
			copy(b.Givens[1].Data, numbers[first:first+b.Samples])
		}
		transpose(b.Givens[0], engine.Rows(rows.Data[first*row.Width:], row.Width), b.Samples, row.Width)
		w.machine.Forward(b)
		transpose(engine.Rows(result.Data[first*output.Width:], output.Width), b.Outputs[0], output.Width, b.Samples)
	})
	return result, ctx.Err()
}

func transpose(to, from kernel.View[float64], rows, cols int) {
	kernel.Best[float64]().Transpose(&kernel.Call[float64]{Dst: to, A: from, Rows: rows, Cols: cols})
}
