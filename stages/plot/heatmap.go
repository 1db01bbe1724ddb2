package plot

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/figure"
	"github.com/driftline/driftline/runner/stage"
)

// A family is numbered columns, such as u1 to u20, that sample one quantity along a line.
type family struct {
	name    string
	columns []string
	places  []float64
}

// familiesOf makes one family of all the columns, unless each ends in a number.
func familiesOf(columns []string) (families []family) {
	for _, column := range columns {
		stem := strings.TrimRight(column, "0123456789")
		place, err := strconv.Atoi(column[len(stem):])
		name := cmp.Or(strings.TrimRight(stem, "_ "), "value")
		i := slices.IndexFunc(families, func(f family) bool { return f.name == name })
		if err != nil || i >= 0 && slices.Contains(families[i].places, float64(place)) {
			return []family{{name: "value", columns: columns}}
		}
		if i < 0 {
			i, families = len(families), append(families, family{name: name})
		}
		f := &families[i]
		at, _ := slices.BinarySearch(f.places, float64(place))
		f.columns, f.places = slices.Insert(f.columns, at, column), slices.Insert(f.places, at, float64(place))
	}
	return families
}

// heatmap puts time across and space up. Each family has a row of panels, with one for each set.
func (d *drawing) heatmap() error {
	if d.lead.has(timeColumn, densityColumn) {
		return d.densityOverTime()
	}
	x := cmp.Or(d.X, timeColumn)
	if err := d.checkNumbers(x, nil); err != nil {
		return err
	}
	families, err := d.chosenFamilies(x)
	if err != nil {
		return err
	}
	sets := few(d, d.having(x), 4, "sets")
	for _, f := range few(d, families, 4, "groups of columns") {
		sets := slices.DeleteFunc(slices.Clone(sets), func(s set) bool { return !s.has(f.columns...) })
		heats := make([]figure.Heat, len(sets))
		for i, s := range sets {
			if heats[i], err = d.spaceTime(s, x, f); err != nil {
				return err
			}
		}
		shareColours(heats, f.name)
		add := func(title string, heat figure.Heat) {
			panel := d.panel(title, x, "index")
			if panel.Add(heat); f.places == nil {
				panel.Y = figure.Axis{Label: "column", Names: f.columns}
			}
		}
		before := len(d.Panels)
		for i, s := range sets {
			add(s.Label, heats[i])
		}
		if len(heats) == 2 && slices.EqualFunc(heats[0].X, heats[1].X, ensemble.SameTime) {
			difference := []figure.Heat{heats[1]}
			difference[0].At = func(i, j int) float64 { return heats[1].At(i, j) - heats[0].At(i, j) }
			shareColours(difference, f.name)
			add(sets[1].Label+" − "+sets[0].Label, difference[0])
		}
		if row := len(d.Panels) - before; row > 1 {
			d.Columns = row
		}
	}
	return nil
}

// chosenFamilies reads y as the names of families, or else as the columns of one.
func (d *drawing) chosenFamilies(x string) ([]family, error) {
	all := familiesOf(slices.DeleteFunc(d.coordinates(), func(name string) bool { return strings.EqualFold(name, x) }))
	if len(d.Y) == 0 {
		return all, nil
	}
	var chosen []family
	for _, name := range d.Y {
		i := slices.IndexFunc(all, func(f family) bool { return strings.EqualFold(f.name, name) })
		if i < 0 {
			return familiesOf(d.Y), d.checkNumbers("", d.Y)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

// spaceTime takes the set's first path.
func (d *drawing) spaceTime(s set, x string, f family) (figure.Heat, error) {
	if paths := s.paths(); len(paths) > 1 {
		s.Table = s.Take(few(d, paths, 1, "paths")[0].rows)
	}
	times := s.groups(x)
	if len(times) < s.Rows() {
		return figure.Heat{}, unfit("heatmap", "one row for each time of a path, or the densities from a kde", s)
	}
	columns, places := make([][]float64, len(f.columns)), slices.Clone(f.places)
	for j, name := range f.columns {
		if columns[j] = s.numbers(name); f.places == nil {
			places = append(places, float64(j))
		}
	}
	return figure.Heat{X: valuesOf(times), Y: places, At: func(i, j int) float64 { return columns[j][times[i].rows[0]] }}, nil
}

// densityOverTime draws the output of a kde in one dimension.
func (d *drawing) densityOverTime() error {
	names := d.kdeCoordinates()
	if len(names) != 1 {
		return unfit("heatmap", "densities of one coordinate", d.lead)
	}
	sets := few(d, d.having(timeColumn, densityColumn, names[0]), 4, "sets")
	low, high := extent(sets, names[0])
	if !(low < high) {
		return unfit("heatmap", "densities at two points or more", d.lead)
	}
	places, heats := newBins([]float64{low, high}, 300).centres(), make([]figure.Heat, len(sets))
	for k, s := range sets {
		// Each time has a grid of its own, and no density beyond it.
		times := figure.Evenly(s.groups(timeColumn), 2000)
		profiles := s.line(times, names[0], densityColumn, names[0]).Curves
		heats[k] = figure.Heat{X: valuesOf(times), Y: places, At: func(i, j int) float64 {
			if next, _ := slices.BinarySearch(profiles[i].X, places[j]); 0 < next && next < len(profiles[i].X) {
				return profiles[i].Y[next-1]/2 + profiles[i].Y[next]/2
			}
			return 0
		}}
	}
	shareColours(heats, densityColumn)
	for k, s := range sets {
		d.panel(s.title(), timeColumn, names[0]).Add(heats[k])
	}
	return nil
}

// grid arranges a column whose rows lie on a grid.
func (s set) grid(x, y, column string) (figure.Heat, error) {
	across, up, values := s.groups(x), s.groups(y), s.numbers(column)
	if len(across)*len(up) != len(values) {
		return figure.Heat{}, stage.Problem{Attribute: "input", Summary: "The rows are not a grid", Remedy: fmt.Sprintf(
			"A column %q needs one row for each pair of %s. Plot the output of a kde whole.", column, formats.QuoteNames([]string{x, y}))}
	}
	cellOf, cells := make([]int, len(values)), slices.Repeat([]float64{math.NaN()}, len(values))
	for i, g := range across {
		for _, row := range g.rows {
			cellOf[row] = i * len(up)
		}
	}
	for j, g := range up {
		for _, row := range g.rows {
			cells[cellOf[row]+j] = values[row]
		}
	}
	return figure.Heat{X: valuesOf(across), Y: valuesOf(up), At: func(i, j int) float64 { return cells[i*len(up)+j] }}, nil
}

// shareColours gives the grids one scale, which is symmetric if the values are well spread over both signs.
func shareColours(heats []figure.Heat, label string) {
	low, high, ramp := math.Inf(1), math.Inf(-1), figure.Sequential
	for _, heat := range heats {
		least, most := heat.Extent()
		low, high = min(low, least), max(high, most)
	}
	if reach := max(-low, high); min(-low, high) > reach/10 {
		low, high, ramp = -reach, reach, figure.Diverging
	}
	for i := range heats {
		heats[i].Low, heats[i].High, heats[i].Ramp, heats[i].Label = low, high, ramp, label
	}
}
