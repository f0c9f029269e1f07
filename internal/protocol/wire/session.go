package wire

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"hecate/internal/host/version"
	"hecate/internal/render/text"
)

const (
	// marker opens the stream. What comes before it is a login's noise.
	marker   = "\n\x00hecate-stream\n"
	maxNoise = 1 << 20
	// protocol changes only if an older peer could not be spoken to at all.
	protocol = 1
)

// Hello is what a server says of itself after the marker.
type Hello struct {
	Protocol int    `cbor:"Protocol"`
	Version  string `cbor:"Version"`
	PID      int    `cbor:"PID"`
	// Capabilities is empty from version 1.0.
	Capabilities []Capability `cbor:"Capabilities,omitempty"`
}

// Capability names something that a server honours, and that an older one would silently ignore.
type Capability string

// maxCapabilities bounds those that are kept of a greeting.
const maxCapabilities = 256

// Session is the client's end of a connection. Each call has its own stream and
// its own window, so a large transfer does not hold up the others.
type Session struct {
	Server Hello
	// Untrusted has every message vetted before it is decoded. Set it before any call.
	Untrusted bool
	mux       *yamux.Session
	link      *link
}

// link notes whether anything at all has been read.
type link struct {
	io.Reader
	io.WriteCloser
	heard atomic.Bool
}

func (l *link) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	if n > 0 {
		l.heard.Store(true)
	}
	return n, err
}

// Connect waits for the server's greeting on conn. It owns conn from then on;
// ctx bounds only the greeting.
func Connect(ctx context.Context, conn io.ReadWriteCloser) (*Session, error) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	reader := bufio.NewReader(conn)
	hello, err := readGreeting(reader)
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	l := &link{Reader: &answersOnly{Reader: reader}, WriteCloser: &coalescer{WriteCloser: conn}}
	return &Session{Server: hello, link: l, mux: must(yamux.Client(l, muxConfig()))}, nil
}

func readGreeting(r *bufio.Reader) (Hello, error) {
	if err := SkipTo(r, marker); err != nil {
		return Hello{}, err
	}
	hello, err := Read[Hello](r)
	hello.Version = text.Clip(hello.Version, 64)
	hello.Capabilities = slices.Clone(hello.Capabilities[:min(len(hello.Capabilities), maxCapabilities)])
	if err == nil && hello.Protocol != protocol {
		err = fmt.Errorf("hecate %q speaks protocol %d and this one speaks %d", hello.Version, hello.Protocol, protocol)
	}
	return hello, err
}

// SkipTo discards what r holds, up to and including mark.
func SkipTo(r *bufio.Reader, mark string) error {
	var seen []byte
	for !bytes.HasSuffix(seen, []byte(mark)) {
		b, err := r.ReadByte()
		if err != nil {
			return err
		}
		if seen = append(seen, b); len(seen) > maxNoise {
			return errors.New("the login printed over 1 MB before hecate could start")
		}
	}
	return nil
}

func greet(w io.Writer, capabilities []Capability) error {
	hello := Hello{Protocol: protocol, Version: version.Number, PID: os.Getpid(), Capabilities: capabilities}
	greeting := bytes.NewBufferString(marker)
	if err := Write(greeting, hello); err != nil {
		return err
	}
	_, err := greeting.WriteTo(w)
	return err
}

func muxConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard
	// Liveness is CloseOnSilence's job: a client stopped with Ctrl-Z is not dead.
	config.EnableKeepAlive = false
	config.StreamOpenTimeout = 0
	config.MaxStreamWindowSize = 1 << 20 // 50 MB/s over a round trip of 20 ms
	config.ConnectionWriteTimeout = time.Hour
	return config
}

// Close ends the session and every call on it.
func (s *Session) Close() { _ = s.mux.Close() }

// Done is closed when the session has ended.
func (s *Session) Done() <-chan struct{} { return s.mux.CloseChan() }

// Ping measures one round trip.
func (s *Session) Ping() (time.Duration, error) { return s.mux.Ping() }

// CloseOnSilence blocks until the session ends, and ends it once nothing has
// arrived for the given time, a ping notwithstanding; it reports whether it did.
func (s *Session) CloseOnSilence(limit time.Duration) bool {
	defer s.Close()
	return awaitSilence(&s.link.heard, limit, s.Done(), func() { _, _ = s.Ping() })
}

// awaitSilence counts its own ticks instead of reading a clock, so that a machine
// that has slept does not blame its peers.
func awaitSilence(heard *atomic.Bool, limit time.Duration, done <-chan struct{}, ping func()) bool {
	const ticks = 8
	tick := limit / ticks
	timer := time.NewTimer(tick)
	defer timer.Stop()
	for quiet := 0; quiet < ticks; quiet++ {
		select {
		case <-done:
			return false
		case <-timer.C:
		}
		timer.Reset(time.Until(time.Now().Add(tick * 3 / 2).Truncate(tick))) // in step with all other sessions, for one wake-up
		if heard.Swap(false) {
			quiet = -1
		} else if quiet == 4 {
			go ping()
		}
	}
	return true
}
