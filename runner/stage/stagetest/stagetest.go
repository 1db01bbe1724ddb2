// Package stagetest runs one stage in memory, for the tests of stage types.
package stagetest

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"testing"

	"go.uber.org/zap"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/runner/internal/link"
	"github.com/driftline/driftline/runner/stage"
)

// Input returns an input that holds the table.
func Input(table *formats.Table) stage.Input {
	return stage.Input{Link: &link.Link{
		Extension: link.TableExtension,
		Table:     func() (*formats.Table, error) { return table.Clone(), nil },
		File:      func() (string, error) { return "", errors.New("the input is a table in memory") },
	}}
}

// File returns a file that is read where it lies.
func File(path string) stage.File {
	content := link.Outside(path)
	content.File = func() (string, error) { return path, nil }
	content.Table = func() (*formats.Table, error) { return formats.ReadFile(path) }
	return stage.File{Name: path, Content: stage.Input{Link: content}}
}

// Env returns an environment with two CPUs, no checkpoints and the stream of the seed. Its fields
// may be replaced.
func Env(t testing.TB, seed int) *stage.Env {
	return &stage.Env{
		Stream:        sha256.Sum256(fmt.Append(nil, seed)),
		CPUs:          func() int { return 2 },
		Log:           zap.NewNop(),
		Progress:      func(int, int, float64) {},
		Resume:        func() *formats.Table { return nil },
		CheckpointDue: func() bool { return false },
		Checkpoint:    func(*formats.Table) error { return nil },
		Keep:          func(string, io.Reader) error { return errors.New("set Env.Keep to receive raw outputs") },
		Scratch:       func() (string, error) { return t.TempDir(), nil },
		Transcript:    io.Discard,
	}
}

// Try validates the settings and runs them. Its error is the first Problem, or the one from Run.
func Try(ctx context.Context, settings stage.Stage, env *stage.Env) (stage.Outputs, error) {
	if validator, ok := settings.(stage.Validator); ok {
		if problems := validator.Validate(); len(problems) > 0 {
			return nil, problems[0]
		}
	}
	return settings.Run(ctx, env)
}

// Run is Try with the Env of seed 0. An error fails the test.
func Run(t testing.TB, settings stage.Stage) stage.Outputs {
	t.Helper()
	outputs, err := Try(t.Context(), settings, Env(t, 0))
	if err != nil {
		t.Fatal(err)
	}
	return outputs
}
