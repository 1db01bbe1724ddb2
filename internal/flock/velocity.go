package flock

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/driftline/driftline/formula"
)

// A Velocity is the network that stands for a flock's velocity at each place and time. It works in a frame
// that moves and shrinks with the flock, since a flock may contract tenfold.
type Velocity struct {
	Hidden []int `json:"hidden"`
	// The frame's time is (t - Origin) / Span, or t itself if Span is 0.
	Origin float64 `json:"origin"`
	Span   float64 `json:"span"`
	Frame  []Frame `json:"frame"` // for each coordinate
}

// A Frame gives a centre and the logarithm of a scale as polynomials in time, lowest power first. The
// zero Frame changes nothing.
type Frame struct {
	Centre   [2]float64 `json:"centre"` // a flock's centre moves at constant speed
	LogScale [3]float64 `json:"log_scale"`
}

// networkName is no identifier, so it cannot clash with a network in the alignment.
const networkName = "(velocity)"

func (v *Velocity) span() float64 { return cmp.Or(v.Span, 1) }

// Follow returns the frame that fits a coordinate's centres and scales at some times.
func (v *Velocity) Follow(times, centres, scales []float64) (f Frame) {
	powers, logs := mat.NewDense(len(times), min(len(times), len(f.LogScale)), nil), make([]float64, len(times))
	powers.Apply(func(s, power int, _ float64) float64 { return math.Pow((times[s]-v.Origin)/v.span(), float64(power)) }, powers)
	for s, scale := range scales {
		logs[s] = math.Log(scale)
	}
	f.Centre[0], f.LogScale[0] = centres[0], logs[0]
	var fitted mat.VecDense
	if len(times) > 1 && fitted.SolveVec(powers, mat.NewVecDense(len(logs), logs)) == nil {
		copy(f.LogScale[:], fitted.RawVector().Data)
		f.Centre[0], f.Centre[1] = stat.LinearRegression(mat.Col(nil, 1, powers), centres, nil, false)
	}
	return f
}

// AddTo gives a flock the drift and the network that move its members one by one.
func (v *Velocity) AddTo(system *formula.System) {
	dim := len(system.State)
	args := make([]*formula.Expr, dim, dim+1)
	for i, name := range system.State {
		offset := formula.Apply(formula.Sub, &formula.Expr{Op: formula.Variable, Name: name}, v.polynomial(v.Frame[i].Centre[:]))
		args[i] = formula.Apply(formula.Div, offset, v.scale(i))
	}
	args = append(args, v.polynomial([]float64{0, 1}))
	for i, f := range v.Frame {
		relative := formula.Apply(formula.Mul, v.scale(i), &formula.Expr{Op: formula.Output, Name: networkName, Index: i, Args: args})
		system.Drift = append(system.Drift, formula.Apply(formula.Add, relative, formula.Constant(f.Centre[1]/v.span())))
	}
	system.Networks = append(slices.Clip(system.Networks), formula.Network{Name: networkName, Inputs: dim + 1, Hidden: v.Hidden, Outputs: dim, Activation: "tanh"})
}

func (v *Velocity) scale(i int) *formula.Expr {
	return formula.Apply(formula.Exp, v.polynomial(v.Frame[i].LogScale[:]))
}

func (v *Velocity) polynomial(coefficients []float64) *formula.Expr {
	since := formula.Apply(formula.Sub, &formula.Expr{Op: formula.Variable, Name: formula.Time}, formula.Constant(v.Origin))
	time, sum := formula.Apply(formula.Div, since, formula.Constant(v.span())), formula.Constant(0)
	for _, c := range slices.Backward(coefficients) {
		sum = formula.Apply(formula.Add, formula.Apply(formula.Mul, sum, time), formula.Constant(c))
	}
	return sum
}

// VelocityNames returns the names of the columns that hold the coordinates' velocities.
func VelocityNames(state []string) (names []string) {
	for _, name := range state {
		names = append(names, "velocity_"+name)
	}
	return names
}
