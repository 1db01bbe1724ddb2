package formats

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
)

const secondsPerDay = 24 * 60 * 60

// fromArrow converts an array of any type. Floats, Ints and Vectors may share its memory.
func fromArrow(a arrow.Array) (Values, error) {
	switch a := a.(type) {
	case array.ExtensionArray:
		return fromArrow(a.Storage())
	case *array.Dictionary:
		return fromDictionary(a)
	case *array.Map:
		return Strings(each(a, a.ValueStr)), nil
	case array.ListLike:
		return fromList(a)
	case *array.Binary, *array.LargeBinary, *array.BinaryView, *array.FixedSizeBinary:
		binary := a.(interface{ Value(int) []byte })
		return Bytes(each(a, func(row int) []byte { return bytes.Clone(binary.Value(row)) })), nil
	case *array.Boolean:
		return Bools(each(a, a.Value)), nil
	}
	if numbers := arrowNumbers(a); numbers != nil {
		return withMissing(numbers, a), nil
	}
	return Strings(each(a, func(row int) string { return strings.Clone(a.ValueStr(row)) })), nil
}

// arrowNumbers returns nil unless a is numeric. Dates, times and durations become seconds.
func arrowNumbers(a arrow.Array) Values {
	switch a := a.(type) {
	case *array.Float64:
		return Floats(a.Float64Values())
	case *array.Float32:
		return Floats(convert[float64](a.Float32Values()))
	case *array.Float16:
		return Floats(each(a, func(row int) float64 { return halfToFloat(a.Value(row).Uint16()) }))
	case *array.Int64:
		return Ints(a.Int64Values())
	case *array.Int32:
		return Ints(convert[int64](a.Int32Values()))
	case *array.Int16:
		return Ints(convert[int64](a.Int16Values()))
	case *array.Int8:
		return Ints(convert[int64](a.Int8Values()))
	case *array.Uint64:
		return fromUnsigned(a.Uint64Values())
	case *array.Uint32:
		return Ints(convert[int64](a.Uint32Values()))
	case *array.Uint16:
		return Ints(convert[int64](a.Uint16Values()))
	case *array.Uint8:
		return Ints(convert[int64](a.Uint8Values()))
	case *array.Decimal128:
		scale := a.DataType().(arrow.DecimalType).GetScale()
		return Floats(each(a, func(row int) float64 { return decimalToFloat(a.Value(row).BigInt(), scale) }))
	case *array.Decimal256:
		scale := a.DataType().(arrow.DecimalType).GetScale()
		return Floats(each(a, func(row int) float64 { return decimalToFloat(a.Value(row).BigInt(), scale) }))
	case *array.Timestamp:
		return seconds(a, a.Value)
	case *array.Duration:
		return seconds(a, a.Value)
	case *array.Time32:
		return seconds(a, a.Value)
	case *array.Time64:
		return seconds(a, a.Value)
	case *array.Date32:
		return Floats(each(a, func(row int) float64 { return float64(a.Value(row)) * secondsPerDay }))
	case *array.Date64:
		return Floats(each(a, func(row int) float64 { return float64(a.Value(row)) / 1e3 }))
	case *array.Null:
		return slices.Repeat(Floats{math.NaN()}, a.Len())
	}
	return nil
}

func seconds[T ~int32 | ~int64](a arrow.Array, ticks func(row int) T) Floats {
	perSecond := 1e9 / float64(a.DataType().(arrow.TemporalWithUnit).TimeUnit().Multiplier())
	return each(a, func(row int) float64 { return float64(ticks(row)) / perSecond })
}

// each collects the values of a, with the zero value for a null.
func each[E any](a arrow.Array, value func(row int) E) []E {
	values := make([]E, a.Len())
	for row := range values {
		if a.IsValid(row) {
			values[row] = value(row)
		}
	}
	return values
}

// withMissing puts NaN wherever a is null.
func withMissing(numbers Values, a arrow.Array) Values {
	if a.NullN() == 0 {
		return numbers
	}
	floats, _ := AsFloats(numbers)
	for row := range floats {
		if a.IsNull(row) {
			floats[row] = math.NaN()
		}
	}
	return floats
}

func fromDictionary(a *array.Dictionary) (Values, error) {
	entries, err := fromArrow(a.Dictionary())
	if err != nil {
		return nil, err
	}
	rows := each(a, a.GetValueIndex)
	switch entries := entries.(type) {
	case Strings:
		return Strings(each(a, func(row int) string { return entries[rows[row]] })), nil
	case Floats, Ints:
		return withMissing(entries.Take(rows), a), nil
	}
	if a.NullN() > 0 {
		return nil, errors.New("it has missing values")
	}
	return entries.Take(rows), nil
}

var errRagged = errors.New("its lists are missing or differ in length; save the table without this column")

func fromList(a array.ListLike) (Values, error) {
	items, err := fromArrow(a.ListValues())
	if err != nil {
		return nil, err
	}
	numbers, ok := AsFloats(items)
	if !ok {
		return Strings(each(a, a.ValueStr)), nil
	}
	if a.Len() == 0 {
		if fixed, ok := a.DataType().(*arrow.FixedSizeListType); ok {
			return Vectors{Width: int(fixed.Len())}, nil
		}
		return Vectors{Width: 1}, nil
	}
	first, end := a.ValueOffsets(0)
	width := end - first
	for row := range a.Len() {
		from, to := a.ValueOffsets(row)
		if a.IsNull(row) || width < 1 || to-from != width || from != first+int64(row)*width {
			return nil, errRagged
		}
		end = to
	}
	return Vectors{int(width), slices.Clip(numbers)[first:end]}, nil
}
