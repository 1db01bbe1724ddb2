package formats

import (
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// A parquetColumn gathers a column from its row groups, which may be read at the same time.
type parquetColumn struct {
	leaf    *parquet.Column
	logical format.LogicalTypeValue
	groups  []format.RowGroup
	rows    int

	// whole is room for a column of numbers, which the parts fill in place. For other columns it is empty.
	whole       Values
	parts       []Values
	repetitions [][]byte
}

func newParquetColumn(leaf *parquet.Column, element *format.SchemaElement, groups []format.RowGroup) (*parquetColumn, error) {
	c := &parquetColumn{
		leaf: leaf, logical: element.LogicalType.Value, groups: groups,
		parts: make([]Values, len(groups)), repetitions: make([][]byte, len(groups)),
	}
	if known := leaf.Type().LogicalType(); known != nil { // it knows the older annotations, but not float16
		c.logical = known.Value
	}
	for _, group := range groups {
		if !within(0, group.NumRows, min(group.Columns[leaf.Index()].MetaData.NumValues, maxCells)) {
			return c, damaged("Parquet", errCut)
		}
		c.rows += int(group.NumRows)
	}
	if c.whole = fromParquet(c.logical, leaf.Type().NewValues(nil, nil), 0); c.isList() {
		return c, nil
	}
	switch c.whole.(type) {
	case Floats:
		c.whole = makeRoom[Floats](c)
	case Ints:
		c.whole = makeRoom[Ints](c)
	}
	return c, nil
}

// makeRoom starts each part as an empty slice at its place in the result.
func makeRoom[S interface {
	~[]E
	Values
}, E any](c *parquetColumn) S {
	whole := make(S, c.rows)
	for i, rest := 0, whole; i < len(c.groups); i++ {
		c.parts[i], rest = rest[:0:c.groups[i].NumRows], rest[c.groups[i].NumRows:]
	}
	return whole
}

func (c *parquetColumn) isList() bool { return c.leaf.MaxRepetitionLevel() > 0 }

// name is a.b for the field of a struct.
func (c *parquetColumn) name() string {
	if c.isList() && len(c.leaf.Path()) <= 3 { // NAME.list.element
		return c.leaf.Path()[0]
	}
	return strings.Join(c.leaf.Path(), ".")
}

func (c *parquetColumn) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("column %q: %w", c.name(), err)
}

func (c *parquetColumn) readGroup(src Source, i int, buffers *pageBuffers) (err error) {
	defer catchDamage("Parquet", &err)
	group := &c.groups[i]
	reader := pageReader{
		leaf: c.leaf, logical: c.logical, chunk: &group.Columns[c.leaf.Index()].MetaData, pageBuffers: buffers,
		column: columnBuilder{values: c.parts[i], capacity: int(group.NumRows)},
	}
	if err := reader.readChunk(src); err != nil {
		return damaged("Parquet", err)
	}
	if c.parts[i], c.repetitions[i] = reader.column.values, reader.repetition; !c.isList() && c.parts[i].Len() != int(group.NumRows) {
		return damaged("Parquet", errCut)
	}
	return nil
}

func (c *parquetColumn) join() (values Values, err error) {
	values = c.whole
	// A part of whole numbers leaves its place when it meets a null, and becomes Floats.
	if c.whole.Len() < c.rows || slices.ContainsFunc(c.parts, func(part Values) bool { return part.Kind() != c.whole.Kind() }) {
		values, err = Concat(c.parts...)
	}
	if c.parts = nil; err != nil || !c.isList() {
		return values, err
	}
	return asLists(values, slices.Concat(c.repetitions...), c.rows)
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
