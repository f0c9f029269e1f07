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

// MaxFrame is the size of the largest message, in bytes.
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

// Marshal encodes a value as it would travel. Stored records use it too.
func Marshal[T any](value T) ([]byte, error) { return encoding.Marshal(value) }

// Unmarshal is the inverse of Marshal.
func Unmarshal[T any](data []byte) (T, error) {
	var value T
	err := decoding.Unmarshal(data, &value)
	return value, err
}

// Write sends one frame, in one call to w.
func Write[T any](w io.Writer, value T) error { return writeAfter(w, nil, value) }

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// writeAfter is Write with some bytes in front.
func writeAfter[T any](w io.Writer, front []byte, value T) error {
	frame, _ := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(frame)
	frame.Reset()
	frame.Write(front)
	frame.WriteString("size")
	if err := encoding.MarshalToBuffer(value, frame); err != nil {
		return err
	}
	size := frame.Len() - len(front) - 4
	if size > MaxFrame {
		return fmt.Errorf("a message of %d bytes is over the limit of %d", size, MaxFrame)
	}
	binary.BigEndian.PutUint32(frame.Bytes()[len(front):], uint32(size))
	_, err := w.Write(frame.Bytes())
	if err != nil {
		*frame = bytes.Buffer{} // a stream that is torn down may still be reading it
	}
	return err
}

// Read receives one frame. It returns io.EOF only between frames.
func Read[T any](r io.Reader) (T, error) {
	return readChecked[T](r, func([]byte) error { return nil })
}

// readChecked lets check refuse a frame before it is decoded.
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
	_, err := io.CopyN(body, r, int64(size)) // which takes memory only as the bytes come
	if errors.Is(err, io.EOF) || size == 0 {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return none, err
	} else if err := check(body.Bytes()); err != nil {
		return none, err
	}
	value, err := Unmarshal[T](body.Bytes())
	if err != nil {
		return none, fmt.Errorf("%w: %w", errGarbled, err)
	}
	return value, nil
}

// Writer turns a function that sends bytes into an io.Writer.
type Writer func([]byte) error

func (w Writer) Write(p []byte) (int, error) {
	if err := w(p); err != nil {
		return 0, err
	}
	return len(p), nil
}
