package formula

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/agext/levenshtein"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// Suggest returns a sentence, with a leading space, on what was meant by a name that is none of the
// candidates. It is empty when there is no good guess.
func Suggest(name string, candidates []string) string {
	const longest = 200 // the distance costs the product of the lengths
	if len(name) > longest {
		return ""
	}
	best, nearest := "", min(3, len(name)/2+1)
	for _, candidate := range slices.Sorted(slices.Values(candidates)) {
		if distance := levenshtein.Distance(strings.ToLower(name), strings.ToLower(candidate), nil); distance < nearest {
			best, nearest = candidate, distance
		}
	}
	first, _, hyphenated := strings.Cut(name, "-")
	switch {
	case hyphenated && (best == "" || slices.Contains(candidates, first)):
		return fmt.Sprintf(" HCL reads %s as one name; to subtract, write %s.", name, strings.TrimSpace(strings.ReplaceAll(name, "-", " - ")))
	case best != "":
		return fmt.Sprintf(" Did you mean %q?", best)
	}
	return ""
}

func problem(at hcl.Range, summary, detail string, args ...any) hcl.Diagnostics {
	return hcl.Diagnostics{{Severity: hcl.DiagError, Summary: summary, Detail: fmt.Sprintf(detail, args...), Subject: &at}}
}

// sentence starts an error's text with a capital.
func sentence(err error) string {
	text := []rune(err.Error())
	text[0] = unicode.ToUpper(text[0])
	return string(text)
}

// distinct keeps the first error at each place, since a loop repeats it for every element.
func distinct(diags hcl.Diagnostics) hcl.Diagnostics {
	seen := map[hcl.Range]bool{}
	return slices.DeleteFunc(diags, func(d *hcl.Diagnostic) bool {
		if d.Subject == nil {
			return false
		}
		repeated := seen[*d.Subject]
		seen[*d.Subject] = true
		return repeated
	})
}

func unknownName(reference hcl.Traversal, candidates []string) hcl.Diagnostics {
	name := reference.RootName()
	return problem(reference[0].SourceRange(), "Unknown name", "Nothing here is named %q.%s", name, Suggest(name, candidates))
}

// suggestFunctions adds a guess to HCL's error about a function, which looks only in the innermost context.
func suggestFunctions(diags hcl.Diagnostics, ctx *hcl.EvalContext) {
	for _, d := range diags {
		if call, ok := hcl.DiagnosticExtra[hclsyntax.FunctionCallUnknownDiagExtra](d); ok {
			d.Detail += Suggest(call.CalledFunctionName(), functionsIn(ctx))
		}
	}
}

// suggestAttributes adds a guess to HCL's errors about var.nmae and var.n-1.
func suggestAttributes(diags hcl.Diagnostics, references []hcl.Traversal, ctx *hcl.EvalContext) {
	for _, d := range diags {
		for _, reference := range references {
			i := slices.IndexFunc(reference, func(step hcl.Traverser) bool { return d.Subject != nil && step.SourceRange() == *d.Subject })
			if i < 1 {
				continue
			}
			attribute, ok := reference[i].(hcl.TraverseAttr)
			if owner, _ := reference[:i].TraverseAbs(ctx); ok && isMap(owner) {
				d.Detail += Suggest(attribute.Name, slices.Collect(maps.Keys(owner.AsValueMap())))
			}
		}
	}
}
