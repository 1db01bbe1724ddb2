package matching

import (
	"fmt"

	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/network"
	"github.com/driftline/driftline/internal/optimize"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
)

// Critics describes WGAN-GP: a network for each cloud, trained to tell its data from its sample.
type Critics struct {
	Hidden   []int
	Steps    int // of the critics, each on new samples, for one of the model
	Penalty  float64
	Schedule optimize.Schedule
	Betas    [2]float64
}

type adversary[T kernel.Float] struct {
	Critics
	pool    *parallel.Pool
	data    []Cloud[T]
	chunks  []engine.Chunk
	critics []critic[T]
	workers func(worker int) *adversaryScratch[T]
	gaps    []float64 // each task's part of the mean score of the data less that of the sample
	key     random.Key
	samples []Sample[T]
	teach   func(worker, task int)
	consult func(worker, task int)
}

type critic[T kernel.Float] struct {
	params   []T
	partials *engine.Partials[T]
	moments  *optimize.Moments[T]
}

type adversaryScratch[T kernel.Float] struct {
	trainer, scorer engine.Machine[T]
	train, score    engine.Batch[T]
	real            Cloud[T]
	picks           []float64
	mix, seed, loss []T
	gap             []T
}

// Adversarial is the Wasserstein-1 distance as critics estimate it under a gradient penalty.
func Adversarial[T kernel.Float](pool *parallel.Pool, compile engine.Compiler[T], data []Cloud[T], batch int, c Critics, key random.Key) Loss[T] {
	a := &adversary[T]{Critics: c, pool: pool, data: data, chunks: engine.Split(batch, random.Block, 256)}
	dim, most := data[0].Dim, a.chunks[0].Samples+random.Block
	var weights network.Weights
	net := weights.AddMLP("critic", dim, c.Hidden, 1, network.Activations["leaky_relu"])
	for i := range data {
		weights.Glorot(net, key.Derive(fmt.Sprint("critic ", i)).Rand())
		size := len(weights.Values)
		a.critics = append(a.critics, critic[T]{
			kernel.Aligned[T](size), engine.NewPartials[T](pool, len(a.chunks), size), optimize.NewMoments[T](size, c.Betas),
		})
		optimize.Convert(a.critics[i].params, weights.Values)
	}
	train, score := criticFunctions(net, dim, c.Penalty)
	trainer, scorer := compile(train), compile(score)
	a.workers = parallel.PerWorker(pool, func() *adversaryScratch[T] {
		row := func() []T { return kernel.Aligned[T](most) }
		return &adversaryScratch[T]{
			trainer: trainer.NewMachine(), scorer: scorer.NewMachine(), real: NewCloud[T](dim, most),
			picks: make([]float64, most), mix: row(), seed: row(), loss: row(), gap: row(),
		}
	})
	a.gaps, a.teach, a.consult = make([]float64, len(data)*len(a.chunks)), a.teachChunk, a.consultChunk
	return a
}

func criticFunctions(net network.MLP, dim int, penalty float64) (train, score engine.Function) {
	g := graph.New()
	fake, data, mix := g.Input(dim), g.Input(dim), g.Input(1)
	between := fake.Add(mix.Mul(data.Sub(fake)))
	// The tiny shift gives the norm a derivative where a critic is flat.
	slope := graph.Grad(net.Apply(between), between)[0].Square().Sum().Shift(1e-12).Sqrt()
	gap := net.Apply(data).Sub(net.Apply(fake))
	loss := slope.Shift(-1).Square().Scale(penalty).Sub(gap)
	net.Frozen = true
	return engine.Function{Givens: []*graph.Node{fake, data, mix}, Outputs: []*graph.Node{loss, gap.Detach()}},
		engine.Function{Inputs: []*graph.Node{fake}, Outputs: []*graph.Node{net.Apply(fake).Neg()}}
}

func (a *adversary[T]) Compare(step int, key random.Key, draw func(int, bool) []Sample[T]) (gap float64) {
	for round := range a.Steps {
		a.key, a.samples = key.Split(round), draw(round, false)
		a.pool.Run(len(a.gaps), a.teach)
		for _, c := range a.critics {
			c.moments.Update(c.params, c.partials.Sum(), 1, a.Schedule.At(step))
		}
	}
	a.samples = draw(a.Steps, true)
	a.pool.Run(len(a.gaps), a.consult)
	for _, part := range a.gaps {
		gap += part / float64(len(a.critics))
	}
	return gap
}

// part returns a task's share of its sample, which truncation may have made smaller than the batch, and
// seeds the mean over that sample.
func (a *adversary[T]) part(s *adversaryScratch[T], task int, weight float64) Sample[T] {
	sample, chunk := a.samples[task/len(a.chunks)], a.chunks[task%len(a.chunks)]
	n := max(min(chunk.Samples, sample.Points.Count-chunk.First), 0)
	for i := range n {
		s.seed[i] = T(weight / float64(sample.Points.Count))
	}
	return sample.part(chunk.First, n)
}

func (a *adversary[T]) teachChunk(worker, task int) {
	s, cloud, chunk := a.workers(worker), task/len(a.chunks), task%len(a.chunks)
	fake, key, first := a.part(s, task, 1).Points, a.key.Split(cloud), a.chunks[chunk].First
	random.Uniform(s.picks, key.Split(0), 0, first)
	s.real.Part(0, fake.Count).Pick(a.data[cloud], s.picks)
	random.Uniform(s.mix[:fake.Count], key.Split(1), 0, first)
	b := &s.train
	b.Samples = fake.Count
	b.Givens = append(b.Givens[:0], fake.View, s.real.View, engine.Rows(s.mix, 0))
	b.Outputs = append(b.Outputs[:0], engine.Rows(s.loss, 0), engine.Rows(s.gap, 0))
	b.Seeds = append(b.Seeds[:0], engine.Rows(s.seed, 0), engine.Rows(s.seed, 0))
	s.trainer.Bind(a.critics[cloud].params, a.critics[cloud].partials.Begin(chunk))
	s.trainer.Backward(b)
	s.trainer.Flush()
	a.gaps[task] = 0
	for i, gap := range s.gap[:fake.Count] {
		a.gaps[task] += float64(gap * s.seed[i])
	}
}

func (a *adversary[T]) consultChunk(worker, task int) {
	s := a.workers(worker)
	sample, b := a.part(s, task, 1/float64(len(a.critics))), &s.score
	b.Samples = sample.Points.Count
	b.Inputs, b.Adjoints = append(b.Inputs[:0], sample.Points.View), append(b.Adjoints[:0], sample.Gradient.View)
	b.Seeds = append(b.Seeds[:0], engine.Rows(s.seed, 0))
	s.scorer.Bind(a.critics[task/len(a.chunks)].params, nil)
	s.scorer.Backward(b)
}

func (a *adversary[T]) Persist(s *optimize.State) {
	for _, c := range a.critics {
		optimize.Keep(s, c.params)
		c.moments.Persist(s)
	}
}
