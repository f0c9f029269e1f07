package keeper

import (
	"io"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"
)

// drainTime bounds the wait for output once the tree is gone: a process outside
// it, such as an ssh master, may have been handed the pipe.
const drainTime = 2 * time.Second

// streams carries a command's output to its log. Pipes, not the log file itself:
// `echo >/dev/stderr` would truncate a file.
type streams struct {
	child    [3]*os.File
	terminal bool
	own      []*os.File
	copying  sync.WaitGroup
}

func connect(sinks sinks, pane *pane) (*streams, error) {
	s := &streams{terminal: pane != nil}
	var err error
	if s.terminal {
		err = s.openTerminal(sinks, pane)
	} else {
		err = s.openPipes(sinks)
	}
	if err != nil {
		s.closeChildEnds()
		s.drain()
		return nil, err
	}
	return s, nil
}

func (s *streams) openPipes(sinks sinks) (err error) {
	if s.child[0], err = os.Open(os.DevNull); err != nil {
		return err
	}
	for fd := 1; fd <= 2; fd++ {
		var own *os.File
		if own, s.child[fd], err = os.Pipe(); err != nil {
			return err
		}
		s.copy(sinks[fd-1], own)
	}
	return nil
}

// openTerminal gives the command a terminal of its own and mirrors it in the
// pane, so that the log is exact and the job outlives tmux.
func (s *streams) openTerminal(sinks sinks, pane *pane) error {
	own, child, err := pty.Open()
	if err != nil {
		return err
	}
	s.child = [3]*os.File{child, child, child}
	pane.drive(own)
	s.copy(io.MultiWriter(sinks[0], pane), own)
	return nil
}

func (s *streams) copy(to io.Writer, from *os.File) {
	s.own = append(s.own, from)
	s.copying.Go(func() { _, _ = io.Copy(to, from) }) // a terminal ends with EIO
}

func (s *streams) closeChildEnds() {
	for _, file := range slices.Compact(s.child[:]) {
		_ = file.Close()
	}
}

func (s *streams) drain() {
	drained := make(chan struct{})
	go func() {
		s.copying.Wait()
		close(drained)
	}()
	select {
	case <-drained:
	case <-time.After(drainTime):
	}
	for _, file := range s.own {
		_ = file.Close()
	}
}

// pane is the tmux pane that this process runs in.
type pane struct{}

// Write never fails: the pane may have been killed, and the job goes on.
func (*pane) Write(p []byte) (int, error) {
	_, _ = os.Stdout.Write(p)
	return len(p), nil
}

// drive passes the pane's keys and size on to the job's terminal.
func (*pane) drive(terminal *os.File) {
	_, _ = term.MakeRaw(int(os.Stdin.Fd())) // the pane closes with this process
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
