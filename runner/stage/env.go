package stage

import (
	"io"

	"go.uber.org/zap"

	"github.com/driftline/driftline/formats"
)

// Env is all that a running stage has besides its settings. No field is nil.
type Env struct {
	// Stream keys every random number that the stage draws.
	Stream [32]byte
	// CPUs returns the stage's share of the CPUs right now, at least 1. It is cheap to call, and no
	// result may depend on it.
	CPUs func() int
	Log  *zap.Logger
	// Progress is cheap enough to call at every step. Without a loss, pass NaN.
	Progress func(done, total int, loss float64)

	// Resume returns the last checkpoint of an interrupted run with the same key, or nil.
	Resume func() *formats.Table
	// CheckpointDue is cheap. It is true half a minute after the last checkpoint, and once the
	// context is cancelled: then checkpoint, and return the context's error.
	CheckpointDue func() bool
	// Checkpoint saves all that the stage needs to end with the bytes of an unbroken run. It is
	// done with the table when it returns.
	Checkpoint func(state *formats.Table) error

	// Keep stores the content of an output that is a raw file.
	Keep func(output string, content io.Reader) error
	// Scratch makes an empty folder, which is removed when the stage ends.
	Scratch func() (string, error)
	// Transcript takes the text that an outside program prints. It is kept with the result, and
	// its end is shown if the stage fails.
	Transcript io.Writer
}
