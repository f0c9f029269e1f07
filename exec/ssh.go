package exec

import (
	"context"
	"fmt"
	"os"
	osexec "os/exec"
	"slices"
	"sync"
	"syscall"
	"time"
)

// idleKeeper is how long a keeper waits for another attempt. Starting a Go
// process for each short task would cost more than the task.
const idleKeeper = time.Minute

// SSH runs a job as `ssh host command` would: no terminal, stdin from /dev/null,
// stdout and stderr apart.
type SSH struct {
	config Config

	mu     sync.Mutex
	idle   []idleLine
	closed bool
}

type idleLine struct {
	*line
	expiry *time.Timer
}

// NewSSH returns the ssh executor.
func NewSSH(config Config) *SSH { return &SSH{config: config} }

// Start implements Executor.
func (s *SSH) Start(ctx context.Context, spec Spec) (Process, error) {
	return start(ctx, spec, func() (*line, error) { return s.acquire(ctx) }, s.release)
}

func (s *SSH) acquire(ctx context.Context) (*line, error) {
	if l := s.takeIdle(); l != nil {
		return l, nil
	}
	socket := s.config.newSocket()
	cmd := osexec.Command(s.config.Keeper[0], slices.Concat(s.config.Keeper[1:], []string{socket})...)
	cmd.Dir, cmd.Env, cmd.Stderr = "/", s.config.Env, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("cannot start a keeper: %w", err)
	}
	ctx, died := context.WithCancelCause(ctx)
	go func() { died(fmt.Errorf("the keeper exited: %w", cmd.Wait())) }()
	return dialNew(ctx, socket)
}

func (s *SSH) takeIdle() *line {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.idle) > 0 {
		last := s.idle[len(s.idle)-1]
		s.idle = s.idle[:len(s.idle)-1]
		if last.expiry.Stop() {
			return last.line
		}
	}
	return nil
}

func (s *SSH) release(l *line) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		_ = l.Close()
		return
	}
	s.idle = append(s.idle, idleLine{l, time.AfterFunc(idleKeeper, l.discard)})
}

// Close implements Executor.
func (s *SSH) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	for l := s.takeIdle(); l != nil; l = s.takeIdle() {
		l.discard()
	}
}
