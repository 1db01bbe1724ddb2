package regression

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/driftline/driftline/internal/dynamics"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/flock"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/matching"
	"github.com/driftline/driftline/internal/optimize"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/random"
)

// An objective is the distribution loss: the mean distance between the sampler's batch and the data.
type objective[T kernel.Float] struct {
	*sampler[T]
	compile  engine.Compiler[T]
	loss     matching.Loss[T]
	stream   random.Key          // of the steps' keys
	partials *engine.Partials[T] // for each chunk, and then for each time of a flock's Newton loss
	newton   *flock.Loss[T]
	samples  []matching.Sample[T] // for each comparison, the paths that it sees
	kept     [][]int32            // which those are
	involved [][]place            // for each snapshot, where it enters the comparisons

	terms        []float64 // what each of those tasks adds to the loss
	stepKey      random.Key
	draw         func(round int, last bool) []matching.Sample[T]
	gatherTask   func(worker, comparison int)
	backwardTask func(worker, chunk int)
}

type place struct{ comparison, firstRow int }

func newObjective[T kernel.Float](p *problem, pool *parallel.Pool, compile engine.Compiler[T]) *objective[T] {
	// A formula costs so little for each sample that only long rows hide the cost of a kernel call.
	leastChunk := 480
	if len(p.model.Equations.Functions) > 0 {
		leastChunk = 120
	}
	o := &objective[T]{sampler: newSampler(p, pool, compile, p.batch, leastChunk), compile: compile, involved: make([][]place, len(p.snapshots))}
	if v := p.model.Velocity; v != nil {
		paths := make([]*dynamics.Paths[T], len(o.chunks))
		for i, c := range o.chunks {
			paths[i] = c.Paths
		}
		o.newton = flock.NewLoss(pool, compile, p.model.Equations, v, p.Newton, paths, p.legs)
	}
	o.terms = make([]float64, len(o.chunks)+p.Newton.Times)
	o.partials = engine.NewPartials[T](pool, len(o.terms), len(p.model.Weights.Values))
	for k, c := range p.comparisons {
		dim := len(p.data.Names) * len(c.snapshots)
		o.samples = append(o.samples, matching.Sample[T]{Points: matching.NewCloud[T](dim, p.batch), Gradient: matching.NewCloud[T](dim, p.batch)})
		if p.edge != nil {
			o.samples[k].Tilt = make([]T, p.batch)
		}
		o.kept = append(o.kept, make([]int32, 0, p.batch))
		for i, s := range c.snapshots {
			o.involved[s] = append(o.involved[s], place{k, i * len(p.data.Names)})
		}
	}
	o.draw = func(round int, last bool) []matching.Sample[T] {
		o.sample(o.params, o.stepKey.Split(round+1), last)
		o.pool.Run(len(o.samples), o.gatherTask)
		return o.samples
	}
	pull := o.scatter
	o.gatherTask, o.backwardTask = o.gather, func(worker, task int) {
		if gradient := o.partials.Begin(task); task < len(o.chunks) {
			o.backward(worker, task, gradient, pull)
		} else {
			o.terms[task] = o.newton.Add(worker, task-len(o.chunks), o.stepKey.Split(-1), o.params, gradient)
		}
	}
	return o
}

// useData builds the loss on the data, with each row as often as counts says, or once if that is nil.
func (o *objective[T]) useData(counts []int, key random.Key, schedule optimize.Schedule) {
	o.starts.use(o.problem, counts)
	switch data := clouds[T](o.problem, counts); o.Loss {
	case Auto:
		o.loss = matching.Blend(o.pool, data, o.batch, o.starts.even, key)
	case Marginals:
		o.loss = matching.Marginals(o.pool, data, o.batch)
	case Sliced:
		o.loss = matching.Sliced(o.pool, data, o.batch, o.Directions)
	case WGAN:
		critics := matching.Critics{Hidden: o.Critic, Steps: o.CriticSteps, Penalty: o.Penalty, Schedule: schedule, Betas: [2]float64(o.Betas)}
		o.loss = matching.Adversarial(o.pool, o.compile, data, o.batch, critics, key)
	}
}

// Gradient implements optimize.Objective.
func (o *objective[T]) Gradient(step int, params []T) (float64, []T) {
	o.params, o.stepKey = params, o.stream.Split(step)
	loss := o.loss.Compare(step, o.stepKey.Split(0), o.draw)
	o.pool.Run(len(o.terms), o.backwardTask)
	loss += floats.Sum(o.terms)
	if o.divergedShare() > 0.5 {
		loss = math.NaN() // the survivors would say little about the model
	}
	return loss, o.partials.Sum()
}

// gather packs the paths that a comparison sees, in its units.
func (o *objective[T]) gather(_, k int) {
	snapshots, sample := o.comparisons[k].snapshots, &o.samples[k]
	kept := seenInBoth(o.kept[k], o.seen[snapshots[0]], o.seen[snapshots[len(snapshots)-1]])
	o.kept[k], sample.Points.Count, sample.Gradient.Count = kept, len(kept), len(kept)
	clear(sample.Gradient.Data)
	clear(sample.Tilt)
	for i := range sample.Points.Dim {
		s, column := snapshots[i/len(o.data.Names)], i%len(o.data.Names)
		from, to := o.observed[s].Row(column), sample.Points.Row(i)
		centre, shrink := T(o.units[s][column].centre), T(1/o.units[s][column].scale)
		for j, path := range kept {
			to[j] = (from[path] - centre) * shrink
		}
	}
}

func seenInBoth[T kernel.Float](room []int32, first, last []T) []int32 {
	room, last, count := room[:len(first)], last[:len(first)], 0
	for path := range first {
		if first[path] != 0 && last[path] != 0 {
			room[count] = int32(path)
			count++
		}
	}
	return room[:count]
}

// scatter is the transpose of gather, for one snapshot and some paths.
func (o *objective[T]) scatter(dst kernel.View[T], snapshot int, paths engine.Chunk) {
	clear(dst.Data)
	for _, at := range o.involved[snapshot] {
		kept := o.kept[at.comparison]
		first, _ := slices.BinarySearch(kept, int32(paths.First))
		end, _ := slices.BinarySearch(kept, int32(paths.First+paths.Samples))
		sample := &o.samples[at.comparison]
		add := func(row int, from []T, scale T) {
			to := engine.Row(dst, row, paths.Samples)
			for j, path := range kept[first:end] {
				to[int(path)-paths.First] += from[first+j] * scale
			}
		}
		for column, units := range o.units[snapshot] {
			add(column, sample.Gradient.Row(at.firstRow+column), T(1/units.scale))
		}
		if sample.Tilt != nil {
			add(len(o.data.Names), sample.Tilt, 1)
		}
	}
}
