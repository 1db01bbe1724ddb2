package stage

import (
	"context"

	"github.com/driftline/driftline/formats"
)

// A Type is one kind of stage.
type Type struct {
	Name string
	// Doc is a short paragraph. Its first sentence stands alone in the list of types.
	Doc string
	// Version is raised whenever the same settings would give another result.
	Version int
	// Engine is the version that all numeric stage types share, or 0 for the others.
	Engine int
	// Random says that the stage draws from Env.Stream, unless a Drawer says otherwise.
	Random bool
	// Heavy says that the stage uses several CPUs, or is worth a cluster job.
	Heavy bool
	// Verdict says that the point of the stage is whether it succeeds. A report lists it among the checks.
	Verdict bool
	// Outputs has the main output first. If empty, there is one output, named table.
	Outputs []Output
	// New returns a pointer to a zero settings struct.
	New func() Stage
}

// An Output describes one result of a stage.
type Output struct {
	Name string
	Doc  string
	// File, such as "plot.svg", marks a raw file, which Run hands to Env.Keep. Only its extension
	// counts. Other outputs are tables, which Run returns.
	File string
	// Optional says that some runs leave it out. A stage that reads it then fails, quoting Doc.
	Optional bool
	// Summary marks a small table that is printed when a run ends and compared by diff. A report
	// shows it too: as lines of text, if it has one column and that is text.
	Summary bool
}

// A Stage is a pointer to a settings struct.
type Stage interface {
	// Run computes the outputs from the settings and env alone, and returns ctx's error soon after
	// it is cancelled. An error fails the stage, and nothing of a failed stage is cached.
	Run(ctx context.Context, env *Env) (Outputs, error)
}

// Outputs holds the tables that a stage made, by output name. Of a table under the name of a raw
// file, only Meta counts: it amends the file's own when that is read as a table, and an empty value
// removes its key.
type Outputs map[string]*formats.Table

// A Validator checks what tags cannot. It is called before anything runs, once every attribute
// has decoded, so it can ask whether an Input is given but cannot read it.
type Validator interface {
	Validate() []Problem
}

// A Drawer is a Stage of a Random type that draws only for some settings. When it does not, its
// stream is zero and stays out of its key, so seeds and renaming do not rerun it.
type Drawer interface {
	Draws() bool
}

// A Sizer is a Stage whose settings say how much memory it needs. A pipeline that asks for more than
// the machine has is refused before anything runs, and stages run together only if they fit.
type Sizer interface {
	// Memory returns a lower bound in bytes, and the attribute that it chiefly depends on.
	Memory() (bytes float64, attribute string)
}

// A Declarer is a Stage whose outputs depend on its settings. They replace Type.Outputs.
type Declarer interface {
	DeclaredOutputs() []Output
}

// A Scoper is a Stage that offers names to its scoped attributes: names["a"]["b"] is read as a.b.
type Scoper interface {
	Scope() (names map[string]map[string]string)
}

// A Resolver is a Stage that looks outside the pipeline to set its derived fields, or tidy others.
// It is called after Validate, and never on the struct that runs.
type Resolver interface {
	Resolve(site Site) []Problem
}

// A Site is where and how a stage was declared.
type Site struct {
	// Dir is the absolute path of the folder that relative paths start at.
	Dir string
	// Seeded says that the block has a seed attribute.
	Seeded bool
	// LookPath is exec.LookPath, remembered while the pipeline loads.
	LookPath func(name string) (string, error)
}

// A Problem is a mistake in a stage's settings. Returned by Validate or, as an error, by Run, it is
// shown with an excerpt of the source.
type Problem struct {
	// Attribute is a name such as "steps", "transform" or "transform.width". If it is empty or was
	// not written, the excerpt shows the head of the block.
	Attribute string
	// Summary is a few words without a full stop.
	Summary string
	// Remedy says, in sentences, what to do instead.
	Remedy string
}

func (p Problem) Error() string {
	text := p.Summary
	if p.Attribute != "" {
		text = p.Attribute + ": " + text
	}
	if p.Remedy != "" {
		text += ". " + p.Remedy
	}
	return text
}
