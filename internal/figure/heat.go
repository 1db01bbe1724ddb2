package figure

import (
	"image"
	"image/color"
	"math"
	"sort"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Heat colours the cells of a grid, and puts a colour bar beside the panel. A cell that is NaN stays blank.
type Heat struct {
	// X and Y are the cells' centres, rising.
	X, Y []float64
	At   func(i, j int) float64
	Ramp Ramp
	// Low and High are the values at the ends of the ramp.
	Low, High float64
	Label     string
}

// Extent returns the least and the greatest finite value, or infinities if there is none.
func (h Heat) Extent() (low, high float64) {
	s := newScale(Axis{})
	for i := range h.X {
		for j := range h.Y {
			s.hold(h.At(i, j))
		}
	}
	return s.low, s.high
}

// edges returns the bounds of the cells with these centres.
func edges(centres []float64) []float64 {
	n := len(centres)
	switch n {
	case 0:
		return nil
	case 1:
		return []float64{centres[0] - 0.5, centres[0] + 0.5}
	}
	bounds := make([]float64, n+1)
	for i := 1; i < n; i++ {
		bounds[i] = centres[i-1]/2 + centres[i]/2
	}
	bounds[0], bounds[n] = 2*centres[0]-bounds[1], 2*centres[n-1]-bounds[n-1]
	return bounds
}

func (h Heat) cover(x, y *scale) {
	for s, centres := range map[*scale][]float64{x: h.X, y: h.Y} {
		s.hold(centres...)
		whole := s.whole
		s.hold(edges(centres)...)
		s.flush, s.whole = true, whole
	}
}

// cellsUnder returns, for each of count dots along an axis, the cells from..to-1 that it shows.
func cellsUnder(s *scale, centres []float64, count int) [][2]int {
	bounds, spans := edges(centres), make([][2]int, count)
	for dot := range spans {
		value := func(offset float64) float64 { return s.value((float64(dot) + offset) / float64(count)) }
		from, to := sort.SearchFloat64s(centres, value(0)), sort.SearchFloat64s(centres, value(1))
		if next := sort.SearchFloat64s(bounds, value(0.5)); from == to && 0 < next && next < len(bounds) {
			from, to = next-1, next
		}
		spans[dot] = [2]int{from, to}
	}
	return spans
}

const shades = 255

// draw averages the cells that share a dot.
func (h Heat) draw(a area) {
	width, height := a.dots()
	picture := image.NewPaletted(image.Rect(0, 0, width, height), append(h.Ramp.palette(shades), color.Transparent))
	columns, lines, values := cellsUnder(a.x, h.X, width), cellsUnder(a.y, h.Y, height), h.scale()
	for y, rows := range lines {
		line := picture.Pix[(height-1-y)*width:][:width]
		if y > 0 && rows == lines[y-1] {
			copy(line, picture.Pix[(height-y)*width:])
			continue
		}
		for x, cells := range columns {
			sum := 0.0
			for i := cells[0]; i < cells[1]; i++ {
				for j := rows[0]; j < rows[1]; j++ {
					sum += h.At(i, j)
				}
			}
			shade := uint8(shades)
			if fraction := values.fraction(sum / float64((cells[1]-cells[0])*(rows[1]-rows[0]))); finite(fraction) {
				shade = uint8(math.Round(min(max(fraction, 0), 1) * (shades - 1)))
			}
			line[x] = shade
		}
	}
	a.DrawImage(a.Rectangle, picture)
}

func (h Heat) scale() *scale {
	s := newScale(Axis{})
	s.hold(h.Low, h.High)
	s.flush, s.whole = true, false
	s.settle()
	return s
}

// A colourBar stands to the right of a panel.
type colourBar struct {
	ramp      Ramp
	label     string
	ticks     []plot.Tick
	tickWidth vg.Length
}

const barGap, barWidth = vg.Length(6), vg.Length(7)

func newColourBar(heat Heat, height vg.Length) *colourBar {
	bar := &colourBar{ramp: heat.Ramp, label: fit(heat.Label, labelText, height), ticks: heat.scale().ticks(int(height / tickSpacing))}
	for _, tick := range bar.ticks {
		bar.tickWidth = max(bar.tickWidth, tickText.Width(tick.Label))
	}
	return bar
}

func (b *colourBar) width() vg.Length { return barGap + barWidth + 4 + b.tickWidth + lineHeight + 2 }

func (b *colourBar) draw(data draw.Canvas) {
	bar := draw.Crop(data, data.Size().X+barGap, barGap+barWidth, 0, 0)
	unit := &scale{high: 1}
	levels := make([]float64, shades)
	for i := range levels {
		levels[i] = (float64(i) + 0.5) / shades
	}
	Heat{X: []float64{0.5}, Y: levels, At: func(_, j int) float64 { return levels[j] }, Ramp: b.ramp, High: 1}.draw(area{bar, unit, unit})
	for _, tick := range b.ticks {
		y := bar.Y(tick.Value)
		bar.StrokeLine2(rule, bar.Max.X, y, bar.Max.X+2, y)
		bar.FillText(tickText, vg.Point{X: bar.Max.X + 4, Y: y + 1}, tick.Label)
	}
	bar.FillText(uprightText, vg.Point{X: data.Max.X + b.width() - 2, Y: bar.Center().Y}, b.label)
}
