package runner

import (
	"fmt"
	"html"
	"strings"

	"github.com/driftline/driftline/runner/config"
)

// Dot draws a pipeline in Graphviz's language.
func Dot(pipeline *config.Pipeline) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;").Replace
	return draw(pipeline, "digraph pipeline {\n  node [shape=box];\n", `  s%d [label="%s\n%s"];`, "  s%d -> s%d;", escape) + "}\n"
}

// Mermaid draws a pipeline as a Mermaid flowchart.
func Mermaid(pipeline *config.Pipeline) string {
	// Mermaid writes a character reference without its ampersand.
	own := strings.NewReplacer("&#", "#", "&", "#", "#", "#35;", "`", "#96;", "$", "#36;", "%", "#37;")
	escape := func(text string) string { return own.Replace(html.EscapeString(text)) }
	return draw(pipeline, "flowchart TD\n", `  s%d["%s<br>%s"]`, "  s%d --> s%d", escape)
}

func draw(pipeline *config.Pipeline, head, node, edge string, escape func(string) string) string {
	var text strings.Builder
	text.WriteString(head)
	for _, s := range pipeline.Stages {
		fmt.Fprintf(&text, node+"\n", s.Index, escape(s.Address), s.Type())
		for _, need := range s.Needs {
			fmt.Fprintf(&text, edge+"\n", need.Index, s.Index)
		}
	}
	return text.String()
}
