package formula

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
)

// lines lets a test write a block on one line.
func lines(source string) string { return strings.ReplaceAll(source, "; ", "\n") + "\n" }

func decode(source string) (*System, hcl.Diagnostics) {
	file, diags := Parse([]byte(source), "test")
	system, more := DecodeSystem(file.Body, pipelineContext())
	return system, diags.Extend(more)
}

func mustDecode(t testing.TB, source string) *System {
	t.Helper()
	system, diags := decode(lines(source))
	if system == nil || diags.HasErrors() {
		t.Fatalf("%.300s\n%v", source, diags.Errs())
	}
	return system
}

func checkReadsBack(t testing.TB, system *System) {
	t.Helper()
	text, err := json.Marshal(system)
	var again *System
	if err == nil {
		err = json.Unmarshal(text, &again)
	}
	if err != nil {
		t.Fatalf("%.500s\n%v", system, err)
	}
	same := again.String() == system.String() && equal(again.Formulas(), system.Formulas()) && again.NoiseDimension == system.NoiseDimension &&
		reflect.DeepEqual(again.Unknowns, system.Unknowns) && reflect.DeepEqual(again.Networks, system.Networks) && again.Noise == system.Noise
	if !same {
		t.Fatalf("%.500s\nreads back as\n%.500s", system, again)
	}
}

const chain = `state = [for i in range(var.n) : "x${i}"]
learn = {
  a     = [for x in state : [-0.5, -0.5, -0.5, -0.5]]
  own   = [for x in state : positive(0.7)]
  below = [for i in range(var.n - 1) : 0]
}
drift     = [for i, x in state : a[i][0] + x * (a[i][1] + x * (a[i][2] + x * a[i][3]))]
diffusion = [for i in range(var.n) : [for j in range(var.n) : j == i ? own[i] : j == i - 1 ? below[j] : 0]]`

// examples maps systems to their canonical text, or to nothing where they are canonical already.
var examples = map[string]string{
	`state = ["x"]; drift = [x - pow(x, 3)]; diffusion = [1]; noise = levy(1.5, 100)`:                                                   ``,
	`state = ["x", "y"]; learn = { a = [0.3, 0], s = positive(0.7) }; drift = grad(-x * a[0] + y * a[1]); diffusion = [[s, 0], [1, t]]`: ``,
	`state = ["x"]; learn = { alpha = between(0, 2, 1) }; alignment = pow(max(r, 0.01), -(1 + alpha))`:                                  ``,
	`state = ["a b", "_1"]; drift = [column("_1"), column("a b")]`:                                                                      ``,
	`state = ["x"]; learn = { a = [[], [1, 2]] }; drift = [a[1][0] * a[1][1]]`:                                                          ``,
	`drift = [-rate * x]; let = { rate = 2 * half, half = var.sigma }; state = ["x"]; diffusion = [[0.50]]; noise = brownian()`:         `state = ["x"]; drift = [-1 * x]; diffusion = [0.5]`,
	`state = ["x"]; drift = [1]; diffusion = [0]; noise = levy(1); hamiltonian = null`:                                                  `state = ["x"]; drift = [1]`,
	`state = ["x"]; let = { for k in ["u"] : k => x * n }; learn = { for k in ["n"] : k => 1 }; drift = [u]`:                            `state = ["x"]; learn = { n = 1 }; drift = [x * n]`,
	`state = ["x", "y"]; drift = state; diffusion = [{ 1 = x }, { 10 = 2, 9 = 1 }]`:                                                     `state = ["x", "y"]; drift = [x, y]; diffusion = [{ 1 = x }, { 9 = 1, 10 = 2 }]`,
	`state = ["p", "q"]; hamiltonian = p * q`:                                                                                           `state = ["p", "q"]; drift = [-partial(p * q, q), partial(p * q, p)]`,
	`state = ["u", "v", "r"]; hamiltonian = u; poisson = [[0, -1, -v], [1, 0, 0], [v, 0, 0]]`:                                           `state = ["u", "v", "r"]; drift = [-partial(u, v) + -v * partial(u, r), partial(u, u), v * partial(u, u)]`,
	`state = ["x", "y"]; drift = f(state...); network "f" { outputs = 2 }`:                                                              `state = ["x", "y"]; drift = f(x, y); network "f" {;   hidden = [32, 32];   outputs = 2;   activation = "silu"; }`,
	`state = ["x"]; drift = grad(-f(x, t)); diffusion = [f(0, t)]; network "f" { hidden = [] }`:                                         `state = ["x"]; drift = grad(-f(x, t)[0]); diffusion = [f(0, t)[0]]; network "f" {;   hidden = [];   outputs = 1;   activation = "silu"; }`,
	`state = ["x"]; let = { long = sin(x) + cos(x) + tan(x) + exp(x) + log(x) + sinh(x) }; drift = [long * long]`:                       `state = ["x"]; let = { _1 = sin(x) + cos(x) + tan(x) + exp(x) + log(x) + sinh(x) }; drift = [_1 * _1]`,
}

func TestCanonicalSystems(t *testing.T) {
	for source, want := range examples {
		if want == "" {
			want = source
		}
		system := mustDecode(t, source)
		if system.String() != lines(want) {
			t.Errorf("%s\ngave\n%swant\n%s", source, system, lines(want))
		}
		checkReadsBack(t, system)
	}
}

func TestHundredDimensions(t *testing.T) {
	system := mustDecode(t, chain)
	if len(system.Unknowns) != 599 || len(system.Diffusion) != 199 || system.NoiseDimension != 100 {
		t.Errorf("%d unknowns, and %d entries in %d columns", len(system.Unknowns), len(system.Diffusion), system.NoiseDimension)
	}
	if got, want := system.Unknowns[598], (Unknown{"own[99]", 0.7, 0, math.Inf(1)}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
	if entry := system.Diffusion[197]; entry.Row != 99 || entry.Column != 98 || entry.Value.Name != "below[98]" {
		t.Errorf("got %v", entry)
	}
	checkReadsBack(t, system)
}

func TestUnknownValueGivesNoSystemAndNoError(t *testing.T) {
	for _, source := range []string{
		`state = local.a; drift = [x]`,
		`state = ["x"]; learn = local.a; drift = [b]`,
		`state = ["x"]; learn = { a = local.a }; drift = [a[0]]`,
		`state = ["x"]; learn = { a = 1 }; drift = [a * local.a]`,
		`state = ["x"]; drift = [f(x)[3]]; network "f" { outputs = local.a }`,
	} {
		if system, diags := decode(lines(source)); system != nil || len(diags) > 0 {
			t.Errorf("%s gave %v and %v", source, system, diags)
		}
	}
}

func TestMistakesInSystems(t *testing.T) {
	const x, xy = `state = ["x"]; `, `state = ["x", "y"]; `
	for source, want := range map[string][]string{
		xy + `let = { sigma = 1 }; drift = [x-y, x^3]; diffusion = [sigam, 1]; noise = levy(3)`: {
			"^: pow(x, 3)", "x-y: write x - y", `sigam: Did you mean "sigma"?`, "3: at most 2",
		},
		`drift = [1]`:                   {`: "state" is required`},
		`state = "x"`:                   {`"x": A list of 1 to`},
		`state = null`:                  {`null: A list of 1 to`},
		x:                               {": needs one of drift"},
		x + `drift = [1]; difusion = 1`: {`difusion: Did you mean "diffusion"?`},
		`state = ["T", "pi", "x", "X", 1]; drift = state`:       {`"T": columns t and id`, `"pi": already has a meaning`, `"X": Two coordinates`, "1: A name such as"},
		xy + `drift = [x]; diffusion = 1`:                       {"[x]: A list of 2 is required", "1: A list of 2"},
		xy + "drift = f(x, y)\nnetwork \"f\" {}":                {`f(x, y): Set outputs = 2 in network "f"`},
		xy + `drift = [x > 0, [y]]`:                             {"x > 0: not a condition", "[y]: not a list of 1"},
		xy + `drift = state; diffusion = [[1, 0], [1]]`:         {"[1]: equally long"},
		xy + `drift = state; diffusion = [[1, 0], 2]`:           {"2: each element is a row"},
		xy + `drift = state; diffusion = [{ x = 1 }, {}]`:       {"{ x = 1 }: keys of a sparse row"},
		x + `drift = [normal(0, 1)]`:                            {"normal: its diffusion"},
		x + `drift = [column("z")]`:                             {`z: no coordinate "z"`},
		x + `drift = [1]; noise = levy(1)`:                      {"levy(1): through the diffusion"},
		x + `drift = [1]; diffusion = [1]; noise = "levy"`:      {`"levy": Write brownian()`},
		xy + `drift = state; hamiltonian = x`:                   {"hamiltonian: takes the place of drift"},
		x + `hamiltonian = x`:                                   {"x: poisson matrix"},
		x + `drift = [1]; poisson = [[0]]`:                      {"[[0]]: Add the hamiltonian"},
		xy + `hamiltonian = x; poisson = [[0, 1], [1]]`:         {"[1]: A list of 2"},
		x + `alignment = r * x; diffusion = [1]`:                {"r * x: cannot use x", "[1]: no noise"},
		x + `alignment = null; drift = [r]`:                     {"[r]: Only alignment"},
		x + `let = { a = b, b = a, x = 1 }; drift = [a]`:        {"a: a uses b uses a", "x: Name used twice"},
		x + `learn = { a = [0, 0], b = 1 }; drift = [a[0]]`:     {"a: No equation uses a[1]", "b: No equation uses b"},
		x + `learn = { a = x, b = positive(0) }; drift = [a]`:   {"x: must start at a number", "positive: above 0"},
		x + `learn = { a = between(0, 1, 1) }; drift = [a]`:     {"between: below 1"},
		x + `drift = [x]; network "f" {}`:                       {`"f": No equation calls f`},
		x + `drift = [x]; network "sin" {}`:                     {`"sin": is taken`},
		x + `drift = f(x); diffusion = f(x, t); network "f" {}`: {"f(: 2 inputs here and 1 elsewhere"},
		xy + `drift = f(state); network "f" {}`:                 {"state: f(LIST...)"},
		x + `drift = f(x); network "f" {; hidden = [8, 0]; outputs = 1e9; activation = "tahn"; }`: {
			"0: from 1 to 10000", "1e9: from 1 to 10000", `"tahn": Did you mean "tanh"?`,
		},
	} {
		source = lines(source)
		system, diags := decode(source)
		expect(t, source, diags, want...)
		if system != nil {
			t.Errorf("%s gave a system", source)
		}
	}
}

func FuzzSystem(f *testing.F) {
	for source := range examples {
		f.Add(lines(source))
	}
	f.Fuzz(func(t *testing.T, source string) {
		system, diags := decode(source)
		for _, d := range diags {
			if d.Subject == nil || strings.Contains(d.Detail, "goroutine") {
				t.Fatalf("an error has no place, or is a panic: %v", d)
			}
		}
		if system != nil {
			checkReadsBack(t, system)
		}
	})
}

func BenchmarkHundredDimensions(b *testing.B) {
	for b.Loop() {
		mustDecode(b, chain)
	}
}
