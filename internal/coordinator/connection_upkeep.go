package coordinator

import (
	"context"
	"io"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
)

const (
	// Each node is pinged every minPingPeriod, or less often if the swarm would exceed pingsPerSecond. maxPingPeriod
	// must stay under a minute, after which an agent's pipe closes an idle connection.
	minPingPeriod  = 2 * time.Second
	maxPingPeriod  = 20 * time.Second
	pingsPerSecond = 50
	// lookupPeriod is how often a node looks for programs again, since one may have been installed.
	lookupPeriod = 15 * time.Second
)

// pingPeriodically reports round-trip times until ctx ends.
func (c connection) pingPeriodically(ctx context.Context) {
	l := c.link
	for sleep(ctx, pingPeriod(int(l.set.count.Load()))) {
		if trip, err := c.session.Ping(); err == nil {
			l.post(func(s *state.State) { s.Nodes.RoundTrips(l.name, trip) })
		}
	}
}

func pingPeriod(nodes int) time.Duration {
	return min(max(minPingPeriod, time.Duration(nodes)*time.Second/pingsPerSecond), maxPingPeriod)
}

// lookUpPeriodically keeps what is known of the node's programs and bandwidth up to date, until ctx ends.
func (c connection) lookUpPeriodically(ctx context.Context) {
	l := c.link
	pause := time.Second
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.lookupNow:
		case <-time.After(pause):
		}
		c.lookUp(ctx, lookupPeriod)
		due, _ := ask(ctx, l.loop, func(s *state.State) (bool, error) {
			return l.current(s) && s.Nodes.BandwidthDue(l.name), nil
		})
		if due {
			c.measureBandwidth(ctx)
		}
		// Align the timers of all links, so that the process wakes once for all of them.
		pause = time.Until(time.Now().Add(lookupPeriod).Truncate(lookupPeriod))
	}
}

// lookUp asks the node about the programs and directories that the table and the waiting jobs need.
func (c connection) lookUp(ctx context.Context, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var lookup state.Lookup
	err := c.link.do(ctx, func(s *state.State) error {
		lookup = s.Queue.Lookup(c.link.name)
		return nil
	})
	if err == nil {
		c.link.set.lookups.run(ctx, lookup, c)
	}
}

// measureBandwidth times five short rounds of data from the node, after a first round that warms up the connection.
func (c connection) measureBandwidth(ctx context.Context) {
	const rounds, minRoundTime, minRoundBytes = 5, 50 * time.Millisecond, 256 << 10
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var rates []float64 // in MB/s
	var begin time.Time
	received := 0
	_ = agentapi.Flood.Each(ctx, c.session, wire.None{}, func(block []byte) error {
		received += len(block)
		if begin.IsZero() {
			begin = time.Now()
			return nil
		}
		if took := time.Since(begin); took > minRoundTime && received >= minRoundBytes {
			rates = append(rates, float64(received)/1e6/took.Seconds())
			received, begin = 0, time.Now()
		}
		if len(rates) > rounds {
			return io.EOF
		}
		return nil
	})
	warm := rates[min(1, len(rates)):]
	c.link.post(func(s *state.State) { s.Nodes.Bandwidth(c.link.name, warm) })
}
