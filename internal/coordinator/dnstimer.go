package coordinator

import (
	"context"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/ssh"
)

const (
	dnsPeriod = time.Minute
	// maxTimedNames bounds the names that are timed in a period. A slow name server shows on any of them.
	maxTimedNames = 4
	// slowDNS is the time from which a name is resolved a second time, in case the first was an exception.
	slowDNS    = time.Second
	dnsTimeout = 10 * time.Second
)

// dnsTimer measures how long the nodes' host names take to resolve, for the health checks. It resolves only names that
// ssh resolves anyway. It runs in its own goroutine.
type dnsTimer struct {
	loop   *loop
	dialer *dialer
	// nodeAdded makes the next measurement happen at once.
	nodeAdded <-chan struct{}
	// hostNames caches the name that ssh resolves for each target, or "" if there is none.
	hostNames map[ssh.Target]string
}

func newDNSTimer(l *loop, d *dialer, nodeAdded <-chan struct{}) *dnsTimer {
	return &dnsTimer{loop: l, dialer: d, nodeAdded: nodeAdded, hostNames: map[ssh.Target]string{}}
}

func (t *dnsTimer) run() {
	ctx := t.loop.ctx
	for {
		select {
		case <-ctx.Done():
			return
		case <-t.nodeAdded:
		case <-time.After(dnsPeriod):
		}
		times := timeNames(ctx, t.pickNames(ctx))
		t.loop.post(func(s *state.State) { s.Health.NamesResolved(times) })
	}
}

// pickNames returns the host names of the first few peers that have one.
func (t *dnsTimer) pickNames(ctx context.Context) (names []string) {
	var client ssh.Client
	dials, err := ask(ctx, t.loop, func(s *state.State) (map[string]state.Dial, error) {
		client = t.dialer.client
		return s.Nodes.Dials(), nil
	})
	if err != nil {
		return nil
	}
	for _, node := range slices.Sorted(maps.Keys(dials)) {
		dial := dials[node]
		if dial.Local || len(names) == maxTimedNames {
			continue
		}
		name, cached := t.hostNames[dial.Target]
		if !cached {
			name = client.ResolvedName(ctx, dial.Target)
			t.hostNames[dial.Target] = name
		}
		if name != "" {
			names = append(names, name)
		}
	}
	return names
}

// timeNames resolves all the names at once. For a slow name, it returns the better of two times.
func timeNames(ctx context.Context, names []string) map[string]time.Duration {
	var mu sync.Mutex
	var all sync.WaitGroup
	times := map[string]time.Duration{}
	for _, name := range names {
		all.Go(func() {
			took := timeName(ctx, name)
			if took >= slowDNS {
				took = min(took, timeName(ctx, name))
			}
			mu.Lock()
			defer mu.Unlock()
			times[name] = took
		})
	}
	all.Wait()
	return times
}

func timeName(ctx context.Context, name string) time.Duration {
	ctx, cancel := context.WithTimeout(ctx, dnsTimeout)
	defer cancel()
	begin := time.Now()
	_, _ = net.DefaultResolver.LookupHost(ctx, name) // a name that fails to resolve shows as its node being down
	return time.Since(begin)
}
