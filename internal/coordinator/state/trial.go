package state

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"hecate/internal/capacity"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

// trial is the present load test, or the last. Its jobs go through the queue like any other, are
// in no list and no history, and are forgotten as they end.
type trial struct {
	capacity.Ramp
	submission clientapi.Submission
	options    route.Options

	// These are of the last step.
	began   time.Time
	latency capacity.Histogram
	due     map[job.ID]time.Time
}

func (t *trial) step() *capacity.Step { return &t.Steps[len(t.Steps)-1] }

// BeginTrial starts a load test, unless its job would be rejected. EndTrial must follow if it does.
func (s *State) BeginTrial(r clientapi.LoadRequest) (route.Decision, error) {
	if s.trial != nil && !s.trial.Over {
		return route.Decision{}, wire.TryLater.Errorf("a load test is running already, and two would measure each other")
	}
	e, err := s.draft(r.Submission)
	if err != nil {
		return route.Decision{}, err
	}
	if r.SLO = cmp.Or(r.SLO, s.slo(e.Request.Type)); r.SLO == 0 {
		return route.Decision{}, wire.Invalid.Errorf("say how long a job may take, as in --slo 500ms, or give its type an slo in the table")
	}
	d := route.Decide(s.world().Swarm, e.whole().routable())
	if r.Command, r.Began, r.Submission.LoadTest = e.Request.Command(), s.now, true; d.Action != route.Reject {
		s.trial, s.news.Overview = &trial{Ramp: r.Ramp, submission: r.Submission, options: e.Request.Options}, true
	}
	return d, nil
}

// BeginStep starts to count for the next rate, and returns the time that it counts from.
func (s *State) BeginStep() time.Time {
	t := s.trial
	t.Steps, t.began, t.latency, t.due = append(t.Steps, capacity.Step{Offered: t.Rates[len(t.Steps)]}), s.now, capacity.Histogram{}, map[job.ID]time.Time{}
	return s.now
}

// Offer submits one of a load test's jobs. Its latency counts from when it was due, however late it comes.
func (s *State) Offer(due time.Time) {
	t, id := s.trial, s.meta.LastJob+1
	step := t.step()
	step.Sent, step.Sending, t.due[id] = step.Sent+1, s.now.Sub(t.began), due
	if _, err := s.Submit(t.submission); err != nil {
		delete(t.due, id)
		step.Refused, step.Trouble = step.Refused+1, cmp.Or(step.Trouble, err.Error())
	}
}

// score counts the ending of a load test's job.
func (s *State) score(e *entry) {
	if s.trial == nil || s.trial.due[e.ID].IsZero() {
		return
	}
	t := s.trial
	step, latency := t.step(), s.now.Sub(t.due[e.ID])
	delete(t.due, e.ID)
	switch e.State {
	case job.Done:
		if step.Succeeded++; latency <= t.SLO {
			step.Good++
		}
	case job.Expired:
		step.Expired++
		return
	case job.Rejected:
		step.Refused, step.Trouble = step.Refused+1, cmp.Or(step.Trouble, e.Reason)
		return
	case job.Cancelled:
		step.Unfinished++
	default:
		step.Failed, step.Trouble = step.Failed+1, cmp.Or(step.Trouble, "on "+e.Node+", "+e.Reason)
	}
	t.latency.Add(latency)
	step.Span = s.now.Sub(t.began)
}

// Outstanding returns how many of the load test's jobs have yet to end.
func (s *State) Outstanding() int { return len(s.trial.due) }

// EndStep cancels what is left of a step.
func (s *State) EndStep() {
	t := s.trial
	s.cancelTrialJobs()
	step := t.step()
	step.Sending, step.Span, step.Latency = max(step.Sending, t.Length), max(step.Span, t.Length), t.latency.Summary()
	t.due = nil
}

// EndTrial cancels what is left of the load test. A step that was cut short does not count.
func (s *State) EndTrial() {
	if t := s.trial; t.due != nil {
		t.Steps, t.due = t.Steps[:len(t.Steps)-1], nil
	}
	s.trial.Over, s.news.Overview = true, true
	s.cancelTrialJobs()
}

func (s *State) cancelTrialJobs() {
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(s.trialJobs))) {
		if e := s.trialJobs[id]; !e.State.Ended() || e.closing() {
			_, _ = s.Cancel([]job.Ref{id.Ref()}) // it exists
		}
	}
}

// TrialBusy reports whether a job of a load test is still being killed on a node that is up.
func (s *State) TrialBusy() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(s.trialJobs)), func(e *entry) bool { return s.viewJob(e.whole()).Stopping })
}

// forgetTrialJobs is called once a sweep.
func (s *State) forgetTrialJobs() {
	for id, e := range s.trialJobs {
		if e.over() && len(e.attempts) == 0 {
			s.forget(e)
			delete(s.trialJobs, id)
			delete(s.news.Jobs, id)
		}
	}
}

// Ramp returns the present load test or the last, or nil.
func (s *State) Ramp() *capacity.Ramp {
	t := s.trial
	if t == nil {
		return nil
	}
	ramp := t.Ramp
	if ramp.Steps = slices.Clone(t.Steps); t.due != nil {
		step, elapsed := &ramp.Steps[len(ramp.Steps)-1], s.now.Sub(t.began)
		step.Sending, step.Span, step.Latency = max(step.Sending, min(elapsed, t.Length)), elapsed, t.latency.Summary()
	}
	return &ramp
}
