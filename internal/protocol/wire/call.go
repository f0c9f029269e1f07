package wire

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"hecate/internal/render/text"
)

// ErrBroken means that the connection ended before the call did. The server may
// or may not have acted on it.
var ErrBroken = errors.New("the connection was lost")

// Method names a call in which the client sends messages of type In, and the server messages of type Out.
type Method[In, Out any] string

// None is an empty message, for a call with no request or no answer.
type None struct{}

// reply is one frame from a server: either a value, or the end of the call with any error.
type reply[T any] struct {
	Value T      `cbor:"Value"`
	End   bool   `cbor:"End,omitempty"`
	Err   *Error `cbor:"Err,omitempty"`
}

// Call is the client's end of one call. One goroutine may send while another receives.
type Call[In, Out any] struct {
	// Size is the encoded size of the last message received, in bytes.
	Size int

	session *Session
	ctx     context.Context
	cancel  context.CancelFunc
	stream  net.Conn
	reader  *bufio.Reader
}

// Open begins a call with its first message. The call ends with ctx or on Close.
func (m Method[In, Out]) Open(ctx context.Context, s *Session, first In) (*Call[In, Out], error) {
	stream, err := s.mux.Open()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBroken, err)
	}
	c := &Call[In, Out]{session: s, stream: stream, reader: bufio.NewReader(stream)}
	c.ctx, c.cancel = context.WithCancel(ctx)
	context.AfterFunc(c.ctx, func() { abort(stream) })
	if err := c.explain(m.writeOpening(stream, first)); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// writeOpening sends the method's name and the first message, as two frames in one write.
func (m Method[In, Out]) writeOpening(w io.Writer, first In) error {
	var name bytes.Buffer
	if err := Write(&name, m); err != nil {
		return err
	}
	return writeWithPrefix(w, name.Bytes(), first)
}

// abort ends a stream in both directions. Close alone would leave a reader blocked.
func abort(stream net.Conn) {
	_ = stream.SetDeadline(time.Now())
	_ = stream.Close()
}

// Send sends one more message.
func (c *Call[In, Out]) Send(message In) error { return c.explain(Write(c.stream, message)) }

// Recv returns the next message, io.EOF if the server has ended the call successfully, or the server's *Error.
func (c *Call[In, Out]) Recv() (Out, error) {
	var none Out
	r, err := readChecked[reply[Out]](c.reader, c.check)
	switch {
	case err != nil:
		return none, c.explain(err)
	case r.Err != nil && c.session.Untrusted:
		return none, &Error{Kind: r.Err.Kind, Message: text.Clip(r.Err.Message, 1000)}
	case r.Err != nil:
		return none, r.Err
	case r.End:
		return none, io.EOF
	}
	return r.Value, nil
}

func (c *Call[In, Out]) check(body []byte) error {
	c.Size = len(body)
	if c.session.Untrusted {
		return checkUntrusted(body)
	}
	return nil
}

// Close ends the call.
func (c *Call[In, Out]) Close() { c.cancel() }

// explain converts an error on the stream into the context's error, a decoding error or ErrBroken.
func (c *Call[In, Out]) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case c.ctx.Err() != nil:
		return c.ctx.Err()
	case errors.Is(err, io.EOF):
		return ErrBroken
	case errors.Is(err, errGarbled): // not ErrBroken, because a retry would not help
		return err
	}
	return fmt.Errorf("%w: %w", ErrBroken, err)
}

// Ask makes a call that has one answer.
func (m Method[In, Out]) Ask(ctx context.Context, s *Session, request In) (Out, error) {
	call, err := m.Open(ctx, s, request)
	if err != nil {
		var none Out
		return none, err
	}
	defer call.Close()
	return call.Recv()
}

// Each makes a call and passes each answer to handle, until the call ends or handle returns an error.
func (m Method[In, Out]) Each(ctx context.Context, s *Session, request In, handle func(Out) error) error {
	call, err := m.Open(ctx, s, request)
	if err != nil {
		return err
	}
	defer call.Close()
	return call.Each(handle)
}

// Each passes each remaining message to handle, until the call ends or handle returns an error.
func (c *Call[In, Out]) Each(handle func(Out) error) error {
	for {
		message, err := c.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := handle(message); err != nil {
			return err
		}
	}
}
