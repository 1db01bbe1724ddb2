package evaluate

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/density"
	"github.com/driftline/driftline/internal/engine"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/runner/stage"
)

// KDE is the kde stage.
var KDE = stage.Type{
	Name: "kde", Version: 1, Engine: engine.Version, Random: true, New: func() stage.Stage { return &kde{} },
	Doc: "Estimates the density of each snapshot on a grid, in one or two dimensions. The definition is that of " +
		"SciPy's gaussian_kde. With a reference it compares the two, at the times that both have.",
	Outputs: []stage.Output{
		{Name: "density", Doc: "The columns t, the coordinates, density and, with a reference, reference."},
		{Name: "errors", Doc: "The columns t, l2 and relative_l2. It needs a reference.", Optional: true, Summary: true},
	},
}

type kde struct {
	Input              stage.Input        `attr:"input,required" doc:"An ensemble."`
	Reference          stage.Input        `attr:"reference" doc:"An ensemble to compare with."`
	Bandwidth          stage.NumberOrWord `attr:"bandwidth" default:"scott" oneof:"scott,silverman" above:"0" doc:"The kernel's width as a share of the data's spread: scott, silverman or a factor."`
	ReferenceBandwidth stage.NumberOrWord `attr:"reference_bandwidth" default:"scott" oneof:"scott,silverman" above:"0" doc:"The same for the reference."`
	Columns            []string           `attr:"columns,single" doc:"One or two coordinates. By default, all of the reference's, or of the input's."`
	Points             *int               `attr:"points" min:"2" max:"1e6" doc:"Grid points on each axis. By default 512 in one dimension and 128 in two."`
	Box                [][]float64        `attr:"box" len:"2" doc:"A [low, high] for each coordinate. By default each time has a box that holds nearly all the density."`
}

// Draws is true with a reference, since the input may have to pass through its noise.
func (k *kde) Draws() bool { return k.Reference.Given() }

func (k *kde) Validate() []stage.Problem {
	var problems stage.Problems
	if k.Columns != nil && (len(k.Columns) == 0 || len(k.Columns) > 2) {
		problems.Add("columns", "Wrong number of columns", "Name one or two.")
	}
	if slices.ContainsFunc(k.Box, func(side []float64) bool { return side[0] >= side[1] }) {
		problems.Add("box", "Empty box", "Write each side as [low, high], with low below high.")
	}
	return problems
}

func (k *kde) Run(ctx context.Context, env *stage.Env) (stage.Outputs, error) {
	pool := parallel.NewPool(env.CPUs)
	defer pool.Close()
	c, err := compare(ctx, env, pool, operand{"input", k.Input, ensemble.From}, operand{"reference", k.Reference, ensemble.From})
	if err != nil {
		return nil, err
	}
	moments, err := c.moments()
	if err != nil {
		return nil, err
	}
	names, points, err := k.grid(c, len(moments))
	if err != nil {
		return nil, err
	}
	input, reference, err := c.columns(names)
	if err != nil {
		return nil, err
	}

	headings := slices.Concat([]string{ensemble.TimeColumn}, names, []string{"density"})
	if k.Reference.Given() {
		headings = append(headings, "reference")
	}
	cells := int(math.Pow(float64(points), float64(len(names))))
	table, columns := &formats.Table{}, make([][]float64, len(headings))
	for i, heading := range headings {
		columns[i] = make([]float64, cells*len(moments))
		table.Columns = append(table.Columns, formats.Column{Name: heading, Values: formats.Floats(columns[i])})
	}
	l2, relative := make(formats.Floats, len(moments)), make(formats.Floats, len(moments))
	err = runAll(ctx, pool, len(moments), func(i int) error {
		m := moments[i]
		estimates, err := k.estimates(m, input, reference)
		if err != nil {
			return err
		}
		rows := ensemble.Snapshot{From: i * cells, To: (i + 1) * cells}.Of(columns)
		axes, volume := k.axes(estimates, len(names), points)
		fillGrid(rows, m.reference.Time, axes)
		densities := rows[1+len(axes):]
		for j, estimate := range estimates {
			copy(densities[j], estimate.OnGrid(axes))
		}
		if len(densities) == 2 {
			gap := floats.Distance(densities[0], densities[1], 2)
			l2[i], relative[i] = gap*math.Sqrt(volume), gap/floats.Norm(densities[1], 2)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	outputs := stage.Outputs{"density": table}
	if k.Reference.Given() {
		outputs["errors"] = &formats.Table{Columns: []formats.Column{timesOf(moments), {Name: "l2", Values: l2}, {Name: "relative_l2", Values: relative}}}
	}
	return outputs, nil
}

// grid returns the coordinates, and the number of points along each.
func (k *kde) grid(c comparison, times int) (names []string, points int, err error) {
	const maxRows = 1e8
	if names = k.Columns; names == nil {
		names = c.reference.Names
	}
	switch len(names) {
	case 1:
		points = 512
	case 2:
		points = 128
	default:
		return nil, 0, stage.Problem{
			Attribute: "columns", Summary: "A density needs one or two coordinates",
			Remedy: fmt.Sprintf("The %s has %s. Choose with columns.", c.reference.attribute, formats.QuoteNames(names)),
		}
	}
	if k.Box != nil && len(k.Box) != len(names) {
		return nil, 0, stage.Problem{Attribute: "box", Summary: "Wrong number of sides", Remedy: fmt.Sprintf("Give a [low, high] for each of %s.", formats.QuoteNames(names))}
	}
	if k.Points != nil {
		points = *k.Points
	}
	if rows := float64(times) * math.Pow(float64(points), float64(len(names))); rows > maxRows {
		return nil, 0, stage.Problem{
			Attribute: "points", Summary: "Too many grid points",
			Remedy: fmt.Sprintf("The density would have %.3g rows, and the limit is %g. Use fewer points or times.", rows, maxRows),
		}
	}
	return names, points, nil
}

// estimates returns the input's estimate and, if there is one, the reference's.
func (k *kde) estimates(m moment, input, reference [][]float64) ([]*density.Estimate, error) {
	first, err := estimateDensity("input", m.input, input, k.Bandwidth)
	if err != nil || !k.Reference.Given() {
		return []*density.Estimate{first}, err
	}
	second, err := estimateDensity("reference", m.reference, reference, k.ReferenceBandwidth)
	return []*density.Estimate{first, second}, err
}

func estimateDensity(attribute string, snapshot ensemble.Snapshot, columns [][]float64, bandwidth stage.NumberOrWord) (*density.Estimate, error) {
	factor := bandwidth.Number
	switch bandwidth.Word {
	case "scott":
		factor = density.Scott(snapshot.Len(), len(columns))
	case "silverman":
		factor = density.Silverman(snapshot.Len(), len(columns))
	}
	estimate, err := density.New(snapshot.Of(columns), factor)
	if err != nil {
		return nil, stage.Problem{
			Attribute: attribute, Summary: fmt.Sprintf("No density at t = %v", snapshot.Time),
			Remedy: fmt.Sprintf("There, %v. Leave that time out with a split stage, or choose other columns.", err),
		}
	}
	return estimate, nil
}

// axes returns the grid of one time, and the volume of its cells.
func (k *kde) axes(estimates []*density.Estimate, dimension, points int) (axes []density.Axis, volume float64) {
	volume = 1
	for i := range dimension {
		axis := density.Axis{Low: math.Inf(1), High: math.Inf(-1), Points: points}
		if k.Box != nil {
			axis.Low, axis.High = k.Box[i][0], k.Box[i][1]
		} else {
			for _, estimate := range estimates {
				low, high := estimate.Extent(i)
				axis.Low, axis.High = min(axis.Low, low), max(axis.High, high)
			}
		}
		axes, volume = append(axes, axis), volume*axis.Step()
	}
	return axes, volume
}

// fillGrid writes the time and the grid's coordinates into the first columns.
func fillGrid(columns [][]float64, time float64, axes []density.Axis) {
	for row := range columns[0] {
		columns[0][row] = time
		place := row
		for i, axis := range slices.Backward(axes) {
			columns[1+i][row], place = axis.At(place%axis.Points), place/axis.Points
		}
	}
}
