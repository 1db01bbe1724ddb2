package files

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/runner/stage"
)

const absent = -1

// A source turns one file into rows of the result.
type source struct {
	*read
	*formats.Sheet
	file   string
	number int // its place in the list of files

	faulty     []bool // by row; nil while there is none
	firstFault error
	firstRow   int
}

func (s *source) table(isEnsemble bool) (*formats.Table, error) {
	table := &formats.Table{Meta: s.Meta}
	timeColumn, idColumn := absent, absent
	if isEnsemble {
		if s.Rows() == 0 {
			return nil, fmt.Errorf("%s: it has no rows", s.file)
		}
		var ids formats.Values
		var times formats.Floats
		var err error
		if ids, idColumn, err = s.ids(); err != nil {
			return nil, err
		}
		if times, timeColumn, err = s.times(ids); err != nil {
			return nil, err
		}
		table.Columns = []formats.Column{{Name: ensemble.TimeColumn, Values: times}}
		if ids != nil {
			table.Columns = append(table.Columns, formats.Column{Name: ensemble.IDColumn, Values: ids})
		}
	}
	kept, err := s.kept()
	if err != nil {
		return nil, err
	}
	for _, i := range kept {
		column := s.Sheet.Columns[i]
		switch {
		case i == timeColumn || i == idColumn:
			continue
		case !isEnsemble:
		case s.Columns == nil && formats.IsEmpty(column.Values):
			continue
		case strings.EqualFold(column.Name, ensemble.TimeColumn) || strings.EqualFold(column.Name, ensemble.IDColumn):
			return nil, s.problem("columns", fmt.Sprintf("A coordinate cannot be named %q", column.Name), "Leave it out with columns, or rename it with names.")
		default:
			column.Values = s.coordinate(i)
		}
		table.Columns = append(table.Columns, column)
	}
	return s.withoutFaults(table)
}

// kept returns the positions of the columns that were asked for.
func (s *source) kept() (positions []int, err error) {
	names := s.Sheet.Names()
	if s.Columns == nil {
		for i := range names {
			positions = append(positions, i)
		}
	}
	for _, name := range s.Columns {
		// The name of an array stands for all its columns.
		before := len(positions)
		for i, other := range names {
			if array, _, ok := strings.Cut(other, "["); ok && strings.EqualFold(array, name) {
				positions = append(positions, i)
			}
		}
		if len(positions) == before || formats.IndexOf(names, name) >= 0 {
			i, err := ensemble.Find(names, name)
			if err != nil {
				return nil, s.problem("columns", "Unknown column", err.Error())
			}
			positions = append(positions[:before], i)
		}
	}
	return positions, nil
}

func (s *source) problem(attribute, summary, remedy string) error {
	return stage.Problem{Attribute: attribute, Summary: summary, Remedy: s.file + ": " + remedy}
}

// ids returns nil if the rows belong to no paths.
func (s *source) ids() (ids formats.Values, column int, err error) {
	column, err = ensemble.Find(s.Sheet.Names(), cmp.Or(s.ID, ensemble.IDColumn))
	switch {
	case err == nil:
	case s.ID == "":
		return nil, absent, nil
	case s.ID == "file":
		return slices.Repeat(formats.Ints{int64(s.number)}, s.Rows()), absent, nil
	case s.ID == "particle" && s.Particles > 0:
		particles := make(formats.Ints, s.Rows())
		for row := range particles {
			particles[row] = int64(row % s.Particles)
		}
		return particles, absent, nil
	default:
		return nil, absent, s.problem("id", "Unknown column", err.Error())
	}
	switch values := s.Sheet.Columns[column].Values.(type) {
	case formats.Ints:
	case formats.Floats:
		s.checkFinite(values, 1, column)
	case formats.Strings:
		for row, label := range values {
			if formats.IsMissing(label) {
				s.fault(row, column, "is missing")
			}
		}
	default:
		return nil, absent, s.problem("id", "Unusable ids", "the column holds "+values.Kind()+", but ids are numbers or text.")
	}
	return s.Sheet.Columns[column].Values, column, nil
}

func (s *source) times(ids formats.Values) (times formats.Floats, column int, err error) {
	if s.Step != nil {
		return s.steps(ids), absent, nil
	}
	column, err = ensemble.Find(s.Sheet.Names(), cmp.Or(s.Time, ensemble.TimeColumn))
	if err != nil && s.Time == "" {
		if at, ok := s.Times[s.file]; ok {
			return slices.Repeat(formats.Floats{at}, s.Rows()), absent, nil
		}
		if column = formats.IndexOf(s.Sheet.Names(), "time"); column < 0 {
			remedy := fmt.Sprintf("its columns are %s. Set time to the one that holds the times, names if the file has no header, or step if it has no times.",
				formats.QuoteNames(s.Sheet.Names()))
			if s.Rows() == 1 {
				remedy += "\n\nIf its one row is a model, export that again as .arrow or .parquet: other formats keep only the weights."
			}
			return nil, absent, s.problem("time", "No column of times", remedy)
		}
	} else if err != nil {
		return nil, absent, s.problem("time", "Unknown column", err.Error())
	}
	values := s.Sheet.Columns[column].Values
	labels, isText := values.(formats.Strings)
	numbers, isNumbers := formats.AsFloats(values)
	switch {
	case !isText && !isNumbers:
		return nil, absent, s.problem("time", "Unusable times", "the column holds "+values.Kind()+".")
	case s.Times != nil:
		times, err = s.lookUp(labels, numbers, column)
		return times, column, err
	case isNumbers:
		times = numbers
		s.checkFinite(times, 1, column)
	default:
		times = s.parse(labels, column, s.moment, "is not a number or an ISO date (times can map labels to numbers)")
	}
	return times, column, nil
}

// steps counts the rows of each path, or the snapshots of a 3-D array.
func (s *source) steps(ids formats.Values) formats.Floats {
	times, paths := make(formats.Floats, s.Rows()), make(formats.Ints, s.Rows())
	if ids != nil {
		paths = pathNumbers(ids)
	}
	seen := map[int64]int{}
	for row, path := range paths {
		count := seen[path]
		if seen[path]++; s.Particles > 0 {
			count = row / s.Particles
		}
		times[row] = float64(count) * *s.Step
	}
	return times
}

// lookUp maps labels to times. Labels that are numbers come in numbers instead.
func (s *source) lookUp(labels formats.Strings, numbers formats.Floats, column int) (formats.Floats, error) {
	byNumber := map[float64]float64{}
	for label, at := range s.Times {
		if number, err := strconv.ParseFloat(label, 64); err == nil {
			if other, ok := byNumber[number]; ok && other != at {
				return nil, s.problem("times", "Two times for one label", fmt.Sprintf("%v is listed twice.", number))
			}
			byNumber[number] = at
		}
	}
	times := make(formats.Floats, s.Rows())
	for row := range times {
		var found, missing bool
		if labels != nil {
			times[row], found = s.Times[labels[row]]
			missing = formats.IsMissing(labels[row])
		} else {
			times[row], found = byNumber[numbers[row]]
			missing = math.IsNaN(numbers[row])
		}
		if !found && !missing {
			return nil, stage.Problem{Attribute: "times", Summary: "A label has no time", Remedy: fmt.Sprintf("%s: add %s to times.", s.Place(row, column), s.cell(row, column))}
		}
		if !found {
			s.fault(row, column, "is missing")
		}
	}
	return times, nil
}

// moment reads a number, a time of day as seconds, or an ISO 8601 date as seconds since 1970, by default in UTC.
func (s *source) moment(text string) float64 {
	if number := s.Number(text); !math.IsNaN(number) {
		return number
	}
	if clock, err := time.Parse(time.TimeOnly, text); err == nil {
		return clock.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)).Seconds()
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if date, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return float64(date.Unix()) + float64(date.Nanosecond())/1e9
		}
	}
	return math.NaN()
}

// coordinate returns numbers as checked Floats, and labels as they are.
func (s *source) coordinate(column int) formats.Values {
	values := s.Sheet.Columns[column].Values
	if numbers, ok := formats.AsFloats(values); ok {
		s.checkFinite(numbers, 1, column)
		return numbers
	}
	switch values := values.(type) {
	case formats.Vectors:
		s.checkFinite(values.Data, values.Width, column)
	case formats.Strings:
		if s.MeantAsNumbers(values) {
			return s.parse(values, column, s.Number, "is not a number")
		}
	}
	return values
}

func (s *source) parse(cells formats.Strings, column int, number func(string) float64, complaint string) formats.Floats {
	numbers := make(formats.Floats, len(cells))
	for row, cell := range cells {
		if numbers[row] = number(cell); !(math.Abs(numbers[row]) <= math.MaxFloat64) {
			s.fault(row, column, complaint)
		}
	}
	return numbers
}

func (s *source) checkFinite(numbers []float64, width, column int) {
	if ensemble.FirstNonFinite(numbers) < 0 {
		return
	}
	for i, number := range numbers {
		switch {
		case math.Abs(number) <= math.MaxFloat64:
		case math.IsNaN(number):
			s.fault(i/width, column, "is missing")
		default:
			s.fault(i/width, column, "is infinite")
		}
	}
}

func (s *source) cell(row, column int) string {
	switch values := s.Sheet.Columns[column].Values.(type) {
	case formats.Strings:
		return fmt.Sprintf("%.40q", values[row])
	case formats.Ints:
		return fmt.Sprint(values[row])
	case formats.Floats:
		if math.Abs(values[row]) <= math.MaxFloat64 {
			return fmt.Sprint(values[row])
		}
	}
	return "the value"
}

func (s *source) fault(row, column int, complaint string) {
	if s.faulty == nil {
		s.faulty = make([]bool, s.Rows())
	}
	if s.faulty[row] = true; s.firstFault == nil || row < s.firstRow {
		s.firstRow, s.firstFault = row, fmt.Errorf("%s: %s %s", s.Place(row, column), s.cell(row, column), complaint)
	}
}

func (s *source) withoutFaults(table *formats.Table) (*formats.Table, error) {
	if s.firstFault == nil {
		return table, nil
	}
	var rows []int
	for row, faulty := range s.faulty {
		if !faulty {
			rows = append(rows, row)
		}
	}
	switch {
	case len(rows) == 0:
		return nil, fmt.Errorf("%w, and no row is whole; mend the file, or leave a column out with columns", s.firstFault)
	case !s.DropMissing:
		return nil, fmt.Errorf("%w; mend it, leave the column out with columns, or set drop_missing = true to drop such rows (%d of %d)",
			s.firstFault, s.Rows()-len(rows), s.Rows())
	}
	return table.Take(rows), nil
}
