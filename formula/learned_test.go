package formula_test

import (
	"strings"
	"testing"

	"github.com/driftline/driftline/formula"
)

func TestLearned(t *testing.T) {
	names, values := []string{"a[0]", "a[1]"}, []float64{-0.123456, 2e-7}
	for body, want := range map[string]string{
		`drift = [y + a[0] * x, x - a[0] * (y + a[1])]`: "dx/dt = y - 0.1235 * x\ndy/dt = x + 0.1235 * (y + 2e-07)",
		`drift = [pow(x, a[0]), 1 - y]
		 diffusion = [[1, 0], [a[0], a[1] + x]]`: "dx = pow(x, -0.1235) dt + 1 dW1\ndy = (1 - y) dt - 0.1235 dW1 + (2e-07 + x) dW2",
		`network "f" { hidden = [4, 5] }
		 drift = [f(x)[0] * a[0], a[1]]
		 diffusion = [0, 1]
		 noise = levy(1.5)`: "dx = f(x)[0] * -0.1235 dt\ndy = 2e-07 dt + 1 dL2\nL is symmetric 1.5-stable noise\nf is a silu network with hidden widths [4, 5]",
		`alignment = a[1] * pow(r, a[0])`: "alignment(r) = 2e-07 * pow(r, -0.1235)",
	} {
		system, err := formula.ParseSystem("state = [\"x\", \"y\"]\nlearn = { a = [1, 1] }\n" + body)
		if err != nil {
			t.Fatal(err)
		}
		before := system.String()
		if got := strings.Join(system.Learned(names, values), "\n"); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
		if system.String() != before {
			t.Errorf("the system changed to\n%s", system)
		}
	}
}
