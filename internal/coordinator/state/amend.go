package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

// Cancel ends jobs: all of them or, after an error, none. One that has already ended is left as it is.
func (s *State) Cancel(refs []job.Ref) ([]clientapi.Job, error) {
	var units []unit
	for _, ref := range refs {
		u, err := s.findUnit(ref)
		if err != nil {
			return nil, err
		}
		units = append(units, u)
	}
	var views []clientapi.Job
	for _, u := range units {
		if !u.State.Ended() {
			s.stop(u, job.Cancelled, "cancelled")
		} else if u.task == job.Whole && u.closing() { // it no longer waits for its results, which still come if they can
			s.end(u, job.Cancelled, "cancelled while its results were fetched")
		}
		views = append(views, s.viewJob(u))
	}
	return views, nil
}

var (
	// fixedKeys are the options that a retry cannot change.
	fixedKeys = []route.Key{"workdir", "dir", "in", "git", "max_tree", "array", "each", "batch"}
	// arrayKeys are the options that one task of an array cannot have alone.
	arrayKeys = []route.Key{"out", "keep", "max_wait", "after", "after_any", "after_fail", "after_each"}
)

// corrected returns a unit's request with an amendment's flags in place of its own.
func (s *State) corrected(u unit, a clientapi.Amendment) (*jobspec.Request, error) {
	e, request := u.entry, *u.request()
	request.Type, request.Flags = cmp.Or(a.Type, request.Type), slices.Clone(request.Flags)
	for _, flag := range a.Flags {
		if slices.Contains(fixedKeys, flag.Key) {
			return nil, wire.Invalid.Errorf("--%s: a job's files and tasks were fixed when it was submitted; submit a new one", flag.Key.Flag())
		} else if u.task != job.Whole && slices.Contains(arrayKeys, flag.Key) {
			return nil, wire.Invalid.Errorf("--%s applies to a whole array; give it to `hecate retry %s`", flag.Key.Flag(), e.ID)
		}
		if flag.Key != "env" || flag.Value == "" { // variables add up; the later value wins
			request.Flags = slices.DeleteFunc(request.Flags, func(old route.Setting) bool { return old.Key == flag.Key })
		} else {
			request.Inherited = request.Inherited.Without(flag.Value)
		}
	}
	for _, flag := range a.Flags {
		if strings.TrimSpace(flag.Value) != "" {
			request.Flags = append(request.Flags, flag)
		}
	}
	resolved, err := s.resolve(request, a.Env)
	if err == nil && s.comesAfter(resolved.Options, e.ID, map[int64]bool{}) {
		return nil, wire.Invalid.Errorf("--after: job %s would wait for itself", e.ID)
	}
	return resolved, err
}

func (s *State) comesAfter(options route.Options, id job.ID, visited map[int64]bool) bool {
	return slices.ContainsFunc(options.Parents(), func(parent int64) bool {
		e, again := s.jobs[job.ID(parent)], visited[parent]
		visited[parent] = true
		return job.ID(parent) == id || e != nil && !again && s.comesAfter(e.Request.Options, id, visited)
	})
}

// Retry runs a job that has ended once more, and revives those that its failure cancelled.
func (s *State) Retry(a clientapi.Amendment) (clientapi.Receipt, error) {
	u, err := s.findUnit(a.Ref)
	if err != nil {
		return clientapi.Receipt{}, err
	}
	if state := s.viewJob(u).State; !state.Ended() {
		return clientapi.Receipt{}, fmt.Errorf("job %s is still %s; cancel it first", a.Ref, state)
	} else if u.task == job.Whole && u.isArray() && state == job.Done {
		return clientapi.Receipt{}, fmt.Errorf("every task of job %s succeeded, so there is nothing to run again", a.Ref)
	}
	request, err := s.corrected(u, a)
	if err != nil {
		return clientapi.Receipt{}, err
	}
	trial := &entry{Job: u.Job}
	trial.Request, trial.Run = request, s.nextRun(u.Run)
	trial.Own = nil // request includes it
	d, err := s.decide(trial)
	if err != nil {
		return clientapi.Receipt{}, err
	}
	switch {
	case u.task == job.Whole:
		s.setRequest(u.entry, request)
	case d.Action == route.Reject: // the task stays as it ended, and the rest of its array goes on
		return clientapi.Receipt{Job: s.viewJob(u), Request: viewRequest(request), Decision: d}, nil
	default:
		if a.Type != "" || len(a.Flags) > 0 {
			u.Own = request.Override()
		}
		s.reopen(u)
	}
	s.requeue(u)
	receipt := s.enqueue(u.entry, d)
	s.revive(u.entry)
	receipt.Job, receipt.Request = s.viewJob(u), viewRequest(request)
	return receipt, nil
}

func (s *State) revive(parent *entry) {
	for _, id := range s.dependents[parent.ID] {
		if child := s.jobs[id]; child != nil && child.Blame == parent.ID && !parent.State.Ended() {
			s.requeue(child.whole())
			s.reresolve(child)
			s.revive(child)
		}
	}
}

// Amend changes the flags of a job that is still waiting.
func (s *State) Amend(a clientapi.Amendment) (clientapi.Receipt, error) {
	u, err := s.findUnit(a.Ref)
	if err != nil {
		return clientapi.Receipt{}, err
	}
	if !u.waits() && u.firstHeld() != nil {
		return clientapi.Receipt{}, fmt.Errorf("job %s has been handed to Slurm, which now decides its turn", a.Ref)
	} else if !u.waits() {
		return clientapi.Receipt{}, fmt.Errorf("job %s is no longer waiting", a.Ref)
	}
	request, err := s.corrected(u.whole(), a)
	if err != nil {
		return clientapi.Receipt{}, err
	}
	s.setRequest(u.entry, request)
	s.listen(u.entry)
	s.review(u.entry)
	s.Settle()
	return clientapi.Receipt{Job: s.viewJob(u), Request: viewRequest(request)}, nil
}
