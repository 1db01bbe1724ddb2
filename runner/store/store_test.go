package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"lukechampine.com/blake3"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func begin(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Begin(dir)
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func put(t *testing.T, s *Store, text string) Key {
	t.Helper()
	pending, err := s.Write(".txt", func(w io.Writer) error { _, err := io.WriteString(w, text); return err })
	must(t, err)
	must(t, s.Commit(pending))
	must(t, s.Save(&Record{Text: text, Outputs: []Output{{Name: "out", Object: pending.Object, Size: pending.Size}}}))
	return KeyOf(text)
}

func TestLargeAndSmallWritesKeepTheirOrder(t *testing.T) {
	s, content := begin(t, t.TempDir()), make([]byte, 20*blockSize+7)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	pending, err := s.Write(".bin", func(w io.Writer) (err error) {
		for rest, i := content, 0; len(rest) > 0 && err == nil; i++ {
			size := min([]int{1, blockSize, blockSize - 1, 3 * blockSize}[i%4], len(rest))
			_, err = w.Write(rest[:size])
			rest = rest[size:]
		}
		return err
	})
	must(t, err)
	must(t, s.Commit(pending))
	stored, err := os.ReadFile(s.Path(pending.Object))
	must(t, err)
	if want := fmt.Sprintf("%x.bin", blake3.Sum256(content)); string(pending.Object) != want || !bytes.Equal(stored, content) {
		t.Errorf("object %s of %d bytes is not %s of %d", pending.Object, len(stored), want, len(content))
	}
}

func TestEveryChangeToARecordIsAMiss(t *testing.T) {
	s := begin(t, t.TempDir())
	key := put(t, s, "job")
	path := s.recordPath(key)
	good, err := os.ReadFile(path)
	must(t, err)
	must(t, os.Chmod(path, 0o666))
	for i := range good {
		flipped := append([]byte(nil), good...)
		flipped[i] ^= 1
		for _, bad := range [][]byte{flipped, good[:i]} {
			must(t, os.WriteFile(path, bad, 0))
			if _, err := s.Lookup(key); !errors.Is(err, ErrDamaged) {
				t.Fatalf("%s gave %v", bad, err)
			}
		}
	}
}

func TestARecordMustBeOfItsKeyAndStayInTheStore(t *testing.T) {
	s := begin(t, t.TempDir())
	for _, record := range []*Record{
		{Text: "another job"},
		{Text: "job", Outputs: []Output{{Object: "../../x"}}},
		{Text: "job", Outputs: []Output{{Object: Object(strings.Repeat("0", hashDigits) + "/../../x")}}},
	} {
		must(t, writeSealed(s, s.recordPath(KeyOf("job")), record))
		if _, err := s.Record(KeyOf("job")); !errors.Is(err, ErrDamaged) {
			t.Errorf("%+v gave %v", record, err)
		}
	}
}

func TestAMemoIsTrustedOnlyOnceTheClockHasMovedOn(t *testing.T) {
	dir := t.TempDir()
	s, path := begin(t, dir), filepath.Join(dir, "data")
	must(t, os.WriteFile(path, []byte("1"), 0o666))
	signature, err := SignatureOf(path)
	if must(t, err); signature.Changed == 0 {
		t.Skip("needs a ctime")
	}
	// A false hash in the memo shows whether it is believed.
	believed := func() bool {
		file, err := s.Identify(path, "")
		must(t, err)
		file.memo.Object = Object(strings.Repeat("0", hashDigits))
		must(t, writeSealed(s, filepath.Join(s.root, memosDir, KeyOf(path).String()+".json"), &file.memo))
		file, err = s.Identify(path, "")
		must(t, err)
		return file.Object[0] == '0'
	}
	s.session.began = s.session.began.Add(time.Hour) // however slow the test is, the file is new
	if believed() {
		t.Error("the memo of a new file was believed")
	}
	s.session.began = s.session.began.Add(-2 * time.Hour)
	if !believed() {
		t.Error("the memo of an old file was not believed")
	}
}

func TestOnlyNewInputsAreCopiedAsTheyAreHashed(t *testing.T) {
	dir := t.TempDir()
	s, path := begin(t, dir), filepath.Join(dir, "data")
	copied := func(content string, identify func(path, extension string) (*Outside, error)) bool {
		must(t, os.WriteFile(path, []byte(content), 0o666))
		file, err := identify(path, "")
		if must(t, err); file.memo.Signature.Changed == 0 {
			t.Skip("needs a ctime")
		}
		stored, _ := os.ReadFile(s.Path(file.Object))
		must(t, os.RemoveAll(s.Path(file.Object)))
		return string(stored) == content
	}
	if !copied("1", s.IdentifyInput) || !copied("12", s.IdentifyInput) {
		t.Error("new content was not copied")
	}
	if copied("12", s.IdentifyInput) || copied("123", s.Identify) {
		t.Error("a touched file, or one that is no input, was copied")
	}
}

func TestIngestRefusesAnEditedFile(t *testing.T) {
	dir := t.TempDir()
	s, path := begin(t, dir), filepath.Join(dir, "data")
	must(t, os.WriteFile(path, []byte("1"), 0o666))
	file, err := s.Identify(path, "")
	must(t, err)
	must(t, os.WriteFile(path, []byte("2"), 0o666))
	if ingest, unchanged := s.Ingest(file), file.Unchanged(); !errors.Is(ingest, ErrChanged) || !errors.Is(unchanged, ErrChanged) {
		t.Errorf("got %v and %v", ingest, unchanged)
	}
}

func TestSessionsOfOtherHostsLiveUntilTheyFallSilent(t *testing.T) {
	dir := t.TempDir()
	other, s := begin(t, dir), begin(t, dir)
	must(t, other.session.lock.Close())
	must(t, os.Rename(other.session.stem+other.session.here, other.session.stem+hostEnding+"elsewhere"))
	if live, horizon := s.sweepSessions(); live != 1 || !horizon.Equal(other.session.started) {
		t.Errorf("%d live sessions, since %v", live, horizon)
	}
	s.session.began = s.session.began.Add(-silence - time.Minute)
	live, _ := s.sweepSessions()
	if _, err := os.Stat(other.session.stem + ownerEnding); live != 0 || err == nil {
		t.Errorf("%d live sessions, or its file is still there", live)
	}
}
