package formats

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"
)

// ReadArrow reads an Arrow file or stream, one batch at a time. The table shares no memory with src.
func ReadArrow(src Source) (table *Table, err error) {
	defer catchDamage("Arrow", &err)
	schema, next, rows, err := openArrow(src)
	if err != nil {
		return nil, damaged("Arrow", err)
	}
	if err := checkSize(rows, schema.NumFields()); err != nil {
		return nil, err
	}
	columns := make([]columnBuilder, schema.NumFields())
	for {
		record, err := next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, damaged("Arrow", err)
		}
		for i, part := range record.Columns() {
			columns[i].capacity = rows
			if err := addArrow(&columns[i], part); err != nil {
				return nil, fmt.Errorf("column %q: %w", record.ColumnName(i), err)
			}
		}
	}

	table = &Table{}
	for i, field := range schema.Fields() {
		if columns[i].values == nil {
			if err := addArrow(&columns[i], array.MakeArrayOfNull(memory.DefaultAllocator, field.Type, 0)); err != nil {
				return nil, fmt.Errorf("column %q: %w", field.Name, err)
			}
		}
		table.Columns = append(table.Columns, Column{field.Name, columns[i].values})
	}
	if len(columns) > 0 && table.Rows() != rows {
		return nil, damaged("Arrow", fmt.Errorf("%d of its %d rows can be read", table.Rows(), rows))
	}
	if meta := schema.Metadata(); meta.Len() > 0 {
		table.Meta = meta.ToMap()
	}
	return table, table.Validate()
}

func addArrow(column *columnBuilder, part arrow.Array) error {
	values, err := fromArrow(part)
	if err != nil {
		return err
	}
	return column.add(values)
}

// openArrow checks every length in src before the library, which trusts them, sees it.
// A record from next is valid until the following call.
func openArrow(src Source) (schema *arrow.Schema, next func() (arrow.Record, error), rows int, err error) {
	start, err := readAt(src, 0, int64(len(ipc.Magic)))
	if err != nil {
		return nil, nil, 0, err
	}
	check := arrowCheck{src: src}
	input := io.NewSectionReader(src, 0, src.Size())
	options := []ipc.Option{ipc.WithAllocator(recycler{}), ipc.WithEnsureNativeEndian(true)}
	if bytes.Equal(start, ipc.Magic) {
		if err := check.file(); err != nil {
			return nil, nil, 0, err
		}
		file, err := ipc.NewFileReader(input, options...)
		if err != nil {
			return nil, nil, 0, err
		}
		return file.Schema(), file.Read, check.rows, nil
	}
	if err := check.stream(); err != nil {
		return nil, nil, 0, err
	}
	stream, err := ipc.NewReader(input, options...)
	if err != nil {
		return nil, nil, 0, err
	}
	return stream.Schema(), stream.Read, check.rows, nil
}

// A recycler hands the buffers of one batch to the next. Left to the collector, they would double the peak memory.
type recycler map[int][][]byte

func (r recycler) Allocate(size int) []byte {
	free := r[size]
	if len(free) == 0 {
		return memory.DefaultAllocator.Allocate(size)
	}
	r[size] = free[:len(free)-1]
	return free[len(free)-1]
}

func (r recycler) Reallocate(size int, old []byte) []byte {
	return memory.DefaultAllocator.Reallocate(size, old)
}

func (r recycler) Free(buffer []byte) {
	const maxSizes = 64 // compressed batches all differ in size, and would pile up
	if len(r) > maxSizes {
		clear(r)
	}
	clear(buffer)
	r[len(buffer)] = append(r[len(buffer)], buffer)
}
