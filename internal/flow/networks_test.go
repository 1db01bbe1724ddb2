package flow

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/parallel"
)

// A specimen is a network with random weights, a random state and a random step length.
type specimen struct {
	*Model
	t   *rapid.T
	x   []float64
	tau float64
}

func drawNetwork(t *rapid.T, kinds ...string) *Network {
	return &Network{
		Kind: rapid.SampledFrom(kinds).Draw(t, "kind"), Layers: rapid.IntRange(1, 4).Draw(t, "layers"),
		Sublayers: rapid.IntRange(1, 3).Draw(t, "sublayers"), Width: rapid.IntRange(1, 9).Draw(t, "width"),
	}
}

func drawSpecimen(t *rapid.T, s Structure, dimension int) specimen {
	s.Pixels = dimension
	s.complete()
	if err := s.check(); err != nil {
		t.Fatal(err)
	}
	rng := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	sp := specimen{newModel(s, rng, 1), t, make([]float64, dimension), 0.25 + rng.Float64()}
	for i := range sp.Trained() {
		sp.Trained()[i] = 0.6*rng.Float64() - 0.3
	}
	for i := range sp.x {
		sp.x[i] = rng.NormFloat64()
	}
	return sp
}

func drawSympNet(t *rapid.T) specimen {
	n := drawNetwork(t, Gradient, LinearActivation, Extended)
	n.Latent = 2 * rapid.IntRange(1, 3).Draw(t, "pairs")
	dimension := n.Latent
	if n.Kind == Extended {
		dimension += rapid.IntRange(1, 3).Draw(t, "constants")
	}
	return drawSpecimen(t, Structure{Symplectic: n}, dimension)
}

func drawInvertible(t *rapid.T, kinds ...string) specimen {
	n, dimension := drawNetwork(t, kinds...), rapid.IntRange(2, 6).Draw(t, "dimension")
	n.Split = rapid.IntRange(1, dimension-1).Draw(t, "split")
	return drawSpecimen(t, Structure{Transform: n}, dimension)
}

func (s specimen) at(x []float64, f rowFunction) []float64 {
	pool := parallel.NewPool(func() int { return 1 })
	y, err := mapRows(s.t.Context(), pool, s.Weights.Values, f, formats.Vectors{Width: len(x), Data: x}, []float64{s.tau})
	if err != nil {
		s.t.Fatal(err)
	}
	return y.Data
}

// jacobian is exact to rounding, which finite differences are not.
func (s specimen) jacobian() *mat.Dense {
	return mat.NewDense(len(s.x), len(s.x), s.at(s.x, func(x, tau *graph.Node) *graph.Node {
		var rows []*graph.Node
		for _, y := range s.stepper.advance(x, tau).Elements() {
			rows = append(rows, graph.Grad(y, x)[0])
		}
		return graph.Join(rows...)
	}))
}

func TestSympNetsAreSymplectic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSympNet(t)
		n := s.Symplectic.Latent
		form := mat.NewDense(n, n, nil)
		for i := range n / 2 {
			form.Set(i, n/2+i, 1)
			form.Set(n/2+i, i, -1)
		}
		var pulled mat.Dense
		d := s.jacobian().Slice(0, n, 0, n)
		pulled.Product(d.T(), form, d)
		if size := mat.Norm(d, 2); !mat.EqualApprox(&pulled, form, 1e-14*size*size) {
			t.Fatalf("DᵀJD is\n%v", mat.Formatted(&pulled))
		}
		if y := s.at(s.x, s.stepper.advance); !floats.Equal(y[n:], s.x[n:]) || floats.Equal(y[:n], s.x[:n]) {
			t.Fatalf("%v went to %v: the first %d should move, and no others", s.x, y, n)
		}
	})
}

func TestVolumePreservingNetworksHaveDeterminantOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		if det := mat.Det(drawInvertible(t, VP).jacobian()); math.Abs(det-1) > 1e-13 {
			t.Fatalf("the determinant is %v", det)
		}
	})
}

func TestInversesInvert(t *testing.T) {
	check := func(s specimen) {
		there := s.at(s.x, s.stepper.advance)
		if back := s.at(there, s.stepper.retreat); !floats.EqualApprox(back, s.x, 1e-12) {
			s.t.Fatalf("%v came back as %v", s.x, back)
		}
		s.tau = 0
		if same := s.at(s.x, s.stepper.advance); !floats.Equal(same, s.x) {
			s.t.Fatalf("a step of length 0 took %v to %v", s.x, same)
		}
	}
	rapid.Check(t, func(t *rapid.T) { check(drawSympNet(t)) })
	rapid.Check(t, func(t *rapid.T) { check(drawInvertible(t, VP, NVP)) })
}

func TestTheJacobianOfTheseTestsIsRight(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSpecimen(t, Structure{Transform: drawNetwork(t, NVP)}, 2)
		numeric := mat.NewDense(2, 2, nil)
		fd.Jacobian(numeric, func(y, x []float64) { copy(y, s.at(x, s.stepper.advance)) }, s.x, &fd.JacobianSettings{Formula: fd.Central})
		if !mat.EqualApprox(numeric, s.jacobian(), 1e-6) {
			t.Fatalf("finite differences give\n%v", mat.Formatted(numeric))
		}
	})
}

func TestThePapersNetworksHaveItsNumbersOfWeights(t *testing.T) {
	for want, s := range map[int]Structure{
		816:    {Columns: Columns{Pixels: 2}, Transform: &Network{NVP, 3, 2, 30, 1, 0}, Symplectic: &Network{Gradient, 3, 0, 30, 0, 2}},
		1090:   {Columns: Columns{Pixels: 3}, Transform: &Network{NVP, 3, 2, 30, 2, 0}, Symplectic: &Network{Extended, 3, 0, 30, 0, 2}},
		30020:  {Columns: Columns{Pixels: 4}, Transform: &Network{VP, 10, 3, 50, 2, 0}, Symplectic: &Network{Gradient, 10, 0, 50, 0, 4}},
		46720:  {Columns: Columns{Pixels: 40}, Transform: &Network{NVP, 3, 2, 100, 20, 0}, Symplectic: &Network{Gradient, 10, 0, 100, 0, 40}},
		505316: {Columns: Columns{Pixels: 5000}, Transform: &Network{Autoencoder, 2, 0, 50, 0, 2}, Symplectic: &Network{LinearActivation, 3, 2, 0, 0, 2}},
	} {
		if got := len(newModel(s, rand.New(rand.NewPCG(1, 1)), 1).Trained()); got != want {
			t.Errorf("%+v and %+v have %d weights, want %d", s.Transform, s.Symplectic, got, want)
		}
	}
}
