package keeper

import (
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"hecate/internal/protocol/channel"
	"hecate/internal/protocol/wire"
)

// guestDrain is how long a guest's output may be silent after it has exited. A process that it left may hold the pipe.
const guestDrain = 200 * time.Millisecond

// guest is a command that runs beside the attempt's. It counts as a part of the job, and ends with it.
type guest struct {
	// stdin and outputs are the keeper's ends. With a terminal, they are one file.
	stdin    *os.File
	outputs  []*os.File
	terminal bool
	// to is where messages for the client go. A pipe takes each write whole.
	to *io.PipeWriter
	// jobEnds is closed when the job is being ended.
	jobEnds chan struct{}
}

func openGuest(t *tree, request channel.Guest) (*openChannel, error) {
	g := &guest{terminal: request.Term != "", jobEnds: make(chan struct{})}
	child, err := g.openFiles(request.Size)
	defer closeAll(child)
	var pid int
	var exited <-chan syscall.WaitStatus
	if err == nil {
		pid, exited, err = t.admit(command{
			argv: slices.Concat(t.spec.GuestPrefix, request.Argv), term: request.Term, guest: true,
			files: [3]uintptr{child[0].Fd(), child[1].Fd(), child[2].Fd()},
		})
	}
	if err != nil {
		closeAll(append(g.outputs, g.stdin))
		return nil, err
	}
	source, to := io.Pipe()
	from, sink := io.Pipe()
	g.to = to
	end := channel.New(source, sink, func() {})
	go g.feed(from)
	go g.report(exited)
	go func() {
		<-end.Done()
		t.hangUp(pid)
		_, _ = source.Close(), from.Close()
		closeAll(append(g.outputs, g.stdin))
	}()
	return &openChannel{End: end, stop: sync.OnceFunc(func() {
		close(g.jobEnds)
		if g.terminal { // an interactive shell ignores SIGTERM
			t.hangUp(pid)
		}
	})}, nil
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// openFiles returns the guest's stdin, stdout and stderr.
func (g *guest) openFiles(size channel.Size) (child []*os.File, err error) {
	if g.terminal {
		blocking, tty, err := pty.Open()
		if err != nil {
			return nil, err
		}
		defer blocking.Close()
		resize(tty, size)
		own, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return []*os.File{tty}, err
		}
		err = unix.SetNonblock(own, true) // so that a deadline, or closing it, ends a read
		g.stdin = os.NewFile(uintptr(own), "terminal")
		g.outputs = []*os.File{g.stdin}
		return []*os.File{tty, tty, tty}, err
	}
	for i := range 3 {
		r, w, err := os.Pipe()
		switch {
		case err != nil:
			return child, err
		case i == 0:
			child, g.stdin = append(child, r), w
		default:
			child, g.outputs = append(child, w), append(g.outputs, r)
		}
	}
	return child, nil
}

func resize(terminal *os.File, size channel.Size) {
	if raw, err := terminal.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: size.Rows, Col: size.Columns})
		})
	}
}

// feed applies the client's messages.
func (g *guest) feed(from io.Reader) {
	for {
		input, err := wire.Read[channel.GuestInput](from)
		switch {
		case err != nil:
			return
		case input.Rows > 0:
			resize(g.stdin, input.Size)
		case input.End && !g.terminal:
			_ = g.stdin.Close()
		default:
			_, _ = g.stdin.Write(input.Data) // the guest need not read its input
		}
	}
}

// report sends the guest's output, and then its exit status.
func (g *guest) report(exited <-chan syscall.WaitStatus) {
	var copying sync.WaitGroup
	var gone atomic.Bool
	for i, output := range g.outputs {
		copying.Go(func() {
			for block := make([]byte, 64<<10); ; {
				if gone.Load() {
					_ = output.SetReadDeadline(time.Now().Add(guestDrain))
				}
				n, err := output.Read(block)
				if err != nil || wire.Write(g.to, channel.GuestOutput{Data: block[:n], Stderr: i == 1}) != nil {
					return
				}
			}
		})
	}
	status := <-exited
	gone.Store(true)
	for _, output := range g.outputs {
		_ = output.SetReadDeadline(time.Now().Add(guestDrain))
	}
	copying.Wait()
	exit := channel.GuestOutput{Exit: new(shellStatus(status))}
	if *exit.Exit > 128 { // the kernel may have killed it for the job's memory just before the keeper learns of that
		select {
		case <-g.jobEnds:
			exit.WithJob = true
		case <-time.After(guestDrain):
		}
	}
	_ = wire.Write(g.to, exit)
}

// shellStatus returns the exit status, or 128+N for signal N.
func shellStatus(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
