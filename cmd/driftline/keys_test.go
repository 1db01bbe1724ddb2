//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/driftline/driftline/runner"
	"github.com/driftline/driftline/runner/config"
	"github.com/driftline/driftline/runner/stage/stagetest"
	"github.com/driftline/driftline/runner/store"
)

// notInKeys is all that may change without changing a key. The runner's own for_each and resources
// are in no declaration, and testdata/script/meaning.txtar covers them.
var notInKeys = []string{
	"let", // the formulas that use its names hold their meaning
}

// Every field of every type, at values that are easily confused, whether or not they validate.
func TestEveryAttributeIsInTheKey(t *testing.T) {
	t.Parallel()
	for _, of := range stageTypes {
		t.Run(of.Name, func(t *testing.T) {
			for _, name := range stagetest.CheckKeys(t, of) {
				if !slices.Contains(notInKeys, name) {
					t.Errorf("%s is not in the key", name)
				}
			}
		})
	}
}

const keyPrelude = `
stage "command" "a" {
  run     = ["sh", "-c", "echo a > out.csv"]
  outputs = { table = "out.csv", x = "out.csv" }
}
stage "command" "b" {
  run     = ["sh", "-c", "echo b > out.csv"]
  outputs = { table = "out.csv", x = "out.csv" }
}
system "known" {
  state = ["x"]
  drift = [-x]
}
system "noisy" {
  state     = ["x"]
  drift     = [-x]
  diffusion = [1]
}
system "unknown" {
  state = ["x"]
  learn = { a = 1 }
  drift = [a * x]
}
system "other" {
  state = ["x"]
  learn = { a = 2 }
  drift = [a * x]
}
system "flock" {
  state     = ["x"]
  learn     = { a = 2 }
  alignment = a * r
}
`

// literals are values of every kind, no two of which mean the same to any attribute.
var literals = []string{
	"true", "false", "0.25", "0.5", "2", "4", `"x"`, `"table"`, "[0.125, 0.75]", "[0.375, 0.875]", "[8]", "[16]", "[[0, 1]]", "[[0, 3]]",
	"[[1]]", "[[3]]", `["sh", "one.csv"]`, `["sh", "two.csv"]`, `["one.csv"]`, `["two.csv"]`, "x > 1", "x > 3", "{ x = 1 }", "{ x = 3 }",
	`{ x = "one.txt" }`, `{ x = "two.txt" }`, "stage.a", "stage.b", "{ x = stage.a }", "{ x = stage.b }",
	"{ x = stage.a, y = stage.b }", "system.known", "system.noisy", "system.unknown", "system.other", "system.flock",
}

// A draft is a stage block: the value of each entry of its reference that is set.
type draft map[string]string

func (d draft) with(name, value string) draft {
	changed := maps.Clone(d)
	changed[name] = value
	return changed
}

func (d draft) block(of *runner.Reference, name string) string {
	bodies, labels := map[string]string{}, map[string]string{}
	for _, entry := range of.Attributes {
		if block, _, isLabel := strings.Cut(entry.Name, " "); isLabel {
			labels[block] += " " + d[entry.Name]
		} else if block, inner, nested := strings.Cut(entry.Name, "."); nested && d[entry.Name] != "" {
			bodies[block] += inner + " = " + d[entry.Name] + "\n"
		}
	}
	text := fmt.Sprintf("stage %q %q {\nseed = 1\n", of.Name, name)
	for _, entry := range of.Attributes {
		switch value := d[entry.Name]; {
		case value == "" || strings.ContainsAny(entry.Name, " ."):
		case entry.Takes == "a block":
			text += entry.Name + labels[entry.Name] + " {\n" + bodies[entry.Name] + "}\n"
		default:
			text += entry.Name + " = " + value + "\n"
		}
	}
	return text + "}\n"
}

// accepted returns the drafts in which the loader finds no mistake that counts.
func (p project) accepted(reference *runner.Reference, drafts []draft, counts func(summary string) bool) []draft {
	source, starts := keyPrelude, []int{}
	for i, d := range drafts {
		starts = append(starts, len(source))
		source += d.block(reference, fmt.Sprint("s", i))
	}
	p.write("trial.hcl", source)
	refused := map[int]bool{}
	_, err := runner.Load(p.path("trial.hcl"), config.Options{Types: stageTypes})
	if mistakes, ok := err.(*config.Error); ok { //nolint:errorlint // Load does not wrap it
		for _, diagnostic := range mistakes.Diagnostics {
			if at, _ := slices.BinarySearch(starts, diagnostic.Subject.Start.Byte+1); counts(diagnostic.Summary) {
				refused[at-1] = true
			}
		}
	}
	var kept []draft
	for i, d := range drafts {
		if !refused[i] {
			kept = append(kept, d)
		}
	}
	return kept
}

// variants searches, for each entry of a type's reference, for valid blocks that differ only in it.
func (p project) variants(reference *runner.Reference) map[string][]draft {
	valid := func(drafts []draft) []draft {
		return p.accepted(reference, drafts, func(string) bool { return true })
	}
	choices := map[string][]string{}
	for _, entry := range reference.Attributes {
		if slices.Contains(notInKeys, entry.Name) {
			continue
		}
		words := regexp.MustCompile(`"[^"]*"`).FindAllString(entry.Takes, -1)
		if block, _, isLabel := strings.Cut(entry.Name, " "); isLabel {
			choices[entry.Name], choices[block] = words, []string{"", "present"}
			continue
		} else if entry.Takes == "a block" {
			choices[entry.Name] = []string{"", "present"}
			continue
		}
		block, _, _ := strings.Cut(entry.Name, ".")
		var drafts []draft
		for _, value := range append(words, literals...) {
			drafts = append(drafts, draft{block: "present"}.with(entry.Name, value))
		}
		for _, d := range p.accepted(reference, drafts, func(summary string) bool {
			return strings.HasPrefix(summary, "Invalid value for ") || summary == "Unknown name"
		}) {
			choices[entry.Name] = append(choices[entry.Name], d[entry.Name])
		}
	}

	random := rand.New(rand.NewPCG(1, 1))
	var samples []draft
	for range 40 * len(reference.Attributes) {
		d, density := draft{}, random.Float64()*0.6
		for _, entry := range reference.Attributes {
			if values := choices[entry.Name]; len(values) > 0 && (entry.Required || random.Float64() < density) {
				d[entry.Name] = values[random.IntN(len(values))]
			}
		}
		samples = append(samples, d)
	}
	bases := valid(samples)

	found := map[string][]draft{}
	for _, entry := range reference.Attributes {
		block, _, nested := strings.Cut(strings.Replace(entry.Name, " ", ".", 1), ".")
		// The bases that already set the entry are the likeliest to allow it.
		slices.SortStableFunc(bases, func(a, b draft) int { return len(b[entry.Name]) - len(a[entry.Name]) })
		for _, base := range bases[:min(len(bases), 10)] {
			if nested {
				base = base.with(block, "present")
			}
			var drafts []draft
			for _, value := range choices[entry.Name] {
				drafts = append(drafts, base.with(entry.Name, value))
			}
			if drafts = valid(drafts); len(drafts) > 1 {
				found[entry.Name] = drafts
				break
			}
		}
	}
	return found
}

// The same through HCL and the binary, for each attribute that the search finds two valid values of.
func TestEveryAttributeChangesThePlannedKey(t *testing.T) {
	t.Parallel()
	p := newProject(t, keyPrelude)
	p.write("one.csv", "1")
	p.write("two.csv", "2")
	p.run()
	var declared struct{ Types []*runner.Reference }
	p.must(json.Unmarshal([]byte(p.driftline("stages", "--json")), &declared))

	type origin struct{ attribute, value string }
	source, origins, unreached := keyPrelude, map[string]origin{}, []string{}
	reached := 0
	for _, reference := range declared.Types {
		variants := p.variants(reference)
		for _, entry := range reference.Attributes {
			attribute := reference.Name + "." + entry.Name
			if slices.Contains(notInKeys, entry.Name) {
				continue
			} else if variants[entry.Name] == nil {
				unreached = append(unreached, attribute)
				continue
			}
			reached++
			for _, d := range variants[entry.Name] {
				name := fmt.Sprint("s", len(origins))
				source, origins[name] = source+d.block(reference, name), origin{attribute, d[entry.Name]}
			}
		}
	}
	p.write("p.hcl", source)
	seen := map[string]map[store.Key]string{}
	for _, result := range p.reportOf(p.start(binary, "plan", "p.hcl", "--json")).Stages {
		from := origins[result.Name]
		if seen[from.attribute] == nil {
			seen[from.attribute] = map[store.Key]string{}
		}
		if other, taken := seen[from.attribute][result.Key]; taken {
			t.Errorf("%s has one key for %s and for %s", from.attribute, other, from.value)
		}
		seen[from.attribute][result.Key] = from.value
	}
	t.Logf("%d attributes in %d blocks; no two valid values found for %v", reached, len(origins), unreached)
	if len(unreached) > reached/3 {
		t.Errorf("too few attributes were reached: add to the literals")
	}
}
