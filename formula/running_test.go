package formula_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/formula"
	"github.com/driftline/driftline/internal/parallel"
	"github.com/driftline/driftline/internal/symbolic"
)

// Constants are computed here with Go's math package and variables by the engine, and the two must agree.
// The constants also give finite differences, for the first and second derivatives.
func TestFormulasRunAsTheyFold(t *testing.T) {
	sources := []string{
		"X + Y", "X - Y", "X * Y", "X / Y", "-X", "pow(X, Y)", "pow(X - Y, 3)", "pow(X, -2)", "atan2(X, -Y)", "min(X, Y)", "max(X, Y)",
		"abs(X - Y)", "sign(X - Y)", "X > Y ? sqrt(X - Y) : X * X", "X >= Y || Y == 0.9 ? X : 2", "!(X <= Y) && X != 1 ? 1 : X", "X < Y ? X : 0",
	}
	for name := range strings.FieldsSeq("sqrt exp log sin cos tan asin acos atan sinh cosh tanh sigmoid softplus gamma") {
		sources = append(sources, name+"(X * Y)")
	}
	xs, ys := formats.Floats{0.3, 0.8}, formats.Floats{0.9, 0.4}
	table := &formats.Table{Columns: []formats.Column{{Name: "x", Values: xs}, {Name: "y", Values: ys}}}
	pool := parallel.NewPool(func() int { return 1 })
	defer pool.Close()
	parse := func(text string) *formula.Expr {
		e, err := formula.ParseExpr(text)
		if err != nil {
			t.Fatal(err)
		}
		return e
	}
	for _, source := range sources {
		slope := "partial(" + source + ", X)"
		got, err := symbolic.OverRows(table).Formulas(t.Context(), pool, 0, parse(source), parse(slope), parse("partial("+slope+", X)"))
		if err != nil {
			t.Fatal(err)
		}
		for row, x := range xs {
			const h = 1e-4
			f := func(x float64) float64 {
				return parse(strings.NewReplacer("X", fmt.Sprint(x), "Y", fmt.Sprint(ys[row])).Replace(source)).Value
			}
			for order, want := range []float64{f(x), (f(x+h) - f(x-h)) / (2 * h), (f(x+h) - 2*f(x) + f(x-h)) / (h * h)} {
				if tolerance := []float64{1e-14, 1e-6, 1e-5}[order]; !(math.Abs(got[order][row]-want) <= tolerance*(1+math.Abs(want))) {
					t.Errorf("derivative %d of %s at row %d is %v, want %v", order, source, row, got[order][row], want)
				}
			}
		}
	}
}
