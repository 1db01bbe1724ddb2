// Package density estimates densities in one or two dimensions with a Gaussian kernel, defined as in
// SciPy's gaussian_kde: the kernel's covariance is the sample covariance times a factor squared.
package density

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Scott returns the bandwidth factor of Scott's rule.
func Scott(samples, dimension int) float64 {
	return math.Pow(float64(samples), -1/float64(dimension+4))
}

// Silverman returns the bandwidth factor of Silverman's rule.
func Silverman(samples, dimension int) float64 {
	return math.Pow(float64(samples*(dimension+2))/4, -1/float64(dimension+4))
}

// An Axis is Points evenly spaced values from Low to High, both included.
type Axis struct {
	Low, High float64
	Points    int
}

// Step returns the spacing.
func (a Axis) Step() float64 { return (a.High - a.Low) / float64(a.Points-1) }

// At returns the value at a position.
func (a Axis) At(i int) float64 {
	if i == a.Points-1 {
		return a.High
	}
	return a.Low + float64(i)*a.Step()
}

// An Estimate is the density of some samples. It works in the coordinates
//
//	u = (x - mean[0]) / width[0],  v = (y - mean[1] - slope (x - mean[0])) / width[1],
//
// in which the kernel is a product of two standard normal densities.
type Estimate struct {
	samples [][]float64
	mean    [2]float64
	width   [2]float64
	slope   float64
}

// ErrSingular says that samples have no density.
var ErrSingular = errors.New("the samples lie at one point or on one line, so they have no density")

// New returns the estimate for one or two columns of finite samples.
func New(samples [][]float64, factor float64) (*Estimate, error) {
	e := &Estimate{samples: samples}
	var variance [2]float64
	for i, column := range samples {
		e.mean[i], variance[i] = stat.MeanVariance(column, nil)
		if !slices.ContainsFunc(column, func(value float64) bool { return value != column[0] }) {
			return nil, ErrSingular
		}
	}
	if len(samples) == 2 {
		covariance := stat.Covariance(samples[0], samples[1], nil)
		e.slope = covariance / variance[0]
		left := variance[1] - e.slope*covariance
		if left <= 1e-13*variance[1] {
			return nil, ErrSingular
		}
		variance[1] = left
	}
	for i := range samples {
		e.width[i] = factor * math.Sqrt(variance[i])
		if !(e.width[i] > 0 && e.width[i] <= math.MaxFloat64) {
			return nil, errors.New("the spread of the samples is beyond the range of float64")
		}
	}
	return e, nil
}

// Extent returns the interval of one coordinate that holds nearly all of the density. It leaves out
// the farthest outliers, which would stretch a grid until it missed the bulk.
func (e *Estimate) Extent(coordinate int) (low, high float64) {
	const looked, tail, widths = 1 << 13, 5e-4, 3
	column := e.samples[coordinate]
	some := make([]float64, min(len(column), looked))
	for i := range some {
		some[i] = column[i*len(column)/len(some)]
	}
	slices.Sort(some)
	width := e.width[0]
	if coordinate == 1 {
		width = math.Hypot(e.width[1], e.slope*e.width[0])
	}
	skipped := int(tail * float64(len(some)))
	return some[skipped] - widths*width, some[len(some)-1-skipped] + widths*width
}

// OnGrid returns the density on a grid with one axis for each coordinate. The last varies fastest.
//
// Samples are first gathered on a lattice that is fine beside the kernel, whatever the grid is, so
// the cost is one pass over them. Those that the lattice cannot span are added one by one.
func (e *Estimate) OnGrid(axes []Axis) []float64 {
	var sums []float64
	if len(axes) == 1 {
		sums = e.onLine(axes[0])
	} else {
		sums = e.onPlane(axes[0], axes[1])
	}
	volume := float64(len(e.samples[0]))
	for i := range axes {
		volume *= math.Sqrt(2*math.Pi) * e.width[i]
	}
	for i, sum := range sums {
		sums[i] = max(sum, 0) / volume // cubic weights can undershoot where the kernel is cut off
	}
	return sums
}

func (e *Estimate) u(x float64) float64 { return (x - e.mean[0]) / e.width[0] }

func (e *Estimate) v(x, y float64) float64 {
	return (y - e.mean[1] - e.slope*(x-e.mean[0])) / e.width[1]
}
