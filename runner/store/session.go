package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// A session is one process's time as a writer. It tells a collector that whatever was used since
// its start is needed. Beginning one makes only empty files, so that a full disk can be cleaned.
type session struct {
	// stem, followed by one of the endings below, names each of its files in work/.
	stem string
	lock *flock.Flock
	// here is the ending that names this host. Where locks do nothing it names no host.
	here string
	// started is on the file system's clock, and began is the same moment on this process's.
	started, began time.Time
	// fileMode is read-only, and as private as the umask asks.
	fileMode fs.FileMode
	done     chan struct{}
}

const (
	// ownerEnding is the file that is locked while the session lives. Its time is the start.
	ownerEnding = ".owner"
	// hostEnding, and then the host, is made once the lock is held. Its time is the last heartbeat.
	hostEnding = ".on-"
	// filesEnding is the folder of drafts and scratch folders.
	filesEnding = ".files"
	// evictedEnding is the file that a collector is about to remove.
	evictedEnding = ".evicted"
)

// Where a session's lock cannot be trusted, it counts as dead after a silence long enough to
// outlast a stalled network file system.
const (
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

func newSession(stem string) (*session, error) {
	if err := os.MkdirAll(filepath.Dir(stem), 0o777); err != nil {
		return nil, err
	}
	owner := stem + ownerEnding
	s := &session{stem: stem, lock: newLock(owner), here: hostEnding, done: make(chan struct{})}
	if held, _ := s.lock.TryLock(); held && locked(owner) {
		host, _ := os.Hostname()
		s.here += url.QueryEscape(host)
	}
	err := os.WriteFile(stem+s.here, nil, 0o666)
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
	free, err := probe.TryRLock()
	return !free && !errors.Is(err, fs.ErrNotExist)
}

func (s *Store) beat() {
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			s.use(s.session.stem + s.session.here)
		case <-s.session.done:
			return
		}
	}
}

// Close ends the writing that Begin started.
func (s *Store) Close() error { return s.session.end() }

func (s *session) end() error {
	close(s.done)
	return errors.Join(removeTree(s.stem+filesEnding), s.lock.Close(), os.RemoveAll(s.stem+ownerEnding), os.RemoveAll(s.stem+s.here))
}

// sweepSessions removes the files of dead sessions. It returns how many others are live, and the
// start of the oldest live one, counting this one.
func (s *Store) sweepSessions() (others int, horizon time.Time) {
	work := filepath.Join(s.root, workDir)
	entries, _ := os.ReadDir(work)
	sessions := map[string][]string{}
	for _, entry := range entries {
		id, _, _ := strings.Cut(entry.Name(), ".")
		stem := filepath.Join(work, id)
		sessions[stem] = append(sessions[stem], filepath.Join(work, entry.Name()))
	}
	delete(sessions, s.session.stem)

	horizon = s.session.started
	for stem, paths := range sessions {
		if !s.session.sees(stem, paths) {
			for _, path := range paths {
				_ = removeTree(path) // another sweeper may be at it too
			}
			continue
		}
		others++
		if owner, err := os.Stat(stem + ownerEnding); err == nil && owner.ModTime().Before(horizon) {
			horizon = owner.ModTime()
		}
	}
	return others, horizon
}

// sees says whether another session lives. A lock is believed only on the host that took it.
func (s *session) sees(stem string, paths []string) bool {
	if s.here != hostEnding && slices.Contains(paths, stem+s.here) {
		return locked(stem + ownerEnding)
	}
	return slices.ContainsFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && s.now().Sub(info.ModTime()) < silence
	})
}

// temporary calls create with the session's folder, which it makes if need be.
func (s *session) temporary(create func(dir string) error) error {
	dir := s.stem + filesEnding
	return inFolder(filepath.Join(dir, "file"), func() error { return create(dir) })
}

// Scratch makes an empty folder, and returns a function that removes it.
func (s *Store) Scratch() (dir string, remove func(), err error) {
	err = s.session.temporary(func(parent string) (err error) {
		dir, err = os.MkdirTemp(parent, "scratch")
		return err
	})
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
