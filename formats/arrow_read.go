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
func ReadArrow(src Source) (*Table, error) {
	sheet, err := readArrow(src, Options{})
	if err != nil {
		return nil, err
	}
	return sheet.Table, sheet.Validate()
}

func readArrow(src Source, _ Options) (sheet *Sheet, err error) {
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

	sheet = newSheet()
	for i, field := range schema.Fields() {
		if columns[i].values == nil {
			if err := addArrow(&columns[i], array.MakeArrayOfNull(memory.DefaultAllocator, field.Type, 0)); err != nil {
				return nil, fmt.Errorf("column %q: %w", field.Name, err)
			}
		}
		sheet.add(field.Name, columns[i].values, origin{single: field.Type.ID() == arrow.FLOAT32})
	}
	if len(columns) > 0 && sheet.Rows() != rows {
		return nil, damaged("Arrow", fmt.Errorf("%d of its %d rows can be read", sheet.Rows(), rows))
	}
	if meta := schema.Metadata(); meta.Len() > 0 {
		sheet.Meta = meta.ToMap()
	}
	return sheet, nil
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
	options := []ipc.Option{ipc.WithAllocator(&recycler{check: &check, free: map[int][][]byte{}}), ipc.WithEnsureNativeEndian(true)}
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
type recycler struct {
	check *arrowCheck
	free  map[int][][]byte // by size
}

func (r *recycler) Allocate(size int) []byte {
	// The library reads past the end of a list of buffers that is too short, and so finds lengths that no check saw.
	if int64(size) > r.check.src.Size()+2*r.check.buffered+1<<20 {
		panic(errCut)
	}
	free := r.free[size]
	if len(free) == 0 {
		return memory.DefaultAllocator.Allocate(size)
	}
	r.free[size] = free[:len(free)-1]
	return free[len(free)-1]
}

func (r *recycler) Reallocate(size int, old []byte) []byte {
	grown := r.Allocate(size)
	copy(grown, old)
	return grown
}

func (r *recycler) Free(buffer []byte) {
	const maxSizes = 64 // compressed batches all differ in size, and would pile up
	if len(r.free) > maxSizes {
		clear(r.free)
	}
	clear(buffer)
	r.free[len(buffer)] = append(r.free[len(buffer)], buffer)
}
