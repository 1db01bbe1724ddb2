package stage

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestGridKeysComeBack(t *testing.T) {
	axis := rapid.Custom(func(t *rapid.T) Axis {
		return Axis{rapid.StringMatching(`[a-c]{1,2}`).Draw(t, "name"), rapid.StringMatching(`[a1,="\\ ']{0,4}`).Draw(t, "value")}
	})
	rapid.Check(t, func(t *rapid.T) {
		axes := rapid.SliceOfN(axis, 1, 3).Draw(t, "axes")
		if back := GridAxes(GridKey(axes)); !slices.Equal(back, axes) {
			t.Fatalf("%q gave %q", GridKey(axes), back)
		}
	})
	for _, key := range []string{"", "0.1", "a=1,", "=1", `a="1"`, "a=1,b"} {
		if axes := GridAxes(key); axes != nil {
			t.Errorf("%q gave %q", key, axes)
		}
	}
}
