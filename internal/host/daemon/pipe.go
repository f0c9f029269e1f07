package daemon

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"

	"hecate/internal/host/proc"
	"hecate/internal/protocol/wire"
)

// pipeIdleTimeout is how long a pipe lasts without a byte from the far end, which pings every few seconds.
const pipeIdleTimeout = time.Minute

// pipeBuffer is how many bytes each stage of a pipe can hold. With less, a large transfer spends its time on waking
// the next process.
const pipeBuffer = 1 << 20

// Pipe joins an SSH connection's stdin and stdout to the running daemon's socket. It returns when either side ends, or
// when the far end falls silent, because sshd may not notice a cut cable for hours.
func (d Daemon) Pipe(ctx context.Context, in io.Reader, out io.Writer) error {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: d.Socket()})
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetWriteBuffer(pipeBuffer) // a smaller one only costs time
	ended := make(chan error, 2)
	var heard atomic.Bool
	if file, ok := in.(*os.File); ok {
		proc.WidenPipe(file, pipeBuffer)
	}
	if file, ok := out.(*os.File); ok {
		proc.WidenPipe(file, pipeBuffer)
	}
	go func() { ended <- relay(conn, in, &heard) }()
	go func() { ended <- relay(out, conn, new(atomic.Bool)) }()
	for {
		select {
		case err := <-ended:
			return err
		case <-ctx.Done():
			return nil
		case <-time.After(pipeIdleTimeout):
			if !heard.Swap(false) {
				return errors.New("the other end has gone silent")
			}
		}
	}
}

// relay copies with plain reads and writes, and sets heard whenever bytes arrive.
func relay(to io.Writer, from io.Reader, heard *atomic.Bool) error {
	_, err := io.CopyBuffer(wire.Writer(func(data []byte) error {
		heard.Store(true)
		_, err := to.Write(data)
		// In a large transfer ssh delivers small packets. Let some gather, instead of waking the daemon for each.
		if len(data) >= 16<<10 && len(data) < pipeBuffer/4 {
			time.Sleep(time.Millisecond)
		}
		return err
	}), struct{ io.Reader }{from}, make([]byte, pipeBuffer))
	return err
}
