package formats

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/apache/arrow/go/v15/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// Field positions in the tables of Arrow's File.fbs, Message.fbs and Schema.fbs.
const (
	footerSchema, footerDictionaries, footerBatches                          = 1, 2, 3
	messageType, messageHeader, messageBodyLength                            = 1, 2, 3
	schemaFields, schemaMetadata                                             = 1, 2
	fieldChildren, fieldMetadata                                             = 5, 6
	dictionaryData                                                           = 1
	batchLength, batchNodes, batchBuffers, batchCompression, batchViewCounts = 0, 1, 2, 3, 4
	compressionCodec                                                         = 0
)

// An arrowCheck walks a file's metadata to see that each length that the library allocates from is
// backed by real bytes. Indexing out of range panics, which ReadArrow reports as damage.
type arrowCheck struct {
	src      Source
	rows     int
	buffered int64 // the largest buffer of each batch, expanded and summed
	fields   int   // seen so far; fields that point to each other could otherwise multiply without end
}

func (c *arrowCheck) file() error {
	tailLength := int64(4 + len(ipc.Magic))
	tail, err := readAt(c.src, c.src.Size()-tailLength, tailLength)
	if err != nil || !bytes.HasSuffix(tail, ipc.Magic) {
		return errCut
	}
	length := int64(binary.LittleEndian.Uint32(tail))
	data, err := readAt(c.src, c.src.Size()-tailLength-length, length)
	if err != nil {
		return err
	}
	footer := flatRoot(data)
	if err := c.schema(footer.child(footerSchema), schemaFields, schemaMetadata); err != nil {
		return err
	}
	for _, field := range []int{footerDictionaries, footerBatches} {
		for _, block := range footer.structs(field, 24) {
			offset, bodyLength := flatbuffers.GetInt64(block), flatbuffers.GetInt64(block[16:])
			body, end, err := c.message(offset)
			if err != nil {
				return err
			}
			if body != offset+int64(flatbuffers.GetInt32(block[8:])) || end != body+bodyLength {
				return errCut
			}
		}
	}
	return nil
}

// stream requires the end marker. The format lets a writer omit it, but none of the common ones does,
// and without it a stream cut between two batches would pass for whole.
func (c *arrowCheck) stream() (err error) {
	for offset := int64(0); err == nil; {
		_, offset, err = c.message(offset)
	}
	if errors.Is(err, errEndMarker) {
		return nil
	}
	return err
}

var errEndMarker = errors.New("a batch is missing")

// message checks the message at offset, and returns where its body starts and ends.
func (c *arrowCheck) message(offset int64) (body, end int64, err error) {
	prefix, err := readAt(c.src, offset, 4)
	if err == nil && bytes.Equal(prefix, endOfStream[:4]) {
		offset += 4
		prefix, err = readAt(c.src, offset, 4)
	}
	if err != nil {
		return 0, 0, err
	}
	length := int64(flatbuffers.GetInt32(prefix))
	if length == 0 {
		return 0, 0, errEndMarker
	}
	data, err := readAt(c.src, offset+4, length)
	if err != nil {
		return 0, 0, err
	}
	message := flatRoot(data)
	body, length = offset+4+length, message.GetInt64Slot(slot(messageBodyLength), 0)
	if !within(body, length, c.src.Size()) {
		return 0, 0, errCut
	}
	header, content := message.child(messageHeader), io.NewSectionReader(c.src, body, length)
	switch ipc.MessageType(message.GetByteSlot(slot(messageType), 0)) {
	case ipc.MessageSchema:
		err = c.schema(header, schemaFields, schemaMetadata)
	case ipc.MessageDictionaryBatch:
		_, err = c.batch(header.child(dictionaryData), content)
	case ipc.MessageRecordBatch:
		var rows int
		rows, err = c.batch(header, content)
		c.rows += rows
	default:
		err = errors.New("it holds something other than a table")
	}
	return body, body + length, err
}

// schema checks a schema or a field, which both hold a list of fields and one of metadata.
func (c *arrowCheck) schema(table flatTable, fields, metadata int) error {
	const maxFields = 1 << 18
	table.vector(metadata, 4)
	start, count := table.vector(fields, 4)
	if c.fields += count; c.fields > maxFields {
		return errors.New("it declares too many columns")
	}
	for i := range flatbuffers.UOffsetT(count) {
		if err := c.schema(table.at(start+4*i), fieldChildren, fieldMetadata); err != nil {
			return err
		}
	}
	return nil
}

func (c *arrowCheck) batch(batch flatTable, body Source) (rows int, err error) {
	buffers := batch.structs(batchBuffers, 16)
	var largest int64
	for _, buffer := range buffers {
		offset, length := flatbuffers.GetInt64(buffer), flatbuffers.GetInt64(buffer[8:])
		if !within(offset, length, body.Size()) {
			return 0, errCut
		}
		if length > 0 && batch.Offset(slot(batchCompression)) != 0 {
			isZstd := batch.child(batchCompression).GetInt8Slot(slot(compressionCodec), 0) == 1
			if length, err = expandedLength(io.NewSectionReader(body, offset, length), isZstd); err != nil {
				return 0, err
			}
		}
		largest = max(largest, length)
	}
	c.buffered += largest
	// A value takes at least a bit, except in a column that is all null.
	most := 8*largest + batchRows
	length := batch.GetInt64Slot(slot(batchLength), 0)
	if !within(0, length, most) {
		return 0, errCut
	}
	for _, node := range batch.structs(batchNodes, 16) {
		if !within(0, flatbuffers.GetInt64(node), most) {
			return 0, errCut
		}
	}
	for _, count := range batch.structs(batchViewCounts, 8) {
		if !within(0, flatbuffers.GetInt64(count), int64(len(buffers))) {
			return 0, errCut
		}
	}
	return int(length), nil
}

// expandedLength returns the size that a compressed buffer declares. A surprising one is proved by
// expanding the buffer without keeping it.
func expandedLength(buffer *io.SectionReader, isZstd bool) (int64, error) {
	const notCompressed, usualRatio = -1, 16
	var length int64
	if err := binary.Read(buffer, binary.LittleEndian, &length); err != nil {
		return 0, errCut
	}
	if length == notCompressed {
		return buffer.Size() - 8, nil
	}
	if within(0, length, usualRatio*buffer.Size()) {
		return length, nil
	}
	var expanded io.Reader = lz4.NewReader(buffer)
	if isZstd {
		decoder, err := zstd.NewReader(buffer, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return 0, err
		}
		defer decoder.Close()
		expanded = decoder
	}
	if n, _ := io.CopyN(io.Discard, expanded, length); n != length {
		return 0, errCut
	}
	return length, nil
}

// A flatTable is a FlatBuffers table. Arrow keeps its generated accessors internal.
type flatTable struct{ *flatbuffers.Table }

func slot(field int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*field) }

func flatRoot(data []byte) flatTable {
	return flatTable{&flatbuffers.Table{Bytes: data}}.at(0)
}

// at follows the reference stored at a position.
func (t flatTable) at(position flatbuffers.UOffsetT) flatTable {
	return flatTable{&flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(position)}}
}

func (t flatTable) child(field int) flatTable {
	offset := t.Offset(slot(field))
	if offset == 0 {
		panic("a part of its description is missing")
	}
	return t.at(t.Pos + flatbuffers.UOffsetT(offset))
}

// vector locates a list whose elements have the given size.
func (t flatTable) vector(field, size int) (start flatbuffers.UOffsetT, count int) {
	offset := flatbuffers.UOffsetT(t.Offset(slot(field)))
	if offset == 0 {
		return 0, 0
	}
	start, count = t.Vector(offset), t.VectorLen(offset)
	if !within(int64(start), int64(count)*int64(size), int64(len(t.Bytes))) {
		panic(errCut)
	}
	return start, count
}

func (t flatTable) structs(field, size int) [][]byte {
	start, count := t.vector(field, size)
	elements := make([][]byte, count)
	for i := range elements {
		elements[i] = t.Bytes[int(start)+i*size:][:size]
	}
	return elements
}
