package state

import (
	"slices"
	"time"

	"hecate/internal/capacity/stats"
	"hecate/internal/coordinator/store"
	"hecate/internal/health/checks"
	"hecate/internal/health/counters"
	"hecate/internal/health/findings"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/route"
)

// usualPeriod is how often the nodes' usual levels are saved.
const usualPeriod = 30 * time.Minute

// Health runs the checks and keeps their findings. It sets aside or drains a node that keeps failing.
type Health struct {
	*shared
	effects *Effects
	nodes   *Nodes
	jobs    *Jobs

	drainer interface {
		setDrained(n *node, drained bool, reason string)
	}
	// demand lists one job of each kind that waits.
	demand interface{ Kinds() []route.Job }

	tracker  *findings.Tracker
	counts   findings.Counts
	tallies  tallies
	outcomes outcomes
	// alarms holds the times at which failure streaks must be reviewed.
	alarms alarms
	// nameLookups holds how long each host name took to resolve.
	nameLookups  map[string]time.Duration
	notifyError  string
	usualSavedAt time.Time
}

func (h *Health) restore(saved store.Snapshot) {
	h.tracker = findings.New(saved.Findings, saved.Meta.Silences)
	h.tallies, h.outcomes, h.usualSavedAt = tallies{}, outcomes{}, h.now
}

func (h *Health) nodeAdded(n *node) { h.tracker.SetBaselines(n.Name, n.Usual) }

// reviewNode is called once a sweep.
func (h *Health) reviewNode(n *node) {
	h.reviewStreak(n)
	h.reviewWatch(n)
}

func (h *Health) attemptEnded(end ending) {
	// Success from a checkpoint says nothing against the node where the first part of the work failed. How
	// a shell or an unused job ends says nothing about its node at all, and a gang has no one node.
	if r := end.unit.job.Request; !r.LoadTest && !r.Shell && !end.unused() && end.attempt.Gang <= 1 &&
		(end.state != job.Done || !end.unit.resumed()) {
		h.updateStreak(end)
		h.tallies.add(end, h.now)
	}
}

// operatorTookOver is called when a person drains or resumes a node. From then on hecate does not resume the node
// itself, nor drain it again for the faults of the past.
func (h *Health) operatorTookOver(n *node, resumed bool) {
	n.streak = failureStreak{}
	n.Watch = checks.Watch{Faults: n.Watch.Faults}
	if resumed {
		n.Watch.Faults = nil
		h.tallies.forget(n.Name)
	}
}

// drainedByOperator reports whether a person has drained the node. Only then is a restart expected.
func (n *node) drainedByOperator() bool {
	return n.Drained && n.Watch.Drained.IsZero() || n.drainedForAll() != ""
}

// record takes a reading of a node's counters.
func (h *Health) record(n *node, reading *counters.Reading) {
	if n.Boot != reading.Boot {
		if n.Boot != "" && !n.drainedByOperator() {
			// The node may have run on for long after it was last heard, as when this machine slept.
			const longestRestart = 5 * time.Minute
			n.Rebooted, n.WentDown = h.now, h.now.Add(-reading.Uptime-longestRestart)
			if n.silentFrom.After(n.WentDown) {
				n.WentDown = n.silentFrom
			}
		}
		n.Boot = reading.Boot
		h.effects.saveNode(n)
	}
	h.tracker.Record(n.Name, reading, h.now)
}

// examine runs the checks, and acts on what they find.
func (h *Health) examine() {
	swarm := &checks.Swarm{
		Now: h.now, Work: h.tallies.work(h.jobs, h.now), Queued: h.jobs.totalWaiting(), StallAfter: h.table.Triage.StallAfter,
		Server: onlyIf(h.serving, h.localName), TableError: h.tableError, StoreError: h.effects.storeProblem(),
		NotifyError: onlyIf(h.table.Notify.Command != "", h.notifyError),
	}
	if h.overBudget() && h.spentToday > 0 {
		swarm.OverBudget = h.budgetSpent()
	}
	for _, n := range h.nodes.all() {
		swarm.Nodes = append(swarm.Nodes, h.checkable(n))
	}
	h.tracker.Review(swarm)
	news, pending := h.tracker.TakeUpdates(), h.effects.pending
	pending.findings = append(pending.findings, news.Saved...)
	pending.droppedFindings = append(pending.droppedFindings, news.Dropped...)
	for _, event := range news.Events {
		h.notify(route.FindingEvents, clientapi.Notice{Finding: &event})
	}
	for _, fault := range news.Faults {
		h.addFault(h.nodes.get(fault.Node), fault.Fault)
	}
	if counts := h.tracker.Counts(); counts != h.counts {
		h.counts = counts
		h.effects.showOverview()
	}
}

// checkable returns a node as the checks see it.
func (h *Health) checkable(n *node) *checks.Node {
	c := &checks.Node{
		Name: n.Name, Store: h.storeID, Local: n.Local, Up: n.link() == route.Up, LastHeard: n.LastHeard,
		RoundTrip: time.Duration(stats.Quantile(n.trips, 0.5) * float64(time.Millisecond)), Disconnects: n.drops,
		DrainedByOperator: n.drainedByOperator(), Rebooted: n.Rebooted, WentDown: n.WentDown,
		SetAside: n.streak.setAside, Watch: n.Watch,
		Cluster: n.isCluster(), ClusterTrouble: n.clusterTrouble(),
	}
	if n.link() == route.Down {
		c.Failure, c.Login = n.failure, onlyIf(!n.Local, n.Target.SSHLine("ssh"))
	}
	if n.Facts != nil && !n.isCluster() {
		c.Profile, c.Slowdown = n.Facts.Profile, n.Facts.Slowdown
	}
	if load := n.sample(); load != nil {
		c.Sample = &load.Sample
	}
	n.describeSharing(c, h.now)
	c.Power = checks.Power{
		Resting: n.resting() && (n.connected || !n.hasWork()), // a silent node with jobs is down, even if it is being started
		Paid:    n.isPaid(), StartError: n.Power.StartError, StopError: n.Power.StopError,
		NewKey: n.Power.NewKey, Since: n.Power.Since,
	}
	if n.Local {
		c.Lookups = h.nameLookups
	}
	for _, a := range n.sortedAttempts() {
		if u, ok := a.runningUnit(); ok {
			c.Jobs = append(c.Jobs, checks.Job{
				Key: a.Key, Name: u.job.Request.Name(), CPUs: a.Slots, CardsIdle: a.cardsIdle(), Slow: a.slow,
				Interactive: a.Executor == route.Tmux || u.request().Fed || len(u.request().Options.Ports) > 0,
			})
		}
	}
	return c
}

func (h *Health) saveUsualIfDue() {
	if h.now.Sub(h.usualSavedAt) >= usualPeriod {
		h.saveUsual()
	}
}

// saveUsual saves each node's usual levels. Nothing that a client sees changes.
func (h *Health) saveUsual() {
	h.usualSavedAt = h.now
	for _, n := range h.nodes.all() {
		n.Usual = h.tracker.Baselines(n.Name)
		h.effects.pending.nodes[n.Name] = n
	}
}

// NamesResolved takes how long each host name that is dialled took to resolve.
func (h *Health) NamesResolved(times map[string]time.Duration) { h.nameLookups = times }

// Notified takes how the notify command last failed, or "" if it succeeded.
func (h *Health) Notified(failure string) { h.notifyError = failure }

// notify has a notice passed to the notify command, if the table asks for events of its kind.
func (h *Health) notify(kind route.EventKind, notice clientapi.Notice) {
	if notify := h.table.Notify; notify.Command != "" && slices.Contains(notify.Events, kind) {
		notice.At = h.now
		chores := &h.effects.chores
		chores.Notify, chores.NotifyCommand = append(chores.Notify, notice), notify.Command
	}
}
