package dynamics

import (
	"math"

	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/random"
)

// A noiseSource draws a system's noise on one thread.
type noiseSource[T kernel.Float] struct {
	alpha      float64
	dimension  int
	stable     engine.Machine[T] // nil for Brownian motion
	batch      engine.Batch[T]
	u, v, size []T
}

// noiseSources returns a constructor of sources for up to most paths at a time.
func noiseSources[T kernel.Float](system *formula.System, most int) func() *noiseSource[T] {
	if system.Noise.Alpha == 0 {
		return func() *noiseSource[T] { return &noiseSource[T]{dimension: system.NoiseDimension} }
	}
	g := graph.New()
	u, v, size := g.Input(1), g.Input(1), g.SharedInput(1)
	program := engine.Native[T](engine.Function{Givens: []*graph.Node{u, v, size}, Outputs: []*graph.Node{stable(u, v, system.Noise).Mul(size)}})
	return func() *noiseSource[T] {
		s := &noiseSource[T]{
			alpha: system.Noise.Alpha, dimension: system.NoiseDimension, stable: program.NewMachine(),
			u: kernel.Aligned[T](most), v: kernel.Aligned[T](most), size: make([]T, 1),
		}
		s.batch.Givens = []kernel.View[T]{engine.Rows(s.u, 0), engine.Rows(s.v, 0), engine.Rows(s.size, 0)}
		s.batch.Outputs = make([]kernel.View[T], 1)
		s.stable.Bind(nil, nil)
		return s
	}
}

// stable makes a symmetric stable number of unit scale from two uniform ones, after Chambers, Mallows and
// Stuck (1976).
func stable(u, v *graph.Node, noise formula.Noise) *graph.Node {
	g, alpha := u.Graph, noise.Alpha
	log := func(x *graph.Node) *graph.Node { return graph.Apply(graph.Log, x) }
	angle, exponential := u.Shift(-0.5).Scale(math.Pi), log(v).Neg()
	// This is the angle's cosine, in a form that rounding cannot make negative.
	cosine := graph.Apply(graph.Sin, graph.Apply(graph.Min, u, g.Constant(1).Sub(u)).Scale(math.Pi))
	ratio := graph.Apply(graph.Cos, angle.Scale(1-alpha)).Div(exponential)
	x := graph.Apply(graph.Sin, angle.Scale(alpha)).Mul(log(ratio).Scale(1 - alpha).Sub(log(cosine)).Scale(1 / alpha).Exp())
	if noise.Clip == 0 {
		return x
	}
	return graph.Apply(graph.Max, graph.Apply(graph.Min, x, g.Constant(noise.Clip)), g.Constant(-noise.Clip))
}

// fill sets dW to the increments of a chunk of paths over the numbered step, of length dt.
func (s *noiseSource[T]) fill(dW kernel.View[T], key random.Key, step int, paths engine.Chunk, dt float64) {
	for i := range s.dimension {
		row, sequence := dW.Data[i*dW.RowStride:][:paths.Samples], uint64(step*s.dimension+i)
		if s.stable == nil {
			random.Normal(row, key, sequence, paths.First, T(math.Sqrt(dt)))
			continue
		}
		random.Uniform(s.u[:len(row)], key, 2*sequence, paths.First)
		random.Uniform(s.v[:len(row)], key, 2*sequence+1, paths.First)
		s.size[0], s.batch.Samples, s.batch.Outputs[0] = T(math.Pow(dt, 1/s.alpha)), len(row), engine.Rows(row, 0)
		s.stable.Forward(&s.batch)
	}
}
