package plot

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/ensemble"
)

// A group is the rows that share one column's value, which is text or else a number.
type group struct {
	text  *string
	value float64
	rows  []int
}

func (g group) label() string {
	if g.text != nil {
		return *g.text
	}
	return number(g.value)
}

func number(x float64) string { return strconv.FormatFloat(x, 'g', 10, 64) }

// groups has numbers in rising order, and text in the order of the rows. Rows that are NaN are in none.
func (s set) groups(column string) []group {
	var groups []group
	switch values := s.Column(column).(type) {
	case formats.Strings:
		return groupBy(values, func(text string) group { return group{text: &text} })
	case formats.Bools:
		return groupBy(values, func(truth bool) group { return group{text: new(strconv.FormatBool(truth))} })
	case formats.Ints:
		groups = groupBy(values, func(n int64) group { return group{value: float64(n)} })
	case formats.Floats:
		if slices.IsSorted(values) {
			groups = runs(values)
		} else {
			groups = groupBy(values, func(x float64) group { return group{value: x} })
		}
	}
	groups = slices.DeleteFunc(groups, func(g group) bool { return !finite(g.value) })
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(a.value, b.value) })
	return groups
}

func groupBy[T comparable](values []T, start func(T) group) (groups []group) {
	places := map[T]int{}
	for row, value := range values {
		i, seen := places[value]
		if !seen {
			i, places[value], groups = len(groups), len(groups), append(groups, start(value))
		}
		groups[i].rows = append(groups[i].rows, row)
	}
	return groups
}

// runs groups sorted values, which may differ by rounding error.
func runs(sorted []float64) (groups []group) {
	rows := upTo(len(sorted))
	for _, run := range (&ensemble.Ensemble{T: sorted}).Snapshots() {
		groups = append(groups, group{value: run.Time, rows: rows[run.From:run.To]})
	}
	return groups
}

func upTo(count int) []int {
	rows := make([]int, count)
	for i := range rows {
		rows[i] = i
	}
	return rows
}

func valuesOf(groups []group) []float64 {
	values := make([]float64, len(groups))
	for i, g := range groups {
		values[i] = g.value
	}
	return values
}

// paths returns the rows of each trajectory. Without ids all rows are one.
func (s set) paths() []group {
	if paths := s.groups(idColumn); len(paths) > 0 {
		return paths
	}
	return []group{{rows: upTo(s.Rows())}}
}

// hasFewPaths says whether there are several, but so few that each can have a colour.
func (s set) hasFewPaths() bool {
	count := len(s.paths())
	return 1 < count && count <= 6
}

// A moment is the part of each set at one time. Sets with no rows then are left out.
type moment struct {
	title string
	sets  []set
}

// moments returns an even selection of the inputs' times, or all rows as one if they have no time.
func (d *drawing) moments(sets []set, most int) []moment {
	var times []float64
	for _, s := range sets {
		if !s.reference && s.has(timeColumn) {
			times = append(times, valuesOf(s.groups(timeColumn))...)
		}
	}
	if times == nil {
		return []moment{{sets: sets}}
	}
	if d.Times != nil {
		most = max(most, mostPanels)
	}
	slices.Sort(times)
	var moments []moment
	for _, t := range few(d, slices.CompactFunc(times, ensemble.SameTime), most, "times") {
		m := moment{title: "t = " + number(t)}
		for _, s := range sets {
			if s.Table = s.atTimes([]float64{t}); s.Rows() > 0 {
				m.sets = append(m.sets, s)
			}
		}
		moments = append(moments, m)
	}
	return moments
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// sortedFinite copies the finite values.
func sortedFinite(values []float64) []float64 {
	kept := slices.DeleteFunc(slices.Clone(values), func(x float64) bool { return !finite(x) })
	slices.Sort(kept)
	return kept
}

// quantile is NaN for no values.
func quantile(sorted []float64, p float64) float64 {
	if len(sorted) == 0 {
		return math.NaN()
	}
	return stat.Quantile(p, stat.Empirical, sorted, nil)/2 + sorted[min(int(p*float64(len(sorted))), len(sorted)-1)]/2
}

// extent returns the least and the greatest finite value of a column in the sets.
func extent(sets []set, column string) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, s := range sets {
		for _, x := range s.numbers(column) {
			if finite(x) {
				low, high = min(low, x), max(high, x)
			}
		}
	}
	return low, high
}

// unlike says whether there are few values, and one so dwarfs most that an axis for all would hide them.
func unlike(values []float64) bool {
	sizes := make([]float64, len(values))
	for i, x := range values {
		sizes[i] = math.Abs(x)
	}
	sizes = sortedFinite(sizes)
	return 1 < len(sizes) && len(sizes) <= 6 && sizes[len(sizes)-1] > 20*sizes[(len(sizes)-1)/2]
}

// spansDecades says whether a column is positive, and better seen on a logarithmic axis.
func spansDecades(sets []set, column string) bool {
	low, high := extent(sets, column)
	return low > 0 && high >= 30*low
}
