package ssh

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

	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
)

const (
	// stepTimeout bounds each answer from the peer, but for an upload.
	stepTimeout = 45 * time.Second
	says        = "hecate-says:"
)

// Connect logs in, installs the agent if need be, and returns a session with it.
// The connection lasts until the session is closed or ctx ends. progress is told
// of steps that take a while. An error is a *Failure.
func (s Client) Connect(ctx context.Context, t Target, progress func(string)) (*wire.Session, error) {
	session, err := s.connect(ctx, t, progress)
	if err != nil && AsFailure(err).Said == hungUp { // once, that may be a machine going down
		return s.connect(ctx, t, progress)
	}
	return session, err
}

func (s Client) connect(ctx context.Context, t Target, progress func(string)) (session *wire.Session, err error) {
	err = s.withAgent(ctx, t, progress, func(sh *shell, agent string) error {
		if _, err := fmt.Fprintf(sh, "exec %s pipe\n", agent); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, stepTimeout)
		defer cancel()
		session, err = wire.Connect(ctx, sh)
		return err
	})
	return session, err
}

// Purge has hecate delete itself from a machine.
func (s Client) Purge(ctx context.Context, t Target) error {
	return s.withAgent(ctx, t, func(string) {}, func(sh *shell, agent string) error {
		defer sh.Close()
		complaint, err := sh.ask(`if said=$(` + agent + ` purge 2>&1 </dev/null); then say; else say "failed: $said"; fi`)
		if complaint != "" {
			return &Failure{Said: text.Clip(complaint, 200)}
		}
		return err
	})
}

// withAgent logs in, and calls use with a word for a hecate that runs there. Unless use fails, the shell is then its own to close.
func (s Client) withAgent(ctx context.Context, t Target, progress func(string), use func(sh *shell, agent string) error) error {
	found, err := s.settings(ctx, t)
	if err != nil {
		return err
	}
	// The login shell, whichever it is, sees two plain words. The rest is said to sh.
	cmd, err := s.unattended(ctx, t, found, nil, "exec", "/bin/sh")
	if err != nil {
		return AsFailure(err)
	}
	sh, err := startShell(cmd, stepTimeout+found.connectTimeout())
	if err != nil {
		return diagnose(t, "", err)
	}
	agent, err := s.bootstrap(sh, progress)
	if err == nil {
		err = use(sh, agent)
	}
	if err == nil {
		return nil
	}
	exit := sh.finish()
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure
	}
	if sh.timedOut.Load() {
		return &Failure{Problem: Unreachable, Said: "it stopped answering during the login"}
	}
	return diagnose(t, sh.stderr.String(), cmp.Or(exit, err))
}

func (s Client) bootstrap(sh *shell, progress func(string)) (string, error) {
	uname, err := sh.ask(`say() { printf '\n%s%s\n' ` + says + ` "$*"; }
case $XDG_STATE_HOME in /*) state=$XDG_STATE_HOME;; *) state=$HOME/.local/state;; esac
state=${HECATE_HOME:-$state/hecate}
say "$(uname -sm)"`)
	if err != nil {
		return "", err
	}
	return s.provide(sh, uname, progress)
}

// shell is a running ssh with sh at its far end. sh may read ahead, so nothing is
// sent until what was sent before has been answered.
type shell struct {
	*bufio.Reader
	io.Writer
	cmd      *exec.Cmd
	pipes    []io.Closer
	stderr   transcript
	patience time.Duration
	timedOut atomic.Bool
	exited   chan struct{}
	exit     error
}

func startShell(cmd *exec.Cmd, patience time.Duration) (*shell, error) {
	sh := &shell{cmd: cmd, patience: patience, exited: make(chan struct{})}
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
	defer time.AfterFunc(sh.patience, func() {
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
