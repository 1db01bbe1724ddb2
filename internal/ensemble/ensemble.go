// Package ensemble is the checked view of a table of snapshots or trajectories.
package ensemble

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/driftline/driftline/formats"
)

// The columns that are not coordinates.
const (
	TimeColumn   = "t"
	IDColumn     = "id"
	PixelsColumn = "pixels"
)

// An Ensemble is rows ordered by time and then by path. It shares its memory with its table.
type Ensemble struct {
	T           []float64
	ID          []int64 // nil unless the rows belong to known paths
	Names       []string
	Coordinates [][]float64     // one column for each of Names
	Pixels      formats.Vectors // the frames of a movie; Width is 0 for other ensembles
	Meta        map[string]string
}

// From views a table as an ensemble, row for row. Every numeric column but t and id is a
// coordinate, and other columns, such as labels, are left out. All values must be finite.
func From(table *formats.Table) (*Ensemble, error) {
	e, err := FromPrediction(table)
	if err != nil {
		return nil, err
	}
	for i, column := range e.Coordinates {
		if row := FirstNonFinite(column); row >= 0 {
			return nil, e.nonFinite(e.Names[i], row, column[row])
		}
	}
	if i := FirstNonFinite(e.Pixels.Data); i >= 0 {
		return nil, e.nonFinite(PixelsColumn, i/e.Pixels.Width, e.Pixels.Data[i])
	}
	return e, nil
}

// FromPrediction is From for a table whose coordinates may have blown up to NaN or infinity.
func FromPrediction(table *formats.Table) (*Ensemble, error) {
	e := &Ensemble{Meta: table.Meta}
	names := table.Names()
	time, id := formats.IndexOf(names, TimeColumn), formats.IndexOf(names, IDColumn)
	if time < 0 {
		return nil, fmt.Errorf("the table has no column t to hold the times; its columns are %s", formats.QuoteNames(names))
	}
	if table.Rows() == 0 {
		return nil, errors.New("the table has no rows")
	}
	for i, column := range table.Columns {
		var ok bool
		switch i {
		case time:
			if e.T, ok = formats.AsFloats(column.Values); !ok {
				return nil, fmt.Errorf("column %s holds %s, but times must be numbers", column.Name, column.Values.Kind())
			}
		case id:
			if e.ID, ok = WholeNumbers(column.Values); !ok {
				return nil, fmt.Errorf("column %s must hold whole numbers, one for each path", column.Name)
			}
		default:
			e.add(column)
		}
	}
	if len(e.Names) == 0 && e.Pixels.Width == 0 {
		return nil, fmt.Errorf("the table has no numeric column to serve as a coordinate; its columns are %s", formats.QuoteNames(names))
	}
	if err := e.checkOrder(); err != nil {
		return nil, err
	}
	return e, nil
}

func (e *Ensemble) add(column formats.Column) {
	if values, ok := formats.AsFloats(column.Values); ok {
		e.Names = append(e.Names, column.Name)
		e.Coordinates = append(e.Coordinates, values)
	} else if frames, ok := column.Values.(formats.Vectors); ok && strings.EqualFold(column.Name, PixelsColumn) {
		e.Pixels = frames
	}
}

// WholeNumbers returns Ints as they are, and Floats converted if all are whole.
func WholeNumbers(values formats.Values) (whole formats.Ints, ok bool) {
	switch values := values.(type) {
	case formats.Ints:
		return values, true
	case formats.Floats:
		whole = make(formats.Ints, len(values))
		for i, value := range values {
			if value != math.Trunc(value) || math.Abs(value) > 1<<53 {
				return nil, false
			}
			whole[i] = int64(value)
		}
		return whole, true
	}
	return nil, false
}

func (e *Ensemble) checkOrder() error {
	const remedy = "order the rows by t and then id"
	for row := 0; row < len(e.T); row = endOfRun(e.T, e.ID, row+1) {
		before, now := e.T[max(row-1, 0)], e.T[row]
		switch same := SameTime(before, now); {
		case nonFinite(now):
			return fmt.Errorf("column t is %v in row %d; every row needs a finite time", now, row+1)
		case row == 0:
		case !same && now < before:
			return fmt.Errorf("row %d has t = %v after t = %v; %s", row+1, now, before, remedy)
		case !same || e.ID == nil:
		case e.ID[row] == e.ID[row-1]:
			return fmt.Errorf("path %d has two rows at t = %v; each path needs an id of its own, and a column that only labels groups needs another name than id", e.ID[row], now)
		case e.ID[row] < e.ID[row-1]:
			return fmt.Errorf("row %d has id %d after id %d at t = %v; %s", row+1, e.ID[row], e.ID[row-1], now, remedy)
		}
	}
	return nil
}

// endOfRun skips the rows that have the time of the row before, and a higher id if there are ids.
func endOfRun(times []float64, ids []int64, row int) int {
	for row < len(times) && times[row] == times[row-1] && (ids == nil || ids[row] > ids[row-1]) {
		row++
	}
	return row
}

func nonFinite(value float64) bool { return !(math.Abs(value) <= math.MaxFloat64) }

// FirstNonFinite returns the position of the first NaN or infinity, or -1.
func FirstNonFinite(values []float64) int {
	if !nonFinite(floats.Sum(values)) { // the sum runs on vectors
		return -1
	}
	return slices.IndexFunc(values, nonFinite)
}

func (e *Ensemble) nonFinite(name string, row int, value float64) error {
	return fmt.Errorf("column %q is %v in row %d (t = %v); remove such rows from the data", name, value, row+1, e.T[row])
}

// Select returns the named coordinates, in the order asked for. Case is ignored.
func (e *Ensemble) Select(names []string) ([][]float64, error) {
	columns := make([][]float64, len(names))
	for i, name := range names {
		found, err := Find(e.Names, name)
		if err != nil {
			return nil, err
		}
		columns[i] = e.Coordinates[found]
	}
	return columns, nil
}

// Table returns the ensemble as a table, sharing its memory.
func (e *Ensemble) Table() *formats.Table {
	columns := []formats.Column{{Name: TimeColumn, Values: formats.Floats(e.T)}}
	if e.ID != nil {
		columns = append(columns, formats.Column{Name: IDColumn, Values: formats.Ints(e.ID)})
	}
	for i, name := range e.Names {
		columns = append(columns, formats.Column{Name: name, Values: formats.Floats(e.Coordinates[i])})
	}
	if e.Pixels.Width > 0 {
		columns = append(columns, formats.Column{Name: PixelsColumn, Values: e.Pixels})
	}
	return &formats.Table{Columns: columns, Meta: e.Meta}
}
