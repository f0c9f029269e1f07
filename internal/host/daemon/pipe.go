package daemon

import (
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"
)

// pipeIdleTimeout is how long a pipe lasts without a byte from the far end, which pings every few seconds.
const pipeIdleTimeout = time.Minute

// Pipe joins an SSH connection's stdin and stdout to the running daemon's socket. It returns when either side ends, or
// when the far end falls silent, because sshd may not notice a cut cable for hours.
func (d Daemon) Pipe(ctx context.Context, in io.Reader, out io.Writer) error {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", d.Socket())
	if err != nil {
		return err
	}
	defer conn.Close()
	ended := make(chan error, 2)
	watched := &watchedReader{Reader: in}
	relay := func(to io.Writer, from io.Reader) {
		_, err := io.Copy(struct{ io.Writer }{to}, struct{ io.Reader }{from}) // plain reads and writes, no splice
		ended <- err
	}
	go relay(conn, watched)
	go relay(out, conn)
	for {
		select {
		case err := <-ended:
			return err
		case <-ctx.Done():
			return nil
		case <-time.After(pipeIdleTimeout):
			if !watched.heard.Swap(false) {
				return errors.New("the other end has gone silent")
			}
		}
	}
}

// watchedReader sets heard after every read.
type watchedReader struct {
	io.Reader
	heard atomic.Bool
}

func (r *watchedReader) Read(p []byte) (int, error) {
	defer r.heard.Store(true)
	return r.Reader.Read(p)
}
