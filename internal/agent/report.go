package agent

import (
	"cmp"
	"time"

	"hecate/internal/job/joblog"
	"hecate/internal/protocol/agentapi"
)

// report takes what is pending for a session. If some statuses do not fit, it schedules another report.
func (reg *registry) report(s *session) (r agentapi.Report) {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	if s.factsDue {
		r.Facts = new(reg.facts)
	}
	if s.loadDue {
		r.Load = reg.load
	}
	if s.othersDue {
		r.Others = new(append(reg.holdsOfOthers(s.store), reg.shared.holds(time.Now())...))
		r.Sharing = new(reg.shared.view)
		r.Sharing.Now = time.Now()
	}
	s.factsDue, s.loadDue, s.othersDue = false, false, false
	r.Vitals, s.vitals = s.vitals, nil
	r.Callers, s.callers = s.callers, nil

	n := min(len(s.queued), queuedPerReport)
	r.Statuses, s.queued = s.queued[:n:n], s.queued[n:]
	if s.delay != nil {
		s.delay.Stop()
		s.delay = nil
	}
	for len(s.changed) > 0 && len(r.Statuses) < statusesPerReport {
		key := s.changed[0]
		s.changed = s.changed[1:]
		delete(s.isChanged, key)
		if at := reg.attempts[key]; at != nil {
			r.Statuses = append(r.Statuses, at.status())
		}
	}
	if len(s.queued) > 0 || len(s.changed) > 0 {
		s.notify()
	}
	return r
}

// holdsOfOthers lists the resources that other stores' attempts hold on this node. The caller holds mu.
func (reg *registry) holdsOfOthers(store string) []agentapi.Hold {
	holds := []agentapi.Hold{}
	for at := range reg.active {
		if at.Store == store || at.Batch != nil || at.awaitsTurn() {
			continue
		}
		hold := agentapi.Hold{Claim: at.Claim}
		hold.Time = cmp.Or(at.adjustment.Time, hold.Time)
		if !at.startedAt.IsZero() {
			hold.Elapsed = time.Since(at.startedAt)
		}
		holds = append(holds, hold)
	}
	return holds
}

// withLogs adds the end of each finished attempt's log.
func (st *storage) withLogs(r agentapi.Report) agentapi.Report {
	for i := range r.Statuses {
		if status := &r.Statuses[i]; status.LogSize > 0 {
			status.Tail, _ = joblog.Tail(st.dirOf(status.Key)) // the result matters more than its tail
		}
	}
	return r
}
