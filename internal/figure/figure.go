// Package figure draws a grid of panels as SVG, PNG and GIF, in one house style. The size of a picture
// is bounded whatever the size of its data, and the same figure always gives the same bytes.
package figure

import (
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A Figure is panels in rows, under one title and one legend.
type Figure struct {
	Title  string
	Panels []*Panel
	// Columns is the number of panels in a row. At 0 the figure chooses.
	Columns int
	// Notes go in small print at the foot.
	Notes []string
}

// A Panel is marks between two axes. Later marks cover earlier ones.
type Panel struct {
	Title string
	X, Y  Axis
	Marks []Mark
	// Aspect is the height over the width. At 0 it suits a graph.
	Aspect float64
	// Bare leaves out the axes, but for the label of Y, as for a frame of a movie.
	Bare bool
	// Ruled draws a faint line across at each labelled tick of Y.
	Ruled bool
}

// A Mark is a Line, Band, Whiskers, Points, Arrows or Heat.
type Mark interface {
	// cover widens the axes to hold the mark.
	cover(x, y *scale)
	draw(a area)
}

// Add appends marks.
func (p *Panel) Add(marks ...Mark) { p.Marks = append(p.Marks, marks...) }

// Note adds a note, unless the figure has it.
func (f *Figure) Note(text string) {
	if !slices.Contains(f.Notes, text) {
		f.Notes = append(f.Notes, text)
	}
}

// An area is a panel's data rectangle, with its scales.
type area struct {
	draw.Canvas
	x, y *scale
}

// at returns the place of a data point, or false if it has none.
func (a area) at(x, y float64) (vg.Point, bool) {
	u, v := a.x.fraction(x), a.y.fraction(y)
	return vg.Point{X: a.X(u), Y: a.Y(v)}, finite(u) && finite(v)
}

// A sheet is a figure that is laid out. All its data rectangles have one size, so that they line up.
type sheet struct {
	title         string
	notes         []string
	legend        [][]key
	cells         []cell
	columns       int
	data          vg.Point
	margins       margins
	width, height vg.Length
}

type margins struct{ left, right, bottom, top vg.Length }

// A cell is a panel that is laid out.
type cell struct {
	*Panel
	axes    *plot.Plot
	x, y    *scale
	margins margins
	bar     *colourBar
}

const (
	border     = vg.Length(6)
	gutter     = vg.Length(10)
	lineHeight = vg.Length(13)
)

func (f *Figure) layOut() *sheet {
	s := &sheet{title: f.Title, columns: f.Columns}
	if count := len(f.Panels); s.columns == 0 {
		rows := (count + 3) / 4
		s.columns = (count + rows - 1) / rows
	}
	s.data = dataSize(f.Panels[0], s.columns)
	for _, panel := range f.Panels {
		c := newCell(panel, s.data)
		m, own := &s.margins, c.margins
		if c.bar != nil {
			own.right = max(own.right, c.bar.width())
		}
		if panel.Title != "" {
			own.top = max(own.top, lineHeight)
		}
		m.left, m.right, m.bottom, m.top = max(m.left, own.left), max(m.right, own.right), max(m.bottom, own.bottom), max(m.top, own.top)
		s.cells = append(s.cells, c)
	}
	rows, step := (len(s.cells)+s.columns-1)/s.columns, s.step()
	s.width = max(vg.Length(s.columns)*step.X-gutter, titleText.Width(clean(f.Title))) + 2*border
	s.legend = wrapKeys(keysOf(f.Panels), s.width-2*border)
	s.notes = wrapWords(f.Notes, noteText, s.width-2*border)
	s.height = vg.Length(rows)*step.Y - gutter + s.head() + vg.Length(len(s.notes))*lineHeight + 2*border
	return s
}

func dataSize(first *Panel, columns int) vg.Point {
	width, aspect := []vg.Length{280, 200, 160, 135}[min(columns, 4)-1], 0.72
	if first.Aspect > 0 {
		aspect = min(max(first.Aspect, 0.1), 10)
		if first.Bare {
			width = 120
		}
		width = min(width, 230) / vg.Length(max(aspect, 1))
	}
	return vg.Point{X: width, Y: width * vg.Length(aspect)}
}

// step is the distance from one cell to the next.
func (s *sheet) step() vg.Point {
	return s.data.Add(vg.Point{X: s.margins.left + s.margins.right + gutter, Y: s.margins.bottom + s.margins.top + gutter})
}

// head is the height of the title and the legend.
func (s *sheet) head() (height vg.Length) {
	if s.title != "" {
		height += lineHeight + 5
	}
	if len(s.legend) > 0 {
		height += vg.Length(len(s.legend))*lineHeight + 4
	}
	return height
}

func newCell(panel *Panel, data vg.Point) cell {
	c := cell{Panel: panel, x: newScale(panel.X), y: newScale(panel.Y)}
	for _, mark := range panel.Marks {
		mark.cover(c.x, c.y)
		if heat, ok := mark.(Heat); ok && !panel.Bare {
			c.bar = newColourBar(heat, data.Y)
		}
	}
	c.x.settle()
	c.y.settle()
	if !panel.Bare {
		c.axes = plot.New()
		c.axes.BackgroundColor = nil
		c.x.style(&c.axes.X, data.X, true)
		c.y.style(&c.axes.Y, data.Y, false)
		// The axes take their room from the canvas that they are given, so a trial finds how much.
		trial := draw.Canvas{Rectangle: vg.Rectangle{Max: data.Scale(2)}}
		inner := c.axes.DataCanvas(trial)
		c.margins = margins{inner.Min.X, trial.Max.X - inner.Max.X, inner.Min.Y, trial.Max.Y - inner.Max.Y}
	} else if panel.Y.Label != "" {
		c.margins.left = lineHeight - 4
	}
	return c
}

func (s *sheet) draw(canvas draw.Canvas) {
	canvas.SetColor(paper)
	canvas.Fill(canvas.Path())
	top, middle := s.height-border, s.width/2
	if s.title != "" {
		canvas.FillText(titleText, vg.Point{X: middle, Y: top - lineHeight + 2}, clean(s.title))
		top -= lineHeight + 5
	}
	for i, row := range s.legend {
		drawKeys(canvas, row, vg.Point{X: middle, Y: top - (vg.Length(i)+0.5)*lineHeight})
	}
	step := s.step()
	left := middle - (vg.Length(s.columns)*step.X-gutter)/2
	for i, c := range s.cells {
		corner := vg.Point{
			X: left + vg.Length(i%s.columns)*step.X + s.margins.left,
			Y: s.height - border - s.head() - vg.Length(i/s.columns)*step.Y - s.margins.top - s.data.Y,
		}
		c.draw(draw.Canvas{Canvas: canvas.Canvas, Rectangle: vg.Rectangle{Min: corner, Max: corner.Add(s.data)}})
	}
	for i, note := range s.notes {
		canvas.FillText(noteText, vg.Point{X: border, Y: border + vg.Length(len(s.notes)-1-i)*lineHeight}, note)
	}
}

func (c cell) draw(data draw.Canvas) {
	if c.Ruled {
		for _, tick := range c.axes.Y.Tick.Marker.Ticks(0, 1) {
			if y := data.Y(tick.Value); !tick.IsMinor() {
				data.StrokeLine2(draw.LineStyle{Color: rgb(0xe4e4e4), Width: 0.5}, data.Min.X, y, data.Max.X, y)
			}
		}
	}
	for _, mark := range c.Marks {
		mark.draw(area{data, c.x, c.y})
	}
	if c.Title != "" {
		data.FillText(panelText, vg.Point{X: data.Center().X, Y: data.Max.Y + 3}, fit(c.Title, panelText, data.Size().X+gutter))
	}
	if c.axes != nil {
		c.axes.Draw(draw.Crop(data, -c.margins.left, c.margins.right, -c.margins.bottom, c.margins.top))
	} else if c.Y.Label != "" {
		data.FillText(uprightText, vg.Point{X: data.Min.X - 2, Y: data.Center().Y}, fit(c.Y.Label, uprightText, data.Size().Y))
	}
	if c.bar != nil {
		c.bar.draw(data)
	}
}
