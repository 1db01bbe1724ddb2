//go:build !linux

package store

import "os"

func startFlush(*os.File, int64, int64) {}
