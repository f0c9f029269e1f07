package wire

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"hecate/internal/host/version"
)

// Server answers calls. Register every method before serving.
type Server struct {
	// Capabilities is sent in the greeting.
	Capabilities []Capability
	// Refusal, unless it is empty, is the error for a call that has no handler.
	Refusal string
	// Upstream, unless it is nil, returns the session that every call without a handler is passed on to. done is called
	// when that call has ended. If the session is nil or breaks, the caller's whole connection is closed.
	Upstream func() (session *Session, done func())

	handlers map[string]handler
	// Window, unless zero, is how many bytes a call may send ahead. A larger one speeds up a transfer, but a ping then
	// waits behind it, so it suits only a server that speaks unasked.
	Window uint32
}

type handler func(ctx context.Context, in *bufio.Reader, out net.Conn) error

func (s *Server) register(name string, h handler) {
	if s.handlers == nil {
		s.handlers = map[string]handler{}
	}
	s.handlers[name] = h
}

// Stream is the server's end of a call in which both sides may send many messages.
type Stream[In, Out any] struct {
	// More delivers the client's messages after the first. It is closed when the client ends the call.
	More <-chan In
	out  io.Writer
}

// Send sends one message. It must not be called from two goroutines at once.
func (s Stream[In, Out]) Send(message Out) error { return Write(s.out, reply[Out]{Value: message}) }

// Serve registers a handler that may send and receive many messages. The handler's ctx ends when the client
// ends the call or disconnects.
func (m Method[In, Out]) Serve(s *Server, handle func(ctx context.Context, first In, stream Stream[In, Out]) error) {
	s.register(string(m), func(ctx context.Context, in *bufio.Reader, out net.Conn) error {
		first, err := Read[In](in)
		if err != nil {
			return err
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		more := make(chan In)
		go func() {
			defer cancel()
			forward(ctx, in, more)
		}()
		defer context.AfterFunc(ctx, func() { abort(out) })() // unblock a Send if the client has gone
		return handle(ctx, first, Stream[In, Out]{More: more, out: out})
	})
}

// forward decodes messages from in and sends them on a channel, until in fails or ctx ends. It then closes the channel.
func forward[In any](ctx context.Context, in io.Reader, to chan<- In) {
	defer close(to)
	for {
		message, err := Read[In](in)
		if err != nil {
			return
		}
		select {
		case to <- message:
		case <-ctx.Done():
			return
		}
	}
}

// Answer registers a handler that gives one answer.
func (m Method[In, Out]) Answer(s *Server, handle func(context.Context, In) (Out, error)) {
	m.Serve(s, func(ctx context.Context, request In, stream Stream[In, Out]) error {
		answer, err := handle(ctx, request)
		if err != nil {
			return err
		}
		return stream.Send(answer)
	})
}

// Accept serves every connection to l until ctx ends. It closes l, and waits for all handlers to return.
func (s *Server) Accept(ctx context.Context, l net.Listener) {
	defer context.AfterFunc(ctx, func() { _ = l.Close() })()
	var conns sync.WaitGroup
	defer conns.Wait()
	for {
		conn, err := l.Accept()
		switch {
		case err == nil:
			conns.Go(func() { s.ServeConn(ctx, conn) })
		case errors.Is(err, net.ErrClosed):
			return
		default: // probably out of file descriptors
			slog.Warn("cannot accept a connection", "error", err)
			time.Sleep(100 * time.Millisecond)
		}
	}
}

// ServeConn serves one connection until it or ctx ends, and closes it.
func (s *Server) ServeConn(ctx context.Context, conn io.ReadWriteCloser) {
	if err := greet(conn, s.Capabilities); err != nil {
		_ = conn.Close()
		return
	}
	Widen(conn)
	config := muxConfig()
	config.MaxStreamWindowSize = max(config.MaxStreamWindowSize, s.Window)
	mux := must(yamux.Server(&link{Reader: conn, WriteCloser: &coalescer{WriteCloser: conn}}, config))
	var calls sync.WaitGroup
	defer calls.Wait()
	defer mux.Close()
	for {
		stream, err := mux.AcceptStreamWithContext(ctx)
		if err != nil {
			return
		}
		calls.Go(func() { s.serveCall(ctx, stream, mux) })
	}
}

func (s *Server) serveCall(ctx context.Context, stream net.Conn, connection io.Closer) {
	defer abort(stream)
	in := bufio.NewReader(stream)
	name, err := Read[string](in)
	if err != nil {
		return
	}
	switch handle, ok := s.handlers[name]; {
	case ok:
		err = handle(ctx, in, stream)
	case s.Upstream != nil:
		session, done := s.Upstream()
		defer done()
		if session == nil || !session.passOn(name, in, stream) {
			_ = connection.Close()
		}
		return
	case s.Refusal != "":
		err = Invalid.Errorf("%s", s.Refusal)
	default:
		err = Failed.Errorf("hecate %s does not know the call %q; upgrade it", version.Number, name)
	}
	if ctx.Err() != nil {
		return // shutting down: the client sees a broken connection and may try again
	}
	last := reply[*None]{End: true}
	if err != nil {
		last.Err = AsError(err)
	}
	_ = Write(stream, last) // fails only if the client has gone
}
