// Package pages allocates large arrays in huge pages, as NumPy and Arrow do. Small pages cost a fault for
// every 4 kB at the first touch, which takes longer than filling them, and then address translations.
package pages

import "unsafe"

// Make is make for a slice that will be filled.
func Make[E any](length int) []E {
	const worthwhile = 4 << 20
	values := make([]E, length)
	if size := length * int(unsafe.Sizeof(*new(E))); size >= worthwhile {
		adviseHuge(unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), size))
	}
	return values
}
