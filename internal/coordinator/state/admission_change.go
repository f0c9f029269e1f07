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
	"hecate/internal/render/text"
	"hecate/route"
)

// Cancel ends jobs with their descendants, and leaves any that has already ended as it is.
// After an error it has ended none.
func (ad *Admission) Cancel(refs []job.Ref) (rows []clientapi.Job, err error) {
	var named []unit
	for _, ref := range refs {
		u, err := ad.jobs.find(ref)
		if err != nil {
			return nil, err
		}
		named = append(named, u)
	}
	var descendants []clientapi.Job
	for _, u := range named {
		// The youngest go first, or one that comes after another would end as a failed dependency.
		for _, e := range slices.Backward(ad.jobs.descendantsOf(u.ref())) {
			if !e.State.Ended() && !slices.Contains(refs, e.ID.Ref()) {
				ad.queue.stop(e.whole(), job.Cancelled, "cancelled with job "+u.ref().String())
				descendants = append(descendants, ad.views.row(e.whole()))
			}
		}
		ad.cancel(u)
		rows = append(rows, ad.views.row(u))
	}
	return append(rows, descendants...), nil
}

func (ad *Admission) cancel(u unit) {
	if !u.ended() {
		ad.queue.stop(u, job.Cancelled, "cancelled")
	} else if !u.isTask() && u.job.closing() { // it stops waiting for its results, which still come if they can
		ad.queue.end(u, job.Cancelled, "cancelled while its results were fetched")
	}
}

// Retry runs a job or task that has ended once more, and revives the jobs that its failure cancelled.
func (ad *Admission) Retry(a clientapi.Amendment) (clientapi.Receipt, error) {
	u, err := ad.retriable(a.Ref)
	if err != nil {
		return clientapi.Receipt{}, err
	}
	request, err := ad.amended(u, a)
	if err != nil {
		return clientapi.Receipt{}, err
	}
	draft := &entry{Job: u.job.Job}
	draft.Request, draft.Run = request, nextRun(u.run, ad.now)
	draft.OwnFlags = nil // request includes it
	decision, err := ad.decide(draft)
	if err != nil {
		return clientapi.Receipt{}, err
	}
	switch {
	case !u.isTask():
		ad.jobs.setRequest(u.job, request)
	case decision.Action == route.Reject: // the task stays as it ended, and the rest of its array goes on
		return ad.receipt(u, request, decision), nil
	default:
		if a.Type != "" || len(a.Flags) > 0 {
			u.run.OwnFlags = request.Override()
		}
		ad.jobs.reopen(u)
	}
	ad.queue.requeue(u)
	ad.enqueue(u.job, decision)
	ad.queue.revive(u.job)
	receipt := ad.receipt(u, request, decision)
	if unended := ad.jobs.unendedDescendants(u.ref()); unended > 0 {
		receipt.Warning = fmt.Sprintf("its earlier attempts have left %s going, which it may submit again; "+
			"`hecate jobs` lists them under it", text.Count(unended, "descendant"))
	}
	return receipt, nil
}

func (ad *Admission) retriable(ref job.Ref) (unit, error) {
	u, err := ad.jobs.find(ref)
	if err != nil {
		return unit{}, err
	}
	switch state := ad.views.row(u).State; {
	case !state.Ended():
		return unit{}, fmt.Errorf("job %s is still %s; cancel it first", ref, state)
	case u.request().Fed:
		return unit{}, fmt.Errorf("job %s read its input from a pipe, which hecate did not keep; run it again", ref)
	case u.isWholeArray() && state == job.Done:
		return unit{}, fmt.Errorf("every task of job %s succeeded, so there is nothing to run again", ref)
	}
	return u, nil
}

// AsSubmission returns a job as an amendment would leave it, for Lookup.
func (ad *Admission) AsSubmission(a clientapi.Amendment) clientapi.Submission {
	e := ad.jobs.get(a.Ref.Job)
	if e == nil {
		return clientapi.Submission{}
	}
	r := e.Request
	return clientapi.Submission{Type: cmp.Or(a.Type, r.Type), Flags: slices.Concat(r.Flags, a.Flags), Payload: r.Payload}
}

// AddedParents returns the jobs that an amendment would newly make a job come after. It leaves any error for Retry or
// Amend to report.
func (ad *Admission) AddedParents(a clientapi.Amendment) []job.ID {
	u, err := ad.jobs.find(a.Ref)
	if err != nil {
		return nil
	}
	request, old := withAmendment(u, a), ad.queue.Parents(a.Ref.Job)
	parents := ad.Parents(clientapi.Submission{Type: request.Type, Flags: request.Flags})
	return slices.DeleteFunc(parents, func(id job.ID) bool { return slices.Contains(old, id) })
}

// Variables returns the --env that a job would have after an amendment. It leaves any error for Retry to report.
func (ad *Admission) Variables(a clientapi.Amendment) []string {
	u, err := ad.jobs.find(a.Ref)
	if err != nil {
		return nil
	}
	request := withAmendment(u, a)
	options, _ := ad.table.Resolve(typeName(request.Type), request.Flags)
	return options.Env
}

// amended returns a unit's request as an amendment leaves it, resolved against the table.
func (ad *Admission) amended(u unit, a clientapi.Amendment) (*jobspec.Request, error) {
	for _, flag := range a.Flags {
		if err := checkAmendable(u, flag.Key); err != nil {
			return nil, err
		}
	}
	resolved, err := ad.resolve(withAmendment(u, a), a.Env)
	if err != nil {
		return nil, err
	}
	if ad.queue.dependsOn(resolved.Options, u.job.ID, map[job.ID]bool{}) {
		return nil, wire.Invalid.Errorf("--after: job %s would wait for itself", u.job.ID)
	}
	resolved.Options = resolved.Options.WithInputsOf(u.request().Options)
	return resolved, nil
}

// withAmendment returns a unit's request with an amendment's flags in place of its own. An empty flag only removes.
func withAmendment(u unit, a clientapi.Amendment) jobspec.Request {
	request := *u.request()
	request.Type, request.Flags = cmp.Or(a.Type, request.Type), slices.Clone(request.Flags)
	for _, flag := range a.Flags {
		if flag.Key == "env" && flag.Value != "" { // variables add up, and the later value wins
			request.Inherited = request.Inherited.Without(flag.Value)
		} else {
			request.Flags = slices.DeleteFunc(request.Flags, func(old route.Setting) bool { return old.Key == flag.Key })
		}
	}
	for _, flag := range a.Flags {
		if strings.TrimSpace(flag.Value) != "" {
			request.Flags = append(request.Flags, flag)
		}
	}
	return request
}

func checkAmendable(u unit, key route.Key) error {
	option, _ := key.Option() // resolve reports an unknown key
	switch {
	case option.Retry == route.NoRetry:
		return wire.Invalid.Errorf(
			"--%s: a job's files and tasks were fixed when it was submitted; submit a new one", key.Flag())
	case option.Retry == route.WholeRetry && u.isTask():
		return wire.Invalid.Errorf("--%s applies to a whole array; give it to `hecate retry %s`", key.Flag(), u.job.ID)
	}
	return nil
}
