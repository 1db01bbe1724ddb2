package ode

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"

	"github.com/driftline/driftline/internal/kernel"
)

const (
	gaussStages = 8 // the stages of one path fill an AVX-512 register
	// gaussTolerance bounds the estimated error of a step, relative to each coordinate's size. The
	// estimate is some ten times too large, and errors add up and grow along a path.
	gaussTolerance = 1e-14

	mostIterations = 100
	easyIterations = 35 // a step that needs more is too close to where iteration fails
)

type gauss struct {
	field Field
	// The slope in a step is the polynomial through its values at the nodes. These give its integral to
	// each node and to the end, and its value at either end.
	nodes, toNodes, toEnd, atStart, atEnd []float64
	multiply                              kernel.Func[float64]
	product                               kernel.Call[float64]

	// A row for each coordinate, and in it the stages of each path in turn.
	times, states, slopes, integrals []float64
	// Likewise for the three probes of each path.
	probeSlopes []float64
	iterations  [groupSize]iteration
}

type iteration struct {
	count, stalls int
	leastChange   float64
	over          bool
}

func newGauss(field Field, dimension, stages int) *gauss {
	g := &gauss{field: field, nodes: make([]float64, stages), toEnd: make([]float64, stages), multiply: kernel.Best[float64]().MatMul}
	quad.Legendre{}.FixedLocations(g.nodes, g.toEnd, 0, 1)
	for j := range stages {
		basis := func(x float64) float64 {
			value := 1.0
			for k, node := range g.nodes {
				if k != j {
					value *= (x - node) / (g.nodes[j] - node)
				}
			}
			return value
		}
		g.atStart, g.atEnd = append(g.atStart, basis(0)), append(g.atEnd, basis(1))
		for _, node := range g.nodes {
			g.toNodes = append(g.toNodes, quad.Fixed(basis, 0, node, stages, quad.Legendre{}, 0))
		}
	}
	matrix := func() []float64 { return make([]float64, dimension*Columns) }
	g.times, g.states, g.slopes, g.integrals, g.probeSlopes = make([]float64, Columns), matrix(), matrix(), matrix(), matrix()
	return g
}

func (g *gauss) attempt(paths []*path, controlled bool) {
	g.collocate(paths, controlled)
	if controlled {
		g.estimate(paths)
	}
}

// stagesOf returns the part of a matrix for coordinate i of path k, among n paths.
func (g *gauss) stagesOf(matrix []float64, i, k, n int) []float64 {
	return matrix[(i*n+k)*len(g.nodes):][:len(g.nodes)]
}

// collocate solves Y = y + h A f(Y) by iteration, as far as rounding allows: only the exact solution is symplectic.
func (g *gauss) collocate(paths []*path, controlled bool) {
	n, s, d := len(paths), len(g.nodes), len(paths[0].y)
	for k, p := range paths {
		g.iterations[k], p.excess = iteration{leastChange: math.Inf(1)}, math.Inf(1)
		for j, node := range g.nodes {
			g.times[k*s+j] = p.t + node*p.h
			for i, y := range p.y {
				g.stagesOf(g.states, i, k, n)[j] = y
			}
		}
	}
	rows := func(data []float64) kernel.View[float64] {
		return kernel.View[float64]{Data: data, RowStride: s, ColStride: 1}
	}
	g.product = kernel.Call[float64]{Dst: rows(g.integrals), A: rows(g.slopes), B: rows(g.toNodes), Rows: d * n, Cols: s, Depth: s}
	for slices.ContainsFunc(g.iterations[:n], func(it iteration) bool { return !it.over }) {
		g.field(g.slopes[:d*n*s], g.times[:n*s], g.states[:d*n*s])
		g.multiply(&g.product)
		for k, p := range paths {
			if !g.iterations[k].over {
				g.iterate(p, k, n, controlled)
			}
		}
	}
}

func (g *gauss) iterate(p *path, k, n int, controlled bool) {
	const roundingLevel, patience = 1e-11, 3
	change, allMoved, allSize, floor := 0.0, 0.0, 0.0, p.floor()
	for i, y := range p.y {
		states, moved, size := g.stagesOf(g.states, i, k, n), 0.0, max(p.peak[i], floor)
		for j, integral := range g.stagesOf(g.integrals, i, k, n) {
			state := y + (p.h*integral + p.carry[i])
			moved += math.Abs(state - states[j])
			states[j] = state
		}
		size += math.Abs(states[0]) + math.Abs(states[len(states)-1])
		change, allMoved, allSize = change+moved/size, allMoved+moved, allSize+size*float64(len(states))
	}
	change /= float64(len(p.y) * len(g.nodes))
	it := &g.iterations[k]
	if it.count++; change < it.leastChange {
		it.leastChange, it.stalls = change, 0
	} else {
		it.stalls++
	}
	// A fast mode that is barely excited diverges from a tiny change, which looks like rounding. So where
	// a shorter step is possible, the state as a whole must have settled to its last bits.
	settled := change < roundingLevel && (!controlled || p.cornered || allMoved <= 2*epsilon*allSize)
	converged := change < epsilon/256 || settled && it.stalls >= patience
	// Changes may grow at first, until every coordinate has felt every other.
	diverged := math.IsNaN(change) || it.count == mostIterations || it.stalls > 4*patience
	if it.over = converged || diverged; converged {
		p.excess = 0
		for i := range p.increment {
			p.increment[i] = p.h * floats.Dot(g.toEnd, g.stagesOf(g.slopes, i, k, n))
		}
	}
}

// floor is the least size that errors are measured against, for a coordinate that stays near 0.
func (p *path) floor() float64 { return max(1e-4*min(1, floats.Max(p.peak)), 1e-300) }

// estimate compares the field with the step's polynomial at both ends. That defect is of the order of
// the number of stages. The error of a smooth step is of twice that order, so the defect is scaled by
// its ratio to the slope's spread; across a jump or a kink the ratio is near 1, and the defect counts in full.
func (g *gauss) estimate(paths []*path) {
	// The third probe is a few roundings from the second, and shows how much of a defect is noise.
	const probes, nudge = 3, 32 * epsilon
	n, d := len(paths), len(paths[0].y)
	for k, p := range paths {
		end := p.t + p.h
		copy(g.times[probes*k:], []float64{p.t, end, end - 2*epsilon*math.Abs(end)})
		for i, y := range p.y {
			after := y + p.increment[i]
			copy(g.states[probes*(i*n+k):], []float64{y, after, after * (1 + nudge*math.Sin(float64(i*i+1)))})
		}
	}
	g.field(g.probeSlopes[:d*n*probes], g.times[:n*probes], g.states[:d*n*probes])
	for k, p := range paths {
		floor := p.floor()
		for i := range p.y {
			slopes, probe := g.stagesOf(g.slopes, i, k, n), g.probeSlopes[probes*(i*n+k):]
			defect := max(math.Abs(probe[0]-floats.Dot(g.atStart, slopes)), math.Abs(probe[1]-floats.Dot(g.atEnd, slopes)))
			if defect -= math.Abs(probe[2] - probe[1]); defect <= 0 {
				continue
			}
			ratio := min(1, defect/(floats.Max(slopes)-floats.Min(slopes)))
			size := max(p.peak[i], math.Abs(p.y[i]+p.increment[i]), floor)
			p.excess = max(p.excess, p.h*defect*ratio/(gaussTolerance*size))
		}
		p.factor = math.Pow(p.excess, -1/float64(2*len(g.nodes)+1))
		p.factor = min(p.factor, max(easyIterations/float64(g.iterations[k].count), 0.7))
	}
}
