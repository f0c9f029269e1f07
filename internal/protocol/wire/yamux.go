package wire

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
)

// The layout of a frame header, from yamux's specification.
const (
	headerSize = 12

	typeOffset   = 1
	flagsOffset  = 3 // the low byte of the flags
	lengthOffset = 8

	dataFrame   = 0
	windowFrame = 1

	// flagSYN opens a stream, or asks for an answer to a ping.
	flagSYN = 1
)

// bodyLength returns the number of bytes that follow a frame header.
func bodyLength(header []byte) int64 {
	if header[typeOffset] != dataFrame {
		return 0
	}
	return int64(binary.BigEndian.Uint32(header[lengthOffset:]))
}

// coalescer reduces the number of writes, because each write wakes four processes on its way to a peer. It holds back
// a yamux header when another write is certain to follow at once: the frame's body, or a new stream's first message.
type coalescer struct {
	io.WriteCloser
	held       []byte
	expectBody bool
}

// maxCopied is the largest body that is copied to join its header. A socket takes a larger one in the same call anyway.
const maxCopied = 32 << 10

func (c *coalescer) Write(p []byte) (int, error) {
	isHeader := !c.expectBody && len(p) == headerSize
	opensStream := isHeader && p[typeOffset] == windowFrame && p[flagsOffset] == flagSYN
	c.expectBody = isHeader && bodyLength(p) > 0
	if len(p) > maxCopied {
		_, err := (&net.Buffers{c.held, p}).WriteTo(c.WriteCloser)
		c.held = c.held[:0]
		return len(p), err
	}
	c.held = append(c.held, p...)
	if c.expectBody || opensStream {
		return len(p), nil
	}
	_, err := c.WriteCloser.Write(c.held)
	c.held = c.held[:0]
	return len(p), err
}

var errServerSYN = errors.New("protocol error: the server opened a stream or sent a ping")

// serverGuard reads the frames that a server sends, and fails if the server opens a stream or sends a ping. The
// protocol allows neither, and yamux would allocate memory for each without limit.
type serverGuard struct {
	io.Reader
	header   []byte // the part of the next header that has been read
	bodyLeft int64  // the unread bytes of the current body
}

func (g *serverGuard) Read(p []byte) (int, error) {
	n, err := g.Reader.Read(p)
	for rest := p[:n]; len(rest) > 0; {
		skip := min(g.bodyLeft, int64(len(rest)))
		g.bodyLeft -= skip
		rest = rest[skip:]

		take := min(headerSize-len(g.header), len(rest))
		g.header = append(g.header, rest[:take]...)
		rest = rest[take:]
		if len(g.header) < headerSize {
			break
		}
		if g.header[flagsOffset]&flagSYN != 0 {
			return 0, errServerSYN
		}
		g.bodyLeft = bodyLength(g.header)
		g.header = g.header[:0]
	}
	return n, err
}
