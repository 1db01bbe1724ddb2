package formula

import "slices"

// The variables that a system has besides its coordinates.
const (
	Time     = "t"
	Distance = "r" // between two members of a flock; only in Alignment
)

// A System is the equation dX = Drift dt + Diffusion dNoise, or a flock. It is immutable.
type System struct {
	State    []string
	Unknowns []Unknown // sorted by name, and then by index
	Networks []Network // sorted by name

	// Drift has a formula for each coordinate, also where the block gave a Hamiltonian. It is nil for a flock.
	Drift []*Expr
	// Diffusion holds the entries that are not zero, row by row, of a matrix with NoiseDimension
	// columns. It is nil for an ODE.
	Diffusion      []Entry
	NoiseDimension int
	Noise          Noise

	// Alignment is a flock's influence function, and nil for any other system.
	Alignment *Expr
}

// An Unknown is a number to learn. Low < Start < High, and a bound that is absent is infinite.
type Unknown struct {
	Name             string
	Start, Low, High float64
}

// A Network is an unknown function.
type Network struct {
	Name       string
	Inputs     int
	Hidden     []int
	Outputs    int
	Activation string // one of Activations
}

// Activations lists the activation functions of a Network, the default first.
var Activations = []string{"silu", "tanh", "sigmoid", "softplus", "relu", "leaky_relu", "sin"}

// An Entry is one element of a sparse matrix.
type Entry struct {
	Row, Column int
	Value       *Expr
}

// Noise is Brownian motion if Alpha is 0, and else symmetric Alpha-stable motion whose draws are
// clipped to [-Clip, Clip] unless Clip is 0.
type Noise struct{ Alpha, Clip float64 }

// Formulas returns the drift, then the diffusion's entries, then the alignment.
func (s *System) Formulas() []*Expr {
	formulas := slices.Clone(s.Drift)
	for _, entry := range s.Diffusion {
		formulas = append(formulas, entry.Value)
	}
	if s.Alignment != nil {
		formulas = append(formulas, s.Alignment)
	}
	return formulas
}
