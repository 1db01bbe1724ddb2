//go:build !unix

package store

// addInode leaves the ctime zero, so outside files are hashed on every run.
func (s *Signature) addInode(string) error { return nil }
