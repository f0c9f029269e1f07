package state

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"hecate/internal/coordinator/scheduler"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/units"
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
	if parent, why := s.doomedBy(e); parent != nil {
		s.stop(e.whole(), job.Cancelled, why)
		e.Blame = parent.ID
		return
	}
	if e.held = s.holdReason(e); e.held == "" && wasHeld && e.State == job.Queued {
		e.HeldFrom, e.Queued = e.whole().came(), s.now // its wait for a node begins here
		s.saveJob(e)
	}
	insert(&s.news.Jobs, e.ID)
	if e.held == "" && e.State == job.Queued {
		if s.skipUnmatched(e); e.isArray() && len(e.Array.Todo)+len(e.tasks) == 0 {
			s.end(e.whole(), job.Cancelled, e.Reason)
		}
	}
	if e.State.Ended() || e.held == "" && s.expire(e) {
		return
	}
	if u, count := s.next(e); e.held == "" && count > 0 {
		s.queue.Put(scheduler.Entry{ID: e.ID, Job: s.probing(u), Count: count})
		s.needPlan(atOnce)
	} else {
		s.queue.Remove(e.ID)
	}
}

// listen has e reviewed whenever a job that it comes after ends.
func (s *State) listen(e *entry) {
	for _, parent := range e.Request.Options.Parents() {
		if children := s.dependents[job.ID(parent)]; !slices.Contains(children, e.ID) {
			s.dependents[job.ID(parent)] = append(children, e.ID)
		}
	}
}

// doomedBy returns a parent that has ended in a way that the job cannot follow, and says so.
func (s *State) doomedBy(e *entry) (*entry, string) {
	options := e.Request.Options
	for _, id := range options.Parents() {
		parent := s.jobs[job.ID(id)]
		if parent == nil || !parent.over() || e.State != job.Queued {
			continue
		}
		needsSuccess := slices.Contains(options.After, id) || slices.Contains(options.AfterEach, id) && (!parent.isArray() || !e.isArray())
		if parent.State != job.Done && needsSuccess {
			return parent, fmt.Sprintf("job %d, which it comes after, %s; retrying that revives it", id, parent.State.Past())
		} else if parent.State == job.Done && slices.Contains(options.AfterFail, id) {
			return parent, fmt.Sprintf("job %d succeeded, and it was to run only if that failed", id)
		}
	}
	return nil, ""
}

func (s *State) holdReason(e *entry) string {
	options := e.Request.Options
	for i, id := range options.Parents() {
		if parent := s.jobs[job.ID(id)]; parent != nil && !parent.over() && e.State == job.Queued {
			return fmt.Sprintf("waits for job %d to %s", id, cmp.Or(when(i < len(options.After), "succeed"), "end"))
		}
	}
	if awaited := s.awaitedResults(e); awaited != "" {
		return awaited
	}
	if s.unvetted(e) {
		return "its files are being checked against the sensitive paths"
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
	if slices.ContainsFunc(slices.Collect(maps.Values(e.attempts)), func(a *attempt) bool { return a.node.connected && a.holding == nil }) { // it is starting; if it is given back, it expires then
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
	placed := map[*entry]bool{}
	for _, outcome := range s.queue.Plan(s.world()) {
		switch e := s.jobs[outcome.ID]; {
		case !e.mayStart(): // an earlier outcome has ended it
		case outcome.Decision.Action == route.Run:
			if u, count := s.next(e); count > 0 {
				s.place(u, outcome.Decision)
				placed[e] = true
			}
		default:
			if u, count := s.next(e); count > 0 && u.Own != nil {
				s.stop(u, job.Rejected, outcome.Decision.Explanation())
				s.review(e)
			} else {
				s.reject(e, outcome.Decision)
			}
		}
	}
	for e := range placed {
		if e.isArray() && (s.queue.Decision(e.ID) == nil || e.Request.Files.Travels) { // a task that came back went alone; the rest may follow
			s.review(e)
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
	if d := s.queue.Decision(u.ID); d != nil && state != job.Rejected && u.entry.State == job.Queued {
		s.pending.decisions[u.ID] = d // why it was waiting
	}
	if s.drop(u, state); u.task != job.Whole {
		s.activate(u)
	} else if u.isArray() {
		s.stopTasks(u.entry, state, reason)
	}
	s.end(u, state, reason)
	if a := u.attempt(); a != nil {
		s.kill(a)
	}
}

func (s *State) end(u unit, state job.State, reason string) {
	u.State, u.Reason, u.Ended = state, reason, s.now
	if s.save(u); u.task != job.Whole {
		s.taskEnded(u)
		return
	}
	s.needPlan(atOnce)
	if u.held = ""; u.isArray() && !u.Started.IsZero() {
		u.totals().Work = s.now.Sub(u.Started)
	}
	s.queue.Remove(u.ID)
	wasClosing := u.closing()
	if s.collect(u.entry); !wasClosing {
		s.concluded(u.entry)
	}
}

// concluded follows a job's ending, once its results are in.
func (s *State) concluded(e *entry) {
	if e.Request.LoadTest {
		s.score(e)
	} else if s.table.Notify.Command != "" {
		s.announce(route.JobEvents, clientapi.Notice{Job: new(s.viewJob(e.whole()))})
	}
	s.reviewDependents(e)
}

func (s *State) reviewDependents(e *entry) {
	for _, id := range s.dependents[e.ID] {
		if child := s.jobs[id]; child != nil {
			s.review(child)
		}
	}
}
