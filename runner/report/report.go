// Package report writes a pipeline's results as one HTML page, which has no scripts and loads nothing.
package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/driftline/driftline/runner"
	"github.com/driftline/driftline/runner/config"
)

var (
	//go:embed page.html
	layout string
	//go:embed page.css
	style string
)

// mostInstances bounds the instances of one block that the page goes into.
const mostInstances = 50

type page struct {
	Title, Introduction, Build string
	Style                      template.CSS
	Finished                   time.Time
	Tally                      tally
	Variables                  map[string]string
	Failures                   []*runner.Finding
	Checks                     []check
	Texts                      []text
	Tables                     []*table
	MorePictures               int
	Pictures                   []picture
	Graph                      graph
	Blocks                     []*block
}

// A tally counts stages, and sums the time that their results took.
type tally struct {
	Done, Failed, Missing int
	Seconds               float64
}

func (t *tally) add(f *runner.Finding) {
	switch state(f) {
	case "done":
		t.Done, t.Seconds = t.Done+1, t.Seconds+f.Record.Seconds
	case "failed":
		t.Failed++
	default:
		t.Missing++
	}
}

// State is that of the worst stage.
func (t tally) State() string {
	switch {
	case t.Failed > 0:
		return "failed"
	case t.Missing > 0:
		return "missing"
	}
	return "done"
}

func state(f *runner.Finding) string {
	switch {
	case f.Record != nil:
		return "done"
	case f.Status == runner.Failed:
		return "failed"
	}
	return "missing"
}

// A block is the instances of one stage block.
type block struct {
	Index      int
	Name, Type string
	Count      int
	Tally      tally
	// Shown holds at most mostInstances.
	Shown []*runner.Finding
	all   []*runner.Finding
	needs []*block
}

// A check is the verdict of one block.
type check struct {
	*block
	// Condition holds the settings of its first failed instance, or else of its first.
	Condition []runner.Setting
}

// Write writes the page for what runner.Inspect found. The same results give the same bytes.
func Write(w io.Writer, pipeline *config.Pipeline, findings []*runner.Finding) error {
	p := &page{
		Title: filepath.Base(pipeline.Path), Introduction: config.Introduction(pipeline.Sources[pipeline.Path]),
		Build: runner.Build(), Style: template.CSS(style), Variables: pipeline.Variables, Blocks: blocksOf(findings),
	}
	for _, f := range findings {
		if p.Tally.add(f); f.Record != nil && f.Record.Finished.After(p.Finished) {
			p.Finished = f.Record.Finished.UTC()
		}
		if f.Status == runner.Failed && len(p.Failures) < mostInstances {
			p.Failures = append(p.Failures, f)
		}
	}
	for _, b := range p.Blocks {
		if b.all[0].Stage.Job.Schema.Verdict {
			telling := max(slices.IndexFunc(b.all, func(f *runner.Finding) bool { return f.Status == runner.Failed }), 0)
			p.Checks = append(p.Checks, check{b, b.all[telling].Settings})
		}
		if err := p.addResults(b); err != nil {
			return err
		}
	}
	p.Graph = layOut(p.Blocks)
	functions := template.FuncMap{"duration": duration, "brief": brief}
	return template.Must(template.New("page").Funcs(functions).Parse(layout)).Execute(w, p)
}

// blocksOf has each block after those that it needs.
func blocksOf(findings []*runner.Finding) (blocks []*block) {
	byName, byStage := map[string]*block{}, map[*config.Stage]*block{}
	for _, f := range findings {
		name, _ := splitAddress(f.Name)
		b := byName[name]
		if b == nil {
			b = &block{Index: len(blocks), Name: name, Type: f.Type}
			byName[name], blocks = b, append(blocks, b)
		}
		b.Tally.add(f)
		b.all, b.Count, byStage[f.Stage] = append(b.all, f), b.Count+1, b
		b.Shown = b.all[:min(b.Count, mostInstances)]
		for _, stage := range f.Stage.Needs {
			// A module that is used twice may feed its second instance from its first.
			if need := byStage[stage]; need.Index < b.Index && !slices.Contains(b.needs, need) {
				b.needs = append(b.needs, need)
			}
		}
	}
	return blocks
}

// splitAddress turns module.m["a"].fit["b"] into module.m.fit and "a, b".
func splitAddress(address string) (block, keys string) {
	var parts []string
	for {
		before, after, indexed := strings.Cut(address, "[")
		quoted, err := strconv.QuotedPrefix(after)
		if block += before; !indexed || err != nil {
			return block, strings.Join(parts, ", ")
		}
		key, _ := strconv.Unquote(quoted) // QuotedPrefix has checked it
		parts, address = append(parts, cmp.Or(key, quoted)), strings.TrimPrefix(after[len(quoted):], "]")
	}
}

func duration(seconds float64) string {
	switch {
	case seconds < 0.9995:
		return fmt.Sprintf("%.0f ms", 1000*seconds)
	case seconds < 100:
		return fmt.Sprintf("%.1f s", seconds)
	}
	return time.Duration(seconds * float64(time.Second)).Round(time.Second).String()
}

// brief keeps the beginning and the end of a long text.
func brief(most int, text string) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most*3/4]) + " … " + string(runes[len(runes)-most/4:])
	}
	return text
}
