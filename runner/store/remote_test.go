package store

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"pgregory.net/rapid"
)

// A faulty remote lets a test stand between a store and a folder.
type faulty struct {
	Remote
	// read replaces the content of each object that is opened.
	read func(io.Reader) io.Reader
	// before can fail any request to open or put a file.
	before func() error
}

func (f *faulty) Open(name string) (io.ReadCloser, error) {
	if err := f.before(); err != nil {
		return nil, err
	}
	data, err := os.ReadFile(filepath.Join(f.String(), name))
	if strings.Contains(name, objectsDir) {
		return io.NopCloser(f.read(bytes.NewReader(data))), err
	}
	return io.NopCloser(bytes.NewReader(data)), err
}

func (f *faulty) Put(name string, content *io.SectionReader) error {
	if err := f.before(); err != nil {
		return err
	}
	return f.Remote.Put(name, content)
}

func newFaulty(t *testing.T) *faulty {
	folder, err := Directory(t.Context(), t.TempDir())
	must(t, err)
	return &faulty{folder, func(r io.Reader) io.Reader { return r }, func() error { return nil }}
}

// sharing returns a remote that has the results of some jobs.
func sharing(t *testing.T, jobs int) (*faulty, []Key) {
	remote := newFaulty(t)
	theirs := begin(t, remote.String())
	var keys []Key
	for job := range jobs {
		keys = append(keys, put(t, theirs, fmt.Sprint("job ", job)))
	}
	return remote, keys
}

func connect(s *Store, remote Remote) *Store {
	s.Connect(Connection{Remote: remote, KeepRecords: true, Log: zap.NewNop()})
	return s
}

var errCut = errors.New("the line was cut")

func TestADownloadStopsAtTheStatedSize(t *testing.T) {
	remote, keys := sharing(t, 1)
	var read bytes.Buffer
	remote.read = func(io.Reader) io.Reader { return io.TeeReader(io.LimitReader(rand.Reader, 1<<20), &read) }
	s := connect(begin(t, t.TempDir()), remote)
	record, err := s.Find(keys[0])
	must(t, err)
	if _, err := s.File(record.Outputs[0].Object); !errors.Is(err, ErrDamaged) || read.Len() != 2*len(record.Text) {
		t.Errorf("got %v after %d bytes", err, read.Len())
	}
	if _, err := s.Find(keys[0]); err == nil {
		t.Error("the record is still a hit")
	}
}

func TestOneBrokenDownloadIsRepeatedAndTwoLoseTheRemote(t *testing.T) {
	for breaks, want := range []error{nil, nil, ErrUnreachable} {
		remote, keys := sharing(t, 1)
		remote.read = func(r io.Reader) io.Reader {
			if breaks--; breaks >= 0 {
				return io.MultiReader(io.LimitReader(r, 2), iotest.ErrReader(errCut))
			}
			return r
		}
		s := begin(t, t.TempDir())
		if _, err := connect(s, remote).Pull(t.Context(), keys); !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
		if _, err := s.Find(keys[0]); (err == nil) != (want == nil) {
			t.Errorf("after %v, the lookup gave %v", want, err)
		}
		// A broken line says nothing against the remote's file.
		_, err := connect(s, remote).Pull(t.Context(), keys)
		must(t, err)
		_, err = s.Lookup(keys[0])
		must(t, err)
	}
}

func TestDownloadsRunInParallelAndOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		remote, keys := sharing(t, 2*transfers)
		var opened atomic.Int32
		remote.read = func(r io.Reader) io.Reader { opened.Add(1); time.Sleep(time.Second); return r }
		s := connect(begin(t, t.TempDir()), remote)
		var objects []Object
		for _, key := range keys {
			record, err := s.Find(key)
			must(t, err)
			objects = append(objects, record.objects()...)
		}
		started := time.Now()
		must(t, s.Fetch(t.Context(), append(objects, objects...)))
		if rounds := time.Since(started).Seconds(); rounds != 2 || int(opened.Load()) != len(keys) {
			t.Errorf("%d downloads in %v rounds", opened.Load(), rounds)
		}
	})
}

func TestATransferMayFailAtEveryRequest(t *testing.T) {
	const jobs = 3
	whole := func(s *Store, keys []Key) (count int) {
		if _, damaged, err := s.Verify(t.Context()); err != nil || len(damaged) > 0 {
			t.Fatalf("%v are damaged: %v", damaged, err)
		}
		for _, key := range keys {
			if _, err := s.Lookup(key); err == nil {
				count++
			}
		}
		return count
	}
	source, keys := sharing(t, jobs)
	for allowed := range 3 * jobs {
		remote, ours, theirs := newFaulty(t), begin(t, source.String()), begin(t, t.TempDir())
		var requests atomic.Int32
		remote.before = func() error {
			if int(requests.Add(1)) == allowed+1 {
				return errCut
			}
			return nil
		}
		middle := begin(t, remote.String())
		if _, err := connect(ours, remote).Push(t.Context(), keys, false); !errors.Is(err, ErrUnreachable) || whole(middle, keys) == jobs {
			t.Fatalf("a push that was cut after %d requests gave %v", allowed, err)
		}
		_, err := connect(ours, remote).Push(t.Context(), keys, false)
		must(t, err)

		requests.Store(0)
		if _, err := connect(theirs, remote).Pull(t.Context(), keys); (err == nil) != (whole(theirs, keys) == jobs) {
			t.Fatalf("a pull that was cut after %d requests gave %v", allowed, err)
		}
		remote.before = func() error { return nil }
		if _, err := connect(theirs, remote).Pull(t.Context(), keys); err != nil || whole(theirs, keys) != jobs {
			t.Fatalf("the next pull gave %v", err)
		}
	}
}

func TestPushLeavesOutWhatIsDamagedHere(t *testing.T) {
	s, remote := begin(t, t.TempDir()), newFaulty(t)
	keys := []Key{put(t, s, "good"), put(t, s, "rotten")}
	record, err := s.Record(keys[1])
	must(t, err)
	must(t, s.writeFile(s.Path(record.Outputs[0].Object), []byte("ROTTEN")))
	tally, err := connect(s, remote).Push(t.Context(), keys, false)
	names, _ := remote.List(recordsDir)
	if err != nil || tally != (Tally{Results: 1, Objects: 1, Bytes: 4, Missing: 1}) || len(names) != 1 {
		t.Errorf("got %+v and %v, and the remote has %v", tally, err, names)
	}
}

// checkRemoteRecord seals any body, so that its checksum does not keep it from the parser.
func checkRemoteRecord(body []byte) (accepted bool, err error) {
	key, s := KeyOf("job"), &Store{root: "cache"}
	record := parseRemoteRecord(key, seal(body))
	if record == nil {
		return false, nil
	}
	for _, output := range record.Outputs {
		name := string(output.Object)
		inside := filepath.Join("cache", objectsDir, name[:2], filepath.Base(name))
		if filepath.Clean(s.Path(output.Object)) != inside || len(name) > 255 || strings.ContainsAny(name, "\\:\x00") || output.Size < 0 {
			return true, fmt.Errorf("%+v was accepted", output)
		}
	}
	if record.Text != "job" || record.Logged || !record.Borrowed {
		return true, fmt.Errorf("%+v was accepted", record)
	}
	return true, nil
}

func TestRemoteRecordsNameOnlyObjects(t *testing.T) {
	hash := rapid.StringMatching(`[0-9a-f]{64}`)
	rapid.Check(t, func(t *rapid.T) {
		good := hash.Draw(t, "hash") + rapid.StringMatching(`(\.[a-z0-9]{1,16})?`).Draw(t, "extension")
		at := rapid.IntRange(0, len(good)).Draw(t, "at")
		inserted := rapid.StringMatching(`(\.\.|/|\\|:|\x00|\n|a){0,6}`).Draw(t, "inserted")
		output := Output{Object: Object(good[:at] + inserted + good[at:]), Size: rapid.Int64().Draw(t, "size")}
		body, _ := json.Marshal(Record{Text: "job", Logged: true, Outputs: []Output{output}})
		if accepted, err := checkRemoteRecord(body); err != nil || !accepted && inserted == "" && output.Size >= 0 {
			t.Fatalf("%s: accepted %v, %v", body, accepted, err)
		}
	})
}

func FuzzRemoteRecord(f *testing.F) {
	f.Add([]byte(`{"text":"job","logged":true,"outputs":[{"name":"a","object":"` + KeyOf("").String() + `.csv","size":1,"meta":{"a":"b"}}]}`))
	f.Add([]byte(`{"text":"job","outputs":[null,{"object":"../x"}]}`))
	f.Add([]byte(`null`))
	f.Fuzz(func(t *testing.T, body []byte) {
		parseRemoteRecord(KeyOf("job"), body)
		if _, err := checkRemoteRecord(body); err != nil {
			t.Fatal(err)
		}
	})
}
