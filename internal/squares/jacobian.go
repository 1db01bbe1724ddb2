package squares

import (
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/optimize"
	"github.com/driftline/driftline/internal/parallel"
)

type view = kernel.View[float64]

// A Jacobian is the optimize.Squares of some blocks. Its residuals and their derivatives are followed by
// spare ones, which the caller may extend its results to and fill.
type Jacobian struct {
	// ByStart has a row for each element of Start, with its derivative of every residual, as of Linearize.
	ByStart view

	pool        *parallel.Pool
	blocks      []Block
	firsts      []int // each block's first residual
	tasks       []jacobianTask
	residuals   []float64
	byParams    view
	size        int
	params      []float64
	detached    []float64 // parameters after those that are differentiated by
	evaluate    func(worker, task int)
	derivatives func(worker, task int)
}

type jacobianTask struct {
	workspace func(worker int) *workspace
	batch     engine.Batch[float64]
	width     int // of the residual
	first     int // the position of the chunk's first residual
	stride    int // between the residuals of one sample
}

// A workspace is what one worker needs for one block.
type workspace struct {
	machine engine.Machine[float64]
	tape    []float64
	// unit is zeros but for its middle row, so that each of its runs of rows selects one residual.
	unit view
}

var _ optimize.Squares = (*Jacobian)(nil)

// NewJacobian differentiates the blocks by their first size parameters.
func NewJacobian(blocks []Block, size, spare int, pool *parallel.Pool) *Jacobian {
	// One chunk's part of the Jacobian stays in the second-level cache while it is added up.
	const chunkSamples = 64
	count := Count(blocks)
	j := &Jacobian{
		pool: pool, blocks: blocks, size: size, residuals: make([]float64, count, count+spare),
		byParams: engine.NewMatrix[float64](size, count+spare), ByStart: engine.NewMatrix[float64](blocks[0].Start.Width, count),
	}
	first := 0
	for _, b := range blocks {
		width := b.Residual.Width
		program := engine.Native[float64](engine.Function{
			Inputs: []*graph.Node{b.Start}, Givens: []*graph.Node{b.Rest}, Outputs: []*graph.Node{b.Residual}, Samples: chunkSamples, Jacobian: true,
		})
		own := parallel.PerWorker(pool, func() *workspace {
			w := &workspace{program.NewMachine(), kernel.Aligned[float64](program.TapeSize(chunkSamples)), engine.NewMatrix[float64](2*width-1, chunkSamples)}
			for i := range chunkSamples {
				engine.Row(w.unit, width-1, chunkSamples)[i] = 1
			}
			return w
		})
		for sample := 0; sample < b.Samples; sample += chunkSamples {
			chunk := engine.Chunk{First: sample, Samples: min(chunkSamples, b.Samples-sample)}
			start, rest := inputs[float64](b, chunk)
			j.tasks = append(j.tasks, jacobianTask{
				workspace: own, width: width, first: first + sample, stride: b.Samples,
				batch: engine.Batch[float64]{
					Samples: chunk.Samples, Inputs: []view{start}, Givens: []view{rest},
					Outputs: []view{engine.Rows(j.residuals[first+sample:], b.Samples)}, Seeds: make([]view, 1), Adjoints: make([]view, 1),
				},
			})
		}
		j.firsts, first = append(j.firsts, first), first+width*b.Samples
	}
	j.evaluate = func(worker, task int) { j.forward(worker, task, false) }
	j.derivatives = j.backward
	return j
}

// Width returns how many elements a sample's residual has.
func (j *Jacobian) Width(block int) int { return j.blocks[block].Residual.Width }

// Position returns where an element of a sample's residual lies among all.
func (j *Jacobian) Position(block, sample, element int) int {
	return j.firsts[block] + element*j.blocks[block].Samples + sample
}

// Residuals implements optimize.Squares.
func (j *Jacobian) Residuals(params []float64) []float64 {
	j.params = append(append(j.params[:0], params...), j.detached...)
	j.pool.Run(len(j.tasks), j.evaluate)
	return j.residuals
}

// Linearize implements optimize.Squares.
func (j *Jacobian) Linearize(_ int, params []float64) ([]float64, kernel.View[float64]) {
	j.params = append(append(j.params[:0], params...), j.detached...)
	j.pool.Run(len(j.tasks), j.derivatives)
	return j.residuals, j.byParams
}

func (j *Jacobian) forward(worker, task int, record bool) (*jacobianTask, *workspace) {
	t := &j.tasks[task]
	w := t.workspace(worker)
	if t.batch.Tape = nil; record {
		t.batch.Tape = w.tape
	}
	w.machine.Bind(j.params, nil)
	w.machine.Forward(&t.batch)
	return t, w
}

func (j *Jacobian) backward(worker, task int) {
	t, w := j.forward(worker, task, true)
	b := &t.batch
	for element := range t.width {
		position := t.first + element*t.stride
		b.Seeds[0] = engine.Rows(w.unit.Data[(t.width-1-element)*w.unit.RowStride:], w.unit.RowStride)
		b.Adjoints[0] = engine.Rows(j.ByStart.Data[position:], j.ByStart.RowStride)
		b.Jacobian = engine.Rows(j.byParams.Data[position:], j.byParams.RowStride)
		for row := range j.size {
			clear(engine.Row(b.Jacobian, row, b.Samples))
		}
		w.machine.Backward(b)
	}
}
