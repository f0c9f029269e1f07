package state

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"hecate/exec"
	"hecate/internal/capacity/stats"
	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/internal/job/joblog"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/route"
)

const (
	// A retry waits firstBackoff, and twice as long each time after.
	firstBackoff = time.Second
	maxBackoff   = 5 * time.Minute
	tracesKept   = 20
	// maxNote bounds the words that a peer can have stored with a job.
	maxNote = 500
)

// progress takes an agent's word on one attempt.
func (s *State) progress(n *node, status agentapi.Status) {
	a := n.attempts[status.Key]
	if a != nil && a.Phase == job.Offered && a.Patience == 0 && a.order > 0 {
		n.lag += (min(s.now.Sub(a.Placed)-status.Elapsed, mostLead) - n.lag) / 2
	}
	switch finished := status.Phase == job.Finished && status.Result != nil; {
	case a == nil || !a.sent:
		s.disown(n, status)
	case finished:
		s.finish(a, status)
	case a.Phase.Begun():
	case status.Phase == job.Declined && status.NoRoom != nil:
		s.declineForRoom(a, *status.NoRoom)
		s.giveBack(a)
	case status.Phase == job.Declined:
		n.declined = text.Clip(status.Reason, maxNote)
		s.giveBack(a)
	case status.Phase == job.Revoked:
		if a.pipeline != nil { // it is stuck, or failing
			a.pipeline.until = time.Time{}
		}
		s.giveBack(a)
	case status.Phase.Begun():
		s.begin(a, status)
	default:
		if a.Phase, a.holding, a.startsAt = status.Phase, status.Holding, s.estimate(status); status.Wants {
			s.supply(a)
		}
		insert(&s.news.Jobs, a.Job)
	}
}

// disown deals with an attempt that the node holds and the store does not: its
// result has been committed before, or it was given up as lost.
func (s *State) disown(n *node, status agentapi.Status) {
	switch status.Phase {
	case job.Finished:
		s.pending.releases = append(s.pending.releases, release{n, status.Key})
	case job.Declined, job.Revoked:
	default:
		order := s.tell(n)
		order.Cancel = append(order.Cancel, status.Key)
	}
}

// begin notes that an attempt's command has started, as long ago as its node's clock says.
func (s *State) begin(a *attempt, status agentapi.Status) {
	a.Phase, s.pending.attempts[a] = job.Started, true
	u, ok := s.unitOf(a)
	if !ok {
		return
	}
	u.Wait, u.Travel = max(0, a.Placed.Sub(u.Queued)), max(0, s.now.Sub(a.Placed)-status.Elapsed)
	if u.Started = a.Placed.Add(u.Travel); u.State == job.Queued {
		u.State = job.Running
	}
	held := min(max(0, status.Waited), u.Travel)
	if a.Executor == route.Slurm {
		held = max(0, u.Travel-status.Staging)
	}
	u.Wait, u.Travel = u.Wait+held, u.Travel-held
	if h := status.Holding; h != nil && h.ID != "" && u.State == job.Running {
		u.Reason = strings.Replace(u.Reason, "] ", "] Slurm job "+text.Clip(h.ID, 40)+"; ", 1) // after its basis
	}
	if e := u.entry; e.State == job.Queued { // an array runs from its first task on
		e.State, e.Started, e.Wait, e.Travel = job.Running, u.Started, u.Wait, u.Travel
	}
	s.addPlace(u.entry, a, false)
	s.save(u)
}

func (s *State) finish(a *attempt, status agentapi.Status) {
	if !a.Phase.Begun() && status.Elapsed > 0 {
		s.begin(a, status)
	}
	u, ok := s.unitOf(a)
	s.untrack(a)
	s.pending.releases = append(s.pending.releases, release{a.node, a.Key})
	if !ok {
		if e := s.jobs[a.Job]; e != nil && status.Wrote { // its job has been retried without it
			s.addPlace(e, a, true)
			s.collect(e)
		}
		return
	}
	result := *status.Result
	result.Note, result.Signal = text.Clip(result.Note, maxNote), text.Clip(result.Signal, 20)
	u.Result, u.LogSize = &result, status.LogSize
	state, how := ending(result, a.Time)
	s.keepOutput(u, a, status, state)
	if u.State.Ended() {
		s.afterAttempt(u)
		return
	} else if result.Ending == exec.Refused {
		s.refuse(u, a.node, result.Note)
		return
	}
	if a.Pipeline != 0 && result.Ending == exec.Exited {
		u.timed(a.node, max(0, result.Work))
	}
	if s.measure(u, a, state, status.Turn); !u.Request.LoadTest {
		s.learnFrom(a.node, u, state, how)
	} else if said := lastWords(status.Tail); state == job.Failed && !strings.HasSuffix(how, strings.TrimPrefix(said, "hecate: ")) { // its log cannot be asked for
		how += ": " + said
	}
	if state != job.Done && state != job.Cancelled && u.Retried < u.request().Options.Retries {
		s.retryLater(u, state, how)
	} else {
		s.end(u, state, cmp.Or(how, u.Reason))
	}
}

// learnFrom lets an attempt's ending count for or against its node.
func (s *State) learnFrom(n *node, u unit, state job.State, how string) {
	s.judge(n, u, state, how)
	s.tally(n, u, state, how)
	if state == job.Done && u.Request.Type != route.DefaultType {
		key := historyKey{u.Request.Type, n.Name}
		s.history.add(key, u.Result.Work, s.now)
		s.pending.history[key] = true
	}
}

func lastWords(tail []joblog.Chunk) string {
	if len(tail) == 0 {
		return ""
	}
	return text.Clip(text.LastLine(string(tail[len(tail)-1].Data)), maxNote)
}

// keepOutput notes an attempt's files, and keeps the end of its log: for an array, that of its first failures.
func (s *State) keepOutput(u unit, a *attempt, status agentapi.Status, state job.State) {
	if status.Wrote {
		s.addPlace(u.entry, a, true)
	} else if !u.isArray() {
		if u.dropPlace(a); len(u.Request.Out()) > 0 && !u.Started.IsZero() {
			u.Notes = []string{NoMatch(a.node.Name)}
		}
	}
	tail := joblog.Slice(status.Tail, status.LogSize-joblog.TailSize, status.LogSize)
	if u.isArray() {
		if u.addUp(*u.Result); state == job.Done || len(tail) == 0 || u.Array.Tails >= tailsPerArray {
			return
		}
		u.Array.Tails++
	}
	if len(tail) > 0 {
		s.pending.tails = append(s.pending.tails, store.Tail{Key: a.Key, Chunks: tail})
	}
}

// ending returns the state that a result leads to, and how to say so. A plain success needs no words.
func ending(r exec.Result, limit time.Duration) (state job.State, how string) {
	switch {
	case r.Ending == exec.Lost:
		return job.Lost, r.Note
	case r.Ending == exec.OutOfMemory || r.Ending == exec.Preempted:
		return job.Failed, r.Note
	case r.Ending == exec.TimedOut && limit == 0:
		state, how = job.Timeout, "stopped at the cluster's time limit"
	case r.Ending == exec.TimedOut:
		state, how = job.Timeout, "stopped at its time limit of "+units.Duration(limit)
	case r.Ending == exec.Cancelled:
		state, how = job.Cancelled, "cancelled"
	case r.Signal != "":
		state, how = job.Failed, "killed by "+r.Signal
	case r.Code != 0 || r.Ending != exec.Exited:
		state, how = job.Failed, "exit "+strconv.Itoa(r.Code)
	default:
		return job.Done, r.Note
	}
	if r.Note != "" {
		how += ": " + r.Note
	}
	return state, how
}

func (s *State) retryLater(u unit, state job.State, how string) {
	retried, node := u.Retried, u.Node
	u.State, u.Reason = state, how
	s.requeue(u)
	backoff := min(firstBackoff<<min(retried, 20), maxBackoff)
	u.Retried, u.NotBefore = retried+1, s.now.Add(backoff)
	u.Reason = fmt.Sprintf("%s on %s; retry %d of %d after %s", how, node, u.Retried, u.request().Options.Retries, units.Duration(backoff))
	s.review(u.entry)
	s.collect(u.entry)
}

// requeue makes a unit that has ended wait for its next attempt.
func (s *State) requeue(u unit) {
	if u.task == job.Whole && u.isArray() {
		s.rewind(u.entry)
	} else if u.task == job.Whole {
		for _, place := range u.Places {
			s.settlePlace(place) // the next attempt's results take the place of these
		}
	}
	u.Notes = nil
	delete(u.attempts, u.task) // one that is still being killed goes on without its job
	*u.Run = s.nextRun(u.Run)
	s.arrive(u)
	s.save(u)
}

func (s *State) nextRun(last *store.Run) store.Run {
	next := store.Run{State: job.Queued, Attempt: last.Attempt, Earlier: last.Earlier, Own: last.Own, Queued: s.now}
	if last.NodeID != "" {
		trace := job.Trace{Attempt: last.Attempt, Node: last.Node, NodeID: last.NodeID, State: last.State, Reason: last.Reason, LogSize: last.LogSize}
		next.Attempt, next.Earlier = last.Attempt+1, stats.Push(last.Earlier, trace, tracesKept)
	}
	return next
}
