// Package pages allocates large arrays in huge pages, as NumPy does. Small pages cost a fault for
// every 4 kB at the first touch, which takes longer than filling them, and then address translations.
//
// Huge pages have a risk. A virtual machine may give free ones back to its host, and then takes six times as
// long to get them as to get small ones. So they are not for a few megabytes, nor for a parser, whose
// threads share the faults and have more to do than fill.
package pages

import "unsafe"

// Make is make for a slice that will be filled.
func Make[E any](length int) []E {
	const worthwhile = 16 << 20
	values := make([]E, length)
	if size := length * int(unsafe.Sizeof(*new(E))); size >= worthwhile {
		adviseHuge(unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), size))
	}
	return values
}
