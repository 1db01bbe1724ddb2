package formula

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// A body computes a function from arguments that are wholly known.
type body func(args []cty.Value) (cty.Value, error)

func define(run body, names ...string) function.Function { return function.New(specify(run, names)) }

// defineVariadic is define where the last name stands for any number of arguments.
func defineVariadic(run body, names ...string) function.Function {
	spec := specify(run, names)
	spec.Params, spec.VarParam = spec.Params[:len(names)-1], &spec.Params[len(names)-1]
	return function.New(spec)
}

func specify(run body, names []string) *function.Spec {
	spec := &function.Spec{
		Type: function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if slices.ContainsFunc(args, func(arg cty.Value) bool { return !arg.IsWhollyKnown() }) {
				return cty.DynamicVal, nil
			}
			return run(args)
		},
	}
	for _, name := range names {
		spec.Params = append(spec.Params, function.Parameter{Name: name, Type: cty.DynamicPseudoType, AllowNull: true, AllowDynamicType: true})
	}
	return spec
}

func onNumbers(run func([]float64) (cty.Value, error)) body {
	return func(args []cty.Value) (cty.Value, error) {
		numbers, err := convertAll(args, plainNumber)
		if err != nil {
			return cty.NilVal, err
		}
		return run(numbers)
	}
}

func misplaced(reason string, names ...string) function.Function {
	return define(func([]cty.Value) (cty.Value, error) { return cty.NilVal, errors.New(reason) }, names...)
}

func functionOf(op Op) function.Function {
	if op == Min || op == Max {
		return defineVariadic(func(args []cty.Value) (cty.Value, error) { return extreme(op, args) }, "first", "others")
	}
	names := []string{"x", "y"}[:operations[op].arity()]
	if op == Atan2 {
		slices.Reverse(names)
	}
	return define(func(args []cty.Value) (cty.Value, error) { return apply(op, args) }, names...)
}

func extreme(op Op, args []cty.Value) (cty.Value, error) {
	operands, err := convertAll(args, numeric)
	if err != nil {
		if isList(args[0]) {
			err = fmt.Errorf("a list must be spread: write %s(LIST...)", operations[op].name)
		}
		return cty.NilVal, err
	}
	result := operands[0]
	for _, operand := range operands[1:] {
		result, _ = build(op, result, operand) // the least of finite numbers is finite
	}
	return result.value(), nil
}

func modulo(x []float64) (cty.Value, error) {
	if x[1] == 0 {
		return cty.NilVal, errors.New("there is no remainder of a division by 0")
	}
	return Constant(math.Mod(x[0], x[1])).value(), nil
}

func rounding(round func(float64) float64) function.Function {
	return define(onNumbers(func(x []float64) (cty.Value, error) { return Constant(round(x[0])).value(), nil }), "x")
}

func length(args []cty.Value) (cty.Value, error) {
	if _, ok := stringOf(args[0]); ok {
		return stdlib.Strlen(args[0])
	}
	if args[0].IsNull() || !args[0].CanIterateElements() {
		return cty.NilVal, function.NewArgErrorf(0, "a list, a map or a string is required, not %s", Describe(args[0]))
	}
	return cty.NumberIntVal(int64(args[0].LengthInt())), nil
}

// contains gives a condition where the answer depends on a column.
func contains(args []cty.Value) (cty.Value, error) {
	list, wanted := args[0], args[1]
	if !holdsFormula(list) && !holdsFormula(wanted) || !isSequence(list) {
		return stdlib.Contains(list, wanted)
	}
	found := cty.False
	for _, element := range list.AsValueSlice() {
		same, err := compare(Equal, wanted, element)
		if err == nil {
			found, err = apply(Or, []cty.Value{found, same})
		}
		if err != nil {
			return cty.NilVal, err
		}
	}
	return found, nil
}

var wideVerb = regexp.MustCompile(`%[-+# .0-9]*[1-9][0-9]{4}`)

// narrow keeps a format function from filling the memory with padding.
func narrow(format function.Function) function.Function {
	return defineVariadic(func(args []cty.Value) (cty.Value, error) {
		if text, _ := stringOf(args[0]); wideVerb.MatchString(strings.ReplaceAll(text, "%%", "")) {
			return cty.NilVal, function.NewArgErrorf(0, "a width or precision must be below 10000")
		}
		return format.Call(args)
	}, "format", "values")
}

func setProduct(args []cty.Value) (cty.Value, error) {
	size := 1.0
	for _, arg := range args {
		if !arg.IsNull() && arg.CanIterateElements() {
			size *= float64(arg.LengthInt())
		}
	}
	if size > maxList {
		return cty.NilVal, tooLong(size)
	}
	return stdlib.SetProduct(args...)
}

func tooLong(size float64) error {
	return fmt.Errorf("it would have %.7g elements, and the limit is %d", size, maxList)
}

// numberRange multiplies the step rather than add it up, and takes a limit within rounding error of an
// element for that element, so that range(0, 0.9, 0.3) has three.
func numberRange(x []float64) (cty.Value, error) {
	start, limit := 0.0, x[0]
	if len(x) > 1 {
		start, limit = x[0], x[1]
	}
	step := math.Copysign(1, limit-start)
	if len(x) > 2 {
		step = x[2]
	}
	count := (limit - start) / step
	switch {
	case len(x) > 3:
		return cty.NilVal, errors.New("it takes a limit, or a start, a limit and perhaps a step")
	case step == 0 || count < 0:
		return cty.NilVal, function.NewArgErrorf(2, "steps of %g never lead from %g to %g", step, start, limit)
	case count > maxList:
		return cty.NilVal, tooLong(count)
	}
	return numberList(int(math.Ceil(count*(1-1e-12))), func(i float64) float64 { return start + float64(i*step) }), nil
}

func linspace(args []cty.Value) (cty.Value, error) {
	ends, err := convertAll(args[:2], plainNumber)
	if err != nil {
		return cty.NilVal, err
	}
	count, err := wholeNumber(args[2], 1, maxList)
	if err != nil {
		return cty.NilVal, function.NewArgError(2, err)
	}
	first, last, steps := ends[0], ends[1], float64(max(count-1, 1))
	if !finite((last - first) * steps) {
		return cty.NilVal, errors.New("its ends are too far apart")
	}
	return numberList(count, func(i float64) float64 {
		if i == steps {
			return last
		}
		return first + (last-first)*i/steps
	}), nil
}

func numberList(count int, element func(i float64) float64) cty.Value {
	if count == 0 {
		return cty.ListValEmpty(cty.Number)
	}
	values := make([]cty.Value, count)
	for i := range values {
		values[i] = Constant(element(float64(i))).value()
	}
	return cty.ListVal(values)
}

func sum(args []cty.Value) (cty.Value, error) {
	if list := args[0]; !isSequence(list) {
		return cty.NilVal, function.NewArgErrorf(0, "a list is required, not %s", Describe(list))
	}
	terms, err := convertAll(args[0].AsValueSlice(), numeric)
	if err != nil {
		return cty.NilVal, function.NewArgErrorf(0, "in the list, %s", err)
	}
	return valueOf(total(terms))
}

func partialBy(args []cty.Value) (cty.Value, error) {
	operands, err := convertAll(args, numeric)
	if err != nil {
		return cty.NilVal, err
	}
	if operands[1].Op != Variable {
		return cty.NilVal, function.NewArgErrorf(1, "a coordinate, a column or t is required")
	}
	return partial(operands[0], operands[1]).value(), nil
}

func bounded(low, high, start float64) (cty.Value, error) {
	switch {
	case low < start && start < high:
		return cty.CapsuleVal(boundType, &Unknown{Start: start, Low: low, High: high}), nil
	case math.IsInf(high, 1):
		return cty.NilVal, fmt.Errorf("the start must be above 0, not %g", start)
	}
	return cty.NilVal, fmt.Errorf("the start, %g, must be above %g and below %g", start, low, high)
}

func levy(x []float64) (cty.Value, error) {
	noise := &Noise{Alpha: x[0]}
	switch {
	case len(x) > 2:
		return cty.NilVal, errors.New("it takes alpha, and perhaps a clip")
	case x[0] <= 0 || x[0] > 2:
		return cty.NilVal, function.NewArgErrorf(0, "it must be above 0 and at most 2, not %g", x[0])
	case len(x) == 2 && x[1] <= 0:
		return cty.NilVal, function.NewArgErrorf(1, "it must be above 0, not %g", x[1])
	case len(x) == 2:
		noise.Clip = x[1]
	}
	return cty.CapsuleVal(noiseType, noise), nil
}
