package client

import (
	"cmp"
	"context"
	"crypto/hmac"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"hecate/internal/files/blob"
	"hecate/internal/files/fetch"
	"hecate/internal/files/sparse"
	"hecate/internal/files/workspace"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

// Get fetches a job's files, and passes progress, notes and the path of each file that arrives to onEvent.
func (c *Client) Get(ctx context.Context, r clientapi.GetRequest, onEvent func(clientapi.Fetching)) error {
	if !c.Queue.Remote() {
		return Each(ctx, c, clientapi.Get, r, func(event clientapi.Fetching) error {
			onEvent(event)
			return nil
		})
	}
	if _, err := c.Session(ctx); err != nil { // a queue that is away from the start is not waited for
		return err
	}
	return c.retryBriefly(ctx, func() error {
		return c.fetchPlaces(ctx, r, func(place clientapi.Collection) *fetch.Fetch {
			f := fetch.Requested(r, place)
			f.OnEvent = onEvent
			return f
		})
	})
}

// IsRecipient reports whether a job has held results that this client should deliver.
func (c *Client) IsRecipient(j clientapi.Job) bool {
	if j.Recipient == nil || !c.Queue.Remote() {
		return false
	}
	me, err := c.identity()
	return err == nil && me.id() == j.Recipient.ID
}

// Deliver writes the results that the queue holds for a job into the directory that the job came from, and returns
// the job as it is afterwards. A result that cannot be written is no error: it goes on waiting, and the job says why.
func (c *Client) Deliver(ctx context.Context, ref job.Ref, progress func(clientapi.Transfer)) (j clientapi.Job, err error) {
	request := clientapi.GetRequest{Job: ref.Job, HeldOnly: true}
	err = c.retryOnDisconnect(ctx, func() (err error) {
		err = c.fetchPlaces(ctx, request, func(place clientapi.Collection) *fetch.Fetch {
			f := fetch.Results(place, place.Request.Files.Root)
			f.OnEvent = func(event clientapi.Fetching) {
				if event.Transfer != nil {
					progress(*event.Transfer)
				}
			}
			return f
		})
		if err == nil {
			j, err = Ask(ctx, c, clientapi.Follow, ref)
		}
		return err
	})
	return j, err
}

// Unclaimed lists the jobs whose results the queue holds for this client, oldest first.
func (c *Client) Unclaimed(ctx context.Context) ([]job.ID, error) {
	if !c.Queue.Remote() {
		return nil, nil
	}
	me, err := c.identity()
	if err != nil {
		return nil, err
	}
	return Ask(ctx, c, clientapi.Unclaimed, me.id())
}

// fetchPlaces runs a fetch for each place that a request takes files from. plan makes that fetch.
func (c *Client) fetchPlaces(
	ctx context.Context, r clientapi.GetRequest, plan func(clientapi.Collection) *fetch.Fetch,
) error {
	me, err := c.identity()
	if err != nil {
		return err
	}
	unlock, err := c.lockJob(ctx, r.Job)
	if err != nil {
		return err
	}
	defer unlock()
	places, err := c.places(ctx, r)
	if err != nil {
		return err
	}
	var failures []error
	for _, place := range places {
		source := queueSource{client: c, receipt: clientapi.FileReceipt{Place: place.Ref(), Client: me.id()}}
		err := source.run(ctx, plan(place), r.HeldOnly)
		if errors.Is(err, wire.ErrBroken) || wire.Away.Is(err) || ctx.Err() != nil {
			return cmp.Or(ctx.Err(), err)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

// places lists the places that a request takes files from. A job has its directory only if that is on this machine.
func (c *Client) places(ctx context.Context, r clientapi.GetRequest) (places []clientapi.Collection, err error) {
	var me identity
	if c.Queue.Remote() {
		if me, err = c.identity(); err != nil {
			return nil, err
		}
	}
	err = Each(ctx, c, clientapi.Places, r, func(place clientapi.Collection) (err error) {
		if c.Queue.Remote() {
			place, err = me.verify(place)
		} else if place.Request.Files.Remote() {
			place = fetch.Unrooted(place)
		}
		if err == nil {
			places = append(places, place)
		}
		return err
	})
	return places, err
}

// verify checks what a server says about a place. A job keeps its directory only if this client sealed that.
func (me identity) verify(place clientapi.Collection) (clientapi.Collection, error) {
	if name, err := route.ParseName(place.Place.Node); err != nil || name != place.Place.Node || place.Request == nil ||
		place.Into != "" && !filepath.IsLocal(place.Into) {
		return place, errors.New("the queue's account of the job's files makes no sense") // the name goes into file names
	}
	if files := place.Request.Files; !hmac.Equal([]byte(files.Client.Seal), []byte(me.seal(files))) {
		return fetch.Unrooted(place), nil
	}
	return place, nil
}

// lockJob keeps a console and a command from writing the same job's files at once. Jobs share a few lock files, so
// that none need ever be deleted.
func (c *Client) lockJob(ctx context.Context, id job.ID) (unlock func(), err error) {
	const locks = 16
	lock := flock.New(c.Home.Socket(fmt.Sprintf("deliver-%d.lock", id%locks)))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// queueSource is a fetch.Source that reads a place's files through the coordinator.
type queueSource struct {
	client *Client
	// receipt names the place and the client.
	receipt clientapi.FileReceipt
}

// run runs a fetch, and tells the coordinator its outcome. If unasked is set, a failure is only recorded there.
func (s queueSource) run(ctx context.Context, f *fetch.Fetch, unasked bool) error {
	f.Source, f.Home, f.StartedWith = s, s.client.Home, s.startedWith
	outcome, err := f.Run(ctx)
	if err != nil && (!unasked || errors.Is(err, wire.ErrBroken) || wire.Away.Is(err) || ctx.Err() != nil) {
		return err
	}
	s.receipt.Outcome = &outcome
	_, err = Ask(ctx, s.client, clientapi.Received, s.receipt)
	return err
}

func (s queueSource) startedWith(ctx context.Context) (all []blob.Entry, err error) {
	err = Each(ctx, s.client, clientapi.StartedWith, s.receipt.Place.Job, func(entries []blob.Entry) error {
		all = append(all, entries...)
		return nil
	})
	return all, err
}

func (s queueSource) List(ctx context.Context, patterns []string, handle func([]workspace.File) error) error {
	return Each(ctx, s.client, clientapi.ListFiles, clientapi.FileRequest{Place: s.receipt.Place, Patterns: patterns}, handle)
}

func (s queueSource) Read(ctx context.Context, file workspace.File, offset int64, to sparse.Sink) error {
	request := clientapi.FileRequest{Place: s.receipt.Place, File: file, Offset: offset, Holes: true}
	return Each(ctx, s.client, clientapi.ReadFile, request, to)
}

func (s queueSource) Acknowledge(ctx context.Context, files []workspace.File) {
	if s.receipt.Place.Part != clientapi.Held && len(files) > 0 {
		s.receipt.Files = files
		_, _ = Ask(ctx, s.client, clientapi.Received, s.receipt)
	}
}
