package config

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"reflect"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/runner/internal/link"
	"github.com/driftline/driftline/runner/internal/schema"
	"github.com/driftline/driftline/runner/stage"
)

// A stage's value is an object of its outputs. It also holds the main one under a name that no
// output can have, which is how stage.name stands for it.
const mainOutput = "(main)"

var outputType = cty.Capsule("stage output", reflect.TypeFor[Output]())

// outputOf returns the output that a value stands for, if it is one or is a stage.
func outputOf(value cty.Value) (Output, bool) {
	if !value.IsKnown() || value.IsNull() {
		return Output{}, false
	}
	if t := value.Type(); t.IsObjectType() && t.HasAttribute(mainOutput) || t.IsMapType() && value.HasIndex(cty.StringVal(mainOutput)).True() {
		value = value.AsValueMap()[mainOutput]
	}
	if value.Type() != outputType || !value.IsKnown() || value.IsNull() {
		return Output{}, false
	}
	output, ok := value.EncapsulatedValue().(*Output)
	return *output, ok
}

func (m *module) stage(s *symbol, ctx *hcl.EvalContext) cty.Value {
	typeName := s.block.Labels[0]
	find := m.types[typeName]
	if find == nil {
		m.errorf(s.block.LabelRanges[0], "Unknown stage type", "There is no stage type %q.%s", typeName, suggestOrList(typeName, m.types.Names()))
		return cty.DynamicVal
	}
	declared, err := find()
	if err != nil {
		m.errorf(s.block.LabelRanges[0], "Broken stage type", "%s", formula.Sentence(err))
		return cty.DynamicVal
	}
	wellFormed := m.checkBody(s.block, declared.Body, true)
	seeds, shared := m.seeds(), m.sharedValues(s.block, ctx)
	return m.expand(s, ctx, func(name string, ctx *hcl.EvalContext) cty.Value {
		made := &Stage{
			Address: m.prefix + name, Job: schema.Job{Schema: declared, Settings: declared.New()},
			Dir: m.file.dir, Index: len(m.pipeline.Stages), block: s.block,
		}
		m.pipeline.Stages, m.byAddress[made.Address] = append(m.pipeline.Stages, made), made
		sound := m.decodeStage(made, ctx, shared) && wellFormed && m.validate(made)
		m.setResources(made, ctx)
		m.setStream(made, seeds, sound, ctx)
		if _, declares := made.Job.Settings.(stage.Declarer); declares && !sound {
			return cty.DynamicVal
		}
		if made.Outputs = declared.OutputsOf(made.Job.Settings); len(made.Outputs) == 0 {
			m.errorf(s.place, "No outputs", "A stage needs at least one output.")
			return cty.DynamicVal
		}
		outputs := make(map[string]cty.Value, len(made.Outputs)+1)
		for _, output := range made.Outputs {
			outputs[output.Name] = cty.CapsuleVal(outputType, &Output{made, output})
		}
		outputs[mainOutput] = outputs[made.Outputs[0].Name]
		return cty.ObjectVal(outputs)
	})
}

// validate runs a stage's own checks on settings that decoded, and finds its edges.
func (l *loader) validate(s *Stage) bool {
	var problems []stage.Problem
	if validator, ok := s.Job.Settings.(stage.Validator); ok {
		problems = validator.Validate()
	}
	if resolver, ok := s.Job.Settings.(stage.Resolver); ok && len(problems) == 0 {
		problems = resolver.Resolve(stage.Site{Dir: s.Dir, LookPath: l.lookPath, Seeded: s.block.Body.Attributes[schema.Seed] != nil})
	}
	if sizer, ok := s.Job.Settings.(stage.Sizer); ok && len(problems) == 0 {
		bytes, attribute := sizer.Memory()
		s.Resources.Memory = int64(min(bytes, math.MaxInt64/2))
		if l.memory > 0 && s.Resources.Memory > l.memory {
			problems = append(problems, stage.Problem{Attribute: attribute, Summary: "Too large for this machine", Remedy: fmt.Sprintf(
				"The stage needs at least %s, and the limit is this machine's %s of memory. Ask for less.",
				humanize.IBytes(uint64(s.Resources.Memory)), humanize.IBytes(uint64(l.memory)))})
		}
	}
	for _, problem := range problems {
		l.add(diagnose(s.block, problem))
	}

	schema.EachLink(s.Job.Settings, func(to *link.Link, pinned *stage.Pinned) {
		s.Links, to.Pinned = append(s.Links, to), pinned != nil
		if to.Stage != "" {
			s.Needs = append(s.Needs, l.byAddress[to.Stage])
		}
	})
	slices.SortFunc(s.Needs, func(a, b *Stage) int { return cmp.Compare(a.Index, b.Index) })
	s.Needs = slices.Compact(s.Needs)
	return len(problems) == 0
}

func (l *loader) lookPath(name string) (path string, err error) {
	if l.programs[name] == "" {
		l.programs[name], err = exec.LookPath(name)
		if err != nil {
			delete(l.programs, name)
		}
	}
	return l.programs[name], err
}

func (l *loader) setStream(s *Stage, seeds string, sound bool, ctx *hcl.EvalContext) {
	identity := "address " + s.Address
	if attribute := s.block.Body.Attributes[schema.Seed]; attribute != nil {
		if seed := l.seedText(attribute.Expr, ctx); seed.IsKnown() {
			identity = "type " + s.Type() + " seed " + seed.AsString()
		}
	}
	drawer, chooses := s.Job.Settings.(stage.Drawer)
	if sound && s.Job.Schema.Random && (!chooses || drawer.Draws()) {
		s.Job.Stream = sha256.Sum256([]byte(seeds + "\n" + identity))
	}
}

// checkFile explains why a path is not that of a file.
func checkFile(file stage.File) error {
	info, err := os.Stat(file.Content.Link.Origin)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		hint := cmp.Or(missingFile(file.Content.Link.Origin, file.Name), " Relative paths start at the file that holds them.")
		return fmt.Errorf("there is no file %s.%s", file.Content.Link.Origin, hint)
	case err == nil && !info.Mode().IsRegular():
		return fmt.Errorf("%q is not a regular file. Name each file that the stage needs", file.Name)
	}
	return err
}
