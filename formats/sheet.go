package formats

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// MetaPrefix starts the metadata keys of Driftline. A Sheet drops those of other programs, which
// describe columns that it may have changed.
const MetaPrefix = "driftline."

// A Sheet is a table from an outside file, with what it takes to point into that file.
type Sheet struct {
	*Table
	// Particles is the number of rows for each time, in arrays of times x particles x coordinates. Otherwise it is 0.
	Particles int

	name    string
	origins []origin          // one for each column
	line    func(row int) int // nil unless the file is text
	style   numberStyle
}

// An origin is how the file held a column.
type origin struct {
	position int  // from 1
	unnamed  bool // the name is made up
	single   bool // stored as float32
}

func newSheet() *Sheet { return &Sheet{Table: &Table{}} }

func (s *Sheet) add(name string, values Values, from origin) {
	if from.position == 0 {
		from.position = len(s.Columns) + 1
	}
	if name == "" {
		name, from.unnamed = "column"+strconv.Itoa(from.position), true
	}
	s.Columns, s.origins = append(s.Columns, Column{name, values}), append(s.origins, from)
}

// finish applies what holds for every format.
func (s *Sheet) finish(options Options) error {
	maps.DeleteFunc(s.Meta, func(key, _ string) bool { return !strings.HasPrefix(key, MetaPrefix) })
	for i, name := range slices.Backward(s.Names()) {
		if isPandasIndex := name == "Unnamed: 0" || strings.HasPrefix(name, "__index_level_"); isPandasIndex && name != options.Time {
			s.Columns, s.origins = slices.Delete(s.Columns, i, i+1), slices.Delete(s.origins, i, i+1)
		}
	}
	if err := s.rename(options.Names); err != nil {
		return err
	}
	if i := IndexOf(s.Names(), options.Time); i >= 0 && s.origins[i].single {
		if times, ok := s.Columns[i].Values.(Floats); ok {
			widenAsDecimals(times)
		}
	}
	return s.Validate()
}

func (s *Sheet) rename(names []string) error {
	if len(names) == 0 {
		return nil
	}
	var targets []int
	for i, from := range s.origins {
		if from.unnamed || len(names) == len(s.Columns) {
			targets = append(targets, i)
		}
	}
	if len(targets) != len(names) {
		return fmt.Errorf("names needs a name for each of its %d columns, %s, and has %d", len(s.Columns), QuoteNames(s.Names()), len(names))
	}
	for i, target := range targets {
		s.Columns[target].Name = names[i]
	}
	return nil
}

func widenAsDecimals(values Floats) {
	var stored, meant float64
	for i, value := range values {
		if value != stored {
			stored = value
			meant, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'e', -1, 32), 64)
		}
		values[i] = meant
	}
}

// Place names a cell for a message, such as `data.csv: line 7, column 2 ("x")`.
func (s *Sheet) Place(row, column int) string {
	where := fmt.Sprintf("row %d", row+1)
	if s.line != nil {
		where = fmt.Sprintf("line %d", s.line(row))
	}
	return fmt.Sprintf("%s: %s, column %d (%q)", s.name, where, s.origins[column].position, s.Columns[column].Name)
}

// Number reads text from the file as a number. Text that is none, or stands for a missing one, gives NaN.
func (s *Sheet) Number(text string) float64 {
	if value, ok := s.style.parse(text); ok {
		return value
	}
	return math.NaN()
}

// MeantAsNumbers reports whether text is a column of numbers with faults in it, rather than labels.
func (s *Sheet) MeantAsNumbers(cells Strings) bool {
	const looked = 1000
	balance := 0
	for row := 0; row < len(cells); row += 1 + len(cells)/looked {
		switch {
		case IsMissing(cells[row]):
		case startsLikeNumber(cells[row]) && !isDateOrClock(cells[row]):
			balance++
		default:
			balance--
		}
	}
	return s.line != nil && balance >= 0
}

// isDateOrClock reports whether a cell starts like 2024-01-02, 1/2/2024, 2.1.2024 or 12:30.
func isDateOrClock(cell string) bool {
	rest := strings.TrimLeft(cell, "0123456789")
	return rest != cell && rest != "" && (rest[0] == ':' || strings.ContainsAny(rest[:1], "-/.") && strings.Count(rest, rest[:1]) == 2)
}

// checkStrayText reports the first cell that keeps a text file's column of numbers from being one.
func (s *Sheet) checkStrayText() error {
	for i, column := range s.Columns {
		cells, ok := column.Values.(Strings)
		isNumber := func(cell string) bool { return !math.IsNaN(s.Number(cell)) }
		if !ok || !s.MeantAsNumbers(cells) || !slices.ContainsFunc(cells, isNumber) {
			continue
		}
		if row := slices.IndexFunc(cells, func(cell string) bool { return !isNumber(cell) && !IsMissing(cell) }); row >= 0 {
			return fmt.Errorf("%s: %.40q is not a number, though the rest of the column is", s.Place(row, i), cells[row])
		}
	}
	return nil
}

// QuoteNames lists the first few names for a message.
func QuoteNames(names []string) string {
	const shown = 12
	var quoted []string
	for _, name := range names[:min(len(names), shown)] {
		quoted = append(quoted, fmt.Sprintf("%.60q", name))
	}
	if len(names) > shown {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-shown))
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
