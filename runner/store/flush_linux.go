package store

import (
	"os"

	"golang.org/x/sys/unix"
)

// startFlush sends part of a file to the disk without waiting, which leaves little for the sync at the end.
// That sync reports any error.
func startFlush(file *os.File, from, size int64) {
	_ = unix.SyncFileRange(int(file.Fd()), from, size, unix.SYNC_FILE_RANGE_WRITE)
}
