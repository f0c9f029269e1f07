package wire

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"net"
)

// RawMethod names a call that carries plain bytes in both directions, after one request of type In.
type RawMethod[In any] string

// Duplex is a connection whose reader may have been wrapped in a buffer.
type Duplex struct {
	io.Reader
	io.WriteCloser
}

// Open makes the call. ctx bounds only the wait for the server to accept it.
func (m RawMethod[In]) Open(ctx context.Context, s *Session, request In) (io.ReadWriteCloser, error) {
	call, err := Method[In, None](m).Open(context.WithoutCancel(ctx), s, request)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, call.Close)()
	if _, err := call.Recv(); err != nil {
		call.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return Duplex{call.reader, closer{call.stream, call.Close}}, nil
}

type closer struct {
	io.Writer
	close func()
}

func (c closer) Close() error {
	c.close()
	return nil
}

// Serve registers a handler that joins each caller to the connection that connect returns.
func (m RawMethod[In]) Serve(s *Server, connect func(context.Context, In) (io.ReadWriteCloser, error)) {
	s.register(string(m), func(ctx context.Context, in *bufio.Reader, stream net.Conn) error {
		request, err := Read[In](in)
		if err != nil {
			return err
		}
		// The caller sends nothing until it is answered, so until then this read returns only if it has gone.
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		spoke := make(chan struct{})
		go func() {
			defer close(spoke)
			if _, err := in.Peek(1); err != nil {
				cancel()
			}
		}()
		far, err := connect(ctx, request)
		if err != nil {
			return err
		}
		hangUp := func() {
			abort(stream)
			_ = far.Close()
		}
		defer hangUp()
		defer context.AfterFunc(ctx, hangUp)()
		if err := Write(stream, reply[None]{}); err != nil {
			return err
		}
		go func() {
			defer cancel()
			<-spoke
			pour(far, in)
		}()
		pour(stream, far)
		return nil
	})
}

// pour copies until from ends. It reads on after a failed write, since the other direction may still have bytes to deliver.
func pour(to io.Writer, from io.Reader) {
	const small, large = 8 << 10, 512 << 10
	for block := make([]byte, small); ; {
		n, err := from.Read(block)
		if n > 0 {
			_, _ = to.Write(block[:n])
		}
		if err != nil {
			return
		}
		if n == small && len(block) == small {
			block = make([]byte, large)
		}
	}
}
