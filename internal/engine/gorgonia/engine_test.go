package gorgonia

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
)

const paramCount = 200

// A draw gives the values of inputs and parameters.
type draw func(*rand.Rand) float64

func between(low, high float64) draw {
	return func(rng *rand.Rand) float64 { return low + (high-low)*rng.Float64() }
}

// results returns all that Forward and Backward write, for values that depend only on the sizes.
func results[T kernel.Float](p engine.Program[T], f engine.Function, samples int, value draw) map[string][]T {
	rng := rand.New(rand.NewPCG(1, uint64(samples)))
	values := func(n int) []T {
		x := make([]T, n)
		for i := range x {
			x[i] = T(value(rng))
		}
		return x
	}
	all := map[string][]T{"gradient": values(paramCount), "jacobian": values(paramCount * samples)}
	matrices := func(name string, nodes []*graph.Node) (views []kernel.View[T]) {
		for i, n := range nodes {
			views = append(views, engine.Rows(values(n.Width*(samples+2)), samples+2))
			all[fmt.Sprint(name, i)] = views[i].Data
		}
		return views
	}
	b := &engine.Batch[T]{
		Samples: samples, Inputs: matrices("input", f.Inputs), Givens: matrices("given", f.Givens),
		Outputs: matrices("output", f.Outputs), Seeds: matrices("seed", f.Outputs), Adjoints: matrices("adjoint", f.Inputs),
		Jacobian: engine.Rows(all["jacobian"], samples),
	}
	m := p.NewMachine()
	m.Bind(values(paramCount), all["gradient"])
	m.Forward(b)
	b.Outputs = matrices("output of Backward", f.Outputs)
	b.Adjoints = append(b.Adjoints, matrices("spare", f.Outputs)...)
	m.Backward(b)
	m.Flush()
	return all
}

// requireAgreement runs two machines of one program at once, to show that they share no state.
func requireAgreement[T kernel.Float](t *testing.T, f engine.Function, samples int, value draw, tolerance float64) {
	t.Helper()
	want, program := results(engine.Native[T](f), f, samples, value), Compile[T](f)
	var machines sync.WaitGroup
	for range 2 {
		machines.Go(func() {
			for name, got := range results(program, f, samples, value) {
				scale := 1 + float64(max(slices.Max(want[name]), -slices.Min(want[name])))
				for i, x := range got {
					if !(math.Abs(float64(x-want[name][i])) <= tolerance*scale) {
						t.Errorf("%T, %d samples: element %d of %s is %v, but natively %v", x, samples, i, name, x, want[name][i])
						return
					}
				}
			}
		})
	}
	machines.Wait()
}

func inBothTypes(t *testing.T, f engine.Function, samples int, value draw) {
	t.Helper()
	requireAgreement[float64](t, f, samples, value, 1e-9)
	requireAgreement[float32](t, f, samples, value, 2e-4)
}

func arity(op graph.Op) int {
	switch op {
	case graph.Select:
		return 3
	case graph.Add, graph.Sub, graph.Mul, graph.Div, graph.Min, graph.Max, graph.Less, graph.LessEqual, graph.Equal, graph.Pow, graph.Atan2:
		return 2
	}
	return 1
}

func TestElementwisePrimitives(t *testing.T) {
	for op := graph.Neg; op.Elementwise(); op++ {
		for _, width := range []int{1, 3} {
			t.Run(fmt.Sprint("op", op, "width", width), func(t *testing.T) {
				g := graph.New()
				apply := func(args ...*graph.Node) *graph.Node { return graph.Apply(op, args[:arity(op)]...) }
				x, y, p, q := g.Input(width), g.Input(width), g.Param(0, width), g.Param(5, width)
				z := apply(x, y, p)
				f := engine.Function{Inputs: []*graph.Node{x, y}, Outputs: []*graph.Node{z, z, apply(p, q, p), apply(x, x, x)}}
				f.Outputs = append(f.Outputs, graph.Grad(z.Square().Sum(), x, y)...)
				for _, samples := range []int{1, 7} {
					inBothTypes(t, f, samples, between(0.2, 0.8))
				}
			})
		}
	}
}

func TestKinksAndDiscardedBranches(t *testing.T) {
	g := graph.New()
	x, y, zero := g.Input(2), g.Input(2), g.Constant(0)
	f := engine.Function{Inputs: []*graph.Node{x, y}, Outputs: []*graph.Node{
		graph.Apply(graph.Abs, x), graph.Apply(graph.Sign, x), graph.Apply(graph.Min, x, y), graph.Apply(graph.Max, x, zero).Sqrt(),
		zero.Less(x).Select(x.Sqrt().Mul(graph.Apply(graph.Log, x)).Div(x), y),
		graph.Apply(graph.Pow, x.Square(), y.Square().Shift(1.5)), graph.Apply(graph.Digamma, x.Shift(0.5)),
		graph.Apply(graph.Softplus, x.Scale(17)), x.Scale(500).Sigmoid(), x.Scale(500).Tanh(),
	}}
	inBothTypes(t, f, 60, func(rng *rand.Rand) float64 { return float64(rng.IntN(5) - 2) })
}

// tangle grows a pool of bounded values from every structural primitive, at every level.
func tangle(rng *rand.Rand) engine.Function {
	g := graph.New()
	x, unused, time, data := g.Input(1+rng.IntN(4)), g.Input(2), g.SharedInput(1), g.Input(2)
	param := func(width int) *graph.Node { return g.Param(rng.IntN(paramCount-width), width) } // ranges overlap
	pool := []*graph.Node{g.Table([]float64{1, -2}), param(2), time, data, x}
	recent := func() *graph.Node { return pool[len(pool)-1-rng.IntN(1+rng.IntN(len(pool)))] }
	for range 14 {
		a, b, width := recent(), recent(), 1+rng.IntN(5)
		var n *graph.Node
		switch rng.IntN(8) {
		case 0:
			n = param(width * a.Width).MatVec(a)
		case 1:
			n = param(width * a.Width).Tanh().MatTVec(a)
		case 2:
			n = graph.Join(a, b, param(1))
		case 3:
			n = a.Outer(b)
		case 4:
			n = a.Mul(b.Sum())
		case 5:
			n = a.Detach().Sub(b.At(b.Width - 1))
		case 6:
			n = graph.Apply(graph.Max, a, b.At(0).Shift(0.1))
		case 7:
			n = graph.Grad(a.Square().Sum(), x)[0].Add(b.At(0))
		}
		pool = append(pool, n.Slice(max(0, n.Width-6), n.Width).Tanh())
	}
	return engine.Function{
		Inputs: []*graph.Node{x, unused}, Givens: []*graph.Node{time, data},
		Outputs: []*graph.Node{pool[len(pool)-1], recent(), recent()}, Jacobian: rng.IntN(4) == 0,
	}
}

func TestRandomGraphs(t *testing.T) {
	for seed := range 60 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			f, samples := tangle(rand.New(rand.NewPCG(2, uint64(seed)))), 1+seed%9
			if seed%10 == 0 && !f.Jacobian {
				samples += tileSamples
			}
			inBothTypes(t, f, samples, between(-1, 1))
		})
	}
}

func TestDetachedParametersNeedNoGradient(t *testing.T) {
	g := graph.New()
	x := g.Input(1)
	m := Compile[float64](engine.Function{Inputs: []*graph.Node{x}, Outputs: []*graph.Node{x.Mul(g.Param(0, 1).Detach())}}).NewMachine()
	one := func(value float64) []kernel.View[float64] {
		return []kernel.View[float64]{engine.Rows([]float64{value}, 1)}
	}
	b := &engine.Batch[float64]{Samples: 1, Inputs: one(5), Seeds: one(2), Adjoints: one(0)}
	m.Bind([]float64{3}, nil)
	if m.Backward(b); b.Adjoints[0].Data[0] != 6 {
		t.Errorf("the adjoint is %v, want 6", b.Adjoints[0].Data[0])
	}
}
