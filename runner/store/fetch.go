package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
)

// An offer is an object that the remote has been seen to hold, with the size that a record states.
type offer struct {
	output Output
	// download acts once, and then the offer is spent.
	download func() error
	spent    atomic.Bool
}

func (p *peer) offerOf(object Object) *offer {
	if p == nil {
		return nil
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.offers[object]
}

// offered says whether the remote has an output's object, as far as can be told without reading it.
func (s *Store) offered(output Output) bool {
	p := s.peer
	if o := p.offerOf(output.Object); o != nil && !o.spent.Load() {
		return o.output.Size == output.Size && p.lost() == nil
	}
	var entry Entry
	err := p.ask(func() (err error) {
		entry, err = p.Remote.Stat(output.Object.remoteName())
		return err
	})
	if err != nil || entry.Size != output.Size {
		return false
	}
	if _, err := os.Stat(s.rejectionPath(output.Object, entry)); err == nil {
		return false
	}
	fresh := &offer{output: output}
	fresh.download = sync.OnceValue(func() error {
		defer fresh.spent.Store(true)
		return s.writing(func(w *Store) error { return p.download(w, output, entry) })
	})
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if o := p.offers[output.Object]; o == nil || o.spent.Load() {
		p.offers[output.Object] = fresh
	}
	return true
}

// rejectionPath names the memo that says that one version of a remote's file failed its hash.
// Without it the next run would take the same hit, and never rebuild the object.
func (s *Store) rejectionPath(object Object, entry Entry) string {
	return filepath.Join(s.root, memosDir, KeyOf(string(object)+" "+entry.Version).String()+".json")
}

// Fetch downloads those of the objects that Find left in the remote. If one cannot be had the error
// is ErrDamaged, and Find then misses its record. Once ctx ends, no download starts.
func (s *Store) Fetch(ctx context.Context, objects []Object) error {
	var group errgroup.Group
	group.SetLimit(transfers)
	for _, object := range objects {
		if s.peer.offerOf(object) != nil {
			group.Go(func() error { return s.fetch(ctx, object) })
		}
	}
	return group.Wait()
}

func (s *Store) fetch(ctx context.Context, object Object) error {
	o := s.peer.offerOf(object)
	if o == nil {
		return nil
	}
	s.peer.slots <- struct{}{}
	defer func() { <-s.peer.slots }()
	if s.Has(o.output) {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return o.download()
}

// download tries twice, so that one broken connection does not cost a computation.
func (p *peer) download(into *Store, output Output, entry Entry) error {
	name := output.Object.remoteName()
	p.announce("downloading", output)
	err := p.receive(into, output)
	if errors.As(err, new(brokenRead)) || errors.Is(err, ErrDamaged) {
		err = p.receive(into, output)
	}
	switch {
	case err == nil:
		p.count(func(t *Tally) { t.Objects, t.Bytes = t.Objects+1, t.Bytes+output.Size })
		return nil
	case errors.As(err, new(brokenRead)):
		_ = p.lose(err) // which says so
	case errors.Is(err, ErrDamaged):
		_ = writeSealed(into, into.rejectionPath(output.Object, entry), &memo{Object: output.Object}) // or it is tried again
		p.noteDamage(name)
	case !errors.Is(err, ErrUnreachable):
		return fmt.Errorf("cannot write to the cache: %w", err)
	}
	return fmt.Errorf("%s could not be had from the remote %s, and so is %w", name, p.Remote, ErrDamaged)
}

// receive commits an object if the remote's file, read no further than the stated size, has its hash.
func (p *peer) receive(into *Store, output Output) error {
	var file io.ReadCloser
	err := p.ask(func() (err error) {
		file, err = p.Remote.Open(output.Object.remoteName())
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return ErrDamaged
	} else if err != nil {
		return err
	}
	defer file.Close()
	pending, err := into.Write(output.Object.extension(), func(w io.Writer) error {
		_, err := io.Copy(w, io.LimitReader(remoteReader{file}, output.Size))
		return err
	})
	if err != nil {
		return err
	}
	if pending.Object != output.Object || pending.Size != output.Size {
		pending.Discard()
		return ErrDamaged
	}
	return into.Commit(pending)
}

// A remoteReader marks its errors as brokenRead, which tells them from those of this disk.
type remoteReader struct{ io.Reader }

type brokenRead struct{ error }

func (b brokenRead) Unwrap() error { return b.error }

func (r remoteReader) Read(buffer []byte) (int, error) {
	n, err := r.Reader.Read(buffer)
	if err != nil && err != io.EOF {
		err = brokenRead{err}
	}
	return n, err
}

// announce logs a transfer, by default only if it is long enough to be noticed.
func (p *peer) announce(verb string, output Output) {
	level := zap.DebugLevel
	if output.Size >= 10*humanize.MByte {
		level = zap.InfoLevel
	}
	p.Log.Log(level, fmt.Sprintf("%s %s, %s", verb, output.Object, humanize.Bytes(uint64(output.Size))))
}
