package stagetest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/runner/config"
	"github.com/driftline/driftline/runner/internal/link"
	"github.com/driftline/driftline/runner/internal/schema"
	"github.com/driftline/driftline/runner/stage"
)

// Decode is TryDecode for a body that is right.
func Decode(t testing.TB, of stage.Type, body string, inputs map[string]*formats.Table, blocks ...string) stage.Stage {
	t.Helper()
	settings, err := TryDecode(t, of, body, inputs, blocks...)
	if err != nil {
		t.Fatal(err)
	}
	return settings
}

// TryDecode returns the settings that the body of a stage block gives, as a run would see them:
// with defaults, validated, and read back from the key's text. The body may read each input as
// stage.NAME, and whatever the other blocks, such as systems, declare. Paths should be absolute.
func TryDecode(t testing.TB, of stage.Type, body string, inputs map[string]*formats.Table, blocks ...string) (stage.Stage, error) {
	t.Helper()
	source := fmt.Appendf(nil, "stage %q %q {\n%s\n}\n%s\n", of.Name, tested, body, strings.Join(blocks, "\n"))
	for name := range inputs {
		source = fmt.Appendf(source, "stage %q %q {}\n", given.Name, name)
	}
	path := filepath.Join(t.TempDir(), "test.hcl")
	if err := os.WriteFile(path, source, 0o666); err != nil {
		t.Fatal(err)
	}
	types := []stage.Type{of, given}
	pipeline, err := config.Load(path, config.Options{Types: types})
	if err != nil {
		return nil, err
	}
	found, err := pipeline.Find(tested)
	if err != nil {
		return nil, err
	}

	bound := map[string]*link.Link{}
	for i, l := range found.Stage.Links {
		l.Object = fmt.Sprint(i, l.Extension)
		if bound[l.Object] = Input(inputs[l.Stage]).Link; l.Stage == "" {
			bound[l.Object] = File(l.Origin).Content.Link
		}
	}
	text, err := found.Stage.Job.Text()
	if err != nil {
		return nil, err
	}
	job, err := schema.Parse(text, found.Stage.Job.Schema)
	if err != nil {
		return nil, err
	}
	schema.EachLink(job.Settings, func(l *link.Link, _ *stage.Pinned) { *l = *bound[l.Object] })
	return job.Settings, nil
}

const tested = "stage_under_test"

// given is the type of the stages that stand for the inputs.
var given = stage.Type{Name: "given", New: func() stage.Stage { return new(placeholder) }}

type placeholder struct{}

func (*placeholder) Run(context.Context, *stage.Env) (stage.Outputs, error) { return nil, nil }
