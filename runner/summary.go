package runner

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/driftline/driftline/formats"
)

// summaryRows is the most rows of a table that a run prints.
const summaryRows = 12

// summaryOf rounds to six digits. The table itself has them all.
func summaryOf(table *formats.Table) string {
	if table.Rows() == 0 {
		return ""
	}
	head := table.Slice(0, min(table.Rows(), summaryRows))
	for i, column := range head.Columns {
		if floats, ok := column.Values.(formats.Floats); ok {
			floats = slices.Clone(floats)
			for row := range floats {
				floats[row], _ = strconv.ParseFloat(cellText(floats, row), 64)
			}
			head.Columns[i].Values = floats
		}
	}
	var text strings.Builder
	_ = formats.WriteText(&text, head) // a Builder cannot fail
	if more := table.Rows() - summaryRows; more > 0 {
		fmt.Fprintf(&text, "... and %d more rows\n", more)
	}
	return text.String()
}

// tail returns the last lines of a log, indented.
func tail(path string) string {
	const mostBytes, mostLines = 8 << 10, 30
	file, err := os.Open(path)
	if err != nil {
		return err.Error()
	}
	defer file.Close()
	_, _ = file.Seek(-mostBytes, io.SeekEnd) // a shorter file stays at its start
	text, _ := io.ReadAll(file)
	lines := strings.Split(strings.TrimRight(strings.ToValidUTF8(string(text), "?"), "\n"), "\n")
	return "  " + strings.Join(lines[max(len(lines)-mostLines, 0):], "\n  ")
}
