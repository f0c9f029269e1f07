// Package sparse reads, sends and writes the content of files without filling in their holes.
package sparse

import (
	"errors"
	"io"

	"hecate/internal/protocol/wire"
)

// MaxHole is the longest hole in one Part, in bytes. A receiver hashes a hole as zeros, so this bounds the work that
// one message causes.
const MaxHole = 64 << 20

// Part is the next bytes of a file: either data or a hole.
type Part struct {
	Data []byte `cbor:"-"`
	// Hole is a number of zero bytes that take no space.
	Hole int64 `cbor:"-"`
}

// Len returns how many bytes of the file the part stands for.
func (p Part) Len() int64 { return int64(len(p.Data)) + p.Hole }

// Check returns an error if a part from another machine has an impossible hole.
func (p Part) Check() error {
	if p.Hole < 0 || p.Hole > MaxHole || p.Hole > 0 && len(p.Data) > 0 {
		return errors.New("a hole in a file has an impossible length")
	}
	return nil
}

// MarshalCBOR encodes a hole as a number, and data as plain bytes, which is all that version 1.0 understands.
func (p Part) MarshalCBOR() ([]byte, error) {
	if p.Hole > 0 {
		return wire.Marshal(p.Hole)
	}
	return wire.Marshal(p.Data)
}

// UnmarshalCBOR is the inverse of MarshalCBOR.
func (p *Part) UnmarshalCBOR(item []byte) (err error) {
	*p = Part{}
	if isUnsigned := item[0]>>5 == 0; isUnsigned {
		p.Hole, err = wire.Unmarshal[int64](item)
	} else {
		p.Data, err = wire.Unmarshal[[]byte](item)
	}
	return errors.Join(err, p.Check())
}

// Sink takes the parts of a file in order. It must not keep their data.
type Sink func(Part) error

// Write implements io.Writer.
func (s Sink) Write(data []byte) (int, error) {
	if err := s(Part{Data: data}); err != nil {
		return 0, err
	}
	return len(data), nil
}

// For returns the sink for a receiver that has said whether it understands holes. If not, they are sent as zeros.
func (s Sink) For(understandsHoles bool) Sink {
	if understandsHoles {
		return s
	}
	return Dense(s)
}

var zeros [blockSize]byte

// Dense returns a sink that writes holes as zeros.
func Dense(to io.Writer) Sink {
	return func(p Part) (err error) {
		if len(p.Data) > 0 {
			_, err = to.Write(p.Data)
		}
		for left := p.Hole; left > 0 && err == nil; left -= blockSize {
			_, err = to.Write(zeros[:min(left, blockSize)])
		}
		return err
	}
}
