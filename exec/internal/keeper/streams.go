package keeper

import (
	"bytes"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"hecate/internal/host/proc"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// drainTime bounds the wait for output once the tree is gone. A process outside the tree, such as an ssh master, may
// still hold the pipe.
const drainTime = 2 * time.Second

// streams carries a command's output to its sinks. The command gets pipes and not the log file itself, because
// `echo >/dev/stderr` would truncate a file.
type streams struct {
	child [3]uintptr // the command's stdin, stdout and stderr
	// input leads to the command's stdin, or is nil.
	input *os.File
	// closeChildEnds must be called once the command has started.
	closeChildEnds func()
	// unwatched holds the pipes until watch is called. A brief command's output fits in their buffers.
	unwatched []pipe
	own       []*os.File // the ends that are being copied from
	copying   sync.WaitGroup
}

type pipe struct {
	from int
	to   io.Writer
}

var devNull = sync.OnceValues(func() (*os.File, error) { return os.Open(os.DevNull) })

// openStreams opens a terminal if pane is not nil, and pipes otherwise. Without withInput, stdin is then /dev/null.
func openStreams(sinks sinks, pane *pane, withInput bool) (*streams, error) {
	s := &streams{}
	if pane != nil {
		return s, s.openTerminal(sinks, pane)
	}
	if err := s.openPipes(sinks); err != nil || !withInput {
		return s, err
	}
	child, own, err := os.Pipe()
	closeOutputs := s.closeChildEnds
	if err != nil {
		closeOutputs()
		s.drain()
		return s, err
	}
	proc.WidenPipe(child, 1<<20)
	s.child[0], s.input = child.Fd(), own
	s.closeChildEnds = func() {
		closeOutputs()
		_ = child.Close()
	}
	return s, nil
}

func (s *streams) openPipes(sinks sinks) error {
	null, err := devNull()
	if err != nil {
		return err
	}
	s.child[0] = null.Fd()
	s.closeChildEnds = func() {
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
		unix.CloseOnExec(ends[0]) // no fork can come first: a keeper starts one command at a time
		unix.CloseOnExec(ends[1])
		_, _ = unix.FcntlInt(uintptr(ends[0]), unix.F_SETFL, unix.O_NONBLOCK)
		s.child[i+1] = uintptr(ends[1])
		s.unwatched = append(s.unwatched, pipe{ends[0], sink})
	}
	return nil
}

// openTerminal gives the command a terminal of its own and mirrors it in the pane, so that the log is exact and the
// job outlives tmux.
func (s *streams) openTerminal(sinks sinks, pane *pane) error {
	own, child, err := pty.Open()
	if err != nil {
		return err
	}
	s.child = [3]uintptr{child.Fd(), child.Fd(), child.Fd()}
	s.closeChildEnds = func() { _ = child.Close() }
	pane.forwardInput(own)
	s.copy(io.MultiWriter(sinks[0], pane), own)
	return nil
}

// watch starts copying output in the background.
func (s *streams) watch() {
	for _, p := range s.unwatched {
		s.copy(p.to, os.NewFile(uintptr(p.from), "output"))
	}
	s.unwatched = nil
}

func (s *streams) copy(to io.Writer, from *os.File) {
	s.own = append(s.own, from)
	s.copying.Go(func() { pour(to, from) })
}

// Output counts as a flood once floodSize bytes have come within floodTime.
const floodSize, floodTime = 1 << 20, 50 * time.Millisecond

// pour copies until a read fails, which for a terminal is its end. It takes a flood in large blocks, since waking for
// each of a program's small writes costs more than the program. Only a flood gets a large pipe: a user has few of them.
func pour(to io.Writer, from *os.File) {
	block := make([]byte, 32<<10)
	since, count := time.Now(), 0
	for {
		n, err := from.Read(block)
		if n > 0 {
			_, _ = to.Write(block[:n])
		}
		if err != nil {
			return
		}
		switch count += n; {
		case len(block) == floodSize:
			if n >= 4<<10 && n < floodSize/4 {
				time.Sleep(time.Millisecond)
			}
		case time.Since(since) > floodTime:
			since, count = time.Now(), 0
		case count >= floodSize:
			if count = 0; proc.WidenPipe(from, floodSize) {
				block = make([]byte, floodSize)
			}
		}
	}
}

// drainSmall copies a little output without blocking. If it reaches the end, it closes the pipe and returns true.
func (p pipe) drainSmall() bool {
	var block [2048]byte
	for range 2 {
		n, err := unix.Read(p.from, block[:])
		if err != nil {
			return false
		}
		if n == 0 {
			_ = unix.Close(p.from)
			return true
		}
		_, _ = p.to.Write(bytes.Clone(block[:n]))
	}
	return false
}

// drain copies the rest of the output.
func (s *streams) drain() {
	_ = s.input.Close() // only now, so that no process mistakes a kill for the end of its input
	s.unwatched = slices.DeleteFunc(s.unwatched, pipe.drainSmall)
	s.watch()
	if len(s.own) == 0 {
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
