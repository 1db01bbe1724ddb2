package formats

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// readParquet reads the columns and their row groups in parallel.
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
	groups := slices.DeleteFunc(slices.Clone(file.Metadata().RowGroups), func(g format.RowGroup) bool { return g.NumRows == 0 })
	columns := make([]*parquetColumn, len(leaves))
	for i, leaf := range leaves {
		if columns[i], err = newParquetColumn(leaf, &elements[i], groups); err != nil {
			return nil, columns[i].blame(err)
		}
	}
	err = inParallel(len(columns)*len(groups), options.Threads, func(task int, buffers *pageBuffers) error {
		column := columns[task/len(groups)]
		return column.blame(column.readGroup(src, task%len(groups), buffers))
	})
	if err != nil {
		return nil, err
	}
	sheet = newSheet()
	for _, column := range columns {
		values, err := column.join()
		if err != nil {
			return nil, column.blame(err)
		}
		sheet.add(column.name(), values, origin{single: column.leaf.Type().Kind() == parquet.Float})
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
