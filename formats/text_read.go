package formats

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// readText reads delimited text. A column becomes Ints, Floats or Bools if all its cells allow, and
// else Strings. Missing numbers are NaN.
func readText(src Source, options Options) (*Sheet, error) {
	src, head, err := openText(src)
	if err != nil {
		return nil, err
	}
	text := asText(head)
	table := textTable{layout: findLayout(text, options), src: src, threads: options.Threads}
	if table.width == 0 {
		return nil, errors.New("it holds no table, only blank lines and comments")
	}
	pieces, err := cutPieces(src, head, countLines(text[:table.start]), options.Threads)
	if err != nil {
		return nil, err
	}
	columns, err := table.scan(pieces, options.Decimal == ",")
	if err != nil {
		return nil, err
	}
	sheet := newSheet()
	sheet.line = table.lineOfRow
	for i, values := range columns {
		name := ""
		if table.header != nil {
			name = strings.Clone(table.header[i])
		}
		isIndex := i == 0 && table.header != nil && options.Time != "column1" && len(options.Names) != table.width
		if name != "" || !isIndex && !IsEmpty(values) {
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

// IsEmpty reports whether all the values are missing.
func IsEmpty(values Values) bool {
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
		if IsMissing(cell) {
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
