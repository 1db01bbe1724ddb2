package formula

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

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
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" Did you mean %q?", best)
}

// SuggestInExpression is Suggest for a name that may have been meant as a subtraction.
func SuggestInExpression(name string, candidates []string) string {
	guess := Suggest(name, candidates)
	known := func(part string) bool { return slices.Contains(candidates, part) }
	if parts := strings.Split(name, "-"); len(parts) > 1 && (guess == "" || slices.ContainsFunc(parts, known)) {
		return fmt.Sprintf(" HCL reads %s as one name; to subtract, write %s.", name, strings.TrimSpace(strings.ReplaceAll(name, "-", " - ")))
	}
	return guess
}

func problem(at hcl.Range, summary, detail string, args ...any) hcl.Diagnostics {
	return hcl.Diagnostics{{Severity: hcl.DiagError, Summary: summary, Detail: fmt.Sprintf(detail, args...), Subject: &at}}
}

// Sentence gives an error's text a capital and a full stop.
func Sentence(err error) string {
	text := err.Error()
	if !strings.HasSuffix(text, ".") && !strings.HasSuffix(text, "?") {
		text += "."
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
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

// An UnknownName is the Extra of the error about a name with no meaning.
type UnknownName string

func (name UnknownName) String() string {
	return fmt.Sprintf("Nothing here is named %q.", string(name))
}

const noDifferentials = " Write only the factors: that of dt in drift, and that of the noise in diffusion."

// foreignNames and foreignFunctions say what to write for those of mathematics and other languages.
var (
	foreignNames = map[string]string{
		"True": " Write true.", "False": " Write false.", "TRUE": " Write true.", "FALSE": " Write false.",
		"None": " Write null, or leave the attribute out.", "π": " Write pi.", "e": " For Euler's number write exp(1).",
		"locals": " Write local.NAME.", "variable": " Write var.NAME.", "stages": " Write stage.NAME.",
		"each": " Only a block with for_each has it.", "dt": noDifferentials, "dW": noDifferentials, "dB": noDifferentials,
	}
	foreignFunctions = map[string]string{
		"ln": "log(x)", "log10": "log(x) / log(10)", "log2": "log(x) / log(2)", "power": "pow(x, y)", "square": "pow(x, 2)",
		"arcsin": "asin(x)", "arccos": "acos(x)", "arctan": "atan(x)", "arctan2": "atan2(y, x)", "len": "length(list)",
		"rand": "uniform(0, 1)", "random": "uniform(0, 1)", "randn": "normal(0, 1)", "relu": "max(x, 0)", "heaviside": "(x > 0 ? 1 : 0)",
		"ifelse": "CONDITION ? A : B", "where": "CONDITION ? A : B", "round": "floor(x + 0.5)", "mod": "x % y",
		"logspace": "[for x in linspace(first, last, count) : pow(10, x)]",
	}
)

// unknownName gives the advice if it has no guess.
func unknownName(reference hcl.Traversal, candidates []string, advice string) hcl.Diagnostics {
	name := reference.RootName()
	hint := cmp.Or(foreignNames[name], SuggestInExpression(name, candidates), advice)
	diags := problem(reference[0].SourceRange(), "Unknown name", "%s%s", UnknownName(name), hint)
	diags[0].Extra = UnknownName(name)
	return diags
}

// suggestFunctions adds a guess to HCL's error about a function, which looks only in the innermost context.
func suggestFunctions(diags hcl.Diagnostics, ctx *hcl.EvalContext) {
	for _, d := range diags {
		call, ok := hcl.DiagnosticExtra[hclsyntax.FunctionCallUnknownDiagExtra](d)
		if !ok {
			continue
		}
		name := call.CalledFunctionName()
		if _, isValue := lookUp(ctx, name); isValue {
			d.Detail += fmt.Sprintf(" To multiply, write %s * (...).", name)
		} else if instead := foreignFunctions[name]; instead != "" {
			d.Detail += " Write " + instead + "."
		} else {
			d.Detail += cmp.Or(SuggestInExpression(name, functionsIn(ctx)), " An unknown function needs a network block in its system.")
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
				names := slices.Sorted(maps.Keys(owner.AsValueMap()))
				d.Detail += cmp.Or(SuggestInExpression(attribute.Name, names), fmt.Sprintf(" It has %.200s.", cmp.Or(strings.Join(names, ", "), "none")))
			}
		}
	}
}
