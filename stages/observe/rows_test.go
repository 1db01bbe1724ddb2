package observe

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/runner/stage"
	"github.com/driftline/driftline/runner/stage/stagetest"
)

// numberedPaths has the times 0, 0.1, 0.2 and 0.3 with their rounding errors, and x is each row's number.
func numberedPaths(paths int) *formats.Table {
	var t, x formats.Floats
	var id formats.Ints
	for row := range 4 * paths {
		t, id, x = append(t, 0.1*float64(row/paths)), append(id, int64(row%paths)), append(x, float64(row))
	}
	return &formats.Table{
		Columns: []formats.Column{{Name: "t", Values: t}, {Name: "id", Values: id}, {Name: "x", Values: x}, {Name: "label", Values: make(formats.Strings, len(x))}},
		Meta:    map[string]string{"driftline.note": "kept"},
	}
}

func rowNumbers(table *formats.Table) formats.Floats { return table.Column("x").(formats.Floats) }

func TestPickedRowsArePinned(t *testing.T) {
	source := numberedPaths(5)
	input := stagetest.Input(source)
	const all = "t id x label"
	for name, c := range map[string]struct {
		settings        stage.Stage
		output, columns string
		want            formats.Floats
	}{
		"sample":   {&sample{Input: input, Size: 2}, "table", "t x label", formats.Floats{3, 4, 7, 8, 13, 14, 15, 19}},
		"paired":   {&sample{Input: input, Size: 2, Paired: true}, "table", all, formats.Floats{0, 3, 5, 8, 10, 13, 15, 18}},
		"at":       {&split{Input: input, At: new(0.05)}, "train", all, formats.Floats{0, 1, 2, 3, 4}},
		"rounding": {&split{Input: input, At: new(0.2 - 1e-16)}, "test", all, formats.Floats{15, 16, 17, 18, 19}},
		"times":    {&split{Input: input, HoldOut: &stage.NumberOrList{List: []float64{0.3, 0, 0.1}}}, "train", all, formats.Floats{10, 11, 12, 13, 14}},
		"fraction": {&split{Input: input, HoldOut: &stage.NumberOrList{Number: 0.2}}, "test", all, formats.Floats{0, 11, 14, 18}},
	} {
		outputs := stagetest.Run(t, c.settings)
		got := outputs[c.output]
		if !slices.Equal(rowNumbers(got), c.want) {
			t.Errorf("%s: got the rows %v, want %v; if that is meant, raise the type's Version", name, rowNumbers(got), c.want)
		}
		if strings.Join(got.Names(), " ") != c.columns || !reflect.DeepEqual(got.Meta, source.Meta) {
			t.Errorf("%s: got the columns %v and the metadata %v", name, got.Names(), got.Meta)
		}
		if test := outputs["test"]; test != nil {
			if both := slices.Sorted(slices.Values(slices.Concat(rowNumbers(outputs["train"]), rowNumbers(test)))); !slices.Equal(both, rowNumbers(source)) {
				t.Errorf("%s: the two sides hold %v", name, both)
			}
		}
	}
}

func TestSampleIsUniformAndUnpaired(t *testing.T) {
	const paths, size = 10_000, 2000
	x := rowNumbers(stagetest.Run(t, &sample{Input: stagetest.Input(numberedPaths(paths)), Size: size})["table"])
	if len(slices.Compact(slices.Clone(x))) != 4*size || !slices.IsSorted(x) {
		t.Fatal("the rows are repeated or out of order")
	}
	mean, inBoth := 0.0, 0
	for _, row := range x[:size] {
		mean += row / size
		if _, found := slices.BinarySearch(x, row+paths); found {
			inBoth++
		}
	}
	// Both counts are hypergeometric; the bounds are four standard deviations.
	if math.Abs(mean-paths/2) > 4*58 || math.Abs(float64(inBoth)-size*size/paths) > 4*16 {
		t.Errorf("the mean path is %g, and %d paths are in both of the first two snapshots", mean, inBoth)
	}
}

func TestRowPickersRefuse(t *testing.T) {
	input := stagetest.Input(numberedPaths(5))
	unpaired := stagetest.Input(stagetest.Run(t, &sample{Input: input, Size: 2})["table"])
	times := func(list ...float64) *stage.NumberOrList {
		return &stage.NumberOrList{List: append([]float64{}, list...)}
	}
	for want, settings := range map[string]stage.Stage{
		"Too few rows at t = 0":    &sample{Input: input, Size: 6},
		"Too few paths":            &sample{Input: input, Size: 6, Paired: true},
		"has no paths":             &sample{Input: unpaired, Size: 1, Paired: true},
		"no rows":                  &sample{Input: stagetest.Input(numberedPaths(0)), Size: 1},
		"where to split":           &split{Input: input},
		"Two ways":                 &split{Input: input, At: new(0.1), HoldOut: times(0)},
		"write [2]":                &split{Input: input, HoldOut: &stage.NumberOrList{Number: 2}},
		"No times":                 &split{Input: input, HoldOut: times()},
		"at: One side":             &split{Input: input, At: new(0.3)},
		"times run from 0":         &split{Input: input, At: new(-1.0)},
		"time in the input is 0.1": &split{Input: input, HoldOut: times(0.12)},
		"20 of the 20":             &split{Input: input, HoldOut: times(0, 0.1, 0.2, 0.3)},
		"0 of the 20 rows":         &split{Input: input, HoldOut: &stage.NumberOrList{Number: 0.001}},
	} {
		if _, err := stagetest.Try(t.Context(), settings, stagetest.Env(t, 0)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
