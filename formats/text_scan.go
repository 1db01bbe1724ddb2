package formats

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"
	"unsafe"
)

// A textTable reads the rows of a text file in parallel pieces, and never holds the whole file.
type textTable struct {
	layout
	src     Source
	threads int
	// Each column is read either as numbers or as cells.
	numbers []Floats
	cells   []Strings
	anchors []anchor
}

// An anchor gives the line of a row. Those after it follow line by line, up to the next anchor.
type anchor struct{ row, line int }

// A part is what one piece held. Its rows go to the places from firstRow on, one for each line at most.
type part struct {
	firstRow, rows int
	anchors        []anchor
	fractional     []bool // by column: some number is not written as an integer
	notNumbers     []bool // by column: some cell is not a plain number
}

// scan returns each column as Ints or Floats if all its cells are plain numbers, and else as Strings.
func (t *textTable) scan(pieces []piece, allAsCells bool) ([]Values, error) {
	asCells := slices.Clone(t.labels)
	for {
		if allAsCells {
			asCells = slices.Repeat([]bool{true}, t.width)
		}
		parts, err := t.scanPieces(pieces, asCells)
		if errors.Is(err, errOpenQuote) && len(pieces) > 1 { // a piece may end inside a quoted cell
			pieces = []piece{merge(pieces)}
			continue
		}
		if err != nil {
			return nil, err
		}
		again := false
		for _, p := range parts {
			for i, failed := range p.notNumbers {
				asCells[i], again = asCells[i] || failed, again || failed
			}
		}
		// Where some number has a comma, a point elsewhere may mean thousands.
		if !again && slices.Contains(asCells, false) && slices.ContainsFunc(t.cells, hasCommaNumber) {
			again, allAsCells = true, true
		}
		if !again {
			return t.gather(parts), nil
		}
	}
}

func merge(pieces []piece) piece {
	if len(pieces) == 0 {
		return piece{}
	}
	first, last := pieces[0], pieces[len(pieces)-1]
	return piece{first.from, last.to, first.firstLine, last.firstLine + last.lines - first.firstLine}
}

func hasCommaNumber(cells Strings) bool {
	return slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, ",") && isNumber(cell) })
}

func (t *textTable) scanPieces(pieces []piece, asCells []bool) ([]part, error) {
	whole := merge(pieces)
	// A cell takes at least its delimiter, so only a file of mostly blank or short lines has many more cells than bytes.
	if int64(whole.lines*t.width) > 16*t.src.Size()+1<<20 {
		return nil, fmt.Errorf("most of its lines lack most of its %d columns", t.width)
	}
	t.numbers, t.cells = make([]Floats, t.width), make([]Strings, t.width)
	for i := range t.width {
		if asCells[i] {
			t.cells[i] = make(Strings, whole.lines)
		} else {
			t.numbers[i] = make(Floats, whole.lines)
		}
	}
	parts := make([]part, len(pieces))
	keepsText := slices.Contains(asCells, true)
	return parts, inParallel(len(pieces), t.threads, func(i int, buffer *[]byte) error {
		text, err := pieces[i].read(t.src, *buffer)
		if err != nil {
			return err
		}
		if !keepsText { // else the cells point into it
			*buffer = text
		}
		parts[i].firstRow = pieces[i].firstLine - whole.firstLine
		return t.scanPiece(asText(text), pieces[i], &parts[i])
	})
}

func (t *textTable) scanPiece(text string, from piece, p *part) error {
	if countLines(text) != from.lines {
		return errors.New("it changed while it was being read")
	}
	p.fractional, p.notNumbers = make([]bool, t.width), make([]bool, t.width)
	var cells []string
	rows, line := 0, from.firstLine+1
	p.anchors = []anchor{{0, line}}
	for text != "" {
		if rest, ok := t.scanPlainRow(text, p.firstRow+rows, p.fractional); ok {
			text, rows, line = rest, rows+1, line+1
			continue
		}
		var rest string
		var err error
		if cells, rest, err = t.nextRow(cells[:0], text); err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
		if len(cells) > 0 {
			t.store(cells, p.firstRow+rows, p)
			rows++
		}
		lines := countLines(text[:len(text)-len(rest)])
		if text, line = rest, line+lines; len(cells) == 0 || lines > 1 {
			p.anchors = append(p.anchors, anchor{rows, line})
		}
	}
	p.rows = rows
	return nil
}

// scanPlainRow is a short cut for a line that has a cell for each column, and plain numbers, at least one, where they belong.
func (t *textTable) scanPlainRow(text string, row int, fractional []bool) (rest string, ok bool) {
	hasNumber := false
	for i, column := range t.numbers {
		last, ending := i == len(t.numbers)-1, byte(t.delimiter)
		if last {
			ending = '\n'
		}
		if column == nil {
			if text, ok = t.scanLabel(text, &t.cells[i][row], last); !ok {
				return "", false
			}
			continue
		}
		value, end, whole := scanPlain(text)
		if end == 0 || end >= len(text) || text[end] != ending {
			if value, end, whole = t.scanPadded(text, last); end == 0 {
				return "", false
			}
		}
		if !whole && !fractional[i] {
			fractional[i] = true
		}
		column[row], text, hasNumber = value, text[end+1:], true
	}
	return text, hasNumber
}

// scanPadded is scanPlain for a number among white space. The end is the place of the delimiter or the newline after it.
func (t *textTable) scanPadded(text string, last bool) (value float64, end int, whole bool) {
	start := t.delimiter.padding(text)
	value, length, whole := scanPlain(text[start:])
	if end = start + length; last {
		end += t.delimiter.padding(text[end:])
	}
	if length == 0 || end == len(text) || last && text[end] != '\n' || !last && !t.delimiter.is(text[end]) {
		return 0, 0, false
	}
	return value, end, whole
}

// scanLabel leaves comments, and cells that span lines, to the long way.
func (t *textTable) scanLabel(text string, cell *string, last bool) (rest string, ok bool) {
	label, rest, more, err := t.delimiter.cut(text)
	if err != nil || more == last || label == "" || strings.IndexByte("#%/`", label[0]) >= 0 || countLines(text[:len(text)-len(rest)]) > 1 {
		return "", false
	}
	*cell = label
	return rest, true
}

// nextRow splits a record. It has no cells if it is blank, a comment, or the header again.
func (t *textTable) nextRow(cells []string, text string) (_ []string, rest string, err error) {
	cells, rest, err = t.delimiter.split(cells, text)
	switch {
	case err != nil || len(cells) == 0 || slices.Equal(cells, t.header):
		return cells[:0], rest, err
	case len(cells) > t.width || len(cells) < t.width && t.delimiter == spaces:
		// Between spaces, nothing shows which cell a short row lacks.
		return nil, "", fmt.Errorf("it has %d cells, but the table has %d columns; mend the line, or start it with #", len(cells), t.width)
	}
	return cells, rest, nil
}

func (t *textTable) store(cells []string, row int, p *part) {
	for i := range t.width {
		cell := ""
		if i < len(cells) {
			cell = cells[i]
		}
		if t.numbers[i] == nil {
			t.cells[i][row] = cell
			continue
		}
		value, length, whole := scanPlain(cell)
		if length == 0 || length < len(cell) {
			var ok bool
			value, ok = decimalPoint.parse(cell)
			whole = false
			isLongInteger := ok && strings.Trim(cell, "-0123456789") == ""
			if IsMissing(cell) {
				value = math.NaN()
			} else if !ok || isLongInteger || strings.Contains(cell, ",") {
				p.notNumbers[i] = true
			}
		}
		t.numbers[i][row], p.fractional[i] = value, p.fractional[i] || !whole
	}
}

func (t *textTable) gather(parts []part) []Values {
	columns := make([]Values, t.width)
	for i := range columns {
		switch {
		case t.numbers[i] == nil:
			columns[i] = closeGaps(t.cells[i], parts)
		case len(parts) == 0 || slices.ContainsFunc(parts, func(p part) bool { return p.fractional[i] }):
			columns[i] = closeGaps(t.numbers[i], parts)
		default:
			columns[i] = intoInts(closeGaps(t.numbers[i], parts))
		}
	}
	rows := 0
	for _, p := range parts {
		for _, a := range p.anchors {
			t.anchors = append(t.anchors, anchor{rows + a.row, a.line})
		}
		rows += p.rows
	}
	t.numbers, t.cells = nil, nil
	return columns
}

// intoInts converts whole numbers in their own memory.
func intoInts(numbers Floats) Ints {
	whole := unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(numbers))), len(numbers))
	for i, number := range numbers {
		whole[i] = int64(number)
	}
	return whole
}

// closeGaps removes the places of the lines that were not rows.
func closeGaps[S ~[]E, E any](column S, parts []part) S {
	rows := 0
	for _, p := range parts {
		if rows != p.firstRow {
			copy(column[rows:], column[p.firstRow:][:p.rows])
		}
		rows += p.rows
	}
	return column[:rows]
}

func (t *textTable) lineOfRow(row int) int {
	last := t.anchors[sort.Search(len(t.anchors), func(i int) bool { return t.anchors[i].row > row })-1]
	return last.line + row - last.row
}
