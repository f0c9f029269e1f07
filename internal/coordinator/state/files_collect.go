package state

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
)

// maxNotes bounds the notes about a job's files.
const maxNotes = 20

// NoMatch is the note for a job that asked for results and wrote none on a node.
func NoMatch(node string) string { return "nothing that it wrote on " + node + " matches --out" }

func (f *Files) collection(e *entry, place job.Place) clientapi.Collection {
	c := clientapi.Collection{
		Job: e.ID, Stamp: e.Stamp, Submitted: e.Submitted, Request: e.Request,
		Place: place, Superseded: !e.isCurrent(place),
	}
	if place.OfTask != nil {
		c.Request, c.Into = e.Request.ForTask(place.Task()), e.Request.TaskDir(job.Ref{Job: e.ID, Task: place.Task()})
	}
	if n := f.nodes.withID(place.NodeID); n != nil {
		c.Place.Node, c.Doubtful = n.Name, slices.Contains(n.doubtful, place.Owner)
	}
	c.Doubtful = c.Doubtful || place.Hold.Unclaimed && place.Hold.Doubtful
	return c
}

// nextPlace returns the place to collect next, with its node, which is nil if it has been removed. Places that need
// no waiting come first, and otherwise they go by precedence.
func (f *Files) nextPlace(e *entry) (place job.Place, n *node, ok bool) {
	best := -1
	for _, p := range e.Places {
		if !p.Pending || e.isCurrent(p) && !e.State.Ended() && p.OfTask == nil {
			continue
		}
		candidate, rank := f.nodes.withID(p.NodeID), e.precedence(p)
		if candidate == nil || candidate.connected {
			rank += math.MaxInt / 2
		}
		if rank >= best {
			place, n, ok, best = p, candidate, true, rank
		}
	}
	return place, n, ok
}

// windingDown reports whether a job is over, but a connected node is still killing it or being asked for its files.
func (f *Files) windingDown(e *entry) bool {
	if !e.over() {
		return false
	}
	_, n, _ := f.nextPlace(e)
	return n != nil && n.connected || e.whole().beingKilled()
}

// collect starts on the next of a job's places, if one is due.
func (f *Files) collect(e *entry) {
	delete(f.uncollected, e.ID)
	place, n, ok := f.nextPlace(e)
	if !ok || e.fetching != nil {
		return
	}
	f.uncollected[e.ID] = e
	c := f.collection(e, place)
	switch {
	case n == nil:
		f.Collected(c, clientapi.Collected{Trouble: onlyIf(e.wantsResults(), "that node is no longer in the swarm")})
	case !n.connected && !e.wantsResults() && !c.Superseded: // a mere listing is not worth waiting for
		f.Collected(c, clientapi.Collected{})
	case n.connected && !n.hasAttemptOf(place.Owner):
		c.Place.Withheld = c.Doubtful && !c.Superseded && e.succeeded(place)
		e.fetching, e.refetch = &clientapi.Transfer{}, false
		f.effects.chores.Collect = append(f.effects.chores.Collect, c)
	}
}

func (f *Files) collectAll() {
	for _, id := range slices.Sorted(maps.Keys(f.uncollected)) {
		if e := f.uncollected[id]; e != nil {
			f.collect(e)
		}
	}
}

// Collecting reports how far a Collection has come. A nil progress means that it was cut off and must be repeated.
func (f *Files) Collecting(c clientapi.Collection, progress *clientapi.Transfer) {
	e := f.jobs.get(c.Job)
	if e == nil {
		return
	}
	e.fetching = progress
	if progress == nil {
		f.uncollected[e.ID] = e
	}
	f.effects.showJob(e.ID)
}

// Collected answers a Collection.
func (f *Files) Collected(c clientapi.Collection, outcome clientapi.Collected) {
	e := f.jobs.get(c.Job)
	if e == nil {
		return
	}
	wasClosing := e.closing()
	if e.isCurrent(c.Place) {
		fetched := len(c.Request.Out()) > 0 && !e.Started.IsZero() && f.nodes.withID(c.Place.NodeID) != nil
		if wasClosing && fetched { // the time since it ended counts as travel
			e.Travel += f.now.Sub(e.Ended)
			e.Ended = f.now
		}
		e.addNotes(c.Place.Task(), outcome.Notes...)
	}
	f.editPlace(e, c.Place, func(p *job.Place) {
		p.Pending, p.Withheld = e.refetch, c.Place.Withheld
		p.Inventory, p.DeliveryError = outcome.Inventory, outcome.Trouble
		if e.Request.Files.Remote() && outcome.Arrived > 0 {
			p.Hold = job.Hold{Round: p.Hold.Round + 1, Unclaimed: true, Doubtful: c.Doubtful}
		}
	})
	e.fetching, e.refetch = nil, false
	f.settlePlace(c.Place)
	if wasClosing && e.over() {
		f.queue.conclude(e)
	} else {
		f.queue.reviewDependents(e)
	}
	f.collect(e)
}

// succeeded reports whether whatever wrote a place has succeeded.
func (e *entry) succeeded(p job.Place) bool {
	return e.State == job.Done || p.OfTask != nil && !e.Array.Unsuccessful.Has(int64(p.Task()))
}

// addNotes adds notes about the files of a task, or of the whole job.
func (e *entry) addNotes(task job.Task, notes ...string) {
	const more = "there are more such notes; a result that was renamed to spare a file has .hecate- in its name"
	for _, note := range notes {
		e.Notes = append(slices.Clip(e.Notes), onlyIf(task != job.Whole, fmt.Sprintf("task %d: ", task))+note)
	}
	if len(e.Notes) > maxNotes {
		e.Notes = append(e.Notes[:maxNotes-1], more)
	}
}
