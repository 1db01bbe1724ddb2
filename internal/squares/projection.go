package squares

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/network"
	"github.com/driftline/driftline/internal/optimize"
	"github.com/driftline/driftline/internal/parallel"
)

// A Projection fits a dense layer over some features to targets, as a problem in the features' parameters
// alone: at every point it solves for the layer exactly. This is variable projection, with Kaufman's
// Jacobian.
type Projection struct {
	// Ridge, which must be positive, weighs the squares of the layer's weights.
	Ridge float64

	pool           *parallel.Pool
	weights        *network.Weights
	layer          network.Dense
	features, miss *Jacobian
	samples        int
	// design has a row of features and a 1 for each sample, and then the rows of the ridge.
	design, targets *mat.Dense
}

var _ optimize.Squares = (*Projection)(nil)

// NewProjection takes a block whose Residual is the features and whose Rest is the targets. The layer is
// the last of the weights, and the parameters are those before it. Each evaluation sets the layer.
func NewProjection(b Block, w *network.Weights, layer network.Dense, pool *parallel.Pool) *Projection {
	g, size, columns := b.Start.Graph, layer.Weights.Offset, b.Residual.Width+1
	miss := b
	miss.Residual = layer.Weights.Node(g).Detach().MatVec(b.Residual).Add(layer.Bias.Node(g).Detach()).Sub(b.Rest)
	p := &Projection{
		pool: pool, weights: w, layer: layer, samples: b.Samples,
		features: NewJacobian([]Block{b}, 0, 0, pool), miss: NewJacobian([]Block{miss}, size, columns*b.Rest.Width, pool),
		design: mat.NewDense(b.Samples+columns, columns, nil), targets: mat.NewDense(b.Samples+columns, b.Rest.Width, nil),
	}
	p.miss.detached = w.Values[size:]
	inputs := make([]float64, b.Start.Width+b.Rest.Width)
	for sample := range b.Samples {
		b.Fill(sample, inputs)
		p.targets.SetRow(sample, inputs[b.Start.Width:])
		p.design.Set(sample, columns-1, 1)
	}
	return p
}

// Residuals implements optimize.Squares. Those of the ridge come last.
func (p *Projection) Residuals(params []float64) []float64 {
	_, columns := p.design.Dims()
	for i, value := range p.features.Residuals(params) {
		p.design.Set(i%p.samples, i/p.samples, value)
	}
	for i := range columns {
		p.design.Set(p.samples+i, i, math.Sqrt(p.Ridge))
	}
	var qr mat.QR
	var solution mat.Dense
	qr.Factorize(p.design)
	_ = qr.SolveTo(&solution, false, p.targets) // the ridge bounds the condition, and features that are not finite show in the residuals

	p.setLayer(&solution)
	residuals := p.miss.Residuals(params)
	for output := range p.layer.Weights.Rows {
		for i := range columns {
			residuals = append(residuals, p.design.At(p.samples+i, i)*solution.At(i, output))
		}
	}
	return residuals
}

func (p *Projection) setLayer(solution *mat.Dense) {
	matrix, bias, inputs := p.weights.Of(p.layer.Weights), p.weights.Of(p.layer.Bias), p.layer.Weights.Cols
	for output := range bias {
		for i := range inputs {
			matrix[output*inputs+i] = solution.At(i, output)
		}
		bias[output] = solution.At(inputs, output)
	}
}

// Linearize implements optimize.Squares. It removes from each derivative what the layer could make up for.
func (p *Projection) Linearize(step int, params []float64) ([]float64, kernel.View[float64]) {
	residuals := p.Residuals(params)
	_, jacobian := p.miss.Linearize(step, params)
	var svd mat.SVD
	if !svd.Factorize(p.design, mat.SVDThinU) {
		return residuals, jacobian
	}
	var basis, minusTransposed mat.Dense
	svd.UTo(&basis)
	minusTransposed.Scale(-1, basis.T())
	outputs, columns := p.layer.Weights.Rows, p.layer.Weights.Cols+1
	u, back := basis.RawMatrix(), minusTransposed.RawMatrix()
	p.pool.Run(len(params), func(_, row int) {
		bySample := engine.Rows(jacobian.Data[row*jacobian.RowStride:], p.samples)
		byRidge, along := engine.Rows(bySample.Data[outputs*p.samples:], columns), engine.Rows(make([]float64, outputs*columns), columns)
		for _, call := range []kernel.Call[float64]{
			{Dst: along, A: bySample, B: engine.Rows(u.Data, u.Stride), Cols: columns, Depth: p.samples},
			{Dst: bySample, A: along, B: engine.Rows(back.Data, back.Stride), C: bySample, Cols: p.samples, Depth: columns},
			{Dst: byRidge, A: along, B: engine.Rows(back.Data[p.samples:], back.Stride), Cols: columns, Depth: columns},
		} {
			call.Rows = outputs
			kernel.Best[float64]().MatMul(&call)
		}
	})
	return residuals, jacobian
}
