package store

import (
	"errors"
	"hash"
	"os"
)

// A tee hashes what it writes to a file. Hashing, writing and syncing each move about 1 GB/s, so for
// large content it does all three at once.
type tee struct {
	file     *os.File
	hash     hash.Hash
	unsynced int
	syncing  chan error // has the result of the sync in progress, or is nil
}

const (
	worthAThread = 64 << 10
	worthASync   = 2 << 20
)

func (t *tee) Write(data []byte) (n int, err error) {
	if len(data) < worthAThread {
		t.hash.Write(data)
		return t.write(data)
	}
	written := make(chan struct{})
	go func() {
		n, err = t.write(data)
		close(written)
	}()
	t.hash.Write(data)
	<-written
	return n, err
}

func (t *tee) write(data []byte) (int, error) {
	n, err := t.file.Write(data)
	if t.unsynced += n; t.unsynced >= worthASync && (t.syncing == nil || len(t.syncing) > 0) {
		err = errors.Join(err, t.wait())
		done := make(chan error, 1)
		t.unsynced, t.syncing = 0, done
		go func() { done <- t.file.Sync() }()
	}
	return n, err
}

// wait returns the error of the sync in progress, which a later one would not report again.
func (t *tee) wait() (err error) {
	if t.syncing != nil {
		err, t.syncing = <-t.syncing, nil
	}
	return err
}
