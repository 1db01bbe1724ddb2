package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/driftline/driftline/runner/internal/link"
)

// A Remote holds records and objects for other caches, in the layout of a cache. Names have
// slashes, and a file that is not there is fs.ErrNotExist. Nothing that it returns is believed unchecked.
type Remote interface {
	// String names the remote for people.
	String() string
	// Reach finds out quickly whether the remote can be used. The other methods follow its success.
	Reach(writing bool) error
	Stat(name string) (Entry, error)
	Open(name string) (io.ReadCloser, error)
	// Put makes a file appear whole or not at all.
	Put(name string, content *io.SectionReader) error
	// List returns the last element of the name of every file under a folder.
	List(folder string) ([]string, error)
}

// An Entry describes a remote's file.
type Entry struct {
	Size int64
	// Version changes when the file is written again.
	Version string
}

// A Connection says how a store uses a remote.
type Connection struct {
	Remote Remote
	// KeepRecords saves the records that Find takes from the remote.
	KeepRecords bool
	// Writing says that Push will follow.
	Writing bool
	// Log hears of transfers, and of the remote's damaged files.
	Log *zap.Logger
	// Lost, if not nil, is called with the remote's first failure, unless that is an interruption.
	// After a failure the remote is left alone.
	Lost func(error)
}

// A peer is a connection in use.
type peer struct {
	Connection
	reach   func() error
	failure atomic.Pointer[error]
	// slots bounds the downloads of all callers together.
	slots chan struct{}

	mutex   sync.Mutex
	offers  map[Object]*offer
	damaged map[string]bool
	tally   Tally
}

// transfers is how many files move at once.
const transfers = 16

// Connect lets Find, Fetch, Push and Pull use a remote. It is first contacted when one of them needs it.
func (s *Store) Connect(c Connection) {
	s.peer = &peer{
		Connection: c, reach: sync.OnceValue(func() error { return c.Remote.Reach(c.Writing) }),
		slots: make(chan struct{}, transfers), offers: map[Object]*offer{}, damaged: map[string]bool{},
	}
}

// Connected says whether Connect has been called.
func (s *Store) Connected() bool { return s.peer != nil }

// ErrUnreachable is wrapped by a remote's failure.
var ErrUnreachable = errors.New("cannot be used")

// ask makes a request. Its error is fs.ErrNotExist or ErrUnreachable.
func (p *peer) ask(request func() error) error {
	if err := p.reach(); err != nil {
		return p.lose(err)
	}
	if err := p.lost(); err != nil {
		return err
	}
	err := request()
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return p.lose(err)
}

func (p *peer) lose(cause error) error {
	// The cause is not wrapped, since a remote that is missing must not pass for a file that is.
	err := fmt.Errorf("the remote %s %w: %s", p.Remote, ErrUnreachable, cause.Error())
	if p.failure.CompareAndSwap(nil, &err) && p.Lost != nil && !errors.Is(cause, context.Canceled) {
		p.Lost(err)
	}
	return p.lost()
}

func (p *peer) lost() error {
	if err := p.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// noteDamage says once that a file of the remote is bad.
func (p *peer) noteDamage(name string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if !p.damaged[name] {
		p.damaged[name] = true
		p.Log.Warn(fmt.Sprintf("%s is %v in the remote %s", name, ErrDamaged, p.Remote))
	}
}

func remoteName(folder, name string) string { return path.Join(Format, folder, name[:2], name) }

func (o Object) remoteName() string { return remoteName(objectsDir, string(o)) }

func (k Key) remoteName() string { return remoteName(recordsDir, k.String()+".json") }

// Find is Lookup with the help of the remote, if one is connected. An object then counts as there if
// the remote has a file of its name and size, and is downloaded when it is first read or fetched.
func (s *Store) Find(key Key) (*Record, error) {
	record, miss := s.Lookup(key)
	if miss == nil || s.peer == nil {
		return record, miss
	}
	// The record that is here goes first, since other results here may be keyed by its objects.
	if record, err := s.Record(key); err == nil && s.unobtainable(record) == "" {
		return record, nil
	}
	record = s.peer.record(key)
	if record == nil {
		return nil, miss
	}
	if object := s.unobtainable(record); object != "" {
		if s.peer.lost() == nil {
			s.peer.noteDamage(object.remoteName())
		}
		return nil, miss
	}
	if s.peer.KeepRecords {
		if err := s.writing(func(w *Store) error { return writeSealed(w, w.recordPath(key), record) }); err != nil {
			s.peer.Log.Warn("a record of the remote was not saved", zap.Error(err))
		}
	}
	return record, nil
}

// Obtainable says whether an output's object is here or in the connected remote.
func (s *Store) Obtainable(output Output) bool {
	return s.Has(output) || s.peer != nil && s.offered(output)
}

// unobtainable returns an object of the record that neither side has, if there is one.
func (s *Store) unobtainable(record *Record) Object {
	for _, output := range record.Outputs {
		if !s.Obtainable(output) {
			return output.Object
		}
	}
	return ""
}

// record returns the remote's record of a key, or nil.
func (p *peer) record(key Key) *Record {
	var data []byte
	err := p.ask(func() error {
		file, err := p.Remote.Open(key.remoteName())
		if err != nil {
			return err
		}
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, mostRecordBytes))
		return err
	})
	if err != nil {
		return nil
	}
	record := parseRemoteRecord(key, data)
	if record == nil {
		p.noteDamage(key.remoteName())
	}
	return record
}

// mostRecordBytes has room for a stage with 300,000 inputs. A longer record is cut, and so fails its checksum.
const mostRecordBytes = 32 << 20

// parseRemoteRecord returns nil unless the data are a record of the key, fit to be saved here.
func parseRemoteRecord(key Key, data []byte) *Record {
	record, err := unseal[Record](data)
	if err != nil || !record.validFor(key) {
		return nil
	}
	for _, output := range record.Outputs {
		if output.Size < 0 || output.Object.extension() != link.Extension(string(output.Object)) {
			return nil
		}
	}
	record.Borrowed, record.Logged = true, false
	return record
}

// writing calls write with a store that can: this one, or one that is begun for the purpose.
func (s *Store) writing(write func(*Store) error) error {
	if s.session != nil {
		return write(s)
	}
	w, err := Begin(s.Dir())
	if err != nil {
		return err
	}
	defer w.Close()
	return write(w)
}
