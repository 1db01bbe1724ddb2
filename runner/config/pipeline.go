// Package config turns a pipeline's HCL files into a DAG of stages with checked settings.
package config

import (
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/runner/internal/link"
	"github.com/driftline/driftline/runner/internal/schema"
	"github.com/driftline/driftline/runner/stage"
)

// A Pipeline is a loaded file with its modules.
type Pipeline struct {
	// Path is absolute.
	Path string
	// Stages has each stage after those that it reads.
	Stages []*Stage
	// Exports holds the export blocks.
	Exports []Export
	// Variables holds the value of each of the file's variables, as HCL.
	Variables map[string]string
	// Sources holds the text of every HCL file that was read, by absolute path.
	Sources map[string]string

	files map[string]*hcl.File
	// exported holds the stage outputs that output blocks name, by address.
	exported map[string]Output
}

// A Stage is one instance of a stage block.
type Stage struct {
	// Address is a name such as fit, fit["0.1"] or module.study.fit.
	Address string
	Job     schema.Job
	// Outputs has the main output first.
	Outputs []stage.Output
	// Needs lists the stages that this one reads, in the order of Pipeline.Stages.
	Needs []*Stage
	// Links lists the inputs and outside files in the job's settings.
	Links     []*link.Link
	Resources Resources
	// Dir is the absolute path that the stage's relative paths start at.
	Dir string
	// Index is the place in Pipeline.Stages.
	Index int

	block *hclsyntax.Block
}

// Resources is what a stage asks of the machine. Zero is unspecified.
type Resources struct {
	CPUs int
	// Memory is the greater of what was written and the stage's own lower bound.
	Memory int64
	// MemoryWritten says that Memory is enough, and so can be a job's limit.
	MemoryWritten bool
	Time          time.Duration
}

// An Output is one output of a stage.
type Output struct {
	Stage *Stage
	stage.Output
}

// Type returns the name of the stage's type.
func (s *Stage) Type() string { return s.Job.Schema.Name }

// Output finds one of the stage's outputs.
func (s *Stage) Output(name string) (Output, error) {
	var names []string
	for _, output := range s.Outputs {
		if output.Name == name {
			return Output{s, output}, nil
		}
		names = append(names, output.Name)
	}
	return Output{}, fmt.Errorf("stage %s has no output %q, only %s.%s", s.Address, name, strings.Join(names, ", "), formula.Suggest(name, names))
}

// Explain shows a problem that a stage met while running, with an excerpt of its source.
func (p *Pipeline) Explain(s *Stage, problem stage.Problem) string {
	return (&Error{Diagnostics: hcl.Diagnostics{diagnose(s.block, problem)}, files: p.files}).Error()
}
