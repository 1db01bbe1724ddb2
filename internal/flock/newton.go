package flock

import (
	"math"

	"github.com/driftline/driftline/internal/dynamics"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
)

// Newton gives the sizes of the Newton loss: the mean square, over some particles and times, of a
// particle's acceleration in the velocity field less its mean pull from some neighbours.
type Newton struct {
	Particles, Neighbours, Times int
	Weight                       float64
	// Step, unless 0, says that the flock moves in Verlet steps of this length, as Simulate moves it.
	Step float64
	// Unbiased takes each square as the product of the residuals from two halves of the neighbours. A plain
	// square also counts their sampling noise, and so favours a weaker influence.
	Unbiased bool
}

// A Loss is the Newton loss on a batch of generated paths, which are the neighbours. The particles are some of them. The
// paths only say where the law is tested, so no gradient goes through them.
type Loss[T kernel.Float] struct {
	Newton
	dim     int
	paths   []*dynamics.Paths[T]
	times   []float64 // of each state of the paths
	groups  []engine.Chunk
	workers func(worker int) *newtonScratch[T]
}

type newtonScratch[T kernel.Float] struct {
	field, pair, residual     engine.Machine[T]
	fieldBatch, pairBatch     engine.Batch[T]
	residualBatch             engine.Batch[T]
	x, v, dv, time            kernel.View[T]
	pulls, seeds, own, others kernel.View[T]
	forces, dForces           [2]kernel.View[T]
	squares, weights          kernel.View[T]
	call                      kernel.Call[T]
	source                    random.Source
}

// NewLoss returns the loss for equations to which the velocity has been added.
func NewLoss[T kernel.Float](pool *parallel.Pool, compile engine.Compiler[T], e *dynamics.Equations, v *Velocity, n Newton, paths []*dynamics.Paths[T], legs []dynamics.Leg) *Loss[T] {
	n.Neighbours = paths[len(paths)-1].First + paths[len(paths)-1].Samples
	dim, all := len(e.State), n.Particles+n.Neighbours
	l := &Loss[T]{Newton: n, dim: dim, paths: paths, times: []float64{legs[0].Start}, groups: []engine.Chunk{{Samples: n.Neighbours}}}
	for _, leg := range legs {
		for k := range leg.Count {
			l.times = append(l.times, leg.Time(k+1))
		}
	}
	if half := n.Neighbours / 2; n.Unbiased {
		l.groups = []engine.Chunk{{Samples: half}, {First: half, Samples: half}}
	}
	p, g := newPair(dim), graph.New()
	x, t := g.Input(dim), g.SharedInput(1)
	field := compile(engine.Function{Givens: []*graph.Node{x, t}, Outputs: []*graph.Node{n.felt(e, x, t)}, Samples: all})
	pair := compile(engine.Function{Inputs: []*graph.Node{p.v, p.w}, Givens: []*graph.Node{p.x, p.y, p.t}, Outputs: []*graph.Node{p.pull(e)}})
	residual := compile(l.residual(e, v))
	l.workers = parallel.PerWorker(pool, func() *newtonScratch[T] {
		wide := func() kernel.View[T] { return engine.NewMatrix[T](dim, all) }
		narrow := func() kernel.View[T] { return engine.NewMatrix[T](dim, n.Particles) }
		s := &newtonScratch[T]{
			field: field.NewMachine(), pair: pair.NewMachine(), residual: residual.NewMachine(),
			x: wide(), v: wide(), dv: wide(), pulls: wide(), seeds: wide(), own: wide(), others: wide(), time: engine.Rows(make([]T, 1), 1),
			forces: [2]kernel.View[T]{narrow(), narrow()}, dForces: [2]kernel.View[T]{narrow(), narrow()}, squares: narrow(), weights: narrow(),
		}
		for i := range n.Particles {
			s.weights.Data[i] = T(n.Weight / float64(n.Particles*n.Times))
		}
		s.fieldBatch = engine.Batch[T]{
			Samples: all, Givens: views(s.x, s.time), Outputs: views(s.v), Seeds: views(s.dv), Tape: kernel.Aligned[T](field.TapeSize(all)),
		}
		s.residualBatch = engine.Batch[T]{
			Samples: n.Particles, Inputs: s.forces[:], Givens: views(from(s.x, n.Neighbours), s.time), Outputs: views(s.squares), Seeds: views(s.weights), Adjoints: s.dForces[:],
		}
		return s
	})
	return l
}

// felt is the velocity by which a member pulls and is pulled. Under Verlet steps it is half a step old.
func (n Newton) felt(e *dynamics.Equations, x, t *graph.Node) *graph.Node {
	if n.Step == 0 {
		return e.Field(x, t)
	}
	return e.Field(x.Sub(e.Field(x, t).Scale(n.Step/2)), t.Shift(-n.Step/2))
}

func views[T kernel.Float](all ...kernel.View[T]) []kernel.View[T] { return all }

// residual is the squared residual of a particle, given the summed pulls from each group of neighbours.
// Its unit is the acceleration of a motion that crosses the flock, as wide as it starts, a few times in the span.
func (l *Loss[T]) residual(e *dynamics.Equations, v *Velocity) engine.Function {
	const crossings = 4
	g := graph.New()
	x, t, sums := g.Input(l.dim), g.SharedInput(1), []*graph.Node{g.Input(l.dim), g.Input(l.dim)}
	velocity, square := e.Field(x, t), g.Constant(0)
	for i, mu := range velocity.Elements() {
		slopes := graph.Grad(mu, x, t)
		acceleration := slopes[1].Add(slopes[0].Mul(velocity).Sum())
		unit := 1.0
		if v.Span > 0 {
			unit = math.Exp(v.Frame[i].LogScale[0]) * crossings * crossings / (v.Span * v.Span)
		}
		residual := func(group int) *graph.Node {
			return acceleration.Sub(sums[group].At(i).Scale(1 / float64(l.groups[group].Samples))).Scale(1 / unit)
		}
		square = square.Add(residual(0).Mul(residual(len(l.groups) - 1)))
	}
	return engine.Function{Inputs: sums, Givens: []*graph.Node{x, t}, Outputs: []*graph.Node{square}, Samples: l.Particles}
}

// Add returns the part of the loss from one of its times, which is drawn from that share of the span, and
// adds that part's gradient.
func (l *Loss[T]) Add(worker, part int, key random.Key, params, gradient []T) (loss float64) {
	s, k := l.workers(worker), kernel.Best[T]()
	s.source = random.Source{Key: key.Split(part)}
	l.gather(s, s.stratum(part, l.Times, len(l.times)))
	machines := [...]engine.Machine[T]{s.field, s.pair, s.residual}
	for _, m := range machines {
		m.Bind(params, gradient)
	}
	s.field.Forward(&s.fieldBatch)
	for group, neighbours := range l.groups {
		clear(s.forces[group].Data)
		for i := range l.Particles {
			b := s.pairing(l.Neighbours+i, neighbours)
			b.Outputs = append(b.Outputs[:0], s.pulls)
			s.pair.Forward(b)
			s.run(k.RowSum, from(s.forces[group], i), s.pulls, kernel.View[T]{}, l.dim, b.Samples)
		}
	}
	s.residual.Backward(&s.residualBatch)
	clear(s.dv.Data)
	outputs := s.pairBatch.Outputs
	for group, neighbours := range l.groups {
		for i := range l.Particles {
			b, seed, dv := s.pairing(l.Neighbours+i, neighbours), from(s.dForces[group], i), from(s.dv, neighbours.First)
			seed.ColStride = 0
			s.run(k.Copy, s.seeds, seed, kernel.View[T]{}, l.dim, b.Samples)
			b.Outputs, b.Seeds, b.Adjoints = nil, append(b.Seeds[:0], s.seeds), append(b.Adjoints[:0], s.own, s.others)
			s.pair.Backward(b)
			s.run(k.RowSum, from(s.dv, l.Neighbours+i), s.own, kernel.View[T]{}, l.dim, b.Samples)
			s.run(k.Add, dv, dv, s.others, l.dim, b.Samples)
		}
	}
	s.pairBatch.Outputs = outputs
	s.field.Backward(&s.fieldBatch)
	for _, m := range machines {
		m.Flush()
	}
	for i, square := range s.squares.Data[:l.Particles] {
		loss += float64(square * s.weights.Data[i])
	}
	return loss
}

// gather copies the paths' states after some steps, and behind them those of particles from all over the batch.
func (l *Loss[T]) gather(s *newtonScratch[T], steps int) {
	s.time.Data[0] = T(l.times[steps])
	for _, p := range l.paths {
		s.run(kernel.Best[T]().Copy, from(s.x, p.First), p.State(steps), kernel.View[T]{}, l.dim, p.Samples)
	}
	for i := range l.Particles {
		s.run(kernel.Best[T]().Copy, from(s.x, l.Neighbours+i), from(s.x, s.stratum(i, l.Particles, l.Neighbours)), kernel.View[T]{}, l.dim, 1)
	}
}

// stratum draws a number below n from the part-th of some equal parts of that range.
func (s *newtonScratch[T]) stratum(part, parts, n int) int {
	return (part*n + int(s.source.Uint64()%uint64(n))) / parts
}

func (s *newtonScratch[T]) pairing(particle int, neighbours engine.Chunk) *engine.Batch[T] {
	b := &s.pairBatch
	b.Samples, b.Inputs = neighbours.Samples, append(b.Inputs[:0], from(s.v, particle), from(s.v, neighbours.First))
	b.Givens = append(b.Givens[:0], from(s.x, particle), from(s.x, neighbours.First), s.time)
	return b
}

func (s *newtonScratch[T]) run(op kernel.Func[T], dst, a, b kernel.View[T], rows, cols int) {
	s.call = kernel.Call[T]{Dst: dst, A: a, B: b, Rows: rows, Cols: cols}
	op(&s.call)
}
