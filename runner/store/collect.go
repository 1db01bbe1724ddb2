package store

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Limits say what Collect evicts besides garbage. A nil limit is none.
type Limits struct {
	// OlderThan evicts what has gone unused for longer.
	OlderThan *time.Duration
	// MaxBytes evicts the least recently used until the rest fits.
	MaxBytes *int64
}

// Collected says what Collect removed, or would.
type Collected struct {
	Files     int   `json:"files"`
	Bytes     int64 `json:"bytes"`
	KeptBytes int64 `json:"kept_bytes"`
	// LiveRuns counts the runs in progress, whose files were spared.
	LiveRuns int `json:"live_runs"`
}

// A root is a file that is kept for its own sake, with the files that it keeps.
type root struct {
	file
	names   []string
	damaged bool
}

// A collection plans what to remove, and then carries that out.
type collection struct {
	store *Store
	// horizon is the start of the oldest live run. Nothing used since then is removed.
	horizon time.Time
	roots   []root
	// leaves holds the objects and logs by path, and holders counts the roots that name each.
	leaves  map[string]file
	holders map[string]int
	bytes   int64
}

// Collect removes the objects and logs that no record names, and evicts by last use to meet the
// limits. It spares whatever a live run has used. The store must come from Begin.
func (s *Store) Collect(limits Limits, dryRun bool) (Collected, error) {
	c := collection{store: s, leaves: map[string]file{}, holders: map[string]int{}}
	var result Collected
	result.LiveRuns, c.horizon = s.sweepSessions()
	if err := c.survey(); err != nil {
		return result, err
	}
	result.KeptBytes = c.bytes

	var errs []error
	remove := func(f file) bool {
		if !dryRun {
			if removed, err := c.remove(f); !removed {
				errs = append(errs, unlessGone(err))
				return false
			}
		}
		result.Files++
		result.Bytes += f.size
		result.KeptBytes -= f.size
		return true
	}
	for _, evicted := range c.plan(limits) {
		if !remove(evicted.file) {
			c.hold(evicted, 1)
		}
	}
	for _, leaf := range c.leaves {
		if c.loose(leaf) {
			remove(leaf)
		}
	}
	if !dryRun && result.LiveRuns == 0 {
		c.sweepLeases()
	}
	return result, errors.Join(errs...)
}

// survey lists the leaves before the roots, so that a leaf's record is not missed by being newer.
func (c *collection) survey() error {
	for _, folder := range []string{objectsDir, logsDir, recordsDir, checkpointsDir, runsDir, memosDir} {
		files, err := c.store.list(folder)
		if err != nil {
			return err
		}
		for _, f := range files {
			c.bytes += f.size
			if folder == objectsDir || folder == logsDir {
				c.leaves[f.path] = f
				continue
			}
			r := root{file: f}
			if folder == recordsDir {
				if err := c.readRecord(&r); err != nil {
					return err
				}
			}
			c.roots = append(c.roots, r)
			c.hold(r, 1)
		}
	}
	return nil
}

func (c *collection) readRecord(r *root) error {
	key, _ := r.key()
	record, err := c.store.Record(key)
	if r.damaged = errors.Is(err, ErrDamaged) || errors.Is(err, ErrAbsent); r.damaged {
		return nil
	} else if err != nil {
		return err // an unreadable record may name any object
	}
	r.names = []string{c.store.LogPath(key)}
	for _, output := range record.Outputs {
		r.names = append(r.names, c.store.Path(output.Object))
	}
	return nil
}

// hold changes the count on each leaf of a root, and returns the bytes that this lets go.
func (c *collection) hold(r root, change int) (freed int64) {
	for _, name := range r.names {
		c.holders[name] += change
		if leaf, found := c.leaves[name]; found && c.loose(leaf) {
			freed += leaf.size
		}
	}
	return freed
}

func (c *collection) loose(leaf file) bool {
	return c.holders[leaf.path] == 0 && leaf.used.Before(c.horizon)
}

func (c *collection) plan(limits Limits) (evicted []root) {
	bytes := c.bytes
	for _, leaf := range c.leaves {
		if c.loose(leaf) {
			bytes -= leaf.size
		}
	}
	slices.SortFunc(c.roots, func(a, b root) int { return a.used.Compare(b.used) })
	for _, r := range c.roots {
		old := limits.OlderThan != nil && c.store.session.started.Sub(r.used) > *limits.OlderThan
		full := limits.MaxBytes != nil && bytes > *limits.MaxBytes
		if r.used.Before(c.horizon) && (r.damaged || old || full) {
			evicted = append(evicted, r)
			bytes -= r.size + c.hold(r, -1)
		}
	}
	return evicted
}

// remove takes a file away unless a run has used it since the survey. It moves the file aside before
// the last look, so a run either stamped it in time or finds it missing.
func (c *collection) remove(f file) (removed bool, err error) {
	inUse := func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && !info.ModTime().Before(c.horizon)
	}
	if inUse(f.path) {
		return false, nil
	}
	aside := c.store.session.stem + evictedEnding
	if err := os.Rename(f.path, aside); err != nil {
		return false, err
	}
	if inUse(aside) {
		return false, os.Rename(aside, f.path)
	}
	if dir := filepath.Dir(f.path); filepath.Base(filepath.Dir(dir)) == checkpointsDir {
		os.Remove(dir)
	}
	return true, os.Remove(aside)
}

// sweepLeases removes the empty files that killed runs left.
func (c *collection) sweepLeases() {
	leases, _ := c.store.list(leasesDir)
	for _, lease := range leases {
		if lease.used.Before(c.horizon) && !locked(lease.path) {
			os.Remove(lease.path)
		}
	}
}
