package report_test

import (
	"bytes"
	"context"
	"errors"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/driftline/driftline/formats"
	"github.com/driftline/driftline/internal/testenv"
	"github.com/driftline/driftline/runner"
	"github.com/driftline/driftline/runner/config"
	"github.com/driftline/driftline/runner/report"
	"github.com/driftline/driftline/runner/stage"
	"github.com/driftline/driftline/stages/plot"
)

const pipeline = `# About <i>this</i> study.
variable "note" { default = "<img src=x>" }
stage "score" "fit" {
  for_each = ["<script>", "=1+1"]
  column   = each.key
}
stage "plot" "picture" { input = stage.fit["<script>"] }
stage "judge" "good" { input = stage.fit["=1+1"] }
stage "judge" "bad" {
  input     = stage.fit["=1+1"]
  complaint = "</pre><script>document.title = 'run'</script>"
}
stage "judge" "later" { input = stage.bad }
`

type score struct {
	Column string `attr:"column,required" doc:"The score's name."`
	Digits int    `attr:"digits" default:"17" doc:"Left at its default."`
}

func (s *score) Run(context.Context, *stage.Env) (stage.Outputs, error) {
	return stage.Outputs{
		"table": {Columns: []formats.Column{{Name: s.Column, Values: formats.Floats{0.123456789}}}},
		"law":   {Columns: []formats.Column{{Name: "law", Values: formats.Strings{"x < 1 && y > 2"}}}},
	}, nil
}

type judge struct {
	Input     stage.Input `attr:"input,required" doc:"Any table."`
	Complaint string      `attr:"complaint" doc:"Why to fail."`
}

func (j *judge) Run(context.Context, *stage.Env) (stage.Outputs, error) {
	if j.Complaint != "" {
		return nil, errors.New(j.Complaint)
	}
	return stage.Outputs{"table": {}}, nil
}

func pageOf(t *testing.T) []byte {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(t.TempDir(), "study.hcl")
	must(os.WriteFile(path, []byte(pipeline), 0o666))
	loaded, err := runner.Load(path, config.Options{Types: []stage.Type{
		plot.Plot,
		{Name: "score", New: func() stage.Stage { return new(score) }, Outputs: []stage.Output{{Name: "table", Summary: true}, {Name: "law", Summary: true}}},
		{Name: "judge", New: func() stage.Stage { return new(judge) }, Verdict: true},
	}})
	must(err)
	_, err = runner.Run(t.Context(), loaded, runner.Options{KeepGoing: true})
	must(err)
	findings, err := runner.Inspect(loaded, runner.Options{})
	must(err)
	var page bytes.Buffer
	must(report.Write(&page, loaded, findings))
	return page.Bytes()
}

var tags = regexp.MustCompile(`<[^>]*>`)

// says checks what a page's text holds, with each run of spaces as one.
func says(t *testing.T, text string, wanted ...string) {
	t.Helper()
	text = strings.Join(strings.Fields(text), " ")
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("the page does not say %q", want)
		}
	}
	if t.Failed() {
		t.Log(text)
	}
}

var usersText = []string{
	"About <i>this</i> study.", `note = "<img src=x>"`, `fit["<script>"]`, "instance <script> <script> 0.12346", "instance =1+1 =1+1 0.12346",
	"</pre><script>document.title = 'run'</script>", "x < 1 && y > 2",
}

func TestContent(t *testing.T) {
	text := html.UnescapeString(tags.ReplaceAllString(string(pageOf(t)), " "))
	says(t, text, usersText...)
	says(t, text, "4 up to date 1 failed 1 not run", `passed good input fit["=1+1"].table`, "failed bad", "not run later", "fit score ×2", "digits 17")
}

// probe frames the report, and writes down what the browser made of it.
const probe = `<!doctype html><meta charset="utf-8"><pre id="seen"></pre>
<iframe src="/report" width="1200" height="800" onload="
  const page = this.contentDocument, count = selector => page.querySelectorAll(selector).length
  document.getElementById('seen').textContent = [
    'title', page.title, 'scripts', count('script'), 'boxes', count('svg rect'), 'edges', count('svg path'),
    'images', page.images.length, 'drawn', [...page.images].filter(image => image.naturalWidth > 100).length,
    'overflows', page.documentElement.scrollWidth > 1200, page.body.innerText].join(' ')
"></iframe>`

func TestInBrowser(t *testing.T) {
	chromium, page := testenv.Program(t, "chromium"), pageOf(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/":
			_, _ = w.Write([]byte(probe))
		case "/report":
			_, _ = w.Write(page)
		case "/favicon.ico":
		default:
			t.Errorf("the page asked for %s", r.URL)
		}
	}))
	defer server.Close()

	flags := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + t.TempDir(), "--dump-dom", server.URL,
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox") // it refuses to start as root otherwise
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, chromium, flags...).Output()
	if err != nil {
		t.Fatal(err)
	}
	_, seen, _ := strings.Cut(string(dom), `<pre id="seen">`)
	seen, _, _ = strings.Cut(seen, "</pre>")
	says(t, html.UnescapeString(seen), append(usersText, "title study.hcl scripts 0 boxes 5 edges 4 images 1 drawn 1 overflows false")...)
}
