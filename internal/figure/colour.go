package figure

import (
	"image/color"
	"math"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

var (
	paper = rgb(0xffffff)
	ink   = rgb(0x222222)
	rule  = draw.LineStyle{Color: ink, Width: 0.6}
)

// distinct is Okabe and Ito's palette, whose colours differ under the common kinds of colour blindness.
// Its yellow is left out, as too faint on white.
var distinct = []uint32{0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x000000}

func rgb(hex uint32) color.NRGBA {
	return color.NRGBA{R: uint8(hex >> 16), G: uint8(hex >> 8), B: uint8(hex), A: 0xff}
}

func faded(c color.NRGBA, opacity float64) color.NRGBA {
	c.A = uint8(math.Round(float64(c.A) * opacity))
	return c
}

// A Ramp colours the numbers from 0 to 1.
type Ramp []uint32

// The ramps. Each can be read without telling red from green.
var (
	// Sequential runs through samples of viridis.
	Sequential = Ramp{0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30, 0xfde725}
	// Diverging is for values of both signs. It runs through ColorBrewer's RdBu, from blue to red.
	Diverging = Ramp{0x053061, 0x2166ac, 0x4393c3, 0x92c5de, 0xd1e5f0, 0xf7f7f7, 0xfddbc7, 0xf4a582, 0xd6604d, 0xb2182b, 0x67001f}
	// Grey runs from black to white.
	Grey = Ramp{0x000000, 0xffffff}
)

func (r Ramp) at(fraction float64) color.NRGBA {
	place := fraction * float64(len(r)-1)
	i := min(int(place), len(r)-2)
	from, to := rgb(r[i]), rgb(r[i+1])
	mix := func(a, b uint8) uint8 {
		return uint8(math.Round(float64(a) + (place-float64(i))*(float64(b)-float64(a))))
	}
	return color.NRGBA{R: mix(from.R, to.R), G: mix(from.G, to.G), B: mix(from.B, to.B), A: 0xff}
}

func (r Ramp) palette(count int) color.Palette {
	colours := make(color.Palette, count)
	for i := range colours {
		colours[i] = r.at(float64(i) / float64(count-1))
	}
	return colours
}

// A Pen is how one set of data is drawn. Marks whose pen has a label are in the legend.
type Pen struct {
	Label  string
	colour color.NRGBA
	width  vg.Length
	dashes []vg.Length
}

// NewPen returns pen number i of count. If there are more than distinct colours, they run along a ramp.
func NewPen(label string, i, count int) Pen {
	if count > len(distinct) {
		return Pen{Label: label, colour: Sequential.at(0.9 * float64(i) / float64(count-1)), width: 0.9}
	}
	return Pen{Label: label, colour: rgb(distinct[i]), width: 1.2}
}

// PlainPen is for a curve that needs no key, beside others that do.
func PlainPen() Pen { return Pen{colour: ink, width: 0.9} }

// ReferencePen is broad and grey, so that it shows beneath a curve that matches it.
func ReferencePen(label string) Pen { return Pen{Label: label, colour: rgb(0xb4b4b4), width: 3} }

// Dashed returns the pen with the i-th dash pattern. Pattern 0 is solid.
func (p Pen) Dashed(i int) Pen {
	p.dashes = [][]vg.Length{nil, {3.5, 3.2}, {1.3, 2.3}}[i%3]
	return p
}

// Thin returns the pen for one of many curves.
func (p Pen) Thin() Pen {
	p.width, p.colour, p.dashes = p.width/2, faded(p.colour, 0.7), nil
	return p
}

func (p Pen) stroke() draw.LineStyle {
	return draw.LineStyle{Color: p.colour, Width: p.width, Dashes: p.dashes}
}
