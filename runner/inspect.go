package runner

import (
	"context"

	"github.com/driftline/driftline/runner/config"
	"github.com/driftline/driftline/runner/internal/link"
	"github.com/driftline/driftline/runner/internal/schema"
	"github.com/driftline/driftline/runner/store"
)

// A Finding is all that the cache knows of one stage, for the pipeline as it now stands.
type Finding struct {
	Stage *config.Stage
	// Result is the plan's, except that a stage whose last attempt failed is Failed.
	Result
	// Settings has defaults filled in, and inputs by name.
	Settings []Setting
	// Artifacts holds the outputs of a stage that is up to date.
	Artifacts map[string]*Artifact
}

// A Setting is an attribute and its value, as text for people.
type Setting = schema.Setting

// Inspect looks up every stage, and runs nothing. Of the options it uses Cache, Remote and Log.
func Inspect(pipeline *config.Pipeline, options Options) ([]*Finding, error) {
	w, err := openWalk(pipeline, Options{Cache: options.Cache})
	if err != nil {
		return nil, err
	}
	w.connect(options, true)
	w.plan()
	failures := w.recentFailures()
	var summaries []store.Object
	findings := make([]*Finding, len(w.nodes))
	for i, n := range w.nodes {
		f := &Finding{Stage: n.Stage, Result: n.result, Artifacts: map[string]*Artifact{}}
		if f.Record != nil {
			for _, output := range f.Record.Outputs {
				f.Artifacts[output.Name] = &Artifact{w.store, output}
				if output.Summary != "" {
					summaries = append(summaries, output.Object)
				}
			}
		} else if f.Error = failures[f.Key]; f.Error != "" {
			f.Status = Failed
		}
		// The next walk names the links' content afresh.
		for _, l := range n.Links {
			if l.Content = (link.Content{Object: l.Origin}); l.Stage != "" {
				l.Object = l.Stage + "." + l.Output
			}
		}
		text, err := n.Job.Text()
		if err != nil {
			return nil, err
		}
		f.Settings, findings[i] = schema.Settings(text), f
	}
	w.prefetch(context.Background(), summaries)
	return findings, nil
}

// recentFailures returns the latest error of each job that has failed.
func (w *walk) recentFailures() map[store.Key]string {
	failures, runs := map[store.Key]string{}, 0
	for run := range w.store.Runs(w.pipeline.Path) {
		for _, s := range run.Stages {
			if s.Error != "" && s.Key != (store.Key{}) && failures[s.Key] == "" {
				failures[s.Key] = s.Error
			}
		}
		if runs++; runs == recentRuns {
			break
		}
	}
	return failures
}
