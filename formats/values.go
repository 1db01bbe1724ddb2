package formats

import (
	"fmt"
	"slices"

	"github.com/driftline/driftline/formats/pages"
)

// Values is the content of a column: Floats, Ints, Strings, Bools, Bytes or Vectors. There are no
// nulls. A missing number is NaN, and missing text is empty.
type Values interface {
	Len() int
	// Take copies the given rows.
	Take(rows []int) Values
	// Slice shares the rows from..to-1.
	Slice(from, to int) Values
	// Kind names the type for messages.
	Kind() string
}

type (
	// Floats is a float64 column.
	Floats []float64
	// Ints is an int64 column.
	Ints []int64
	// Strings is a column of UTF-8 text.
	Strings []string
	// Bools is a column of truth values.
	Bools []bool
	// Bytes is a column of binary values, such as pictures.
	Bytes [][]byte
	// Vectors is a column of lists of Width numbers each, stored row after row.
	Vectors struct {
		Width int
		Data  []float64
	}
)

//revive:disable:exported The methods are documented on Values.

func (v Floats) Len() int                  { return len(v) }
func (v Floats) Take(rows []int) Values    { return take(v, rows) }
func (v Floats) Slice(from, to int) Values { return v[from:to:to] }
func (Floats) Kind() string                { return "numbers" }

func (v Ints) Len() int                  { return len(v) }
func (v Ints) Take(rows []int) Values    { return take(v, rows) }
func (v Ints) Slice(from, to int) Values { return v[from:to:to] }
func (Ints) Kind() string                { return "whole numbers" }

func (v Strings) Len() int                  { return len(v) }
func (v Strings) Take(rows []int) Values    { return take(v, rows) }
func (v Strings) Slice(from, to int) Values { return v[from:to:to] }
func (Strings) Kind() string                { return "text" }

func (v Bools) Len() int                  { return len(v) }
func (v Bools) Take(rows []int) Values    { return take(v, rows) }
func (v Bools) Slice(from, to int) Values { return v[from:to:to] }
func (Bools) Kind() string                { return "true or false" }

func (v Bytes) Len() int                  { return len(v) }
func (v Bytes) Take(rows []int) Values    { return take(v, rows) }
func (v Bytes) Slice(from, to int) Values { return v[from:to:to] }
func (Bytes) Kind() string                { return "binary data" }

func (v Vectors) Len() int { return len(v.Data) / max(v.Width, 1) }

func (v Vectors) Take(rows []int) Values {
	data := make([]float64, 0, len(rows)*v.Width)
	for _, row := range rows {
		data = append(data, v.Row(row)...)
	}
	return Vectors{v.Width, data}
}

func (v Vectors) Slice(from, to int) Values {
	return Vectors{v.Width, slices.Clip(v.Data[from*v.Width : to*v.Width])}
}

func (v Vectors) Kind() string { return fmt.Sprintf("lists of %d numbers", v.Width) }

//revive:enable:exported

// Row returns one list, which shares its memory with v.
func (v Vectors) Row(row int) []float64 { return v.Data[row*v.Width : (row+1)*v.Width] }

func take[S ~[]E, E any](values S, rows []int) S {
	return takeInto(S(pages.Make[E](len(rows))), values, rows)
}

func takeInto[S ~[]E, E any, Row int | int32](room, values S, rows []Row) S {
	taken := room[:len(rows)]
	for i, row := range rows {
		taken[i] = values[row]
	}
	return taken
}

// AsFloats returns Floats as they are, and Ints converted. For any other values ok is false.
func AsFloats(values Values) (floats Floats, ok bool) {
	switch values := values.(type) {
	case Floats:
		return values, true
	case Ints:
		return convert[float64](values), true
	}
	return nil, false
}

type number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

func convert[To, From number](values []From) []To {
	converted := pages.Make[To](len(values))
	for i, value := range values {
		converted[i] = To(value)
	}
	return converted
}
