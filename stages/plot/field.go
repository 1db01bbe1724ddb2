package plot

import (
	"math"
	"slices"

	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/figure"
	"github.com/driftline/driftline/internal/flock"
)

// A vectorField names the columns of a field that recovery or predict made.
type vectorField struct {
	name                    string
	coordinates, components []string
}

const (
	alignmentColumn = "alignment"
	axisColumn      = "axis"
	truePrefix      = "true_"
)

// fieldOf gives no components if the set holds no field.
func fieldOf(s set) (f vectorField) {
	if s.has(formula.Distance, alignmentColumn) {
		return vectorField{alignmentColumn, []string{formula.Distance}, []string{alignmentColumn}}
	}
	names := s.Names()
	for i, velocity := range flock.VelocityNames(names) {
		if drift := "drift_" + names[i]; slices.Contains(names, drift) && s.has(names[i], drift) {
			f = vectorField{"drift", append(f.coordinates, names[i]), append(f.components, drift)}
		} else if slices.Contains(names, velocity) && s.has(names[i], velocity, timeColumn) && s.isSnapshots() {
			f = vectorField{"velocity", append(f.coordinates, names[i]), append(f.components, velocity)}
		}
	}
	return f
}

func (d *drawing) field() error {
	f := fieldOf(d.lead)
	if f.components == nil {
		return unfit("field", "a column such as drift_x for each coordinate x, as in the field of a recovery", d.lead)
	}
	truths := map[string]string{}
	for _, name := range f.components {
		truths[name] = truePrefix + name
	}
	if len(f.components) == 2 {
		d.vectorPanels(f, truths)
		return nil
	}
	if len(f.components) > 2 {
		return d.learnedAgainstTrue(f)
	}
	d.separateReference(truths, "true", "learned")
	x, y := f.coordinates[0], f.components[0]
	for _, m := range d.moments(d.having(x, y), 8) {
		panel := d.panel(m.title, x, f.name)
		panel.Y.Log = f.name == alignmentColumn && spansDecades(m.sets, y)
		panel.X.Log = panel.Y.Log && spansDecades(m.sets, x)
		for _, s := range m.sets {
			axes := s.groups(axisColumn)
			if len(axes) == 0 {
				axes = []group{{rows: upTo(s.Rows())}}
			}
			panel.Add(s.line(few(d, axes, 100, "axes"), x, y, x))
		}
	}
	return nil
}

// vectorPanels draws arrows: for each time, or else for each set, over its truth and beside its error.
func (d *drawing) vectorPanels(f vectorField, truths map[string]string) {
	x, y, u, v := f.coordinates[0], f.coordinates[1], f.components[0], f.components[1]
	sets := d.having(x, y, u, v)
	arrows := func(s set, u, v string) figure.Arrows {
		return figure.Arrows{Pen: s.Pen, Curve: s.curve(x, y), U: s.numbers(u), V: s.numbers(v)}
	}
	d.Note("An arrow's length grows as the square root of the " + f.name + ", up to a limit.")
	if !d.lead.has(truths[u], truths[v]) {
		for _, m := range d.moments(sets, 4) {
			var layers []figure.Arrows
			for _, s := range m.sets {
				layers = append(layers, arrows(s, u, v))
			}
			d.arrowPanel(m.title, x, y, layers...)
		}
		return
	}

	sets = few(d, slices.DeleteFunc(sets, func(s set) bool { return !s.has(truths[u], truths[v]) }), 4, "sets")
	errors := make([]figure.Heat, len(sets))
	for i, s := range sets {
		learned, truth := arrows(s, u, v), arrows(s, truths[u], truths[v])
		learned.Pen, truth.Pen = figure.NewPen("learned", 0, 1), figure.ReferencePen("true")
		panel := d.arrowPanel(s.Label, x, y, truth, learned)
		miss := func(row int) float64 { return math.Hypot(learned.U[row]-truth.U[row], learned.V[row]-truth.V[row]) }
		count := min(max(int(math.Sqrt(float64(s.Rows()))/2.5), 4), 50)
		errors[i] = binned(learned.Curve, miss, newBins(d.bulk(sets, x, d.XRange), count), newBins(d.bulk(sets, y, d.YRange), count),
			func(sum, count float64) float64 { return sum / count })
		panel.X.Range, panel.Y.Range = d.bulk(sets, x, d.XRange), d.bulk(sets, y, d.YRange)
	}
	shareColours(errors, "error of the "+f.name)
	for i, s := range sets {
		panel := d.panel(s.Label, x, y)
		panel.Add(errors[i])
	}
	if len(sets) > 1 {
		d.Columns = len(sets)
	}
}

// arrowPanel scales all the layers by the first.
func (d *drawing) arrowPanel(title, x, y string, layers ...figure.Arrows) *figure.Panel {
	sizes := make([]float64, len(layers[0].U))
	for row := range sizes {
		sizes[row] = math.Hypot(layers[0].U[row], layers[0].V[row])
	}
	panel, full := d.panel(title, x, y), quantile(sortedFinite(figure.Evenly(sizes, 5001)), 0.9)
	panel.Aspect = 1
	for _, layer := range layers {
		layer.Full = full
		panel.Add(layer)
	}
	return panel
}

// learnedAgainstTrue suits a field of too many dimensions to draw. A perfect fit lies on the diagonal.
func (d *drawing) learnedAgainstTrue(f vectorField) error {
	for _, name := range few(d, f.components, 8, "components") {
		sets := d.having(name, truePrefix+name)
		if len(sets) == 0 {
			return unfit("field", "at most two coordinates, or the true field beside the learned one", d.lead)
		}
		panel := d.panel(name, "true", "learned")
		low, high := extent(sets, truePrefix+name)
		panel.Aspect = 1
		panel.Add(figure.Line{Pen: figure.ReferencePen("").Thin(), Curves: []figure.Curve{{X: []float64{low, high}, Y: []float64{low, high}}}})
		for _, s := range sets {
			panel.Add(figure.Points{Pen: s.Pen, Curve: s.curve(truePrefix+name, name)})
		}
	}
	return nil
}
