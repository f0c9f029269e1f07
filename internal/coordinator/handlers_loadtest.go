package coordinator

import (
	"context"
	"math/rand/v2"
	"time"

	"hecate/internal/capacity"
	"hecate/internal/coordinator/state"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

// progressPeriod is how often a load test's client is sent its progress.
const progressPeriod = 250 * time.Millisecond

// loadTestHandlers answers the call that runs a load test.
type loadTestHandlers struct {
	loop      *loop
	links     *links
	transfers *transfers
}

func (h loadTestHandlers) register(s *wire.Server) { clientapi.LoadTest.Serve(s, h.loadTest) }

// loadTest runs a test and sends its progress. Any further message from the client ends the test early.
func (h loadTestHandlers) loadTest(
	ctx context.Context, r clientapi.LoadRequest, stream wire.Stream[clientapi.LoadRequest, clientapi.LoadProgress],
) error {
	release, err := h.transfers.pinContent(r.Submission.Files)
	if err != nil {
		return err
	}
	defer release()
	if err := h.links.prepare(ctx, r.Submission); err != nil {
		return err
	}
	// A test that has begun must be ended, so wait for the answer even if the client has gone.
	decision, err := ask(h.loop.ctx, h.loop, func(s *state.State) (route.Decision, error) { return s.LoadTests.Begin(r) })
	if err != nil {
		return err
	}
	if decision.Action == route.Reject {
		return stream.Send(clientapi.LoadProgress{Rejected: &decision})
	}

	generating, stop := context.WithCancel(ctx)
	defer stop()
	over := make(chan struct{})
	go func() {
		defer close(over)
		h.generateLoad(generating, r)
		h.loop.post(func(s *state.State) { s.LoadTests.End() })
		_ = h.awaitCancelledJobs(ctx)
	}()
	ticker := time.NewTicker(progressPeriod)
	for last := false; !last; {
		select {
		case <-over:
			last = true
		case <-stream.More:
			stop()
			<-over
		case <-ticker.C:
		}
		if ramp, err := h.ramp(ctx); err == nil {
			_ = stream.Send(clientapi.LoadProgress{Ramp: ramp}) // if the client has gone, ctx ends
		}
	}
	return nil
}

func (h loadTestHandlers) ramp(ctx context.Context) (*capacity.LoadTest, error) {
	return ask(ctx, h.loop, func(s *state.State) (*capacity.LoadTest, error) { return s.LoadTests.Latest(), nil })
}

// generateLoad submits jobs as an open-loop Poisson process: their times depend only on the seed. It has its own
// goroutine, so that a slow client cannot make a job late.
func (h loadTestHandlers) generateLoad(ctx context.Context, r clientapi.LoadRequest) {
	random := rand.New(rand.NewPCG(r.Seed, 0))
	for _, rate := range r.Rates {
		begin, _ := ask(h.loop.ctx, h.loop, func(s *state.State) (time.Time, error) { return s.LoadTests.BeginStep(), nil })
		for at := random.ExpFloat64() / rate; at < r.Length.Seconds(); at += random.ExpFloat64() / rate {
			due := begin.Add(time.Duration(at * float64(time.Second)))
			if !sleep(ctx, time.Until(due)) {
				return
			}
			h.loop.post(func(s *state.State) { s.LoadTests.Offer(due) })
		}
		if !sleep(ctx, time.Until(begin.Add(r.Length))) {
			return
		}
		if err := h.finishStep(ctx); err != nil {
			return
		}
	}
}

// finishStep empties the queue for the next step. Outstanding jobs get the step's length or the SLO, whichever is
// longer, and are then cancelled.
func (h loadTestHandlers) finishStep(ctx context.Context) error {
	ramp, err := h.ramp(ctx)
	if err != nil {
		return err
	}
	h.loop.untilOrTimeout(ctx, max(ramp.Length, ramp.SLO), func(s *state.State) bool {
		return s.LoadTests.Outstanding() == 0
	})
	if err := ctx.Err(); err != nil {
		return err
	}
	h.loop.post(func(s *state.State) { s.LoadTests.EndStep() })
	return h.awaitCancelledJobs(ctx)
}

func (h loadTestHandlers) awaitCancelledJobs(ctx context.Context) error {
	return h.loop.until(ctx, func(s *state.State) bool { return !s.LoadTests.Stopping() })
}
