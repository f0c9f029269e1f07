package remote

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"hecate/internal/wire"
)

const (
	// stepTimeout bounds each answer from the peer, but for an upload.
	stepTimeout = 45 * time.Second
	says        = "hecate-says:"
)

// Connect logs in, installs the agent if need be, and returns a session with it.
// The connection lasts until the session is closed or ctx ends. progress is told
// of steps that take a while. An error is a *Failure.
func (s SSH) Connect(ctx context.Context, t Target, progress func(string)) (*wire.Session, error) {
	found, err := s.settings(ctx, t)
	if err != nil {
		return nil, err
	}
	// The login shell, whichever it is, sees two plain words. The rest is said to sh.
	sh, err := startShell(s.command(ctx, t, s.options(t, found), "exec", "/bin/sh"))
	if err != nil {
		return nil, diagnose(t, "", err)
	}
	session, err := s.bootstrap(ctx, sh, progress)
	if err == nil {
		return session, nil
	}
	exit := sh.finish()
	if failure, ok := errors.AsType[*Failure](err); ok {
		return nil, failure
	}
	if sh.timedOut.Load() {
		return nil, &Failure{Problem: Unreachable, Said: "it stopped answering during the login"}
	}
	return nil, diagnose(t, sh.stderr.String(), cmp.Or(exit, err))
}

func (s SSH) bootstrap(ctx context.Context, sh *shell, progress func(string)) (*wire.Session, error) {
	uname, err := sh.ask(`say() { printf '\n%s%s\n' ` + says + ` "$*"; }
case $XDG_STATE_HOME in /*) state=$XDG_STATE_HOME;; *) state=$HOME/.local/state;; esac
state=${HECATE_HOME:-$state/hecate}
say "$(uname -sm)"`)
	if err != nil {
		return nil, err
	}
	agent, err := s.provide(sh, uname, progress)
	if err != nil {
		return nil, err
	}
	if _, err := fmt.Fprintf(sh, "exec %s pipe\n", agent); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return wire.Connect(ctx, sh)
}

// shell is a running ssh with sh at its far end. sh may read ahead, so nothing is
// sent until what was sent before has been answered.
type shell struct {
	*bufio.Reader
	io.Writer
	cmd      *exec.Cmd
	pipes    []io.Closer
	stderr   transcript
	timedOut atomic.Bool
	exited   chan struct{}
	exit     error
}

func startShell(cmd *exec.Cmd) (*shell, error) {
	sh := &shell{cmd: cmd, exited: make(chan struct{})}
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, childOut, err := os.Pipe() // not StdoutPipe, which Wait would close before it is drained
	if err != nil {
		return nil, err
	}
	defer childOut.Close()
	cmd.Stdout, cmd.Stderr = childOut, &sh.stderr
	if err := cmd.Start(); err != nil {
		_ = out.Close()
		return nil, err
	}
	sh.Reader, sh.Writer, sh.pipes = bufio.NewReader(out), in, []io.Closer{in, out}
	go func() {
		sh.exit = cmd.Wait()
		close(sh.exited)
	}()
	return sh, nil
}

// ask runs a script that must call say once, and returns what it said.
func (sh *shell) ask(script string) (string, error) {
	if _, err := io.WriteString(sh, "{\n"+script+"\n}\n"); err != nil {
		return "", err
	}
	return sh.answer()
}

func (sh *shell) answer() (string, error) {
	defer time.AfterFunc(stepTimeout, func() {
		sh.timedOut.Store(true)
		_ = sh.Close()
	}).Stop()
	if err := wire.SkipTo(sh.Reader, "\n"+says); err != nil {
		return "", err
	}
	line, err := sh.ReadSlice('\n')
	return strings.TrimSpace(string(line)), err
}

// Close ends ssh. The remote pipe follows when its stdin closes.
func (sh *shell) Close() error {
	for _, pipe := range sh.pipes {
		_ = pipe.Close()
	}
	_ = sh.cmd.Process.Signal(syscall.SIGTERM)
	return nil
}

// finish gives ssh a moment to say why it failed, and returns how it exited.
func (sh *shell) finish() error {
	select {
	case <-sh.exited:
	case <-time.After(500 * time.Millisecond):
	}
	_ = sh.Close()
	<-sh.exited
	return sh.exit
}
