package formats

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sync/errgroup"
)

// readParquet reads the columns in parallel. The fields of a struct become columns named a.b.
func readParquet(src Source, options Options) (sheet *Sheet, err error) {
	defer catchDamage("Parquet", &err)
	file, err := openParquet(src)
	if err != nil {
		return nil, damaged("Parquet", err)
	}
	leaves := leavesOf(file.Root())
	if err := checkSize(int(file.NumRows()), len(leaves)); err != nil {
		return nil, err
	}
	elements := slices.DeleteFunc(slices.Clone(file.Metadata().Schema[1:]), func(e format.SchemaElement) bool { return e.NumChildren.V > 0 })
	if len(elements) != len(leaves) {
		return nil, damaged("Parquet", errCut)
	}
	columns, failures := make([]Values, len(leaves)), make([]error, len(leaves))
	var group errgroup.Group
	group.SetLimit(options.Threads)
	for i, leaf := range leaves {
		group.Go(func() error {
			columns[i], failures[i] = readLeaf(src, file.Metadata(), leaf, &elements[i])
			return nil
		})
	}
	_ = group.Wait() // the first column's error counts, not the first in time

	sheet = newSheet()
	for i, leaf := range leaves {
		name := strings.Join(leaf.Path(), ".")
		if leaf.MaxRepetitionLevel() > 0 && len(leaf.Path()) <= 3 { // NAME.list.element
			name = leaf.Path()[0]
		}
		if failures[i] != nil {
			return nil, fmt.Errorf("column %q: %w", name, failures[i])
		}
		sheet.add(name, columns[i], origin{single: leaf.Type().Kind() == parquet.Float})
	}
	sheet.Meta = map[string]string{}
	for _, pair := range file.Metadata().KeyValueMetadata {
		sheet.Meta[pair.Key] = pair.Value
	}
	return sheet, nil
}

func openParquet(src Source) (*parquet.File, error) {
	tail, err := readAt(src, src.Size()-8, 8)
	if err != nil || !bytes.HasSuffix(tail, []byte("PAR1")) {
		return nil, errCut
	}
	length := int64(binary.LittleEndian.Uint32(tail))
	footer, err := readAt(src, src.Size()-8-length, length)
	if err != nil {
		return nil, err
	}
	var meta format.FileMetaData
	if _, err := decodeThrift(footer, &meta); err != nil {
		return nil, err
	}
	for _, element := range meta.Schema {
		if int(element.NumChildren.V) > len(meta.Schema) {
			return nil, errCut
		}
	}
	var rows int64
	for _, group := range meta.RowGroups {
		rows += group.NumRows
	}
	if rows != meta.NumRows || rows < 0 {
		return nil, errors.New("its row counts disagree")
	}
	return parquet.OpenFile(src, src.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
}

// decodeThrift first skips over the value, which allocates nothing, to prove that its lists are as long as they say.
func decodeThrift[T any](data []byte, value *T) (length int, err error) {
	var protocol thrift.CompactProtocol
	if err := thrift.NewDecoder(protocol.NewReaderFromBytes(data)).Decode(&struct{}{}); err != nil {
		return 0, err
	}
	reader := protocol.NewReaderFromBytes(data)
	err = thrift.NewDecoder(reader).Decode(value)
	return reader.BytesRead(), err
}

func leavesOf(column *parquet.Column) (leaves []*parquet.Column) {
	for _, child := range column.Columns() {
		if child.Leaf() {
			leaves = append(leaves, child)
		}
		leaves = append(leaves, leavesOf(child)...)
	}
	return leaves
}

func readLeaf(src Source, meta *format.FileMetaData, leaf *parquet.Column, element *format.SchemaElement) (values Values, err error) {
	defer catchDamage("Parquet", &err)
	rows := int(meta.NumRows)
	reader := pageReader{leaf: leaf, logical: element.LogicalType.Value}
	if known := leaf.Type().LogicalType(); known != nil { // it knows the older annotations, but not float16
		reader.logical = known.Value
	}
	if leaf.MaxRepetitionLevel() == 0 {
		reader.column.capacity = rows
	}
	for _, group := range meta.RowGroups {
		chunk := group.Columns[leaf.Index()].MetaData
		if group.NumRows == 0 {
			continue
		}
		if chunk.NumValues < group.NumRows {
			return nil, damaged("Parquet", errCut)
		}
		if err := reader.readChunk(src, &chunk); err != nil {
			return nil, damaged("Parquet", err)
		}
	}
	if values = reader.column.values; values == nil {
		values = fromParquet(reader.logical, leaf.Type().NewValues(nil, nil), 0)
	}
	if leaf.MaxRepetitionLevel() > 0 {
		return asLists(values, reader.repetition, rows)
	}
	if values.Len() != rows {
		return nil, damaged("Parquet", errCut)
	}
	return values, nil
}

// asLists cuts items into lists of equal length. A repetition level of 0 starts a row.
func asLists(items Values, repetition []byte, rows int) (Values, error) {
	numbers, ok := AsFloats(items)
	if !ok {
		return nil, fmt.Errorf("it holds lists of %s; save the table without this column", items.Kind())
	}
	width := max(len(numbers)/max(rows, 1), 1)
	for i, level := range repetition {
		if (level == 0) != (i%width == 0) {
			return nil, errRagged
		}
	}
	if len(numbers) != rows*width {
		return nil, errRagged
	}
	return Vectors{width, numbers}, nil
}
