package formula

import (
	"maps"
	"math"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

// Root returns a new context with pi and the functions that every expression may use.
func Root() *hcl.EvalContext {
	all := functions{}
	for _, family := range Families() {
		maps.Copy(all, family.Functions)
	}
	return &hcl.EvalContext{Variables: map[string]cty.Value{"pi": cty.NumberFloatVal(math.Pi)}, Functions: all}
}

type functions = map[string]function.Function

// Families returns the functions of Root. Those that only a system or a stage's formulas may call say so when called.
func Families() []Family {
	arithmetic := functions{"sum": define(sum, "list")}
	for op, o := range operations {
		if o.syntax == nil {
			arithmetic[o.name] = functionOf(op)
		}
	}
	const noDraws = "only the formulas and the let of simulate and map may draw; a system's noise is its diffusion"
	return []Family{
		{"Arithmetic", "Of constants or formulas. `log` is the natural one, and angles are in radians", arithmetic},
		{"Derivatives", "`grad` is the list of them by a system's state. `partial` is one, by a coordinate, a column or `t`", functions{
			"grad":    misplaced("only a system has a state to differentiate by; elsewhere write partial(f, x)", "formula"),
			"partial": define(partialBy, "formula", "variable"),
		}},
		{"Draws", "In `simulate` and `map`", functions{"normal": misplaced(noDraws, "mean", "std"), "uniform": misplaced(noDraws, "low", "high")}},
		{"Columns", "In a formula; see [columns](#columns)", functions{"column": misplaced("only a formula can name a column", "name")}},
		{"Unknowns and noise", "For a system's `learn` and `noise`", functions{
			"positive": define(onNumbers(func(x []float64) (cty.Value, error) { return bounded(0, math.Inf(1), x[0]) }), "start"),
			"between":  define(onNumbers(func(x []float64) (cty.Value, error) { return bounded(x[0], x[1], x[2]) }), "low", "high", "start"),
			"brownian": define(func([]cty.Value) (cty.Value, error) { return cty.CapsuleVal(noiseType, &Noise{}), nil }),
			"levy":     defineVariadic(onNumbers(levy), "alpha", "clip"),
		}},
		{"Numbers", "Of constants. `range` stops before its limit, and `range(n)` counts from 0", functions{
			"ceil": rounding(math.Ceil), "floor": rounding(math.Floor),
			"range":    defineVariadic(onNumbers(numberRange), "start", "limit_and_step"),
			"linspace": define(linspace, "first", "last", "count"),
		}},
		{"Collections", "They may hold formulas: `slice(state, 0, 2)`. `contains` of a column is a condition, and `sort` orders strings", functions{
			"chunklist": stdlib.ChunklistFunc, "coalesce": stdlib.CoalesceFunc, "coalescelist": stdlib.CoalesceListFunc,
			"compact": stdlib.CompactFunc, "concat": stdlib.ConcatFunc, "distinct": stdlib.DistinctFunc, "element": stdlib.ElementFunc,
			"flatten": stdlib.FlattenFunc, "keys": stdlib.KeysFunc, "lookup": stdlib.LookupFunc, "merge": stdlib.MergeFunc,
			"reverse": stdlib.ReverseListFunc, "setintersection": stdlib.SetIntersectionFunc, "setsubtract": stdlib.SetSubtractFunc,
			"setunion": stdlib.SetUnionFunc, "slice": stdlib.SliceFunc, "sort": stdlib.SortFunc, "values": stdlib.ValuesFunc,
			"zipmap":     stdlib.ZipmapFunc,
			"contains":   define(contains, "list", "value"),
			"length":     define(length, "collection"),
			"setproduct": defineVariadic(setProduct, "first", "others"),
		}},
		{"Strings", "Of constants", functions{
			"chomp": stdlib.ChompFunc, "format": narrow(stdlib.FormatFunc), "formatlist": narrow(stdlib.FormatListFunc),
			"join": stdlib.JoinFunc, "jsondecode": stdlib.JSONDecodeFunc, "jsonencode": stdlib.JSONEncodeFunc, "lower": stdlib.LowerFunc,
			"regex": stdlib.RegexFunc, "regexall": stdlib.RegexAllFunc, "replace": stdlib.ReplaceFunc, "split": stdlib.SplitFunc,
			"strlen": stdlib.StrlenFunc, "strrev": stdlib.ReverseFunc, "substr": stdlib.SubstrFunc, "title": stdlib.TitleFunc,
			"trim": stdlib.TrimFunc, "trimprefix": stdlib.TrimPrefixFunc, "trimspace": stdlib.TrimSpaceFunc,
			"trimsuffix": stdlib.TrimSuffixFunc, "upper": stdlib.UpperFunc,
		}},
		{"Conversions", "Of constants", functions{
			"tolist":   stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType)),
			"tomap":    stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType)),
			"toset":    stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)),
			"tostring": stdlib.MakeToFunc(cty.String),
			"tonumber": define(func(args []cty.Value) (cty.Value, error) { return valueOf(numeric(args[0])) }, "value"),
		}},
	}
}
