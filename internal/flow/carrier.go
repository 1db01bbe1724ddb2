package flow

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/squares"
)

const carriedWindows = 24

// largestGain is how much a window may magnify an error. Beyond it, first order says little.
const largestGain = 300

// A carrier adds the errors of long predictions to the residuals of single steps. To first order, such an
// error is the sum of the single ones, each carried to the end by the model's Jacobians. With those frozen
// it is a fixed combination of residuals, and costs one matrix product.
type carrier struct {
	problem  *Problem
	jacobian *squares.Jacobian
	runs     [][]place
	count    int                  // of the single residuals
	extra    int                  // residuals added
	weights  kernel.View[float64] // a row for each single residual, and a column for each added one
	// gain is the derivative of a window's last state by the state now reached, going back.
	gain, earlier []float64
}

func newCarrier(p *Problem, jacobian *squares.Jacobian, runs [][]place, count int) *carrier {
	d := p.working.Width
	return &carrier{
		problem: p, jacobian: jacobian, runs: runs, count: count, extra: carriedWindows * d,
		weights: engine.NewMatrix[float64](count, carriedWindows*d), gain: make([]float64, d*d), earlier: make([]float64, d*d),
	}
}

// linearize picks windows, which change every few steps, and appends their columns to the Jacobian.
func (c *carrier) linearize(step int, jacobian kernel.View[float64]) {
	const (
		redraw            = 10        // steps
		shortest, longest = 0.1, 0.65 // parts of a run
		block             = 64
	)
	d, rng := c.problem.working.Width, c.problem.key.Derive("windows", step/redraw).Rand()
	clear(c.weights.Data)
	for w := range carriedWindows {
		// The windows are dealt evenly over all legs, so a run gets them by its length.
		run, leg := 0, int((float64(w)+rng.Float64())/carriedWindows*float64(c.count/d))
		for ; run+1 < len(c.runs) && leg >= len(c.runs[run]); run++ {
			leg -= len(c.runs[run])
		}
		legs := c.runs[run]
		length := func(longest float64) int {
			return max(int((shortest+(longest-shortest)*rng.Float64())*float64(len(legs))), 1)
		}
		if w%2 == 0 {
			// Forecasts start from a run's last state, where no window can. Going back from it tests the same orbit.
			window := legs[len(legs)-length(1):]
			c.weigh(w*d, window)
			c.reverse(w*d, window)
		} else {
			n := length(longest)
			c.weigh(w*d, legs[rng.IntN(len(legs)-n+1):][:n])
		}
	}
	rows := c.problem.Model.trained
	c.problem.pool.Run((rows+block-1)/block, func(_, task int) {
		c.combine(engine.Rows(jacobian.Data[task*block*jacobian.RowStride:], jacobian.RowStride), min(block, rows-task*block))
	})
}

// weigh fills the columns of one window. It leaves out the legs whose errors grow too much.
func (c *carrier) weigh(column int, window []place) {
	d, byStart, weight := c.problem.working.Width, c.jacobian.ByStart, 1/math.Sqrt(float64(len(window)))
	clear(c.gain)
	for i := range d {
		c.gain[i*d+i] = 1
	}
	for k := len(window) - 1; k >= 0 && floats.Norm(c.gain, math.Inf(1)) < largestGain; k-- {
		clear(c.earlier)
		for element := range d {
			position := c.jacobian.Position(window[k].group, window[k].sample, element)
			for end := range d {
				gain := c.gain[end*d+element]
				c.weights.Data[position*c.weights.RowStride+column+end] = weight * gain
				for start := range d {
					c.earlier[end*d+start] += gain * byStart.Data[start*byStart.RowStride+position]
				}
			}
		}
		c.gain, c.earlier = c.earlier, c.gain
	}
}

// reverse turns the window just weighed into the error of predicting its first state from its last.
func (c *carrier) reverse(column int, window []place) {
	d := c.problem.working.Width
	var inverse mat.Dense
	if inverse.Inverse(mat.NewDense(d, d, c.gain)) != nil || !(floats.Norm(inverse.RawMatrix().Data, math.Inf(1)) < 2*largestGain) {
		return
	}
	forward := c.earlier[:d]
	for _, leg := range window {
		for element := range d {
			weights := c.weights.Data[c.jacobian.Position(leg.group, leg.sample, element)*c.weights.RowStride+column:][:d]
			copy(forward, weights)
			for i := range weights {
				weights[i] = floats.Dot(inverse.RawRowView(i), forward)
			}
		}
	}
}

// extend returns the single residuals with the added ones after them.
func (c *carrier) extend(residuals []float64) []float64 {
	all := residuals[:c.count+c.extra]
	c.combine(engine.Rows(all, 0), 1)
	return all
}

func (c *carrier) combine(matrix kernel.View[float64], rows int) {
	kernel.Best[float64]().MatMul(&kernel.Call[float64]{
		Dst: engine.Rows(matrix.Data[c.count:], matrix.RowStride), A: matrix, B: c.weights, Rows: rows, Cols: c.extra, Depth: c.count,
	})
}
