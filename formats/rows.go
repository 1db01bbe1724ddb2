package formats

import (
	"maps"

	"github.com/driftline/driftline/formats/pages"
)

// Take returns a copy of the given rows, in the given order, with the same metadata.
func (t *Table) Take(rows []int) *Table {
	return t.mapValues(func(v Values) Values { return v.Take(rows) })
}

// Slice returns the rows from..to-1, which share their memory and metadata with t.
func (t *Table) Slice(from, to int) *Table {
	return t.mapValues(func(v Values) Values { return v.Slice(from, to) })
}

// Clone returns a copy whose rows and metadata can be changed without changing t.
func (t *Table) Clone() *Table {
	clone := t.Select(nil, false)
	clone.Meta = maps.Clone(t.Meta)
	return clone
}

// Select returns a copy of the rows whose mark is the given one. With no marks it copies them all.
func (t *Table) Select(marks []bool, mark bool) *Table {
	p := picking{marks: marks, mark: mark, copied: true, rows: t.Rows()}
	for _, m := range marks {
		if m != mark {
			p.rows--
		}
	}
	return t.mapValues(p.of)
}

// Retain is Select within the memory of t, which it leaves unusable.
func (t *Table) Retain(marks []bool, mark bool) *Table {
	return t.mapValues(picking{marks: marks, mark: mark}.of)
}

func (t *Table) mapValues(change func(Values) Values) *Table {
	columns := make([]Column, len(t.Columns))
	for i, column := range t.Columns {
		columns[i] = Column{column.Name, change(column.Values)}
	}
	return &Table{Columns: columns, Meta: t.Meta}
}

type picking struct {
	marks        []bool
	mark, copied bool
	rows         int // of a copy
}

func (p picking) of(values Values) Values {
	switch values := values.(type) {
	case Floats:
		return pick(p, values, 1)
	case Ints:
		return pick(p, values, 1)
	case Strings:
		return pick(p, values, 1)
	case Bools:
		return pick(p, values, 1)
	case Bytes:
		return pick(p, values, 1)
	}
	vectors := values.(Vectors)
	return Vectors{vectors.Width, pick(p, vectors.Data, vectors.Width)}
}

func pick[S ~[]E, E any](p picking, values S, width int) S {
	picked, n := values, 0
	if p.copied {
		picked = pages.Make[E]((p.rows + 1) * width)
	}
	if p.marks == nil {
		n = copy(picked, values)
	}
	for row, mark := range p.marks {
		// Every row is written and only some are kept, since a branch on random marks would be slower.
		if width == 1 {
			picked[n] = values[row]
		} else {
			copy(picked[n:n+width], values[row*width:])
		}
		if mark == p.mark {
			n += width
		}
	}
	return picked[:n:n]
}
