package formats

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/driftline/driftline/internal/testenv"
)

const interop = "../testdata/interop"

func glob(t testing.TB, folder, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(folder, pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no %s in %s: %v", pattern, folder, err)
	}
	return paths
}

func generate[E any](rows int, value func(row int) E) []E {
	values := make([]E, rows)
	for row := range values {
		values[row] = value(row)
	}
	return values
}

// describe prints columns exactly, with their types, and with NaN equal to itself.
func describe(columns ...Column) string {
	var text strings.Builder
	for _, column := range columns {
		fmt.Fprintf(&text, "%q %T%v; ", column.Name, column.Values, column.Values)
	}
	return strings.ReplaceAll(strings.TrimSuffix(text.String(), "; "), "formats.", "")
}

func encode(t testing.TB, name string, table *Table) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := Write(&file, name, table); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func longLabel(row int) string { return fmt.Sprint("a rather long label ", row%3) }

func TestInteropFiles(t *testing.T) {
	want := describe(
		Column{"t", Floats(generate(200, func(row int) float64 { return []float64{0.2, 0.5}[row/100] }))},
		Column{"x", Floats(generate(200, func(row int) float64 { return float64(row) }))},
		Column{"label", Strings(generate(200, longLabel))},
	)
	for _, path := range glob(t, interop, "*") {
		table, err := ReadFile(path)
		switch {
		case strings.HasPrefix(filepath.Base(path), "cut-"):
			if err == nil || !strings.Contains(err.Error(), path) {
				t.Errorf("%s: got error %v", path, err)
			}
		case err != nil:
			t.Error(err)
		default:
			table.Columns[1].Values, _ = AsFloats(table.Columns[1].Values)
			if got := describe(table.Columns...); got != want || len(table.Meta) > 0 {
				t.Errorf("%s: got %s with %v", path, got, table.Meta)
			}
		}
	}
}

func TestOtherToolsReadOurFiles(t *testing.T) {
	type columns struct {
		T, X  []float64
		ID    []int64
		Label []string
		Flag  []bool
		V     [][]float64
	}
	const rows = 150 // polars guesses types from 100 rows, in which t is whole
	want := columns{
		T:     generate(rows, func(row int) float64 { return float64(row/120) / 10 }),
		X:     generate(rows, func(row int) float64 { return math.Pi * math.Pow(-70, float64(row-75)) }),
		ID:    generate(rows, func(row int) int64 { return 1<<60 + int64(row) }),
		Label: generate(rows, func(row int) string { return []string{"a, \"b\"", "µ <script>", "two\nlines"}[row%3] }),
		Flag:  generate(rows, func(row int) bool { return row%3 == 0 }),
		V:     generate(rows, func(row int) []float64 { return []float64{float64(row) / 3, 1} }),
	}
	vectors := Vectors{Width: 2}
	for _, pair := range want.V {
		vectors.Data = append(vectors.Data, pair...)
	}
	table := &Table{
		Columns: []Column{{"t", Floats(want.T)}, {"x", Floats(want.X)}, {"id", Ints(want.ID)}, {"label", Strings(want.Label)}, {"flag", Bools(want.Flag)}, {"v", vectors}},
		Meta:    map[string]string{"driftline.b": "2", "driftline.a": "1"},
	}
	folder := t.TempDir()
	for _, name := range []string{"table.arrow", "table.parquet", "table.csv", "table.json", "table.npz", "table.npy"} {
		if name == "table.npy" {
			table.Columns = table.Columns[:2]
		}
		if err := os.WriteFile(filepath.Join(folder, name), encode(t, name, table), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for tool, got := range testenv.Ask[map[string]columns](t, "testdata/read_ours.py", folder, "duckdb", "pandas", "polars", "pyarrow") {
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s read %.400s", tool, fmt.Sprint(got))
		}
	}
}

func TestWeReadOtherToolsFiles(t *testing.T) {
	folder := t.TempDir()
	rows := testenv.Ask[int](t, "testdata/write_theirs.py", folder, "duckdb", "pyarrow")
	kinds := map[string]Values{
		"small":   Ints(generate(rows, func(row int) int64 { return int64(row % 100) })),
		"quarter": Floats(generate(rows, func(row int) float64 { return float64(row) / 4 })),
		"gaps":    Floats(generate(rows, func(row int) float64 { return []float64{math.NaN(), float64(row)}[min(row%7, 1)] })),
		"flag":    Bools(generate(rows, func(row int) bool { return row%30 < 11 })),
		"label":   Strings(generate(rows, longLabel)),
		"pair":    Vectors{2, generate(2*rows, func(i int) float64 { return float64(i / 2 * (1 - 2*(i%2))) })},
	}
	read := func(path string) []Column {
		table, err := ReadFile(path)
		if err != nil {
			t.Error(err)
			return nil
		}
		return table.Columns
	}
	for _, path := range glob(t, folder, "kinds*") {
		columns := read(path)
		if len(columns) < 15 {
			t.Errorf("%s has %d columns", path, len(columns))
		}
		for _, column := range columns {
			kind := strings.FieldsFunc(column.Name, func(r rune) bool { return r == ' ' || r == '_' })[0]
			if got := describe(column); got != describe(Column{column.Name, kinds[kind]}) {
				t.Errorf("%s: got %.200s", filepath.Base(path), got)
			}
		}
	}
	for _, path := range glob(t, folder, "cube*") {
		if got := describe(read(path)...); got != `"column1" Floats[0 2 4 6 8 10]; "column2" Floats[1 3 5 7 9 11]` {
			t.Errorf("%s: got %s", path, got)
		}
	}
	const snapshots = `"X[0]" Floats[0 2 4 6 8 10]; "X[1]" Floats[1 3 5 7 9 11]; "t" Floats[0.1 0.1 0.1 0.3 0.3 0.3]; ` +
		`"id" Ints[7 8 9 7 8 9]; "w" Floats[0 2 4 6 8 10]`
	if got := describe(read(filepath.Join(folder, "snapshots.npz"))...); got != snapshots {
		t.Errorf("got %s", got)
	}
	if got := read(filepath.Join(folder, "zeros.arrow")); len(got) != 1 || got[0].Values.Len() != 500_000 {
		t.Error("a file that compresses very well was not read")
	}
	for name, want := range map[string]string{"pickled.npy": "pickled Python", "complex.npy": "<c16", "ragged.parquet": "differ in length"} {
		if _, err := ReadFile(filepath.Join(folder, name)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got error %v", name, err)
		}
	}
}
