package state

import (
	"maps"
	"slices"

	"time"

	"hecate/internal/files/blob"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
	"hecate/route"
)

// Chores is I/O that the state needs done. Each is answered by the method of its name.
type Chores struct {
	Supply  []Supply
	Collect []Collection
	Vet     []Vetting
	Merge   []Merge
	Probe   []string
	// Notify is for NotifyCommand.
	Notify        []clientapi.Notice
	NotifyCommand string
}

// Supply asks for an attempt's content to be sent to its node.
type Supply struct {
	Node   string
	Key    job.Key
	Bundle blob.Bundle
}

// Vetting asks whether any file of a job matches the table's sensitive paths.
type Vetting struct {
	Job   job.ID
	Files jobspec.Files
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
	if r.Options.Sensitive || r.Files.Sent().Tree == (blob.Blob{}) || len(s.table.SensitivePaths) == 0 || r.Files.Vetted == jobspec.PathsDigest(s.table.SensitivePaths) {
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
		if request.Options.Sensitive = request.Options.Sensitive || sensitive; request.Files.Sent() == v.Files.Sent() {
			request.Files.Vetted = jobspec.PathsDigest(v.Table.SensitivePaths)
		}
		e.vetting = false
		s.setRequest(e, &request)
		s.reresolve(e)
	}
}

// supply has an attempt's files sent, unless that is under way.
func (s *State) supply(a *attempt) {
	if u, ok := s.unitOf(a); ok && a.transfer == nil && !a.Cancel && !a.recalling {
		a.transfer, s.chores.Supply = &clientapi.Transfer{}, append(s.chores.Supply, Supply{a.node.Name, a.Key, u.Request.Files.Sent()})
	}
}

// Supplying says how far a Supply has come.
func (s *State) Supplying(supply Supply, progress clientapi.Transfer) {
	if n := s.nodes[supply.Node]; n != nil && n.attempts[supply.Key] != nil && n.attempts[supply.Key].transfer != nil {
		n.attempts[supply.Key].transfer = &progress
		insert(&s.news.Jobs, supply.Key.Job)
	}
}

// Bundles lists the content that may still be needed: by jobs that have not succeeded or whose results
// have not been delivered and, unless strictly, by those that succeeded today.
func (s *State) Bundles(strictly bool) []blob.Bundle {
	needed := map[blob.Bundle]bool{}
	for _, e := range s.jobs {
		if e.State != job.Done || e.closing() || e.resultsWait() || !strictly && s.now.Sub(e.Ended) < 24*time.Hour {
			needed[e.Request.Files.Bundle], needed[e.Request.Files.Sent()] = true, true
		}
	}
	return slices.Collect(maps.Keys(needed))
}
