package flow

import (
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/kernel"
	"github.com/driftline/driftline/internal/network"
	"github.com/driftline/driftline/internal/parallel"
)

// stripWidth is about how many coordinates of wide data one task takes.
const stripWidth = 640

// A wideObjective is the loss of an autoencoder on wide data, such as frames. Nearly all its weights are
// in the first and the last layer, so tasks share out the coordinates and not the rows: each then owns its
// part of the gradient. Every row is encoded once, however many windows it is in.
type wideObjective[T kernel.Float] struct {
	pool             *parallel.Pool
	params, gradient []T
	shared           [2]segment // what no strip owns
	strips           []*strip[T]
	middle           *piece[T] // from the first layer's sum to the latent state and the last layer's input
	windows          []*latentWindows[T]

	encode, decode, learn func(worker, task int)
	done                  func(worker, first int, gradient []T)
	add                   kernel.Call[T]
}

// A segment is a run of the parameters.
type segment struct{ first, end int }

// A strip is some coordinates of every row.
type strip[T kernel.Float] struct {
	first, last *piece[T]
	owned       [3]segment // the first layer's weights, and the last's weights and bias
	loss        float64
}

// latentWindows is the windows of one shape, whose input is the latent states of their rows.
type latentWindows[T kernel.Float] struct {
	*piece[T]
	rows [][]int // for each row of a window, that row of every window
}

// A piece is a function with a machine and a batch of its own.
type piece[T kernel.Float] struct {
	engine.Machine[T]
	engine.Batch[T]
}

func newPiece[T kernel.Float](compile engine.Compiler[T], f engine.Function) *piece[T] {
	matrices := func(nodes []*graph.Node) (views []kernel.View[T]) {
		for _, n := range nodes {
			views = append(views, engine.NewMatrix[T](n.Width, f.Samples))
		}
		return views
	}
	return &piece[T]{compile(f).NewMachine(), engine.Batch[T]{
		Samples: f.Samples, Inputs: matrices(f.Inputs), Adjoints: matrices(f.Inputs), Outputs: matrices(f.Outputs), Seeds: matrices(f.Outputs),
	}}
}

func (p *piece[T]) forward(params []T) {
	p.Bind(params, nil)
	p.Forward(&p.Batch)
}

// backward leaves the outputs alone.
func (p *piece[T]) backward(params, gradient []T) {
	outputs := p.Outputs
	p.Outputs = nil
	p.differentiate(params, gradient)
	p.Outputs = outputs
}

func (p *piece[T]) differentiate(params, gradient []T) {
	p.Bind(params, gradient)
	p.Backward(&p.Batch)
	p.Flush()
}

// loss differentiates the sum of the only output, weighted by its seed, and returns that sum.
func (p *piece[T]) loss(params, gradient []T) (sum float64) {
	p.differentiate(params, gradient)
	for i, value := range engine.Row(p.Outputs[0], 0, p.Samples) {
		sum += float64(value * p.Seeds[0].Data[i])
	}
	return sum
}

func newWideObjective[T kernel.Float](p *Problem, compile engine.Compiler[T]) *wideObjective[T] {
	a, g, rows := p.Model.chart.(autoencoder), graph.New(), p.working.Len()
	o := &wideObjective[T]{pool: p.pool, gradient: kernel.Aligned[T](p.Model.trained)}
	sum := g.Input(a.encoder.first.Weights.Cols)
	z := a.encoder.finish(sum)
	o.middle = newPiece(compile, engine.Function{Inputs: []*graph.Node{sum}, Outputs: []*graph.Node{z, hidden(a.decoder, z)}, Samples: rows})
	rowWeights := o.addWindows(p, compile)

	first, last := a.encoder.first, a.decoder.Last()
	o.shared = [2]segment{{first.Bias.Offset, last.Weights.Offset}, {last.Bias.Offset + last.Bias.Size(), len(o.gradient)}}
	for _, chunk := range engine.Split(p.working.Width, 8, stripWidth*3/4) {
		g, s := graph.New(), &strip[T]{}
		var own [3]*graph.Node
		for i, t := range []network.Tensor{first.Weights, last.Weights, last.Bias} {
			own[i] = t.Node(g).Slice(chunk.First*t.Cols, (chunk.First+chunk.Samples)*t.Cols)
			s.owned[i] = segment{own[i].Offset, own[i].Offset + own[i].Width}
		}
		x, h := g.Input(chunk.Samples), g.Input(last.Weights.Cols)
		s.first = newPiece(compile, engine.Function{Givens: []*graph.Node{x}, Outputs: []*graph.Node{own[0].MatTVec(x)}, Samples: rows})
		s.last = newPiece(compile, engine.Function{
			Inputs: []*graph.Node{h}, Givens: []*graph.Node{x}, Outputs: []*graph.Node{own[1].MatVec(h).Add(own[2]).Sub(x).Square().Sum()}, Samples: rows,
		})
		data := engine.NewMatrix[T](x.Width, rows)
		for row := range rows {
			for i, value := range p.working.Row(row)[chunk.First:][:x.Width] {
				data.Data[i*data.RowStride+row] = T(value)
			}
		}
		s.first.Givens, s.first.Seeds = []kernel.View[T]{data}, o.middle.Adjoints
		s.last.Givens, s.last.Inputs[0], s.last.Seeds[0] = s.first.Givens, o.middle.Outputs[1], rowWeights
		o.strips = append(o.strips, s)
	}
	o.encode = func(_, i int) { o.strips[i].first.forward(o.params) }
	o.decode = func(worker, i int) {
		s := o.strips[i]
		o.begin(s.owned[1:])
		s.loss = s.last.loss(o.params, o.gradient)
		o.finish(worker, s.owned[1:])
	}
	o.learn = func(worker, i int) {
		s := o.strips[i]
		o.begin(s.owned[:1])
		s.first.backward(o.params, o.gradient)
		o.finish(worker, s.owned[:1])
	}
	return o
}

func (o *wideObjective[T]) begin(segments []segment) {
	for _, s := range segments {
		clear(o.gradient[s.first:s.end])
	}
}

func (o *wideObjective[T]) finish(worker int, segments []segment) {
	for _, s := range segments {
		o.done(worker, s.first, o.gradient[s.first:s.end])
	}
}

// addWindows returns the weight of each row's squared error of reconstruction.
func (o *wideObjective[T]) addWindows(p *Problem, compile engine.Compiler[T]) kernel.View[T] {
	groups, _ := p.group(p.runs)
	latent, count, rowWeights := p.Model.latent, 0, engine.NewMatrix[T](1, p.working.Len())
	for _, group := range groups {
		count += len(group.windows) * (group.legs*latent + (group.legs+1)*p.working.Width)
	}
	for _, group := range groups {
		g, samples := graph.New(), len(group.windows)
		states, taus := g.Input((group.legs+1)*latent), g.Input(group.legs*group.steps)
		miss := graph.Join(p.Model.follow(group.shape, states.Slice(0, latent), taus)...).Sub(states.Slice(latent, states.Width))
		w := &latentWindows[T]{rows: make([][]int, group.legs+1), piece: newPiece(compile, engine.Function{
			Inputs: []*graph.Node{states}, Givens: []*graph.Node{taus}, Outputs: []*graph.Node{miss.Square().Sum()}, Samples: samples,
		})}
		w.Givens = []kernel.View[T]{engine.NewMatrix[T](taus.Width, samples)}
		symplectic, reconstruction := p.autoencoderWeights(group.legs)
		for sample, window := range group.windows {
			for i, row := range rowsOf(window) {
				w.rows[i] = append(w.rows[i], row)
				rowWeights.Data[row] += T(reconstruction / float64(count))
			}
			for i, tau := range group.taus(nil, window) {
				engine.Row(w.Givens[0], i, samples)[sample] = T(tau)
			}
			w.Seeds[0].Data[sample] = T(symplectic / float64(count))
		}
		o.windows = append(o.windows, w)
	}
	return rowWeights
}

// Gradient implements optimize.Objective.
func (o *wideObjective[T]) Gradient(_ int, params []T) (loss float64, gradient []T) {
	return o.Pieces(params, func(int, int, []T) {}), o.gradient
}

// Pieces implements optimize.Piecewise.
func (o *wideObjective[T]) Pieces(params []T, done func(worker, first int, gradient []T)) (loss float64) {
	o.params, o.done = params, done
	m := o.middle
	o.pool.Run(len(o.strips), o.encode)
	o.total(m.Inputs[0], func(s *strip[T]) kernel.View[T] { return s.first.Outputs[0] })
	m.forward(params)

	o.pool.Run(len(o.strips), o.decode)
	o.total(m.Seeds[1], func(s *strip[T]) kernel.View[T] { return s.last.Adjoints[0] })
	for _, s := range o.strips {
		loss += s.loss
	}
	o.begin(o.shared[:])
	clear(m.Seeds[0].Data)
	for _, w := range o.windows {
		loss += w.addLoss(params, o.gradient, m.Outputs[0], m.Seeds[0])
	}
	m.backward(params, o.gradient)
	o.finish(0, o.shared[:])
	o.pool.Run(len(o.strips), o.learn)
	return loss
}

// total adds up a matrix of each strip.
func (o *wideObjective[T]) total(sum kernel.View[T], part func(*strip[T]) kernel.View[T]) {
	clear(sum.Data)
	for _, s := range o.strips {
		o.add = kernel.Call[T]{Dst: sum, A: sum, B: part(s), Rows: 1, Cols: len(sum.Data)}
		kernel.Best[T]().Add(&o.add)
	}
}

// addLoss gathers the windows' latent states from z, and adds their adjoints to seeds.
func (w *latentWindows[T]) addLoss(params, gradient []T, z, seeds kernel.View[T]) float64 {
	latent := len(z.Data) / z.RowStride
	for i := range len(w.rows) * latent {
		for sample, row := range w.rows[i/latent] {
			engine.Row(w.Inputs[0], i, w.Samples)[sample] = z.Data[i%latent*z.RowStride+row]
		}
	}
	loss := w.loss(params, gradient)
	for i := range len(w.rows) * latent {
		for sample, row := range w.rows[i/latent] {
			seeds.Data[i%latent*seeds.RowStride+row] += engine.Row(w.Adjoints[0], i, w.Samples)[sample]
		}
	}
	return loss
}
