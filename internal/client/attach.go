package client

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

// Attach connects this process's terminal to a job's tmux session, and forwards the job's ports, until the user detaches
// or the job ends. After a cut it waits, and attaches again.
func (c *Client) Attach(ctx context.Context, ref job.Ref) error {
	detail, err := Ask(ctx, c, clientapi.Show, ref)
	if err != nil {
		return err
	}
	a := &attachment{client: c, ref: ref, label: "job " + ref.String()}
	if detail.State == job.Running && detail.Executor == route.Tmux {
		urls, stop := c.forwardMeanwhile(ctx, detail.Job, detail.Ports)
		defer stop()
		a.label = strings.Join(append([]string{a.label}, urls...), " ")
	}
	ctx, a.leave = context.WithCancel(ctx)
	defer a.leave()
	screen, err := a.open(ctx) // wait for a possible refusal before changing the terminal's mode
	if errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	release, err := takeKeyboard(a.send)
	if err != nil {
		return wire.Invalid.Errorf("attaching needs a terminal; `hecate logs -f %s` follows the output", ref)
	}
	defer release()
	defer a.leave()
	return a.show(ctx, screen)
}

// forwardMeanwhile forwards ports of a running job until stop is called, and prints and returns their URLs.
func (c *Client) forwardMeanwhile(ctx context.Context, j clientapi.Job, ports []job.Port) (urls []string, stop func()) {
	if len(ports) == 0 || j.Tasks != nil {
		return nil, func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	first, ended := make(chan []Forwarded, 1), make(chan struct{})
	go func() {
		defer close(ended)
		_, err := c.Forward(ctx, j.Ref, ports, func(_ clientapi.Job, all []Forwarded) {
			select {
			case first <- all:
			default:
			}
		})
		if err != nil && ctx.Err() == nil {
			c.notify(err.Error())
		}
	}()
	select {
	case <-ended:
	case all := <-first:
		for _, f := range all {
			c.notify(f.Describe(j))
			urls = append(urls, f.URL)
		}
	}
	return urls, func() {
		cancel()
		<-ended
	}
}

// attachment is one visit to a job's tmux session, over any number of connections.
type attachment struct {
	client *Client
	ref    job.Ref
	label  string
	leave  context.CancelFunc
	// call is nil while there is no connection.
	call atomic.Pointer[wire.Call[agentapi.Keys, []byte]]
}

// open connects, and returns the first of the screen.
func (a *attachment) open(ctx context.Context) ([]byte, error) {
	first := terminalSize()
	first.Key.Ref, first.Term, first.Label = a.ref, os.Getenv("TERM"), a.label
	session, err := a.client.Session(ctx)
	if err != nil {
		return nil, err
	}
	call, err := clientapi.Attach.Open(ctx, session, first)
	if err != nil {
		return nil, err
	}
	screen, err := call.Recv()
	if err != nil {
		call.Close()
		return nil, err
	}
	a.call.Store(call)
	return screen, nil
}

func (a *attachment) send(keys agentapi.Keys) {
	const ctrlC = 3
	if call := a.call.Load(); call != nil {
		_ = call.Send(keys) // show reports a broken call
	} else if slices.Contains(keys.Data, detachKey) || slices.Contains(keys.Data, ctrlC) {
		a.leave()
	}
}

func (a *attachment) show(ctx context.Context, screen []byte) error {
	draw := func(screen []byte) error {
		_, err := os.Stdout.Write(screen)
		return err
	}
	for {
		err := draw(screen)
		if err == nil {
			err = a.call.Load().Each(draw)
		}
		if a.call.Swap(nil).Close(); err == nil {
			return nil
		}
		if _ = draw([]byte(resetModes)); !isCut(err) {
			return err
		}
		rawNotice("the connection was lost, and job " + a.ref.String() + " goes on; waiting to attach again (Ctrl-] gives up)")
		for isCut(err) && ctx.Err() == nil {
			time.Sleep(redial)
			screen, err = a.open(ctx)
		}
		if ctx.Err() != nil || errors.Is(err, io.EOF) {
			return nil //nolint:nilerr // the user has detached, or the job has ended
		} else if err != nil {
			return err
		}
	}
}

func isCut(err error) bool {
	return errors.Is(err, wire.ErrBroken) || wire.Away.Is(err) || wire.TryLater.Is(err)
}

// errRunning stops AwaitStart from following the job any further.
var errRunning = errors.New("the job is running")

// AwaitStart returns a job once it runs or has ended. Until then it calls waiting for each change.
func (c *Client) AwaitStart(ctx context.Context, ref job.Ref, waiting func(clientapi.Job)) (clientapi.Job, error) {
	last, err := c.Follow(ctx, ref, func(j clientapi.Job) error {
		if j.State == job.Running {
			return errRunning
		}
		waiting(j)
		return nil
	})
	if errors.Is(err, errRunning) {
		return last, nil
	}
	return last, err
}
