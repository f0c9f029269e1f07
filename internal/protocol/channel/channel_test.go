package channel

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// cutLink breaks after it has passed on a number of bytes, in the middle of whatever frame that is.
type cutLink struct {
	net.Conn
	left int
}

func (l *cutLink) Write(p []byte) (int, error) {
	if len(p) <= l.left {
		l.left -= len(p)
		return l.Conn.Write(p)
	}
	_, _ = l.Conn.Write(p[:l.left])
	_ = l.Close()
	return 0, io.ErrClosedPipe
}

// join carries a channel until one end is over. Each link breaks after the bytes that budget returns.
func join(a, b *End, budget func() int) {
	for over := false; !over; {
		near, far := net.Pipe()
		first, second := &cutLink{near, budget()}, &cutLink{far, budget()}
		otherOver := make(chan bool)
		go func() { otherOver <- b.Carry(second) }()
		over = a.Carry(first)
		over = <-otherOver || over
	}
}

func endless() int { return math.MaxInt }

func TestBothStreamsArriveWholeThroughCuts(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		var sent [2][]byte
		var got [2]bytes.Buffer
		var ended [2]atomic.Bool
		var ends [2]*End
		for i := range ends {
			sent[i] = make([]byte, random.IntN(3*window/2))
			_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(i)}).Read(sent[i])
			source := io.MultiReader(iotest.OneByteReader(bytes.NewReader(sent[i][:len(sent[i])/1e4])),
				bytes.NewReader(sent[i][len(sent[i])/1e4:]))
			ends[i] = New(source, &got[1-i], func() { ended[1-i].Store(true) })
		}
		join(ends[0], ends[1], func() int { return random.IntN(4 * maxChunk) })
		for i, end := range ends {
			end.Close() // the last confirmation may have been cut
			if !ended[i].Load() || !bytes.Equal(got[i].Bytes(), sent[i]) {
				t.Fatalf("seed %d: end %d sent %d bytes, and %d arrived", seed, i, len(sent[i]), got[i].Len())
			}
		}
	}
}

type countingReader struct{ read atomic.Int64 }

func (r *countingReader) Read(p []byte) (int, error) {
	r.read.Add(int64(len(p)))
	return len(p), nil
}

func TestASlowSinkHoldsTheSourceBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var source countingReader
		unread, sink := io.Pipe()
		a, b := New(&source, io.Discard, func() {}), New(strings.NewReader(""), sink, func() {})
		go join(a, b, endless)
		synctest.Wait()
		if read := source.read.Load(); read < window/2 || read > window+maxChunk {
			t.Errorf("%d bytes were read, with a window of %d", read, window)
		}
		_ = unread.Close()
		<-a.Done()
		if <-b.Done(); !errors.Is(a.Err(), ErrClosed) || !errors.Is(b.Err(), io.ErrClosedPipe) {
			t.Errorf("after the sink failed: %v and %v", a.Err(), b.Err())
		}
	})
}

func TestAFailedSourceIsNotAnEndOfStream(t *testing.T) {
	failure := errors.New("bad sector")
	var got bytes.Buffer
	a := New(io.MultiReader(strings.NewReader("part"), iotest.ErrReader(failure)), io.Discard, func() {})
	b := New(strings.NewReader(""), &got, func() { t.Error("the stream was ended") })
	join(a, b, endless)
	if !errors.Is(a.Err(), failure) || !errors.Is(b.Err(), ErrClosed) || got.String() != "part" {
		t.Errorf("got %q, with %v and %v", &got, a.Err(), b.Err())
	}
}

func TestAnEndThatLiesIsDropped(t *testing.T) {
	for name, frames := range map[string][]byte{
		"resumes in the future":   header(helloFrame, 1<<40),
		"confirms what it lacks":  append(header(helloFrame, 0), header(deliveredFrame, 1<<40)...),
		"sends a huge chunk":      header(dataFrame, 1<<40),
		"sends an unknown frame":  header(99, 0),
		"sends beyond the window": bytes.Repeat(newChunk(maxChunk), 3*window/maxChunk),
	} {
		unread, sink := io.Pipe()
		end := New(strings.NewReader(""), sink, func() {})
		near, far := net.Pipe()
		go func() { _, _ = io.Copy(io.Discard, far) }()
		go func() { _, _ = far.Write(frames) }()
		if !end.Carry(near) || !errors.Is(end.Err(), errGarbled) {
			t.Errorf("an end that %s: %v", name, end.Err())
		}
		_ = unread.Close()
	}
}
