// Package random draws reproducible numbers from the counter-based generator Philox4x32-7. A draw
// depends only on its key and position, so work can be split between threads in any way.
package random

import (
	"crypto/sha256"
	"encoding/binary"
	"math/rand/v2"

	"github.com/driftline/driftline/internal/kernel"
)

// Block divides every position at which Normal and Uniform may start.
const Block = 64

// A Key selects one of 2^64 independent generators. Use each key for one purpose, and Derive others.
type Key uint64

// NewKey returns the key of a stage's random stream.
func NewKey(stream [32]byte) Key { return hash(stream[:]) }

// Derive returns an independent key for a named purpose. It hashes, so call it outside inner loops.
func (k Key) Derive(label string, n ...int) Key {
	text := binary.LittleEndian.AppendUint64(make([]byte, 0, 64), uint64(k))
	text = append(binary.AppendUvarint(text, uint64(len(label))), label...)
	for _, i := range n {
		text = binary.AppendVarint(text, int64(i))
	}
	return hash(text)
}

// Split returns the i-th of a family of independent keys. It is cheap enough for every step.
func (k Key) Split(i int) Key {
	child, _ := kernel.Philox(uint64(k), splitSequence, uint64(i))
	return Key(child)
}

// The last two sequences are set aside, so that these uses of a key do not repeat its other draws.
const (
	splitSequence = 1<<64 - 1 - iota
	randSequence
)

func hash(text []byte) Key {
	sum := sha256.Sum256(text)
	return Key(binary.LittleEndian.Uint64(sum[:]))
}

// Rand returns a generator for scalar draws, which starts afresh at every call.
func (k Key) Rand() *rand.Rand { return rand.New(&Source{Key: k}) }

// A Source is the rand.Source of a key. Assigning Source{Key: k} restarts it without allocating.
type Source struct {
	Key    Key
	drawn  uint64
	second uint64
}

// Uint64 returns the next 64 random bits.
func (s *Source) Uint64() uint64 {
	bits := s.second
	if s.drawn%2 == 0 {
		bits, s.second = kernel.Philox(uint64(s.Key), randSequence, s.drawn/2)
	}
	s.drawn++
	return bits
}

// Normal fills dst with normal numbers of mean 0 and standard deviation scale. Element i depends
// only on key, sequence and first+i. first is a multiple of Block.
func Normal[T kernel.Float](dst []T, key Key, sequence uint64, first int, scale T) {
	kernel.Best[T]().Normal(dst, uint64(key), sequence, counter[T](first), scale)
}

// Uniform is like Normal for the open interval (0, 1). The two use the same bits, so give them
// different keys or sequences.
func Uniform[T kernel.Float](dst []T, key Key, sequence uint64, first int) {
	kernel.Best[T]().Uniform(dst, uint64(key), sequence, counter[T](first))
}

func counter[T kernel.Float](first int) uint64 {
	if first%Block != 0 {
		panic("random: the first position is not a multiple of Block")
	}
	return uint64(first / kernel.Lanes[T]() * (64 / kernel.CounterBytes))
}
