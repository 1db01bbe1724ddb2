// Driftline learns differential equations from data, as cached pipelines.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/driftline/driftline/runner/config"
)

// The exit statuses.
const (
	exitFailed      = 1
	exitMisused     = 2
	exitInterrupted = 130
)

// A failure is an error of the work itself. Any other is one of the pipeline or the call.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

func failed(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}

func main() {
	// Pages that are never touched take no memory, but they keep a run of many small stages from collecting
	// garbage after every few. A higher GOGC would also multiply the memory of large tables.
	ballast := make([]byte, 32<<20)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills at once
	err := newRoot().ExecuteContext(ctx)
	runtime.KeepAlive(ballast)
	if ctx.Err() != nil {
		fmt.Fprintln(os.Stderr, "Interrupted.")
		os.Exit(exitInterrupted)
	}
	if err != nil {
		printError(os.Stderr, err)
		if errors.As(err, new(failure)) {
			os.Exit(exitFailed)
		}
		os.Exit(exitMisused)
	}
}

func printError(w io.Writer, err error) {
	if errors.As(err, new(*config.Error)) {
		fmt.Fprintln(w, err)
	} else {
		fmt.Fprintln(w, "Error:", err)
	}
}
