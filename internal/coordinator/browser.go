package coordinator

import (
	"context"
	"log/slog"
	"time"

	"hecate/discovery"
	"hecate/internal/coordinator/state"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

// answerTime is how long a client waits for machines on the LAN to answer an mDNS query.
const answerTime = 300 * time.Millisecond

// browser finds machines on the LAN with mDNS, while both the environment and the table allow it.
type browser struct {
	loop *loop
	mdns *discovery.Browser
	// allowed is false if the environment turns mDNS off.
	allowed bool

	// Only the loop uses the remaining fields.
	watchers watchers
	// stop ends the browsing. It is nil while there is none.
	stop context.CancelFunc
}

func newBrowser(l *loop, w watchers, allowed bool) *browser {
	return &browser{loop: l, mdns: discovery.NewBrowser(), allowed: allowed, watchers: w}
}

func (b *browser) enabled(s *state.State) bool { return b.allowed && s.Overview().Discovery }

// overview returns the state's overview, corrected for an environment that turns mDNS off.
func (b *browser) overview(s *state.State) clientapi.Overview {
	overview := s.Overview()
	overview.Discovery = b.enabled(s)
	return overview
}

// reconcile starts or stops both browsing and this machine's announcements, as the table says. localAgent is nil if
// this machine's agent is not connected.
func (b *browser) reconcile(s *state.State, localAgent *wire.Session) {
	wanted, running := b.enabled(s), b.stop != nil
	if wanted == running {
		return
	}
	if localAgent != nil {
		b.loop.spawn(func() { _, _ = agentapi.Announce.Ask(b.loop.ctx, localAgent, wanted) })
	}
	if !wanted {
		b.stop()
		b.stop = nil
		s.Nodes.SetPeers(nil)
		return
	}
	ctx, stop := context.WithCancel(b.loop.ctx)
	b.stop = stop
	b.loop.spawn(func() { b.browse(ctx) })
}

func (b *browser) browse(ctx context.Context) {
	err := b.mdns.Run(ctx, func(peers []discovery.Peer) {
		b.loop.post(func(s *state.State) {
			if ctx.Err() == nil { // browsing may have been stopped while this event waited
				s.Nodes.SetPeers(peers)
			}
		})
	})
	if err != nil {
		slog.Warn("cannot browse the network", "error", err)
	}
}

// adjustPace makes queries frequent while a client is watching, or a lost node may reappear at another address.
func (b *browser) adjustPace(s *state.State) {
	b.mdns.SetEager(len(b.watchers) > 0 || s.Nodes.AnyRecentlyLost())
}

// refresh queries the LAN and waits for the answers. It does nothing while a client is watching, because the LAN is
// then queried every second.
func (b *browser) refresh(ctx context.Context) {
	stale, _ := ask(ctx, b.loop, func(*state.State) (bool, error) { return b.stop != nil && len(b.watchers) == 0, nil })
	if stale {
		b.mdns.Ask()
		time.Sleep(answerTime)
	}
}
