package formats

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// A pageReader decodes the pages of one column in one row group with the library's codecs and encodings. It walks the
// pages itself, because the library allocates whatever a length in a page asks for.
type pageReader struct {
	leaf       *parquet.Column
	logical    format.LogicalTypeValue
	column     columnBuilder
	repetition []byte // of all pages so far
	chunk      *format.ColumnMetaData
	dictionary Values
	*pageBuffers
}

// pageBuffers are used again by each page. Garbage of a table's size would cost more in page faults than decoding does.
type pageBuffers struct {
	stored, expanded, definition []byte
	decoded, entries             encoding.Values // of a data page, and of the dictionary
	indices                      []int32
	floats                       Floats
	ints                         Ints
}

func (r *pageReader) readChunk(src Source) error {
	chunk := r.chunk
	start := chunk.DataPageOffset
	if chunk.DictionaryPageOffset > 0 && chunk.DictionaryPageOffset < start {
		start = chunk.DictionaryPageOffset
	}
	if !within(start, chunk.TotalCompressedSize, src.Size()) {
		return errCut
	}
	r.stored = slices.Grow(r.stored[:0], int(chunk.TotalCompressedSize))[:chunk.TotalCompressedSize]
	if n, err := src.ReadAt(r.stored, start); n < len(r.stored) {
		return err
	}
	for data, left := r.stored, chunk.NumValues; left > 0; {
		var header format.PageHeader
		length, err := decodeThrift(data, &header)
		if err != nil {
			return err
		}
		count := max(header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues)
		if !within(int64(length), int64(header.CompressedPageSize), int64(len(data))) || !within(0, int64(count), left) ||
			!within(0, int64(header.UncompressedPageSize), chunk.TotalUncompressedSize) {
			return errCut
		}
		page := slices.Clip(data[length:][:header.CompressedPageSize])
		if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(page) {
			return errors.New("a page fails its checksum")
		}
		if err := r.readPage(&header, page, int(count)); err != nil {
			return err
		}
		data, left = data[length+len(page):], left-int64(count)
	}
	return nil
}

func (r *pageReader) readPage(header *format.PageHeader, page []byte, count int) (err error) {
	size := int(header.UncompressedPageSize)
	switch header.Type {
	case format.DictionaryPage:
		if page, err = r.expand(page, size); err == nil {
			r.dictionary, err = r.decode(&r.entries, page, format.Plain, int(header.DictionaryPageHeader.V.NumValues))
		}
		return err
	case format.DataPage:
		if page, err = r.expand(page, size); err != nil {
			return err
		}
		var repetition, definition []byte
		if r.leaf.MaxRepetitionLevel() > 0 {
			repetition, page = cutPrefixed(page)
		}
		if r.leaf.MaxDefinitionLevel() > 0 {
			definition, page = cutPrefixed(page)
		}
		return r.addPage(repetition, definition, page, header.DataPageHeader.V.Encoding, count)
	case format.DataPageV2:
		v2 := header.DataPageHeaderV2.V
		repetition, page := page[:v2.RepetitionLevelsByteLength], page[v2.RepetitionLevelsByteLength:]
		definition, page := page[:v2.DefinitionLevelsByteLength], page[v2.DefinitionLevelsByteLength:]
		if !v2.IsCompressed.Valid || v2.IsCompressed.V {
			if page, err = r.expand(page, size-len(repetition)-len(definition)); err != nil {
				return err
			}
		}
		return r.addPage(repetition, definition, page, v2.Encoding, count)
	}
	return nil
}

func cutPrefixed(data []byte) (part, rest []byte) {
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:]
}

func (r *pageReader) expand(page []byte, size int) (_ []byte, err error) {
	if r.chunk.Codec == format.Uncompressed || size == 0 {
		return page[:size], nil
	}
	declared := uint64(size)
	var frame zstd.Header
	if r.chunk.Codec == format.Snappy {
		declared, _ = binary.Uvarint(page)
	} else if r.chunk.Codec == format.Zstd && frame.Decode(page) == nil && frame.HasFCS {
		declared = frame.FrameContentSize
	}
	if size < 0 || declared > uint64(size) {
		return nil, errCut
	}
	r.expanded = slices.Grow(r.expanded[:0], size)
	if r.chunk.Codec == format.Lz4Raw { // on bad input, the library's codec doubles its buffer without end
		var n int
		n, err = lz4.UncompressBlock(page, r.expanded[:size])
		r.expanded = r.expanded[:n]
	} else {
		r.expanded, err = parquet.LookupCompressionCodec(r.chunk.Codec).Decode(r.expanded, page)
	}
	if err == nil && len(r.expanded) != size {
		err = errCut
	}
	return r.expanded, err
}

// addPage appends count values, of which the definition levels say which are present.
func (r *pageReader) addPage(repetition, definition, data []byte, kind format.Encoding, count int) (err error) {
	if highest := r.leaf.MaxRepetitionLevel(); highest > 0 {
		levels, err := decodeLevels(nil, repetition, highest, count)
		if err != nil {
			return err
		}
		r.repetition = append(r.repetition, levels...)
	}
	present, highest := count, r.leaf.MaxDefinitionLevel()
	if highest > 0 {
		if r.definition, err = decodeLevels(r.definition, definition, highest, count); err != nil {
			return err
		}
		present = bytes.Count(r.definition, []byte{byte(highest)})
	}
	values, err := r.decode(&r.decoded, data, kind, present)
	if err != nil {
		return err
	}
	if present < count {
		values = withGaps(values, r.definition, byte(highest))
	}
	return r.column.add(values)
}

func (r *pageReader) decode(buffer *encoding.Values, data []byte, kind format.Encoding, count int) (_ Values, err error) {
	leaf := r.leaf.Type()
	switch {
	case count == 0:
		return fromParquet(r.logical, leaf.NewValues(nil, nil), 0), nil
	case kind == format.PlainDictionary || kind == format.RLEDictionary: //nolint:staticcheck // older files use the deprecated name
		if err = checkRuns(data[1:], int(data[0]), count); err == nil {
			r.indices, err = parquet.RLEDictionary.DecodeInt32(r.indices, data)
		}
		if err != nil {
			return nil, err
		}
		return r.lookUp(slices.Clip(r.indices)[:count]), nil
	case kind == format.RLE:
		runs, _ := cutPrefixed(data)
		levels, err := decodeLevels(nil, runs, 1, count)
		return Bools(elements(levels, 1, func(level []byte) bool { return level[0] != 0 })), err
	case kind == format.DeltaBinaryPacked || kind == format.DeltaLengthByteArray || kind == format.DeltaByteArray:
		// The header is the block size, the number of miniblocks, and the count.
		var declared uint64
		for i, rest := 0, data; i < 3; i++ {
			var length int
			declared, length = binary.Uvarint(rest)
			rest = rest[length:]
		}
		if declared != uint64(count) {
			return nil, errCut
		}
	case count < 0 || count > 8*len(data):
		return nil, errCut
	}
	room, offsets := buffer.Data() // it may have held another column's type
	if *buffer, err = leaf.Decode(leaf.NewValues(room[:0], offsets[:0]), data, parquet.LookupEncoding(kind)); err != nil {
		return nil, err
	}
	values := fromParquet(r.logical, *buffer, count)
	if values.Len() < count {
		return nil, fmt.Errorf("a page holds %d of its %d values", values.Len(), count)
	}
	return values.Slice(0, count), nil
}

func (r *pageReader) lookUp(indices []int32) Values {
	switch dictionary := r.dictionary.(type) {
	case Floats:
		r.floats = takeInto(slices.Grow(r.floats[:0], len(indices)), dictionary, indices)
		return r.floats
	case Ints:
		r.ints = takeInto(slices.Grow(r.ints[:0], len(indices)), dictionary, indices)
		return r.ints
	}
	return r.dictionary.Take(mapped(indices, func(index int32) int { return int(index) }))
}

func decodeLevels(buffer, runs []byte, highest, count int) ([]byte, error) {
	levels := rle.Encoding{BitWidth: bits.Len(uint(highest))}
	err := checkRuns(runs, levels.BitWidth, count)
	if err == nil {
		buffer, err = levels.DecodeLevels(buffer, runs)
	}
	if err != nil {
		return nil, err
	}
	return buffer[:count], nil
}

// checkRuns sees that run-length encoded data hold count values, and not many more.
func checkRuns(data []byte, bitWidth, count int) error {
	const maxPadding = 1 << 12
	left := count
	for len(data) > 0 {
		header, length := binary.Uvarint(data)
		if length <= 0 || header>>1 > uint64(count+maxPadding) {
			return errCut
		}
		values, size := int(header>>1), (bitWidth+7)/8
		if isPacked := header&1 == 1; isPacked {
			values, size = 8*values, values*bitWidth
		}
		left, data = left-values, data[min(length+size, len(data)):]
	}
	if left > 0 || left < -maxPadding {
		return errCut
	}
	return nil
}
