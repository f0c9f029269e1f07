package state

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"hecate/internal/host/statedir"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
	"hecate/route"
)

// Family decides what a job that submits jobs may do, and finds the waits that could never end.
type Family struct {
	*shared
	nodes   *Nodes
	jobs    *Jobs
	planner planner
	// waits holds the waits in progress, oldest first. deadlock was found among them at examinedAt.
	waits      []*Wait
	deadlock   *deadlock
	examinedAt time.Time
}

// Parent is a running attempt that calls the queue, and the node that the call came from.
type Parent struct {
	Node string
	Key  job.Key
}

// attempt returns the parent's attempt, or nil if it is not running on that node.
func (f *Family) attempt(p Parent) *attempt {
	n := f.nodes.get(p.Node)
	if n == nil || n.attempts[p.Key] == nil {
		return nil
	}
	if u, ok := n.attempts[p.Key].unit(); !ok || u.ended() {
		return nil
	}
	return n.attempts[p.Key]
}

// CheckParent returns an error unless the attempt is running and may submit. The other methods rely on that.
func (f *Family) CheckParent(p Parent) error {
	a := f.attempt(p)
	if a == nil {
		return fmt.Errorf("job %s has ended or been cancelled, so it can no longer use its queue", p.Key.Ref)
	}
	if u, _ := a.unit(); !u.request().MaySubmit() {
		return wire.Invalid.Errorf("job %s was not submitted with --may-submit", p.Key.Ref)
	}
	return nil
}

// CheckDescendants returns an error unless every job descends from the parent. It reveals nothing about any other.
func (f *Family) CheckDescendants(p Parent, refs ...job.Ref) error {
	for _, ref := range refs {
		if e := f.jobs.get(ref.Job); e == nil || !e.descendsFrom(p.Key.Ref) {
			return wire.Invalid.Errorf("job %s is not a descendant of job %s, and a job can reach only those",
				ref.Job, p.Key.Ref)
		}
	}
	return nil
}

// Adopt makes a submission that of a child, whatever it claims to be.
func (f *Family) Adopt(p Parent, sub *clientapi.Submission) {
	a := f.attempt(p)
	u, _ := a.unit()
	parent := u.request()
	sub.Ancestors, sub.LoadTest = append(slices.Clip(parent.Ancestors), p.Key.Ref), false
	if sub.Token != "" { // it must not match another submitter's
		sub.Token = statedir.Digest(p.Key.String()) + sub.Token
	}
	client := &sub.Files.Client
	client.ID = cmp.Or(client.ID, a.NodeID) // without one, Root would be taken for a directory on this machine
	client.Name, client.Attempt, client.OverSSH = p.Node, p.Key.String(), parent.Files.Client.OverSSH
	sub.Files.Sensitive = sub.Files.Sensitive || parent.Options.Sensitive
	if account := parent.Options.Account; account != "" {
		sub.Flags = append(slices.Clip(sub.Flags), route.Setting{Key: "account", Value: account})
	}
}

// checkChild refuses a request that goes beyond what its parent may ask. It passes a request that has no parent.
func (f *Family) checkChild(r *jobspec.Request) error {
	if len(r.Ancestors) == 0 {
		return nil
	}
	parent := r.Ancestors[len(r.Ancestors)-1]
	for _, id := range r.Options.Parents() {
		if job.ID(id) != parent.Job {
			if err := f.CheckDescendants(Parent{Key: job.Key{Ref: parent}}, job.ID(id).Ref()); err != nil {
				return err
			}
		}
	}
	why := f.whyNoChild(r)
	if why == "" {
		return nil
	}
	// A script that ignores the error would otherwise end its chain without a trace.
	note := "a job that it submitted was refused: " + why
	if e := f.jobs.get(parent.Job); e != nil && !slices.Contains(e.Notes, note) {
		e.addNotes(job.Whole, note)
		f.jobs.save(e)
	}
	return wire.Rejected.Errorf("job %s may not submit this: %s", parent, why)
}

// whyNoChild says which limit a child would pass, or returns "".
func (f *Family) whyNoChild(r *jobspec.Request) string {
	first := r.Ancestors[0].Job
	switch from := f.nodes.get(r.Files.Client.Name); {
	case len(r.Ancestors) > f.table.MaxDepth:
		return fmt.Sprintf("it would be %s below job %s, and max_depth is %d",
			text.Count(len(r.Ancestors), "level"), first, f.table.MaxDepth)
	case f.jobs.families[first] >= f.table.MaxDescendants:
		return fmt.Sprintf("the family has reached max_descendants, which is %d", f.table.MaxDescendants)
	case r.Options.Sensitive && from != nil && !from.sensitive():
		return "it is sensitive, and its parent could read the output on " + from.Name + ", which is not marked for that"
	}
	return ""
}

func (e *entry) descendsFrom(ancestor job.Ref) bool {
	return slices.ContainsFunc(e.Request.Ancestors, ancestor.Covers)
}

// descendantsOf returns the jobs in memory that descend from a job or task, oldest first.
func (js *Jobs) descendantsOf(ref job.Ref) (all []*entry) {
	for _, id := range slices.Sorted(maps.Keys(js.descendants[ref.Job])) {
		if e := js.get(id); e.descendsFrom(ref) {
			all = append(all, e)
		}
	}
	return all
}

func (js *Jobs) unendedDescendants(ref job.Ref) (count int) {
	for _, e := range js.descendantsOf(ref) {
		if !e.State.Ended() {
			count++
		}
	}
	return count
}

// runningAncestors returns the attempts of a job's ancestors that are on a node.
func (js *Jobs) runningAncestors(e *entry) (running []*attempt) {
	for _, ref := range e.Request.Ancestors {
		if ancestor := js.get(ref.Job); ancestor != nil && ancestor.attempts[ref.Task] != nil {
			running = append(running, ancestor.attempts[ref.Task])
		}
	}
	return running
}

// recipient returns the client that is to deliver a job's held results. It is nil if there are none, or if the client
// was a job that has ended.
func (js *Jobs) recipient(e *entry) *clientapi.Recipient {
	if !e.awaitsClient() || js.orphaned(e) {
		return nil
	}
	client := e.Request.Files.Client
	if parent, isChild := job.ParseKey(client.Attempt); isChild {
		client.Name = "job " + parent.Ref.String()
	}
	return &clientapi.Recipient{ID: client.Recipient(), Name: client.Name}
}

// orphaned reports whether a job was submitted by an attempt that has ended.
func (js *Jobs) orphaned(e *entry) bool {
	key, isChild := job.ParseKey(e.Request.Files.Client.Attempt)
	return isChild && !slices.ContainsFunc(js.runningAncestors(e), func(a *attempt) bool { return a.Key == key })
}
