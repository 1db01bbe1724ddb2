package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/driftline/driftline/runner/stage"
)

// An Error holds all the mistakes in a pipeline.
type Error struct {
	Diagnostics hcl.Diagnostics

	files map[string]*hcl.File
}

// mostShown keeps a file that is not a pipeline at all from flooding the terminal.
const mostShown = 50

// Error shows each mistake with an excerpt of its source.
func (e *Error) Error() string {
	var text strings.Builder
	shown := e.Diagnostics[:min(len(e.Diagnostics), mostShown)]
	_ = hcl.NewDiagnosticTextWriter(&text, e.files, 100, false).WriteDiagnostics(shown) // a Builder cannot fail
	if hidden := len(e.Diagnostics) - len(shown); hidden > 0 {
		fmt.Fprintf(&text, "There are %d more.", hidden)
	}
	return strings.TrimRight(text.String(), "\n")
}

// A report collects diagnostics. A mistake that many instances of a block share is kept once.
type report struct {
	diagnostics hcl.Diagnostics
	seen        map[mistake]bool
}

type mistake struct {
	place   hcl.Range
	summary string
}

func (r *report) add(diagnostics ...*hcl.Diagnostic) {
	for _, d := range diagnostics {
		if m := (mistake{placeOf(d), d.Summary}); d.Subject == nil || !r.seen[m] {
			r.seen[m] = true
			r.diagnostics = append(r.diagnostics, d)
		}
	}
}

func (r *report) errorf(place hcl.Range, summary, format string, args ...any) {
	d := &hcl.Diagnostic{Severity: hcl.DiagError, Summary: summary, Detail: fmt.Sprintf(format, args...)}
	if place.Filename != "" {
		d.Subject = &place
	}
	r.add(d)
}

func (r *report) inSourceOrder() hcl.Diagnostics {
	slices.SortStableFunc(r.diagnostics, func(a, b *hcl.Diagnostic) int {
		return cmp.Or(cmp.Compare(placeOf(a).Filename, placeOf(b).Filename), placeOf(a).Start.Byte-placeOf(b).Start.Byte)
	})
	return r.diagnostics
}

func placeOf(d *hcl.Diagnostic) hcl.Range {
	if d.Subject == nil {
		return hcl.Range{}
	}
	return *d.Subject
}

// diagnose places a stage's problem at the innermost part of its path that was written.
func diagnose(block *hclsyntax.Block, problem stage.Problem) *hcl.Diagnostic {
	place := block.DefRange()
	for name := range strings.SplitSeq(problem.Attribute, ".") {
		if attribute := block.Body.Attributes[name]; attribute != nil {
			place = attribute.Expr.Range()
			break
		}
		at := slices.IndexFunc(block.Body.Blocks, func(b *hclsyntax.Block) bool { return b.Type == name })
		if at < 0 {
			break
		}
		block = block.Body.Blocks[at]
		place = block.DefRange()
	}
	return &hcl.Diagnostic{Severity: hcl.DiagError, Summary: problem.Summary, Detail: problem.Remedy, Subject: &place}
}
