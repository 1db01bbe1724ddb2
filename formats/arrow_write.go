package formats

import (
	"bufio"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"
)

// A batch holds at most batchRows rows, and fewer where that would pass batchBytes.
const (
	batchRows  = 1 << 16
	batchBytes = 4 << 20
)

var endOfStream = []byte{0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0}

// WriteArrow writes an uncompressed Arrow file. Equal tables give equal bytes.
func WriteArrow(w io.Writer, t *Table) error {
	if err := t.Validate(); err != nil {
		return err
	}
	fields := make([]arrow.Field, len(t.Columns))
	for i, column := range t.Columns {
		fields[i] = arrow.Field{Name: column.Name, Type: toArrow(column.Values.Slice(0, 0)).DataType(), Nullable: true}
	}
	meta := arrow.MetadataFrom(t.Meta) // sorts the keys
	schema := arrow.NewSchema(fields, &meta)

	out := &positionWriter{buffer: bufio.NewWriter(w)}
	file, err := ipc.NewFileWriter(out, ipc.WithSchema(schema))
	if err != nil {
		return err
	}
	step := rowsPerBatch(t)
	for from := 0; from == 0 || from < t.Rows(); from += step {
		batch := t.Slice(from, min(from+step, t.Rows()))
		arrays := make([]arrow.Array, len(fields))
		for i, column := range batch.Columns {
			arrays[i] = toArrow(column.Values)
		}
		if err := file.Write(array.NewRecord(schema, arrays, int64(batch.Rows()))); err != nil {
			return err
		}
	}
	// The format has this marker before the footer, and the library leaves it out.
	if _, err := out.Write(endOfStream); err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	return out.buffer.Flush()
}

func rowsPerBatch(t *Table) int {
	rowBytes := 1
	for _, column := range t.Columns {
		switch values := column.Values.(type) {
		case Vectors:
			rowBytes += 8 * values.Width
		case Strings:
			rowBytes += longest(values)
		case Bytes:
			rowBytes += longest(values)
		default:
			rowBytes += 8
		}
	}
	return min(max(batchBytes/rowBytes, 1), batchRows)
}

func longest[E string | []byte](values []E) (length int) {
	for _, value := range values {
		length = max(length, len(value))
	}
	return length
}

// toArrow wraps numbers without copying them.
func toArrow(values Values) arrow.Array {
	wrap := func(kind arrow.DataType, data []byte) arrow.Array {
		return array.MakeFromData(array.NewData(kind, values.Len(), []*memory.Buffer{nil, memory.NewBufferBytes(data)}, nil, 0, 0))
	}
	switch values := values.(type) {
	case Floats:
		return wrap(arrow.PrimitiveTypes.Float64, arrow.Float64Traits.CastToBytes(values))
	case Ints:
		return wrap(arrow.PrimitiveTypes.Int64, arrow.Int64Traits.CastToBytes(values))
	case Vectors:
		kind := arrow.FixedSizeListOf(int32(values.Width), arrow.PrimitiveTypes.Float64)
		items := []arrow.ArrayData{toArrow(Floats(values.Data)).Data()}
		return array.MakeFromData(array.NewData(kind, values.Len(), []*memory.Buffer{nil}, items, 0, 0))
	case Strings:
		builder, bytes := array.NewStringBuilder(memory.DefaultAllocator), 0
		for _, value := range values {
			bytes += len(value)
		}
		builder.ReserveData(bytes)
		builder.AppendValues(values, nil)
		return builder.NewArray()
	case Bools:
		builder := array.NewBooleanBuilder(memory.DefaultAllocator)
		builder.AppendValues(values, nil)
		return builder.NewArray()
	case Bytes:
		builder := array.NewBinaryBuilder(memory.DefaultAllocator, arrow.BinaryTypes.Binary)
		builder.AppendValues(values, nil)
		return builder.NewArray()
	}
	panic(fmt.Sprintf("formats: unknown values %T", values))
}

// positionWriter lets Arrow's file writer, which seeks only to learn its position, write to a stream.
type positionWriter struct {
	buffer   *bufio.Writer
	position int64
}

func (w *positionWriter) Write(p []byte) (int, error) {
	n, err := w.buffer.Write(p)
	w.position += int64(n)
	return n, err
}

func (w *positionWriter) Seek(int64, int) (int64, error) { return w.position, nil }
