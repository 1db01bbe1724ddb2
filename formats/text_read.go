package formats

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readText reads delimited text. A column becomes Ints, Floats or Bools if all its cells allow, and
// else Strings. Missing numbers are NaN.
func readText(src Source, options Options) (*Sheet, error) {
	text, err := decodeText(src)
	if err != nil {
		return nil, err
	}
	table := textTable{text: text, layout: findLayout(text, options), threads: options.Threads}
	if table.width == 0 {
		return nil, errors.New("it holds no table, only blank lines and comments")
	}
	columns, err := table.scan(options.Decimal == ",")
	if err != nil {
		return nil, err
	}
	sheet := newSheet()
	sheet.line = table.lineOfRow
	for i, values := range columns {
		name := ""
		if table.header != nil {
			name = table.header[i]
		}
		isIndex := i == 0 && table.header != nil && options.Time != "column1" && len(options.Names) != table.width
		if name != "" || !isIndex && !isEmpty(values) {
			sheet.add(name, values, origin{position: i + 1})
		}
	}
	if sheet.style, err = sheet.findStyle(table.delimiter, options.Decimal); err != nil {
		return nil, err
	}
	for i, column := range sheet.Columns {
		if cells, ok := column.Values.(Strings); ok {
			sheet.Columns[i].Values = interpret(cells, sheet.style)
		}
	}
	return sheet, nil
}

// decodeText returns the file as UTF-8 with lines that end in LF or CRLF.
func decodeText(src Source) (string, error) {
	data, err := readAt(src, 0, src.Size())
	if err == nil && !utf8.Valid(data) { // Excel saves UTF-16 with a mark, or else Windows-1252
		data, _, err = transform.Bytes(unicode.BOMOverride(charmap.Windows1252.NewDecoder()), data)
	}
	if err != nil {
		return "", err
	}
	// Nothing else holds data, and a copy would double the memory.
	text := strings.TrimPrefix(unsafe.String(unsafe.SliceData(data), len(data)), "\ufeff")
	head := text[:min(len(text), 1<<16)]
	if strings.Contains(head, "\x00") {
		return "", errors.New("it is not plain text; save it as CSV in UTF-8, or as .arrow, .parquet, .npy or .npz")
	}
	if !strings.Contains(strings.TrimRight(head, "\n"), "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	return strings.TrimSuffix(text, "\x1a"), nil
}

func isEmpty(values Values) bool {
	switch values := values.(type) {
	case Floats:
		return !slices.ContainsFunc(values, func(value float64) bool { return !math.IsNaN(value) })
	case Strings:
		return !slices.ContainsFunc(values, func(cell string) bool { return cell != "" })
	}
	return false
}

// findStyle tells the decimal mark from the cells that only one mark can explain. It never guesses
// whether 1,234 is more than a thousand.
func (s *Sheet) findStyle(d delimiter, given string) (numberStyle, error) {
	if given != "" {
		return map[string]numberStyle{".": decimalPoint, ",": decimalComma}[given], nil
	}
	var points, commas int
	var doubt error
	for i, column := range s.Columns {
		cells, ok := column.Values.(Strings)
		if !ok || !slices.ContainsFunc(cells, startsLikeNumber) {
			continue
		}
		for row, cell := range cells {
			asPoint, point := decimalPoint.parse(cell)
			asComma, comma := decimalComma.parse(cell)
			switch {
			case point && !comma:
				points++
			case comma && !point:
				commas++
			case asPoint != asComma && doubt == nil && strings.Contains(cell, ","):
				doubt = fmt.Errorf(`line %d, column %d: %q is either %v or %v; set decimal to "." or ","`,
					s.line(row), s.origins[i].position, cell, asPoint, asComma)
			}
		}
	}
	switch {
	case points > 0 && points >= commas:
		return decimalPoint, nil
	case commas > 0 || doubt != nil && d == ';':
		return decimalComma, nil
	}
	return decimalPoint, doubt
}

// interpret gives cells the narrowest type that holds them all.
func interpret(cells Strings, style numberStyle) Values {
	if whole, ok := parseAll(cells, func(cell string) (int64, bool) {
		value, err := strconv.ParseInt(cell, 10, 64)
		return value, err == nil
	}); ok {
		return Ints(whole)
	}
	if numbers, ok := parseAll(cells, func(cell string) (float64, bool) {
		if isMissing(cell) {
			return math.NaN(), true
		}
		return style.parse(cell)
	}); ok {
		return Floats(numbers)
	}
	if truths, ok := parseAll(cells, func(cell string) (bool, bool) {
		return strings.EqualFold(cell, "true"), strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false")
	}); ok {
		return Bools(truths)
	}
	return cells
}

func parseAll[E any](cells Strings, parse func(string) (E, bool)) ([]E, bool) {
	var values []E
	for _, cell := range cells {
		value, ok := parse(cell)
		if !ok {
			return nil, false
		}
		values = append(slices.Grow(values, len(cells)-len(values)), value)
	}
	return values, true
}
