package wire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	echo    = Method[string, string]("echo")
	flood   = Method[None, []byte]("flood")
	nothing = Method[None, []string]("nothing")
)

// connect serves the test methods after printing noise, as a login shell may. The channel receives a value for
// each block that flood sends.
func connect(t *testing.T, noise string) (*Session, <-chan None) {
	t.Helper()
	var server Server
	sent := make(chan None, 64)
	echo.Answer(&server, func(_ context.Context, s string) (string, error) {
		if s == "" {
			return "", Invalid.Errorf("say something")
		}
		return s, nil
	})
	nothing.Answer(&server, func(context.Context, None) ([]string, error) { return nil, nil })
	flood.Serve(&server, func(_ context.Context, _ None, stream Stream[None, []byte]) error {
		defer close(sent)
		for {
			if err := stream.Send(make([]byte, 64<<10)); err != nil {
				return err
			}
			sent <- None{}
		}
	})
	near, far := net.Pipe()
	go func() {
		_, _ = io.WriteString(far, noise)
		server.ServeConn(t.Context(), far)
	}()
	session, err := Connect(t.Context(), near)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(session.Close)
	return session, sent
}

func TestAnyBytesAreCarriedAfterLoginNoise(t *testing.T) {
	session, _ := connect(t, "Welcome!\n\x00hecate-str\x1b[0m no newline")
	const want = "not \xff UTF-8 \x00"
	if got, err := echo.Ask(t.Context(), session, want); got != want || err != nil {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestErrorsKeepTheirKind(t *testing.T) {
	session, _ := connect(t, "\n")
	if _, err := echo.Ask(t.Context(), session, ""); AsError(err).Kind != Invalid || err.Error() != "say something" {
		t.Errorf("got %v of kind %s", err, AsError(err).Kind)
	}
	const future = Method[None, None]("future")
	if _, err := future.Ask(t.Context(), session, None{}); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("an unknown call gave %v", err)
	}
	session.Close()
	if _, err := echo.Ask(t.Context(), session, "x"); !errors.Is(err, ErrBroken) {
		t.Errorf("a closed session gave %v", err)
	}
}

func TestAStalledTransferDoesNotBlockOtherCalls(t *testing.T) {
	session, sent := connect(t, "\n")
	call, err := flood.Open(t.Context(), session, None{})
	if err != nil {
		t.Fatal(err)
	}
	for range 3 { // the next block overflows the call's window, and nobody reads it
		<-sent
	}
	if got, err := echo.Ask(t.Context(), session, "beat"); got != "beat" || err != nil {
		t.Fatalf("got %q, %v", got, err)
	}
	call.Close()
	for open := true; open; { // the handler ends with the call
		_, open = <-sent
	}
}

func TestOnlyContinuousSilenceEndsASession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var heard atomic.Bool
		silent := make(chan bool)
		go func() { silent <- awaitSilence(&heard, 8*time.Second, nil, func() {}) }()
		for range 10 {
			time.Sleep(6500 * time.Millisecond)
			heard.Store(true)
		}
		last := time.Now()
		if !<-silent || time.Since(last) < 8*time.Second || time.Since(last) > 9*time.Second {
			t.Errorf("it gave up after %v of silence", time.Since(last))
		}
	})
}

func TestBadFramesAreRefused(t *testing.T) {
	for name, frame := range map[string]string{
		"oversized": "\xff\xff\xff\xff",
		"cut short": "\x00\x00\x00\x09",
		"empty":     "\x00\x00\x00\x00",
		"garbled":   "\x00\x00\x00\x02\xff\xff",
		"NaN":       "\x00\x00\x00\x03\xf9\x7e\x00",
	} {
		if _, err := Read[float64](strings.NewReader(frame)); err == nil || errors.Is(err, io.EOF) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestUnknownFieldsAreIgnored(t *testing.T) {
	var buffer bytes.Buffer
	if err := Write(&buffer, struct{ Version, Added string }{"9", "later"}); err != nil {
		t.Fatal(err)
	}
	if hello, err := Read[Hello](&buffer); hello.Version != "9" || err != nil {
		t.Errorf("got %+v, %v", hello, err)
	}
}

func TestANilAnswerIsNotMistakenForTheEndOfTheCall(t *testing.T) {
	session, _ := connect(t, "\n")
	if got, err := nothing.Ask(t.Context(), session, None{}); got != nil || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}

func FuzzWhatAServerSends(f *testing.F) {
	body, _ := Marshal([]float64{1, 1e300})
	f.Add(append([]byte{0, 0, 0, byte(len(body))}, body...))
	f.Fuzz(func(t *testing.T, data []byte) {
		value, err := readChecked[[]float64](bytes.NewReader(data), checkUntrusted)
		if err == nil && slices.ContainsFunc(value, func(x float64) bool { return math.Abs(x) > 1e30 }) {
			t.Errorf("%v passed", value)
		}
		_, wholeErr := io.ReadAll(&serverGuard{Reader: bytes.NewReader(data)})
		_, err = io.ReadAll(&serverGuard{Reader: iotest.OneByteReader(bytes.NewReader(data))})
		if !errors.Is(err, wholeErr) {
			t.Errorf("byte by byte it gives %v, and otherwise %v", err, wholeErr)
		}
	})
}
