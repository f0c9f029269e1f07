package state

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/units"
	"hecate/route"
)

// Amend changes the flags of a job that is still waiting, or the time limit of one that runs. After an error, the
// job is as it was.
func (ad *Admission) Amend(a clientapi.Amendment) (clientapi.Receipt, error) {
	u, err := ad.jobs.find(a.Ref)
	if err != nil {
		return clientapi.Receipt{}, err
	}
	if err := checkUpdatable(u, a); err != nil {
		return clientapi.Receipt{}, err
	}
	request, err := ad.updated(u, a)
	if err != nil {
		return clientapi.Receipt{}, err
	}
	e := u.job
	if request.Type != e.Request.Type && e.waits() {
		if err := ad.checkLengthOfType(request.Type); err != nil {
			return clientapi.Receipt{}, err
		}
	}
	draft := &entry{Job: e.Job}
	draft.Request = request
	if d := ad.route(draft); d.Action == route.Reject && e.waits() && !changesOnly(a, "hold") {
		return clientapi.Receipt{}, wire.Invalid.Errorf("job %s is unchanged, because then %s", e.ID, d.Explanation())
	}
	if slices.ContainsFunc(a.Flags, func(s route.Setting) bool { return s.Key == "time" }) {
		if err := ad.retime(e, request.Options.Time); err != nil {
			return clientapi.Receipt{}, err
		}
	}
	ad.jobs.setRequest(e, request)
	if request.Options.Hold {
		for _, placed := range sortedAttempts(maps.Values(e.attempts)) {
			ad.queue.attempts.revoke(placed)
		}
	}
	ad.queue.followParents(e)
	ad.queue.review(e)
	ad.planner.dispatch()
	return ad.receipt(u, request, route.Decision{}), nil
}

// updated is like amended. A hold or a new time limit does without the table, so that a fault there cannot block it.
func (ad *Admission) updated(u unit, a clientapi.Amendment) (*jobspec.Request, error) {
	removes := slices.ContainsFunc(a.Flags, func(s route.Setting) bool { return strings.TrimSpace(s.Value) == "" })
	if !changesOnly(a, "hold", "time") || removes {
		return ad.amended(u, a)
	}
	request := withAmendment(u, a)
	options, err := request.Options.With(a.Flags...)
	request.Options = options
	return &request, wire.Invalid.Wrap(err)
}

func changesOnly(a clientapi.Amendment, keys ...route.Key) bool {
	return a.Type == "" && !slices.ContainsFunc(a.Flags, func(s route.Setting) bool { return !slices.Contains(keys, s.Key) })
}

// checkUpdatable returns an error if it is too late for an amendment.
func checkUpdatable(u unit, a clientapi.Amendment) error {
	switch e := u.job; {
	case u.isTask():
		return wire.Invalid.Errorf("%s is one task, but only a whole array can be changed; name job %s", a.Ref, e.ID)
	case e.State.Ended():
		return fmt.Errorf("job %s is no longer waiting: it %s; `hecate retry` runs it again", e.ID, e.State.Past())
	case e.waits():
		return nil
	case e.firstHeld() != nil:
		return fmt.Errorf("job %s has been handed to Slurm, which now decides its turn", e.ID)
	case changesOnly(a, "time") || changesOnly(a, "time", "hold") && (e.mayStart() || e.Request.Options.Hold):
		return nil
	case changesOnly(a, "hold"):
		return fmt.Errorf("job %s is no longer waiting, so it cannot be held or released", e.ID)
	default:
		return fmt.Errorf("job %s is no longer waiting, so only its --time can change", e.ID)
	}
}

// retime gives all of a job's attempts a new time limit, or none of them.
func (ad *Admission) retime(e *entry, limit time.Duration) error {
	attempts := slices.DeleteFunc(sortedAttempts(maps.Values(e.attempts)), func(a *attempt) bool {
		return a.Time == limit || a.Cancel
	})
	for _, a := range attempts {
		u, _ := a.unit()
		if b, booked := a.bookedOver(u, limit, ad.now); booked {
			return fmt.Errorf("job %s would then run into the booking of %s on %s", a.Ref, b.Holder(ad.now), a.node.Name)
		}
		switch ran := ad.now.Sub(u.run.Started); {
		case a.Executor == route.Slurm:
			return fmt.Errorf("job %s is with Slurm on %s, which keeps its time limit", a.Ref, a.node.Name)
		case !a.Adjustable:
			return fmt.Errorf("job %s was started by an older hecate, so its time limit is fixed", a.Ref)
		case !a.node.connected:
			return fmt.Errorf("job %s is on %s, which is down and cannot be told", a.Ref, a.node.Name)
		case u.run.State == job.Running && a.Time > 0 && ran >= a.Time:
			return fmt.Errorf("job %s has reached its time limit of %s, and is being stopped", a.Ref, units.Duration(a.Time))
		case limit == 0:
			return wire.Invalid.Errorf("--time: job %s has started, so it needs a limit; give a long one", a.Ref)
		case u.run.State == job.Running && ran >= limit:
			return wire.Invalid.Errorf(
				"--time: job %s has already run for %s; to stop it, use `hecate cancel`", a.Ref, units.Duration(ran))
		}
	}
	for _, a := range attempts {
		ad.queue.attempts.retime(a, limit)
	}
	return nil
}
