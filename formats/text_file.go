package formats

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// headBytes is how much of a text file its layout is told from. It holds a few rows of the widest tables.
const headBytes = 4 << 20

// openText returns the file without a byte order mark and with lines that end in LF or CRLF, and its first lines.
func openText(src Source) (_ Source, head []byte, err error) {
	if head, err = readAt(src, 0, min(src.Size(), headBytes)); err != nil {
		return nil, nil, err
	}
	start := head[:min(len(head), 1<<16)]
	isUTF16 := bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff"))
	switch mark := int64(len("\ufeff")); {
	case bytes.HasPrefix(head, []byte("\ufeff")):
		return openText(io.NewSectionReader(src, mark, src.Size()-mark))
	case isUTF16:
		data, err := io.ReadAll(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Reader(io.NewSectionReader(src, 0, src.Size())))
		if err != nil {
			return nil, nil, err
		}
		return openText(bytes.NewReader(data))
	case bytes.IndexByte(start, 0) >= 0:
		return nil, nil, errors.New("it is not plain text; save it as CSV in UTF-8, or as .arrow, .parquet, .npy or .npz")
	case bytes.IndexByte(start, '\r') >= 0 && bytes.IndexByte(bytes.TrimRight(start, "\n"), '\n') < 0:
		data, err := readAt(src, 0, src.Size())
		if err != nil {
			return nil, nil, err
		}
		return openText(bytes.NewReader(bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))))
	}
	if int64(len(head)) < src.Size() {
		if head = head[:bytes.LastIndexByte(head, '\n')+1]; len(head) == 0 {
			return nil, nil, errors.New("its first line passes the limit of 4 MiB; save so wide a table as .arrow or .npy")
		}
	}
	return src, head, nil
}

// asText returns lines as UTF-8, which may share their memory. Excel saves CSV as Windows-1252.
func asText(lines []byte) string {
	if !utf8.Valid(lines) {
		lines, _ = charmap.Windows1252.NewDecoder().Bytes(lines) // every byte decodes
	}
	return view(lines)
}

// view returns text that is valid until data changes.
func view(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

// A piece is some whole lines of a text file.
type piece struct {
	from, to  int64
	firstLine int // from 0, among all the lines of the file
	lines     int
}

func (p piece) read(src Source, buffer []byte) ([]byte, error) {
	buffer = slices.Grow(buffer[:0], int(p.to-p.from))[:p.to-p.from]
	_, err := io.ReadFull(io.NewSectionReader(src, p.from, p.to-p.from), buffer)
	return buffer, err
}

// cutPieces divides a file, after the lines that it skips, into pieces that fit a processor's cache.
func cutPieces(src Source, head []byte, skipped, threads int) ([]piece, error) {
	const blockBytes = 1 << 19
	next := piece{firstLine: skipped}
	for line := range bytes.Lines(head) {
		if skipped--; skipped < 0 {
			break
		}
		next.from += int64(len(line))
	}
	// A block starts anywhere, and is cut back to the end of its last line.
	blocks := make([]piece, (src.Size()-next.from+blockBytes-1)/blockBytes)
	err := inParallel(len(blocks), threads, func(i int, buffer *[]byte) (err error) {
		block := &blocks[i]
		block.from = next.from + int64(i)*blockBytes
		block.to = min(block.from+blockBytes, src.Size())
		if *buffer, err = block.read(src, *buffer); err != nil {
			return err
		}
		text := *buffer
		if block.to < src.Size() {
			text = text[:bytes.LastIndexByte(text, '\n')+1]
		}
		block.to, block.lines = block.from+int64(len(text)), countLines(view(text))
		return nil
	})
	var pieces []piece
	for _, block := range blocks {
		if block.lines > 0 {
			next.to, next.lines = block.to, block.lines
			pieces, next = append(pieces, next), piece{from: next.to, firstLine: next.firstLine + next.lines}
		}
	}
	return pieces, err
}

// countLines counts a last line without an end too.
func countLines(text string) int {
	if text == "" {
		return 0
	}
	return 1 + strings.Count(text[:len(text)-1], "\n")
}
