//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/testenv"
)

// servers holds, by page, what starts the server that its commands need. It returns the variables that
// lead there, and what to put in place of the page's example addresses.
var servers = map[string]func(p project) (env []string, standIns *strings.Replacer){
	"cluster.md": clusterOfThePage,
	"remote.md":  remoteOfThePage,
}

var (
	needsServer = regexp.MustCompile(`://|--remote|--executor`)
	isCommand   = regexp.MustCompile(`(?m)^(\w+=\S+ )*(driftline|make|go|export) `)
	trainer     = regexp.MustCompile(`(?ms)^stage "train_\w+" "\w+" \{\n.*?^\}`)
	figureLink  = regexp.MustCompile(`\]\((figures/[^)]+)\)`)
)

// TestPagesRun follows each page of the manual in one shell, in a copy of testdata/docs. Its HCL blocks
// add up to study.hcl, which is run after each; one that declares a name again starts a new file.
// Trainers take only a few steps, unless the page checks their results. With -update, the figures that a page
// makes and shows are copied to docs/figures.
func TestPagesRun(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob("../../docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("found no pages: %v", err)
	}
	for _, page := range append(pages, "../../README.md") {
		if name := filepath.Base(page); name != "commands.md" { // which shows the form of each command, and no call
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				follow(project{t, t.TempDir()}, page)
			})
		}
	}
}

// preamble keeps make and go, whose work includes this test, to checking their targets and packages.
const preamble = `
make() { command make --dry-run -C "$CHECKOUT" "$@"; }
go() { for word; do case $word in ./*) command go list -C "$CHECKOUT" -find "$word";; esac; done; }
`

func follow(p project, page string) {
	text, err := os.ReadFile(page)
	p.must(err)
	checkout, err := filepath.Abs("../..")
	p.must(err)
	p.must(os.CopyFS(p.dir, os.DirFS("../../testdata/docs")))
	env, standIns := []string(nil), strings.NewReplacer()
	start := servers[filepath.Base(page)]
	if start != nil {
		env, standIns = start(p)
	}
	script, path := preamble, filepath.Dir(binary)+":"+os.Getenv("PATH")
	hasPython := false
	if strings.Contains(string(text), "```python") || strings.Contains(string(text), `"python3"`) {
		p.Run("python", func(t *testing.T) {
			path, hasPython = filepath.Dir(testenv.Python(t, "pandas", "pyarrow"))+":"+path, true
		})
	}

	var study declarations
	for i, block := range codeBlocks(standIns.Replace(string(text))) {
		file := fmt.Sprintf("block%d.%s", i, block.language)
		switch {
		case !hasPython && (block.language == "python" || strings.Contains(block.code, `"python3"`)):
		case block.language == "python":
			p.write(file, block.code)
			script += "python3 " + file + "\n"
		case block.language == "hcl":
			study = study.extended(declarationsIn(p, block.code))
			source := study.completed(declarationsIn(p, p.read("context.hcl")))
			if !strings.Contains(string(text), `stage "check"`) {
				source = trainer.ReplaceAllStringFunc(source, shortened)
			}
			p.write(file, source)
			script += "cp " + file + " study.hcl\ndriftline run study.hcl\n"
		case block.language == "sh" && needsServer.MatchString(block.code) && start == nil:
			p.Fatalf("add the page to servers, since this needs one:\n%s", block.code)
		case block.language == "sh":
			if study == nil {
				script += "cp context.hcl study.hcl\ndriftline run study.hcl\n"
			}
			script += block.code
		}
	}
	shell := exec.CommandContext(p.Context(), "sh", "-exc", script)
	shell.Dir, shell.Env = p.dir, slices.Concat(os.Environ(), []string{"PATH=" + path, "CHECKOUT=" + checkout, "DRIFTLINE_REMOTE="}, env)
	output, err := shell.CombinedOutput()
	if p.Logf("%s", output); err != nil {
		p.Fatal(err)
	}

	for _, link := range figureLink.FindAllStringSubmatch(string(text), -1) {
		figure, err := os.ReadFile(p.path(link[1]))
		p.must(err)
		if *update {
			p.must(os.WriteFile("../../docs/"+link[1], figure, 0o666))
		}
	}
}

func shortened(trainer string) string {
	if strings.Contains(trainer, " steps ") {
		return trainer
	}
	return strings.Replace(trainer, "{\n", "{\n  steps = 5\n", 1)
}

type codeBlock struct{ language, code string }

var codeInMarkdown = regexp.MustCompile("(?m)^```(\\w*)\n((?s:.*?))^```$|^\n((?:    .*\n)+)")

// codeBlocks takes an indented block for the shell's if it holds a command.
func codeBlocks(markdown string) (blocks []codeBlock) {
	for _, match := range codeInMarkdown.FindAllStringSubmatch(markdown, -1) {
		block := codeBlock{match[1], match[2]}
		for line := range strings.Lines(match[3]) {
			block.code += strings.TrimPrefix(line, "    ")
		}
		if block.language == "" && isCommand.MatchString(block.code) {
			block.language = "sh"
		}
		blocks = append(blocks, block)
	}
	return blocks
}

// A declaration is a block of a pipeline, under a name such as stage.fit.
type declaration struct{ name, text string }

type declarations []declaration

func declarationsIn(p project, source string) (all declarations) {
	file, diags := formula.Parse([]byte(source), "page")
	if diags.HasErrors() {
		p.Fatal(diags)
	}
	body := file.Body.(*hclsyntax.Body)
	for name, attribute := range body.Attributes {
		all = append(all, declaration{name, string(attribute.SrcRange.SliceBytes(file.Bytes))})
	}
	for _, block := range body.Blocks {
		name := block.Type
		if len(block.Labels) > 0 {
			name += "." + block.Labels[len(block.Labels)-1]
		}
		all = append(all, declaration{name, string(block.Range().SliceBytes(file.Bytes))})
	}
	return all
}

func (all declarations) has(wanted declaration) bool {
	return slices.ContainsFunc(all, func(d declaration) bool { return d.name == wanted.name })
}

func (all declarations) extended(more declarations) declarations {
	if slices.ContainsFunc(more, all.has) {
		return more
	}
	return append(all, more...)
}

// completed adds what the blocks read from a context, in which each block follows those that it reads.
func (all declarations) completed(context declarations) (source string) {
	for _, d := range all {
		source += d.text + "\n"
	}
	for _, d := range slices.Backward(context) {
		if !all.has(d) && regexp.MustCompile(regexp.QuoteMeta(d.name)+`\b`).MatchString(source) {
			source += d.text + "\n"
		}
	}
	return source
}
