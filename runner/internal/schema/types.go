package schema

import (
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/runner/internal/link"
	"github.com/driftline/driftline/runner/stage"
)

// The field types that are not made of others.
var (
	InputType   = reflect.TypeFor[stage.Input]()
	FileType    = reflect.TypeFor[stage.File]()
	LetType     = reflect.TypeFor[stage.Let]()
	FormulaType = reflect.TypeFor[*formula.Expr]()
	SystemType  = reflect.TypeFor[*formula.System]()
)

// Describe names a field type for users, as in "a list of numbers". It is empty if no attribute
// can have the type.
func Describe(t reflect.Type) string {
	one, _ := nouns(t)
	return one
}

func nouns(t reflect.Type) (one, many string) {
	switch t {
	case InputType:
		return "a stage output", "stage outputs"
	case FileType:
		return "a file path", "file paths"
	case LetType:
		return "a map of formulas", ""
	case FormulaType:
		return "a formula", "formulas"
	case SystemType:
		return "a system", "systems"
	}
	switch t.Kind() {
	case reflect.Bool:
		return "true or false", "truth values"
	case reflect.Int, reflect.Int64:
		return "a whole number", "whole numbers"
	case reflect.Float64:
		return "a number", "numbers"
	case reflect.String:
		return "a string", "strings"
	case reflect.Pointer:
		return nouns(t.Elem())
	case reflect.Slice:
		return collectionOf("list", t.Elem())
	case reflect.Map:
		if t.Key() == reflect.TypeFor[string]() {
			return collectionOf("map", t.Elem())
		}
	case reflect.Struct:
		return alternatives(t)
	}
	return "", ""
}

func collectionOf(kind string, element reflect.Type) (one, many string) {
	if _, elements := nouns(element); elements != "" {
		return "a " + kind + " of " + elements, kind + "s of " + elements
	}
	return "", ""
}

func alternatives(t reflect.Type) (one, many string) {
	var ones, manys []string
	for member := range t.Fields() {
		one, many := nouns(member.Type)
		if _, tagged := member.Tag.Lookup("or"); !tagged || one == "" || !member.IsExported() {
			return "", ""
		}
		ones, manys = append(ones, one), append(manys, many)
	}
	return strings.Join(ones, " or "), strings.Join(manys, " or ")
}

func holds(t, leaf reflect.Type) bool {
	if t == leaf || t == FormulaType || t == SystemType || t == InputType {
		return t == leaf
	}
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return holds(t.Elem(), leaf)
	case reflect.Struct:
		for member := range t.Fields() {
			if member.IsExported() && holds(member.Type, leaf) {
				return true
			}
		}
	}
	return false
}

// Allows says whether a number is within the field's bounds.
func (f *Field) Allows(x float64) bool { return f.Min <= x && x <= f.Max && f.Above < x && x < f.Below }

// Bounds says which numbers a field takes, as in "at least 1 and at most 8", or is empty.
func (f *Field) Bounds() string {
	var parts []string
	for _, bound := range []struct {
		words string
		value float64
	}{{"at least ", f.Min}, {"above ", f.Above}, {"at most ", f.Max}, {"below ", f.Below}} {
		if !math.IsInf(bound.value, 0) {
			parts = append(parts, bound.words+strconv.FormatFloat(bound.value, 'g', -1, 64))
		}
	}
	return strings.Join(parts, " and ")
}

// EachLink visits the inputs and files in a stage's settings, and says which are stage.Pinned.
func EachLink(settings stage.Stage, visit func(l *link.Link, pinned *stage.Pinned)) {
	walkLinks(reflect.ValueOf(settings), visit)
}

func walkLinks(v reflect.Value, visit func(*link.Link, *stage.Pinned)) {
	switch t := v.Type(); {
	case t == FormulaType, t == SystemType:
	case t == InputType:
		if l, _ := reflect.TypeAssert[*link.Link](v.Field(0)); l != nil {
			visit(l, nil)
		}
	case t == reflect.TypeFor[stage.Pinned]():
		if pinned, _ := reflect.TypeAssert[stage.Pinned](v); pinned.Content.Given() {
			visit(pinned.Content.Link, &pinned)
		}
	case t.Kind() == reflect.Pointer && !v.IsNil():
		walkLinks(v.Elem(), visit)
	case t.Kind() == reflect.Struct:
		for i := range v.NumField() {
			if member := v.Field(i); member.CanInterface() || t.Field(i).Anonymous {
				walkLinks(member, visit)
			}
		}
	case t.Kind() == reflect.Slice && holds(t, InputType):
		for i := range v.Len() {
			walkLinks(v.Index(i), visit)
		}
	case t.Kind() == reflect.Map && holds(t, InputType):
		for entry := v.MapRange(); entry.Next(); {
			walkLinks(entry.Value(), visit)
		}
	}
}

// Takes says which values a field takes.
func (f *Field) Takes() string {
	if f.Role == Block {
		return "a block"
	}
	text := Describe(f.Type)
	if f.OneOf != nil {
		words := `"` + strings.Join(f.OneOf, `", "`) + `"`
		if plain, ok := strings.CutSuffix(text, "a string"); ok {
			text = plain + "one of " + words
		} else {
			text += " from " + words
		}
	}
	if f.Len > 0 {
		text += ", " + strconv.Itoa(f.Len) + " to a list"
	}
	if bounds := f.Bounds(); bounds != "" {
		text += ", " + bounds
	}
	if f.Single {
		text += ", or just one"
	}
	return text
}
