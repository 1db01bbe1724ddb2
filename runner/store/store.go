// Package store is the cache: plain files that any number of processes and hosts may share.
//
// Its invariants, from which the order of every write follows:
//
//  1. A file appears under its final name only whole, synced and read-only (see draft).
//  2. An object is written before the record that names it, and removed after that record. Only a
//     record that is marked as borrowed from a remote may come without its objects.
//  3. Nothing is believed unchecked. An object is named by its hash, other files carry a checksum,
//     and whatever is bad or missing is a miss.
//  4. Locks only save work, and times are compared only on the clock of the store's file system.
//
// So a kill at any point leaves at most some litter in work/, which the next run sweeps.
package store

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"os"
	"path/filepath"
	"regexp"
	"sync"

	"lukechampine.com/blake3"
)

// Format names the folder of this layout inside the cache, so that other layouts can lie beside it.
const Format = "v1"

// The folders of a store.
const (
	objectsDir     = "objects"
	recordsDir     = "records"
	logsDir        = "logs"
	checkpointsDir = "checkpoints"
	runsDir        = "runs"
	memosDir       = "memos"
	leasesDir      = "leases"
	workDir        = "work"
)

// A Key names a job. It is the hash of the job's text.
type Key [sha256.Size]byte

// KeyOf returns the key of a job's text.
func KeyOf(text string) Key { return sha256.Sum256([]byte(text)) }

func (k Key) String() string { return hex.EncodeToString(k[:]) }

// MarshalText writes the key in hexadecimal.
func (k Key) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, k[:]), nil }

// UnmarshalText reverses MarshalText.
func (k *Key) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(k)) {
		return fmt.Errorf("%q is not a key", text)
	}
	_, err := hex.Decode(k[:], text)
	return err
}

// An Object names content: its hash in hexadecimal, then the extension that says how to read it.
type Object string

const hashDigits = 2 * sha256.Size

var objectExtension = regexp.MustCompile(`^(\.[a-z0-9]+)?$`)

// newContentHash is BLAKE3, which is several times as fast as SHA-256. Every table is hashed at each write and read.
func newContentHash() hash.Hash { return blake3.New(hashDigits/2, nil) }

func objectOf(content hash.Hash, extension string) Object {
	return Object(hex.EncodeToString(content.Sum(nil)) + extension)
}

// valid says whether the name is well formed, and so cannot lead out of the store.
func (o Object) valid() bool {
	var sum Key
	return len(o) >= hashDigits && sum.UnmarshalText([]byte(o[:hashDigits])) == nil &&
		objectExtension.MatchString(o.extension())
}

func (o Object) extension() string { return string(o[hashDigits:]) }

// A Store reads a cache. Only one that Begin returned adds to it.
type Store struct {
	root    string
	session *session
	// peer is nil until Connect.
	peer *peer
	// ingested has the Signature of each copy of an outside file, from when this process checked its hash.
	ingested sync.Map
}

// Open returns a view of the cache in dir, which need not exist. Nothing is written.
func Open(dir string) (*Store, error) {
	root, err := filepath.Abs(filepath.Join(dir, Format))
	return &Store{root: root}, err
}

// Exists says whether a run has made a cache in dir.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, Format, workDir))
	if err != nil { // a copy may have left out the empty folders
		_, err = os.Stat(filepath.Join(dir, Format, recordsDir))
	}
	return err == nil
}

// Dir returns the absolute path of the cache.
func (s *Store) Dir() string { return filepath.Dir(s.root) }

// fanned spreads files over 256 folders, since large ones are slow on network file systems.
func (s *Store) fanned(folder, name string) string {
	const separator = string(filepath.Separator)
	return s.root + separator + folder + separator + name[:2] + separator + name
}
