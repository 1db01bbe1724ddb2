package store

import (
	"cmp"
	"hash"
	"io"
	"os"
	"sync"
	"sync/atomic"
)

// A spool hashes content on its way to a file. Writing takes longer than making and hashing it, so whole blocks
// are written by another goroutine.
type spool struct {
	file  *os.File
	hash  hash.Hash
	size  int64
	block *block // being filled
	used  int

	queue   chan *block // nil until a block is full
	writer  sync.WaitGroup
	failure atomic.Pointer[error]
}

// A block fits a processor's cache. Linux writes such aligned pieces into large pages, which is faster.
type block [blockSize]byte

const blockSize = 1 << 19

var blocks = sync.Pool{New: func() any { return new(block) }}

func newSpool(file *os.File) *spool {
	return &spool{file: file, hash: newContentHash(), block: blocks.Get().(*block)}
}

func (s *spool) Write(data []byte) (n int, err error) {
	for n < len(data) && err == nil {
		copied := copy(s.block[s.used:], data[n:])
		n, err = n+copied, s.advance(copied)
	}
	return n, err
}

// ReadFrom spares io.Copy a buffer of its own.
func (s *spool) ReadFrom(r io.Reader) (total int64, err error) {
	for err == nil {
		n, readErr := r.Read(s.block[s.used:])
		total, err = total+int64(n), cmp.Or(s.advance(n), readErr)
	}
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure, as for io.Copy
		return total, nil
	}
	return total, err
}

func (s *spool) advance(n int) error {
	if s.size, s.used = s.size+int64(n), s.used+n; s.used < blockSize {
		return nil
	}
	if s.queue == nil {
		s.queue = make(chan *block, 4)
		s.writer.Go(s.writeQueue)
	}
	s.hash.Write(s.block[:])
	s.queue <- s.block
	s.block, s.used = blocks.Get().(*block), 0
	return s.err()
}

func (s *spool) writeQueue() {
	const flushSize = 4 * blockSize
	var written int64
	for full := range s.queue {
		if _, err := s.file.Write(full[:]); err != nil {
			s.failure.CompareAndSwap(nil, &err)
		}
		blocks.Put(full)
		if written += blockSize; written%flushSize == 0 {
			startFlush(s.file, written-flushSize, flushSize)
		}
	}
}

func (s *spool) err() error {
	if err := s.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// finish writes the rest. It must be called, once.
func (s *spool) finish() error {
	defer blocks.Put(s.block)
	s.hash.Write(s.block[:s.used])
	if s.queue != nil {
		close(s.queue)
		s.writer.Wait()
	}
	_, err := s.file.Write(s.block[:s.used])
	return cmp.Or(s.err(), err)
}
