package kernel

import "math/bits"

// A sortPass runs some consecutive levels of a bitonic merge on each span of rows. A level orders
// every row in the lower half of a span against the row half a span later, and the next level does
// the same with spans of half the size. With mirror, the first level pairs rows from the two ends
// of the span instead. Every exchange puts the lesser key first, so rows past the end act as +Inf
// and any number of rows can be sorted.
type sortPass[T Float] func(keys, payload []T, span, levels int, mirror bool)

// A sortNetwork orders the passes of a bitonic sort so that most of them work in the first cache.
type sortNetwork[T Float] struct {
	pass   sortPass[T]
	levels int // the most that one pass can take
}

// cachedRows rows of keys and payload take 32 KiB.
const cachedRows = 256

func (s sortNetwork[T]) sortLanes(keys, payload []T) {
	rows := len(keys) / Lanes[T]()
	if rows < 2 {
		return
	}
	size := 1 << bits.Len(uint(rows-1))
	span := 2
	if size > cachedRows {
		inPieces(keys, payload, size/2, s.sortLanes)
		span = size
	}
	for ; span <= size; span *= 2 {
		s.merge(keys, payload, span, true)
	}
}

func (s sortNetwork[T]) merge(keys, payload []T, span int, mirror bool) {
	if span == 1 {
		return
	}
	levels := min(s.levels, bits.TrailingZeros(uint(span)))
	s.pass(keys, payload, span, levels, mirror)
	span >>= levels
	inPieces(keys, payload, max(span, cachedRows), func(keys, payload []T) { s.merge(keys, payload, span, false) })
}

func inPieces[T Float](keys, payload []T, rows int, visit func(keys, payload []T)) {
	for len(keys) > 0 {
		n := min(len(keys), rows*Lanes[T]())
		visit(keys[:n], payload)
		if keys = keys[n:]; payload != nil {
			payload = payload[n:]
		}
	}
}

// plainSortPass takes one level.
func plainSortPass[T Float](keys, payload []T, span, _ int, mirror bool) {
	lanes, partner := Lanes[T](), span/2
	if mirror {
		partner = span - 1
	}
	for high := range len(keys) / lanes {
		low := high ^ partner
		if low > high {
			continue
		}
		for lane := range lanes {
			if i, j := low*lanes+lane, high*lanes+lane; keys[j] < keys[i] {
				keys[i], keys[j] = keys[j], keys[i]
				if payload != nil {
					payload[i], payload[j] = payload[j], payload[i]
				}
			}
		}
	}
}
