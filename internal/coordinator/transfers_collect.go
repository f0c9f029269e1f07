package coordinator

import (
	"context"
	"errors"
	"fmt"
	"path"

	"hecate/internal/coordinator/state"
	"hecate/internal/files/blob"
	"hecate/internal/files/fetch"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
)

// collect fetches the results that a job asked for from one place, and counts the files that it leaves there. session
// is nil if the node is not connected.
func (t *transfers) collect(ctx context.Context, session *wire.Session, c clientapi.Collection) {
	f := t.intoUsersDirectory(fetch.Results(c, c.Request.Files.Root))
	if c.Request.Files.Remote() {
		f = fetch.HoldOf(t.home, c.Job, c.Place).Fill(c)
	}
	f.Source = fetch.Node{Session: session, Place: c.Place}
	f.OnEvent = func(event clientapi.Fetching) {
		if event.Transfer != nil {
			t.loop.post(func(s *state.State) { s.Files.Collecting(c, event.Transfer) })
		}
	}
	outcome, err := clientapi.Collected{}, wire.ErrBroken
	if session != nil {
		outcome, err = t.run(ctx, f)
	}
	if errors.Is(err, wire.ErrBroken) || ctx.Err() != nil {
		t.loop.post(func(s *state.State) { s.Files.Collecting(c, nil) }) // it will be repeated
		return
	}
	explainOutcome(&outcome, f, err)
	t.loop.post(func(s *state.State) { s.Files.Collected(c, outcome) })
}

// explainOutcome adds what the user must know about a collection to its outcome. err is the error of the fetch.
func explainOutcome(outcome *clientapi.Collected, f *fetch.Fetch, err error) {
	node := f.Place.Node
	doubt := node + " restarted before they were safe on its disk, so they may be incomplete"
	switch {
	case f.Place.Withheld:
		outcome.Trouble = doubt
	case err != nil && outcome.Trouble != "":
	case outcome.Results == 0 && len(outcome.Notes) == 0 && len(f.Request.Options.Out) > 0:
		outcome.Notes = []string{state.NoMatch(node)}
	case f.Doubtful:
		outcome.Notes = append(outcome.Notes, "check its results: "+doubt)
	case err == nil && len(f.Unmatched()) > 0 &&
		outcome.Results > 0 && (len(f.Request.Tasks) == 0 || f.Into != ""):
		outcome.Notes = append(outcome.Notes, state.NoMatch(node)+" "+text.List(f.Unmatched(), 5))
	}
}

// intoUsersDirectory gives a fetch what the delivery rule needs on this machine.
func (t *transfers) intoUsersDirectory(f *fetch.Fetch) *fetch.Fetch {
	f.Home = t.home
	f.StartedWith = func(context.Context) ([]blob.Entry, error) { return t.startedWith(f.Request), nil }
	return f
}

// startedWith lists a job's tree. If that is no longer kept, the job is taken to have seen no file.
func (t *transfers) startedWith(r *jobspec.Request) []blob.Entry {
	entries, _ := t.outbox.Manifest(r.Files.Sent().Tree)
	return entries
}

// run runs a fetch, once no other is writing the same job's files.
func (t *transfers) run(ctx context.Context, f *fetch.Fetch) (clientapi.Collected, error) {
	unlock, err := t.deliveries.LockContext(ctx, f.Job.String())
	if err != nil {
		return clientapi.Collected{}, err
	}
	defer unlock()
	return f.Run(ctx)
}

// source returns where the files of a collection come from, or why they cannot be had at present.
func (t *transfers) source(ctx context.Context, c clientapi.Collection) (fetch.Source, error) {
	if c.Part == clientapi.Held {
		return fetch.HoldOf(t.home, c.Job, c.Place), nil
	}
	if key, _ := job.ParseKey(c.Place.Owner); c.Part == clientapi.OfCheckpoint {
		files := c.Request.Files
		return fetch.CheckpointOf(t.checkpointStore(key), c.Checkpoint.Tree, path.Join(files.Start, files.Checkpoint))
	}
	conn, err := t.links.connected(ctx, c.Place.Node)
	if wire.Invalid.Is(err) {
		err = errors.New("that node has been removed; `hecate add` it again")
	}
	if err != nil {
		return nil, fmt.Errorf("job %s has files on %s, but %w", c.Job, c.Place.Node, err)
	}
	return fetch.Node{Session: conn.session, Place: c.Place}, nil
}
