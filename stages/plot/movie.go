package plot

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/figure"
)

// A film is the frames of one path.
type film struct {
	label  string
	pixels formats.Vectors
	width  int
	times  []group
}

// movie plays the sets side by side. The still picture has a row of the first frames for each.
func (d *drawing) movie() error {
	const mostFrames, mostStills = 120, 8
	var films []film
	var times []group
	for _, s := range few(d, d.sets, 4, "sets") {
		f, err := d.film(s)
		if err != nil {
			return err
		}
		// Frames that follow one another show the motion, which an even selection could alias.
		if films = append(films, f); times == nil && !s.reference {
			times = f.times[:min(len(f.times), mostFrames)]
		}
	}
	low, high := 0.0, math.Inf(-1)
	for _, g := range times {
		frame := &figure.Figure{Title: d.settings.Title, Columns: len(films)}
		for _, f := range films {
			panel := f.frame(g.value)
			least, most := panel.Marks[0].(figure.Heat).Extent()
			low, high, frame.Panels = min(low, least), max(high, most), append(frame.Panels, panel)
		}
		d.frames = append(d.frames, frame)
	}
	if low > -high/10 {
		low = 0 // a prediction's slight undershoot would turn black to grey
	}
	for _, frame := range d.frames {
		for _, panel := range frame.Panels {
			heat := panel.Marks[0].(figure.Heat)
			heat.Low, heat.High = low, high
			panel.Marks[0] = heat
		}
	}
	d.Columns = min(len(times), mostStills)
	for row := range films {
		for column, frame := range d.frames[:d.Columns] {
			still := *frame.Panels[row]
			if column > 0 {
				still.Y.Label = ""
			}
			d.Panels = append(d.Panels, &still)
		}
	}
	return nil
}

func (d *drawing) film(s set) (film, error) {
	if paths := s.paths(); len(paths) > 1 {
		s.Table = s.Take(few(d, paths, 1, "paths")[0].rows)
	}
	pixels, ok := s.Column(ensemble.PixelsColumn).(formats.Vectors)
	times := s.groups(timeColumn)
	if !ok || !s.has(timeColumn) || len(times) == 0 {
		return film{}, unfit("movie", "the columns t and pixels, as render makes them", s)
	}
	width, err := strconv.Atoi(s.Meta[ensemble.FrameWidthKey])
	if err != nil {
		width = int(math.Round(math.Sqrt(float64(pixels.Width))))
	}
	if width < 1 || pixels.Width%width != 0 {
		return film{}, unfit("movie", fmt.Sprintf("square frames, or their width in the metadata %s", ensemble.FrameWidthKey), s)
	}
	return film{label: s.Label, pixels: pixels, width: width, times: times}, nil
}

// frame returns the last frame that is not after a time, or else the first, under its own time.
func (f film) frame(time float64) *figure.Panel {
	next, _ := slices.BinarySearchFunc(f.times, time, func(g group, time float64) int {
		if g.value < time || ensemble.SameTime(g.value, time) {
			return -1
		}
		return 1
	})
	shown := f.times[max(next-1, 0)]
	pixels, height := f.pixels.Row(shown.rows[0]), f.pixels.Width/f.width
	heat := figure.Heat{
		X: bins{width: 1, count: f.width}.centres(), Y: bins{width: 1, count: height}.centres(), Ramp: figure.Grey,
		At: func(i, j int) float64 { return pixels[(height-1-j)*f.width+i] },
	}
	return &figure.Panel{
		Title: "t = " + strconv.FormatFloat(shown.value, 'g', 7, 64), Y: figure.Axis{Label: f.label},
		Bare: true, Aspect: float64(height) / float64(f.width), Marks: []figure.Mark{heat},
	}
}
