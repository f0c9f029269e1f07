package state

import (
	"maps"
	"slices"
	"time"

	"hecate/internal/capacity/stats"
	"hecate/internal/health/checks"
	"hecate/internal/health/counters"
	"hecate/internal/health/findings"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

// usualPeriod is how often the nodes' usual levels are saved.
const usualPeriod = 30 * time.Minute

// health is the part of the state that triage keeps.
type health struct {
	tracker     *findings.Tracker
	findings    findings.Counts
	tallies     tallies
	lookups     map[string]time.Duration // by host name
	notifyError string
	usualAt     time.Time
}

// read takes a node's vitals. A restart is expected only of a node that its operator has drained.
func (s *State) read(n *node, reading *counters.Reading) {
	if n.Boot != reading.Boot {
		if n.Boot != "" && !n.resting() {
			n.Rebooted = s.now
		}
		n.Boot = reading.Boot
		s.saveNode(n)
	}
	s.tracker.Record(n.Name, reading, s.now)
}

func (n *node) resting() bool { return n.Drained && n.Watch.Drained.IsZero() }

// examine runs the checks, and acts on what they find.
func (s *State) examine() {
	swarm := &checks.Swarm{
		Now: s.now, Work: s.work(), StallAfter: s.table.Triage.StallAfter,
		TableError: s.tableError, StoreError: s.Overview().StoreError, NotifyError: when(s.table.Notify.Command != "", s.notifyError),
	}
	for _, count := range s.waiting {
		swarm.Queued += count
	}
	for _, n := range s.allNodes() {
		swarm.Nodes = append(swarm.Nodes, s.subject(n))
	}
	s.tracker.Review(swarm)
	news := s.tracker.TakeNews()
	s.pending.findings, s.pending.droppedFindings = append(s.pending.findings, news.Saved...), append(s.pending.droppedFindings, news.Dropped...)
	for _, event := range news.Events {
		s.announce(route.FindingEvents, clientapi.Notice{Finding: &event})
	}
	for _, fault := range news.Faults {
		s.blame(s.nodes[fault.Node], fault.Fault)
	}
	if counts := s.tracker.Counts(); counts != s.findings {
		s.findings, s.news.Overview = counts, true
	}
}

// subject returns a node as the checks see it.
func (s *State) subject(n *node) *checks.Node {
	c := &checks.Node{
		Name: n.Name, Store: s.meta.ID, Local: n.Local, Up: n.link() == route.Up, LastHeard: n.LastHeard, Resting: n.resting(),
		Trip: time.Duration(stats.Quantile(n.trips, 0.5) * float64(time.Millisecond)), Drops: n.drops, Rebooted: n.Rebooted, SetAside: n.evidence, Watch: n.Watch,
	}
	if n.link() == route.Down {
		c.Failure, c.Login = n.failure, when(!n.Local, n.Target.SSHLine("ssh"))
	}
	if c.Cluster, c.ClusterTrouble = n.isCluster(), n.clusterTrouble(); n.Facts != nil && !c.Cluster {
		c.Profile, c.Slowdown = n.Facts.Profile, n.Facts.Slowdown
	}
	if load := n.sample(); load != nil {
		c.Sample = &load.Sample
	}
	if n.Local {
		c.Lookups = s.lookups
	}
	for _, a := range n.sortedAttempts() {
		if u, ok := s.unitOf(a); ok && u.State == job.Running {
			c.Jobs = append(c.Jobs, checks.Job{Key: a.Key, Name: u.Request.Name(), CPUs: a.Slots, Interactive: a.Executor == route.Tmux})
		}
	}
	return c
}

func (s *State) saveUsual() {
	if s.now.Sub(s.usualAt) < usualPeriod {
		return
	}
	s.usualAt = s.now
	for _, n := range s.nodes {
		n.Usual, s.pending.nodes[n.Name] = s.tracker.Usual(n.Name), true
	}
}

// Resolved takes how long each name that is dialled took to look up.
func (s *State) Resolved(lookups map[string]time.Duration) { s.lookups = lookups }

// Notified takes how the notify command last failed, or "".
func (s *State) Notified(failure string) { s.notifyError = failure }

// announce has the notify command told of something, if the table asks for its kind.
func (s *State) announce(kind route.EventKind, notice clientapi.Notice) {
	if notify := s.table.Notify; notify.Command != "" && slices.Contains(notify.Events, kind) {
		notice.At = s.now
		s.chores.Notify, s.chores.NotifyCommand = append(s.chores.Notify, notice), notify.Command
	}
}

// Examined reports whether every node that is up has been checked.
func (s *State) Examined() bool {
	return !slices.ContainsFunc(s.allNodes(), func(n *node) bool { return n.link() == route.Up && !s.tracker.Checked(n.Name) })
}

// Triage returns how things stand at this moment.
func (s *State) Triage(q findings.Query) (report findings.Report, err error) {
	if q.Nodes, err = s.names(q.Nodes); err != nil {
		return report, err
	} else if q.Job > s.meta.LastJob {
		_, err = s.findUnit(q.Job.Ref())
		return report, err
	}
	s.examine()
	return s.tracker.Report(q), nil
}

// names returns nodes' names as they are kept.
func (s *State) names(given []string) (names []string, err error) {
	for _, name := range given {
		n, err := s.find(name)
		if err != nil {
			return nil, err
		}
		names = append(names, n.Name)
	}
	return names, nil
}

// Members returns the named nodes, each once, or with no names all.
func (s *State) Members(given []string) ([]string, error) {
	names, err := s.names(given)
	if len(given) == 0 {
		names = slices.Collect(maps.Keys(s.nodes))
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// Silence silences, acknowledges or brings back findings, and returns those that are selected and open.
func (s *State) Silence(r clientapi.SilenceRequest) (open []findings.Finding, err error) {
	if r.Nodes, err = s.names(r.Nodes); err != nil {
		return nil, err
	}
	s.examine()
	switch r.Action {
	case clientapi.Mute:
		s.tracker.Silence(findings.Silence{Selector: r.Selector, Until: s.now.Add(r.For)})
	case clientapi.Acknowledge:
		if s.tracker.Acknowledge(r.Selector) == 0 {
			return nil, wire.Failed.Errorf("no such finding is waiting to be acknowledged")
		}
	case clientapi.Lift:
		if err := s.tracker.Lift(r.Selector); err != nil {
			return nil, err
		}
	}
	s.examine()
	s.meta.Silences, s.pending.meta = s.tracker.Silences(), true
	return slices.DeleteFunc(s.tracker.Report(findings.Query{Nodes: r.Nodes}).Findings, func(f findings.Finding) bool {
		return len(r.Codes) > 0 && !slices.Contains(r.Codes, f.Code)
	}), nil
}

// Running returns the attempt to sample for a job: its own or, for an array, that of the task that has run longest.
func (s *State) Running(ref job.Ref) (clientapi.Running, error) {
	u, err := s.findUnit(ref)
	if err != nil {
		return clientapi.Running{}, err
	}
	var oldest *attempt
	for task, a := range u.attempts {
		if (ref.Task == job.Whole || task == ref.Task) && a.Phase == job.Started && (oldest == nil || a.Placed.Before(oldest.Placed)) {
			oldest = a
		}
	}
	if view := s.viewJob(u); oldest == nil && view.State.Ended() {
		return clientapi.Running{}, wire.Failed.Errorf("job %s %s, so it cannot be sampled; `hecate show %[1]s` says where its time went", ref, view.State.Past())
	} else if oldest == nil {
		return clientapi.Running{}, wire.Failed.Errorf("job %s is not running: %s", ref, view.Reason)
	}
	return clientapi.Running{Key: oldest.Key, Node: oldest.node.Name}, nil
}
