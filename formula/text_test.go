package formula

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func equal(a, b []*Expr) bool {
	alike := map[[2]*Expr]bool{}
	var same func(a, b *Expr) bool
	same = func(a, b *Expr) bool {
		if pair := [2]*Expr{a, b}; !alike[pair] {
			alike[pair] = a.Op == b.Op && a.Value == b.Value && a.Name == b.Name && a.Index == b.Index && slices.EqualFunc(a.Args, b.Args, same)
		}
		return alike[[2]*Expr{a, b}]
	}
	return slices.EqualFunc(a, b, same)
}

// anyFormula grows a formula from earlier parts, so that it shares many of them.
func anyFormula(t *rapid.T) *Expr {
	name := rapid.OneOf(rapid.StringMatching(`[ -~\n\té]{0,5}`), rapid.SampledFrom([]string{"x", "_1", "pi", "for", "if", "x-y", "${x}", "%{", "$${"}))
	numbers := []*Expr{variable(name.Draw(t, "name")), variable("y")}
	conditions := []*Expr{node(Equal, numbers[0], &Expr{Op: Text, Name: name.Draw(t, "text")})}
	pick := func(from []*Expr) *Expr { return from[len(from)-1-rapid.IntRange(0, len(from)-1).Draw(t, "part")] }
	var last *Expr
	for i := range rapid.IntRange(1, 40).Draw(t, "parts") {
		op := Op(rapid.IntRange(int(Partial), int(Gamma)).Draw(t, "op"))
		args := []*Expr{pick(numbers), pick(numbers)}
		if rapid.Bool().Draw(t, "constant") {
			args[rapid.IntRange(0, 1).Draw(t, "side")] = Constant(rapid.Float64().Draw(t, "value"))
		}
		switch op {
		case Partial:
			last = node(op, pick(numbers), numbers[0])
		case Normal, Uniform:
			last = &Expr{Op: op, Index: i, Args: []*Expr{args[0], pick(numbers)}}
		case Select:
			last = node(op, pick(conditions), args[0], args[1])
		case And, Or, Not:
			last = node(op, []*Expr{pick(conditions), pick(conditions)}[:operations[op].arity()]...)
		default:
			if last = node(op, args...); operations[op].arity() == 1 {
				last = node(op, pick(numbers))
			}
		}
		if last.isLogical() {
			conditions = append(conditions, last)
		} else {
			numbers = append(numbers, last)
		}
	}
	return last
}

func checkRoundTrip(t rapid.TB, e *Expr) {
	t.Helper()
	again, err := ParseExpr(e.String())
	if err != nil || !equal([]*Expr{e}, []*Expr{again}) || again.String() != e.String() || strings.Contains(e.String(), "\n") {
		t.Fatalf("%.500s\nreads back as %.500v\n%v", e, again, err)
	}
}

// Since the text gives the formula back, unequal formulas never share one.
func TestTextReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { checkRoundTrip(t, anyFormula(t)) })
}

func TestTextIsLinearInSharedParts(t *testing.T) {
	doubled, long := variable("x"), variable("x")
	for range 200 {
		doubled = node(Mul, doubled, node(Sin, doubled))
	}
	for i := range 2 * maxNesting {
		long = node(Add, long, Constant(float64(i)))
	}
	if size := len(doubled.String()); size > 200*60 {
		t.Errorf("200 squarings take %d bytes", size)
	}
	checkRoundTrip(t, doubled)
	checkRoundTrip(t, long)
}

func TestTextIgnoresWhichPartsAreShared(t *testing.T) {
	const long = "(sin(x) + cos(x) + tan(x) + exp(x) + log(x) + sinh(x))"
	named, _ := inScope("let = { u = "+long+" }\na = u / u", false)
	repeated, _ := inScope("a = "+long+" / "+long, false)
	if len(named) != 1 || !slices.Equal(named, repeated) {
		t.Errorf("%q differs from %q", named, repeated)
	}
}

func FuzzExpr(f *testing.F) {
	for _, seed := range []string{
		`x > 0 && key != "a" ? -pow(x, 3) : column("a b") / 1e-9`,
		`with({ _1 = normal(0, 1) }, _1 * draw(0, uniform(_1, 2)))`,
		`sum([for i, v in concat(range(3), linspace(0, 1, 2)) : max(v, partial(x * y, x)) if i % 2 == 0])`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if e, err := ParseExpr(text); err == nil {
			checkRoundTrip(t, e)
		} else if strings.Contains(err.Error(), "goroutine") {
			t.Fatal(err)
		}
	})
}
