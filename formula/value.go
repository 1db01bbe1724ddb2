package formula

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"

	"github.com/zclconf/go-cty/cty"
)

// HCL's evaluator carries these as opaque values.
var (
	exprType   = cty.Capsule("formula", reflect.TypeFor[Expr]())
	systemType = cty.Capsule("system", reflect.TypeFor[System]())
	boundType  = cty.Capsule("bounded unknown", reflect.TypeFor[Unknown]())
	noiseType  = cty.Capsule("kind of noise", reflect.TypeFor[Noise]())
)

// SystemValue returns the value that system.NAME has in a pipeline.
func SystemValue(s *System) cty.Value { return cty.CapsuleVal(systemType, s) }

// SystemFromValue undoes SystemValue.
func SystemFromValue(v cty.Value) (*System, bool) { return unwrap[System](v) }

func unwrap[T Expr | System | Unknown | Noise](v cty.Value) (*T, bool) {
	if v.IsNull() || !v.IsKnown() || !v.Type().IsCapsuleType() {
		return nil, false
	}
	inner, ok := v.EncapsulatedValue().(*T)
	return inner, ok
}

// value keeps constants plain, so that they can index lists and fill templates.
func (e *Expr) value() cty.Value {
	switch e.Op {
	case Number:
		return cty.NumberFloatVal(e.Value)
	case Truth:
		return cty.BoolVal(e.Value != 0)
	}
	return cty.CapsuleVal(exprType, e)
}

func tupleOf(exprs []*Expr) cty.Value {
	values := make([]cty.Value, len(exprs))
	for i, e := range exprs {
		values[i] = e.value()
	}
	return cty.TupleVal(values)
}

// FromValue returns the formula that a number, a Boolean or a symbolic value stands for. The result
// of a network with one output stands for that output.
func FromValue(v cty.Value) (*Expr, error) {
	if e, ok := unwrap[Expr](v); ok {
		return e, nil
	}
	switch {
	case v.IsNull() || !v.IsKnown():
	case v.Type() == cty.Number:
		number, _ := v.AsBigFloat().Float64()
		if math.IsInf(number, 0) {
			return nil, errors.New("a finite number is required")
		}
		return Constant(number), nil
	case v.Type() == cty.Bool:
		return truth(v.True()), nil
	case isList(v) && v.LengthInt() == 1:
		if e, ok := unwrap[Expr](v.AsValueSlice()[0]); ok && e.Op == Output {
			return e, nil
		}
	}
	if _, quoted := stringOf(v); quoted {
		return nil, fmt.Errorf("a number or a formula is required, not %s; write a formula without quotes", Describe(v))
	}
	return nil, fmt.Errorf("a number or a formula is required, not %s", Describe(v))
}

// numeric is FromValue where a condition will not do. As in HCL, a string that spells a number is one.
func numeric(v cty.Value) (*Expr, error) {
	if text, ok := stringOf(v); ok {
		if number, err := strconv.ParseFloat(text, 64); err == nil && finite(number) {
			return Constant(number), nil
		}
	}
	e, err := FromValue(v)
	if err == nil && e.isLogical() {
		return nil, errors.New("a number is required, not a condition; write (CONDITION ? 1 : 0)")
	}
	return e, err
}

func condition(v cty.Value) (*Expr, error) {
	if text, _ := stringOf(v); text == "true" || text == "false" {
		return truth(text == "true"), nil
	}
	if e, err := FromValue(v); err == nil && e.IsCondition() {
		return e, nil
	}
	return nil, fmt.Errorf("a condition such as x > 0 is required, not %s", Describe(v))
}

// plainNumber accepts only what is known before the run.
func plainNumber(v cty.Value) (float64, error) {
	e, err := numeric(v)
	if err != nil || e.Op != Number {
		return 0, fmt.Errorf("a constant number is required, not %s", Describe(v))
	}
	return e.Value, nil
}

func wholeNumber(v cty.Value, low, high int) (int, error) {
	number, err := plainNumber(v)
	if err != nil || number != math.Trunc(number) || number < float64(low) || number > float64(high) {
		return 0, fmt.Errorf("a whole number from %d to %d is required, not %s", low, high, Describe(v))
	}
	return int(number), nil
}

func stringOf(v cty.Value) (string, bool) {
	if v.IsNull() || !v.IsKnown() || v.Type() != cty.String {
		return "", false
	}
	return v.AsString(), true
}

func isList(v cty.Value) bool {
	return !v.IsNull() && v.IsKnown() && (v.Type().IsTupleType() || v.Type().IsListType())
}

// isSequence is for where the order of the elements does not matter.
func isSequence(v cty.Value) bool {
	return isList(v) || !v.IsNull() && v.IsKnown() && v.Type().IsSetType()
}

func isMap(v cty.Value) bool {
	return !v.IsNull() && v.IsKnown() && (v.Type().IsObjectType() || v.Type().IsMapType())
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// Describe names a value in an error.
func Describe(v cty.Value) string {
	_, symbolic := unwrap[Expr](v)
	switch {
	case v.IsNull():
		return "null"
	case !v.IsKnown():
		return "a value that is not known yet"
	case symbolic:
		return "a formula"
	case v.Type() == cty.Number:
		number, _ := v.AsBigFloat().Float64()
		return formatNumber(number)
	case v.Type() == cty.String:
		return fmt.Sprintf("the string %.40q", v.AsString())
	case isList(v):
		return fmt.Sprintf("a list of %d", v.LengthInt())
	case isMap(v):
		return "a map"
	}
	return "a " + v.Type().FriendlyName()
}
