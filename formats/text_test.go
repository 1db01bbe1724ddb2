package formats

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func describeText(text string, options Options) string {
	table, err := tableOf(readSheet("a.csv", strings.NewReader(text), options))
	if err != nil {
		return err.Error()
	}
	return describe(table.Columns...)
}

func TestWaysToSaveOneTable(t *testing.T) {
	const want = `"t" Floats[0.5 1.25]; "x" Floats[-2 1500.5]`
	for name, text := range map[string]string{
		"plain":                 "t,x\n0.5,-2\n1.25,1500.5\n",
		"no last newline":       "t,x\n0.5,-2\n1.25,1500.5",
		"BOM and CRLF":          "\ufefft,x\r\n0.5,-2\r\n1.25,1500.5\r\n",
		"CR":                    "t,x\r0.5,-2\r1.25,1500.5\r",
		"padding":               " t , x\n 0.5,\t-2 \n1.25 , 1500.5\n",
		"quotes":                "\"t\",\"x\"\n\"0.5\",\"-2\"\n\"1.25\",\"1,500.5\"\n",
		"semicolons":            "t;x\n0,5;-2\n1,25;1500,5\n",
		"grouped":               "sep=;\nt;x\n0,5;\u22122\n1,250;1.500,5\n",
		"grouped by spaces":     "t\tx\n0,5\t-2\n1,25\t1 500,5\n",
		"quoted decimal commas": "t,x\n\"0,5\",-2\n\"1,25\",\"1500,5\"\n",
		"tabs":                  "t\tx\n0.5\t-2\n1.25\t1500.5\n",
		"aligning tabs":         "t\tx\n0.5\t\t-2\n1.25\t1500.5\n",
		"spaces":                "   t       x\n 0.5  -2.0D0 \n1.25  1.5005e+003 # last\n",
		"spaces and commas":     "t x\n0,5 -2\n1,25 1500,5\n",
		"bars":                  "t|x\n.5|-2.\n+1.25|1500.5\n",
		"numpy header":          "# made today\n# t x\n0.5 -2\n1.25 1500.5\n",
		"comments":              "% a \"b\nt,x\n# c, d\n0.5,-2\n// e\n1.25,1500.5\n",
		"titles":                "Results of run 3,\nOperator,Ann\nRun,3\n\nt,x\n0.5,-2\n1.25,1500.5\n",
		"units":                 "t,x\n(s),1/m\n0.5,-2\n1.25,1500.5\n",
		"rule":                  "t,x\n-,-\n0.5,-2\n1.25,1500.5\n",
		"blank rows":            "\n,,\nt,x,\n\n0.5,-2,\n,,\n1.25,1500.5,\n \n",
		"pandas index":          ",t,x\n0,0.5,-2\n1,1.25,1500.5\n",
		"pandas index twice":    ",Unnamed: 0,t,x\n0,0,0.5,-2\n1,1,1.25,1500.5\n",
		"R row names":           "\"t\" \"x\"\n\"1\" 0.5 -2\n\"2\" 1.25 1500.5\n",
		"two files joined":      "t,x\n0.5,-2\nt,x\n1.25,1500.5\n",
		"UTF-16":                "\xff\xfe" + strings.Join(strings.Split("t\tx\n0.5\t-2\n1.25\t1500.5\n", ""), "\x00") + "\x00",
		"Windows-1252":          "in \xb5m\nt,x\n0.5,-2\n1.25,1500.5\n",
	} {
		if got := describeText(text, Options{}); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestTextCases(t *testing.T) {
	for _, c := range []struct {
		text    string
		options Options
		want    string
	}{
		{"1 2\n3 4\n", Options{}, `"column1" Ints[1 3]; "column2" Ints[2 4]`},
		{"%o v\n0 5 1.5\n0 6 2.5\n", Options{Names: []string{"id", "t", "o"}}, `"id" Ints[0 0]; "t" Ints[5 6]; "o" Floats[1.5 2.5]`},
		{"1,2\n", Options{Names: []string{"t"}}, `a.csv: names needs a name for each of its 2 columns, ["column1", "column2"], and has 1`},
		{",0,1\n0,5,6\n1,7,8\n", Options{}, `"0" Ints[5 7]; "1" Ints[6 8]`},
		{"t,400,500\n0,5,6\n1,7,8\n", Options{}, `"t" Ints[0 1]; "400" Ints[5 7]; "500" Ints[6 8]`},
		{"k,t,z\na,1,\"b\nc\"\n#d,2,e\nf,3,\n", Options{}, "\"k\" Strings[a f]; \"t\" Ints[1 3]; \"z\" Strings[b\nc ]"},
		{"x\n1.5\n2\n", Options{}, `"x" Floats[1.5 2]`},
		{"a,b\nc,d\ne,f\n", Options{}, `"a" Strings[c e]; "b" Strings[d f]`},
		{"t,x\n", Options{}, `"t" Ints[]; "x" Ints[]`},
		{"t,x,y\n1,,2\n#N/A,NA,3\n3,4\n", Options{}, `"t" Floats[1 NaN 3]; "x" Floats[NaN NaN 4]; "y" Floats[2 3 NaN]`},
		{"t,x,y\n1,2,\n3,4,\n5,6,7\n", Options{}, `"t" Ints[1 3 5]; "x" Ints[2 4 6]; "y" Floats[NaN NaN 7]`},
		{"1,2,\n3,4,5\n6,7,8\n", Options{}, `"column1" Ints[1 3 6]; "column2" Ints[2 4 7]; "column3" Floats[NaN 5 8]`},
		{"t,id\n1,9007199254740993\n", Options{}, `"t" Ints[1]; "id" Ints[9007199254740993]`},
		{"t;x\n0,5;1.234\n1,5;2\n", Options{}, `"t" Floats[0.5 1.5]; "x" Floats[1234 2]`},
		{"t;x\n1;1,234\n", Options{}, `"t" Ints[1]; "x" Floats[1.234]`},
		{"t\tx\n1\t1,234\n", Options{}, `a.csv: line 2, column 2: "1,234" is either 1234 or 1.234; set decimal to "." or ","`},
		{"t\tx\n1\t1,234\n", Options{Decimal: "."}, `"t" Ints[1]; "x" Floats[1234]`},
		{"t,x\n1,oops\n\n2,3\n3,4\n", Options{}, `a.csv: line 2, column 2 ("x"): "oops" is not a number, though the rest of the column is`},
		{"1,oops\n2,3\n3,4\n", Options{}, `a.csv: line 1, column 2 ("column2"): "oops" is not a number, though the rest of the column is`},
		{"t,x\n1,2\n2,3\n3,4,5\n", Options{}, `a.csv: line 4: it has 3 cells, but the table has 2 columns; mend the line, or start it with #`},
		{"t x y\n1 2 3\n2 3\n3 4 5\n", Options{}, `a.csv: line 3: it has 2 cells, but the table has 3 columns; mend the line, or start it with #`},
		{"t,x\n0,5,1,5\n1,5,2,5\n", Options{}, `a.csv: line 2: it has 4 cells, but the table has 2 columns; mend the line, or start it with #`},
		{"t,x\n1,2\n2,\"3\n", Options{}, `a.csv: line 3: a quote is never closed`},
		{"t,x,x\n1,2,3\n", Options{}, `a.csv: two columns are named "x"`},
		{"# nothing\n", Options{}, `a.csv: it holds no table, only blank lines and comments`},
	} {
		if got := describeText(c.text, c.options); got != c.want {
			t.Errorf("%q: got %s, want %s", c.text, got, c.want)
		}
	}
}

// A file of several pieces, with surprises far below the rows that set the layout.
func TestLongText(t *testing.T) {
	const rows = 150_000
	for _, label := range []string{"a", "\"a\n\n\nb\""} {
		var text strings.Builder
		text.WriteString("t;x;label\n")
		for row := range rows {
			fmt.Fprintf(&text, "%d;%d;%s\n%s", row, row, label, strings.Repeat("\n", row%2))
		}
		line := 1 + strings.Count(text.String(), "\n")
		sheet, err := readSheet("a.csv", strings.NewReader(text.String()+"7;0,5;z\n"), Options{})
		if err != nil {
			t.Fatal(err)
		}
		x := sheet.Column("x").(Floats)
		for row, value := range x[:rows] {
			if value != float64(row) {
				t.Fatalf("row %d holds %v", row, value)
			}
		}
		if place := sheet.Place(rows, 1); x[rows] != 0.5 || place != fmt.Sprintf(`a.csv: line %d, column 2 ("x")`, line) {
			t.Errorf("the last row holds %v, at %s", x[rows], place)
		}
	}
}

func checkPlain(t interface{ Fatalf(string, ...any) }, text string) {
	if got, length, _ := scanPlain(text); length > 0 {
		if want, err := strconv.ParseFloat(text[:length], 64); err != nil || math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("%q: got %v, but strconv gives %v, %v", text[:length], got, want, err)
		}
	}
}

func TestPlainNumbersRoundAsStrconvDoes(t *testing.T) {
	for _, text := range []string{"-0.0", "9007199254740993.0", "9007199254740995.0", "0.30000000000000004", "9999999999999999999e-27", "1.e-1", ".", "-", "00.00000000000000000001"} {
		checkPlain(t, text)
	}
	rapid.Check(t, func(t *rapid.T) {
		for _, text := range rapid.SliceOfN(rapid.StringMatching(`-?[0-9]{0,6}\.?0{0,5}[0-9]{0,19}(e[-+][01]?[0-9])?`), 100, 100).Draw(t, "texts") {
			checkPlain(t, text)
		}
	})
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{"t,x\n0.5,-2e-3\n", "a;b\r\n1,5;\"x\"\"\n\"\r\n", "# t x\n1 2\n", ",0,1\n0,1,2", "0.12345678901234567e-05"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		checkPlain(t, text)
		if sheet, err := readSheet("a.csv", strings.NewReader(text), Options{}); err == nil && sheet.Rows() > 0 {
			sheet.Place(sheet.Rows()-1, 0)
		}
	})
}

func TestTextWriters(t *testing.T) {
	table := &Table{Columns: []Column{
		{"=1+1", Strings{"@a", "-0.5", "x\x1b[2J;y"}},
		{"x", Floats{1, math.NaN(), math.Inf(-1)}},
		{"v", Vectors{4, []float64{0.1, 1e-7, 3, 4, 5, 6, 7, 8, 9, 10, 11, 1e21}}},
	}}
	const csv = "'=1+1,x,v[0],v[1],v[2],v[3]\n'@a,1.0,0.1,1e-07,3.0,4.0\n-0.5,NaN,5.0,6.0,7.0,8.0\n\"x\x1b[2J;y\",-inf,9.0,10.0,11.0,1e+21\n"
	if got := string(encode(t, "a.csv", table)); got != csv {
		t.Errorf("CSV: got %q", got)
	}
	if got := describeText(csv, Options{}); !strings.HasPrefix(got, describe(table.Columns[:2]...)) {
		t.Errorf("CSV reads back as %q", got)
	}
	const json = `[
{"=1+1":"-0.5","x":null,"v":[5.0,6.0,7.0,8.0]},
{"=1+1":"x\u001b[2J;y","x":-1e999,"v":[9.0,10.0,11.0,1e+21]}
]
`
	if got := string(encode(t, "a.json", table.Slice(1, 3))); got != json {
		t.Errorf("JSON: got %s", got)
	}
	const aligned = `=1+1          x     v
@a            1.0   [0.1, 1e-07, 3.0, and 1 more]
"x\x1b[2J;y"  -inf  [9.0, 10.0, 11.0, and 1 more]
`
	var got bytes.Buffer
	if err := WriteText(&got, table.Take([]int{0, 2})); err != nil || got.String() != aligned {
		t.Errorf("text: got %s, %v", &got, err)
	}
}
