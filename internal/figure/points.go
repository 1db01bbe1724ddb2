package figure

import (
	"image"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Points are dots, which shrink and fade as they grow in number.
type Points struct {
	Pen
	Curve
	// Minor makes them smaller and fainter, to stand behind others.
	Minor bool
}

func (p Points) cover(x, y *scale) {
	x.hold(p.X...)
	y.hold(p.Y...)
}

func (p Points) draw(a area) {
	const mostGlyphs = 300
	count := float64(len(p.X))
	style := draw.GlyphStyle{Color: p.colour, Shape: draw.CircleGlyph{}, Radius: vg.Length(min(max(5*math.Pow(count, -0.25), 0.5), 2.2)) + p.width/4}
	if p.Minor {
		style.Color, style.Radius = faded(p.colour, 0.4), min(style.Radius, 1.4)
	}
	if len(p.X) > mostGlyphs {
		a.drawCloud([]Curve{p.Curve}, faded(p.colour, min(max(20/math.Sqrt(count), 0.06), 0.7)), style.Radius*0.7)
		return
	}
	for i, x := range p.X {
		if point, placed := a.at(x, p.Y[i]); placed {
			a.DrawGlyph(style, point)
		}
	}
}

// dots returns the size of an image that covers the area at the resolution of a PNG.
func (a area) dots() (width, height int) {
	return max(int(a.Size().X.Dots(resolution)), 1), max(int(a.Size().Y.Dots(resolution)), 1)
}

// drawCloud draws any number of points as one image.
func (a area) drawCloud(curves []Curve, colour color.NRGBA, radius vg.Length) {
	width, height := a.dots()
	counts := make([]float32, width*height)
	for _, curve := range curves {
		for i, x := range curve.X {
			if u, v := a.x.fraction(x), 1-a.y.fraction(curve.Y[i]); 0 <= u && u <= 1 && 0 <= v && v <= 1 {
				counts[min(int(v*float64(height)), height-1)*width+min(int(u*float64(width)), width-1)]++
			}
		}
	}
	const levels = 16 // of opacity; more would only make the file larger
	palette := make(color.Palette, levels)
	for i := range palette {
		palette[i] = color.NRGBA{R: colour.R, G: colour.G, B: colour.B, A: uint8(i * 0xff / (levels - 1))}
	}
	picture, transparency := image.NewPaletted(image.Rect(0, 0, width, height), palette), 1-min(float64(colour.A)/0xff, 0.95)
	for i, layers := range spread(counts, width, radius.Dots(resolution)) {
		if layers > 0 {
			picture.Pix[i] = uint8(math.Round((levels - 1) * (1 - math.Pow(transparency, float64(layers)))))
		}
	}
	a.DrawImage(a.Rectangle, picture)
}

// spread turns each count of an image into a disc with a soft edge.
func spread(counts []float32, width int, radius float64) []float32 {
	spread, height, reach := make([]float32, len(counts)), len(counts)/width, int(radius+0.5)
	for dy := -reach; dy <= reach; dy++ {
		for dx := -reach; dx <= reach; dx++ {
			share := float32(min(radius+0.5-math.Hypot(float64(dx), float64(dy)), 1))
			for y := max(-dy, 0); share > 0 && y < min(height-dy, height); y++ {
				for x := max(-dx, 0); x < min(width-dx, width); x++ {
					spread[(y+dy)*width+x+dx] += share * counts[y*width+x]
				}
			}
		}
	}
	return spread
}

// Arrows show the vectors (U, V) at the points nearest to a coarse grid. An arrow's length grows as the
// square root of its vector's, up to the grid's step.
type Arrows struct {
	Pen
	Curve
	U, V []float64
	// Full is the length of vector that gets the longest arrow.
	Full float64
}

func (w Arrows) cover(x, y *scale) {
	x.hold(w.X...)
	y.hold(w.Y...)
}

const arrowsAcross = 14

func (w Arrows) draw(a area) {
	style := draw.LineStyle{Color: w.colour, Width: w.width * 0.6}
	longest := min(a.Size().X, a.Size().Y) / arrowsAcross * 0.95
	for _, row := range w.nearestToGrid(a) {
		u, v := w.U[row], w.V[row]
		heading := vg.Point{X: vg.Length(u/(a.x.high-a.x.low)) * a.Size().X, Y: vg.Length(v/(a.y.high-a.y.low)) * a.Size().Y}
		length := longest * vg.Length(math.Sqrt(min(math.Hypot(u, v)/w.Full, 1)))
		half := heading.Scale(length / 2 / vg.Length(math.Hypot(float64(heading.X), float64(heading.Y))))
		if !finite(float64(half.X + half.Y)) {
			continue
		}
		centre, _ := a.at(w.X[row], w.Y[row])
		tip, neck, barb := centre.Add(half), centre.Add(half.Scale(0.35)), vg.Point{X: -half.Y, Y: half.X}.Scale(0.3)
		a.StrokeLines(style, []vg.Point{centre.Sub(half), tip}, []vg.Point{neck.Add(barb), tip, neck.Sub(barb)})
	}
}

func (w Arrows) nearestToGrid(a area) []int {
	rows := slices.Repeat([]int{-1}, arrowsAcross*arrowsAcross)
	distances := slices.Repeat([]float64{0.4}, len(rows))
	for row, x := range w.X {
		i, u := math.Modf(a.x.fraction(x) * arrowsAcross)
		j, v := math.Modf(a.y.fraction(w.Y[row]) * arrowsAcross)
		if min(i, j, u, v) >= 0 && max(i, j) < arrowsAcross {
			if cell, distance := int(i)*arrowsAcross+int(j), math.Hypot(u-0.5, v-0.5); distance < distances[cell] {
				rows[cell], distances[cell] = row, distance
			}
		}
	}
	return slices.DeleteFunc(rows, func(row int) bool { return row < 0 })
}
