package formats

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"
	"slices"

	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"
)

// fromParquet converts decoded values, of which there should be count. Floats and Ints may share their memory.
func fromParquet(logical format.LogicalTypeValue, decoded encoding.Values, count int) Values {
	switch decoded.Kind() {
	case encoding.Boolean:
		packed, truths := decoded.Boolean(), make(Bools, count)
		for i := range truths {
			truths[i] = packed[i/8]>>(i%8)&1 == 1
		}
		return truths
	case encoding.Double:
		return Floats(decoded.Double())
	case encoding.Float:
		return Floats(convert[float64](decoded.Float()))
	case encoding.Int32:
		if whole, ok := logical.(*format.IntType); ok && !whole.IsSigned {
			return Ints(convert[int64](decoded.Uint32()))
		}
		return fromParquetIntegers(convert[int64](decoded.Int32()), logical)
	case encoding.Int64:
		if whole, ok := logical.(*format.IntType); ok && !whole.IsSigned {
			return fromUnsigned(decoded.Uint64())
		}
		return fromParquetIntegers(decoded.Int64(), logical)
	case encoding.Int96: // a timestamp: nanoseconds of the day, and the Julian day
		const unixEpoch = 2440588
		data, _ := decoded.Data()
		return Floats(elements(data, 12, func(e []byte) float64 {
			return (float64(binary.LittleEndian.Uint32(e[8:]))-unixEpoch)*secondsPerDay + float64(binary.LittleEndian.Uint64(e))/1e9
		}))
	case encoding.FixedLenByteArray:
		data, size := decoded.FixedLenByteArray()
		return fromParquetBytes(slices.Collect(slices.Chunk(data, size)), logical)
	}
	data, offsets := decoded.ByteArray()
	items := make([][]byte, max(len(offsets)-1, 0))
	for i := range items {
		items[i] = data[offsets[i]:offsets[i+1]]
	}
	return fromParquetBytes(items, logical)
}

// fromParquetIntegers turns dates and times into seconds.
func fromParquetIntegers(values []int64, logical format.LogicalTypeValue) Values {
	inSeconds := func(unit format.TimeUnit) Floats {
		perSecond := 1e9 / float64(unit.Value.Duration())
		return mapped(values, func(ticks int64) float64 { return float64(ticks) / perSecond })
	}
	switch logical := logical.(type) {
	case *format.DecimalType:
		return Floats(mapped(values, func(digits int64) float64 { return decimalToFloat(big.NewInt(digits), logical.Scale) }))
	case *format.DateType:
		return Floats(mapped(values, func(days int64) float64 { return float64(days) * secondsPerDay }))
	case *format.TimestampType:
		return inSeconds(logical.Unit)
	case *format.TimeType:
		return inSeconds(logical.Unit)
	}
	return Ints(values)
}

func fromParquetBytes(items [][]byte, logical format.LogicalTypeValue) Values {
	switch logical := logical.(type) {
	case *format.StringType, *format.EnumType, *format.JsonType:
		return Strings(mapped(items, func(item []byte) string { return string(item) }))
	case *format.Float16Type:
		return Floats(mapped(items, func(item []byte) float64 { return halfToFloat(binary.LittleEndian.Uint16(item)) }))
	case *format.DecimalType:
		return Floats(mapped(items, func(item []byte) float64 {
			digits := new(big.Int).SetBytes(item)
			if isNegative := item[0] >= 0x80; isNegative {
				digits.Sub(digits, new(big.Int).Lsh(big.NewInt(1), uint(8*len(item))))
			}
			return decimalToFloat(digits, logical.Scale)
		}))
	}
	return Bytes(mapped(items, bytes.Clone))
}

func mapped[From, To any](values []From, change func(From) To) []To {
	changed := make([]To, len(values))
	for i, value := range values {
		changed[i] = change(value)
	}
	return changed
}

// withGaps spreads values over the places whose level is present, and marks the others as missing.
func withGaps(values Values, levels []byte, present byte) Values {
	switch values := values.(type) {
	case Strings:
		return fillGaps(values, levels, present, "")
	case Bools:
		return fillGaps(values, levels, present, false)
	case Bytes:
		return fillGaps(values, levels, present, nil)
	}
	numbers, _ := AsFloats(values)
	return fillGaps(numbers, levels, present, math.NaN())
}

func fillGaps[S ~[]E, E any](values S, levels []byte, present byte, missing E) S {
	return mapped(levels, func(level byte) (value E) {
		if level != present {
			return missing
		}
		value, values = values[0], values[1:]
		return value
	})
}
