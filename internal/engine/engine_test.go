package engine_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
)

// A trial is a function with random values at all its ends.
type trial struct {
	program engine.Program[float64]
	batch   engine.Batch[float64]
	params  []float64
}

func newTrial(rng *rand.Rand, f engine.Function, params, samples int) *trial {
	values := func(n int) []float64 {
		v := make([]float64, n)
		for i := range v {
			v[i] = 0.2 + 0.6*rng.Float64()
		}
		return v
	}
	matrices := func(nodes []*graph.Node, results bool) (views []kernel.View[float64]) {
		for _, n := range nodes {
			stride := samples + 3
			if n.Level == graph.Shared && !results {
				stride = 1
			}
			views = append(views, engine.Rows(values(n.Width*stride), stride))
		}
		return views
	}
	return &trial{engine.Native[float64](f), engine.Batch[float64]{
		Samples: samples, Inputs: matrices(f.Inputs, false), Givens: matrices(f.Givens, false),
		Outputs: matrices(f.Outputs, true), Seeds: matrices(f.Outputs, true), Adjoints: matrices(f.Inputs, true),
	}, values(params)}
}

// objective is the function whose gradient Backward gives.
func (tr *trial) objective(m engine.Machine[float64]) (sum float64) {
	b := tr.batch
	m.Bind(tr.params, nil)
	m.Forward(&b)
	for k, out := range b.Outputs {
		for i, y := range out.Data {
			if i%out.RowStride < b.Samples {
				sum += y * b.Seeds[k].Data[i]
			}
		}
	}
	return sum
}

func (tr *trial) slope(m engine.Machine[float64], x *float64) float64 {
	const h = 1e-6
	was := *x
	*x = was + h
	above := tr.objective(m)
	*x = was - h
	below := tr.objective(m)
	*x = was
	return (above - below) / (2 * h)
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance*(1+math.Abs(want))) {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

// checkDerivatives holds every way of calling Backward against finite differences.
func checkDerivatives(t *testing.T, rng *rand.Rand, f engine.Function, params, samples int) {
	t.Helper()
	tr := newTrial(rng, f, params, samples)
	probe := tr.program.NewMachine()
	tolerance := 1e-7 * (10 + math.Abs(tr.objective(probe)))
	wanted := map[int]float64{}
	for range min(params, 30) {
		i := rng.IntN(params)
		wanted[i] = tr.slope(probe, &tr.params[i])
	}
	f.Jacobian = true
	perSample := engine.Native[float64](f)
	for _, mode := range []string{"taped", "recomputed", "with outputs", "jacobian"} {
		b, m, gradient := tr.batch, tr.program.NewMachine(), make([]float64, params)
		for _, adjoint := range b.Adjoints {
			clear(adjoint.Data)
		}
		m.Bind(tr.params, gradient)
		switch mode {
		case "taped":
			b.Tape = make([]float64, tr.program.TapeSize(samples))
			m.Forward(&b)
		case "recomputed":
			b.Outputs = nil
		case "jacobian":
			m, b.Jacobian = perSample.NewMachine(), engine.Rows(make([]float64, params*samples), samples)
			m.Bind(tr.params, nil)
		}
		m.Backward(&b)
		m.Flush()
		for i, value := range b.Jacobian.Data {
			gradient[i/samples] += value
		}
		for i, want := range wanted {
			near(t, fmt.Sprintf("%s: gradient %d", mode, i), gradient[i], want, tolerance)
		}
		for k, input := range b.Inputs {
			i := rng.IntN(f.Inputs[k].Width)*input.RowStride + rng.IntN(samples)
			near(t, fmt.Sprintf("%s: adjoint %d", mode, k), b.Adjoints[k].Data[i], tr.slope(probe, &input.Data[i]), tolerance)
		}
	}
}

func TestEveryPrimitiveHasRightValuesAndFirstAndSecondDerivatives(t *testing.T) {
	truth := func(b bool) float64 {
		if b {
			return 1
		}
		return 0
	}
	one := map[graph.Op]func(float64) float64{
		graph.Neg: func(x float64) float64 { return -x }, graph.Abs: math.Abs, graph.Sqrt: math.Sqrt,
		graph.Sign: func(float64) float64 { return 1 }, graph.Exp: math.Exp, graph.Log: math.Log, graph.Tanh: math.Tanh,
		graph.Sigmoid:  func(x float64) float64 { return 1 / (1 + math.Exp(-x)) },
		graph.Softplus: func(x float64) float64 { return math.Log1p(math.Exp(x)) },
		graph.Sin:      math.Sin, graph.Cos: math.Cos, graph.Asin: math.Asin, graph.Acos: math.Acos, graph.Atan: math.Atan,
		graph.Sinh: math.Sinh, graph.Cosh: math.Cosh, graph.Gamma: math.Gamma,
	}
	two := map[graph.Op]func(a, b float64) float64{
		graph.Add: func(a, b float64) float64 { return a + b }, graph.Sub: func(a, b float64) float64 { return a - b },
		graph.Mul: func(a, b float64) float64 { return a * b }, graph.Div: func(a, b float64) float64 { return a / b },
		graph.Min: math.Min, graph.Max: math.Max, graph.Pow: math.Pow, graph.Atan2: math.Atan2,
		graph.Less:      func(a, b float64) float64 { return truth(a < b) },
		graph.LessEqual: func(a, b float64) float64 { return truth(a <= b) },
		graph.Equal:     func(a, b float64) float64 { return truth(a == b) },
	}
	for op, f := range one {
		two[op] = func(a, _ float64) float64 { return f(a) }
	}
	for op, want := range two {
		t.Run(fmt.Sprint(op), func(t *testing.T) {
			rng, g := rand.New(rand.NewPCG(1, uint64(op))), graph.New()
			x, y := g.Input(2), g.Input(2)
			apply := func(a, b *graph.Node) *graph.Node {
				if one[op] != nil {
					return graph.Apply(op, a)
				}
				return graph.Apply(op, a, b)
			}
			f := engine.Function{Inputs: []*graph.Node{x, y}, Outputs: []*graph.Node{apply(x, y)}}
			tr := newTrial(rng, f, 0, 21)
			tr.objective(tr.program.NewMachine())
			for i, got := range tr.batch.Outputs[0].Data[:21] {
				near(t, "value", got, want(tr.batch.Inputs[0].Data[i], tr.batch.Inputs[1].Data[i]), 1e-14)
			}
			z := apply(x.Mul(g.Param(0, 2)).Shift(0.2), y)
			f.Outputs = append(graph.Grad(z.Square().Sum(), x, y), z, apply(g.Param(1, 2), g.Param(3, 1)))
			checkDerivatives(t, rng, f, 4, 21)
		})
	}
}

// randomFunction mixes every level and every structural primitive, and takes a gradient on the way.
func randomFunction(rng *rand.Rand) (f engine.Function, params int) {
	g := graph.New()
	param := func(width int) *graph.Node {
		params += width
		return g.Param(params-width, width)
	}
	x, y, time := g.Input(1+rng.IntN(7)), g.Input(1), g.SharedInput(2)
	nodes := []*graph.Node{x, y, time, param(3), g.Table([]float64{0.5, -1, 2})}
	pick := func() *graph.Node { return nodes[max(rng.IntN(len(nodes)), rng.IntN(len(nodes)))] }
	matching := func(a *graph.Node) *graph.Node {
		if b := pick(); b.Width >= a.Width {
			return b.Slice(b.Width-a.Width, b.Width)
		}
		return pick().At(0)
	}
	for range 25 {
		a, width := pick(), 1+rng.IntN(9)
		matrix := func() *graph.Node { return param(width * a.Width).Shift(-0.5 * float64(rng.IntN(2))) }
		nodes = append(nodes, []func() *graph.Node{
			func() *graph.Node { return matrix().MatVec(a).Add(param(width)).Tanh() },
			func() *graph.Node { return matrix().MatTVec(a).Sigmoid() },
			func() *graph.Node { return matrix().Mul(y).MatVec(a).Tanh() },
			func() *graph.Node { return a.Add(matching(a)) },
			func() *graph.Node { return a.Mul(matching(a)).Add(matching(a)) },
			func() *graph.Node { return a.Sub(a.Mul(matching(a))) },
			func() *graph.Node { return a.Mul(param(a.Width)) },
			func() *graph.Node { return a.Sum().Tanh() },
			func() *graph.Node { return graph.Join(a.Slice(0, min(a.Width, 4)), pick().At(0), pick().Sum().Tanh()) },
			func() *graph.Node { return a.Slice(0, min(a.Width, 3)).Outer(x).Sigmoid() },
			func() *graph.Node { return graph.Grad(a.Sum(), x)[0].Tanh() },
		}[rng.IntN(11)]())
	}
	outputs := []*graph.Node{nodes[len(nodes)-1], pick(), pick(), pick()}
	return engine.Function{Inputs: []*graph.Node{x, y}, Givens: []*graph.Node{time}, Outputs: outputs}, params
}

func TestRandomGraphsAgreeWithFiniteDifferences(t *testing.T) {
	for seed := range uint64(150) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(2, seed))
			f, params := randomFunction(rng)
			samples := 1 + rng.IntN(50)
			f.Samples = 1 + rng.IntN(samples) // small tiles, so that a batch has several
			checkDerivatives(t, rng, f, params, samples)
		})
	}
}

// randomFormula is scalar arithmetic in which values of the time alone mix with those of each sample.
func randomFormula(rng *rand.Rand) (f engine.Function, params int) {
	g := graph.New()
	x, time := g.Input(2), g.SharedInput(1)
	nodes := []*graph.Node{x.At(0), x.At(1), time, time.Tanh(), time.Square(), g.Param(0, 1)}
	pick := func() *graph.Node { return nodes[rng.IntN(len(nodes))] }
	for range 20 {
		n := graph.Apply([]graph.Op{graph.Add, graph.Sub, graph.Mul}[rng.IntN(3)], pick(), pick())
		if rng.IntN(4) == 0 {
			n = n.Tanh()
		}
		nodes = append(nodes, n)
	}
	return engine.Function{Inputs: []*graph.Node{x}, Givens: []*graph.Node{time}, Outputs: nodes[len(nodes)-3:]}, 1
}

// A long row takes a kernel several turns, and no turn may spoil what a later one reads.
func TestASampleGivesTheSameAloneAndInALongBatch(t *testing.T) {
	const samples = 301
	for seed := range uint64(400) {
		rng := rand.New(rand.NewPCG(5, seed))
		f, params := []func(*rand.Rand) (engine.Function, int){randomFunction, randomFormula}[min(seed%4, 1)](rng)
		tr := newTrial(rng, f, params, samples)
		m := tr.program.NewMachine()
		m.Bind(tr.params, make([]float64, params))
		m.Backward(&tr.batch)

		last := func(views []kernel.View[float64], nodes []*graph.Node, results bool) (columns []kernel.View[float64]) {
			for i, view := range views {
				if results || nodes[i].Level != graph.Shared {
					view.Data = slices.Clone(view.Data[samples-1:])
				}
				columns = append(columns, view)
			}
			return columns
		}
		b := tr.batch
		alone := engine.Batch[float64]{
			Samples: 1, Inputs: last(b.Inputs, f.Inputs, false), Givens: last(b.Givens, f.Givens, false),
			Outputs: last(b.Outputs, nil, true), Seeds: last(b.Seeds, nil, true), Adjoints: last(b.Adjoints, nil, true),
		}
		m.Backward(&alone)
		for k, want := range slices.Concat(alone.Outputs, alone.Adjoints) {
			for i, got := range slices.Concat(b.Outputs, b.Adjoints)[k].Data[samples-1:] {
				near(t, fmt.Sprintf("seed %d: result %d", seed, k), got, want.Data[i], 1e-12)
			}
		}
	}
}

func TestBranchNotTakenLeavesNoNaN(t *testing.T) {
	g := graph.New()
	x, zero := g.Input(1), g.Constant(0)
	y := zero.Less(x).Select(x.Sqrt().Mul(graph.Apply(graph.Log, x)), x.Scale(3)).Add(graph.Apply(graph.Max, x, zero).Sqrt())
	slopes := make([]float64, 3)
	m := engine.Native[float64](engine.Function{Givens: []*graph.Node{x}, Outputs: graph.Grad(y, x)}).NewMachine()
	m.Bind(nil, nil)
	m.Forward(&engine.Batch[float64]{
		Samples: 3,
		Givens:  []kernel.View[float64]{engine.Rows([]float64{-1, 0, 1}, 3)},
		Outputs: []kernel.View[float64]{engine.Rows(slopes, 3)},
	})
	for i, want := range []float64{3, 3, 1.5} {
		near(t, "slope", slopes[i], want, 1e-15)
	}
}

func TestDetachedParametersGetNoGradient(t *testing.T) {
	g := graph.New()
	x := g.Input(1)
	f := engine.Function{Inputs: []*graph.Node{x}, Outputs: []*graph.Node{x.Mul(g.Param(0, 1).Detach()).Add(g.Param(1, 1))}}
	tr := newTrial(rand.New(rand.NewPCG(3, 0)), f, 2, 1)
	m, gradient := tr.program.NewMachine(), make([]float64, 2)
	m.Bind(tr.params, gradient)
	m.Backward(&tr.batch)
	m.Flush()
	if gradient[0] != 0 || gradient[1] != tr.batch.Seeds[0].Data[0] {
		t.Errorf("gradient is %v", gradient)
	}
}

func TestAStepAllocatesNothing(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 0))
	f, params := randomFunction(rng)
	tr := newTrial(rng, f, params, 100)
	m, gradient := tr.program.NewMachine(), make([]float64, params)
	if n := testing.AllocsPerRun(10, func() {
		m.Bind(tr.params, gradient)
		m.Backward(&tr.batch)
		m.Flush()
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
