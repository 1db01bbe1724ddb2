package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/runner/internal/link"
	"github.com/driftline/driftline/runner/internal/schema"
	"github.com/driftline/driftline/runner/stage"
)

// errUnknown says that a value depends on a mistake that has been reported already.
var errUnknown = errors.New("the value is unknown")

// A mismatch is a value of the wrong kind altogether, which another alternative may take.
type mismatch struct {
	want reflect.Type
	got  cty.Value
}

func (m mismatch) Error() string {
	return schema.Describe(m.want) + " is required, not " + kindOf(m.got) + "." + m.hint()
}

// A converter stores a value in a field, within the field's constraints.
type converter struct {
	field *schema.Field
	site  stage.Site
	pick  string
}

func (c converter) whole(target reflect.Value, value cty.Value) error {
	kind := target.Kind()
	_, isOutput := outputOf(value)
	switch {
	case !c.field.Single || !value.IsKnown():
	case kind == reflect.Slice && !isList(value.Type()):
		target.Set(reflect.MakeSlice(target.Type(), 1, 1))
		return c.store(target.Index(0), value)
	case kind == reflect.Map && (isOutput || !isMap(value.Type())):
		value = cty.ObjectVal(map[string]cty.Value{"": value})
	}
	if err := c.store(target, value); err != nil {
		return err
	}
	if c.field.Required && (kind == reflect.Slice || kind == reflect.Map) && target.Len() == 0 {
		return errors.New("it must not be empty")
	}
	return nil
}

func (c converter) store(target reflect.Value, value cty.Value) error {
	if !value.IsKnown() {
		return errUnknown
	}
	t := target.Type()
	if value.IsNull() {
		return mismatch{t, value}
	}
	switch t {
	case schema.InputType:
		return c.input(target, value)
	case schema.FileType:
		if value.Type() != cty.String {
			return mismatch{t, value}
		}
		file := c.site.File(value.AsString())
		target.Set(reflect.ValueOf(file))
		return checkFile(file)
	case schema.FormulaType:
		expr, err := formula.FromValue(value)
		target.Set(reflect.ValueOf(expr))
		return err
	case schema.SystemType:
		system, ok := formula.SystemFromValue(value)
		if !ok {
			return mismatch{t, value}
		}
		target.Set(reflect.ValueOf(system))
		return nil
	}
	switch t.Kind() {
	case reflect.Bool:
		truth, err := convert.Convert(value, cty.Bool)
		if err != nil {
			return mismatch{t, value}
		}
		target.SetBool(truth.True())
		return nil
	case reflect.String:
		return c.text(target, value)
	case reflect.Pointer:
		target.Set(reflect.New(t.Elem()))
		return c.store(target.Elem(), value)
	case reflect.Slice:
		return c.list(target, value)
	case reflect.Map:
		return c.entries(target, value)
	case reflect.Struct:
		return c.alternative(target, value)
	}
	return c.number(target, value)
}

func (c converter) input(target reflect.Value, value cty.Value) error {
	if t := value.Type(); c.pick != "" && t.IsObjectType() {
		if !t.HasAttribute(c.pick) {
			return fmt.Errorf("it has no output %q.%s", c.pick, suggestOrList(c.pick, visibleNames(value)))
		}
		c, value = converter{}, value.GetAttr(c.pick)
		return c.store(target, value)
	}
	output, ok := outputOf(value)
	if !ok {
		return mismatch{target.Type(), value}
	}
	target.Set(reflect.ValueOf(stage.Input{Link: &link.Link{
		Stage: output.Stage.Address, Output: output.Name, Extension: link.Extension(cmp.Or(output.File, link.TableExtension)),
	}}))
	return nil
}

func (c converter) text(target reflect.Value, value cty.Value) error {
	text, ok := textOf(value)
	switch {
	case !ok:
		return mismatch{target.Type(), value}
	case !utf8.ValidString(text):
		return fmt.Errorf("%q is not valid UTF-8", text)
	case c.field.OneOf != nil && !slices.Contains(c.field.OneOf, text):
		return fmt.Errorf("it cannot be %q.%s", text, suggestOrList(text, c.field.OneOf))
	}
	target.SetString(text)
	return nil
}

func (c converter) number(target reflect.Value, value cty.Value) error {
	converted, err := convert.Convert(value, cty.Number)
	if err != nil {
		return mismatch{target.Type(), value}
	}
	x, _ := converted.AsBigFloat().Float64()
	const exactIntegers = 1 << 53
	switch f := c.field; {
	case math.IsInf(x, 0):
		return errors.New("the number must be finite")
	case !f.Allows(x):
		return fmt.Errorf("%v is past the limit: it must be %s", x, f.Bounds())
	case target.CanFloat():
		target.SetFloat(cmp.Or(x, 0)) // -0 means 0
	case x != math.Trunc(x):
		return fmt.Errorf("a whole number is required, not %v", x)
	case math.Abs(x) >= exactIntegers:
		return fmt.Errorf("%v is past the limit of 2^53 for whole numbers", x)
	default:
		target.SetInt(int64(x))
	}
	return nil
}

func (c converter) list(target reflect.Value, value cty.Value) error {
	t := target.Type()
	if !isList(value.Type()) {
		return mismatch{t, value}
	}
	count := value.LengthInt()
	if c.field.Len > 0 && t.Elem().Kind() != reflect.Slice && count != c.field.Len {
		return fmt.Errorf("a list of %d values is required, not of %d", c.field.Len, count)
	}
	target.Set(reflect.MakeSlice(t, count, count))
	for i, element := range value.AsValueSlice() {
		if err := c.store(target.Index(i), element); err != nil {
			return fmt.Errorf("at index %d, %w", i, err)
		}
	}
	return nil
}

func (c converter) entries(target reflect.Value, value cty.Value) error {
	t := target.Type()
	if _, isOutput := outputOf(value); isOutput || !isMap(value.Type()) {
		return mismatch{t, value}
	}
	target.Set(reflect.MakeMapWithSize(t, value.LengthInt()))
	for key, element := range value.Elements() {
		name, entry := key.AsString(), reflect.New(t.Elem()).Elem()
		if !utf8.ValidString(name) {
			return fmt.Errorf("the key %q is not valid UTF-8", name)
		}
		if err := c.store(entry, element); err != nil && name == "" {
			return err
		} else if err != nil {
			return fmt.Errorf("at %q, %w", name, err)
		}
		target.SetMapIndex(reflect.ValueOf(name), entry)
	}
	return nil
}

func (c converter) alternative(target reflect.Value, value cty.Value) error {
	for _, choice := range target.Fields() {
		err := c.store(choice, value)
		if _, wrongKind := err.(mismatch); !wrongKind { //nolint:errorlint // a wrapped one is about a part of the value
			return err
		}
		choice.SetZero()
	}
	return mismatch{target.Type(), value}
}

func isList(t cty.Type) bool { return t.IsListType() || t.IsTupleType() || t.IsSetType() }
func isMap(t cty.Type) bool  { return t.IsMapType() || t.IsObjectType() }

// textOf writes a known string, truth value or finite number.
func textOf(value cty.Value) (text string, ok bool) {
	switch t := value.Type(); {
	case value.IsNull():
	case t == cty.String:
		return value.AsString(), true
	case t == cty.Bool:
		return strconv.FormatBool(value.True()), true
	case t == cty.Number:
		number := value.AsBigFloat()
		x, _ := number.Float64()
		if math.IsInf(x, 0) {
			break
		}
		if number.IsInt() {
			whole, _ := number.Int(nil)
			return whole.String(), true
		}
		return strconv.FormatFloat(x, 'f', -1, 64), true
	}
	return "", false
}

// kindOf names a known value, for a message.
func kindOf(value cty.Value) string {
	switch _, isOutput := outputOf(value); {
	case isOutput:
		return "a stage output"
	case value.Type() == cty.Bool && !value.IsNull():
		return strconv.FormatBool(value.True())
	}
	return formula.Describe(value)
}
