package formats

import (
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/parquet-go/parquet-go"
)

// orderedGroup keeps the order of its fields, which parquet.Group sorts by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

// writeParquet writes plain values under Snappy, which every reader opens.
func writeParquet(w io.Writer, t *Table) error {
	if len(t.Columns) == 0 {
		return errors.New("a Parquet file needs at least one column")
	}
	root := orderedGroup{Group: parquet.Group{}}
	for _, column := range t.Columns {
		root.Group[column.Name] = parquetNode(column.Values)
		root.fields = append(root.fields, parquet.Group{column.Name: root.Group[column.Name]}.Fields()...)
	}
	writer := parquet.NewWriter(w, parquet.NewSchema("table", root), parquet.Compression(&parquet.Snappy),
		parquet.DefaultEncoding(&parquet.Plain), parquet.DataPageVersion(1))
	for _, key := range slices.Sorted(maps.Keys(t.Meta)) {
		writer.SetKeyValueMetadata(key, t.Meta[key])
	}
	const batchesPerGroup = 16
	var values []parquet.Value
	step := rowsPerBatch(t)
	for from := 0; from < t.Rows(); from += step {
		for i, column := range t.Slice(from, min(from+step, t.Rows())).Columns {
			values = appendParquet(values[:0], column.Values, i)
			if _, err := writer.ColumnWriters()[i].WriteRowValues(values); err != nil {
				return err
			}
		}
		if (from/step+1)%batchesPerGroup == 0 {
			if err := writer.Flush(); err != nil {
				return err
			}
		}
	}
	return writer.Close()
}

func parquetNode(values Values) parquet.Node {
	switch values.(type) {
	case Ints:
		return parquet.Leaf(parquet.Int64Type)
	case Strings:
		return parquet.String()
	case Bools:
		return parquet.Leaf(parquet.BooleanType)
	case Bytes:
		return parquet.Leaf(parquet.ByteArrayType)
	case Vectors:
		return parquet.List(parquet.Leaf(parquet.DoubleType))
	}
	return parquet.Leaf(parquet.DoubleType)
}

func appendParquet(out []parquet.Value, values Values, column int) []parquet.Value {
	for row := range values.Len() {
		switch values := values.(type) {
		case Floats:
			out = append(out, parquet.DoubleValue(values[row]).Level(0, 0, column))
		case Ints:
			out = append(out, parquet.Int64Value(values[row]).Level(0, 0, column))
		case Strings:
			out = append(out, parquet.ByteArrayValue([]byte(values[row])).Level(0, 0, column))
		case Bools:
			out = append(out, parquet.BooleanValue(values[row]).Level(0, 0, column))
		case Bytes:
			out = append(out, parquet.ByteArrayValue(values[row]).Level(0, 0, column))
		case Vectors:
			for i, item := range values.Row(row) {
				out = append(out, parquet.DoubleValue(item).Level(min(i, 1), 1, column))
			}
		}
	}
	return out
}
