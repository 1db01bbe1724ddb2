package ensemble

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestPathsAreNumberedByTheirIDs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		ids := rapid.SliceOfN(rapid.Int64Range(-20, 20), 1, 80).Draw(t, "ids")
		numbering, want := (&Ensemble{ID: ids}).NumberPaths(), slices.Compact(slices.Sorted(slices.Values(ids)))
		if !slices.Equal(numbering.IDs, want) {
			t.Fatalf("found %v among %v", numbering.IDs, ids)
		}
		for _, id := range append(ids, 21, -21, 0) {
			if got := numbering.Of(id); got != slices.Index(want, id) {
				t.Fatalf("%d is number %d of %v", id, got, want)
			}
		}
	})
}
