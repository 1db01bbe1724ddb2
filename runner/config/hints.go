package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/runner/internal/schema"
)

// Each function here returns sentences, with a leading space, to follow one that says what is wrong.

func suggestOrList(name string, known []string) string {
	return orList(formula.Suggest(name, known), known)
}

func orList(suggestion string, known []string) string {
	const few = 30
	if suggestion != "" || len(known) == 0 || len(known) > few {
		return suggestion
	}
	return " The choices are: " + strings.Join(known, ", ") + "."
}

// declaredAs says how to read a name that the file declares, if it does.
func (f *file) declaredAs(name string) string {
	for _, kind := range readable {
		if s := f.byName[symbolName{kind, name}]; s != nil {
			return fmt.Sprintf(" Did you mean %s?", s.symbolName)
		}
	}
	return ""
}

// undeclared is about a reference such as var.n to something that the file lacks.
func (f *file) undeclared(wanted symbolName) string {
	if hint := f.declaredAs(wanted.name); hint != "" {
		return hint
	}
	known := f.names(wanted.kind)
	if len(known) == 0 {
		at := slices.IndexFunc(Blocks, func(b Block) bool { return b.kind == wanted.kind })
		return fmt.Sprintf(" Declare it in a %s block.", Blocks[at].Type)
	}
	return orList(formula.SuggestInExpression(wanted.name, known), known)
}

// explainBareNames replaces the guess at an unknown name that only lacks its prefix, as fit does for stage.fit.
func (l *loader) explainBareNames() {
	for _, d := range l.diagnostics {
		if name, ok := hcl.DiagnosticExtra[formula.UnknownName](d); ok && l.parsed[d.Subject.Filename] != nil {
			if hint := l.parsed[d.Subject.Filename].declaredAs(string(name)); hint != "" {
				d.Detail = name.String() + hint
			}
		}
	}
}

func (m mismatch) hint() string {
	got := m.got.Type()
	_, isOutput := outputOf(m.got)
	wantsList, wantsMap := m.want.Kind() == reflect.Slice, m.want.Kind() == reflect.Map
	switch {
	case m.got.IsNull():
	case m.want == schema.SystemType && isMap(got) && !isOutput:
		return ` Choose one instance, as in system.NAME["KEY"].`
	case m.want == schema.SystemType:
		return " Write system.NAME, without quotes. A trained model is run by a predict stage."
	case m.want == schema.InputType && isMap(got):
		return ` Choose one instance, as in stage.NAME["KEY"], give this block for_each too, or collect them in one table first.`
	case m.want == schema.InputType && got == cty.String:
		return " Write stage.NAME, without quotes. A file needs a read stage first."
	case wantsMap && m.want.Elem() == schema.InputType, m.want == schema.InputType && isList(got):
		return " Where several are allowed, name each: { a = stage.a, b = stage.b }."
	case wantsMap:
		return " Write { NAME = VALUE, ... }."
	case wantsList && got == cty.Number && m.want.Elem().Kind() == reflect.Float64:
		return " Write one as [1], or many as linspace(first, last, count)."
	case wantsList && m.want.Elem().Kind() == reflect.Slice:
		return " Write [[1, 2], [3, 4]], or [[1, 2]] for one."
	case wantsList:
		return " Write [A, B, ...], or [A] for one."
	case isMap(got) && !isOutput && m.got.LengthInt() > 0:
		return " Add .NAME to choose an entry." + orList("", visibleNames(cty.ObjectVal(m.got.AsValueMap())))
	case isList(got):
		return " Leave out a pair of brackets, or sweep over the values with for_each."
	case got == cty.String && (m.want.Kind() == reflect.Float64 || m.want.Kind() == reflect.Int):
		return " Write it without quotes or a unit."
	}
	return ""
}

// missingFile is about a path that the user wrote as name.
func missingFile(path, name string) string {
	switch {
	case strings.HasPrefix(name, "~"):
		return " A ~ is not expanded."
	case strings.Contains(name, "://"):
		return " Download it first."
	case strings.ContainsAny(name, "*?"):
		return ` Patterns are not expanded. List the files, as in [for i in range(3) : "run${i}.csv"].`
	}
	entries, _ := os.ReadDir(filepath.Dir(path)) // without them there is no guess
	var names []string
	for _, entry := range entries {
		if entry.Name() == filepath.Base(path)+".hcl" {
			return fmt.Sprintf(" Did you mean %q?", entry.Name())
		}
		names = append(names, entry.Name())
	}
	return formula.Suggest(filepath.Base(path), names)
}

// unreadable says why an HCL file could not be read.
func unreadable(path string, err error) string {
	if errors.Is(err, fs.ErrNotExist) {
		return "There is no such file." + missingFile(path, path)
	}
	if info, _ := os.Stat(path); info != nil && info.IsDir() {
		return "It is a folder. Name a file in it."
	}
	return formula.Sentence(err)
}
