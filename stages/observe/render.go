package observe

import (
	"context"
	"fmt"
	"math"
	"strconv"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/graph"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/symbolic"
	"github.com/driftline/driftline/runner/stage"
)

// Render is the render stage.
var Render = stage.Type{
	Name: "render", Version: 1, Engine: engine.Version, New: func() stage.Stage { return &render{} },
	Doc: "Draws each row as a frame of a movie. The result has t, id and pixels, a list that runs row by row from the top left.",
}

type render struct {
	Input  stage.Input   `attr:"input,required" doc:"The ensemble to draw."`
	Width  int           `attr:"width,required" min:"1" max:"4096" doc:"Pixels across."`
	Height int           `attr:"height,required" min:"1" max:"4096" doc:"Pixels down."`
	Let    stage.Let     `attr:"let" doc:"Named constants and sub-formulas."`
	Pixel  *formula.Expr `attr:"pixel,required" doc:"A pixel's brightness, as a formula in the columns and in col and row, which count from 0 at the top left."`
}

func (s *render) Run(ctx context.Context, env *stage.Env) (stage.Outputs, error) {
	table, err := s.Input.Table()
	if err != nil {
		return nil, err
	}
	input, err := ensemble.From(table)
	if err != nil {
		return nil, err
	}
	if pixels := float64(len(input.T)) * float64(s.Width*s.Height); pixels > ensemble.MostValues {
		return nil, stage.Problem{
			Attribute: "input", Summary: fmt.Sprintf("The movie would have %.3g pixels", pixels),
			Remedy: fmt.Sprintf("The limit is %.0e. Draw fewer or smaller frames, or share them out with for_each.", ensemble.MostValues),
		}
	}
	pool := parallel.NewPool(env.CPUs)
	defer pool.Close()
	frames, err := s.draw(ctx, pool, table)
	if err != nil {
		return nil, err
	}
	for i, value := range frames.Data {
		if math.IsNaN(value - value) {
			at := i % frames.Width
			return nil, stage.Problem{
				Attribute: "pixel", Summary: fmt.Sprintf("The formula is %v at t = %v, col = %d, row = %d", value, input.T[i/frames.Width], at%s.Width, at/s.Width),
				Remedy: "Every pixel must be a finite number.",
			}
		}
	}
	movie := ensemble.Ensemble{T: input.T, ID: input.ID, Pixels: frames, Meta: map[string]string{ensemble.FrameWidthKey: strconv.Itoa(s.Width)}}
	if starts, ok := input.Meta[ensemble.StartKey]; ok {
		movie.Meta[ensemble.StartKey] = starts
	}
	return stage.Outputs{"table": movie.Table()}, nil
}

// draw takes pixels as the samples, so what depends on the columns alone is computed once for many.
func (s *render) draw(ctx context.Context, pool *parallel.Pool, table *formats.Table) (formats.Vectors, error) {
	g, size := graph.New(), s.Width*s.Height
	place := g.Input(2)
	f := engine.Function{Givens: []*graph.Node{place}, Samples: size}
	var columns [][]float64
	bound := map[string]*graph.Node{"col": place.At(0), "row": place.At(1)}
	for _, name := range formula.Variables(s.Pixel) {
		if bound[name] != nil {
			continue
		}
		i, err := ensemble.Find(table.Names(), name)
		if err != nil {
			return formats.Vectors{}, stage.Problem{Attribute: "pixel", Summary: "Unknown name", Remedy: fmt.Sprintf("Besides col and row, %v.", err)}
		}
		column, ok := formats.AsFloats(table.Columns[i].Values)
		if !ok {
			return formats.Vectors{}, stage.Problem{Attribute: "pixel", Summary: fmt.Sprintf("The column %q holds no numbers", name), Remedy: "Use numeric columns."}
		}
		bound[name] = g.SharedInput(1)
		f.Givens, columns = append(f.Givens, bound[name]), append(columns, column)
	}
	scope := symbolic.Scope{Graph: g, Variable: func(name string) (*graph.Node, error) { return bound[name], nil }}
	nodes, err := scope.Lower(s.Pixel)
	if err != nil {
		return formats.Vectors{}, err
	}
	f.Outputs = []*graph.Node{nodes[0].Detach()}

	places := engine.NewMatrix[float64](2, size)
	for i := range size {
		engine.Row(places, 0, size)[i], engine.Row(places, 1, size)[i] = float64(i%s.Width), float64(i/s.Width)
	}
	frames, machines := formats.Vectors{Width: size, Data: make([]float64, size*table.Rows())}, engine.Machines(engine.Native[float64](f), pool)
	pool.Run(table.Rows(), func(worker, frame int) {
		if ctx.Err() != nil {
			return
		}
		b := engine.Batch[float64]{Samples: size}
		b.Givens, b.Outputs = append(b.Givens, places), append(b.Outputs, engine.Rows(frames.Row(frame), 0))
		for _, column := range columns {
			b.Givens = append(b.Givens, engine.Rows(column[frame:], 0))
		}
		machines[worker].Bind(nil, nil)
		machines[worker].Forward(&b)
	})
	return frames, ctx.Err()
}
