package agent

import (
	"context"
	"errors"
	"sync"
	"time"

	"hecate/internal/host/environ"
)

const (
	// loginRecheck is how long get trusts the cache without looking at the rc files.
	loginRecheck = time.Second
	// loginRetry is how soon a login shell that failed is tried again.
	loginRetry = time.Minute
)

// login caches the login environment. A login can take seconds, so it is repeated only when an rc file has changed.
type login struct {
	binary string

	mu               sync.Mutex
	cached           environ.Login
	err              error
	stamp            int64
	checkedAt, ranAt time.Time
}

func (l *login) env(ctx context.Context) environ.Env {
	login, _ := l.get(ctx)
	return login.Env
}

// get returns a usable login, even with an error. It may miss an edit made within the last loginRecheck.
func (l *login) get(ctx context.Context) (environ.Login, error) { return l.load(ctx, loginRecheck) }

// forAttempt returns the login that an attempt starts from. It looks at the rc files first, except for an array's
// task, which may be one of thousands in a second.
func (l *login) forAttempt(ctx context.Context, isTask bool) environ.Login {
	var maxAge time.Duration
	if isTask {
		maxAge = loginRecheck
	}
	login, _ := l.load(ctx, maxAge) // the node's facts report a failure
	return login
}

// load looks at the rc files if the last look was maxAge ago or more, and logs in again if they have changed.
func (l *login) load(ctx context.Context, maxAge time.Duration) (environ.Login, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.checkedAt) < maxAge {
		return l.cached, l.err
	}
	stamp := environ.LoginStamp()
	if l.cached.Env == nil || stamp != l.stamp || l.retryDue() {
		login, err := environ.ReadLogin(ctx, l.binary)
		if ctx.Err() != nil {
			return login, err
		}
		l.cached, l.err = login, err
		l.stamp, l.ranAt = stamp, time.Now()
	}
	l.checkedAt = time.Now()
	return l.cached, l.err
}

// retryDue reports whether to try a failed login again. A login that fails only when it is interactive is not
// retried: it would fail the same way each time, and keep jobs waiting meanwhile.
func (l *login) retryDue() bool {
	return l.err != nil && !errors.Is(l.err, environ.ErrNotInteractive) && time.Since(l.ranAt) > loginRetry
}
