package flow

import (
	"cmp"
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/driftline/driftline/formats"
)

// A Mistake is a setting that does not suit the data.
type Mistake struct{ Attribute, Summary, Remedy string }

func (m Mistake) Error() string { return m.Attribute + ": " + m.Summary + ". " + m.Remedy }

// The limits on a model's size.
const (
	mostWeights = 1e8
	mostLayers  = 100
)

const autoencoderWidth = 50

// choose picks the networks of a PNN. One periodic path needs only one pair (p, q), by the paper's
// Theorem 4, and more would leave the directions off the path free to grow.
func (p *Problem) choose(s *Structure, f *frame, states formats.Vectors) {
	const widest = 128 // of the data that are searched for a period before they are reduced
	periodic := false
	if p.carry && s.Width() > 1 && s.Width() <= widest {
		_, periodic = p.onlyPath(f.standardize(states), s.Clock).frequency()
	}
	if periodic || s.Pixels > 0 {
		s.Transform, s.Symplectic = &Network{Kind: Autoencoder, Width: min(states.Len()/2, autoencoderWidth)}, &Network{Kind: LinearActivation}
		return
	}
	s.Transform, s.Symplectic = &Network{Kind: NVP}, &Network{Kind: Extended}
	if s.Width()%2 == 1 && s.Width() <= widest && s.Components == 0 {
		if f.directions = p.planesOfRotation(f.standardize(states)); f.directions != nil {
			s.Components = s.Width()
		}
	}
}

// planesOfRotation returns axes whose first two span the plane in which the paths sweep the most area,
// and so on. The last are then the best guess at the coordinates that stay constant.
func (p *Problem) planesOfRotation(states formats.Vectors) *mat.Dense {
	swept := mat.NewDense(states.Width, states.Width, nil)
	p.eachPair(func(from, to int) {
		x, y := mat.NewVecDense(states.Width, states.Row(from)), mat.NewVecDense(states.Width, states.Row(to))
		swept.RankOne(swept, 1, x, y)
		swept.RankOne(swept, -1, y, x)
	})
	var svd mat.SVD
	if !svd.Factorize(swept, mat.SVDFullU) {
		return nil
	}
	axes := &mat.Dense{}
	svd.UTo(axes)
	return axes
}

// complete fills in the sizes that are 0.
func (s *Structure) complete() {
	dimension := s.Dimension()
	if s.Transform != nil {
		t := *s.Transform
		if t.Kind == Autoencoder {
			t.Layers, t.Width = cmp.Or(t.Layers, 2), cmp.Or(t.Width, autoencoderWidth)
			if s.Symplectic != nil {
				t.Latent = cmp.Or(t.Latent, s.Symplectic.Latent, 2)
			}
			dimension = t.Latent
		} else {
			t.Layers, t.Sublayers, t.Width = cmp.Or(t.Layers, 4), cmp.Or(t.Sublayers, 2), cmp.Or(t.Width, max(12, 2*dimension))
			t.Split = cmp.Or(t.Split, (dimension+1)/2)
		}
		s.Transform = &t
	}
	if s.Symplectic != nil {
		n := *s.Symplectic
		if n.Kind == LinearActivation {
			n.Layers, n.Sublayers = cmp.Or(n.Layers, 3), cmp.Or(n.Sublayers, 2)
		} else {
			n.Layers, n.Width = cmp.Or(n.Layers, 6), cmp.Or(n.Width, max(12, 2*dimension))
		}
		n.Latent = cmp.Or(n.Latent, dimension/2*2)
		s.Symplectic = &n
	}
}

// check returns a Mistake unless newModel can build the structure.
func (s Structure) check() error {
	dimension := s.Dimension()
	switch {
	case s.System != nil && (s.Transform != nil || s.Symplectic != nil || len(s.System.Drift) != dimension || s.Components != 0),
		s.System == nil && s.Transform == nil && s.Symplectic == nil:
		return Mistake{"system", "The model is not one ODE or one pair of networks", "Give either a system or networks."}
	case s.System != nil:
		return nil
	case dimension < 2:
		return Mistake{"data", "A flow network needs two coordinates or more", "Add a coordinate, such as the velocity, or fit a system instead."}
	case s.Components > s.Width() || float64(s.Components)*float64(s.Width()) > mostWeights:
		return Mistake{"components", "Too many components", fmt.Sprintf("Ask for at most %d.", min(s.Width(), mostWeights/s.Width()))}
	}
	if t := s.Transform; t != nil {
		if err := t.checkSize("transform", dimension); err != nil {
			return err
		}
		switch {
		case t.Kind == Autoencoder && s.Symplectic == nil:
			return Mistake{"transform", "An autoencoder alone has no dynamics", `Add a block such as symplectic "la" {}.`}
		case t.Kind == Autoencoder && (t.Latent < 2 || t.Latent > dimension):
			return Mistake{"transform.latent", fmt.Sprintf("%d latent coordinates for states of %d", t.Latent, dimension), fmt.Sprintf("Choose from 2 to %d.", dimension)}
		case t.Kind == Autoencoder:
			dimension = t.Latent
		case t.Split < 1 || t.Split >= dimension:
			return Mistake{"transform.split", fmt.Sprintf("%d coordinates cannot be split after %d", dimension, t.Split), fmt.Sprintf("Choose from 1 to %d.", dimension-1)}
		}
	}
	switch n := s.Symplectic; {
	case n == nil:
		return nil
	case n.Latent < 2 || n.Latent%2 == 1 || n.Latent > dimension:
		return Mistake{"symplectic.latent", fmt.Sprintf("%d of %d coordinates cannot be pairs (p, q)", n.Latent, dimension), fmt.Sprintf("Choose an even number from 2 to %d.", dimension)}
	case n.Kind != Extended && n.Latent != dimension:
		return Mistake{
			"symplectic", fmt.Sprintf("This network moves pairs (p, q) only, and there are %d coordinates for %d pairs", dimension, n.Latent/2),
			`Use symplectic "e", which keeps the others constant.`,
		}
	}
	return s.Symplectic.checkSize("symplectic", dimension)
}

func (n Network) checkSize(block string, dimension int) error {
	layers, sublayers, width, d := float64(n.Layers), float64(n.Sublayers), float64(n.Width), float64(dimension)
	weights, least := 0.0, n.Layers
	switch block + " " + n.Kind {
	case "transform " + NVP, "transform " + VP:
		weights, least = 2*layers*(width*d+max(sublayers-2, 0)*width*width), min(least, n.Sublayers, n.Width)
		if n.Sublayers == 1 {
			weights = layers * d * d
		}
	case "transform " + Autoencoder:
		weights, least = 2*(max(width, float64(n.Latent))*d+layers*width*width), min(least, n.Width)
	case "symplectic " + Gradient, "symplectic " + Extended:
		weights, least = layers*width*(d+2), min(least, n.Width)
	case "symplectic " + LinearActivation:
		weights, least = layers*sublayers*d*d/4, min(least, n.Sublayers)
	default:
		return Mistake{block, fmt.Sprintf("There is no kind %q", n.Kind), "Upgrade Driftline."}
	}
	if least < 1 || max(n.Layers, n.Sublayers) > mostLayers || weights > mostWeights {
		return Mistake{block, fmt.Sprintf("A network of about %.2g weights in %d layers", weights, n.Layers), fmt.Sprintf(
			"The limits are %.0e weights and %d layers. Make it smaller, or reduce the data with components.", mostWeights, mostLayers)}
	}
	return nil
}
