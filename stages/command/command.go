// Package command is the stage type that runs an outside program.
package command

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/runner/stage"
)

// Command lets Python, R or Julia sit in the DAG.
var Command = stage.Type{
	Name: "command",
	Doc: "Runs a program, with no shell, in an empty folder that holds copies of its inputs and files. " +
		"It sees only PATH, HOME, TMPDIR, its env and, if the stage has a seed, DRIFTLINE_SEED. " +
		"Its key holds the resolved executable and the content of every argument that names a file. " +
		"The libraries that it loads are not in the key, so list a lock file in files.",
	Version: 1,
	Random:  true,
	Heavy:   true,
	New:     func() stage.Stage { return new(settings) },
}

type settings struct {
	Arguments []string               `attr:"run,required,scoped" doc:"The program and its arguments. input.NAME and output.NAME are the paths of the inputs and outputs."`
	Inputs    map[string]stage.Input `attr:"inputs" doc:"The outputs of other stages that the program reads, by name. Tables arrive as Arrow files."`
	Files     []stage.File           `attr:"files,single" doc:"Other files that it needs. Each is copied to the same relative path; an absolute one keeps only its last part."`
	Env       map[string]string      `attr:"env" doc:"Environment variables."`
	Outputs   map[string]string      `attr:"outputs,required" doc:"The files that it writes, by output name. A stage that needs a table reads one by its extension. The first by name is the main output."`
	Like      map[string]model       `attr:"like,scoped" doc:"For each output, the input whose observation chain it keeps. {} drops the chain. Without like, a fit refuses the outputs of a program that was given observed data."`

	// Program is absent for a script of the project, which is among Files.
	Program stage.Pinned `derived:"program"`
	// InPlace holds the files that arguments name by an absolute path.
	InPlace []stage.Pinned `derived:"files_in_place"`
	Seeded  bool           `derived:"seeded"`
}

// A model is the table that an output is like: a stage's output, or the name or path of an input.
type model struct {
	Table stage.Input `or:"" json:"table,omitzero"`
	Input string      `or:"" json:"input,omitzero"`
}

// inputPrefix starts the names of the inputs' copies. A folder for them would cost a short command a tenth of its time.
const inputPrefix = "_input_"

func (s *settings) inputPath(name string) string {
	return inputPrefix + name + s.Inputs[name].Extension()
}

func (s *settings) Scope() map[string]map[string]string {
	inputs := make(map[string]string, len(s.Inputs))
	for name, input := range s.Inputs {
		if input.Given() {
			inputs[name] = s.inputPath(name)
		}
	}
	return map[string]map[string]string{"input": inputs, "output": s.Outputs}
}

func (s *settings) Draws() bool { return s.Seeded }

func (s *settings) DeclaredOutputs() []stage.Output {
	var outputs []stage.Output
	for _, name := range sortedKeys(s.Outputs) {
		outputs = append(outputs, stage.Output{Name: name, File: s.Outputs[name]})
	}
	return outputs
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

var plainName = regexp.MustCompile(`^[\pL_][\pL\pN_-]*$`)

func (s *settings) Validate() []stage.Problem {
	var problems stage.Problems
	for _, name := range sortedKeys(s.Inputs) {
		if name == "" || strings.ContainsAny(name, "/\\\x00") || !filepath.IsLocal(name) {
			problems.Add("inputs", "Invalid input name", fmt.Sprintf("%q cannot be the name of a file. Choose another.", name))
		}
	}
	for _, name := range sortedKeys(s.Outputs) {
		if !plainName.MatchString(name) {
			problems.Add("outputs", "Invalid output name", fmt.Sprintf("%q must start with a letter, and hold only letters, digits, underscores and dashes.", name))
		}
		if file := path.Clean(s.Outputs[name]); !filepath.IsLocal(file) || file == "." || inInputs(file) {
			problems.Add("outputs", "Invalid output file", fmt.Sprintf("%q must be a path inside the program's folder that does not start with %s, such as \"result.csv\".", s.Outputs[name], inputPrefix))
		}
	}
	for _, name := range sortedKeys(s.Env) {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			problems.Add("env", "Invalid variable name", fmt.Sprintf("An environment variable cannot be named %q.", name))
		}
	}
	for _, output := range sortedKeys(s.Like) {
		if _, declared := s.Outputs[output]; !declared {
			problems.Add("like", "Unknown output", fmt.Sprintf("There is no output %q.%s", output, formula.Suggest(output, sortedKeys(s.Outputs))))
		}
		if like := s.Like[output]; !s.resolve(like).Given() {
			problems.Add("like", "Unknown input", fmt.Sprintf("There is no input %q.%s", like.Input, formula.Suggest(like.Input, sortedKeys(s.Inputs))))
		}
	}
	return problems
}

func inInputs(file string) bool { return strings.HasPrefix(file, inputPrefix) }

func (s *settings) resolve(like model) stage.Input {
	for name, input := range s.Inputs {
		if like.Input == name || like.Input == s.inputPath(name) {
			return input
		}
	}
	return like.Table
}
