package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// A Tally says what a push or a pull did.
type Tally struct {
	// Results were copied, and with them Objects of so many Bytes.
	Results int   `json:"results"`
	Objects int   `json:"objects"`
	Bytes   int64 `json:"bytes"`
	// Present results were already at the destination, and Missing ones are not whole at the source.
	Present int `json:"present"`
	Missing int `json:"missing"`
	// Differing counts the Present results of a push for which the remote has other bytes.
	Differing int `json:"differing"`
	// Damaged counts the bad files that were met in the remote.
	Damaged int `json:"damaged"`
}

func (p *peer) count(change func(*Tally)) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	change(&p.tally)
}

func (p *peer) total(err error) (Tally, error) {
	p.tally.Damaged = len(p.damaged)
	return p.tally, cmp.Or(p.lost(), err)
}

// inParallel stops at the first error.
func inParallel[T any](ctx context.Context, items []T, do func(T) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(transfers)
	for _, item := range items {
		if running.Err() == nil {
			group.Go(func() error { return do(item) })
		}
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

// Keys lists the records of the store.
func (s *Store) Keys() ([]Key, error) {
	names, err := s.names(recordsDir)
	return keysOf(names), err
}

// RemoteKeys lists the records of the connected remote.
func (s *Store) RemoteKeys() ([]Key, error) {
	var names []string
	err := s.peer.ask(func() (err error) {
		names, err = s.peer.Remote.List(path.Join(Format, recordsDir))
		return err
	})
	return keysOf(names), err
}

func keysOf(names []string) (keys []Key) {
	for _, name := range names {
		if key, ok := (file{path: name}).key(); ok {
			keys = append(keys, key)
		}
	}
	return keys
}

// Pull makes results whole here, from the connected remote. The connection must keep records.
func (s *Store) Pull(ctx context.Context, keys []Key) (Tally, error) {
	p := s.peer
	if err := p.ask(func() error { return nil }); err != nil {
		return Tally{}, err
	}
	return p.total(inParallel(ctx, keys, func(key Key) error {
		if _, err := s.Lookup(key); err == nil {
			p.count(func(t *Tally) { t.Present++ })
			return nil
		}
		if record, err := s.Find(key); err == nil {
			if err := s.Fetch(ctx, record.objects()); err != nil && !errors.Is(err, ErrDamaged) {
				return err
			}
		}
		if _, err := s.Lookup(key); err == nil {
			p.count(func(t *Tally) { t.Results++ })
		} else {
			p.count(func(t *Tally) { t.Missing++ })
		}
		return p.lost()
	}))
}

func (r *Record) objects() []Object {
	objects := make([]Object, len(r.Outputs))
	for i, output := range r.Outputs {
		objects[i] = output.Object
	}
	return objects
}

// A push plans what to upload, and then sends the objects before the records that name them.
type push struct {
	*Store
	force bool

	mutex   sync.Mutex
	records []*Record
	objects map[Object]Output
	// unsent holds the objects that turned out to be damaged here.
	unsent map[Object]bool
}

// Push copies results to the connected remote. A whole result that is there stays, since others may
// have built on its bytes, unless force says to upload everything again. Logs are never copied.
func (s *Store) Push(ctx context.Context, keys []Key, force bool) (Tally, error) {
	p := &push{Store: s, force: force, objects: map[Object]Output{}, unsent: map[Object]bool{}}
	err := s.peer.ask(func() error { return nil })
	if err == nil {
		err = inParallel(ctx, keys, p.plan)
	}
	if err == nil {
		err = inParallel(ctx, slices.Collect(maps.Values(p.objects)), p.sendObject)
	}
	if err == nil {
		err = inParallel(ctx, p.records, p.sendRecord)
	}
	return s.peer.total(err)
}

func (p *push) plan(key Key) error {
	ours, err := p.Record(key)
	if errors.Is(err, ErrAbsent) || errors.Is(err, ErrDamaged) {
		p.peer.count(func(t *Tally) { t.Missing++ })
		return nil
	} else if err != nil {
		return err
	}
	if !p.force && p.present(key, ours) {
		return nil
	}
	var needed []Output
	for _, output := range ours.Outputs {
		switch here := p.Has(output); {
		case here && p.force, here && !p.offered(output):
			needed = append(needed, output)
		case !here && !p.offered(output):
			p.peer.count(func(t *Tally) { t.Missing++ })
			return p.peer.lost()
		}
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.records = append(p.records, ours)
	for _, output := range needed {
		p.objects[output.Object] = output
	}
	return p.peer.lost()
}

// present says whether the remote has a whole result for the key, and counts it.
func (p *push) present(key Key, ours *Record) bool {
	theirs := p.peer.record(key)
	if theirs == nil || slices.ContainsFunc(theirs.Outputs, func(o Output) bool { return !p.offered(o) }) {
		return false
	}
	p.peer.count(func(t *Tally) {
		if t.Present++; !slices.Equal(theirs.objects(), ours.objects()) {
			t.Differing++
		}
	})
	return true
}

func (p *push) sendObject(output Output) error {
	file, err := p.openHere(output.Object)
	if errors.Is(err, ErrDamaged) {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.unsent[output.Object] = true
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	p.peer.announce("uploading", output)
	if err := p.put(output.Object.remoteName(), file, output.Size); err != nil {
		return err
	}
	p.peer.count(func(t *Tally) { t.Objects, t.Bytes = t.Objects+1, t.Bytes+output.Size })
	return nil
}

func (p *push) sendRecord(record *Record) error {
	if slices.ContainsFunc(record.objects(), func(o Object) bool { return p.unsent[o] }) {
		p.peer.count(func(t *Tally) { t.Missing++ })
		return nil
	}
	record.Borrowed, record.Logged = false, false
	body, err := json.Marshal(record)
	if err != nil {
		return err
	}
	sealed := bytes.NewReader(seal(body))
	if err := p.put(KeyOf(record.Text).remoteName(), sealed, sealed.Size()); err != nil {
		return err
	}
	p.peer.count(func(t *Tally) { t.Results++ })
	return nil
}

func (p *push) put(name string, content io.ReaderAt, size int64) error {
	return p.peer.ask(func() error { return p.peer.Remote.Put(name, io.NewSectionReader(content, 0, size)) })
}
