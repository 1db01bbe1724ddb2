package stagetest

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/runner/internal/link"
	"github.com/driftline/driftline/runner/internal/schema"
	"github.com/driftline/driftline/runner/stage"
)

// CheckKeys gives each field of a type a range of values that are easily confused. It fails the test
// if two share a key, if one does not come back from the key's text, or if a field has no doc. It
// returns the names of the fields that have no bearing on the key at all.
func CheckKeys(t *testing.T, of stage.Type) (keyless []string) {
	t.Helper()
	declared, err := schema.Of(of)
	if err != nil {
		t.Fatal(err)
	}
	var check func(prefix string, body *schema.Body, reach func(stage.Stage) reflect.Value)
	check = func(prefix string, body *schema.Body, reach func(stage.Stage) reflect.Value) {
		for _, f := range body.Fields {
			field := func(settings stage.Stage) reflect.Value { return reach(settings).FieldByIndex(f.Index) }
			if f.Doc == "" && f.Role != schema.Derived {
				t.Errorf("%s%s has no doc", prefix, f.Name)
			}
			if countKeys(t, declared, prefix+f.Name, field, valuesFor(t, f)) < 2 {
				keyless = append(keyless, prefix+f.Name)
			}
			if f.Role == schema.Block {
				check(prefix+f.Name+".", f.Body, func(settings stage.Stage) reflect.Value {
					if field(settings).IsNil() {
						field(settings).Set(reflect.New(f.Type.Elem()))
					}
					return field(settings).Elem()
				})
			}
		}
	}
	check("", declared.Body, func(settings stage.Stage) reflect.Value { return reflect.ValueOf(settings).Elem() })
	return keyless
}

func countKeys(t *testing.T, declared *schema.Schema, name string, field func(stage.Stage) reflect.Value, values []reflect.Value) int {
	t.Helper()
	texts := map[string]bool{}
	for _, value := range values {
		job := schema.Job{Schema: declared, Settings: declared.New()}
		field(job.Settings).Set(value)
		text, err := job.Text()
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if texts[text] {
			t.Errorf("%s: two values share the key of\n%s", name, text)
		}
		texts[text] = true
		if back, err := schema.Parse(text, declared); err != nil || !reflect.DeepEqual(back.Settings, job.Settings) {
			t.Errorf("%s does not come back (%v) from\n%s", name, err, text)
		}
	}
	return len(texts)
}

func valuesFor(t *testing.T, f *schema.Field) []reflect.Value {
	if f.Role == schema.Block {
		return []reflect.Value{reflect.Zero(f.Type), reflect.New(f.Type.Elem())}
	}
	return distinctValues(t, f.Type)
}

// distinctValues returns unequal values of a type, the zero value first.
func distinctValues(t *testing.T, of reflect.Type) []reflect.Value {
	values := []reflect.Value{reflect.Zero(of)}
	add := func(build func(reflect.Value)) {
		value := reflect.New(of).Elem()
		build(value)
		values = append(values, value)
	}
	if leaves := leavesOf(t, of); leaves.IsValid() {
		for _, leaf := range leaves.Seq2() {
			values = append(values, leaf.Convert(of))
		}
		return values
	}
	if of.Kind() == reflect.Struct {
		for member := range of.Fields() {
			for _, part := range distinctValues(t, member.Type)[1:] {
				add(func(v reflect.Value) { v.FieldByIndex(member.Index).Set(part) })
			}
		}
		return values
	}

	parts := distinctValues(t, of.Elem())
	switch of.Kind() {
	case reflect.Pointer:
		for _, part := range parts {
			if kind := part.Kind(); !part.IsZero() || kind != reflect.Slice && kind != reflect.Map && kind != reflect.Struct {
				add(func(v reflect.Value) { v.Set(reflect.New(of.Elem())); v.Elem().Set(part) })
			}
		}
	case reflect.Slice:
		lists := [][]reflect.Value{{}, {parts[0], parts[1]}, {parts[1], parts[0]}}
		for _, list := range slices.AppendSeq(lists, slices.Chunk(parts, 1)) {
			add(func(v reflect.Value) { v.Set(reflect.Append(reflect.MakeSlice(of, 0, 0), list...)) })
		}
	case reflect.Map:
		add(func(v reflect.Value) { v.Set(reflect.MakeMap(of)) })
		for _, key := range []string{"", "a", "A", `a":"b`} {
			for _, part := range parts {
				add(func(v reflect.Value) { v.Set(reflect.MakeMap(of)); v.SetMapIndex(reflect.ValueOf(key), part) })
			}
		}
	}
	return values
}

// leavesOf returns a slice of values that are not zero, if the type is not made of others.
func leavesOf(t *testing.T, of reflect.Type) reflect.Value {
	switch of {
	case schema.InputType:
		input := func(digit, extension string, meta map[string]string) stage.Input {
			content := link.Content{Object: strings.Repeat(digit, 64) + extension, Meta: meta}
			return stage.Input{Link: &link.Link{Content: content, Extension: extension}}
		}
		return reflect.ValueOf([]stage.Input{
			input("1", ".arrow", nil), input("2", ".arrow", nil), input("1", ".csv", nil), input("1", ".csv", map[string]string{"a": ""}),
		})
	case schema.FormulaType:
		return reflect.ValueOf(parseAll(t, formula.ParseExpr, "x", "y", "x - (y - 1)", "x - y - 1", "0.1", "0.10000000000000002"))
	case schema.SystemType:
		const head = "state = [\"x\"]\ndrift = [x]\n"
		return reflect.ValueOf(parseAll(t, formula.ParseSystem, head, head+"diffusion = [1]\n", head+"diffusion = [1]\nnoise = levy(1.5)\n"))
	}
	switch of.Kind() {
	case reflect.Bool:
		return reflect.ValueOf([]bool{true})
	case reflect.Int, reflect.Int64:
		return reflect.ValueOf([]int{1, -1, 10, math.MaxInt32})
	case reflect.Float64:
		return reflect.ValueOf([]float64{1, -1, math.Nextafter(1, 2), math.SmallestNonzeroFloat64, math.MaxFloat64})
	case reflect.String:
		return reflect.ValueOf([]string{"a", "A", "a ", `a","b`, "a\nb = 1", `a\nb = 1`, "null", "1", "<é>"})
	}
	return reflect.Value{}
}

func parseAll[T any](t *testing.T, parse func(string) (T, error), texts ...string) []T {
	values := make([]T, len(texts))
	for i, text := range texts {
		var err error
		if values[i], err = parse(text); err != nil {
			t.Fatal(err)
		}
	}
	return values
}
