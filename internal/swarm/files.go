package swarm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"time"

	"hecate/internal/api"
	"hecate/internal/content"

	"hecate/internal/job"
	"hecate/internal/text"
	"hecate/route"
)

// Chores is I/O that the state needs done. Each is answered by the method of its name.
type Chores struct {
	Supply  []Supply
	Collect []Collection
	Vet     []Vetting
	Probe   []string
	// Notify is for NotifyCommand.
	Notify        []api.Notice
	NotifyCommand string
}

// Supply asks for an attempt's content to be sent to its node.
type Supply struct {
	Node   string
	Key    job.Key
	Bundle content.Bundle
}

// Collection asks for the results in one place to be fetched.
type Collection struct {
	Job     job.ID
	Request *job.Request
	Place   job.Place
}

// Vetting asks whether any file of a job matches the table's sensitive paths.
type Vetting struct {
	Job   job.ID
	Files job.Files
	Table *route.Table
}

// TakeChores returns those that have come up since it was last called.
func (s *State) TakeChores() Chores {
	chores := s.chores
	s.chores = Chores{}
	return chores
}

// unvetted reports whether a job must wait for its files to be checked, and has that done.
func (s *State) unvetted(e *entry) bool {
	r := e.Request
	if r.Options.Sensitive || r.Files.Tree == (content.Blob{}) || len(s.table.SensitivePaths) == 0 || r.Files.Vetted == job.PathsDigest(s.table.SensitivePaths) {
		return false
	}
	if !e.vetting && s.jobs[e.ID] == e {
		e.vetting, s.chores.Vet = true, append(s.chores.Vet, Vetting{e.ID, r.Files, s.table})
	}
	return true
}

// Vetted answers a Vetting.
func (s *State) Vetted(v Vetting, sensitive bool) {
	if e := s.jobs[v.Job]; e != nil {
		request := *e.Request
		request.Files.Vetted, request.Options.Sensitive = job.PathsDigest(v.Table.SensitivePaths), request.Options.Sensitive || sensitive
		e.vetting = false
		s.setRequest(e, &request)
		s.reresolve(e)
	}
}

// supply has an attempt's files sent, unless that is under way.
func (s *State) supply(a *attempt) {
	if u, ok := s.unitOf(a); ok && a.transfer == nil && !a.Cancel && !a.recalling {
		a.transfer, s.chores.Supply = &api.Transfer{}, append(s.chores.Supply, Supply{a.node.Name, a.Key, u.Request.Files.Bundle})
	}
}

// Supplying says how far a Supply has come.
func (s *State) Supplying(supply Supply, progress api.Transfer) {
	if n := s.nodes[supply.Node]; n != nil && n.attempts[supply.Key] != nil && n.attempts[supply.Key].transfer != nil {
		n.attempts[supply.Key].transfer = &progress
		insert(&s.news.Jobs, supply.Key.Job)
	}
}

// owner names the area on a node that a unit's files are in. An array's tasks share one.
func (s *State) owner(u unit) string {
	if u.isArray() {
		return s.keyOf(u.whole(), u.Array.Attempt).String()
	}
	return s.keyOf(u, u.Attempt).String()
}

// setPlace records that a unit has files on a node, and whether they are still to be looked at.
func (s *State) setPlace(u unit, n *node, pending bool) {
	place := job.Place{Node: n.Name, NodeID: n.ID, Owner: s.owner(u), Pending: pending}
	i := slices.IndexFunc(u.Places, func(p job.Place) bool { return p.NodeID == n.ID && p.Owner == place.Owner })
	switch {
	case !u.isArray():
		u.Places = []job.Place{place}
	case i < 0:
		u.Places = append(slices.Clip(u.Places), place)
	case pending && !u.Places[i].Pending:
		u.Places = slices.Clone(u.Places)
		u.Places[i] = place
	}
}

// pendingPlace returns a place whose results have yet to be fetched, one that can be reached first.
func (s *State) pendingPlace(e *entry) (place job.Place, n *node, ok bool) {
	for _, p := range e.Places {
		if candidate := s.nodeByID(p.NodeID); p.Pending && (!ok || candidate == nil || candidate.connected) {
			place, n, ok = p, candidate, true
		}
	}
	return place, n, ok
}

// closing reports whether a job has ended but for the fetching of its results. It is not shown as ended until then.
func (e *entry) closing() bool {
	return e.State.Ended() && e.State != job.Cancelled && slices.ContainsFunc(e.Places, func(p job.Place) bool { return p.Pending })
}

// over reports whether a job has ended, results and all.
func (e *entry) over() bool { return e.State.Ended() && !e.closing() }

// collect has the next results of a job that has ended fetched.
func (s *State) collect(e *entry) {
	place, n, ok := s.pendingPlace(e)
	if delete(s.uncollected, e.ID); !ok || !e.State.Ended() || e.fetching != nil {
		return
	}
	collection := Collection{Job: e.ID, Request: e.Request, Place: place}
	switch s.uncollected[e.ID] = e; {
	case n == nil:
		s.Collected(collection, job.Place{}, []string{"its results on " + place.Node + " are gone with that node"})
	case !n.connected && len(e.Request.Out()) == 0:
		s.Collected(collection, job.Place{}, nil)
	case n.connected && !slices.ContainsFunc(slices.Collect(maps.Values(e.attempts)), func(a *attempt) bool { return a.node == n }):
		collection.Place.Node = n.Name
		e.fetching, s.chores.Collect = &api.Transfer{}, append(s.chores.Collect, collection)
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
func (s *State) Collecting(c Collection, progress *api.Transfer) {
	if e := s.jobs[c.Job]; e != nil {
		insert(&s.news.Jobs, e.ID)
		if e.fetching = progress; progress == nil {
			s.uncollected[e.ID] = e
		}
	}
}

// maxNotes bounds what is said of a job's files.
const maxNotes = 20

// Collected answers a Collection. left says what is still there.
func (s *State) Collected(c Collection, left job.Place, notes []string) {
	e := s.jobs[c.Job]
	if e == nil {
		return
	}
	wasClosing := e.closing()
	if wasClosing && len(c.Request.Out()) > 0 && !e.Started.IsZero() && s.nodeByID(c.Place.NodeID) != nil {
		e.Travel, e.Ended = e.Travel+s.now.Sub(e.Ended), s.now
	}
	e.fetching, e.Notes = nil, slices.Concat(e.Notes, notes)
	e.Notes = e.Notes[:min(len(e.Notes), maxNotes)]
	s.Left(c, left, false)
	if wasClosing && e.over() {
		s.concluded(e)
	}
	s.collect(e)
}

// Left records what remains unfetched in a place.
func (s *State) Left(c Collection, left job.Place, pending bool) {
	if e := s.jobs[c.Job]; e != nil {
		e.Places = slices.Clone(e.Places)
		for i := range e.Places {
			if p := &e.Places[i]; p.NodeID == c.Place.NodeID && p.Owner == c.Place.Owner {
				p.Pending, p.Left, p.Example = p.Pending && pending, left.Left, text.Clip(left.Example, 200)
			}
		}
		s.saveJob(e)
	}
}

// Places returns a Collection for everywhere that a job has files. Each has the node's present name, or none if it has gone.
func (s *State) Places(id job.ID) (all []Collection, err error) {
	u, err := s.findUnit(id.Ref())
	if err != nil {
		return nil, err
	}
	for _, place := range u.Places {
		if n := s.nodeByID(place.NodeID); n != nil {
			place.Node = n.Name
			all = append(all, Collection{Job: id, Request: u.Request, Place: place})
		}
	}
	if site := u.Request.Files.Site; site.Path != "" && len(u.Request.Out()) == 0 {
		return nil, fmt.Errorf("job %s runs in %s, which hecate leaves as it is", id, site.Path)
	}
	return all, nil
}

// notes says what became of a job's files.
func (e *entry) notes() []string {
	var nodes []string
	left, example := 0, ""
	for _, p := range e.Places {
		if p.Left > 0 {
			left, example, nodes = left+p.Left, cmp.Or(example, p.Example), append(nodes, p.Node)
		}
	}
	if left == 0 {
		return e.Notes
	}
	return append(slices.Clip(e.Notes), fmt.Sprintf("it left %s%s on %s, kept for 30 days; `hecate get %s` fetches %s",
		example, when(left > 1, " and "+strconv.Itoa(left-1)+" more"), text.List(slices.Compact(nodes), 3), e.ID, cmp.Or(when(left > 1, "them"), "it")))
}

// Bundles lists the content that may still be needed: by jobs that have not
// succeeded or, unless strictly, that did so today.
func (s *State) Bundles(strictly bool) []content.Bundle {
	needed := map[content.Bundle]bool{}
	for _, e := range s.jobs {
		if e.State != job.Done || !strictly && s.now.Sub(e.Ended) < 24*time.Hour {
			needed[e.Request.Files.Bundle] = true
		}
	}
	return slices.Collect(maps.Keys(needed))
}

// NoMatch is the note for a job that asked for results and wrote none on a node.
func NoMatch(node string) string { return "nothing that it wrote on " + node + " matches --out" }
