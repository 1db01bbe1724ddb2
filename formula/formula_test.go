package formula

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

func pipelineContext() *hcl.EvalContext {
	ctx := Root().NewChild()
	ctx.Variables = map[string]cty.Value{
		"var":   cty.ObjectVal(map[string]cty.Value{"n": cty.NumberIntVal(100), "sigma": cty.NumberFloatVal(0.5)}),
		"local": cty.DynamicVal,
	}
	return ctx
}

func evaluate(source string) (cty.Value, hcl.Diagnostics) {
	expr, diags := ParseExpression([]byte(source), "test")
	if diags.HasErrors() {
		return cty.DynamicVal, diags
	}
	return Evaluate(expr, pipelineContext())
}

// expect checks that there is one error for each of want, which has the text under it, then a colon
// and a space, then part of its message.
func expect(t *testing.T, source string, diags hcl.Diagnostics, want ...string) {
	t.Helper()
	for i, d := range diags {
		got := fmt.Sprintf("%s: %s. %s", d.Subject.SliceBytes([]byte(source)), d.Summary, d.Detail)
		if i >= len(want) {
			t.Errorf("%.200s\nalso gave %.300s", source, got)
			continue
		}
		place, message, _ := strings.Cut(want[i], ": ")
		if !strings.HasPrefix(got, place) || !strings.Contains(got, message) {
			t.Errorf("%.200s\ngave %.300s\nwant %s", source, got, want[i])
		}
	}
	if len(diags) < len(want) {
		t.Errorf("%.200s\ngave %d errors, want %q", source, len(diags), want)
	}
}

func TestPlainValues(t *testing.T) {
	for source, want := range map[string]string{
		`1 + 2 * 3 - 8 / 4 + 7 % 4`: `8`,
		`"2" * 3`:                   `6`,
		`[1 < 2, 2 <= 1, "a" == "a", [1] != [1], 1 == "1"]`:   `[true,false,true,false,false]`,
		`[null == null, var.n == null, !true || true]`:        `[true,false,true]`,
		`[for i in range(3) : "x${i + 1}" if i != 1]`:         `["x1","x3"]`,
		`false ? [1][5] : true ? [1, 2] : "other"`:            `[1,2]`,
		`[false && [1][5] > 0, [1][5] > 0 || true]`:           `[false,true]`,
		`"%{if var.n > 1}many%{else}one%{endif}"`:             `"many"`,
		`"%{for i in range(3)}${i * 2}%{endfor}"`:             `"024"`,
		`[range(0, 0.9, 0.3), range(2, 0), range(0)]`:         `[[0,0.3,0.6],[2,1],[]]`,
		`[linspace(0, 110, 1101)[3], linspace(1, 0.1, 4)[3]]`: `[0.3,0.1]`,
		`[length(range(5000)), length({ a = 1 })]`:            `[5000,1]`,
		`[sum(range(5)), sum([]), max(1, 3, 2), min([2]...)]`: `[10,0,3,2]`,
		`[gamma(5), sign(-2), sigmoid(0), softplus(1000)]`:    `[24,-1,0.5,1000]`,
		`[atan2(0, -1) / pi, floor(-0.5), ceil(-0.5)]`:        `[1,-1,0]`,
		`{ for k, v in { a = 1 } : upper(k) => -v }`:          `{"A":-1}`,
		`[{ a = 1 }, { a = 2 }][*].a`:                         `[1,2]`,
		`9007199254740993`:                                    `9007199254740993`,
	} {
		v, diags := evaluate(source)
		expect(t, source, diags)
		if got, _ := json.Marshal(ctyjson.SimpleJSONValue{Value: v}); string(got) != want {
			t.Errorf("%s = %s, want %s", source, got, want)
		}
	}
}

func TestUnknownValuesPassSilently(t *testing.T) {
	for _, source := range []string{`local.a + 1`, `local.a ? 1 : 2`, `sum([local.a])`, `[for x in local.a : x]`, `-local.a`, `local.a && true`, `[local.a] == [1]`} {
		if v, diags := evaluate(source); v.IsKnown() || diags.HasErrors() {
			t.Errorf("%s gave %#v and %v", source, v, diags)
		}
	}
}

func TestMistakesInValues(t *testing.T) {
	for source, want := range map[string][]string{
		`1 / 0`:                              {"1 / 0: 1 / 0 is not a finite number"},
		`[0 / 0, 1 % 0, sqrt(-1)]`:           {"0 / 0: finite", "1 % 0: division by 0", "sqrt: sqrt(-1) is not"},
		`1e999999999 + 1e-999999999`:         {"1e999999999: out of range", "1e-999999999: out of range"},
		`pi^3 + pi ** 2 + (1)^var.n`:         {"^: pow(pi, 3)", "**: pow(pi, 2)", "^: pow(BASE, EXPONENT)"},
		`var.n-1`:                            {".n-1: write n - 1"},
		`var.sigam + pj`:                     {`pj: "pi"`, `.sigam: Did you mean "sigma"?`},
		`[for i in range(1000) : i-1]`:       {"i-1: write i - 1"},
		`[for i in range(1000) : [1][i]]`:    {"[i]: Invalid index"},
		`sqr(2)`:                             {`sqr: Did you mean "sqrt"?`},
		`x-pow(2, 3)`:                        {`x-pow: write x - pow`},
		`range(1e18)`:                        {"range: limit is 1000000"},
		`range(-1e308, 1e308, 1e-300)`:       {"range: limit is 1000000"},
		`range(0, 1, 0)`:                     {"0: never lead"},
		`linspace(0, 1, 2.5)`:                {"2.5: whole number"},
		`setproduct(range(2e3), range(2e3))`: {"setproduct: limit"},
		`format("%99999999999s", "a")`:       {"%: below 10000"},
		`max([1, 2])`:                        {"max: max(LIST...)"},
		`(1 < 2) * 3`:                        {"(1 < 2) * 3: ? 1 : 0"},
		`1 ? 2 : 3`:                          {"1: condition such as"},
		`normal(0, 1)`:                       {"normal: simulate and map"},
		`[for r in [range(2000)] : [for i in r : [for j in r : [for k in r : 0] if false]]]`: {"[for r: Too many loop steps"},
		`[for r in [range(2000)] : [for a in [[for i in r : r]] : [for j in r : a]]]`:        {"[for r: Value too large"},
		strings.Repeat("(", 100_000):       {"(: too long"},
		strings.Repeat("-", 100_000) + "1": {"-: too long"},
	} {
		_, diags := evaluate(source)
		expect(t, source, diags, want...)
	}
}

func TestHabitsFromElsewhereAreTranslated(t *testing.T) {
	for source, want := range map[string]string{
		`[2 pi]`: "pi: Write * between", `2pi`: "pi: Write * between", `sin(2 (1 + pi))`: "(: Write * between",
		`pi(1 + 2)`: "pi: write pi * (...)", `.5`: ".: Write 0.5", `[1. * pi]`: "pi: cannot end in a point",
		`[pi .* pi]`: "pi: Write * without", `+1`: "+: cannot be a sign", `1 − 2`: "−: Write - instead", `pi²`: "²: pow(x, 2)",
		`np.exp(1)`: "(: Write exp(...)", `1 if true else 2`: "if: CONDITION ? A : B", `true and false`: "and: &&",
		`[0:0.1:1]`: ":: linspace", `pi = 3`: "=: write ==", `ln(2)`: "ln: Write log(x)", `True`: "True: Write true",
		`0 < pi < 4`: "0 < pi < 4: do not chain", `sliced`: "sliced: double quotes", `var.other`: ".other: It has n, sigma",
		`"C:\Users"`: `\U: backslash`, `"pi" * 2`: `"pi" * 2: without quotes`,
	} {
		_, diags := evaluate(source)
		expect(t, source, diags, want)
	}
}

func TestParseGoesOnAfterAPower(t *testing.T) {
	const source = "a = x^2\nb = y**2\n"
	file, diags := Parse([]byte(source), "test")
	expect(t, source, diags, "^: pow(x, 2)", "**: pow(y, 2)")
	if attributes, _ := file.Body.JustAttributes(); len(attributes) != 2 || string(file.Bytes) != source {
		t.Errorf("got %d attributes of %q", len(attributes), file.Bytes)
	}
	if _, broken := Parse([]byte(source+"c = (\n"), "test"); !Usable(diags) || Usable(broken) {
		t.Errorf("usable after powers: %v; after a syntax error: %v", Usable(diags), Usable(broken))
	}
}

// inScope returns the canonical text of each attribute of a stage, in the order of their names.
func inScope(source string, draws bool) (texts []string, diags hcl.Diagnostics) {
	file, diags := Parse([]byte(source), "test")
	attributes, _ := file.Body.JustAttributes()
	var let hcl.Expression
	if attributes["let"] != nil {
		let = attributes["let"].Expr
	}
	scope, more := NewScope(pipelineContext(), let, draws)
	diags = diags.Extend(more)
	for _, name := range []string{"a", "b"} {
		if attributes[name] == nil {
			continue
		}
		v, more := scope.Value(attributes[name].Expr)
		diags = diags.Extend(more)
		leaves := []cty.Value{v}
		if isList(v) || isMap(v) {
			leaves = v.AsValueSlice()
		}
		for _, leaf := range leaves {
			if e, err := FromValue(leaf); err == nil {
				texts = append(texts, e.String())
			}
		}
	}
	return texts, diags
}

func TestStageFormulas(t *testing.T) {
	for source, want := range map[string]string{
		`a = x - pow( (x),3.0 ) # comment`:                                                                      `x - pow(x, 3)`,
		`a = [1e-3 * x, var.sigma * 2 * x, pi * x, -(2) * -x, 1e-7]`:                                            `0.001 * x; 1 * x; pi * x; -2 * -x; 1e-07`,
		`a = [x - (y - z), (x - y) - z, x / (y * z), -(x + y), - -x]`:                                           `x - (y - z); x - y - z; x / (y * z); -(x + y); -(-x)`,
		`a = [column("a b") + column("x") + column("pi"), "b" != key]`:                                          `column("a b") + x + column("pi"); key != "b"`,
		`a = x > 0 && !(y < 1 || done) && true`:                                                                 `x > 0 && !(y < 1 || done)`,
		`a = x > 0 ? [x, 1] : [0, y]`:                                                                           `x > 0 ? x : 0; x > 0 ? 1 : y`,
		`a = [contains([1, "a"], x), contains([x], 1), contains([1], 1)]`:                                       `x == 1 || x == "a"; 1 == x; true`,
		`a = x > 0 ? y > 1 : false`:                                                                             `x > 0 && y > 1`,
		`a = [max(x, y, 1), sum([x, 0, y]), partial(x * y, y)]`:                                                 `max(max(x, y), 1); x + y; partial(x * y, y)`,
		`a = [for i in range(2) : normal(0, 1)]`:                                                                `draw(0, normal(0, 1)); draw(1, normal(0, 1))`,
		"let = { unused = normal(0, 1), w = 2 * z, z = uniform(0, 1) }\na = { q = w, p = normal(z, 1) }\nb = z": `draw(1, normal(draw(0, uniform(0, 1)), 1)); 2 * draw(0, uniform(0, 1)); draw(0, uniform(0, 1))`,
	} {
		texts, diags := inScope(source, true)
		expect(t, source, diags)
		if got := strings.Join(texts, "; "); got != want {
			t.Errorf("%s\ngave %s\nwant %s", source, got, want)
		}
		if again, _ := inScope("a = ["+strings.Join(texts, ", ")+"]", true); strings.Join(again, "; ") != want {
			t.Errorf("%s reads back as %s", want, again)
		}
	}
}

func TestMistakesInStageFormulas(t *testing.T) {
	for source, want := range map[string][]string{
		`a = x-y`:                         {`x-y: write x - y. A column of that name is column("x-y")`},
		`a = vra.n * x`:                   {`vra: Nothing here is named`},
		`a = normal(0, 1)`:                {"normal: simulate and map"},
		`a = grad(x)`:                     {"grad: partial(f, x)"},
		`a = x % 2`:                       {"x % 2: constant number"},
		`a = x + 1 == "b"`:                {"x + 1: only a column"},
		`a = x > 0 ? 1 : [1, 2]`:          {"x > 0: two lists of one length"},
		`a = x + 1 && y > 0`:              {"x + 1: condition such as"},
		`let = { p = q, q = r, r = p }`:   {"p: p uses q uses r uses p"},
		`let = { p = 1, p = 2, pi = 3 }`:  {"p: Name used twice", "pi: Invalid name"},
		`let = [1]`:                       {"[1]: A map such as"},
		"let = { p = 1 / 0 }\na = p + x ": {"1 / 0: finite"},
	} {
		_, diags := inScope(source, false)
		expect(t, source, diags, want...)
	}
}
