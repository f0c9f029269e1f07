package keeper

import (
	"cmp"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/term"
)

// pane is the tmux pane that this process runs in.
type pane struct{}

// Write never fails, because the job must keep running if the pane is killed.
func (*pane) Write(p []byte) (int, error) {
	_, _ = os.Stdout.Write(p)
	return len(p), nil
}

// forwardInput passes the pane's keys and size to the job's terminal.
func (*pane) forwardInput(terminal *os.File) {
	_, _ = term.MakeRaw(int(os.Stdin.Fd())) // never restored: the pane closes with this process
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	_ = pty.InheritSize(os.Stdin, terminal)
	go func() {
		for range resized {
			_ = pty.InheritSize(os.Stdin, terminal)
		}
	}()
	go func() { _, _ = io.Copy(terminal, os.Stdin) }()
}

// term returns the type of the pane's terminal, or "" if p is nil.
func (p *pane) term() string {
	if p == nil {
		return ""
	}
	return cmp.Or(os.Getenv("TERM"), "screen")
}
