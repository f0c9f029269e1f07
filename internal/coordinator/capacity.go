package coordinator

import (
	"context"
	"math/rand/v2"
	"time"

	"hecate/internal/capacity"
	"hecate/internal/coordinator/state"
	"hecate/internal/health/findings"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

// capacity merges the buckets outside the loop, as there may be hundreds.
func (c *coordinator) capacity(ctx context.Context, window time.Duration) (clientapi.Picture, error) {
	if err := c.started(ctx); err != nil {
		return clientapi.Picture{}, err
	}
	var ramp *capacity.Ramp
	books, err := peek(ctx, c, func(s *state.State) capacity.Books {
		ramp = s.LoadTests.Ramp()
		return s.Stats.Books()
	})
	if err != nil {
		return clientapi.Picture{}, err
	}
	return clientapi.Picture{Report: books.Report(window), Ramp: ramp}, nil
}

func (c *coordinator) metrics(ctx context.Context, _ wire.None) (clientapi.Gauges, error) {
	report, err := c.triage(ctx, clientapi.TriageRequest{Query: findings.Query{Apart: true}, Patient: true})
	if err != nil {
		return clientapi.Gauges{}, err
	}
	var buckets []capacity.Bucket
	gauges, err := peek(ctx, c, func(s *state.State) (g clientapi.Gauges) {
		names, _ := s.Nodes.Members(nil)
		for _, name := range names {
			node, _ := s.Views.Node(name)
			g.Nodes = append(g.Nodes, node)
		}
		g.Queued, g.Running = s.Stats.Census()
		g.Counts = s.Overview().Findings
		buckets = s.Stats.Books().Buckets
		return g
	})
	if err == nil {
		gauges.Findings, gauges.Totals = report.Findings, capacity.Total(buckets)
	}
	return gauges, err
}

// progressPeriod is how often a load test's client is told how it stands.
const progressPeriod = 250 * time.Millisecond

func (c *coordinator) loadTest(ctx context.Context, r clientapi.LoadRequest, stream wire.Stream[clientapi.LoadRequest, clientapi.LoadProgress]) error {
	if err := c.prepare(ctx, r.Submission); err != nil {
		return err
	}
	// Once it has begun it must be ended, so the answer is awaited even if the client has gone.
	d, err := asking(c, c.state.LoadTests.Begin)(c.ctx, r)
	if err != nil {
		return err
	} else if d.Action == route.Reject {
		return stream.Send(clientapi.LoadProgress{Rejected: &d})
	}
	offering, stop := context.WithCancel(ctx)
	defer stop()
	over := make(chan struct{})
	go func() {
		defer close(over)
		c.ramp(offering, r)
		c.post(c.state.LoadTests.End)
		_ = c.until(ctx, func() bool { return !c.state.LoadTests.Stopping() })
	}()
	for ticker, last := time.NewTicker(progressPeriod), false; !last; {
		select {
		case <-over:
			last = true
		case <-stream.More:
			stop()
			<-over
		case <-ticker.C:
		}
		if ramp, err := read(ctx, c, c.state.LoadTests.Ramp); err == nil {
			_ = stream.Send(clientapi.LoadProgress{Ramp: ramp}) // a client that has gone ends ctx
		}
	}
	return nil
}

// ramp is an open loop: when each job is due depends on the seed alone. It runs apart from
// the client's progress, so that nothing but the coordinator's own loop can make it late.
func (c *coordinator) ramp(ctx context.Context, r clientapi.LoadRequest) {
	random := rand.New(rand.NewPCG(r.Seed, 0))
	sleepUntil := func(t time.Time) bool {
		select {
		case <-ctx.Done():
		case <-time.After(time.Until(t)):
		}
		return ctx.Err() == nil
	}
	for _, rate := range r.Rates {
		begin, _ := read(c.ctx, c, c.state.LoadTests.BeginStep)
		for at := random.ExpFloat64() / rate; at < r.Length.Seconds(); at += random.ExpFloat64() / rate {
			due := begin.Add(time.Duration(at * float64(time.Second)))
			if !sleepUntil(due) {
				return
			}
			c.post(func() { c.state.LoadTests.Offer(due) })
		}
		if !sleepUntil(begin.Add(r.Length)) || !c.finishStep(ctx) {
			return
		}
	}
}

// finishStep gives what is outstanding as long again as the step, and the SLO at least, so that the next starts on an empty queue.
func (c *coordinator) finishStep(ctx context.Context) bool {
	ramp, err := read(ctx, c, c.state.LoadTests.Ramp)
	if err != nil {
		return false
	}
	patience, cancel := context.WithTimeout(ctx, max(ramp.Length, ramp.SLO))
	defer cancel()
	if _ = c.until(patience, func() bool { return c.state.LoadTests.Outstanding() == 0 }); ctx.Err() != nil {
		return false
	}
	c.post(c.state.LoadTests.EndStep)
	return c.until(ctx, func() bool { return !c.state.LoadTests.Stopping() }) == nil
}
