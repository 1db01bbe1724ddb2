package plot

import (
	"bytes"
	"crypto/sha256"
	"encoding/xml"
	"errors"
	"fmt"
	"image/gif"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/integrate"
	"pgregory.net/rapid"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/figure"
	"github.com/driftline/driftline/runner/stage"
	"github.com/driftline/driftline/runner/stage/stagetest"
)

// tableOf makes a column of each name, from a function of the row's and the column's number.
func tableOf(rows int, names string, value func(row, column int) float64) *formats.Table {
	table := &formats.Table{}
	for column, name := range strings.Fields(names) {
		values := make(formats.Floats, rows)
		for row := range values {
			values[row] = value(row, column)
		}
		table.Columns = append(table.Columns, formats.Column{Name: name, Values: values})
	}
	return table
}

// ensembleOf has the columns t and id, and then normal draws under the names.
func ensembleOf(times, paths int, names string) *formats.Table {
	random := rand.New(rand.NewPCG(1, 2))
	return tableOf(times*paths, "t id "+names, func(row, column int) float64 {
		return []float64{float64(row / paths), float64(row % paths), random.NormFloat64()}[min(column, 2)]
	})
}

// gridOf has two times of a 5 by 5 grid in its first three columns.
func gridOf(names string) *formats.Table {
	return tableOf(50, names, func(row, column int) float64 {
		return float64([]int{row / 25, row / 5 % 5, row % 5, row * column % 7}[min(column, 3)])
	})
}

func with(table *formats.Table, name string, values formats.Values) *formats.Table {
	return &formats.Table{Columns: slices.Insert(slices.Clone(table.Columns), 0, formats.Column{Name: name, Values: values})}
}

func ramp(rows int, names string) *formats.Table {
	return tableOf(rows, names, func(row, column int) float64 { return float64(row + column + 1) })
}

func movieOf(frames int) *formats.Table {
	pixels := formats.Vectors{Width: 4, Data: make([]float64, 4*frames)}
	for frame := range frames {
		pixels.Row(frame)[frame%4] = 1
	}
	return with(ramp(frames, "t"), "pixels", pixels)
}

func decode(t testing.TB, table *formats.Table, body string) *settings {
	return stagetest.Decode(t, Plot, "input = stage.in\n"+body, map[string]*formats.Table{"in": table}).(*settings)
}

func run(t testing.TB, s *settings) (map[string][]byte, error) {
	files, env := map[string][]byte{}, stagetest.Env(t, 0)
	env.Keep = func(output string, content io.Reader) (err error) {
		files[output], err = io.ReadAll(content)
		return err
	}
	_, err := stagetest.Try(t.Context(), s, env)
	return files, err
}

func drawn(t testing.TB, table *formats.Table, body string) map[string][]byte {
	t.Helper()
	files, err := run(t, decode(t, table, body))
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// textsOf parses an SVG, and returns what it says.
func textsOf(svg []byte) (texts []string, err error) {
	for decoder := xml.NewDecoder(bytes.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return texts, nil
		} else if err != nil {
			return nil, err
		}
		if text, ok := token.(xml.CharData); ok {
			texts = append(texts, string(text))
		}
	}
}

func TestPicksThePictureThatSuits(t *testing.T) {
	keys := formats.Strings{"n=1,seed=1", "n=1,seed=2", "n=2,seed=1"}
	for _, c := range []struct {
		kind, says string
		table      *formats.Table
	}{
		{"density", "x|density|t = 1", ensembleOf(2, 500, "x")},
		{"density", "x|y|reference, t = 0|estimate, t = 1", gridOf("t x y density reference")},
		{"scatter", "x|y|t = 1", ensembleOf(2, 500, "x y z")},
		{"phase", "u|v", ensembleOf(50, 3, "u v")},
		{"series", "t|x|id = 2", ensembleOf(50, 3, "x")},
		{"series", "t|l2|relative_l2", ramp(4, "t l2 relative_l2")},
		{"heatmap", "t|index|u|v", ensembleOf(50, 1, "u1 u2 u3 u4 v1 v2 v3 v4")},
		{"history", "step|loss|a[0]|sigma", ramp(9, "step loss a[0] sigma")},
		{"field", "x|drift|true|learned", ramp(9, "x drift_x true_drift_x")},
		{"field", "r|alignment|true|learned", ramp(9, "r alignment true_alignment")},
		{"field", "x|y|error of the drift", gridOf("n x y drift_x drift_y true_drift_x true_drift_y")},
		{"field", "drift_z|true|learned", ramp(9, "x y z drift_x drift_y drift_z true_drift_x true_drift_y true_drift_z")},
		{"field", "x|velocity|t = 1", ensembleOf(2, 500, "x velocity_x")},
		{"sweep", "value|a|b|Whiskers are 95% intervals.", with(ramp(2, "value std low high"), "name", formats.Strings{"a", "b"})},
		{"history", "loss|large|small", with(with(ramp(2, "step loss"), "large", formats.Floats{50, 100}), "small", formats.Floats{1, 0.5})},
		{"sweep", "key|large|small", &formats.Table{Columns: []formats.Column{
			{Name: "key", Values: formats.Floats{1, 1, 2, 2}}, {Name: "name", Values: formats.Strings{"large", "small", "large", "small"}},
			{Name: "value", Values: formats.Floats{100, 0.5, 90, 0.6}},
		}}},
		{"sweep", "n|error", with(ramp(3, "n seed error"), "key", keys)},
		{"sweep", "n|e", ramp(3, "n count e_mean e_min e_median e_max")},
		{"movie", "t = 1|t = 3", movieOf(3)},
	} {
		t.Run(c.kind+" "+c.says, func(t *testing.T) {
			t.Parallel()
			chosen, named := drawn(t, c.table, ""), drawn(t, c.table, fmt.Sprintf("kind = %q", c.kind))
			if !maps.EqualFunc(chosen, named, bytes.Equal) {
				t.Error("the bytes differ from those of the named kind")
			}
			texts, err := textsOf(chosen["svg"])
			for want := range strings.SplitSeq(c.says, "|") {
				if !slices.Contains(texts, want) {
					t.Errorf("the picture does not say %q (%v)", want, err)
				}
			}
		})
	}
}

// If this fails, the pictures have changed: raise Plot.Version.
func TestPinned(t *testing.T) {
	const version, want = 2, "523369a92e873abe"
	svg := drawn(t, ramp(9, "step loss a b"), "")["svg"]
	if got := fmt.Sprintf("%.8x", sha256.Sum256(svg)); got != want || Plot.Version != version {
		t.Errorf("version %d gives %s", Plot.Version, got)
	}
}

func TestNamesStayText(t *testing.T) {
	const label = `</text><image href="data:image/jpg;&`
	table := with(ramp(2, "<script> =1+1"), "set", formats.Strings{label, "a\x01\xff\nb"})
	svg := drawn(t, table, "kind = \"phase\"\nby = \"set\"\ntitle = \"<b>$x^2$</b>\"")["svg"]
	texts, err := textsOf(svg)
	for _, want := range []string{"<script>", "=1+1", label, "a \uFFFD b", "<b>$x^2$</b>"} {
		if !slices.Contains(texts, want) {
			t.Errorf("%q is not among the texts (%v)", want, err)
		}
	}
}

func TestEachInputKeepsItsOwnTruth(t *testing.T) {
	field := func(rows int) stage.Input { return stagetest.Input(ramp(rows, "x drift_x true_drift_x")) }
	d, err := (&settings{Kind: "auto", Input: map[string]stage.Input{"a": field(3), "b": field(9), "c": field(9)}}).draw(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, mark := range d.Panels[0].Marks {
		line := mark.(figure.Line)
		got = append(got, fmt.Sprint(line.Label, slices.Max(line.Curves[0].Y)))
	}
	if want := []string{"true5", "true11", "a4", "b10", "c10"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestHistogramIsADensity(t *testing.T) {
	outline := histogram(ensembleOf(1, 100_000, "x").Column("x").(formats.Floats), []float64{-6, 6})
	if area := integrate.Trapezoidal(outline.X, outline.Y); math.Abs(area-1) > 1e-9 {
		t.Errorf("the area is %v", area)
	}
	if peak := slices.Max(outline.Y); math.Abs(peak-1/math.Sqrt(2*math.Pi)) > 0.015 {
		t.Errorf("the peak is %v", peak)
	}
}

func TestSweepShowsMedianAndRange(t *testing.T) {
	table := with(with(&formats.Table{}, "error", formats.Floats{9, 1, 2, 4, 6, math.NaN()}), "n", formats.Ints{20, 20, 20, 10, 10, 10})
	d, err := decode(t, table, "").draw(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	whiskers, medians := d.Panels[0].Marks[1].(figure.Whiskers), d.Panels[0].Marks[2].(figure.Points)
	if got := fmt.Sprint(medians.X, medians.Y, whiskers.Low, whiskers.High); got != "[10 20] [5 2] [4 1] [6 9]" {
		t.Errorf("places, medians, lows and highs are %s", got)
	}
	if !slices.Contains(d.Notes, "Scores that are NaN or infinite are left out.") {
		t.Errorf("the notes are %q", d.Notes)
	}
}

func TestMoviePlaysRowsFromTheTop(t *testing.T) {
	movie, err := gif.DecodeAll(bytes.NewReader(drawn(t, movieOf(4), "")["gif"]))
	if err != nil || len(movie.Image) != 4 {
		t.Fatalf("not 4 frames: %v", err)
	}
	for frame, picture := range movie.Image {
		for pixel := range 4 {
			size := picture.Rect.Size()
			red, _, _, _ := picture.At(size.X*(1+pixel%2)/3, size.Y*(1+pixel/2)/3).RGBA()
			if (red > 0x8000) != (pixel == frame) {
				t.Errorf("pixel %d of frame %d has brightness %#x", pixel, frame, red)
			}
		}
	}
}

func TestMistakes(t *testing.T) {
	table := with(ensembleOf(2, 300, "speed"), "label", slices.Repeat(formats.Strings{"a"}, 600))
	for body, want := range map[string]string{
		`y = "sped"`:                          `Did you mean "speed"?`,
		`by = "lable"`:                        `Did you mean "label"?`,
		`by = "speed"`:                        "600 different values",
		"kind = \"series\"\ny = \"label\"":    "holds text",
		`kind = "phase"`:                      "two coordinates",
		`kind = "movie"`:                      "t and pixels",
		`kind = "field"`:                      "drift_x",
		`times = [7]`:                         "No rows at these times",
		"y_scale = \"log\"\ny_range = [0, 1]": "cannot reach 0",
		`x_range = [1, 1]`:                    "empty range",
	} {
		decoded, err := stagetest.TryDecode(t, Plot, "input = stage.in\n"+body, map[string]*formats.Table{"in": table})
		if err == nil {
			_, err = run(t, decoded.(*settings))
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", body, err, want)
		}
	}
}

// Any table gives a well-formed picture or a Problem, whatever its columns are called and hold.
func TestAnyTable(t *testing.T) {
	shapes := []string{
		"t x", "t id x y", "t x density reference", "t x y density", "step loss a b", "key x", "x drift_x true_drift_x", "r alignment",
		"x y drift_x drift_y true_drift_x true_drift_y", "t x y velocity_x velocity_y", "t u1 u2 v1", "name value low high", "count e_min e_median e_max", "t pixels",
	}
	numbers := rapid.OneOf(rapid.SampledFrom([]float64{0, 1, 2}), rapid.Float64(), rapid.SampledFrom([]float64{math.NaN(), math.Inf(-1), math.MaxFloat64, -math.MaxFloat64}))
	tables := func(shape string) *rapid.Generator[*formats.Table] {
		return rapid.Custom(func(t *rapid.T) *formats.Table {
			rows := rapid.IntRange(0, 5).Draw(t, "rows")
			table := tableOf(rows, shape, func(int, int) float64 { return numbers.Draw(t, "value") })
			for i, column := range table.Columns {
				if column.Name == "pixels" {
					table.Columns[i].Values = formats.Vectors{Width: 1, Data: column.Values.(formats.Floats)}
				} else if rapid.IntRange(0, 15).Draw(t, "text") == 15 {
					table.Columns[i].Values = slices.Repeat(formats.Strings{"a=1"}, rows)
				}
			}
			return table
		})
	}
	rapid.Check(t, func(t *rapid.T) {
		shape := rapid.SampledFrom(shapes).Draw(t, "shape")
		other := rapid.OneOf(tables(shape), tables(rapid.SampledFrom(shapes).Draw(t, "other shape")))
		column := rapid.SampledFrom(append([]string{"", "", "", ""}, strings.Fields(shape)...))
		scale := rapid.SampledFrom([]string{"auto", "log"})
		s := &settings{
			Input: map[string]stage.Input{"a": stagetest.Input(tables(shape).Draw(t, "table"))},
			Kind:  rapid.OneOf(rapid.Just("auto"), rapid.SampledFrom(slices.Sorted(maps.Keys(kinds)))).Draw(t, "kind"),
			X:     column.Draw(t, "x"), Y: strings.Fields(column.Draw(t, "y")), By: column.Draw(t, "by"),
			XScale: scale.Draw(t, "x scale"), YScale: scale.Draw(t, "y scale"),
		}
		if rapid.Bool().Draw(t, "two inputs") {
			s.Input["b"] = stagetest.Input(other.Draw(t, "second"))
		}
		if rapid.Bool().Draw(t, "with reference") {
			s.Reference = stagetest.Input(other.Draw(t, "reference"))
		}
		d, err := s.draw(t.Context())
		if errors.As(err, new(stage.Problem)) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		svg, _ := d.SVG()
		if _, err := textsOf(svg); err != nil || notANumber.Match(svg) {
			t.Fatalf("%v\n%s", err, notANumber.Find(svg))
		}
	})
}

var notANumber = regexp.MustCompile(`[ML,]\+?-?(NaN|Inf)[,LZ"]|"[-+]?(NaN|Inf)"`)

// large holds tables of so many rows, and their kinds.
func large(rows int) map[string]*formats.Table {
	return map[string]*formats.Table{
		"density": ensembleOf(4, rows/4, "x"), "scatter": ensembleOf(4, rows/4, "x y"), "phase": ensembleOf(rows, 1, "x y"),
		"series": ensembleOf(rows, 1, "x"), "heatmap": ensembleOf(rows, 1, "u1 u2 u3"), "history": ramp(rows, "step loss"),
	}
}

func TestLargeTablesGiveSmallFiles(t *testing.T) {
	for kind, table := range large(200_000) {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			for name, file := range drawn(t, table, fmt.Sprintf("kind = %q", kind)) {
				if len(file) > 400_000 {
					t.Errorf("the %s has %d bytes", name, len(file))
				}
			}
		})
	}
}

func BenchmarkMillionRows(b *testing.B) {
	tables := large(1_000_000)
	for _, kind := range slices.Sorted(maps.Keys(tables)) {
		b.Run(kind, func(b *testing.B) {
			for b.Loop() {
				files := drawn(b, tables[kind], fmt.Sprintf("kind = %q", kind))
				b.ReportMetric(float64(len(files["svg"]))/1000, "svg-kB")
				b.ReportMetric(float64(len(files["png"]))/1000, "png-kB")
			}
		})
	}
}
