package formats

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// A textTable reads the rows of a text file in parallel pieces.
type textTable struct {
	layout
	text    string
	threads int
	// Each column is read either as numbers or as cells.
	numbers []Floats
	cells   []Strings
}

// A piece is some whole lines. Its rows go to the places from firstRow on, one for each line at most.
type piece struct {
	from, to       int
	firstRow, rows int
	fractional     []bool // by column: some number is not written as an integer
	notNumbers     []bool // by column: some cell is not a plain number
	err            error
}

// scan returns each column as Ints or Floats if all its cells are plain numbers, and else as Strings.
func (t *textTable) scan(allAsCells bool) ([]Values, error) {
	asCells, pieceBytes := slices.Clone(t.labels), 1<<20
	for {
		if allAsCells {
			asCells = slices.Repeat([]bool{true}, t.width)
		}
		pieces, err := t.scanPieces(asCells, pieceBytes)
		if errors.Is(err, errOpenQuote) && len(pieces) > 1 { // a piece may end inside a quoted cell
			pieceBytes = len(t.text)
			continue
		}
		if err != nil {
			return nil, err
		}
		again := false
		for _, p := range pieces {
			for i, failed := range p.notNumbers {
				asCells[i], again = asCells[i] || failed, again || failed
			}
		}
		// Where some number has a comma, a point elsewhere may mean thousands.
		if !again && slices.Contains(asCells, false) && slices.ContainsFunc(t.cells, hasCommaNumber) {
			again, allAsCells = true, true
		}
		if !again {
			return t.gather(pieces), nil
		}
	}
}

func hasCommaNumber(cells Strings) bool {
	return slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, ",") && isNumber(cell) })
}

func (t *textTable) scanPieces(asCells []bool, pieceBytes int) ([]piece, error) {
	var pieces []piece
	lines := 0
	for from := t.start; from < len(t.text); {
		_, rest := cutLine(t.text[min(from+pieceBytes, len(t.text)):])
		p := piece{from: from, to: len(t.text) - len(rest), firstRow: lines}
		lines += 1 + strings.Count(t.text[p.from:p.to-1], "\n")
		pieces, from = append(pieces, p), p.to
	}
	// A cell takes at least its delimiter, so only a file of mostly blank or short lines has many more cells than bytes.
	if lines*t.width > 16*len(t.text)+1<<20 {
		return nil, fmt.Errorf("most of its lines lack most of its %d columns", t.width)
	}
	t.numbers, t.cells = make([]Floats, t.width), make([]Strings, t.width)
	for i := range t.width {
		if asCells[i] {
			t.cells[i] = make(Strings, lines)
		} else {
			t.numbers[i] = make(Floats, lines)
		}
	}
	var group errgroup.Group
	group.SetLimit(t.threads)
	for i := range pieces {
		group.Go(func() error {
			pieces[i].err = t.scanPiece(&pieces[i])
			return nil
		})
	}
	_ = group.Wait() // the first error in the file counts, not the first in time
	for _, p := range pieces {
		if p.err != nil {
			return pieces, p.err
		}
	}
	return pieces, nil
}

func (t *textTable) scanPiece(p *piece) error {
	p.fractional, p.notNumbers = make([]bool, t.width), make([]bool, t.width)
	var cells []string
	row := p.firstRow
	for text := t.text[p.from:p.to]; text != ""; {
		if rest, ok := t.scanPlainRow(text, row, p.fractional); ok {
			text, row = rest, row+1
			continue
		}
		offset := p.to - len(text)
		var err error
		if cells, text, err = t.nextRow(cells[:0], text); err != nil {
			return fmt.Errorf("line %d: %w", t.lineAt(offset), err)
		}
		if len(cells) > 0 {
			t.store(cells, row, p)
			row++
		}
	}
	p.rows = row - p.firstRow
	return nil
}

// scanPlainRow is a short cut for a line that is just one plain number for each column.
func (t *textTable) scanPlainRow(text string, row int, fractional []bool) (rest string, ok bool) {
	for i, column := range t.numbers {
		if column == nil {
			return "", false
		}
		text = text[t.delimiter.padding(text):]
		value, end, whole := scanPlain(text)
		last := i == len(t.numbers)-1
		if last && end > 0 {
			end += t.delimiter.padding(text[end:])
		}
		if end == 0 || end == len(text) || last && text[end] != '\n' || !last && !t.delimiter.is(text[end]) {
			return "", false
		}
		if !whole && !fractional[i] {
			fractional[i] = true
		}
		column[row], text = value, text[end+1:]
	}
	return text, true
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

func (t *textTable) store(cells []string, row int, p *piece) {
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
			if isMissing(cell) {
				value = math.NaN()
			} else if !ok || isLongInteger || strings.Contains(cell, ",") {
				p.notNumbers[i] = true
			}
		}
		t.numbers[i][row], p.fractional[i] = value, p.fractional[i] || !whole
	}
}

func (t *textTable) gather(pieces []piece) []Values {
	columns := make([]Values, t.width)
	for i := range columns {
		switch {
		case t.numbers[i] == nil:
			columns[i] = closeGaps(t.cells[i], pieces)
		case len(pieces) == 0 || slices.ContainsFunc(pieces, func(p piece) bool { return p.fractional[i] }):
			columns[i] = closeGaps(t.numbers[i], pieces)
		default:
			columns[i] = Ints(convert[int64](closeGaps(t.numbers[i], pieces)))
		}
	}
	t.numbers, t.cells = nil, nil
	return columns
}

// closeGaps removes the places of the lines that were not rows.
func closeGaps[S ~[]E, E any](column S, pieces []piece) S {
	rows := 0
	for _, p := range pieces {
		if rows != p.firstRow {
			copy(column[rows:], column[p.firstRow:][:p.rows])
		}
		rows += p.rows
	}
	return column[:rows]
}

func (t *textTable) lineAt(offset int) int { return 1 + strings.Count(t.text[:offset], "\n") }

// lineOfRow reads the file again, since only a message needs to know.
func (t *textTable) lineOfRow(row int) int {
	var cells []string
	for text := t.text[t.start:]; text != ""; {
		offset := len(t.text) - len(text)
		if cells, text, _ = t.nextRow(cells[:0], text); len(cells) > 0 {
			if row--; row < 0 {
				return t.lineAt(offset)
			}
		}
	}
	return t.lineAt(len(t.text))
}
