package runner

import (
	"context"
	"os"
	"time"

	"github.com/driftline/driftline/runner/config"
	"github.com/driftline/driftline/runner/store"
)

// watchEvery is how often files are looked at. Polling also works on network file systems, and
// through the renames with which editors save.
const watchEvery = 250 * time.Millisecond

// Watch calls act with what load returns, and again whenever one of the pipeline's files, or a file
// that a stage reads, has changed. It returns when ctx is cancelled.
func Watch(ctx context.Context, load func() (*config.Pipeline, error), act func(*config.Pipeline, error)) {
	ticks := time.Tick(watchEvery)
	waitFor := func(changed func() bool) {
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
				if changed() {
					return
				}
			}
		}
	}
	for ctx.Err() == nil {
		pipeline, err := load()
		changed := func() bool {
			_, now := load()
			return now == nil || now.Error() != err.Error()
		}
		if err == nil {
			changed = snapshot(pipeline)
		}
		act(pipeline, err)
		waitFor(changed)
	}
}

func snapshot(pipeline *config.Pipeline) (changed func() bool) {
	signatures := map[string]store.Signature{}
	for _, s := range pipeline.Stages {
		for _, l := range s.Links {
			if _, seen := signatures[l.Origin]; !seen && l.Origin != "" {
				signatures[l.Origin], _ = store.SignatureOf(l.Origin) // zero stands for a missing file
			}
		}
	}
	return func() bool {
		for path, loaded := range pipeline.Sources {
			if text, _ := os.ReadFile(path); string(text) != loaded {
				return true
			}
		}
		for path, before := range signatures {
			if now, _ := store.SignatureOf(path); now != before {
				return true
			}
		}
		return false
	}
}
