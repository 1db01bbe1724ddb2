package regression

import (
	"math"
	"slices"

	"github.com/driftline/driftline/internal/dynamics"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/matching"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
	"github.com/driftline/driftline/internal/symbolic"
)

// A sampler generates a batch of paths and observes it as the data were observed. It also takes the
// derivatives by those observations back to the parameters.
type sampler[T kernel.Float] struct {
	*problem
	pool    *parallel.Pool
	chunks  []chunk[T]
	workers func(worker int) *worker[T]
	draws   []symbolic.Draw
	limits  []float64 // beyond which a coordinate has diverged
	starts  *starts[T]

	observed []matching.Cloud[T] // at each snapshot
	seen     [][]T               // at each snapshot, 0 for a path that is masked or has diverged

	// What the tasks work on.
	params      []T
	key         random.Key
	record      bool
	forwardTask func(worker, chunk int)
}

type chunk[T kernel.Float] struct {
	*dynamics.Paths[T]
	z        kernel.View[T] // the generator's input
	tape     []T
	diverged []int
}

type worker[T kernel.Float] struct {
	generator, observer engine.Machine[T]
	runner              *dynamics.Runner[T]
	batch               engine.Batch[T]
	views               [4]kernel.View[T]
	time, draws         kernel.View[T]
	pull, adjoint       kernel.View[T] // derivatives by one snapshot's observations and by its states
	picks               []float64
}

// The keys of a step.
const (
	startKey = iota
	noiseKey
	observationKey
)

func newSampler[T kernel.Float](p *problem, pool *parallel.Pool, compile engine.Compiler[T], batch, leastChunk int) *sampler[T] {
	s, dim := &sampler[T]{problem: p, pool: pool, starts: newStarts[T](p, batch)}, len(p.model.System.State)
	chunks, reach := engine.Split(batch, random.Block, leastChunk), pooled(p.states)
	most := chunks[0].Samples + random.Block
	for _, r := range reach {
		s.limits = append(s.limits, 1e6*(math.Abs(r.centre)+r.scale))
	}
	scheme := p.model.Scheme()
	if !p.model.Plain {
		// A step may bring a far path back to the data, but a stiff drift may not throw it out further.
		scheme.Reach = func(i int, x *graph.Node) *graph.Node {
			return graph.Apply(graph.Abs, x.Shift(-reach[i].centre)).Shift(reach[i].scale)
		}
	}
	rollout := dynamics.NewRollout(compile, scheme, p.legs, chunks)
	observe, draws, _ := p.observer() // newProblem has checked it
	observe.Samples, s.draws = most, draws
	observer := compile(observe)
	var generator engine.Program[T]
	if !p.FromData {
		z := graph.New().Input(dim)
		generator = compile(engine.Function{Givens: []*graph.Node{z}, Outputs: []*graph.Node{p.model.generate(z)}, Samples: most})
	}
	for _, c := range chunks {
		s.chunks = append(s.chunks, chunk[T]{Paths: rollout.NewPaths(c), z: engine.NewMatrix[T](dim, c.Samples)})
		if generator != nil {
			s.chunks[len(s.chunks)-1].tape = kernel.Aligned[T](generator.TapeSize(c.Samples))
		}
	}
	s.workers = parallel.PerWorker(pool, func() *worker[T] {
		w := &worker[T]{
			observer: observer.NewMachine(), runner: rollout.NewRunner(), picks: make([]float64, most),
			time: engine.Rows(make([]T, 1), 1), draws: engine.NewMatrix[T](len(draws), most),
			pull: engine.NewMatrix[T](observe.Outputs[0].Width, most), adjoint: engine.NewMatrix[T](dim, most),
		}
		if generator != nil {
			w.generator = generator.NewMachine()
		}
		return w
	})
	for range p.snapshots {
		s.observed, s.seen = append(s.observed, matching.NewCloud[T](observe.Outputs[0].Width, batch)), append(s.seen, make([]T, batch))
	}
	s.forwardTask = s.forward
	return s
}

// sample fills observed and seen. A backward pass may follow only if record is set.
func (s *sampler[T]) sample(params []T, key random.Key, record bool) {
	s.params, s.key, s.record = params, key, record
	s.pool.Run(len(s.chunks), s.forwardTask)
}

func (s *sampler[T]) forward(worker, task int) {
	w, c, key := s.workers(worker), &s.chunks[task], s.key.Split(startKey)
	if w.generator == nil {
		s.starts.pick(c.State(0), key, c.Chunk, w.picks)
	} else {
		s.starts.normal(c.z, key, c.Chunk, w.picks)
		w.generator.Bind(s.params, nil)
		w.generator.Forward(s.generating(w, c, c.State(0)))
	}
	w.runner.Forward(c.Paths, s.params, s.key.Split(noiseKey), s.record)
	s.cull(c)
	w.observer.Bind(s.params, nil)
	for leg, observed := range s.observed {
		b, seen := s.observing(w, c, leg), s.seen[leg][c.First:]
		b.Outputs = append(w.views[:0], observed.Part(c.First, c.Samples).View, engine.Rows(seen, 0))
		w.observer.Forward(b)
		for i := range observed.Dim {
			for j, y := range observed.Part(c.First, c.Samples).Row(i) {
				if math.IsNaN(float64(y * 0)) { // a map can leave its domain
					seen[j] = 0
				}
			}
		}
		for _, path := range c.diverged {
			seen[path] = 0
		}
	}
}

// cull lists the paths that have diverged, and makes them harmless.
func (s *sampler[T]) cull(c *chunk[T]) {
	c.diverged = c.diverged[:0]
	last, sound := c.End(len(s.legs)-1), 0
	for i, limit := range s.limits {
		for j, x := range engine.Row(last, i, c.Samples) {
			if !(math.Abs(float64(x)) < limit) {
				c.diverged = append(c.diverged, j)
			}
		}
	}
	slices.Sort(c.diverged)
	c.diverged = slices.Compact(c.diverged)
	for sound < len(c.diverged) && c.diverged[sound] == sound {
		sound++
	}
	for i := 0; i < len(c.diverged) && sound < c.Samples; i++ {
		c.Replace(c.diverged[i], sound)
	}
}

func (s *sampler[T]) divergedShare() float64 {
	diverged := 0
	for _, c := range s.chunks {
		diverged += len(c.diverged)
	}
	return float64(diverged) / float64(len(s.seen[0]))
}

// backward adds a chunk's part to the gradient. pull sets the derivative by a snapshot's observations.
func (s *sampler[T]) backward(worker, task int, gradient []T, pull func(dst kernel.View[T], snapshot int, paths engine.Chunk)) {
	w, c := s.workers(worker), &s.chunks[task]
	w.observer.Bind(s.params, gradient)
	adjoint := w.runner.Backward(c.Paths, s.params, gradient, func(leg int) kernel.View[T] {
		pull(w.pull, leg, c.Chunk)
		b := s.observing(w, c, leg)
		b.Outputs, b.Seeds, b.Adjoints = nil, append(w.views[:0], w.pull, w.pull), append(w.views[2:2], w.adjoint)
		w.observer.Backward(b)
		return w.adjoint
	})
	w.observer.Flush()
	if w.generator != nil {
		w.generator.Bind(s.params, gradient)
		w.generator.Backward(s.generating(w, c, adjoint))
		w.generator.Flush()
	}
}

// generating returns the generator's batch, in which end is both the output and its seed.
func (s *sampler[T]) generating(w *worker[T], c *chunk[T], end kernel.View[T]) *engine.Batch[T] {
	b := &w.batch
	b.Samples, b.Givens, b.Outputs = c.Samples, append(b.Givens[:0], c.z), append(w.views[:0], end)
	if b.Seeds, b.Tape = b.Outputs, nil; s.record {
		b.Tape = c.tape
	}
	return b
}

// observing returns the observer's batch for a snapshot, with the same draws in both directions.
func (s *sampler[T]) observing(w *worker[T], c *chunk[T], leg int) *engine.Batch[T] {
	b := &w.batch
	w.time.Data[0] = T(s.snapshots[leg].Time)
	b.Samples, b.Inputs, b.Givens, b.Tape = c.Samples, append(b.Inputs[:0], c.End(leg)), append(b.Givens[:0], w.time), nil
	for i := range s.draws {
		row := engine.Row(w.draws, i, c.Samples)
		symbolic.Fill(row, s.draws, i, s.key.Split(observationKey).Split(leg), c.First)
		b.Givens = append(b.Givens, engine.Rows(row, 0))
	}
	return b
}
