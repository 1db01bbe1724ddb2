package aggregate

import (
	"testing"

	"github.com/driftline/driftline/formats"
)

func TestOnlyEqualDistinctKeysAreInStep(t *testing.T) {
	keys := func(t formats.Floats, id formats.Ints) []formats.Column {
		return []formats.Column{{Name: "t", Values: t}, {Name: "id", Values: id}}
	}
	grid, repeated := keys([]float64{0, 0, 1, 1}, []int64{1, 2, 1, 2}), keys([]float64{0, 0, 1, 1}, []int64{1, 1, 1, 2})
	apart := keys([]float64{0, 1, 0}, []int64{1, 2, 1})
	for name, c := range map[string]struct {
		a, b []formats.Column
		want bool
	}{
		"the same grid":      {grid, grid, true},
		"another id":         {grid, keys([]float64{0, 0, 1, 1}, []int64{1, 2, 1, 3}), false},
		"fewer rows":         {grid, keys([]float64{0, 0, 1}, []int64{1, 2, 1}), false},
		"a repeated key":     {repeated, repeated, false},
		"one repeated later": {apart, apart, false},
	} {
		if got := inStep([][]formats.Column{c.a, c.b}); got != c.want {
			t.Errorf("%s: %v", name, got)
		}
	}
}
