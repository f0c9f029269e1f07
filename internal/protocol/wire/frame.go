// Package wire is the protocol between hecate's processes: size-capped CBOR
// frames on streams that are multiplexed over one connection.
//
// Messages only ever gain fields, and readers ignore those they do not know.
// Strings travel as bytes, so arguments and paths need not be UTF-8.
package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/fxamacker/cbor/v2"
)

// MaxFrame is the size limit for one message, in bytes.
const MaxFrame = 16 << 20

var errGarbled = errors.New("a message could not be understood")

var (
	encoding = must(cbor.EncOptions{
		String: cbor.StringToByteString,
		Time:   cbor.TimeUnixMicro,
	}.UserBufferEncMode())
	decoding = must(cbor.DecOptions{
		ByteStringToString: cbor.ByteStringToStringAllowed,
		MaxArrayElements:   1 << 20,
		MaxMapPairs:        1 << 20,
		IndefLength:        cbor.IndefLengthForbidden,
		NaN:                cbor.NaNDecodeForbidden,
		Inf:                cbor.InfDecodeForbidden,
	}.DecMode())
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Marshal encodes a value as the body of a frame. Stored records use the same encoding.
func Marshal[T any](value T) ([]byte, error) { return encoding.Marshal(value) }

// Unmarshal is the inverse of Marshal.
func Unmarshal[T any](data []byte) (T, error) {
	var value T
	err := decoding.Unmarshal(data, &value)
	return value, err
}

// Write sends one frame, in one call to w.
func Write[T any](w io.Writer, value T) error { return writeWithPrefix(w, nil, value) }

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// writeWithPrefix sends prefix and then one frame, in one call to w.
func writeWithPrefix[T any](w io.Writer, prefix []byte, value T) error {
	frame, _ := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(frame)
	frame.Reset()
	frame.Write(prefix)
	frame.WriteString("size") // four bytes that are overwritten below
	if err := encoding.MarshalToBuffer(value, frame); err != nil {
		return err
	}
	size := frame.Len() - len(prefix) - 4
	if size > MaxFrame {
		return fmt.Errorf("a message of %d bytes is over the limit of %d", size, MaxFrame)
	}
	binary.BigEndian.PutUint32(frame.Bytes()[len(prefix):], uint32(size))
	_, err := w.Write(frame.Bytes())
	if err != nil {
		*frame = bytes.Buffer{} // drop the memory: a stream that is being closed may still read it
	}
	return err
}

// Read receives one frame. It returns io.EOF only between frames.
func Read[T any](r io.Reader) (T, error) {
	return readChecked[T](r, func([]byte) error { return nil })
}

// readChecked is like Read, but calls check on the body before decoding it.
func readChecked[T any](r io.Reader, check func(body []byte) error) (T, error) {
	var none T
	var header [4]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return none, err
	}
	size := binary.BigEndian.Uint32(header[:])
	if size > MaxFrame {
		return none, fmt.Errorf("a message of %d bytes is over the limit of %d", size, MaxFrame)
	}
	body, _ := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(body)
	body.Reset()
	_, err := io.CopyN(body, r, int64(size)) // allocates only as bytes arrive, whatever size claims
	if errors.Is(err, io.EOF) || size == 0 {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return none, err
	}
	if err := check(body.Bytes()); err != nil {
		return none, err
	}
	value, err := Unmarshal[T](body.Bytes())
	if err != nil {
		return none, fmt.Errorf("%w: %w", errGarbled, err)
	}
	return value, nil
}

// Writer adapts a function that sends bytes to io.Writer.
type Writer func([]byte) error

func (w Writer) Write(p []byte) (int, error) {
	if err := w(p); err != nil {
		return 0, err
	}
	return len(p), nil
}
