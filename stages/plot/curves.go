package plot

import (
	"cmp"
	"slices"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/figure"
)

// mostPaths is how many curves of one set can be followed by eye.
const mostPaths = 30

func (d *drawing) phase() error {
	names, err := d.plane("phase", d.coordinates(), 2)
	if err != nil {
		return err
	}
	pairs := [][2]string{{names[0], names[1]}}
	if all := d.coordinates(); len(all) == 3 && d.X == "" && len(d.Y) == 0 {
		pairs = append(pairs, [2]string{all[0], all[2]}, [2]string{all[1], all[2]})
	}
	for _, pair := range pairs {
		panel, sets := d.panel("", pair[0], pair[1]), d.having(pair[:]...)
		panel.Aspect, panel.X.Range, panel.Y.Range = 0.9, d.nearReference(sets, pair[0], d.XRange), d.nearReference(sets, pair[1], d.YRange)
		for _, s := range sets {
			panel.Add(s.line(few(d, s.paths(), mostPaths, "paths"), pair[0], pair[1], timeColumn))
		}
	}
	return nil
}

// line joins the rows of each path, in the order of a column if the set has it.
func (s set) line(paths []group, x, y, order string) figure.Line {
	line, xs, ys, keys := figure.Line{Pen: s.Pen}, s.numbers(x), s.numbers(y), s.numbers(order)
	if len(paths) > 8 {
		line.Pen = s.Thin()
	}
	for _, path := range paths {
		if keys != nil {
			slices.SortFunc(path.rows, func(a, b int) int { return cmp.Or(cmp.Compare(keys[a], keys[b]), a-b) })
		}
		line.Curves = append(line.Curves, figure.Curve{X: take(xs, path.rows), Y: take(ys, path.rows)})
	}
	return line
}

// nearReference returns the given range, or one about the reference if another set runs so far off as to dwarf it.
func (d *drawing) nearReference(sets []set, column string, given []float64) []float64 {
	if given != nil || len(sets) == 0 || !sets[0].reference {
		return given
	}
	low, high := extent(sets[:1], column)
	least, most := extent(sets, column)
	span := high - low
	if !(span > 0) || most-least < 5*span {
		return nil
	}
	d.Note("Curves that run far from the reference are cut off.")
	return []float64{max(least, low-span/2) - span/20, min(most, high+span/2) + span/20}
}

// vertical returns the columns that y names, or else some of the candidates.
func (d *drawing) vertical(x string, candidates []string) []string {
	if len(d.Y) > 0 {
		return d.Y
	}
	others := slices.DeleteFunc(slices.Clone(candidates), func(name string) bool { return formats.IndexOf([]string{x}, name) == 0 })
	return few(d, others, 8, "columns")
}

func (d *drawing) series() error {
	x := cmp.Or(d.X, timeColumn)
	if err := d.checkNumbers(x, d.Y); err != nil {
		return err
	}
	for _, y := range d.vertical(x, d.coordinates()) {
		panel, sets := d.panel("", x, y), d.having(x, y)
		panel.Y.Log = slices.Contains(errorColumns, y) && spansDecades(sets, y)
		panel.Y.Range = d.nearReference(sets, y, d.YRange)
		for _, s := range sets {
			d.addSeries(panel, s, x, y)
		}
	}
	return nil
}

// addSeries draws each path, or the spread of the rows at each x if they are not a few paths.
func (d *drawing) addSeries(panel *figure.Panel, s set, x, y string) {
	paths, places := s.paths(), s.groups(x)
	line := figure.Line{Pen: s.Pen}
	if len(paths) <= mostPaths && s.Rows() <= len(paths)*len(places) {
		line = s.line(paths, x, y, x)
	} else {
		band, values := figure.Band{Pen: s.Pen, X: valuesOf(places)}, s.numbers(y)
		var medians []float64
		for _, place := range places {
			sorted := sortedFinite(take(values, place.rows))
			band.Low, medians, band.High = append(band.Low, quantile(sorted, 0.05)), append(medians, quantile(sorted, 0.5)), append(band.High, quantile(sorted, 0.95))
		}
		line.Curves = []figure.Curve{{X: band.X, Y: medians}}
		panel.Add(band)
		d.Note("Lines are medians, and bands hold the middle 90% of the rows.")
	}
	panel.Add(line)
	if len(places) <= 25 && len(line.Curves) == 1 {
		panel.Add(figure.Points{Pen: s.Pen, Curve: line.Curves[0]})
	}
}

// history draws the loss, and then the unknowns: together for one training, and a panel each for several or if their sizes are unlike.
func (d *drawing) history() error {
	x := cmp.Or(d.X, stepColumn)
	if err := d.checkNumbers(x, d.Y); err != nil {
		return err
	}
	names := d.coordinates()
	unknowns := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == x || name == lossColumn })
	finals := make([]float64, len(unknowns))
	for i, name := range unknowns {
		finals[i] = d.lead.numbers(name)[d.lead.Rows()-1]
	}
	together := len(d.sets) == 1 && len(d.Y) == 0 && len(unknowns) > 1 && !unlike(finals)
	if together {
		names = slices.DeleteFunc(names, func(name string) bool { return name != lossColumn })
		d.sets[0].Pen = figure.PlainPen()
	}
	for _, y := range d.vertical(x, names) {
		panel, sets := d.panel("", x, y), d.having(x, y)
		low, high := extent(sets, y)
		panel.Y.Log = y == lossColumn && low > 0 && high > 5*low
		for _, s := range sets {
			panel.Add(s.line(s.paths(), x, y, x))
		}
	}
	if together {
		panel, s := d.panel("", x, valueColumn), d.lead
		unknowns = few(d, unknowns, 60, "unknowns")
		for i, name := range unknowns {
			s.Pen = figure.NewPen(name, i, len(unknowns))
			panel.Add(s.line(s.paths(), x, name, x))
		}
	}
	return nil
}
