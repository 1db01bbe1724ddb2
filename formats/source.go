package formats

import (
	"errors"
	"fmt"
	"io"
)

// A Source is the content of a file. *bytes.Reader and *io.SectionReader are sources.
type Source interface {
	io.ReaderAt
	Size() int64
}

var errCut = errors.New("it ends too early, or a length in it is wrong")

// readAt allocates only once it knows that src holds the range.
func readAt(src Source, offset, length int64) ([]byte, error) {
	if !within(offset, length, src.Size()) {
		return nil, errCut
	}
	data := make([]byte, length)
	_, err := io.ReadFull(io.NewSectionReader(src, offset, length), data)
	return data, err
}

func within(offset, length, size int64) bool {
	return offset >= 0 && length >= 0 && offset <= size && length <= size-offset
}

// maxCells is the most values that a file may hold: 32 GiB of numbers.
const maxCells = 1 << 32

func checkSize(rows, columns int) error {
	if rows > maxCells/max(columns, 1) {
		return fmt.Errorf("its %d rows of %d columns pass the limit of %d values", rows, columns, maxCells)
	}
	return nil
}

func damaged(format string, cause error) error {
	return fmt.Errorf("not a whole %s file (%w); copy or save it again", format, cause)
}

// catchDamage, when deferred, turns a panic into an error. The libraries index by what the file says.
func catchDamage(format string, err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(format, fmt.Errorf("%v", cause))
	}
}
