package figure

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/plot/vg"
	"pgregory.net/rapid"
)

// A tick's label, read back as a number, must lie where the tick does.
func TestTicksSayWhereTheyAre(t *testing.T) {
	read := strings.NewReplacer("×10"+raise, "e", "10"+raise, "1e", "−", "-")
	rapid.Check(t, func(t *rapid.T) {
		s := newScale(Axis{Log: rapid.Bool().Draw(t, "log")})
		low := rapid.Float64Range(0.1, 10).Draw(t, "low") * math.Pow10(rapid.IntRange(-40, 40).Draw(t, "exponent"))
		span := low * math.Pow(10, rapid.Float64Range(-9, 12).Draw(t, "span"))
		if !s.Log && rapid.Bool().Draw(t, "negative") {
			low = -low
		}
		s.hold(low, low+span)
		s.settle()
		labelled := 0
		for _, tick := range s.ticks(rapid.IntRange(5, 20).Draw(t, "count")) {
			if tick.IsMinor() {
				continue
			}
			labelled++
			if x, err := strconv.ParseFloat(read.Replace(tick.Label), 64); err != nil || math.Abs(s.fraction(x)-tick.Value) > 1e-3 {
				t.Fatalf("%q is at %v, and belongs at %v (%v)", tick.Label, tick.Value, s.fraction(x), err)
			}
		}
		if labelled < 2 {
			t.Fatalf("%d labels from %v to %v", labelled, s.value(0), s.value(1))
		}
	})
}

func TestSimplifyKeepsSpikes(t *testing.T) {
	points := make([]vg.Point, 100_000)
	for i := range points {
		points[i] = vg.Point{X: vg.Length(i) / 400, Y: vg.Length(math.Sin(float64(i)))}
	}
	points[31_415].Y, points[27_182].Y = 90, -90
	wanted := []vg.Point{points[0], points[27_182], points[31_415], points[len(points)-1]}
	kept := simplify(points)
	if len(kept) > 1500 {
		t.Errorf("%d points are left", len(kept))
	}
	for _, point := range wanted {
		if !slices.Contains(kept, point) {
			t.Errorf("%v is lost", point)
		}
	}
}

// Each mark is put in the upper right of its axes, and must appear there and nowhere else.
func TestMarksLieWhereTheirDataDo(t *testing.T) {
	pen, spot := NewPen("", 1, 2), Curve{X: []float64{7, 9}, Y: []float64{7, 9}}
	many := Curve{X: slices.Repeat(spot.X, 500), Y: slices.Repeat(spot.Y, 500)}
	for name, mark := range map[string]Mark{
		"line": Line{pen, []Curve{spot}}, "points": Points{Pen: pen, Curve: spot}, "cloud": Points{Pen: pen, Curve: many},
		"whiskers": Whiskers{pen, spot.X, []float64{6, 8}, spot.Y},
		"arrows":   Arrows{Pen: pen, Curve: spot, U: spot.X, V: spot.Y, Full: 1},
		"heat": Heat{X: []float64{2.5, 7.5}, Y: []float64{2.5, 7.5}, High: 1, Ramp: Ramp{0xffffff, distinct[1]},
			At: func(i, j int) float64 { return float64(i * j) }},
	} {
		axis := Axis{Range: []float64{0, 10}}
		file, err := (&Figure{Panels: []*Panel{{X: axis, Y: axis, Bare: true, Marks: []Mark{mark}}}}).PNG()
		if err != nil {
			t.Fatal(err)
		}
		picture, err := png.Decode(bytes.NewReader(file))
		if err != nil {
			t.Fatal(err)
		}
		size := picture.Bounds().Size()
		if inked := inkedPart(picture); inked.Empty() || !inked.In(image.Rect(size.X/2-2, 0, size.X, size.Y/2+2)) {
			t.Errorf("%s covers %v of %v", name, inked, size)
		}
	}
}

func inkedPart(picture image.Image) (part image.Rectangle) {
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			if color.NRGBAModel.Convert(picture.At(x, y)) != paper {
				part = part.Union(image.Rect(x, y, x+1, y+1))
			}
		}
	}
	return part
}
