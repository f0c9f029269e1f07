package agent

import (
	"context"
	"sync"
	"time"

	"hecate/internal/environ"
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
	cached           environ.Env
	err              error
	stamp            int64
	checkedAt, ranAt time.Time
}

func (l *login) env(ctx context.Context) environ.Env {
	env, _ := l.get(ctx)
	return env
}

// get returns a usable environment, even with an error.
func (l *login) get(ctx context.Context) (environ.Env, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.checkedAt) < loginRecheck {
		return l.cached, l.err
	}
	if stamp := environ.LoginStamp(); l.cached == nil || stamp != l.stamp || l.err != nil && time.Since(l.ranAt) > loginRetry {
		env, err := environ.Login(ctx, l.binary)
		if ctx.Err() != nil {
			return env, err
		}
		l.cached, l.err, l.stamp, l.ranAt = env, err, stamp, time.Now()
	}
	l.checkedAt = time.Now()
	return l.cached, l.err
}
