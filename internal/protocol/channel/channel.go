// Package channel carries two streams of bytes between a client and a job's keeper. The daemons between them only pass
// bytes on. Each end keeps what the other has not yet delivered, so a channel outlives a cut link and a restart of any
// daemon, and loses and repeats nothing.
package channel

import (
	"cmp"
	"errors"
	"io"
	"net"
	"sync"
)

// window bounds the bytes that have been read at one end and not yet written at the other.
const window = 4 << 20

// ErrClosed means that one of the ends closed the channel before both streams were complete.
var ErrClosed = errors.New("the channel was closed")

// End is one end of a channel.
type End struct {
	// carrying is held while a link is in use.
	carrying sync.Mutex
	done     chan struct{}

	mu      sync.Mutex
	changed sync.Cond
	// out holds the chunks that the other end has not delivered, and in those that this end has not.
	out, in queue
	// sourceEnded and sinkEnded are set once nothing more will be read, or written. failure says why, unless it is for
	// the end of a stream.
	sourceEnded, sinkEnded bool
	failure                error
	// outcome is nil until the channel is over, and io.EOF if both streams were complete.
	outcome error
	link    io.Closer
}

// New returns an end that sends what it reads from source, and writes what it receives to sink. It calls endSink at the
// end of the other end's stream, and never for a stream that was cut short. Close source and sink once Done is closed.
func New(source io.Reader, sink io.Writer, endSink func()) *End {
	e := &End{done: make(chan struct{})}
	e.changed.L = &e.mu
	go e.read(source)
	go e.write(sink, endSink)
	return e
}

// Done is closed when the channel is over.
func (e *End) Done() <-chan struct{} { return e.done }

// Err returns nil if both streams were complete. Otherwise it returns the error of the source or the sink, or ErrClosed.
// Call it after Done is closed.
func (e *End) Err() error {
	if errors.Is(e.outcome, io.EOF) {
		return nil
	}
	return e.outcome
}

// Close ends the channel at once. The other end learns of it if there is a link.
func (e *End) Close() { e.update(func() { e.end(ErrClosed) }) }

// end records the outcome, unless there is one. The caller holds mu.
func (e *End) end(outcome error) {
	if e.outcome == nil {
		e.outcome = outcome
		close(e.done)
	}
}

// update makes a change, ends the channel if nothing is left to do, and wakes all that wait.
func (e *End) update(change func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change()
	if e.sourceEnded && len(e.out.chunks) == 0 && (e.sinkEnded || e.failure != nil) {
		e.end(cmp.Or(e.failure, io.EOF))
	}
	e.changed.Broadcast()
}

// await blocks until ready, which runs with mu held, returns true. It returns false once the channel is over.
func (e *End) await(ready func() bool) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	for e.outcome == nil && !ready() {
		e.changed.Wait()
	}
	return e.outcome == nil
}

func (e *End) read(source io.Reader) {
	var err error
	for err == nil && e.await(func() bool { return e.out.weight < window }) {
		var next chunk
		next, err = readChunk(source)
		e.update(func() {
			if len(next.data()) > 0 {
				e.out.push(next)
			}
			if errors.Is(err, io.EOF) {
				e.out.push(newChunk(0))
			} else {
				e.failure = cmp.Or(e.failure, err)
			}
			e.sourceEnded = err != nil
		})
	}
}

func (e *End) write(sink io.Writer, endSink func()) {
	var next chunk
	var err error
	for e.await(func() bool { next = e.in.at(e.in.first); return next != nil }) {
		last := len(next.data()) == 0
		switch {
		case err != nil: // what follows is dropped, so that the other end can finish
		case last:
			endSink()
		default:
			_, err = sink.Write(next.data())
		}
		e.update(func() {
			e.in.dropBefore(e.in.first + 1)
			e.sinkEnded, e.failure = last, cmp.Or(e.failure, err)
		})
	}
}

// Over returns an end that carries a TCP connection, and closes that when the channel is over.
func Over(conn net.Conn) *End {
	tcp, _ := conn.(*net.TCPConn)
	e := New(tcp, tcp, func() { _ = tcp.CloseWrite() })
	go func() {
		if <-e.Done(); e.Err() != nil {
			_ = tcp.SetLinger(0) // a reset, so that a part of a stream is not taken for the whole
		}
		_ = tcp.Close()
	}()
	return e
}
