package keeper

import (
	"bytes"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// drainTime bounds the wait for output once the tree is gone: a process outside
// it, such as an ssh master, may have been handed the pipe.
const drainTime = 2 * time.Second

// streams carries a command's output to its log. Pipes, not the log file itself:
// `echo >/dev/stderr` would truncate a file.
type streams struct {
	child    [3]uintptr
	terminal bool
	// closeChildEnds is called once the command has them.
	closeChildEnds func()
	// unwatched holds the pipes until watch is called. What a brief command writes fits in them.
	unwatched []pipe
	own       []*os.File
	copying   sync.WaitGroup
}

type pipe struct {
	from int
	to   io.Writer
}

var devNull = sync.OnceValues(func() (*os.File, error) { return os.Open(os.DevNull) })

func connect(sinks sinks, pane *pane) (*streams, error) {
	s := &streams{terminal: pane != nil}
	if s.terminal {
		return s, s.openTerminal(sinks, pane)
	}
	return s, s.openPipes(sinks)
}

func (s *streams) openPipes(sinks sinks) error {
	null, err := devNull()
	if err != nil {
		return err
	}
	s.child[0], s.closeChildEnds = null.Fd(), func() {
		for i := range s.unwatched {
			_ = unix.Close(int(s.child[i+1]))
		}
	}
	for i, sink := range sinks {
		var ends [2]int
		if err := unix.Pipe(ends[:]); err != nil {
			s.closeChildEnds()
			s.drain()
			return err
		}
		unix.CloseOnExec(ends[0]) // in time, as a keeper starts one command at once
		unix.CloseOnExec(ends[1])
		_, _ = unix.FcntlInt(uintptr(ends[0]), unix.F_SETFL, unix.O_NONBLOCK)
		s.child[i+1], s.unwatched = uintptr(ends[1]), append(s.unwatched, pipe{ends[0], sink})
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
	s.child, s.closeChildEnds = [3]uintptr{child.Fd(), child.Fd(), child.Fd()}, func() { _ = child.Close() }
	pane.drive(own)
	s.copy(io.MultiWriter(sinks[0], pane), own)
	return nil
}

// watch has output copied as it comes, from now on.
func (s *streams) watch() {
	for _, p := range s.unwatched {
		s.copy(p.to, os.NewFile(uintptr(p.from), "output"))
	}
	s.unwatched = nil
}

func (s *streams) copy(to io.Writer, from *os.File) {
	s.own = append(s.own, from)
	s.copying.Go(func() { _, _ = io.Copy(to, from) }) // a terminal ends with EIO
}

// emptied copies a little from a pipe. If that was all that there will be, it closes it.
func (p pipe) emptied() bool {
	var block [2048]byte
	for range 2 {
		n, err := unix.Read(p.from, block[:])
		if err != nil {
			return false
		} else if n == 0 {
			_ = unix.Close(p.from)
			return true
		}
		_, _ = p.to.Write(bytes.Clone(block[:n]))
	}
	return false
}

// drain copies the rest of the output.
func (s *streams) drain() {
	s.unwatched = slices.DeleteFunc(s.unwatched, pipe.emptied)
	if s.watch(); len(s.own) == 0 {
		return
	}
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
