package agent

import (
	"context"
	"errors"
	"sync"
	"time"

	"hecate/internal/host/environ"
)

const (
	// loginRecheck is how often the rc files are looked at.
	loginRecheck = time.Second
	// loginRetry is how soon a login shell that failed is tried again.
	loginRetry = time.Minute
)

// login caches the login environment. A login can take seconds, so it is done
// again only when an rc file has changed.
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

// get returns a usable result, even with an error.
func (l *login) get(ctx context.Context) (environ.Login, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.checkedAt) < loginRecheck {
		return l.cached, l.err
	}
	if stamp := environ.LoginStamp(); l.cached.Env == nil || stamp != l.stamp || l.mayHaveHealed() {
		env, err := environ.ReadLogin(ctx, l.binary)
		if ctx.Err() != nil {
			return env, err
		}
		l.cached, l.err, l.stamp, l.ranAt = env, err, stamp, time.Now()
	}
	l.checkedAt = time.Now()
	return l.cached, l.err
}

// mayHaveHealed reports whether to try a login that failed again. One that works without a terminal's rc files
// would fail the same way each time, and keep jobs waiting while it does.
func (l *login) mayHaveHealed() bool {
	return l.err != nil && !errors.Is(l.err, environ.ErrNotInteractive) && time.Since(l.ranAt) > loginRetry
}
