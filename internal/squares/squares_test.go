package squares

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/network"
	"github.com/driftline/driftline/internal/optimize"
	"github.com/driftline/driftline/internal/parallel"
)

func twoThreads(t *testing.T) *parallel.Pool {
	pool := parallel.NewPool(func() int { return 2 })
	t.Cleanup(pool.Close)
	return pool
}

func waves(sample int, inputs []float64) {
	for i := range inputs {
		inputs[i] = math.Sin(float64((sample + 1) * (i + 2)))
	}
}

// regression returns two blocks of unequal shapes that share a network.
func regression() ([]Block, []float64) {
	var w network.Weights
	m := w.AddMLP("f", 2, []int{5}, 3, (*graph.Node).Tanh)
	w.Glorot(m, rand.New(rand.NewPCG(1, 2)))
	var blocks []Block
	for width, samples := range []int{1: 301, 3: 7} {
		if g := graph.New(); samples > 0 {
			x, y := g.Input(2), g.Input(width)
			blocks = append(blocks, Block{Start: x, Rest: y, Residual: m.Apply(x).Slice(0, width).Sub(y), Samples: samples, Fill: waves})
		}
	}
	return blocks, w.Values
}

func TestDerivativesMatchFiniteDifferences(t *testing.T) {
	blocks, params := regression()
	j, count := NewJacobian(blocks, len(params), 0, twoThreads(t)), Count(blocks)
	want := mat.NewDense(count, len(params), nil)
	fd.Jacobian(want, func(r, p []float64) { copy(r, j.Residuals(p)) }, params, &fd.JacobianSettings{Formula: fd.Central})
	j.Linearize(0, params)
	residuals, got := j.Linearize(1, params)
	loss, gradient := NewGradient(blocks, len(params), engine.Native[float64], twoThreads(t)).Gradient(0, params)
	if math.Abs(loss-floats.Dot(residuals, residuals)/float64(count)) > 1e-14 {
		t.Errorf("the loss %v is not the mean square", loss)
	}
	for i := range params {
		column := mat.Col(nil, i, want)
		if !floats.EqualApprox(engine.Row(got, i, count), column, 1e-8) {
			t.Errorf("the Jacobian of parameter %d is wrong", i)
		}
		if slope := 2 * floats.Dot(column, residuals) / float64(count); math.Abs(gradient[i]-slope) > 1e-8 {
			t.Errorf("the gradient of parameter %d is %v, want %v", i, gradient[i], slope)
		}
	}
}

func TestPositionsAndDerivativesByTheStart(t *testing.T) {
	g := graph.New()
	x, y := g.Input(2), g.Input(1)
	residual := graph.Join(x.At(0).Mul(x.At(1)), x.At(1).Mul(g.Param(0, 1)))
	j := NewJacobian([]Block{{x, y, residual, 3, waves}, {x, y, residual, 70, waves}}, 1, 0, twoThreads(t))
	residuals, _ := j.Linearize(0, []float64{5})
	inputs := make([]float64, 2)
	waves(66, inputs)
	for element, want := range [][]float64{{inputs[0] * inputs[1], inputs[1], inputs[0]}, {5 * inputs[1], 0, 5}} {
		at := j.Position(1, 66, element)
		if got := []float64{residuals[at], j.ByStart.Data[at], j.ByStart.Data[j.ByStart.RowStride+at]}; !slices.Equal(got, want) {
			t.Errorf("element %d and its derivatives are %v, want %v", element, got, want)
		}
	}
}

func TestProjectionFindsARateAndItsAmplitudes(t *testing.T) {
	var w network.Weights
	rate, layer, g := w.Add("rate", 1, 1), w.AddDense("last", 1, 2), graph.New()
	w.Of(rate)[0] = -3
	time, pool := g.Input(1), twoThreads(t)
	p := NewProjection(Block{Start: time, Rest: g.Input(2), Residual: time.Mul(rate.Node(g)).Exp(), Samples: 40, Fill: func(sample int, inputs []float64) {
		inputs[0] = float64(sample) / 10
		inputs[1], inputs[2] = 2*math.Exp(-0.7*inputs[0])+1, 4-3*math.Exp(-0.7*inputs[0])
	}}, &w, layer, pool)
	p.Ridge = 1e-12
	method := optimize.NewLevenberg(p, w.Of(rate), pool)
	for step := range 8 {
		if _, _, err := method.Step(step); err != nil {
			t.Fatal(err)
		}
	}
	if p.Residuals(w.Of(rate)); !floats.EqualApprox(w.Values, []float64{-0.7, 2, -3, 1, 4}, 1e-8) {
		t.Errorf("the rate, amplitudes and offsets are %v", w.Values)
	}
}
