package figure

import (
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A Curve is points to be joined. It breaks where one is not finite.
type Curve struct{ X, Y []float64 }

// A Line is curves in one pen.
type Line struct {
	Pen
	Curves []Curve
}

func (l Line) cover(x, y *scale) {
	for _, curve := range l.Curves {
		x.hold(curve.X...)
		y.hold(curve.Y...)
	}
}

// mostVertices bounds a Line. One that cannot be simplified to so few is so tangled that its points alone show it.
const mostVertices = 20_000

func (l Line) draw(a area) {
	var strokes [][]vg.Point
	vertices := 0
	for _, curve := range l.Curves {
		for _, run := range a.runs(curve) {
			run = simplify(run)
			strokes, vertices = append(strokes, run), vertices+len(run)
		}
	}
	if vertices > mostVertices {
		a.drawCloud(l.Curves, l.colour, l.width/2)
		return
	}
	for _, stroke := range strokes {
		if len(stroke) == 1 {
			a.DrawGlyph(draw.GlyphStyle{Color: l.colour, Radius: 1 + l.width/2, Shape: draw.CircleGlyph{}}, stroke[0])
		}
		// The time to rasterise one path grows as the square of its crossings of a row of dots.
		const longest = 64
		for from := 0; from < len(stroke)-1; from += longest {
			a.StrokeLines(l.stroke(), a.ClipLinesXY(stroke[from:min(from+longest+1, len(stroke))])...)
		}
	}
}

// runs returns the unbroken parts of a curve.
func (a area) runs(curve Curve) (runs [][]vg.Point) {
	points := make([]vg.Point, 0, len(curve.X))
	for i, x := range curve.X {
		point, placed := a.at(x, curve.Y[i])
		if placed {
			points = append(points, point)
		}
		if (!placed || i == len(curve.X)-1) && len(points) > 0 {
			runs, points = append(runs, points), points[len(points):]
		}
	}
	return runs
}

// grain is the finest detail that is kept, about one dot of a PNG.
const grain = vg.Length(0.35)

// simplify drops points in place. Of those in a row that share a strip one grain wide, it keeps the lowest
// and the highest, so no spike is lost. Then it drops those that lie along a straight line.
func simplify(points []vg.Point) []vg.Point {
	if len(points) < 3 {
		return points
	}
	kept, last := points[:1], points[len(points)-1]
	for from := 1; from < len(points)-1; {
		low, high, to := from, from, from+1
		for ; to < len(points)-1 && math.Abs(float64(points[to].X-points[from].X)) < float64(grain); to++ {
			if points[to].Y < points[low].Y {
				low = to
			} else if points[to].Y > points[high].Y {
				high = to
			}
		}
		first, second := points[min(low, high)], points[max(low, high)]
		if kept, from = append(kept, first), to; low != high {
			kept = append(kept, second)
		}
	}
	return straighten(append(kept, last))
}

// straighten drops a point, and at most a few in a row, if it is all but on the segment that replaces it.
func straighten(points []vg.Point) []vg.Point {
	const tolerance, longest = 0.02, 8
	kept, dropped := points[:1], 0
	for i := 1; i < len(points)-1; i++ {
		before := kept[len(kept)-1]
		chord, offset := points[i+1].Sub(before), points[i].Sub(before)
		along, across := chord.Dot(offset), chord.X*offset.Y-chord.Y*offset.X
		if square := chord.Dot(chord); dropped < longest && 0 < along && along < square && across*across < tolerance*tolerance*square {
			dropped++
		} else {
			kept, dropped = append(kept, points[i]), 0
		}
	}
	return append(kept, points[len(points)-1])
}

// A Band shades the space between two curves over rising X.
type Band struct {
	Pen
	X, Low, High []float64
}

func (b Band) cover(x, y *scale) {
	x.hold(b.X...)
	y.hold(b.Low...)
	y.hold(b.High...)
}

func (b Band) draw(a area) {
	lower := simplify(slices.Concat(a.runs(Curve{b.X, b.Low})...))
	upper := simplify(slices.Concat(a.runs(Curve{b.X, b.High})...))
	slices.Reverse(upper)
	if outline := slices.Concat(lower, upper); len(outline) > 2 {
		a.FillPolygon(faded(b.colour, 0.22), a.ClipPolygonXY(outline))
	}
}

// Whiskers are upright intervals with caps.
type Whiskers Band

func (w Whiskers) cover(x, y *scale) { Band(w).cover(x, y) }

func (w Whiskers) draw(a area) {
	style, reach := draw.LineStyle{Color: w.colour, Width: 0.9}, vg.Point{X: min(2.2, a.Size().X/vg.Length(4*len(w.X)))}
	for i, x := range w.X {
		high, placed := a.at(x, w.High[i])
		low, bounded := a.at(x, w.Low[i])
		if !bounded {
			low = vg.Point{X: high.X, Y: a.Min.Y - 1}
		}
		if placed && low != high {
			caps := [][]vg.Point{{low, high}, {low.Sub(reach), low.Add(reach)}, {high.Sub(reach), high.Add(reach)}}
			a.StrokeLines(style, a.ClipLinesXY(caps...)...)
		}
	}
}
