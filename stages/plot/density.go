package plot

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/driftline/driftline/internal/figure"
)

// density draws the output of kde as it is, and any other rows as histograms.
func (d *drawing) density() error {
	estimated := d.lead.has(timeColumn, densityColumn)
	candidates := d.coordinates()
	if estimated {
		candidates = d.kdeCoordinates()
	}
	names, err := d.plane("density", candidates, 1)
	if err != nil {
		return err
	}
	if estimated && len(names) != len(candidates) {
		return unfit("density", "all the coordinates of a kde, so choose them with its columns", d.lead)
	}
	if len(names) == 2 {
		return d.densityMaps(names[0], names[1], estimated)
	}
	x := names[0]
	for _, m := range d.moments(d.having(x), 8) {
		panel := d.panel(m.title, x, densityColumn)
		var span []float64
		for _, s := range m.sets {
			if s.has(timeColumn, densityColumn) {
				panel.Add(s.line(s.paths(), x, densityColumn, x))
				continue
			}
			if span == nil {
				span = d.bulk(m.sets, x, d.XRange)
			}
			outline, pen := histogram(s.numbers(x), span), s.Pen
			if s.reference {
				panel.Add(figure.Band{Pen: pen, X: outline.X, Low: make([]float64, len(outline.X)), High: outline.Y})
				pen = pen.Thin()
			}
			panel.Add(figure.Line{Pen: pen, Curves: []figure.Curve{outline}})
		}
	}
	return nil
}

// kdeCoordinates returns the coordinates in the output of a kde, whose reference becomes a set.
func (d *drawing) kdeCoordinates() []string {
	d.separateReference(map[string]string{densityColumn: referenceColumn}, "reference", "estimate")
	return slices.DeleteFunc(d.coordinates(), func(name string) bool { return name == densityColumn || name == referenceColumn })
}

// separateReference makes sets of the true values that the inputs carry beside their own. The map leads
// from each column to the one that holds its truth.
func (d *drawing) separateReference(truths map[string]string, label, otherLabel string) {
	if d.sets[0].reference {
		return
	}
	var references []set
	for i, s := range d.sets {
		reference := set{Table: s.Slice(0, s.Rows()), Pen: figure.ReferencePen(label), reference: true, of: s.Label}
		var moved []string
		for j, column := range reference.Columns {
			if truth, ok := truths[column.Name]; ok && s.has(truth) {
				reference.Columns[j].Values, moved = s.Column(truth), append(moved, column.Name)
			}
		}
		if moved == nil {
			continue
		}
		d.sets[i].Label = cmp.Or(s.Label, otherLabel)
		if !slices.ContainsFunc(references, func(other set) bool { return slices.Equal(other.numbers(moved[0]), reference.numbers(moved[0])) }) {
			references = append(references, reference)
		}
	}
	if len(references) == 1 {
		references[0].of = ""
	}
	d.sets = append(references, d.sets...)
}

// bulk returns the given range, or else one that holds a column's values but for far outliers.
func (d *drawing) bulk(sets []set, column string, given []float64) []float64 {
	if given != nil {
		return given
	}
	const sampled = 5001
	low, high := math.Inf(1), math.Inf(-1)
	for _, s := range sets {
		sorted := sortedFinite(figure.Evenly(s.numbers(column), sampled))
		if from, to := quantile(sorted, 0.02), quantile(sorted, 0.98); finite(to - from) {
			low, high = min(low, from-(to-from)), max(high, to+(to-from))
		}
	}
	least, most := extent(sets, column)
	if !(low < high) {
		low, high = least, most
	}
	if least < low || most > high {
		d.Note(fmt.Sprintf("Far outliers of %s are cut off.", column))
	}
	low, high = max(low, least, -1e300), min(high, most, 1e300)
	if !finite(high - low) {
		return []float64{0, 1}
	}
	slack := max((high-low)/50, math.Abs(low)*1e-9)
	if low == high {
		slack = max(slack, 0.5)
	}
	return []float64{low - slack, high + slack}
}

// bins divides a range evenly.
type bins struct {
	low, width float64
	count      int
}

func newBins(span []float64, count int) bins {
	return bins{span[0], span[1]/float64(count) - span[0]/float64(count), count}
}

func (b bins) of(x float64) (bin int, inside bool) {
	place := (x - b.low) / b.width
	return int(place), 0 <= place && place < float64(b.count)
}

func (b bins) at(place float64) float64 { return b.low + place*b.width }

func (b bins) centres() []float64 {
	centres := make([]float64, b.count)
	for i := range centres {
		centres[i] = b.at(float64(i) + 0.5)
	}
	return centres
}

// histogram returns the outline of the bars. Their area is the share of the values that lie in the span.
func histogram(values, span []float64) (outline figure.Curve) {
	b := newBins(span, min(max(int(2*math.Cbrt(float64(len(values)))), 8), 100))
	heights := make([]float64, b.count)
	for _, x := range values {
		if bin, inside := b.of(x); inside {
			heights[bin] += 1 / (float64(len(values)) * b.width)
		}
	}
	for i, height := range slices.Concat([]float64{0}, heights, []float64{0}) {
		outline.X = append(outline.X, b.at(float64(max(i-1, 0))), b.at(float64(min(i, b.count))))
		outline.Y = append(outline.Y, height, height)
	}
	return outline
}

// binned returns a grid of what finish makes of the sum and the number of the values in each cell.
func binned(at figure.Curve, value func(row int) float64, x, y bins, finish func(sum, count float64) float64) figure.Heat {
	sums, counts := make([]float64, x.count*y.count), make([]float64, x.count*y.count)
	for row := range at.X {
		i, insideX := x.of(at.X[row])
		if j, insideY := y.of(at.Y[row]); insideX && insideY {
			sums[i*y.count+j] += value(row)
			counts[i*y.count+j]++
		}
	}
	return figure.Heat{X: x.centres(), Y: y.centres(), At: func(i, j int) float64 { return finish(sums[i*y.count+j], counts[i*y.count+j]) }}
}

func (s set) curve(x, y string) figure.Curve { return figure.Curve{X: s.numbers(x), Y: s.numbers(y)} }

// densityMaps has a column of panels for each time, and a row for each set. A column shares its scales.
func (d *drawing) densityMaps(x, y string, estimated bool) error {
	sets := few(d, d.having(x, y), 4, "sets")
	moments := d.moments(sets, 4)
	rows := make([][]*figure.Panel, len(sets))
	for _, m := range moments {
		var spanX, spanY []float64
		if !estimated {
			spanX, spanY = d.bulk(m.sets, x, d.XRange), d.bulk(m.sets, y, d.YRange)
		}
		heats := make([]figure.Heat, len(m.sets))
		for i, s := range m.sets {
			var err error
			if heats[i], err = d.densityMap(s, x, y, spanX, spanY); err != nil {
				return err
			}
		}
		shareColours(heats, densityColumn)
		for row, s := range sets {
			panel := &figure.Panel{Title: joined(s.title(), m.title), X: figure.Axis{Label: x}, Y: figure.Axis{Label: y}, Aspect: 1}
			if i := slices.IndexFunc(m.sets, func(other set) bool { return other.title() == s.title() && other.reference == s.reference }); i >= 0 {
				panel.Add(heats[i])
			}
			rows[row] = append(rows[row], panel)
		}
	}
	if d.Panels = slices.Concat(rows...); len(sets) > 1 && len(moments) > 1 {
		d.Columns = len(moments)
	}
	return nil
}

func (d *drawing) densityMap(s set, x, y string, spanX, spanY []float64) (figure.Heat, error) {
	if s.has(timeColumn, densityColumn) {
		return s.grid(x, y, densityColumn)
	}
	if spanX == nil {
		spanX, spanY = d.bulk([]set{s}, x, d.XRange), d.bulk([]set{s}, y, d.YRange)
	}
	count := min(max(int(3.5*math.Pow(float64(s.Rows()), 0.25)), 8), 100)
	across, up := newBins(spanX, count), newBins(spanY, count)
	share := 1 / (float64(s.Rows()) * across.width * up.width)
	return binned(s.curve(x, y), func(int) float64 { return share }, across, up, func(sum, _ float64) float64 { return sum }), nil
}

func joined(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

// scatter has a panel for each time, all over the same ranges.
func (d *drawing) scatter() error {
	names, err := d.plane("scatter", d.coordinates(), 2)
	if err != nil {
		return err
	}
	x, y := names[0], names[1]
	sets := d.having(x, y)
	moments := []moment{{sets: sets}}
	if d.lead.repeatsTimes() && x != timeColumn {
		moments = d.moments(sets, 8)
	}
	spanX, spanY := d.bulk(sets, x, d.XRange), d.bulk(sets, y, d.YRange)
	for _, m := range moments {
		panel := d.panel(m.title, x, y)
		panel.Aspect, panel.X.Range, panel.Y.Range = 0.9, spanX, spanY
		for _, s := range m.sets {
			panel.Add(figure.Points{Pen: s.Pen, Curve: s.curve(x, y)})
		}
	}
	return nil
}
