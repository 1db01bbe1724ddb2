package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// A session is one process's time as a writer. Its folder in work/ holds its temporary files, and
// tells a collector that whatever was used since its start is needed.
type session struct {
	dir  string
	lock *flock.Flock
	// host is this machine's name, or empty if locks do nothing here.
	host string
	// started is on the file system's clock, and began is the same moment on this process's.
	started, began time.Time
	// fileMode is read-only, and as private as the umask asks.
	fileMode fs.FileMode
	done     chan struct{}
}

const (
	// ownerFile is locked while the session lives. Its time is the session's start.
	ownerFile = "owner"
	// A session stamps its folder every heartbeat. Where its lock cannot be trusted, it counts as
	// dead after a silence long enough to outlast a stalled network file system.
	heartbeat = 20 * time.Second
	silence   = 10 * time.Minute
)

func (s *session) now() time.Time { return s.started.Add(time.Since(s.began)) }

// Begin returns a store that can write, making the cache in dir if need be. Close must follow.
func Begin(dir string) (*Store, error) {
	s, err := Open(dir)
	if err != nil {
		return nil, err
	}
	if s.session, err = newSession(filepath.Join(s.root, workDir, rand.Text())); err != nil {
		return nil, fmt.Errorf("cannot write to the cache %s: %w", dir, err)
	}
	s.sweepSessions()
	s.hideFromGit()
	go s.beat()
	return s, nil
}

func (s *Store) hideFromGit() {
	path := filepath.Join(s.root, ".gitignore")
	if _, err := os.Stat(path); err != nil {
		_ = s.writeFile(path, []byte("*\n")) // only a courtesy
	}
}

func newSession(dir string) (*session, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	owner := filepath.Join(dir, ownerFile)
	s := &session{dir: dir, lock: newLock(owner), done: make(chan struct{})}
	if held, _ := s.lock.TryLock(); held && locked(owner) {
		s.host, _ = os.Hostname()
	}
	// The name is written once the lock is held, so a free lock beside a name means a dead owner.
	err := os.WriteFile(owner+".host", []byte(s.host), 0o666)
	var info fs.FileInfo
	if err == nil {
		info, err = os.Stat(owner)
	}
	if err != nil {
		return nil, errors.Join(err, s.end())
	}
	s.started, s.began, s.fileMode = info.ModTime(), time.Now(), info.Mode().Perm()&0o444
	return s, nil
}

func newLock(path string) *flock.Flock {
	// NFS grants an exclusive lock only on a file that is open for writing.
	return flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
}

// locked says whether the file's lock is held, or cannot be asked about.
func locked(path string) bool {
	probe := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, _ := probe.TryRLock()
	return !free
}

func (s *Store) beat() {
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			s.use(s.session.dir)
		case <-s.session.done:
			return
		}
	}
}

// Close ends the writing that Begin started.
func (s *Store) Close() error { return s.session.end() }

func (s *session) end() error {
	close(s.done)
	return errors.Join(s.lock.Close(), removeTree(s.dir))
}

// sweepSessions removes the folders of dead sessions. It returns how many others are live, and the
// start of the oldest live one, counting this one.
func (s *Store) sweepSessions() (others int, horizon time.Time) {
	horizon = s.session.started
	work := filepath.Join(s.root, workDir)
	entries, _ := os.ReadDir(work)
	for _, entry := range entries {
		dir := filepath.Join(work, entry.Name())
		folder, err := os.Stat(dir)
		if err != nil || dir == s.session.dir {
			continue
		}
		if !s.session.sees(dir, folder.ModTime()) {
			_ = removeTree(dir) // another sweeper may be at it too
			continue
		}
		others++
		if owner, err := os.Stat(filepath.Join(dir, ownerFile)); err == nil && owner.ModTime().Before(horizon) {
			horizon = owner.ModTime()
		}
	}
	return others, horizon
}

// sees says whether the session in dir lives. A lock is believed only on the host that took it.
func (s *session) sees(dir string, heard time.Time) bool {
	owner := filepath.Join(dir, ownerFile)
	if host, _ := os.ReadFile(owner + ".host"); s.host != "" && string(host) == s.host {
		if _, err := os.Stat(owner); err != nil {
			return false
		}
		return locked(owner)
	}
	return s.now().Sub(heard) < silence
}

// Scratch makes an empty folder, and returns a function that removes it.
func (s *Store) Scratch() (dir string, remove func(), err error) {
	dir, err = os.MkdirTemp(s.session.dir, "scratch")
	return dir, func() { _ = removeTree(dir) }, err // what stays goes with the session
}

// removeTree also removes the read-only folders that an outside program may leave.
func removeTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// TryLease claims a job, unless another process has. The claim ends with release or with the
// process. Where locks fail it always succeeds, at the price of duplicate work.
func (s *Store) TryLease(key Key) (release func(), ok bool) {
	path := filepath.Join(s.root, leasesDir, key.String())
	lock := newLock(path)
	err := inFolder(path, func() (err error) {
		ok, err = lock.TryLock()
		return err
	})
	if !ok && err == nil {
		return nil, false
	}
	return func() {
		os.Remove(path)
		lock.Close()
	}, true
}
