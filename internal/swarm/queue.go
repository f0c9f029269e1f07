package swarm

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hecate/internal/job"
	"hecate/internal/schedule"
	"hecate/internal/units"
	"hecate/route"
)

// review puts a job in the queue or takes it out, as its state, its dependencies
// and the clock say. It may end the job.
func (s *State) review(e *entry) {
	wasHeld := e.held != ""
	e.held = ""
	if !e.mayStart() {
		s.queue.Remove(e.ID)
		return
	}
	if parent := s.failedParent(e); parent != nil {
		s.stop(e.whole(), job.Cancelled, fmt.Sprintf("job %s, which it comes after, %s; retrying that revives it", parent.ID, parent.State.Past()))
		e.Blame = parent.ID
		return
	}
	if e.held = s.holdReason(e); e.held == "" && wasHeld {
		e.Queued = s.now // its wait for a node begins here
		s.saveJob(e)
	}
	insert(&s.news.Jobs, e.ID)
	if e.held == "" && s.expire(e) {
		return
	}
	if e.held != "" || !e.waits() {
		s.queue.Remove(e.ID)
		return
	}
	s.queue.Put(schedule.Entry{ID: e.ID, Job: e.whole().routable(), Count: 1})
	s.needPlan(atOnce)
}

func (e *entry) parents() []int64 {
	return slices.Concat(e.Request.Options.After, e.Request.Options.AfterAny)
}

// listen has e reviewed whenever a job that it comes after ends.
func (s *State) listen(e *entry) {
	for _, parent := range e.parents() {
		if children := s.dependents[job.ID(parent)]; !slices.Contains(children, e.ID) {
			s.dependents[job.ID(parent)] = append(children, e.ID)
		}
	}
}

func (s *State) failedParent(e *entry) *entry {
	for _, id := range e.Request.Options.After {
		if parent := s.jobs[job.ID(id)]; parent != nil && parent.State.Ended() && parent.State != job.Done {
			return parent
		}
	}
	return nil
}

func (s *State) holdReason(e *entry) string {
	for i, id := range e.parents() {
		if parent := s.jobs[job.ID(id)]; parent == nil || parent.State.Ended() {
			continue
		}
		if i < len(e.Request.Options.After) {
			return fmt.Sprintf("waits for job %d to succeed", id)
		}
		return fmt.Sprintf("waits for job %d to end", id)
	}
	if s.now.Before(e.NotBefore) {
		s.alarms.set(e.NotBefore, e.ID)
		return e.Reason
	}
	return ""
}

// expire ends a job that has waited too long, or sets an alarm for then.
func (s *State) expire(e *entry) bool {
	limit := e.Request.Options.MaxWait
	if limit == 0 || e.State != job.Queued {
		return false
	}
	if deadline := e.Queued.Add(limit); s.now.Before(deadline) {
		s.alarms.set(deadline, e.ID)
		return false
	}
	if a := e.whole().attempt(); a != nil && a.node.connected { // it is starting; if it is given back, it expires then
		s.alarms.set(s.now.Add(time.Second), e.ID)
		return false
	}
	cause, _, _ := strings.Cut(s.queuedReason(e.whole()), "; queued until")
	s.stop(e.whole(), job.Expired, "it did not start within its max_wait of "+units.Duration(limit)+": "+cause)
	return true
}

// plan places every job that can start, and rejects those that never can.
func (s *State) plan() {
	if s.queue.Len() == 0 {
		return
	}
	s.news.Queue, s.standings.stale = true, true
	for _, outcome := range s.queue.Plan(s.world()) {
		switch e := s.jobs[outcome.ID]; {
		case !e.mayStart(): // an earlier outcome has ended it
		case outcome.Decision.Action == route.Run:
			s.place(e.whole(), outcome.Decision)
		default:
			s.reject(e, outcome.Decision)
		}
	}
}

func (s *State) reject(e *entry, d *route.Decision) {
	s.pending.decisions[e.ID] = d
	s.stop(e.whole(), job.Rejected, d.Explanation())
}

// stop ends a unit by the coordinator's own decision. Its attempt, if it has one,
// is killed now or when its node returns.
func (s *State) stop(u unit, state job.State, reason string) {
	if d := s.queue.Decision(u.ID); d != nil && state != job.Rejected {
		s.pending.decisions[u.ID] = d // why it was waiting
	}
	s.end(u, state, reason)
	if a := u.attempt(); a != nil {
		s.kill(a)
	}
}

func (s *State) end(u unit, state job.State, reason string) {
	u.State, u.Reason, u.Ended, u.held = state, reason, s.now, ""
	s.queue.Remove(u.ID)
	s.saveJob(u.entry)
	s.needPlan(atOnce)
	for _, id := range s.dependents[u.ID] {
		if child := s.jobs[id]; child != nil {
			s.review(child)
		}
	}
}
