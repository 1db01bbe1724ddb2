//go:build unix

package store

import "golang.org/x/sys/unix"

func (s *Signature) addInode(path string) error {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return err
	}
	s.Device, s.Inode, s.Changed = uint64(stat.Dev), stat.Ino, stat.Ctim.Nano() //nolint:unconvert // Dev is narrower on Darwin
	return nil
}
