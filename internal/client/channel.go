package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"hecate/internal/host/statedir"
	"hecate/internal/job"
	"hecate/internal/protocol/channel"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

// redial is the pause between tries to open a channel.
const redial = 250 * time.Millisecond

// dialer opens the links of one channel.
type dialer struct {
	client  *Client
	request channel.Request
	// notify is told of a wait for a link, and of its end.
	notify func(string)
}

func (c *Client) dialer(ref job.Ref, request channel.Request, notify func(string)) *dialer {
	request.Key.Ref, request.ID = ref, statedir.NewID()
	return &dialer{client: c, request: request, notify: notify}
}

// dial returns a link. It waits for the job to start, and for up to channel.Patience for the way there to be open.
func (d *dialer) dial(ctx context.Context) (io.ReadWriteCloser, error) {
	var failedAt time.Time
	for told := false; ; time.Sleep(redial) {
		var link io.ReadWriteCloser
		session, err := d.client.Session(ctx)
		if err == nil {
			link, err = clientapi.Channel.Open(ctx, session, d.request)
		}
		failedAt = cmp.Or(failedAt, time.Now())
		away := wire.Away.Is(err) || errors.Is(err, wire.ErrBroken)
		switch {
		case err == nil:
			if d.request.Resume = true; told {
				d.notify("connected again")
			}
			return link, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case !away && !wire.TryLater.Is(err) || time.Since(failedAt) > channel.Patience:
			return nil, fmt.Errorf("job %s: %w", d.request.Key.Ref, err)
		case away && !told:
			told = true
			d.notify(err.Error() + "; waiting for it")
		}
	}
}

// carry runs a channel, first on link and then on as many others as it takes. It closes the channel when ctx ends.
func (d *dialer) carry(ctx context.Context, end *channel.End, link io.ReadWriteCloser) (err error) {
	defer context.AfterFunc(ctx, end.Close)()
	defer end.Close()
	for !end.Carry(link) {
		if link, err = d.dial(ctx); err != nil {
			return err
		}
	}
	return end.Err()
}

// Feed sends input to a job that has --stdin, no faster than the job reads it. whole is false unless the job got all of
// it. If ctx ends first, the job is stopped.
func (c *Client) Feed(ctx context.Context, ref job.Ref, input io.Reader) (whole bool, err error) {
	d := c.dialer(ref, channel.Request{Input: true}, c.notify)
	link, err := d.dial(ctx)
	if err == nil {
		end := channel.New(input, io.Discard, func() {})
		err = d.carry(ctx, end, link)
		// A failed read ends the job, and so the link and perhaps ctx. It must not be lost among their errors.
		if failure, ok := errors.AsType[*fs.PathError](end.Err()); ok {
			return false, failure
		}
	}
	if errors.Is(err, channel.ErrClosed) || wire.Ended.Is(err) || ctx.Err() != nil { // the job wants no more
		return err == nil, nil //nolint:nilerr // that is no fault
	}
	return err == nil, err
}
