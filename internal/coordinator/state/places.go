package state

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
)

// owner names the area on a node that the files of a unit's present attempt go into. The tasks of an
// array share one for each attempt number, so that a retry's results can be told from the first try's.
func (s *State) owner(u unit) string { return s.keyOf(u.whole(), u.Attempt).String() }

// placeOf returns the index of an area among the job's places, or -1.
func (e *entry) placeOf(nodeID, owner string) int {
	return slices.IndexFunc(e.Places, func(p job.Place) bool { return p.NodeID == nodeID && p.Owner == owner })
}

// editPlace changes one of the job's places, if it is still there.
func (s *State) editPlace(e *entry, place job.Place, edit func(*job.Place)) {
	if i := e.placeOf(place.NodeID, place.Owner); i >= 0 {
		e.Places = slices.Clone(e.Places)
		edit(&e.Places[i])
		s.saveJob(e)
	}
}

// addPlace records that an attempt has files on its node, and whether they are now to be looked at.
func (s *State) addPlace(e *entry, a *attempt, pending bool) {
	place := job.Place{Node: a.node.Name, NodeID: a.node.ID, Owner: a.Owner, Attempt: a.Attempt, Pending: pending}
	switch i := e.placeOf(place.NodeID, place.Owner); {
	case i < 0:
		e.Places = append(slices.Clip(e.Places), place)
		s.saveJob(e)
	case pending && e.Places[i].Pending:
		e.refetch = e.refetch || e.fetching != nil
	case pending || e.Places[i].Cleaned:
		s.editPlace(e, place, func(p *job.Place) { p.Pending, p.Cleaned = pending, false })
	}
}

// dropPlace forgets the place of an attempt that wrote nothing.
func (e *entry) dropPlace(a *attempt) {
	if i := e.placeOf(a.node.ID, a.Owner); i >= 0 {
		e.Places = slices.Delete(slices.Clone(e.Places), i, i+1)
	}
}

// restorePlaces fills in the attempt numbers that version 1.0 did not store.
func (e *entry) restorePlaces() {
	for i := range e.Places {
		if key, ok := job.ParseKey(e.Places[i].Owner); ok && e.Places[i].Attempt == 0 {
			e.Places[i].Attempt = key.Attempt
		}
	}
}

// counts reports whether the results in a place are the job's. A plain job's are those of its latest attempt.
func (e *entry) counts(p job.Place) bool { return e.isArray() || p.Attempt == e.Attempt }

// closing reports whether a job has ended but for the fetching of its results. It is not shown as ended until then.
func (e *entry) closing() bool {
	return e.State.Ended() && e.State != job.Cancelled && e.resultsPending()
}

func (e *entry) resultsPending() bool {
	return slices.ContainsFunc(e.Places, func(p job.Place) bool { return p.Pending && e.counts(p) })
}

// over reports whether a job has ended, and the fetching of its results has too.
func (e *entry) over() bool { return e.State.Ended() && !e.closing() }

// waiting reports whether results in a place could not be delivered, and are kept there for `hecate get`.
func (e *entry) waiting(p job.Place) bool { return p.Trouble != "" && !p.Cleaned && e.counts(p) }

func (e *entry) resultsWait() bool {
	return e.State.Ended() && slices.ContainsFunc(e.Places, e.waiting)
}

// Owes reports whether a node must keep an owner's files, because its job may yet come for them.
func (s *State) Owes(node, owner string) bool {
	key, _ := job.ParseKey(owner)
	e, n := s.jobs[key.Job], s.nodes[node]
	if e == nil || n == nil || e.Stamp != key.Stamp {
		return false
	}
	for _, a := range n.attempts {
		if a.Owner == owner {
			return true
		}
	}
	i := e.placeOf(n.ID, owner)
	return i >= 0 && e.counts(e.Places[i]) && (!e.State.Ended() || e.Places[i].Pending || e.waiting(e.Places[i]))
}

// SettleOwner tells a node, after the next commit, that it need not keep an owner's files. It does nothing if they are owed by then.
func (s *State) SettleOwner(node, owner string) {
	if n := s.nodes[node]; n != nil {
		s.pending.settlements = append(s.pending.settlements, settlement{n, owner})
	}
}

func (s *State) settlePlace(p job.Place) {
	if n := s.nodeByID(p.NodeID); n != nil {
		s.SettleOwner(n.Name, p.Owner)
	}
}

// Owners lists the areas on a node that jobs have finished with, and that are not known to be deleted.
func (s *State) Owners(node string) (owners []string) {
	n := s.nodes[node]
	for _, e := range s.jobs {
		for _, p := range e.Places {
			if n != nil && p.NodeID == n.ID && !p.Pending && !p.Cleaned && (e.State.Ended() || !e.counts(p)) {
				owners = append(owners, p.Owner)
			}
		}
	}
	return owners
}

// WaitingOn lists the jobs whose results wait on a node.
func (s *State) WaitingOn(node string) (ids []job.ID, err error) {
	n, err := s.find(node)
	if err != nil {
		return nil, err
	}
	for id, e := range s.jobs {
		if slices.ContainsFunc(e.Places, func(p job.Place) bool { return p.NodeID == n.ID && e.waiting(p) }) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids, nil
}

// Cleaned records that areas have been deleted from a node.
func (s *State) Cleaned(node string, owners []string) {
	for _, owner := range owners {
		key, _ := job.ParseKey(owner)
		if e, n := s.jobs[key.Job], s.nodes[node]; e != nil && n != nil {
			s.editPlace(e, job.Place{NodeID: n.ID, Owner: owner}, func(p *job.Place) { p.Cleaned = true })
			s.reviewDependents(e)
		}
	}
}

// Identity returns how nodes know a job.
func (s *State) Identity(id job.ID) (job.Identity, error) {
	u, err := s.findUnit(id.Ref())
	if err != nil {
		return job.Identity{}, err
	}
	return s.keyOf(u, u.Attempt).Identity(), nil
}

// files lists what each attempt left on each node, oldest first.
func (e *entry) files() (all []clientapi.Files) {
	for _, p := range e.Places {
		if p.Count > 0 || p.Left > 0 || p.Trouble != "" {
			all = append(all, clientapi.Files{Attempt: p.Attempt, Node: p.Node, Waiting: e.waiting(p), Cleaned: p.Cleaned, Inventory: p.Inventory})
		}
	}
	slices.SortStableFunc(all, func(a, b clientapi.Files) int { return a.Attempt - b.Attempt })
	return all
}

// notes says what became of a job's files.
func (e *entry) notes() []string {
	notes := slices.Clip(e.Notes)
	var latest, earlier leftFiles
	for _, p := range e.Places {
		switch {
		case p.Cleaned:
		case e.waiting(p):
			notes = append(notes, fmt.Sprintf("its results wait on %s: %s; `hecate get %s` delivers them", p.Node, p.Trouble, e.ID))
		case e.counts(p):
			latest.add(p)
		case p.Left > 0:
			earlier = leftFiles{attempt: p.Attempt}
			earlier.add(p)
		}
	}
	if latest.count > 0 {
		notes = append(notes, latest.note("it", "hecate get "+e.ID.String()))
	}
	if earlier.count > 0 && e.State.Ended() && e.State != job.Done {
		notes = append(notes, earlier.note("attempt "+strconv.Itoa(earlier.attempt), fmt.Sprintf("hecate get --attempt %d %s", earlier.attempt, e.ID)))
	}
	return notes
}

// leftFiles sums up files that nobody has fetched.
type leftFiles struct {
	attempt, count int
	example        string
	nodes          []string
}

func (l *leftFiles) add(p job.Place) {
	if p.Left > 0 {
		l.count, l.example = l.count+p.Left, cmp.Or(l.example, p.Example)
		if !slices.Contains(l.nodes, p.Node) {
			l.nodes = append(l.nodes, p.Node)
		}
	}
}

func (l *leftFiles) note(who, command string) string {
	files, them := l.example, "it"
	if l.count > 1 {
		files, them = l.example+" and "+strconv.Itoa(l.count-1)+" more", "them"
	}
	return fmt.Sprintf("%s left %s on %s, kept for 30 days; `%s` fetches %s", who, files, text.List(l.nodes, 3), command, them)
}
