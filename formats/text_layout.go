package formats

import (
	"slices"
	"strings"
)

// A layout is how a text file arranges its table.
type layout struct {
	delimiter delimiter
	width     int
	header    []string // as long as width, or nil
	start     int      // the offset of the first row
	labels    []bool   // by column: the first rows hold text
	// The evidence for this layout.
	digits     int  // those that lie in numbers, in rows of the right width
	allNumbers bool // those rows hold nothing else
}

// A record is the cells of one row, or of a comment.
type record struct {
	cells     []string
	from, to  int
	numbers   int
	isComment bool
	isQuoted  bool // it starts with a quote
}

// findLayout picks the delimiter that makes numbers of the most digits, and earlier ones on a tie.
func findLayout(text string, options Options) layout {
	var best layout
	for _, d := range []delimiter{'\t', ';', '|', ',', spaces} {
		l := layoutWith(d, text, options)
		switch {
		case d == spaces && best.width > 1 && best.digits > 0 && !l.allNumbers:
			// Spaces inside labels separate nothing.
		case l.score() > best.score() || l.score() == best.score() && best.width <= 1 && l.width > best.width:
			best = l
		}
	}
	return best
}

func (l layout) score() int {
	switch {
	case len(l.header) == 1 && strings.Contains(l.header[0], ","):
		return 0 // these are columns, not one column with decimal commas
	case l.header != nil:
		return 3 * l.digits
	}
	return 2 * l.digits
}

func layoutWith(d delimiter, text string, options Options) layout {
	records := firstRecords(d, text)
	l := layout{delimiter: d, width: usualWidth(records), allNumbers: true}
	// Titles and headers come first, so the later rows tell what each column holds.
	rows := slices.DeleteFunc(slices.Clone(records), func(r record) bool { return r.isComment || len(r.cells) != l.width })
	if slices.ContainsFunc(rows, func(r record) bool { return r.numbers > 0 }) {
		rows = slices.DeleteFunc(rows, func(r record) bool { return r.numbers == 0 })
	}
	l.labels = make([]bool, l.width)
	for _, row := range rows[len(rows)/2:] {
		for i, cell := range row.cells {
			if !IsMissing(cell) && !isNumber(cell) {
				l.labels[i], l.allNumbers = true, false
			}
		}
	}
	l.findHeader(records, options)
	for _, row := range rows {
		for _, cell := range row.cells {
			if row.from >= l.start && isNumber(cell) {
				l.digits += countDigits(cell)
			}
		}
	}
	return l
}

func countDigits(cell string) (count int) {
	for i := range len(cell) {
		if cell[i]-'0' <= 9 {
			count++
		}
	}
	return count
}

// firstRecords splits the start of a file: enough rows to outnumber the lines above the table.
func firstRecords(d delimiter, text string) []record {
	const enoughRows, enoughCells, maxLines = 200, 20000, 2000
	var records []record
	rows, cells := 0, 0
	for rest := text; rest != "" && rows < enoughRows && (cells < enoughCells || rows < 4) && len(records) < maxLines; {
		r := record{from: len(text) - len(rest), isQuoted: rest[0] == '"'}
		line, afterLine := cutLine(rest)
		if line, r.isComment = cutComment(line); r.isComment {
			r.cells, _, _ = d.split(nil, line)
			rest = afterLine
		} else {
			r.cells, rest, _ = d.split(nil, rest) // the full pass reports open quotes
		}
		r.to = len(text) - len(rest)
		for _, cell := range r.cells {
			if isNumber(cell) {
				r.numbers++
			}
		}
		if cells += len(r.cells); !r.isComment && r.numbers > 0 {
			rows++
		}
		if r.isComment && len(records) > 0 && records[len(records)-1].isComment && len(records) > maxLines/2 {
			records = records[:len(records)-1] // a long preamble must not hide the table
		}
		if len(r.cells) > 0 {
			records = append(records, r)
		}
	}
	return records
}

// usualWidth returns the number of cells that holds the most numbers, or failing that the most rows.
func usualWidth(records []record) (width int) {
	weights := map[int]int{}
	for _, r := range records {
		if !r.isComment {
			weights[len(r.cells)] += 1 + len(records)*r.numbers
			if weights[len(r.cells)] >= weights[width] {
				width = len(r.cells)
			}
		}
	}
	return width
}

// findHeader sets the header and where the rows start. Nothing below a header is taken for a title,
// so a faulty first row is reported and not skipped.
func (l *layout) findHeader(records []record, options Options) {
	first := slices.IndexFunc(records, l.isRow)
	if first < 0 {
		first = len(records)
	}
	// Lines of settings above the header can look like rows.
	isHeader := func(r record) bool {
		return r.numbers == 0 && len(r.cells) == l.width && l.headerRank(r, options) == namedHeader
	}
	if named := slices.IndexFunc(records, isHeader); named > first {
		first = named + 1
	}
	header, bestRank := -1, noHeader
	for i, r := range records[:first] {
		// Of several, the last is nearest to the table. In a table of text alone, the first is.
		if rank := l.headerRank(r, options); rank > bestRank || rank > noHeader && rank == bestRank && first < len(records) {
			header, bestRank = i, rank
		}
	}
	if header < 0 {
		for first > 0 && isFaultyRow(records[first-1]) {
			first--
		}
		if first < len(records) {
			l.start = records[first].from
		}
		return
	}
	names := records[header].cells
	if l.isFromR(records[header]) {
		names = append([]string{""}, names...)
	}
	l.header, l.start, l.width = names, records[header].to, len(names)
	l.labels = append(l.labels, make([]bool, l.width)...)[:l.width]
	if below := header + 1; below < len(records) && (isRule(records[below]) || below < first && first < len(records) && isUnits(records[below])) {
		l.start = records[below].to
	}
}

// isRow reports whether a record has the full width, and numbers wherever the rows below have.
func (l *layout) isRow(r record) bool {
	if r.isComment || len(r.cells) != l.width {
		return false
	}
	if r.numbers == 0 && !slices.ContainsFunc(r.cells, func(cell string) bool { return cell != "" && IsMissing(cell) }) {
		return false
	}
	if isPandasDefault := len(r.cells) > 2 && slices.Equal(r.cells[:3], []string{"", "0", "1"}); isPandasDefault {
		return false
	}
	for i, cell := range r.cells {
		if !l.labels[i] && !IsMissing(cell) && !isNumber(cell) {
			return false
		}
	}
	return true
}

func isFaultyRow(r record) bool {
	return !r.isComment && len(r.cells) > 1 && 2*r.numbers >= len(r.cells)
}

// isRule reports whether a record is only dashes, which underline a header or stand for no unit.
func isRule(r record) bool { return strings.Trim(strings.Join(r.cells, ""), "-=") == "" }

// isUnits reports whether the record under a header is words, such as units.
func isUnits(r record) bool {
	return r.numbers == 0 && !slices.ContainsFunc(r.cells, startsLikeNumberNotUnit) &&
		slices.ContainsFunc(r.cells, func(cell string) bool { return !IsMissing(cell) })
}

func startsLikeNumberNotUnit(cell string) bool {
	return startsLikeNumber(cell) && !strings.HasPrefix(strings.TrimLeft(cell, "("), "1/")
}

// isFromR reports whether a header is one of R's, which has no name for the row names.
func (l *layout) isFromR(r record) bool { return r.isQuoted && len(r.cells) == l.width-1 }

// How well a record would serve as the header. A named one has the name of the time column.
const (
	noHeader = iota
	plainComment
	plainHeader
	namedComment
	namedHeader
)

func (l *layout) headerRank(r record, options Options) int {
	namesTime := IndexOf(r.cells, options.Time) >= 0 || IndexOf(r.cells, "time") >= 0
	fits := len(r.cells) == l.width
	if !r.isComment && (l.width > 1 || namesTime) {
		// A header is wider than the rows where the last columns are empty. A narrower one is
		// taken so that the rows are refused, unless the user has names for them.
		fits = fits || len(r.cells) > l.width && l.delimiter != spaces || namesTime && len(r.cells) > 1 && (options.Names == nil || l.isFromR(r))
	}
	switch {
	case !fits || !namesTime && r.cells[0] != "" && isFaultyRow(r):
		return noHeader
	case r.isComment && namesTime:
		return namedComment
	case r.isComment:
		return plainComment
	case namesTime:
		return namedHeader
	}
	return plainHeader
}
