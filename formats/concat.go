package formats

import (
	"fmt"

	"github.com/driftline/driftline/formats/pages"
)

// Concat joins one or more parts of the same kind end to end. Ints among Floats become Floats.
func Concat(parts ...Values) (Values, error) {
	if len(parts) == 1 {
		return parts[0], nil
	}
	var column columnBuilder
	for _, part := range parts {
		column.capacity += part.Len()
	}
	for _, part := range parts {
		if err := column.add(part); err != nil {
			return nil, err
		}
	}
	return column.values, nil
}

// A columnBuilder copies parts into one column, which it allocates once if capacity is right.
type columnBuilder struct {
	values   Values
	capacity int // in rows
}

func (b *columnBuilder) add(part Values) error {
	if b.values == nil || b.values.Len() == 0 && b.values.Kind() != part.Kind() {
		b.values = part.Slice(0, 0)
	}
	if part.Len() == 0 {
		return nil
	}
	if b.values.Kind() != part.Kind() {
		have, haveNumbers := AsFloats(b.values)
		more, moreNumbers := AsFloats(part)
		if !haveNumbers || !moreNumbers {
			return fmt.Errorf("it holds both %s and %s", b.values.Kind(), part.Kind())
		}
		b.values, part = have, more
	}
	switch have := b.values.(type) {
	case Floats:
		b.values = extend(have, part.(Floats), b.capacity)
	case Ints:
		b.values = extend(have, part.(Ints), b.capacity)
	case Strings:
		b.values = extend(have, part.(Strings), b.capacity)
	case Bools:
		b.values = extend(have, part.(Bools), b.capacity)
	case Bytes:
		b.values = extend(have, part.(Bytes), b.capacity)
	case Vectors:
		b.values = Vectors{have.Width, extend(have.Data, part.(Vectors).Data, b.capacity*have.Width)}
	}
	return nil
}

func extend[S ~[]E, E any](have, more S, capacity int) S {
	if cap(have) < capacity {
		have = append(pages.Make[E](capacity)[:0], have...)
	}
	return append(have, more...)
}
