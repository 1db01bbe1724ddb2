// Package plot holds the stage that draws tables. It decides what to show, and package figure draws it.
package plot

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/driftline/driftline/internal/figure"
	"github.com/driftline/driftline/runner/stage"
)

// Plot is the plot stage.
var Plot = stage.Type{
	Name: "plot", Version: 2, New: func() stage.Stage { return new(settings) },
	Doc: "Draws a table, or several together. With only an input it picks the picture that suits the table's columns.",
	Outputs: []stage.Output{
		{Name: "svg", File: "plot.svg", Doc: "The picture, with its text as text."},
		{Name: "png", File: "plot.png", Doc: "The same at 200 dots per inch."},
		{Name: "gif", File: "plot.gif", Optional: true, Doc: "Only a movie has a GIF."},
	},
}

type settings struct {
	Input     map[string]stage.Input `attr:"input,required,single" pick:"output" doc:"A table, or a map of them, whose keys make the legend."`
	Output    string                 `attr:"output" doc:"Which output of each stage in input to take. By default its main one."`
	Reference stage.Input            `attr:"reference" doc:"A table to draw in grey beneath the others, such as the truth."`
	Kind      string                 `attr:"kind" default:"auto" oneof:"auto,density,scatter,field,phase,series,history,sweep,heatmap,movie" doc:"The picture."`
	X         string                 `attr:"x" doc:"The column along the horizontal axis."`
	Y         []string               `attr:"y,single" doc:"The column along the vertical axis. For series, history, sweep and heatmap it may be a list, with a panel for each."`
	By        string                 `attr:"by" doc:"A column whose values split the rows into sets, each with its own colour."`
	Times     []float64              `attr:"times" doc:"Draw only the rows at these times."`
	Title     string                 `attr:"title" doc:"A line above the picture."`
	XLabel    string                 `attr:"x_label" doc:"Replaces the column's name on the horizontal axis."`
	YLabel    string                 `attr:"y_label" doc:"Replaces it on the vertical axis."`
	XScale    string                 `attr:"x_scale" default:"auto" oneof:"auto,linear,log" doc:"A logarithmic axis leaves out values that are not positive."`
	YScale    string                 `attr:"y_scale" default:"auto" oneof:"auto,linear,log" doc:"The same for the vertical axis."`
	XRange    []float64              `attr:"x_range" len:"2" doc:"The [low, high] of the horizontal axis."`
	YRange    []float64              `attr:"y_range" len:"2" doc:"The [low, high] of the vertical axis."`
}

// kinds holds the function that adds each picture's panels.
var kinds = map[string]func(*drawing) error{
	"density": (*drawing).density, "scatter": (*drawing).scatter, "field": (*drawing).field,
	"phase": (*drawing).phase, "series": (*drawing).series, "history": (*drawing).history,
	"sweep": (*drawing).sweep, "heatmap": (*drawing).heatmap, "movie": (*drawing).movie,
}

// mostPanels bounds the times, columns or sets that get a panel each.
const mostPanels = 12

// axisSettings are the attributes of one axis.
type axisSettings struct {
	name, label, scale string
	bounds             []float64
}

func (s *settings) axes() (x, y axisSettings) {
	return axisSettings{"x", s.XLabel, s.XScale, s.XRange}, axisSettings{"y", s.YLabel, s.YScale, s.YRange}
}

func (a axisSettings) apply(axis *figure.Axis) {
	axis.Label = cmp.Or(a.label, axis.Label)
	if a.bounds != nil {
		axis.Range, axis.Log = a.bounds, axis.Log && a.bounds[0] > 0
	}
	if a.scale != "auto" && axis.Names == nil {
		axis.Log = a.scale == "log"
	}
}

func (s *settings) Validate() []stage.Problem {
	var problems stage.Problems
	x, y := s.axes()
	for _, axis := range []axisSettings{x, y} {
		switch attribute := axis.name + "_range"; {
		case len(axis.bounds) == 0:
		case axis.bounds[0] >= axis.bounds[1]:
			problems.Add(attribute, "An empty range", "Write it as [low, high], with low below high.")
		case axis.scale == "log" && axis.bounds[0] <= 0:
			problems.Add(attribute, "A logarithmic axis cannot reach 0", "Start the range above 0.")
		}
	}
	if len(s.Y) > mostPanels {
		problems.Add("y", "Too many panels", fmt.Sprintf("Name at most %d columns.", mostPanels))
	}
	return problems
}

// A drawing is a figure in the making.
type drawing struct {
	*settings
	*figure.Figure
	// sets has the reference first, so that it lies beneath the others. lead is the first of those.
	sets   []set
	lead   set
	frames []*figure.Figure
	// apart holds the unknowns of a sweep, if each needs a panel of its own.
	apart []string
}

func (s *settings) Run(ctx context.Context, env *stage.Env) (stage.Outputs, error) {
	d, err := s.draw(ctx)
	if err != nil {
		return nil, err
	}
	keep := func(output string, encode func() ([]byte, error)) error {
		file, err := encode()
		if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		return env.Keep(output, bytes.NewReader(file))
	}
	if d.frames != nil {
		err = keep("gif", func() ([]byte, error) { return figure.GIF(ctx, d.frames) })
	}
	return nil, errors.Join(err, keep("svg", d.SVG), keep("png", d.PNG))
}

func (s *settings) draw(ctx context.Context) (*drawing, error) {
	d := &drawing{settings: s, Figure: &figure.Figure{Title: s.Title}}
	if err := d.read(ctx); err != nil {
		return nil, err
	}
	kind := s.Kind
	if kind == "auto" {
		kind = d.suitableKind()
	}
	if kind == "sweep" {
		d.apart = d.unlikeUnknowns()
	}
	if err := d.split(kind); err != nil {
		return nil, err
	}
	if err := kinds[kind](d); err != nil {
		return nil, err
	}
	if len(d.Panels) == 0 {
		return nil, unfit(kind, "numbers to draw", d.lead)
	}
	x, y := s.axes()
	for _, panel := range d.Panels {
		x.apply(&panel.X)
		y.apply(&panel.Y)
	}
	return d, nil
}

// panel adds a panel with these labels on its axes.
func (d *drawing) panel(title, x, y string) *figure.Panel {
	panel := &figure.Panel{Title: title, X: figure.Axis{Label: x}, Y: figure.Axis{Label: y}}
	d.Panels = append(d.Panels, panel)
	return panel
}

// few keeps an even selection of the items, and notes it if that is not all.
func few[T any](d *drawing, items []T, most int, noun string) []T {
	if len(items) > most {
		d.Note(fmt.Sprintf("%d of %d %s are shown.", most, len(items), noun))
	}
	return figure.Evenly(items, most)
}
