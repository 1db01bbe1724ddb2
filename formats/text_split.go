package formats

import (
	"errors"
	"strings"
)

// A delimiter separates cells. Spaces stands for any run of spaces and tabs.
type delimiter byte

const spaces delimiter = ' '

var errOpenQuote = errors.New("a quote is never closed")

// cutLine returns the first line of text, without its end, and the rest.
func cutLine(text string) (line, rest string) {
	line, rest, _ = strings.Cut(text, "\n")
	return strings.TrimSuffix(line, "\r"), rest
}

// cutComment returns the text of a comment line.
func cutComment(line string) (comment string, ok bool) {
	line = strings.TrimLeft(line, " \t")
	if line == "" || line[0] != '#' && line[0] != '%' && !strings.HasPrefix(line, "//") && !strings.HasPrefix(line, "```") {
		return "", false
	}
	// A row may start with a spreadsheet's #N/A.
	if end := strings.IndexAny(line+" ", ",;|\t \r"); IsMissing(line[:end]) {
		return "", false
	}
	return strings.TrimLeft(line, "#%/"), true
}

// split appends the cells of the record that text starts with, trimmed and unquoted, and returns the
// text after it. A quoted cell may span lines. Empty cells at the end are left out, so a blank row
// has none, and neither has a comment.
func (d delimiter) split(cells []string, text string) (_ []string, rest string, err error) {
	line, rest := cutLine(text)
	if _, ok := cutComment(line); ok {
		return cells, rest, nil
	}
	for more := true; more; {
		var cell string
		if cell, text, more, err = d.cut(text); err != nil {
			return nil, rest, err
		}
		cells = append(cells, cell)
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells, text, nil
}

// cut returns the first cell of text, and whether the record has more.
func (d delimiter) cut(text string) (cell, rest string, more bool, err error) {
	text = text[d.padding(text):]
	var quoted string
	if strings.HasPrefix(text, `"`) || strings.HasPrefix(text, `="`) { // ="1" is how Excel is told to keep text
		if quoted, text, err = unquote(text[strings.IndexByte(text, '"')+1:]); err != nil {
			return "", "", false, err
		}
	} else if d == spaces && strings.HasPrefix(text, "# ") {
		_, rest = cutLine(text)
		return "", rest, false, nil
	}
	end := 0
	for end < len(text) && text[end] != '\n' && !d.is(text[end]) {
		end++
	}
	cell = strings.TrimSpace(quoted + text[:end])
	if escaped, ok := strings.CutPrefix(cell, "'"); ok && (looksLikeFormula(escaped) || startsLikeNumber(escaped)) {
		cell = escaped
	}
	return cell, text[min(end+1, len(text)):], end < len(text) && text[end] != '\n', nil
}

func (d delimiter) is(c byte) bool { return c == byte(d) || d == spaces && c == '\t' }

// padding returns the length of the white space that text starts with.
func (d delimiter) padding(text string) (length int) {
	for length < len(text) && (text[length] == ' ' || text[length] == '\r' || text[length] == '\t' && d != '\t') {
		length++
	}
	return length
}

// unquote reads up to the closing quote. Two quotes stand for one.
func unquote(text string) (content, rest string, err error) {
	for end := 0; ; end += 2 {
		next := strings.IndexByte(text[end:], '"')
		if next < 0 {
			return "", "", errOpenQuote
		}
		if end += next; !strings.HasPrefix(text[end+1:], `"`) {
			return strings.ReplaceAll(text[:end], `""`, `"`), text[end+1:], nil
		}
	}
}
