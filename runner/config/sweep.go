package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/runner/internal/schema"
	"github.com/driftline/driftline/runner/stage"
)

// A member is one value of a sweep, under the key that names its instance.
type member struct {
	key   string
	value cty.Value
}

// expand evaluates a block once, or once for each member of its for_each.
func (m *module) expand(s *symbol, ctx *hcl.EvalContext, one func(name string, ctx *hcl.EvalContext) cty.Value) cty.Value {
	sweep := s.block.Body.Attributes[schema.ForEach]
	if sweep == nil {
		if !m.admit(1, s.place) {
			return cty.DynamicVal
		}
		return one(s.name, ctx)
	}
	each := func(key, value cty.Value) *hcl.EvalContext {
		child := ctx.NewChild()
		child.Variables = map[string]cty.Value{"each": cty.ObjectVal(map[string]cty.Value{"key": key, "value": value})}
		return child
	}
	members, err := membersOf(m.eval(sweep.Expr, ctx))
	if err != nil {
		if !errors.Is(err, errUnknown) {
			m.errorf(sweep.Expr.Range(), "Invalid for_each", "%s", formula.Sentence(err))
		}
		if m.admit(1, s.place) {
			one(s.name, each(cty.DynamicVal, cty.DynamicVal)) // to find the block's other mistakes
		}
		return cty.DynamicVal
	}
	if !m.admit(len(members), sweep.Expr.Range()) {
		return cty.DynamicVal
	}
	defer func(outer float64) { m.repeats = outer }(m.repeats)
	m.repeats *= float64(len(members))
	instances := make(map[string]cty.Value, len(members))
	for _, member := range members {
		if m.instances > maxInstances {
			return cty.DynamicVal
		}
		instances[member.key] = one(instance(s.name, member.key), each(cty.StringVal(member.key), member.value))
	}
	return cty.ObjectVal(instances)
}

func membersOf(sweep cty.Value) ([]member, error) {
	if !sweep.IsKnown() {
		return nil, errUnknown
	}
	if sweep.Type() == cty.Number && !sweep.IsNull() {
		return nil, errors.New("a map or a list is required, not a number. To repeat a block N times, write range(N)")
	}
	if _, isOutput := outputOf(sweep); isOutput || sweep.IsNull() || !sweep.CanIterateElements() {
		return nil, fmt.Errorf("a map, or a list of distinct strings or numbers, is required, not %s", kindOf(sweep))
	}
	if sweep.LengthInt() > maxInstances {
		return nil, fmt.Errorf("%d values are past the limit of %d instances", sweep.LengthInt(), maxInstances)
	}
	members := make([]member, 0, sweep.LengthInt())
	seen := make(map[string]bool, sweep.LengthInt())
	for key, value := range sweep.Elements() {
		if isMap(sweep.Type()) {
			members = append(members, member{key.AsString(), value})
			continue
		}
		if !value.IsKnown() {
			return nil, errUnknown
		}
		next, ok := listMember(value)
		if !ok {
			return nil, fmt.Errorf("%s cannot be its own key. Use a map that names each value", kindOf(value))
		}
		if seen[next.key] {
			return nil, fmt.Errorf("two values have the key %q. Remove one, or use a map that names each value", next.key)
		}
		members, seen[next.key] = append(members, next), true
	}
	return members, nil
}

// listMember keys a number by its first 12 digits. A number that differs from those only by
// rounding error becomes them, so that 0.3 is one setting however a range arrives at it.
func listMember(value cty.Value) (member, bool) {
	key, ok := textOf(value)
	if ok && value.Type() == cty.Number {
		exact, _ := value.AsBigFloat().Float64()
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(exact, 'e', 11, 64), 64)
		key = strconv.FormatFloat(cmp.Or(rounded, 0), 'f', -1, 64)
		if !value.AsBigFloat().IsInt() && math.Abs(rounded-exact) <= 1e-14*math.Abs(exact) {
			value = cty.MustParseNumberVal(key)
		}
	}
	return member{key, value}, ok
}

// grid makes the map of all combinations of its axes, each of which is what for_each takes.
var grid = function.New(&function.Spec{
	Params: []function.Parameter{{Name: "axes", Type: cty.DynamicPseudoType}},
	Type:   function.StaticReturnType(cty.DynamicPseudoType),
	Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
		if !isMap(args[0].Type()) || args[0].LengthInt() == 0 {
			return cty.NilVal, errors.New("it takes a map of lists, as in grid({ a = [1, 2], b = [3, 4] })")
		}
		lists := args[0].AsValueMap()
		names := slices.Sorted(maps.Keys(lists))
		axes := make([][]member, len(names))
		size := 1.0
		for i, name := range names {
			var err error
			if axes[i], err = membersOf(lists[name]); errors.Is(err, errUnknown) {
				return cty.DynamicVal, nil
			} else if err != nil {
				return cty.NilVal, fmt.Errorf("axis %s: %w", name, err)
			}
			if stage.GridAxes(stage.GridKey([]stage.Axis{{Name: name}})) == nil {
				return cty.NilVal, fmt.Errorf("%q cannot name an axis", name)
			}
			size *= float64(len(axes[i]))
		}
		if !(size <= maxInstances) {
			return cty.NilVal, fmt.Errorf("%g combinations are past the limit of %d instances", size, maxInstances)
		}
		return combinations(names, axes, int(size)), nil
	},
})

func combinations(names []string, axes [][]member, size int) cty.Value {
	all := make(map[string]cty.Value, size)
	key := make([]stage.Axis, len(names))
	for number := range size {
		values := make(map[string]cty.Value, len(names))
		for i, name := range names {
			chosen := axes[i][number%len(axes[i])]
			number /= len(axes[i])
			key[i], values[name] = stage.Axis{Name: name, Value: chosen.key}, chosen.value
		}
		all[stage.GridKey(key)] = cty.ObjectVal(values)
	}
	return cty.ObjectVal(all)
}
