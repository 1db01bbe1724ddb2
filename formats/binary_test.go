package formats

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"pgregory.net/rapid"
)

func anyTable(t *rapid.T) *Table {
	rows := rapid.IntRange(1, 20).Draw(t, "rows")
	number := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{math.NaN(), math.Inf(-1), math.Copysign(0, -1)}))
	width := rapid.IntRange(1, 4).Draw(t, "width")
	return &Table{
		Columns: []Column{
			{"z", Floats(rapid.SliceOfN(number, rows, rows).Draw(t, "floats"))},
			{"a b", Ints(rapid.SliceOfN(rapid.Int64(), rows, rows).Draw(t, "ints"))},
			{"flag", Bools(rapid.SliceOfN(rapid.Bool(), rows, rows).Draw(t, "bools"))},
			{"=µ", Strings(rapid.SliceOfN(rapid.String(), rows, rows).Draw(t, "strings"))},
			{"data", Bytes(rapid.SliceOfN(rapid.SliceOf(rapid.Byte()), rows, rows).Draw(t, "bytes"))},
			{"v.w", Vectors{width, rapid.SliceOfN(number, rows*width, rows*width).Draw(t, "vectors")}},
		},
		Meta: rapid.MapOf(rapid.StringMatching(`driftline\.[a-z]`), rapid.String()).Draw(t, "meta"),
	}
}

func TestRoundTrips(t *testing.T) {
	for name, columns := range map[string]int{"a.arrow": 6, "a.parquet": 6, "a.npz": 3, "a.csv": 3} {
		rapid.Check(t, func(r *rapid.T) {
			want := anyTable(r)
			want.Columns = want.Columns[:columns]
			file := encode(t, name, want)
			if !bytes.Equal(file, encode(t, name, want)) {
				r.Fatalf("%s: the bytes differ between two writes", name)
			}
			got, err := Read(name, bytes.NewReader(file))
			if err != nil {
				r.Fatal(err)
			}
			if describe(got.Columns...) != describe(want.Columns...) || columns == 6 && !maps.Equal(got.Meta, want.Meta) {
				r.Fatalf("%s: got %s, want %s", name, describe(got.Columns...), describe(want.Columns...))
			}
		})
	}
}

func TestEmptyAndLongTables(t *testing.T) {
	for _, rows := range []int{0, 3*batchRows + 1} {
		values := generate(2*rows, func(i int) float64 { return float64(i) })
		want := &Table{Columns: []Column{{"x", Floats(values[:rows])}, {"v", Vectors{2, values}}, {"s", Strings(generate(rows, longLabel))}}}
		for _, name := range []string{"a.arrow", "a.parquet"} {
			got, err := Read(name, bytes.NewReader(encode(t, name, want)))
			if err != nil || got.Rows() != rows || rows > 0 && (!slices.Equal(got.Column("v").(Vectors).Data, values) ||
				!slices.Equal(got.Column("X").(Floats), values[:rows]) || !slices.Equal(got.Column("s").(Strings), want.Column("s").(Strings))) {
				t.Errorf("%s with %d rows did not come back: %v", name, rows, err)
			}
		}
	}
}

// smallFiles returns a sound file of each binary format, and those of other tools that match the pattern.
func TestRowGroupsJoinInOrder(t *testing.T) {
	type row struct {
		Whole  int64     `parquet:"whole,dict"`
		Gapped *int64    `parquet:"gapped,optional"`
		X      float64   `parquet:"x,dict"`
		Label  string    `parquet:"label,dict"`
		List   []float64 `parquet:"list,list"`
	}
	const rows, gap = 100, 58
	var written []row
	whole, gapped, x, labels, lists := make(Ints, rows), make(Floats, rows), make(Floats, rows), make(Strings, rows), Vectors{Width: 2}
	for i := range int64(rows) {
		whole[i], gapped[i], x[i], labels[i] = i/3, float64(i), float64(i)/2, strings.Repeat("a", int(i%5))
		lists.Data = append(lists.Data, x[i], -x[i]-1)
		written = append(written, row{whole[i], &i, x[i], labels[i], lists.Row(int(i))})
	}
	written[gap].Gapped, gapped[gap] = nil, math.NaN()
	var file bytes.Buffer
	if err := parquet.Write(&file, written, parquet.MaxRowsPerRowGroup(7)); err != nil {
		t.Fatal(err)
	}
	want := fmt.Sprintf("%#v", []Column{{"whole", whole}, {"gapped", gapped}, {"x", x}, {"label", labels}, {"list", lists}})
	for _, threads := range []int{1, 3} {
		sheet, err := readSheet("a.parquet", bytes.NewReader(file.Bytes()), Options{Threads: threads})
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("%#v", sheet.Columns); got != want {
			t.Errorf("%d threads read %s, want %s", threads, got, want)
		}
	}
}

func smallFiles(t testing.TB, pattern string) map[string][]byte {
	table := &Table{
		Columns: []Column{{"t", Floats{1, 2}}, {"v", Vectors{2, []float64{1, 2, 3, 4}}}, {"s", Strings{"a", "bc"}}},
		Meta:    map[string]string{"driftline.a": "b"},
	}
	files := map[string][]byte{"a.npy": encode(t, "a.npy", &Table{Columns: table.Columns[:2]})}
	for _, name := range []string{"a.arrow", "a.parquet", "a.npz"} {
		files[name] = encode(t, name, table)
	}
	for _, path := range glob(t, interop, pattern) {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if name := filepath.Base(path); !strings.HasPrefix(name, "cut-") && !strings.HasSuffix(name, ".csv") {
			files[name] = data
		}
	}
	return files
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// readDamaged may succeed, since most bytes are data.
func readDamaged(t *testing.T, name string, data []byte) error {
	before := allocated()
	_, err := Read(name, bytes.NewReader(data))
	if size := allocated() - before; size > 100<<20 {
		t.Fatalf("%s: allocated %d MB, and gave %v", name, size>>20, err)
	}
	if err != nil && !strings.HasPrefix(err.Error(), name+": ") {
		t.Fatalf("%s: the error does not name the file: %v", name, err)
	}
	return err
}

func TestCutFilesAreRefused(t *testing.T) {
	for name, data := range smallFiles(t, "*") {
		for length := range data {
			if readDamaged(t, name, data[:length]) == nil {
				t.Fatalf("%s was read from %d of its %d bytes", name, length, len(data))
			}
		}
	}
}

func TestDamagedLengthsAreHarmless(t *testing.T) {
	// Each is a large length in one of the formats' encodings: fixed and variable.
	for _, damage := range []string{"\x7f", "\xff\xff\xff\xff\x03"} {
		for name, data := range smallFiles(t, "pandas-lz4*") {
			for at := range data {
				broken := bytes.Clone(data)
				copy(broken[at:], damage)
				_ = readDamaged(t, name, broken)
			}
		}
	}
}

func FuzzBinary(f *testing.F) {
	for name, data := range smallFiles(f, "*") {
		f.Add(filepath.Ext(name), data)
	}
	f.Fuzz(func(t *testing.T, extension string, data []byte) { _ = readDamaged(t, "file"+extension, data) })
}

func TestWritersRefuseWhatTheyWouldLose(t *testing.T) {
	for name, values := range map[string]Values{"a.npy": Strings{"a"}, "b.npy": Ints{1<<53 + 1}, "a.npz": Bytes{nil}, "a.xlsx": Floats{1}, "a.arrow": Vectors{}} {
		if err := Write(&bytes.Buffer{}, name, &Table{Columns: []Column{{"x", values}}}); err == nil || !strings.HasPrefix(err.Error(), name) {
			t.Errorf("%s: got error %v", name, err)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	const rows = 1e6
	table := &Table{Columns: []Column{
		{"t", Floats(generate(rows, func(row int) float64 { return float64(row/1e5) / 10 }))},
		{"x", Floats(generate(rows, func(row int) float64 { return math.Sin(float64(row)) }))},
		{"y", Floats(generate(rows, func(row int) float64 { return 100 * math.Cos(float64(row)) }))},
	}}
	for _, name := range []string{"a.arrow", "a.parquet", "a.csv", "a.npz"} {
		b.Run(name, func(b *testing.B) {
			file := encode(b, name, table)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := Read(name, bytes.NewReader(file)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
