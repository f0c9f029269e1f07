package coordinator

import (
	"context"
	"errors"

	"hecate/internal/coordinator/state"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
)

// maxNoteLength bounds a message about a job's files.
const maxNoteLength = 1000

// collect fetches the results that a job asked for from one place, and counts the files that it leaves there. session
// is nil if the node is not connected.
func (t *transfers) collect(ctx context.Context, session *wire.Session, c state.Collection) {
	f := &fetch{Collection: c, session: session, dir: c.Request.Files.Root, dirIsRoot: true}
	if !c.Superseded && !c.Place.Withheld {
		f.patterns = c.Request.Out()
	}
	var notes []string
	f.onEvent = func(event clientapi.Fetching) {
		switch {
		case event.Note != "" && !event.Failed: // a failure becomes the place's DeliveryError, which `hecate get` can clear
			notes = append(notes, text.Clip(event.Note, maxNoteLength))
		case event.Transfer != nil:
			t.loop.post(func(s *state.State) { s.Files.Collecting(c, event.Transfer) })
		}
	}
	outcome, err := t.fetch(ctx, f)
	outcome.Notes = notes
	explainOutcome(&outcome, f, err)
	t.loop.post(func(s *state.State) {
		if errors.Is(err, wire.ErrBroken) || ctx.Err() != nil {
			s.Files.Collecting(c, nil) // it will be repeated
		} else {
			s.Files.Collected(c, outcome)
		}
	})
}

// explainOutcome adds what the user must know about a collection to its outcome. err is the error of the fetch.
func explainOutcome(outcome *state.Collected, f *fetch, err error) {
	node := f.Place.Node
	doubt := node + " restarted before they were safe on its disk, so they may be incomplete"
	switch {
	case f.Place.Withheld:
		outcome.Trouble = doubt
	case err != nil && len(f.patterns) > 0:
		outcome.Trouble = text.Clip(err.Error(), maxNoteLength)
	case outcome.Results == 0 && len(outcome.Notes) == 0 && len(f.Request.Options.Out) > 0:
		outcome.Notes = []string{state.NoMatch(node)}
	case f.Doubtful:
		outcome.Notes = append(outcome.Notes, "check its results: "+doubt)
	case err == nil && len(f.listing.unmatched) > 0 && outcome.Results > 0 && len(f.Request.Tasks) == 0:
		outcome.Notes = append(outcome.Notes, state.NoMatch(node)+" "+text.List(f.listing.unmatched, 5))
	}
}

// fetch lists a place and delivers the wanted files. Even with an error, the outcome holds what has been learnt.
func (t *transfers) fetch(ctx context.Context, f *fetch) (state.Collected, error) {
	if f.session == nil {
		return state.Collected{}, wire.ErrBroken
	}
	unlock, err := t.deliveries.LockContext(ctx, f.Job.String())
	if err != nil {
		return state.Collected{}, err
	}
	defer unlock()
	f.listing, err = listPlace(ctx, f.session, f.Collection, f.patterns, f.wants)
	if err == nil && len(f.listing.wanted) > 0 {
		err = f.deliverAll(ctx, t.home, t.outbox.Store)
	}
	f.acknowledge(ctx)
	return f.outcome(), err
}
