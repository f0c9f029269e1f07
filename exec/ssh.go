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

// idleKeeper is how long an idle keeper is kept for another attempt. Starting a Go process for each short task would
// cost more than the task.
const idleKeeper = time.Minute

// SSH runs a job as `ssh host command` would: no terminal, stdin from /dev/null, and separate stdout and stderr.
type SSH struct {
	config Config

	mu     sync.Mutex
	idle   []idleConn
	closed bool
}

type idleConn struct {
	*keeperConn
	expiry *time.Timer
}

// NewSSH returns the ssh executor.
func NewSSH(config Config) *SSH { return &SSH{config: config} }

// Start implements Executor.
func (s *SSH) Start(ctx context.Context, spec Spec) (Process, error) {
	return start(ctx, spec, func() (*keeperConn, error) { return s.acquire(ctx) }, s.release)
}

// acquire returns an idle keeper, or starts one.
func (s *SSH) acquire(ctx context.Context) (*keeperConn, error) {
	if conn := s.takeIdle(); conn != nil {
		return conn, nil
	}
	socket := s.config.newSocket()
	cmd := osexec.Command(s.config.Keeper[0], slices.Concat(s.config.Keeper[1:], []string{socket})...)
	cmd.Dir = "/"
	cmd.Env = s.config.Env
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("cannot start a keeper: %w", err)
	}
	ctx, died := context.WithCancelCause(ctx)
	go func() { died(fmt.Errorf("the keeper exited: %w", cmd.Wait())) }()
	return dialNew(ctx, socket)
}

func (s *SSH) takeIdle() *keeperConn {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.idle) > 0 {
		last := s.idle[len(s.idle)-1]
		s.idle = s.idle[:len(s.idle)-1]
		if last.expiry.Stop() {
			return last.keeperConn
		}
	}
	return nil
}

func (s *SSH) release(conn *keeperConn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		_ = conn.Close()
		return
	}
	s.idle = append(s.idle, idleConn{conn, time.AfterFunc(idleKeeper, conn.discard)})
}

// Close implements Executor.
func (s *SSH) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	for conn := s.takeIdle(); conn != nil; conn = s.takeIdle() {
		conn.discard()
	}
}
