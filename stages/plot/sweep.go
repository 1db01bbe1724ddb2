package plot

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/figure"
	"github.com/driftline/driftline/runner/stage"
)

const (
	medianSuffix = "_median"
	seedAxis     = "seed"
)

// gridAxes returns the columns that collect made from the keys of a grid.
func (s set) gridAxes() (names []string) {
	if keys, ok := s.Column(keyColumn).(formats.Strings); ok {
		for _, axis := range stage.GridAxes(keys[0]) {
			if s.Column(axis.Name) != nil {
				names = append(names, axis.Name)
			}
		}
	}
	return names
}

// statistics returns the names of what summarize has described.
func (s set) statistics() (names []string) {
	for _, column := range s.Names() {
		if name, ok := strings.CutSuffix(column, medianSuffix); ok && s.has(countColumn, column, name+"_min", name+"_max") {
			names = append(names, name)
		}
	}
	return names
}

// factors lists the columns that say which case a row is. Seeds only repeat a case.
func (s set) factors() []string {
	names := s.Names()
	if s.statistics() != nil {
		return names[:formats.IndexOf(names, countColumn)]
	}
	factors := s.gridAxes()
	if factors == nil && s.Column(keyColumn) != nil {
		factors = []string{keyColumn}
	}
	if len(factors) > 1 {
		factors = slices.DeleteFunc(factors, func(name string) bool { return name == seedAxis })
	}
	if s.Column(nameColumn) != nil {
		factors = slices.Insert(factors, 0, nameColumn)
	}
	if factors == nil && len(names) > 1 && (names[0] == idColumn || !s.has(names[0]) || s.Rows() > 1) {
		factors = names[:1]
	}
	return factors
}

// unlikeUnknowns returns the names in a table of params, if their values are unlike and the plot's columns are left to choose.
func (d *drawing) unlikeUnknowns() (names []string) {
	if d.X != "" || len(d.Y) > 0 || d.By == nameColumn || !d.lead.has(valueColumn) {
		return nil
	}
	values := d.lead.numbers(valueColumn)
	var medians []float64
	for _, g := range d.lead.groups(nameColumn) {
		names, medians = append(names, g.label()), append(medians, quantile(sortedFinite(take(values, g.rows)), 0.5))
	}
	if !unlike(medians) {
		return nil
	}
	return names
}

// named returns the rows of one unknown.
func (s set) named(name string) set {
	var rows []int
	for _, g := range s.groups(nameColumn) {
		if g.label() == name {
			rows = g.rows
		}
	}
	s.Table = s.Take(rows)
	return s
}

// sweepColumns returns the columns for the horizontal axis and the colours. Either may be empty.
func (d *drawing) sweepColumns() (x, by string) {
	free := slices.DeleteFunc(d.lead.factors(), func(name string) bool { return formats.IndexOf([]string{d.X, d.By}, name) >= 0 })
	if d.apart != nil && len(free) > 1 {
		free = free[1:] // the name
	}
	if x = d.X; x == "" && len(free) > 0 {
		x, free = free[0], free[1:]
	}
	// Many keys are repetitions, whose spread is the point.
	if by = d.By; by == "" && len(free) > 0 && (free[0] != keyColumn || len(d.lead.groups(keyColumn)) <= 4 || d.lead.statistics() != nil) {
		by = free[0]
	}
	return x, by
}

// sweep draws each score's median and spread for each case.
func (d *drawing) sweep() error {
	x, by := d.sweepColumns()
	if x != "" {
		if _, err := d.lead.find("x", x); err != nil {
			return err
		}
	}
	candidates := slices.DeleteFunc(d.lead.statistics(), func(name string) bool { return name == seedAxis || name == keyColumn || name == idColumn })
	if candidates == nil {
		others := append(d.lead.factors(), by, "std", "low", "high")
		candidates = slices.DeleteFunc(d.coordinates(), func(name string) bool { return slices.Contains(others, name) })
	}
	for _, name := range d.apart {
		var sets []set
		for _, s := range d.sets {
			sets = append(sets, s.named(name))
		}
		if err := d.scorePanel(sets, x, valueColumn, name); err != nil {
			return err
		}
	}
	if d.apart != nil {
		return nil
	}
	for _, y := range d.vertical(x, candidates) {
		column := y
		if formats.IndexOf(d.lead.statistics(), y) >= 0 {
			column += medianSuffix
		}
		if err := d.scorePanel(d.sets, x, column, y); err != nil {
			return err
		}
	}
	return nil
}

func (d *drawing) scorePanel(sets []set, x, column, label string) error {
	cases, axis, err := d.cases(sets, x)
	if err != nil {
		return err
	}
	if err := d.checkNumbers("", []string{column}); err != nil {
		return err
	}
	panel := d.panel("", x, label)
	panel.X, panel.Ruled, panel.Y.Log = axis, true, x != nameColumn && spansDecades(sets, column)
	for i, s := range sets {
		if s.has(column) {
			d.addScores(panel, s, cases[i], column)
		}
	}
	return nil
}

// cases groups each set's rows, and gives each group its place on the axis as its value. Names get whole
// places, at which the sets stand side by side.
func (d *drawing) cases(sets []set, x string) ([][]group, figure.Axis, error) {
	const mostCases = 2000
	cases, axis := make([][]group, len(sets)), figure.Axis{Label: x}
	named := x == "" || x == idColumn || x == keyColumn && d.lead.has("low", "high") || slices.ContainsFunc(sets, func(s set) bool { return s.Column(x) != nil && !s.has(x) })
	places := map[string]int{}
	for i, s := range sets {
		if cases[i] = s.groups(x); x == "" {
			cases[i] = []group{{text: new(cmp.Or(s.Label, "all")), rows: upTo(s.Rows())}}
		}
		if len(cases[i]) > mostCases {
			return nil, axis, stage.Problem{Attribute: "x", Summary: "Too many cases", Remedy: fmt.Sprintf(
				`Column %q has %d different values, and a sweep takes %d. Try kind = "scatter", "series" or "density".`, x, len(cases[i]), mostCases)}
		}
		for j, g := range cases[i] {
			if !named {
				break
			}
			if _, seen := places[g.label()]; !seen {
				places[g.label()], axis.Names = len(axis.Names), append(axis.Names, g.label())
			}
			cases[i][j].value = float64(places[g.label()])
			if count := float64(len(sets)); x != "" {
				cases[i][j].value += (float64(i) - (count-1)/2) * min(0.18, 0.7/count)
			}
		}
	}
	low, high := extent(sets, x)
	axis.Log = !named && low > 0 && high >= 10*low && len(cases[0]) < 10
	return cases, axis, nil
}

// addScores takes a case's spread from its rows if it has several, and else from the columns beside the score.
func (d *drawing) addScores(panel *figure.Panel, s set, cases []group, column string) {
	values := s.numbers(column)
	lows, highs, note := values, values, "Dots are medians, and whiskers span the range."
	if name, ok := strings.CutSuffix(column, medianSuffix); ok && s.has(name+"_min", name+"_max") {
		lows, highs = s.numbers(name+"_min"), s.numbers(name+"_max")
	} else if column == valueColumn && s.has("low", "high") && len(cases) == s.Rows() {
		lows, highs, note = s.numbers("low"), s.numbers("high"), "Whiskers are 95% intervals."
	}
	whiskers := figure.Whiskers{Pen: s.Pen, X: valuesOf(cases)}
	medians, repeats := figure.Curve{X: whiskers.X}, figure.Points{Pen: s.Pen, Minor: true}
	for _, c := range cases {
		sorted := sortedFinite(take(values, c.rows))
		if len(sorted) < len(c.rows) {
			d.Note("Scores that are NaN or infinite are left out.")
		}
		low, high := quantile(sortedFinite(take(lows, c.rows)), 0), quantile(sortedFinite(take(highs, c.rows)), 1)
		medians.Y, whiskers.Low, whiskers.High = append(medians.Y, quantile(sorted, 0.5)), append(whiskers.Low, low), append(whiskers.High, high)
		if len(sorted) > 1 {
			repeats.X, repeats.Y = append(repeats.X, slices.Repeat([]float64{c.value}, len(sorted))...), append(repeats.Y, sorted...)
		}
		if math.Abs(high-low) > 0 {
			d.Note(note)
		}
	}
	panel.Add(repeats, whiskers, figure.Points{Pen: s.Pen, Curve: medians})
	if panel.X.Names == nil {
		panel.Add(figure.Line{Pen: s.Pen, Curves: []figure.Curve{medians}})
	}
}
