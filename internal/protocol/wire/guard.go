package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
)

// What yamux's specification says of a frame's header.
const (
	headerSize                = 12
	dataFrame, windowFrame    = 0, 1
	typeAt, flagsAt, lengthAt = 1, 3, 8
	opens                     = 1 // the flag of a new stream, or of a ping that wants an answer
)

// coalescer joins each of yamux's headers to what is sure to follow it at once: its body, or
// the first message of a stream that it opens. Every write wakes four processes on its way to a peer.
type coalescer struct {
	io.WriteCloser
	held []byte
	body bool // the next write is one
}

func (c *coalescer) Write(p []byte) (int, error) {
	header := !c.body && len(p) == headerSize
	c.body = header && p[typeAt] == dataFrame && binary.BigEndian.Uint32(p[lengthAt:]) > 0
	if c.body || header && p[typeAt] == windowFrame && p[flagsAt] == opens {
		c.held = append(c.held, p...)
		return len(p), nil
	}
	c.held = append(c.held, p...)
	_, err := c.WriteCloser.Write(c.held)
	if c.held = c.held[:0]; cap(c.held) > 64<<10 && len(p) < 4<<10 { // the transfer is over
		c.held = nil
	}
	return len(p), err
}

var errUnasked = errors.New("the server spoke out of turn")

// answersOnly fails when a server opens a stream or pings. Neither is part of the protocol,
// and yamux would spend memory on each without bound.
type answersOnly struct {
	io.Reader
	header []byte
	body   int64 // bytes of it that are still to come
}

func (r *answersOnly) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	for rest := p[:n]; len(rest) > 0; {
		skipped := min(r.body, int64(len(rest)))
		taken := min(headerSize-len(r.header), len(rest)-int(skipped))
		r.header, r.body, rest = append(r.header, rest[skipped:][:taken]...), r.body-skipped, rest[int(skipped)+taken:]
		if len(r.header) < headerSize {
			break
		}
		if r.header[flagsAt]&opens != 0 {
			return 0, errUnasked
		}
		if r.header[typeAt] == dataFrame {
			r.body = int64(binary.BigEndian.Uint32(r.header[lengthAt:]))
		}
		r.header = r.header[:0]
	}
	return n, err
}

// mostValues bounds a message from a server that is not trusted. A value may take hundreds of
// bytes once it is decoded, though it took one on the wire.
const mostValues = 400000

// vet refuses CBOR with more values than that, or with a number so far from 1 that sums and ratios of it would not be finite.
func vet(data []byte) error {
	const bytesType, textType, oneByte, eightBytes, float32Head, float64Head = 2, 3, 24, 27, 0xfa, 0xfb
	for count := 0; len(data) > 0; count++ {
		head, kind, length := data[0], data[0]>>5, uint64(data[0]&31)
		if data = data[1:]; length >= oneByte && length <= eightBytes {
			size := min(1<<(length-oneByte), len(data))
			length = 0
			for _, b := range data[:size] {
				length = length<<8 | uint64(b)
			}
			data = data[size:]
		}
		switch size := math.Abs(math.Float64frombits(length)); {
		case count > mostValues:
			return fmt.Errorf("%w: it has over %d values", errGarbled, mostValues)
		case kind == bytesType || kind == textType:
			data = data[min(length, uint64(len(data))):]
		case head == float64Head && size != 0 && (size > 1e30 || size < 1e-60), head == float32Head && math.Abs(float64(math.Float32frombits(uint32(length)))) > 1e30:
			return fmt.Errorf("%w: a number is out of all range", errGarbled)
		}
	}
	return nil
}
