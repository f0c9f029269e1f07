package wire

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"hecate/internal/host/version"
	"hecate/internal/render/text"
)

const (
	// marker starts the stream. Anything before it, such as the output of a login script, is skipped.
	marker = "\n\x00hecate-stream\n"
	// maxNoise limits the bytes skipped before a marker.
	maxNoise = 1 << 20
	// protocol is the version number. It changes only if compatibility with older peers is impossible.
	protocol = 1
)

// Hello is the server's greeting, which follows the marker.
type Hello struct {
	Protocol int    `cbor:"Protocol"`
	Version  string `cbor:"Version"`
	PID      int    `cbor:"PID"`
	// Capabilities is empty if the server is version 1.0.
	Capabilities []Capability `cbor:"Capabilities,omitempty"`
}

// Capability names a feature that a server supports, and that an older server would silently ignore.
type Capability string

// maxCapabilities limits how many capabilities of a greeting are kept.
const maxCapabilities = 256

// Session is the client's end of a connection. Each call has its own stream and
// its own window, so a large transfer does not hold up the others.
type Session struct {
	Server Hello
	// Untrusted makes every call check the size and numbers of a message before decoding it. Set it before any call.
	Untrusted bool
	mux       *yamux.Session
	link      *link
}

// link is the connection under a yamux session.
type link struct {
	io.Reader
	io.WriteCloser
	// heard is set whenever bytes arrive. awaitSilence clears it.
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
	Widen(conn)
	reader := bufio.NewReader(conn)
	hello, err := readGreeting(reader)
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	l := &link{Reader: &serverGuard{Reader: reader}, WriteCloser: &coalescer{WriteCloser: conn}}
	config := muxConfig()
	config.MaxStreamWindowSize *= 2 // what a server sends shows that it is alive, so no ping needs to get past it
	return &Session{Server: hello, link: l, mux: must(yamux.Client(l, config))}, nil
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

// SkipTo reads and discards bytes up to and including mark. It fails if mark is not within the first 1 MB.
func SkipTo(r *bufio.Reader, mark string) error {
	var seen []byte
	for !bytes.HasSuffix(seen, []byte(mark)) {
		b, err := r.ReadByte()
		if err != nil {
			return err
		}
		seen = append(seen, b)
		if len(seen) > maxNoise {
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

// Widen lets a local socket hold a whole window, so that a large transfer does not wake its reader for every small part.
// The memory is used only while it holds data.
func Widen(conn io.Writer) {
	if socket, ok := conn.(*net.UnixConn); ok {
		_ = socket.SetWriteBuffer(1 << 20)
	}
}

func muxConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard
	// yamux's keepalive would disconnect a client that is stopped with Ctrl-Z. CloseOnSilence checks liveness instead.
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

// CloseOnSilence blocks until the session ends. If nothing arrives for the duration of limit, even after a ping, it
// closes the session and returns true.
func (s *Session) CloseOnSilence(limit time.Duration) bool {
	defer s.Close()
	return awaitSilence(&s.link.heard, limit, s.Done(), func() { _, _ = s.Ping() })
}

// awaitSilence returns true once heard has stayed false for limit, or false once done is closed. It counts timer ticks
// instead of reading a clock, so that a machine that wakes from sleep does not consider its peers silent.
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
		// Align the ticks of all sessions, so that the process wakes once for all of them.
		timer.Reset(time.Until(time.Now().Add(tick * 3 / 2).Truncate(tick)))
		if heard.Swap(false) {
			quiet = -1
		} else if quiet == ticks/2 {
			go ping()
		}
	}
	return true
}
