package files

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/ensemble"
	"github.com/driftline/driftline/internal/testenv"
	"github.com/driftline/driftline/runner/stage/stagetest"
)

// tryRead runs the stage on files. Semicolons separate its attributes.
func tryRead(t *testing.T, attributes string, paths ...string) (*formats.Table, error) {
	t.Helper()
	settings, err := stagetest.TryDecode(t, Read, fmt.Sprintf("path = %q\n%s", paths[0], strings.ReplaceAll(attributes, ";", "\n")), nil)
	if err != nil {
		return nil, err
	}
	r := settings.(*read)
	r.Path = nil
	for _, path := range paths {
		file := stagetest.File(path)
		file.Name = filepath.Base(path)
		r.Path = append(r.Path, file)
	}
	outputs, err := r.Run(t.Context(), stagetest.Env(t, 0))
	return outputs["table"], err
}

func save(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// asRows gives CSV with slashes between the rows, or the error.
func asRows(table *formats.Table, err error) string {
	var text strings.Builder
	if err == nil {
		err = formats.WriteCSV(&text, table)
	}
	if err != nil {
		return "error: " + err.Error()
	}
	return strings.ReplaceAll(strings.TrimSpace(text.String()), "\n", "/")
}

// Files are separated by " & ". If a result changes, raise the version.
func TestReadIsPinned(t *testing.T) {
	for _, c := range []struct{ files, attributes, want string }{
		{"X,T/5,2/6,1/4,2", "", "t,X/1.0,6.0/2.0,5.0/2.0,4.0"},
		{"Time,ID,x/0.3,2,1/0.30000000000000004,1,2", "", "t,id,x/0.3,1,2.0/0.3,2,1.0"},
		{"day,cell,x (µm),kind/1,b,2,p/1,a,3,q", `time = "Day"; id = "cell"`, "t,id,x (µm),kind/1.0,0,3.0,q/1.0,1,2.0,p"},
		{"t,x,y,z/1,2,oops,4", `columns = ["z", "t", "x"]`, "t,z,x/1.0,4.0,2.0"},
		{"t,remarks,x/1,,2/2,,3", "", "t,x/1.0,2.0/2.0,3.0"},
		{"t,day,x/00:01:02.5,2024-01-02,3", "", "t,day,x/62.5,2024-01-02,3.0"},
		{"t,id,x/1,NA,2/1,a,3", "drop_missing = true", "t,id,x/1.0,0,3.0"},
		{"1 5/2 6/1 7", `names = ["id", "x"]; step = 0.5`, "t,id,x/0.0,1,5.0/0.0,2,6.0/0.5,1,7.0"},
		{"t,x/late,1/early,2", `times = { early = 0, late = 2.5 }`, "t,x/0.0,2.0/2.5,1.0"},
		{"t,x/0,1/1,2", `times = { 0 = 2, 1 = 4 }`, "t,x/2.0,1.0/4.0,2.0"},
		{"t,x/1970-01-02,1/1970-01-01 00:01:00.5,2", "", "t,x/60.5,2.0/86400.0,1.0"},
		{"t,x/1,2/,3/3,?/4,5 m/5,inf/6,7", "drop_missing = true", "t,x/1.0,2.0/6.0,7.0"},
		{"t,x/1,2 & X,t/3,1", `id = "file"`, "t,id,x/1.0,0,2.0/1.0,1,3.0"},
		{"x/2/3 & x/4", `times = { "0.csv" = 7, "1.csv" = 5 }`, "t,x/5.0,4.0/7.0,2.0/7.0,3.0"},
		{"name,value/b,NaN/a,1", "plain = true", "name,value/b,NaN/a,1.0"},

		{"# c/t,x//1,2/2,/3,", "", `error: 0.csv: line 5, column 2 ("x"): the value is missing; mend it, leave the column out with columns, or set drop_missing = true to drop such rows (2 of 3)`},
		{"t,x/1,2/2,3/3,4/x,1O", "", `error: 0.csv: line 5, column 1 ("t"): "x" is not a number`},
		{"t,x,y/1,2,5%/2,3,6%", "drop_missing = true", `error: 0.csv: line 2, column 3 ("y"): "5%" is not a number, and no row is whole`},
		{"Year,x/1,2", "", `error: time: No column of times. 0.csv: its columns are ["Year", "x"].`},
		{"Year,x/1,2", `time = "yeer"`, `error: time: Unknown column. 0.csv: there is no column "yeer"`},
		{"t,x/a,2", `times = { b = 1 }`, `error: times: A label has no time. 0.csv: line 2, column 1 ("t"): add "a" to times.`},
		{"t,x/1,2", "step = 1", `error: columns: A coordinate cannot be named "t"`},
		{"t,id,x/1,0,2/1,0,3", "", "error: 0.csv: path 0 has two rows at t = 1"},
		{"t,x/1,2 & t,y/1,2", "", `error: 0.csv has the columns ["t", "x"], but 1.csv has ["t", "y"]`},
		{"t,x", "", "error: 0.csv: it has no rows"},
	} {
		var paths []string
		for i, rows := range strings.Split(c.files, " & ") {
			paths = append(paths, save(t, fmt.Sprint(i, ".csv"), []byte(strings.ReplaceAll(rows, "/", "\n"))))
		}
		got := asRows(tryRead(t, c.attributes, paths...))
		if got != c.want && (!strings.HasPrefix(c.want, "error: ") || !strings.HasPrefix(got, c.want)) {
			t.Errorf("%s:\n got %s\nwant %s", c.files, got, c.want)
		}
	}
}

func TestInteropFilesGiveOneTable(t *testing.T) {
	want := "t,x,label"
	for row := range 200 {
		want += fmt.Sprintf("/%v,%d.0,a rather long label %d", []float64{0.2, 0.5}[row/100], row, row%3)
	}
	paths, _ := filepath.Glob("../../testdata/interop/[^c]*")
	if len(paths) == 0 {
		t.Fatal("no files")
	}
	for _, path := range paths {
		path, _ = filepath.Abs(path)
		if got := asRows(tryRead(t, "", path)); got != want {
			t.Errorf("%s: got %.200s", path, got)
		}
	}
}

func TestAnExportedModelComesBackAsItWas(t *testing.T) {
	model := &formats.Table{
		Columns: []formats.Column{{Name: "w", Values: formats.Vectors{Width: 2, Data: []float64{0.1, 2}}}},
		Meta:    map[string]string{"driftline.model.kind": "flow"},
	}
	for _, name := range []string{"model.arrow", "model.parquet"} {
		var file bytes.Buffer
		if err := formats.Write(&file, name, model); err != nil {
			t.Fatal(err)
		}
		if got, err := tryRead(t, "", save(t, name, file.Bytes())); err != nil || fmt.Sprint(got) != fmt.Sprint(model) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

func TestMeasuredData(t *testing.T) {
	for _, c := range []struct{ file, attributes, want string }{
		{"hudson-bay-lynx-hare.csv", `time = "year"`, "[Lynx Hare]: 21 rows, 21 times from 1900 to 1920, 1 paths"},
		{"real_pend_h_1.txt", `names = ["trial", "t", "angle", "velocity"]; id = "trial"`, "[angle velocity]: 556 rows, 556 times from 5 to 99.5, 1 paths"},
		{"mouse_hematopoiesis.csv", `time = "samples"`, "[x1 x2]: 10998 rows, 3 times from 0 to 2, 0 paths"},
		{"gulf_of_mexico.npz", `time = "dts"; names = ["x", "y"]`, "[x y]: 2200 rows, 11 times from 0 to 8, 0 paths"},
		{"gulf_of_mexico.npz", `step = 2; id = "particle"; columns = "Xs"`, "[Xs[0] Xs[1]]: 2200 rows, 11 times from 0 to 20, 200 paths"},
	} {
		table, err := tryRead(t, c.attributes, testenv.Shared(t, "data/measured/"+c.file))
		if err != nil {
			t.Fatal(err)
		}
		e, err := ensemble.From(table)
		if err != nil {
			t.Fatal(err)
		}
		got := fmt.Sprintf("%v: %d rows, %d times from %v to %v, %d paths", e.Names, len(e.T), len(e.Snapshots()), e.T[0], e.T[len(e.T)-1], len(e.Paths()))
		if got != c.want {
			t.Errorf("%s: got %s", c.file, got)
		}
	}
}
