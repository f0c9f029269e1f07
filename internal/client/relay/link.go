package relay

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"hecate/internal/host/statedir"
	"hecate/internal/protocol/wire"
	"hecate/internal/ssh"
)

const (
	// silenceLimit is how long the server may be silent before its connection counts as lost.
	silenceLimit = 6 * time.Second
	// redialPause is the least time from a failed login to the next.
	redialPause = time.Second
	// awayWait is how long a client waits for a server that was unreachable a moment ago. The login then goes on
	// without that client. After awayMemory, a failure is too old to shorten the wait.
	awayWait   = 3 * time.Second
	awayMemory = time.Minute
)

// link is the connection to the server. It is safe for concurrent use.
type link struct {
	ctx  context.Context
	home statedir.Dir

	mu sync.Mutex
	// latest is the login that is in progress, or that ended last. It is nil before the first.
	latest *login
}

// login is one try at connecting.
type login struct {
	steps chan string
	// previous is the failure of the login before, if the server was unreachable then.
	previous *ssh.Failure
	// done is closed when the login has ended. The remaining fields are valid from then on.
	done    chan struct{}
	session *wire.Session
	failure *ssh.Failure
	ended   time.Time
}

func newLink(ctx context.Context, home statedir.Dir) *link { return &link{ctx: ctx, home: home} }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// current returns the last session, which may have ended, or nil.
func (l *link) current() *wire.Session {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.latest == nil || !isClosed(l.latest.done) {
		return nil
	}
	return l.latest.session
}

func (l *link) close() {
	if session := l.current(); session != nil {
		session.Close()
	}
}

// reach returns once the server is connected, or with the reason why it is not.
func (l *link) reach(ctx context.Context, r Request, onStep func(string) error) error {
	attempt := l.ensureLogin(r)
	var giveUp <-chan time.Time
	if attempt.previous != nil && !r.Patient {
		giveUp = time.After(awayWait)
	}
	for {
		select {
		case step := <-attempt.steps:
			giveUp = nil // it has answered
			_ = onStep(step)
		case <-attempt.done:
			return explain(r.Server, attempt.failure)
		case <-giveUp:
			return explain(r.Server, attempt.previous)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// ensureLogin returns the login that answers a request, and starts a new one if the last one is of no more use.
func (l *link) ensureLogin(r Request) *login {
	l.mu.Lock()
	defer l.mu.Unlock()
	next := &login{steps: make(chan string, 1), done: make(chan struct{})}
	var pause time.Duration
	switch last := l.latest; {
	case last == nil:
	case !isClosed(last.done), last.session != nil && !isClosed(last.session.Done()):
		return last
	case last.failure == nil:
	case last.failure.Problem != ssh.Unreachable:
		if !r.Insist {
			return last
		}
	case time.Since(last.ended) < awayMemory:
		next.previous, pause = last.failure, redialPause-time.Since(last.ended)
	}
	l.latest = next
	time.AfterFunc(pause, func() { l.run(next, r) })
	return next
}

func (l *link) run(attempt *login, r Request) {
	client := ssh.Client{Home: l.home, AuthSock: r.AuthSock, Shipped: r.Shipped}
	session, err := client.ConnectQueue(l.ctx, r.Server.Target, func(step string) {
		select {
		case attempt.steps <- step:
		default:
		}
	})
	attempt.session = session
	attempt.ended = time.Now().Round(0) // the wall clock, which also runs while a laptop sleeps
	if err != nil {
		attempt.failure = ssh.AsFailure(err)
	}
	close(attempt.done)
	if err == nil && session.CloseOnSilence(silenceLimit) {
		slog.Info("the server has gone silent", "server", r.Server.Name)
	}
}

// explain returns the error that a user sees for a failed login, or nil if there was no failure.
func explain(server Server, failure *ssh.Failure) error {
	if failure == nil {
		return nil
	}
	switch failure.Problem {
	case ssh.Unreachable:
		return wire.Away.Errorf("the queue on %s cannot be reached: %v", server.Name, failure)
	case ssh.NeedsLogin:
		return wire.Refused.Errorf("cannot log in to the queue on %s: %v, or run `hecate login %[1]s`", server.Name, failure)
	case ssh.UnknownKey:
		return fmt.Errorf("cannot log in to the queue on %s: %w; `hecate use %s` shows it",
			server.Name, failure, server.Target.Dest)
	default:
		return fmt.Errorf("cannot use the queue on %s: %w", server.Name, failure)
	}
}
