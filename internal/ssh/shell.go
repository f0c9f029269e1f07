package ssh

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"hecate/internal/host/proc"
	"hecate/internal/protocol/wire"
)

// replyMarker starts each line printed by the remote function say. It separates replies from a login's other output.
const replyMarker = "hecate-says:"

// shell is a running ssh with /bin/sh at the remote end. sh may read ahead on its stdin, so nothing must be written
// until the previous script has replied.
type shell struct {
	*bufio.Reader
	io.Writer
	cmd          *exec.Cmd
	pipes        []io.Closer
	stderr       tailBuffer
	replyTimeout time.Duration
	timedOut     atomic.Bool
	exited       chan struct{}
	exitErr      error // valid once exited is closed
}

func startShell(cmd *exec.Cmd, replyTimeout time.Duration) (*shell, error) {
	childIn, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childIn.Close()
	out, childOut, err := os.Pipe() // not StdoutPipe, which Wait would close before it is drained
	if err != nil {
		_ = in.Close()
		return nil, err
	}
	defer childOut.Close()
	sh := &shell{
		Reader:       bufio.NewReader(&widening{pipe: out}),
		Writer:       &widening{pipe: in},
		cmd:          cmd,
		pipes:        []io.Closer{in, out},
		replyTimeout: replyTimeout,
		exited:       make(chan struct{}),
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = childIn, childOut, &sh.stderr
	if err := cmd.Start(); err != nil {
		_, _ = in.Close(), out.Close()
		return nil, err
	}
	go func() {
		sh.exitErr = cmd.Wait()
		_ = in.Close()
		close(sh.exited)
	}()
	return sh, nil
}

// ask runs a script, and returns the text of its first call to say.
func (sh *shell) ask(script string) (string, error) {
	if _, err := io.WriteString(sh, "{\n"+script+"\n}\n"); err != nil {
		return "", err
	}
	return sh.readReply()
}

// readReply returns the text of the next call to say. It closes the shell if none comes within replyTimeout.
func (sh *shell) readReply() (string, error) {
	timer := time.AfterFunc(sh.replyTimeout, func() {
		sh.timedOut.Store(true)
		_ = sh.Close()
	})
	defer timer.Stop()
	if err := wire.SkipTo(sh.Reader, "\n"+replyMarker); err != nil {
		return "", err
	}
	line, err := sh.ReadSlice('\n')
	return strings.TrimSpace(string(line)), err
}

// Close ends ssh. A remote `hecate pipe` then exits, because its stdin closes.
func (sh *shell) Close() error {
	for _, pipe := range sh.pipes {
		_ = pipe.Close()
	}
	_ = sh.cmd.Process.Signal(syscall.SIGTERM)
	return nil
}

// closeAndWait gives ssh a moment to print why it failed, then ends it and returns its exit error.
func (sh *shell) closeAndWait() error {
	select {
	case <-sh.exited:
	case <-time.After(500 * time.Millisecond):
	}
	_ = sh.Close()
	<-sh.exited
	return sh.exitErr
}

// tailBuffer keeps the last 32 KB written to it. It is safe for concurrent use.
type tailBuffer struct {
	mu   sync.Mutex
	tail []byte
}

func (b *tailBuffer) Write(p []byte) (int, error) {
	const limit = 32 << 10
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tail = append(b.tail, p...)
	b.tail = b.tail[max(0, len(b.tail)-limit):]
	return len(p), nil
}

// String returns the contents without carriage returns.
func (b *tailBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return strings.ReplaceAll(string(b.tail), "\r", "")
}

// widening is a pipe that is made larger at its first large transfer. Making all of them large would use up the user's
// quota in a big swarm.
type widening struct {
	pipe *os.File
	once sync.Once
}

func (w *widening) Write(data []byte) (int, error) {
	w.widenIf(len(data) >= 128<<10)
	return w.pipe.Write(data)
}

func (w *widening) Read(data []byte) (int, error) {
	w.widenIf(len(data) >= 128<<10)
	return w.pipe.Read(data)
}

func (w *widening) widenIf(large bool) {
	if large {
		w.once.Do(func() { proc.WidenPipe(w.pipe, 1<<20) })
	}
}
