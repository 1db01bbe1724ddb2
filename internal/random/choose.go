package random

// Choose sets size of the marks, which start unset, at random. A larger size adds to the same choice.
func Choose(marks []bool, key Key, size int) {
	for rng := key.Rand(); size > 0; {
		if mark := &marks[rng.IntN(len(marks))]; !*mark {
			*mark = true
			size--
		}
	}
}

// Some returns size different numbers below n, or all if there are fewer, in random order. Its cost does not grow with n.
func Some(key Key, n, size int) []int {
	rng, some := key.Rand(), make([]int, min(size, n))
	moved := map[int]int{} // how far the number now at a place is from it
	for i := range some {
		j := i + rng.IntN(n-i)
		some[i], moved[j] = j+moved[j], i+moved[i]-j
	}
	return some
}
