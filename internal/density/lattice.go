package density

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Lengths in this file are in kernel widths.
const (
	// reach is where the kernel is cut off, at 2e-11 of its peak.
	reach = 7
	// nodesPerWidth bounds the error of cubic binning at 0.07 / 8^4 = 1.7e-5 of the peak for each axis.
	nodesPerWidth = 8
	// A lattice has at most this many nodes on each axis: 8 MB on a line, 32 MB on a plane.
	lineNodes, planeNodes = 1 << 20, 1 << 11
)

// A ruler is evenly spaced marks: the nodes of a lattice, or the points of a grid.
type ruler struct {
	first, step float64
	count       int
}

func (r ruler) at(i int) float64 { return r.first + float64(i)*r.step }

// lattice spans the samples that can reach the interval from low to high, or else as many nodes as
// allowed around zero, where samples are densest.
func lattice(low, high float64, samples interval, maxNodes int) ruler {
	const step = 1.0 / nodesPerWidth
	low, high = max(low-reach, samples.low)-2*step, min(high+reach, samples.high)+3*step
	if !(low < high) {
		return ruler{step: step}
	}
	length := min(high-low, float64(maxNodes)*step)
	return ruler{min(max(-length/2, low), high-length), step, int(length / step)}
}

// locate returns the first of the four nodes around z, and where z lies between the middle two.
func (r ruler) locate(z float64) (node int, fraction float64, ok bool) {
	position := (z - r.first) * nodesPerWidth
	if !(position >= 1 && position < float64(r.count-2)) {
		return 0, 0, false
	}
	node = int(position)
	return node - 1, position - float64(node), true
}

// cubic returns the Lagrange weights of the nodes -1, 0, 1 and 2 at f.
func cubic(f float64) (a, b, c, d float64) {
	inner, outer := f*(f-1)*(1.0/6), (f+1)*(f-2)*0.5
	return inner * (2 - f), outer * (f - 1), -outer * f, inner * (f + 1)
}

// bell returns exp(-distance^2 / 2) at the marks within reach of z, which start at from.
func (r ruler) bell(z float64, scratch []float64) (from int, weights []float64) {
	first := max(math.Ceil((z-reach-r.first)/r.step), 0)
	last := min(math.Floor((z+reach-r.first)/r.step), float64(r.count-1))
	if !(first <= last) {
		return 0, nil
	}
	from, weights = int(first), scratch[:int(last-first)+1]
	distance := r.at(from) - z
	weight := math.Exp(-distance * distance / 2)
	ratio, decay := math.Exp(-r.step*(distance+r.step/2)), math.Exp(-r.step*r.step)
	for i := range weights {
		weights[i] = weight
		weight *= ratio
		ratio *= decay
	}
	return from, weights
}

// smooth returns the kernel sum at z of masses that sit on the marks.
func (r ruler) smooth(z float64, masses, scratch []float64) float64 {
	from, weights := r.bell(z, scratch)
	return floats.Dot(weights, masses[from:][:len(weights)])
}

// spread adds a kernel of the given height at z to sums, which sit on the marks.
func (r ruler) spread(z, height float64, sums, scratch []float64) {
	from, weights := r.bell(z, scratch)
	floats.AddScaled(sums[from:][:len(weights)], height, weights)
}

type interval struct{ low, high float64 }

// include widens the interval to z. The comparisons are predictable, unlike the built-in min and max.
func (i *interval) include(z float64) {
	if z < i.low {
		i.low = z
	}
	if z > i.high {
		i.high = z
	}
}

func (e *Estimate) onLine(axis Axis) []float64 {
	xs := e.samples[0]
	grid := ruler{e.u(axis.Low), axis.Step() / e.width[0], axis.Points}
	span := interval{xs[0], xs[0]}
	for _, x := range xs {
		span.include(x)
	}
	nodes := lattice(grid.first, e.u(axis.High), interval{e.u(span.low), e.u(span.high)}, lineNodes)
	masses, sums := make([]float64, nodes.count), make([]float64, grid.count)
	scratch := make([]float64, max(nodes.count, grid.count))
	for _, x := range xs {
		node, fraction, ok := nodes.locate(e.u(x))
		if !ok {
			grid.spread(e.u(x), 1, sums, scratch)
			continue
		}
		a, b, c, d := cubic(fraction)
		near := masses[node:][:4]
		near[0], near[1], near[2], near[3] = near[0]+a, near[1]+b, near[2]+c, near[3]+d
	}
	for i := range sums {
		sums[i] += nodes.smooth(grid.at(i), masses, scratch)
	}
	return sums
}

// onPlane smooths along u and then along v. That is exact for any correlation, because each line
// of the grid at one x lies at one u.
func (e *Estimate) onPlane(xAxis, yAxis Axis) []float64 {
	xs, ys := e.samples[0], e.samples[1]
	uGrid := ruler{e.u(xAxis.Low), xAxis.Step() / e.width[0], xAxis.Points}
	vGrid := func(i int) ruler { return ruler{e.v(xAxis.At(i), yAxis.Low), yAxis.Step() / e.width[1], yAxis.Points} }
	var uSpan, vSpan interval // both hold zero, the mean
	for i, x := range xs {
		uSpan.include(e.u(x))
		vSpan.include(e.v(x, ys[i]))
	}
	left, right := vGrid(0), vGrid(uGrid.count-1)
	uNodes := lattice(uGrid.first, e.u(xAxis.High), uSpan, planeNodes)
	vNodes := lattice(min(left.first, right.first), max(left.at(left.count-1), right.at(right.count-1)), vSpan, planeNodes)

	masses, sums := make([]float64, uNodes.count*vNodes.count), make([]float64, xAxis.Points*yAxis.Points)
	uScratch, vScratch := make([]float64, max(uNodes.count, xAxis.Points)), make([]float64, max(vNodes.count, yAxis.Points))
	for k, x := range xs {
		u, v := e.u(x), e.v(x, ys[k])
		row, uFraction, uOK := uNodes.locate(u)
		column, vFraction, vOK := vNodes.locate(v)
		if !uOK || !vOK {
			from, heights := uGrid.bell(u, uScratch)
			for i, height := range heights {
				vGrid(from+i).spread(v, height, sums[(from+i)*yAxis.Points:], vScratch)
			}
			continue
		}
		var shares [4]float64
		shares[0], shares[1], shares[2], shares[3] = cubic(uFraction)
		a, b, c, d := cubic(vFraction)
		for i, s := range shares {
			near := masses[(row+i)*vNodes.count+column:][:4]
			near[0], near[1], near[2], near[3] = near[0]+s*a, near[1]+s*b, near[2]+s*c, near[3]+s*d
		}
	}

	profile := make([]float64, vNodes.count)
	for i := range uGrid.count {
		clear(profile)
		from, weights := uNodes.bell(uGrid.at(i), uScratch)
		for k, weight := range weights {
			floats.AddScaled(profile, weight, masses[(from+k)*vNodes.count:][:vNodes.count])
		}
		line := vGrid(i)
		for j := range line.count {
			sums[i*line.count+j] += vNodes.smooth(line.at(j), profile, vScratch)
		}
	}
	return sums
}
