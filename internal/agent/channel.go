package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"sync/atomic"
	"syscall"

	"hecate/exec"
	"hecate/internal/protocol/channel"
	"hecate/internal/protocol/wire"
)

// openChannel returns a link to a channel in an attempt's keeper. All that passes on it keeps the attempt from being idle.
func (reg *registry) openChannel(ctx context.Context, request channel.Request) (io.ReadWriteCloser, error) {
	reg.mu.Lock()
	at := reg.attempts[request.Key]
	var process exec.Interactive
	if at != nil {
		process, _ = at.process.(exec.Interactive)
	}
	active := reg.active[at]
	reg.mu.Unlock()
	switch {
	case !active:
		return nil, wire.Ended.Errorf("it has ended")
	case process == nil:
		return nil, wire.Away.Errorf("its node is still looking for its keeper")
	}
	if guest := request.Guest; guest != nil && guest.Term != "" {
		guest.Term = knownTerminal(ctx, guest.Term)
	}
	link, err := process.Open(ctx, request)
	if err != nil {
		return nil, err
	}
	return usedLink{link, &at.touched}, nil
}

// usedLink sets a flag whenever bytes pass. Each end confirms what it receives, so it is enough to watch one direction.
type usedLink struct {
	io.ReadWriteCloser
	used *atomic.Bool
}

func (l usedLink) Write(p []byte) (int, error) {
	l.used.Store(true)
	return l.ReadWriteCloser.Write(p)
}

// checkPortsFree keeps a job from starting if its port would lead to somebody else's server.
func checkPortsFree(ports []int) error {
	for _, port := range ports {
		listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
		switch {
		case errors.Is(err, syscall.EADDRINUSE):
			return fmt.Errorf("another program on the node listens on port %d; --port auto picks a free one", port)
		case errors.Is(err, syscall.EACCES) && runtime.GOOS == "linux": // macOS lets anyone listen there on all addresses
			return fmt.Errorf("only root may listen on port %d of the node; --port auto picks a free one", port)
		case err == nil:
			_ = listener.Close()
		}
	}
	return nil
}
