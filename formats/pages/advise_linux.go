package pages

import "golang.org/x/sys/unix"

// adviseHuge relies on Go to start a large allocation on a page. A kernel that declines only loses the speed.
func adviseHuge(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }
