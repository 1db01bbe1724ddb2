package formats

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// appendFloat writes the shortest text that reads back as the same number. It always has a point
// or an exponent, or a reader that guesses types from the first rows would take t = 0 for an integer.
func appendFloat(text []byte, value float64) []byte {
	size := math.Abs(value)
	switch {
	case math.IsInf(value, 1):
		return append(text, "inf"...)
	case math.IsInf(value, -1):
		return append(text, "-inf"...)
	case size == 0 || size < 1e16 && size == math.Trunc(size):
		return strconv.AppendFloat(text, value, 'f', 1, 64)
	case size >= 1e-4 && size < 1e16:
		return strconv.AppendFloat(text, value, 'f', -1, 64)
	}
	return strconv.AppendFloat(text, value, 'e', -1, 64)
}

// A cellStyle is how one text format spells values.
type cellStyle struct {
	number func([]byte, float64) []byte
	text   func([]byte, string) []byte
	binary func([]byte, []byte) []byte
	list   func([]byte, []float64) []byte
}

func (s cellStyle) append(text []byte, values Values, row int) []byte {
	switch values := values.(type) {
	case Floats:
		return s.number(text, values[row])
	case Ints:
		return strconv.AppendInt(text, values[row], 10)
	case Bools:
		return strconv.AppendBool(text, values[row])
	case Strings:
		return s.text(text, values[row])
	case Bytes:
		return s.binary(text, values[row])
	case Vectors:
		return s.list(text, values.Row(row))
	}
	return text
}

func appendJoined[E any](text []byte, values []E, separator string, appendOne func([]byte, E) []byte) []byte {
	for i, value := range values {
		if i > 0 {
			text = append(text, separator...)
		}
		text = appendOne(text, value)
	}
	return text
}

// writeLines writes head, then each row as line appends it, then tail.
func writeLines(w io.Writer, t *Table, head []byte, line func(text []byte, row int) []byte, tail string) error {
	out := bufio.NewWriterSize(w, 1<<16)
	_, err := out.Write(head)
	for row := 0; row < t.Rows() && err == nil; row++ {
		_, err = out.Write(line(out.AvailableBuffer(), row))
	}
	_, _ = out.WriteString(tail) // Flush reports the first error
	return out.Flush()
}

// WriteCSV writes comma-separated text with a header. A list becomes the columns NAME[0], NAME[1] and
// so on, and binary data become base64. Text that a spreadsheet would run gets a leading apostrophe.
func WriteCSV(w io.Writer, t *Table) error {
	style := cellStyle{
		number: appendFloat,
		text:   appendCSVText,
		binary: func(text, data []byte) []byte { return appendCSVText(text, base64.StdEncoding.EncodeToString(data)) },
		list:   func(text []byte, list []float64) []byte { return appendJoined(text, list, ",", appendFloat) },
	}
	head := append(appendJoined(nil, flatNames(t), ",", appendCSVText), '\n')
	return writeLines(w, t, head, func(text []byte, row int) []byte {
		cell := func(text []byte, column Column) []byte { return style.append(text, column.Values, row) }
		return append(appendJoined(text, t.Columns, ",", cell), '\n')
	}, "")
}

// flatNames returns the column names, with one for each place of a list.
func flatNames(t *Table) []string {
	var names []string
	for _, column := range t.Columns {
		vectors, ok := column.Values.(Vectors)
		if !ok {
			names = append(names, column.Name)
		}
		for i := range vectors.Width {
			names = append(names, fmt.Sprintf("%s[%d]", column.Name, i))
		}
	}
	return names
}

func appendCSVText(text []byte, value string) []byte {
	if looksLikeFormula(value) {
		value = "'" + value
	}
	// A spreadsheet may also split at semicolons and tabs, which would start a new cell.
	if value != "" && !strings.ContainsAny(value, ",;\t\"\r\n#%") && value == strings.TrimSpace(value) {
		return append(text, value...)
	}
	return append(text, `"`+strings.ReplaceAll(value, `"`, `""`)+`"`...)
}

func looksLikeFormula(value string) bool {
	if strings.IndexAny(strings.TrimLeft(value, " \n"), "=+-@\t\r") != 0 {
		return false
	}
	number, err := strconv.ParseFloat(value, 64)
	return err != nil || math.IsInf(number, 0)
}

// WriteJSON writes an array with one object for each row. NaN becomes null, infinity becomes 1e999,
// and binary data become base64.
func WriteJSON(w io.Writer, t *Table) error {
	style := cellStyle{
		number: appendJSONNumber,
		text:   appendJSONText,
		binary: func(text, data []byte) []byte { return appendJSONText(text, base64.StdEncoding.EncodeToString(data)) },
		list: func(text []byte, list []float64) []byte {
			return append(appendJoined(append(text, '['), list, ",", appendJSONNumber), ']')
		},
	}
	keys := make([][]byte, len(t.Columns))
	for i, column := range t.Columns {
		keys[i] = append(appendJSONText(nil, column.Name), ':')
	}
	return writeLines(w, t, []byte("["), func(text []byte, row int) []byte {
		if row > 0 {
			text = append(text, ',')
		}
		text = append(text, "\n{"...)
		for i, column := range t.Columns {
			if i > 0 {
				text = append(text, ',')
			}
			text = style.append(append(text, keys[i]...), column.Values, row)
		}
		return append(text, '}')
	}, "\n]\n")
}

func appendJSONNumber(text []byte, value float64) []byte {
	switch {
	case math.IsNaN(value):
		return append(text, "null"...)
	case math.IsInf(value, 1):
		return append(text, "1e999"...)
	case math.IsInf(value, -1):
		return append(text, "-1e999"...)
	}
	return appendFloat(text, value)
}

func appendJSONText(text []byte, value string) []byte {
	quoted, _ := json.Marshal(value) // a string always encodes
	return append(text, quoted...)
}

// WriteText writes aligned columns for a terminal. Long lists and binary data are abridged, and text
// with control characters is quoted.
func WriteText(w io.Writer, t *Table) error {
	style := cellStyle{
		number: appendFloat,
		text:   appendPrintable,
		binary: func(text, data []byte) []byte { return fmt.Appendf(text, "(%d bytes)", len(data)) },
		list:   appendAbridged,
	}
	const header = -1
	var scratch []byte
	cell := func(column Column, row int) []byte {
		if row == header {
			scratch = appendPrintable(scratch[:0], column.Name)
		} else {
			scratch = style.append(scratch[:0], column.Values, row)
		}
		return scratch
	}
	widths := make([]int, len(t.Columns))
	for i, column := range t.Columns {
		for row := header; row < t.Rows(); row++ {
			widths[i] = max(widths[i], utf8.RuneCount(cell(column, row)))
		}
	}
	line := func(text []byte, row int) []byte {
		for i, column := range t.Columns {
			value := cell(column, row)
			text = append(text, value...)
			for range widths[i] - utf8.RuneCount(value) + 2 {
				text = append(text, ' ')
			}
		}
		return append(bytes.TrimRight(text, " "), '\n')
	}
	return writeLines(w, t, line(nil, header), line, "")
}

func appendPrintable(text []byte, value string) []byte {
	if !utf8.ValidString(value) || strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return strconv.AppendQuoteToGraphic(text, value)
	}
	return append(text, value...)
}

func appendAbridged(text []byte, list []float64) []byte {
	const shown = 3
	text = appendJoined(append(text, '['), list[:min(len(list), shown)], ", ", appendFloat)
	if len(list) > shown {
		text = fmt.Appendf(text, ", and %d more", len(list)-shown)
	}
	return append(text, ']')
}
