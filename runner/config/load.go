package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/runner/internal/schema"
	"github.com/driftline/driftline/runner/stage"
)

// The limits past which a pipeline is refused.
const (
	// maxInstances bounds the stages, systems, modules and exports of a pipeline together.
	maxInstances = 100_000
	// maxFileBytes bounds each HCL file.
	maxFileBytes = 16 << 20
)

// Options are what a pipeline is loaded with.
type Options struct {
	// Types are the stage types that it may use.
	Types []stage.Type
	// VarFiles name files of variables, in HCL or, by the extension .json, JSON. A later one wins.
	VarFiles []string
	// Vars holds settings such as "n=5", which win over VarFiles.
	Vars []string
	// Memory is the most bytes that one stage may need. Zero is no limit.
	Memory int64
}

// A loader holds what all modules of a pipeline share.
type loader struct {
	report
	pipeline *Pipeline
	types    schema.Registry
	memory   int64
	root     *hcl.EvalContext
	parsed   map[string]*file
	// byAddress finds the stages that links name.
	byAddress map[string]*Stage
	programs  map[string]string
	// exportPaths is the set of the paths of the pipeline's Exports.
	exportPaths map[string]bool
	instances   int
	// repeats is the product of the sizes of the sweeps that are being expanded.
	repeats float64
}

// Load reads the pipeline in a file. If anything in it is wrong, the error is an *Error.
func Load(path string, options Options) (*Pipeline, error) {
	l, err := newLoader(path, options.Types)
	if err != nil {
		return nil, err
	}
	l.memory = options.Memory
	if formats.CheckWritable(path) == nil {
		l.errorf(hcl.Range{}, "Not a pipeline", "%s is a table. A pipeline is an HCL file, whose read stage names the data; driftline init writes one to start from.", path)
	} else if source := l.file(path, hcl.Range{}); source != nil {
		top := l.newModule(source, nil, "")
		top.arguments = l.rootArguments(source, options)
		top.evaluateAll()
		if !l.diagnostics.HasErrors() {
			top.recordVariables()
		}
	}
	if err := l.err(); err != nil {
		return nil, err
	}
	return l.pipeline, nil
}

func newLoader(path string, types []stage.Type) (*loader, error) {
	registry, err := schema.NewRegistry(types)
	if err != nil {
		return nil, err
	}
	absolute, err := filepath.Abs(path)
	root := formula.Root().NewChild()
	root.Functions = Functions.Functions
	return &loader{
		report: report{seen: map[mistake]bool{}},
		pipeline: &Pipeline{
			Path: absolute, Variables: map[string]string{}, Sources: map[string]string{},
			files: map[string]*hcl.File{}, exported: map[string]Output{},
		},
		types: registry, root: root, parsed: map[string]*file{}, byAddress: map[string]*Stage{}, programs: map[string]string{},
		exportPaths: map[string]bool{}, repeats: 1,
	}, err
}

func (l *loader) err() error {
	if !l.diagnostics.HasErrors() {
		return nil
	}
	l.explainBareNames()
	return &Error{Diagnostics: l.inSourceOrder(), files: l.pipeline.files}
}

// read returns a file's text, or reports at the place that named it why not.
func (l *loader) read(path string, named hcl.Range) (text []byte, ok bool) {
	text, err := readLimited(path)
	absolute, absErr := filepath.Abs(path)
	l.pipeline.Sources[absolute] = string(text)
	if err = errors.Join(err, absErr); err != nil {
		l.errorf(named, "Cannot read "+path, "%s", unreadable(path, err))
	}
	return text, err == nil
}

func readLimited(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("it is past the limit of %d MiB; keep data in a file of its own", maxFileBytes>>20)
	}
	return text, err
}

// parse returns nil if the file's syntax is too broken for other mistakes to be told from its echoes.
func (l *loader) parse(path string, named hcl.Range) *hclsyntax.Body {
	text, ok := l.read(path, named)
	if !ok {
		return nil
	}
	parsed, diags := formula.Parse(text, path)
	l.add(diags...)
	l.pipeline.files[path] = parsed
	if !formula.Usable(diags) {
		return nil
	}
	body, _ := parsed.Body.(*hclsyntax.Body)
	return body
}

// admit counts new instances, and says whether they are within the limit.
func (l *loader) admit(count int, place hcl.Range) bool {
	within := l.instances <= maxInstances
	l.instances += count
	// The instances of a module may differ in size, so a projection counts only far past the limit.
	if float64(count)*l.repeats >= 10*maxInstances {
		l.instances += maxInstances
	}
	if within && l.instances > maxInstances {
		l.errorf(place, "Too many instances", "This takes the pipeline past the limit of %d stages, systems and modules. Split the study into several runs.", maxInstances)
	}
	return l.instances <= maxInstances
}
