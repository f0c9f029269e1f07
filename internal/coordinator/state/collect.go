package state

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
)

// Collection asks for the files in one place to be listed, and for the results among them to be fetched.
type Collection struct {
	Job       job.ID
	Stamp     job.Stamp
	Submitted time.Time
	Request   *jobspec.Request
	Place     job.Place
	// Superseded is set if a later attempt has taken the place of this one. Its results are then not fetched unasked.
	Superseded bool
	// Doubtful is set if the node restarted before the files were on its disk. Place.Withheld is then set
	// if the job succeeded, since a damaged file would pass for a good one. Its results are not fetched unasked.
	Doubtful bool
}

// Collected is what became of a Collection, or of a `hecate get`.
type Collected struct {
	job.Inventory
	// Trouble says why some of its results are still not here, or is empty.
	Trouble string
	Notes   []string
}

func (s *State) collection(e *entry, place job.Place) Collection {
	c := Collection{Job: e.ID, Stamp: e.Stamp, Submitted: e.Submitted, Request: e.Request, Place: place, Superseded: !e.counts(place)}
	if n := s.nodeByID(place.NodeID); n != nil {
		c.Place.Node, c.Doubtful = n.Name, slices.Contains(n.doubtful, place.Owner)
	}
	return c
}

// pendingPlace returns the place that is next to be collected. Those that can be reached come first, and
// then the latest attempt's, so that its results get the real names.
func (s *State) pendingPlace(e *entry) (place job.Place, n *node, ok bool) {
	best := -1
	for _, p := range e.Places {
		if !p.Pending || e.counts(p) && !e.State.Ended() {
			continue
		}
		candidate, rank := s.nodeByID(p.NodeID), p.Attempt
		if candidate == nil || candidate.connected {
			rank += math.MaxInt / 2
		}
		if rank >= best {
			place, n, ok, best = p, candidate, true, rank
		}
	}
	return place, n, ok
}

// collect has the next of a job's places collected, if one is due.
func (s *State) collect(e *entry) {
	place, n, ok := s.pendingPlace(e)
	if delete(s.uncollected, e.ID); !ok || e.fetching != nil {
		return
	}
	c, wanted := s.collection(e, place), len(e.Request.Out()) > 0
	switch s.uncollected[e.ID] = e; {
	case n == nil:
		s.Collected(c, Collected{Trouble: when(wanted, "that node is no longer in the swarm")})
	case !n.connected && !wanted && !c.Superseded:
		s.Collected(c, Collected{})
	case n.connected && !slices.ContainsFunc(slices.Collect(maps.Values(n.attempts)), func(a *attempt) bool { return a.Owner == place.Owner }):
		c.Place.Withheld = c.Doubtful && !c.Superseded && e.State == job.Done
		e.fetching, e.refetch, s.chores.Collect = &clientapi.Transfer{}, false, append(s.chores.Collect, c)
	}
}

func (s *State) collectAll() {
	for _, id := range slices.Sorted(maps.Keys(s.uncollected)) {
		if e := s.uncollected[id]; e != nil {
			s.collect(e)
		}
	}
}

// Collecting says how far a Collection has come. With nil it was cut off, and is to be done again.
func (s *State) Collecting(c Collection, progress *clientapi.Transfer) {
	if e := s.jobs[c.Job]; e != nil {
		insert(&s.news.Jobs, e.ID)
		if e.fetching = progress; progress == nil {
			s.uncollected[e.ID] = e
		}
	}
}

// maxNotes bounds what is said of a job's files.
const maxNotes = 20

// Collected answers a Collection.
func (s *State) Collected(c Collection, outcome Collected) {
	e := s.jobs[c.Job]
	if e == nil {
		return
	}
	wasClosing := e.closing()
	if e.counts(c.Place) {
		if wasClosing && len(c.Request.Out()) > 0 && !e.Started.IsZero() && s.nodeByID(c.Place.NodeID) != nil {
			e.Travel, e.Ended = e.Travel+s.now.Sub(e.Ended), s.now
		}
		e.Notes = slices.Concat(e.Notes, outcome.Notes)
		if len(e.Notes) > maxNotes {
			e.Notes = append(e.Notes[:maxNotes-1], "there are more such notes; a result that went beside a file has .hecate- in its name")
		}
	}
	s.editPlace(e, c.Place, func(p *job.Place) {
		p.Pending, p.Withheld, p.Inventory, p.Trouble = e.refetch, c.Place.Withheld, outcome.Inventory, outcome.Trouble
	})
	e.fetching, e.refetch = nil, false
	s.settlePlace(c.Place)
	if wasClosing && e.over() {
		s.concluded(e)
	} else {
		s.reviewDependents(e)
	}
	s.collect(e)
}

// Fetched records what a `hecate get` left in a place. It ends a wait for results if it has delivered them all.
func (s *State) Fetched(c Collection, outcome Collected) {
	e := s.jobs[c.Job]
	if e == nil {
		return
	}
	s.editPlace(e, c.Place, func(p *job.Place) {
		if p.Cleaned = p.Count > 0 && outcome.Count == 0; p.Cleaned {
			return
		}
		if p.Inventory = outcome.Inventory; outcome.Trouble == "" {
			p.Trouble, p.Withheld = "", false
		}
	})
	s.settlePlace(c.Place)
	s.reviewDependents(e)
}

// Places returns a Collection for each place that a `hecate get` is to fetch from, the latest attempt's first.
func (s *State) Places(r clientapi.GetRequest) (all []Collection, err error) {
	u, err := s.findUnit(r.Job.Ref())
	if err != nil {
		return nil, err
	}
	if site := u.Request.Files.Site; site.Path != "" && len(u.Request.Out()) == 0 {
		return nil, fmt.Errorf("job %s runs in %s, which hecate leaves as it is", r.Job, site.Path)
	}
	attempt, latest := r.Attempt, max(u.Attempt, u.Array.Attempts)
	if attempt > latest {
		return nil, wire.Invalid.Errorf("job %s has had %s", r.Job, text.Count(latest, "attempt"))
	} else if attempt == 0 && !u.isArray() {
		if attempt = latest; u.Started.IsZero() && latest > 1 { // the next one has not begun
			attempt--
		}
	}
	for _, place := range u.Places {
		if (attempt == 0 || place.Attempt == attempt) && (!r.Finish || u.waiting(place)) {
			all = append(all, s.collection(u.entry, place))
		}
	}
	slices.SortStableFunc(all, func(a, b Collection) int { return b.Place.Attempt - a.Place.Attempt })
	return all, nil
}

// NoMatch is the note for a job that asked for results and wrote none on a node.
func NoMatch(node string) string { return "nothing that it wrote on " + node + " matches --out" }
