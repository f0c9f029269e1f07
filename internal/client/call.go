package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"hecate/internal/protocol/wire"
)

// Ask makes a call that has one answer. It does not repeat the call if the connection breaks.
func Ask[In, Out any](ctx context.Context, c *Client, method wire.Method[In, Out], request In) (Out, error) {
	session, err := c.Session(ctx)
	if err != nil {
		var none Out
		return none, err
	}
	answer, err := method.Ask(ctx, session, request)
	if errors.Is(err, wire.ErrBroken) {
		err = fmt.Errorf("the coordinator went away before it answered, so this may or may not have happened: %w",
			wire.ErrBroken)
	}
	return answer, err
}

// Each makes a call that has many answers, and passes each one to handle.
func Each[In, Out any](
	ctx context.Context, c *Client, method wire.Method[In, Out], request In, handle func(Out) error,
) error {
	session, err := c.Session(ctx)
	if err != nil {
		return err
	}
	return method.Each(ctx, session, request, handle)
}

// retryOnDisconnect repeats call for as long as it loses its connection, and waits for a queue that is away. call must
// be safe to repeat.
func (c *Client) retryOnDisconnect(ctx context.Context, call func() error) error {
	for {
		pause := 50 * time.Millisecond
		switch err := call(); {
		case wire.Away.Is(err):
			pause = 500 * time.Millisecond
			if !c.away.Swap(true) {
				c.notify(err.Error() + "; waiting for it")
			}
		case !errors.Is(err, wire.ErrBroken):
			return err
		}
		time.Sleep(pause)
		for c.NoRestart && c.Stopped() && ctx.Err() == nil {
			time.Sleep(300 * time.Millisecond)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}

// briefly is how long retryBriefly bears a queue that is away.
const briefly = time.Minute

// retryBriefly is like retryOnDisconnect, but it gives up on a queue that stays away.
func (c *Client) retryBriefly(ctx context.Context, call func() error) error {
	var awaySince time.Time
	return c.retryOnDisconnect(ctx, func() error {
		err := call()
		switch {
		case !wire.Away.Is(err):
			awaySince = time.Time{}
		case awaySince.IsZero():
			awaySince = time.Now()
		case time.Since(awaySince) > briefly:
			return wire.TryLater.Wrap(err)
		}
		return err
	})
}
