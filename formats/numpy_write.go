package formats

import (
	"archive/zip"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"strings"
	"time"
	"unicode/utf8"
)

// writeNpy writes one float64 matrix with a row for each row. The format has no place for names.
func writeNpy(w io.Writer, t *Table) error {
	for _, column := range t.Columns {
		switch values := column.Values.(type) {
		case Strings, Bytes:
			return fmt.Errorf("a .npy file holds only numbers, but column %q holds %s; use .npz", column.Name, values.Kind())
		case Ints:
			for _, value := range values {
				if value > 1<<53 || value < -1<<53 {
					return fmt.Errorf("a .npy file would round %d in column %q; use .npz", value, column.Name)
				}
			}
		}
	}
	header := npyHeader("<f8", fmt.Sprintf("(%d, %d)", t.Rows(), len(flatNames(t))))
	return writeLines(w, t, header, func(data []byte, row int) []byte {
		for _, column := range t.Columns {
			switch values := column.Values.(type) {
			case Floats:
				data = appendDouble(data, values[row])
			case Ints:
				data = appendDouble(data, float64(values[row]))
			case Bools:
				data = appendDouble(data, float64(bit(values[row])))
			case Vectors:
				data = appendJoined(data, values.Row(row), "", appendDouble)
			}
		}
		return data
	}, "")
}

// writeNpz writes one array for each column, under its name.
func writeNpz(w io.Writer, t *Table) error {
	archive := zip.NewWriter(w)
	for _, column := range t.Columns {
		dtype, element := npyElement(column.Values)
		if element == nil {
			return fmt.Errorf("column %q holds %s, which NumPy has no type for; use .arrow", column.Name, column.Values.Kind())
		}
		shape := fmt.Sprintf("(%d,)", t.Rows())
		if vectors, ok := column.Values.(Vectors); ok {
			shape = fmt.Sprintf("(%d, %d)", t.Rows(), vectors.Width)
		}
		// The earliest date that a zip file can hold keeps the bytes the same from run to run.
		member, err := archive.CreateHeader(&zip.FileHeader{Name: column.Name + ".npy", Modified: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)})
		if err != nil {
			return err
		}
		if err := writeLines(member, t, npyHeader(dtype, shape), element, ""); err != nil {
			return err
		}
	}
	return archive.Close()
}

func npyElement(values Values) (dtype string, element func(data []byte, row int) []byte) {
	switch values := values.(type) {
	case Floats:
		return "<f8", func(data []byte, row int) []byte { return appendDouble(data, values[row]) }
	case Vectors:
		return "<f8", func(data []byte, row int) []byte { return appendJoined(data, values.Row(row), "", appendDouble) }
	case Ints:
		return "<i8", func(data []byte, row int) []byte { return binary.LittleEndian.AppendUint64(data, uint64(values[row])) }
	case Bools:
		return "|b1", func(data []byte, row int) []byte { return append(data, bit(values[row])) }
	case Strings:
		letters := 1
		for _, value := range values {
			letters = max(letters, utf8.RuneCountInString(value))
		}
		return fmt.Sprintf("<U%d", letters), func(data []byte, row int) []byte {
			end := len(data) + 4*letters
			for _, letter := range values[row] {
				data = binary.LittleEndian.AppendUint32(data, uint32(letter))
			}
			return append(data, make([]byte, end-len(data))...)
		}
	}
	return "", nil
}

// npyHeader returns the start of a version 1 file, padded to a multiple of 64 bytes. The library's
// writer takes only whole arrays in memory.
func npyHeader(dtype, shape string) []byte {
	const magic = "\x93NUMPY\x01\x00"
	description := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': %s, }", dtype, shape)
	description += strings.Repeat(" ", 63-(len(magic)+2+len(description))%64) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(magic), uint16(len(description))), description...)
}

func appendDouble(data []byte, value float64) []byte {
	return binary.LittleEndian.AppendUint64(data, math.Float64bits(value))
}

func bit(value bool) byte {
	if value {
		return 1
	}
	return 0
}
