package formats

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
)

// An ndarray is one NumPy array.
type ndarray struct {
	name    string
	shape   []int
	fortran bool
	single  bool
	values  Values // in the order of the file
}

func readNpy(src Source, _ Options) (sheet *Sheet, err error) {
	defer catchDamage("NumPy", &err)
	data, err := readAt(src, 0, src.Size())
	if err != nil {
		return nil, err
	}
	array, err := decodeArray(data)
	if err != nil {
		return nil, err
	}
	return arrangeArrays([]ndarray{array}, "")
}

func readNpz(src Source, options Options) (sheet *Sheet, err error) {
	defer catchDamage("NumPy", &err)
	archive, err := zip.NewReader(src, src.Size())
	if err != nil {
		return nil, damaged("NumPy", err)
	}
	var arrays []ndarray
	for _, member := range archive.File {
		name := strings.TrimSuffix(member.Name, ".npy")
		data, err := unzip(member)
		if err != nil {
			return nil, damaged("NumPy", err)
		}
		array, err := decodeArray(data)
		if err != nil {
			return nil, fmt.Errorf("array %q: %w", name, err)
		}
		array.name = name
		arrays = append(arrays, array)
	}
	return arrangeArrays(arrays, options.Time)
}

// unzip allocates as the bytes arrive, whatever size the archive declares.
func unzip(member *zip.File) ([]byte, error) {
	if member.UncompressedSize64 > 8*maxCells {
		return nil, errCut
	}
	content, err := member.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

func decodeArray(data []byte) (ndarray, error) {
	// From version 2 on, the length of the header has 32 bits, and the library allocates that much.
	if len(data) < 12 || data[6] > 1 && int64(binary.LittleEndian.Uint32(data[8:])) > int64(len(data)) {
		return ndarray{}, damaged("NumPy", errCut)
	}
	rest := bytes.NewReader(data)
	reader, err := npy.NewReader(rest)
	if err != nil {
		return ndarray{}, damaged("NumPy", err)
	}
	data = data[len(data)-rest.Len():]
	header := reader.Header.Descr
	dtype := strings.Trim(header.Type, "'")
	if strings.HasPrefix(dtype, "|O") {
		return ndarray{}, errors.New("it holds pickled Python objects, which are not safe to load; save arrays of numbers or text, each of one shape")
	}
	size, decode := elementDecoder(dtype)
	if decode == nil {
		return ndarray{}, fmt.Errorf("its type %.60s is not a plain one; save each column as an array of real numbers or text with numpy.savez", dtype)
	}
	length := float64(size) // cannot overflow
	for _, extent := range header.Shape {
		if length *= float64(extent); extent < 0 {
			return ndarray{}, damaged("NumPy", errCut)
		}
	}
	if length != float64(len(data)) {
		return ndarray{}, damaged("NumPy", errCut)
	}
	return ndarray{shape: header.Shape, fortran: header.Fortran, single: dtype[1:] == "f4", values: decode(data)}, nil
}

// elementDecoder returns the size of one element of a type such as <f8, and a decoder, which is nil for other types.
func elementDecoder(dtype string) (size int, decode func([]byte) Values) {
	size, err := strconv.Atoi(dtype[min(2, len(dtype)):])
	if err != nil || size < 1 || size > math.MaxInt32/4 {
		return 0, nil
	}
	var order binary.ByteOrder = binary.LittleEndian
	if dtype[0] == '>' {
		order = binary.BigEndian
	}
	unsigned := func(element []byte) uint64 {
		switch size {
		case 1:
			return uint64(element[0])
		case 2:
			return uint64(order.Uint16(element))
		case 4:
			return uint64(order.Uint32(element))
		}
		return order.Uint64(element)
	}
	switch dtype[1:] {
	case "f8":
		return size, decoder[Floats](size, func(e []byte) float64 { return math.Float64frombits(order.Uint64(e)) })
	case "f4":
		return size, decoder[Floats](size, func(e []byte) float64 { return float64(math.Float32frombits(order.Uint32(e))) })
	case "f2":
		return size, decoder[Floats](size, func(e []byte) float64 { return halfToFloat(order.Uint16(e)) })
	case "i1", "i2", "i4", "i8":
		return size, decoder[Ints](size, func(e []byte) int64 { return int64(unsigned(e)) << (64 - 8*size) >> (64 - 8*size) })
	case "u1", "u2", "u4", "u8":
		return size, func(data []byte) Values { return fromUnsigned(elements(data, size, unsigned)) }
	case "b1":
		return size, decoder[Bools](size, func(e []byte) bool { return e[0] != 0 })
	}
	unpad := func(text string) string { return strings.ToValidUTF8(strings.TrimRight(text, "\x00"), "\ufffd") }
	switch dtype[1] {
	case 'S':
		return size, decoder[Strings](size, func(e []byte) string { return unpad(string(e)) })
	case 'U':
		letter := func(e []byte) rune { return rune(order.Uint32(e)) }
		return 4 * size, decoder[Strings](4*size, func(e []byte) string { return unpad(string(elements(e, 4, letter))) })
	}
	return 0, nil
}

func decoder[S interface {
	~[]E
	Values
}, E any](size int, one func([]byte) E) func([]byte) Values {
	return func(data []byte) Values { return S(elements(data, size, one)) }
}

func elements[E any](data []byte, size int, one func([]byte) E) []E {
	values := make([]E, len(data)/size)
	for i := range values {
		values[i] = one(data[i*size:][:size])
	}
	return values
}

// arrangeArrays makes one table of the largest array and those that fit it. It leaves out the
// others, such as single numbers.
func arrangeArrays(arrays []ndarray, time string) (*Sheet, error) {
	if len(arrays) == 0 {
		return nil, errors.New("it holds no arrays")
	}
	largest := slices.MaxFunc(arrays, func(a, b ndarray) int { return a.values.Len() - b.values.Len() })
	if len(largest.shape) < 1 || len(largest.shape) > 3 || largest.values.Len() == 0 {
		return nil, fmt.Errorf("an array of shape %v is neither rows x columns nor times x particles x coordinates", largest.shape)
	}
	sheet := newSheet()
	times, particles := largest.shape[0], 1
	if len(largest.shape) == 3 {
		particles, sheet.Particles = largest.shape[1], largest.shape[1]
	}
	for _, a := range arrays {
		// The array's strides along times, particles and columns.
		var strides [3]int
		columns := 1
		switch rank, own := len(a.shape), a.strides(); {
		case rank == 0 || rank > 3 || a.values.Len() == 0:
			continue
		case rank == 1 && a.shape[0] == particles && sheet.Particles > 0 && (particles != times || strings.EqualFold(a.name, "id") && a.name != time):
			strides[1] = 1
		case a.shape[0] != times:
			continue
		case rank == 1:
			strides[0] = 1
		case rank == 2 && sheet.Particles == 0:
			strides[0], strides[2], columns = own[0], own[1], a.shape[1]
		case a.shape[1] != sheet.Particles:
			continue
		default:
			if copy(strides[:], own); rank == 3 {
				columns = a.shape[2]
			}
		}
		a.addColumns(sheet, [3]int{times, particles, columns}, strides)
	}
	return sheet, nil
}

func (a ndarray) strides() []int {
	strides, stride := make([]int, len(a.shape)), 1
	for i := range strides {
		if !a.fortran {
			i = len(strides) - 1 - i
		}
		strides[i], stride = stride, stride*a.shape[i]
	}
	return strides
}

func (a ndarray) addColumns(sheet *Sheet, shape, strides [3]int) {
	places := make([]int, shape[0]*shape[1])
	for column := range shape[2] {
		for row := range places {
			places[row] = row/shape[1]*strides[0] + row%shape[1]*strides[1] + column*strides[2]
		}
		name, from := a.name, origin{single: a.single}
		if name != "" && strides[2] != 0 {
			name, from.unnamed = fmt.Sprintf("%s[%d]", name, column), true
		}
		sheet.add(name, a.values.Take(places), from)
	}
}
