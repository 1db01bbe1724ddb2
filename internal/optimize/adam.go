package optimize

import (
	"math"

	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/parallel"
)

// An Objective gives a loss and its gradient, which is valid until the next call. The step number keys
// its random draws.
type Objective[T kernel.Float] interface {
	Gradient(step int, params []T) (loss float64, gradient []T)
}

// A Piecewise objective makes its gradient a piece at a time, on the threads of a pool. A piece that is
// updated at once is still in the cache of the thread that made it, and that will read it next.
type Piecewise[T kernel.Float] interface {
	// Pieces returns the loss. It calls done once for each piece, when it needs those parameters no more.
	Pieces(params []T, done func(worker, first int, gradient []T)) (loss float64)
}

// A Schedule sets the learning rate of each step.
type Schedule struct {
	Rate   float64
	Steps  int
	Cosine bool // falls to a hundredth of Rate over the steps; else it is constant
}

// At returns the rate of a step.
func (s Schedule) At(step int) float64 {
	const floor = 0.01
	if !s.Cosine {
		return s.Rate
	}
	return s.Rate * (floor + (1-floor)*(1+math.Cos(math.Pi*float64(step)/float64(s.Steps)))/2)
}

// Moments is Adam's running mean of a gradient and of its square.
type Moments[T kernel.Float] struct {
	Betas        [2]float64
	Mean, Square []T
	updates      int
	step         kernel.AdamStep

	// With a pool, the threads share the segments of an update.
	pool             *parallel.Pool
	params, gradient []T
	segment          func(worker, task int)
}

// segmentSize is large enough to be worth a task.
const segmentSize = 16384

func (m *Moments[T]) share(pool *parallel.Pool) {
	m.pool, m.segment = pool, func(_, task int) {
		first, end := task*segmentSize, min((task+1)*segmentSize, len(m.params))
		m.updatePiece(m.params, first, m.gradient[first:end])
	}
}

// NewMoments returns the moments of a gradient of the size.
func NewMoments[T kernel.Float](size int, betas [2]float64) *Moments[T] {
	return &Moments[T]{Betas: betas, Mean: kernel.Aligned[T](size), Square: kernel.Aligned[T](size)}
}

// Update takes one Adam step on scale times the gradient.
func (m *Moments[T]) Update(params, gradient []T, scale, rate float64) {
	m.begin(scale, rate)
	if m.pool == nil {
		m.updatePiece(params, 0, gradient)
		return
	}
	m.params, m.gradient = params, gradient
	m.pool.Run((len(params)+segmentSize-1)/segmentSize, m.segment)
}

func (m *Moments[T]) begin(scale, rate float64) {
	const epsilon = 1e-8
	m.updates++
	meanBias := 1 - math.Pow(m.Betas[0], float64(m.updates))
	rootBias := math.Sqrt(1 - math.Pow(m.Betas[1], float64(m.updates)))
	m.step = kernel.AdamStep{
		Rate: rate * rootBias / meanBias, Beta1: m.Betas[0], Beta2: m.Betas[1],
		Epsilon: epsilon * rootBias, GradientScale: scale,
	}
}

func (m *Moments[T]) updatePiece(params []T, first int, gradient []T) {
	// A short head leaves the rest on whole cache lines.
	head := min(-first&(kernel.Lanes[T]()-1), len(gradient))
	for _, part := range [...][]T{gradient[:head], gradient[head:]} {
		if end := first + len(part); end > first {
			kernel.Best[T]().Adam(params[first:end], part, m.Mean[first:end], m.Square[first:end], &m.step)
			first = end
		}
	}
}

// Persist saves or restores the moments.
func (m *Moments[T]) Persist(s *State) {
	Keep(s, m.Mean, m.Square)
	KeepNumber(s, &m.updates)
}

// Adam is the method of Kingma and Ba, with nothing added but that it skips a step whose gradient is
// not finite.
type Adam[T kernel.Float] struct {
	Params    []T
	objective Objective[T]
	schedule  Schedule
	moments   *Moments[T]
	watch     divergenceWatch[T]
	// With a pool and a Piecewise objective, each piece is updated, or skipped, by itself.
	pieces      Piecewise[T]
	updatePiece func(worker, first int, gradient []T)
}

// NewAdam starts from a copy of the values.
func NewAdam[T kernel.Float](objective Objective[T], start []float64, schedule Schedule, betas [2]float64) *Adam[T] {
	a := &Adam[T]{Params: kernel.Aligned[T](len(start)), objective: objective, schedule: schedule, moments: NewMoments[T](len(start), betas)}
	Convert(a.Params, start)
	return a
}

// Share lets the pool's threads take part in each update.
func (a *Adam[T]) Share(pool *parallel.Pool) {
	a.moments.share(pool)
	a.watch.share(pool, len(a.Params))
	a.pieces, _ = a.objective.(Piecewise[T])
	a.updatePiece = func(worker, first int, gradient []T) {
		if a.watch.checkPiece(worker, gradient) {
			a.moments.updatePiece(a.Params, first, gradient)
		}
	}
}

// Step implements Method.
func (a *Adam[T]) Step(step int) (float64, bool, error) {
	if a.pieces != nil {
		a.moments.begin(1, a.schedule.At(step))
		loss := a.pieces.Pieces(a.Params, a.updatePiece)
		return loss, false, a.watch.afterPieces(loss)
	}
	loss, gradient := a.objective.Gradient(step, a.Params)
	usable, err := a.watch.check(loss, gradient)
	if usable {
		a.moments.Update(a.Params, gradient, 1, a.schedule.At(step))
	}
	return loss, false, err
}

// Persist implements Method.
func (a *Adam[T]) Persist(s *State) {
	Keep(s, a.Params)
	a.moments.Persist(s)
	KeepNumber(s, &a.watch.skipped)
}
