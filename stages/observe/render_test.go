package observe

import (
	"slices"
	"strings"
	"testing"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/runner/stage"
	"github.com/driftline/driftline/runner/stage/stagetest"
)

func renderTwoFrames(t *testing.T, pixel string) (stage.Outputs, error) {
	rows := &formats.Table{Columns: []formats.Column{
		{Name: "t", Values: formats.Floats{0, 1}}, {Name: "X", Values: formats.Ints{100, 200}}, {Name: "label", Values: formats.Strings{"a", "b"}},
	}}
	settings := stagetest.Decode(t, Render, "input = stage.rows\nwidth = 3\nheight = 2\npixel = "+pixel, map[string]*formats.Table{"rows": rows})
	return stagetest.Try(t.Context(), settings, stagetest.Env(t, 0))
}

func TestRenderDrawsRowByRow(t *testing.T) {
	for pixel, want := range map[string][]float64{
		"x + 10 * row + col": {100, 101, 102, 110, 111, 112, 200, 201, 202, 210, 211, 212},
		"2 * t":              {0, 0, 0, 0, 0, 0, 2, 2, 2, 2, 2, 2},
		"col > row":          {0, 1, 1, 0, 0, 1, 0, 1, 1, 0, 0, 1},
	} {
		outputs, err := renderTwoFrames(t, pixel)
		if err != nil {
			t.Fatal(err)
		}
		movie := outputs["table"]
		if frames := movie.Column("pixels").(formats.Vectors); frames.Width != 6 || !slices.Equal(frames.Data, want) || len(movie.Columns) != 2 {
			t.Errorf("%s draws %v in the columns %v", pixel, frames, movie.Names())
		}
	}
}

func TestRenderRefuses(t *testing.T) {
	for pixel, want := range map[string]string{"y": `no column "y"`, "label": "no numbers", "1 / (col - 2 * t - 2)": "t = 0, col = 2, row = 0"} {
		if _, err := renderTwoFrames(t, pixel); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", pixel, err, want)
		}
	}
}
