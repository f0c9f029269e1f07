package screen

import (
	"context"
	"errors"
	"time"

	"hecate/internal/client"
	"hecate/internal/protocol/wire"
)

// Ask calls the coordinator in the background, and then runs handle on the console's goroutine.
func Ask[In, Out any](h Host, method wire.Method[In, Out], request In, handle func(Out, error)) {
	h.Go(func(ctx context.Context, coordinator *client.Client) func() {
		answer, err := client.Ask(ctx, coordinator, method, request)
		if errors.Is(err, context.Canceled) {
			return nil
		}
		return func() { handle(answer, err) }
	})
}

// Act is like Ask, but it shows an error to the user and calls onSuccess only if there is none.
func Act[In, Out any](h Host, method wire.Method[In, Out], request In, onSuccess func(Out)) {
	Ask(h, method, request, func(answer Out, err error) {
		if err != nil {
			Fail(h, err)
			return
		}
		onSuccess(answer)
	})
}

// Poller paces a screen that repeats a request, and keeps at most one in flight. The zero value is ready to use.
type Poller struct {
	startedAt time.Time
	inFlight  bool
}

// Start reports whether a request is due. If it returns true, call Done when the answer arrives.
func (p *Poller) Start(now time.Time, period time.Duration) bool {
	// The 10% of slack keeps a tick that comes slightly early from being skipped.
	if p.inFlight || now.Sub(p.startedAt) < period*9/10 {
		return false
	}
	p.startedAt = now
	p.inFlight = true
	return true
}

// Done records that the request has been answered.
func (p *Poller) Done() { p.inFlight = false }

// Expire makes the next request due without waiting for the period.
func (p *Poller) Expire() { p.startedAt = time.Time{} }
