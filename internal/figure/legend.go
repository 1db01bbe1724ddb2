package figure

import (
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A key is one entry of the legend.
type key struct {
	Pen
	dot bool
}

const (
	swatchWidth = vg.Length(16)
	keyGap      = vg.Length(12)
)

// keysOf lists each label once. Of very many it keeps an even selection, which shows the run of their ramp.
func keysOf(panels []*Panel) []key {
	const most = 24
	var keys []key
	for _, panel := range panels {
		for _, mark := range panel.Marks {
			var k key
			switch mark := mark.(type) {
			case Line:
				k.Pen = mark.Pen
			case Arrows:
				k.Pen = mark.Dashed(0)
			case Points:
				k = key{mark.Pen, true}
			}
			if k.Label != "" && !slices.ContainsFunc(keys, func(other key) bool { return other.Label == k.Label }) {
				keys = append(keys, k)
			}
		}
	}
	if len(keys) > most {
		return Evenly(keys, most/3)
	}
	return keys
}

// Evenly returns at most count items at even steps, among them the first and the last.
func Evenly[T any](items []T, count int) []T {
	if len(items) <= count {
		return items
	}
	chosen := make([]T, count)
	for i := range chosen {
		chosen[i] = items[(i*(len(items)-1)+(count-1)/2)/max(count-1, 1)]
	}
	return chosen
}

func widthOf(keys []key) vg.Length {
	width := -keyGap
	for _, k := range keys {
		width += swatchWidth + 4 + keyText.Width(k.Label) + keyGap
	}
	return width
}

func wrapKeys(keys []key, width vg.Length) (rows [][]key) {
	for _, k := range keys {
		k.Label = fit(k.Label, keyText, width-swatchWidth-4)
		if last := len(rows) - 1; last >= 0 && widthOf(rows[last])+keyGap+widthOf([]key{k}) <= width {
			rows[last] = append(rows[last], k)
		} else {
			rows = append(rows, []key{k})
		}
	}
	return rows
}

func drawKeys(canvas draw.Canvas, keys []key, centre vg.Point) {
	at := vg.Point{X: centre.X - widthOf(keys)/2, Y: centre.Y}
	for _, k := range keys {
		if k.colour.A = 0xff; k.dot {
			canvas.DrawGlyphNoClip(draw.GlyphStyle{Color: k.colour, Radius: 2.6, Shape: draw.CircleGlyph{}}, at.Add(vg.Point{X: swatchWidth - 3}))
		} else {
			k.width = max(k.width, 1.2)
			canvas.StrokeLine2(k.stroke(), at.X, at.Y, at.X+swatchWidth, at.Y)
		}
		canvas.FillText(keyText, at.Add(vg.Point{X: swatchWidth + 4, Y: 1.2}), k.Label)
		at.X += widthOf([]key{k}) + keyGap
	}
}
