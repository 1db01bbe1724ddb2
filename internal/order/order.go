// Package order sorts one long run of numbers, several times faster than a comparison sort.
package order

import (
	"cmp"
	"math"
	"slices"

	"github.com/driftline/driftline/internal/kernel"
)

// A Sorter keeps its buffers between calls. The zero value is ready to use.
type Sorter[T kernel.Float] struct {
	codes, spare []uint64 // 32 bits that rise with the key, above the key's position
}

// Sort puts the keys in rising order into sorted, which is other memory. Positions, unless nil, gets where each came
// from. Equal keys keep their order. There must be fewer than 2³² keys, all finite.
func (s *Sorter[T]) Sort(sorted, positions, keys []T) {
	for i, code := range s.order(keys) {
		if sorted[i] = keys[uint32(code)]; positions != nil {
			positions[i] = T(int64(uint32(code)))
		}
	}
}

// order is a radix sort on each key's place within the range of all, followed by a comparison sort of the
// keys that share a place.
func (s *Sorter[T]) order(keys []T) []uint64 {
	n := len(keys)
	if n == 0 {
		return nil
	}
	if len(s.codes) < n {
		s.codes, s.spare = make([]uint64, n), make([]uint64, n)
	}
	digits := 2
	if n > 1<<13 {
		digits = 4
	}
	low, high := keys[0], keys[0]
	for _, key := range keys {
		if key < low {
			low = key
		} else if key > high {
			high = key
		}
	}
	// Halving first keeps the range finite.
	places := float64(uint64(1)<<(8*digits) - 1)
	origin, scale := float64(low)/2, min(places/(float64(high)/2-float64(low)/2), math.MaxFloat64)
	codes, spare := s.codes[:n], s.spare[:n]
	var counts [4][256]uint32
	for i, key := range keys {
		place := uint32(int64((float64(key)/2 - origin) * scale))
		codes[i] = uint64(place)<<32 | uint64(i)
		counts[0][uint8(place)]++
		counts[1][uint8(place>>8)]++
		if digits == 4 {
			counts[2][uint8(place>>16)]++
			counts[3][uint8(place>>24)]++
		}
	}
	for digit := range digits {
		next, sum := &counts[digit], uint32(0)
		for i, count := range next {
			next[i], sum = sum, sum+count
		}
		shift := (32 + 8*uint(digit)) & 63
		for _, code := range codes {
			bucket := &next[uint8(code>>shift)]
			spare[*bucket] = code
			*bucket++
		}
		codes, spare = spare, codes
	}
	breakTies(codes, keys)
	return codes
}

func breakTies[T kernel.Float](codes []uint64, keys []T) {
	for first := 0; first < len(codes); {
		end := first + 1
		for end < len(codes) && codes[end]>>32 == codes[first]>>32 {
			end++
		}
		if end-first > 1 {
			slices.SortFunc(codes[first:end], func(a, b uint64) int {
				return cmp.Or(cmp.Compare(keys[uint32(a)], keys[uint32(b)]), cmp.Compare(a, b))
			})
		}
		first = end
	}
}
