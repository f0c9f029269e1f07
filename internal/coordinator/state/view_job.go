package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"hecate/exec"
	"hecate/internal/coordinator/scheduler"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/route"
)

// recentJobs is how many finished jobs count as recent.
const recentJobs = 20

// standings caches where waiting jobs stand.
type standings struct {
	byJob      map[job.ID]scheduler.Standing
	at         time.Time
	all, stale bool
}

func (s *State) currentStandings(all bool) map[job.ID]scheduler.Standing {
	if c := &s.standings; c.stale || all && !c.all {
		s.standings = standings{byJob: s.queue.Standings(s.world(), all), at: s.now, all: all}
	}
	return s.standings.byJob
}

// Job returns the row of a job or task, with its place and estimated start.
func (s *State) Job(ref job.Ref) (clientapi.Job, error) {
	view, err := s.Progress(ref)
	return s.withStanding(view, false), err
}

// Progress is Job without the place and the estimate, which cost more.
func (s *State) Progress(ref job.Ref) (clientapi.Job, error) {
	u, err := s.findUnit(ref)
	if err != nil {
		return clientapi.Job{}, err
	}
	view := s.viewJob(u)
	if u.task != job.Whole && u.State.Ended() && len(u.Request.Out()) > 0 {
		u.viewTaskResults(&view)
	}
	return view, nil
}

// viewTaskResults makes a task that has ended share the fate of its array's results, as its own are among them.
func (e *entry) viewTaskResults(view *clientapi.Job) {
	if !e.State.Ended() {
		view.Notes = []string{"its results come when the array's last task has ended; `hecate get " + e.ID.String() + "` fetches them sooner"}
	} else if view.Stopping = view.Stopping || e.closing(); e.resultsWait() {
		view.Notes, view.ResultsWaiting = e.notes(), true
	}
}

// Over reports whether a job has ended, or is gone.
func (s *State) Over(id job.ID) bool { return s.active[id] == nil }

func (s *State) withStanding(view clientapi.Job, all bool) clientapi.Job {
	if view.State != job.Queued || view.Ref.Task != job.Whole || s.queue.Decision(view.Ref.Job) == nil {
		return view
	}
	standing := s.currentStandings(all)[view.Ref.Job]
	if len(s.jobs[view.Ref.Job].attempts) > 0 && s.jobs[view.Ref.Job].firstHeld() != nil { // its place is in the cluster's queue
		return view
	}
	if view.Place = standing.Place; standing.Start > 0 {
		view.Start = s.standings.at.Add(standing.Start).Round(time.Second)
	}
	return view
}

func (s *State) viewJob(u unit) clientapi.Job {
	r := u.request()
	view := clientapi.Job{
		Ref: u.ref(), Name: r.Name(), Type: r.Type, State: u.State, Node: u.Node, Reason: u.Reason,
		Executor: u.Executor, Attempt: u.Attempt, Priority: r.Options.Priority, Account: r.Options.Account,
		Submitted: u.Submitted, Since: u.Ended, Turn: u.Turn, LogSize: u.LogSize,
	}
	if !u.Started.IsZero() {
		view.Travel, view.Wait = new(u.Travel), new(u.Wait)
	}
	if r := u.Result; r != nil && r.Ending != exec.Lost && (!u.Started.IsZero() || r.Ending == exec.Exited) {
		view.ExitCode, view.Work = new(r.Code), new(r.Work)
		view.PlainExit = r.Ending == exec.Exited && r.Signal+r.Note == "" && (u.State == job.Done || u.State == job.Failed)
	}
	switch a := u.attempt(); {
	case u.State == job.Queued:
		view.Node, view.Since, view.Reason = "", u.Queued, s.queuedReason(u)
		if held := cmp.Or(a, u.firstHeld()); held != nil {
			view.Start = held.startsAt
		}
	case u.State == job.Running:
		if view.Since = u.Started; a != nil && a.node.link() == route.Down {
			view.Reason = a.node.Name + " has been silent since " + clock(a.node.LastHeard, s.now) + "; the result comes when it returns"
		}
	case a != nil && !a.node.connected:
		view.Reason += "; it is killed when " + a.node.Name + " returns"
	case u.Started.IsZero() && u.State != job.Rejected:
		view.Wait = new(u.Ended.Sub(u.Queued))
	}
	for task, a := range u.attempts {
		if u.task == job.Whole || task == u.task {
			view.Stopping = view.Stopping || u.State.Ended() && a.node.connected
		}
	}
	if u.task == job.Whole {
		s.viewWhole(u.entry, &view)
	}
	return view
}

// viewWhole adds what only a job has, and a task does not: an array's counts, and its files.
func (s *State) viewWhole(e *entry, view *clientapi.Job) {
	view.Notes, view.ResultsWaiting = e.notes(), e.resultsWait()
	for _, a := range e.attempts {
		if t := a.transfer; t != nil && t.Total > 0 && !a.Phase.Begun() {
			view.Transfer, view.Reason = t, "sending files to "+a.node.Name+": "+t.String()
		}
	}
	if e.isArray() {
		view.Tasks, view.Node = s.viewTasks(e), e.nodeNames()
		if d := s.queue.Decision(e.ID); e.State == job.Running && len(e.attempts) == 0 && d != nil {
			view.Reason = d.Why
		} else if held := e.firstHeld(); e.State == job.Running && held != nil {
			view.Reason = held.heldReason()
		}
	}
	place, n, pending := s.pendingPlace(e)
	if pending && e.State.Ended() && n != nil && n.connected {
		view.Stopping = true
	}
	if !e.State.Ended() || e.closing() {
		view.ExitCode, view.Work = nil, nil
	}
	if !e.closing() {
		return
	}
	view.State, view.Since, view.Stopping, view.Reason = job.Running, e.Started, false, "fetching its results from "+place.Node
	if e.fetching != nil && e.fetching.Total > 0 {
		view.Transfer, view.Reason = e.fetching, view.Reason+": "+e.fetching.String()
	} else if n != nil && !n.connected {
		view.Reason = "it has ended, and its results come when " + place.Node + " returns"
	}
}

// nodeNames gives the node that an array has run on, or how many.
func (e *entry) nodeNames() string {
	names := map[string]bool{}
	for _, place := range e.Places {
		names[place.Node] = true
	}
	if len(names) == 1 {
		return e.Places[0].Node
	}
	return when(len(names) > 1, text.Count(len(names), "node"))
}

func clock(t, now time.Time) string {
	if now.Sub(t) > 20*time.Hour {
		return t.Local().Format("Jan 2 15:04")
	}
	return t.Local().Format(time.TimeOnly)
}

func (s *State) queuedReason(u unit) string {
	a, d := u.attempt(), s.queue.Decision(u.ID)
	switch {
	case a != nil && a.node.link() == route.Down: // it may have begun there, so it cannot go elsewhere
		return a.node.Name + " is down; queued until it is ready"
	case a != nil && a.holding != nil && a.holding.Reason != "":
		return a.heldReason()
	case a == nil && u.task == job.Whole && u.firstHeld() != nil:
		return u.firstHeld().heldReason()
	case a != nil && a.recalling:
		return "being recalled from " + a.node.Name
	case a != nil && a.rides():
		return "sent ahead to " + a.node.Name + ", where it waits its turn"
	case a != nil:
		return "starting on " + a.node.Name
	case u.NotBefore.After(s.now):
		return u.Reason
	case u.held != "":
		return u.held
	case d != nil:
		return d.Why
	}
	return cmp.Or(when(len(u.attempts) > 0, "waits its turn"), "waiting to be routed")
}

// Listed returns the jobs that a query picks, whatever their states, oldest first.
func (s *State) Listed(q clientapi.JobQuery) ([]job.Ref, error) {
	ids := s.order
	if q.Ref != nil {
		_, err := s.findUnit(*q.Ref)
		return []job.Ref{*q.Ref}, err
	} else if !q.All && len(q.States) == 0 {
		ids = s.ActiveAndRecent(recentJobs)
	}
	refs := make([]job.Ref, len(ids))
	for i, id := range ids {
		refs[i] = id.Ref()
	}
	return refs, nil
}

// AppendRows adds the rows of those jobs that are in one of the states, or with no states of all.
func (s *State) AppendRows(rows []clientapi.Job, refs []job.Ref, states []job.State) []clientapi.Job {
	for _, ref := range refs {
		if row, err := s.Progress(ref); err == nil && (len(states) == 0 || slices.Contains(states, row.State)) {
			rows = append(rows, s.withStanding(row, len(refs) > 1))
		}
	}
	return rows
}

// ActiveAndRecent lists the jobs that have not ended and the last few that have, oldest first.
func (s *State) ActiveAndRecent(recent int) []job.ID {
	var ended []*entry
	for _, id := range slices.Backward(s.order) {
		if e := s.jobs[id]; e.over() && (len(ended) < recent || s.now.Sub(e.Ended) < 24*time.Hour) {
			ended = append(ended, e)
		}
	}
	slices.SortStableFunc(ended, func(a, b *entry) int { return b.Ended.Compare(a.Ended) })
	ids := slices.DeleteFunc(slices.Collect(maps.Keys(s.active)), func(id job.ID) bool { return s.trialJobs[id] != nil })
	for _, e := range ended[:min(recent, len(ended))] {
		ids = append(ids, e.ID)
	}
	slices.Sort(ids)
	return ids
}

// Recent lists the last few different commands, newest first.
func (s *State) Recent() (requests []clientapi.Request) {
	const lookBack, most, longest = 1000, 100, 4096
	listed := map[[2]string]bool{}
	for _, id := range slices.Backward(s.order[max(0, len(s.order)-lookBack):]) {
		r := viewRequest(s.jobs[id].Request)
		if key := [2]string{r.Type, r.Command}; !listed[key] && len(requests) < most && len(r.Command) <= longest {
			listed[key], requests = true, append(requests, r)
		}
	}
	return requests
}

// Waiting lists the jobs that have work in the queue, in no order.
func (s *State) Waiting() (ids []job.ID) {
	for id, e := range s.active {
		if e.counted != "" && !e.Request.LoadTest {
			ids = append(ids, id)
		}
	}
	return ids
}

// JobDetail returns all that is known of a job. Its Decision is nil unless the
// job waits; the one that placed or refused it is in the store.
func (s *State) JobDetail(ref job.Ref) (clientapi.JobDetail, error) {
	u, err := s.findUnit(ref)
	if err != nil {
		return clientapi.JobDetail{}, err
	}
	detail := clientapi.JobDetail{Job: s.withStanding(s.viewJob(u), true), Request: viewRequest(u.request()), Earlier: u.Earlier, Usage: s.usage(u)}
	if u.task == job.Whole {
		detail.Files = u.files()
	}
	if n := s.nodeByID(u.NodeID); u.Result != nil {
		detail.MeasuredIO = n == nil || n.Facts == nil || n.Facts.Host.OS == "linux"
	}
	if detail.Busy, _ = detail.Elapsed(s.now); u.task == job.Whole && u.isArray() {
		detail.Busy = u.Array.Work
	}
	if u.State == job.Queued && u.attempt() == nil {
		detail.Decision = s.queue.Decision(u.ID)
	}
	if u.State == job.Queued && u.attempt() == nil && detail.Decision == nil {
		d := route.Decide(s.world().Swarm, u.routable())
		d.Action, d.Node, d.Why = route.Queue, "", detail.Reason
		detail.Decision = &d
	}
	return detail, nil
}

func (s *State) usage(u unit) *exec.Usage {
	if u.Result != nil && u.Result.Ending != exec.Lost && !u.Started.IsZero() {
		return new(u.Result.Usage)
	}
	if a := u.attempt(); a != nil && a.node.sample() != nil {
		for _, live := range a.node.sample().Attempts {
			if live.Key == a.Key {
				return &live.Usage
			}
		}
	}
	return nil
}

func viewRequest(r *jobspec.Request) clientapi.Request {
	view := clientapi.Request{Type: r.Type, Name: r.Name(), Command: r.Command(), Dir: r.Dir, Options: r.Options, Git: r.Files.Git, Tasks: r.Tasks.Len(), Limit: r.Limit}
	view.Options.Env, view.Options.Workdir = nil, r.Files.Mode
	for _, entry := range r.Options.Env {
		name, _, _ := strings.Cut(entry, "=")
		view.Options.Env = append(view.Options.Env, name)
	}
	return view
}
