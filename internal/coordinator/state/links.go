package state

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"
	"time"

	"hecate/internal/capacity/stats"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/slurm"
	"hecate/internal/ssh"
	"hecate/profile"
	"hecate/route"
)

const (
	// trendLength is five minutes of samples.
	trendLength = 150
	tripsKept   = 15
)

// Dial says how to reach a node.
type Dial struct {
	Local, Cluster bool
	Target         ssh.Target
	// Hint is where mDNS now says that it is, if that is somewhere else.
	Hint netip.Addr
}

// Dials returns how to reach every node, by name. It changes only with news of the overview.
func (s *State) Dials() map[string]Dial {
	dials := map[string]Dial{}
	for name, n := range s.nodes {
		dials[name] = Dial{Local: n.Local, Cluster: n.isCluster(), Target: n.Target, Hint: s.hint(n)}
	}
	return dials
}

// Dialled reports whether there is a node of that name, of that kind and at that
// destination. The events of a link may be given only while there is.
func (s *State) Dialled(name string, dial Dial) bool {
	n := s.nodes[name]
	return n != nil && n.Target.Dest == dial.Target.Dest && n.isCluster() == dial.Cluster
}

// Connecting says that a node is being dialled afresh, and how far that has come.
func (s *State) Connecting(name, step string) {
	n := s.nodes[name]
	if n.failure != nil {
		n.dialledSince = s.now
	}
	n.failure, n.step = nil, step
	s.showNode(n)
}

// Starting reports whether it is worth waiting a moment for a node that is on its
// first try, so that the first command after a start gets a real answer.
func (s *State) Starting() bool {
	return slices.ContainsFunc(s.allNodes(), func(n *node) bool {
		patience := 3 * time.Second
		if n.Local || n.connected || n.step != "" {
			patience = 20 * time.Second
		}
		return n.link() == route.Connecting && s.now.Sub(n.dialledSince) < patience
	})
}

// Identify takes the id of the agent that a node's link has reached. An error
// means that the connection must not be used.
func (s *State) Identify(name, id string) error {
	n := s.nodes[name]
	if id == "" {
		return errors.New("its agent did not say who it is")
	}
	if twin := s.nodeByID(id); twin != nil && twin != n {
		if twin.leaving {
			return &ssh.Failure{Problem: ssh.Unreachable, Said: "it takes over from " + twin.Name + " once that has finished its jobs"}
		}
		return &ssh.Failure{
			Problem: ssh.Duplicate, Said: "it is the same machine as " + twin.Name,
			Advice: "if it is a clone, stop hecate there and delete its state directory",
		}
	}
	if n.ID != id {
		s.abandon(n, "its node's state was wiped or another machine took its place")
		n.ID, n.Facts, n.Commands, n.Boot = id, nil, nil, ""
	}
	return nil
}

// Welcome takes the first report of an agent that has been identified, and reached by way of target.
func (s *State) Welcome(name string, target ssh.Target, welcome agentapi.Welcome) {
	n := s.nodes[name]
	n.Target.Address, n.NoAgent, n.LastHeard = target.Address, false, s.now
	n.connected, n.failure, n.step, n.load, n.trips, n.guard = true, nil, "profiling", nil, nil, profile.Guard{}
	n.wasUp, n.sites = true, nil // its mounts may have changed
	if n.isCluster() {
		n.step = "asking sinfo"
	}
	s.reconcile(n, welcome.Attempts)
	n.doubtful = welcome.Doubtful
	for _, owner := range welcome.Owed {
		s.SettleOwner(name, owner)
	}
	s.saveNode(n)
	s.membershipChanged()
}

// reconcile settles what became of a node's attempts while it was away.
func (s *State) reconcile(n *node, known []job.Key) {
	held := map[job.Key]bool{}
	for _, key := range known {
		held[key] = true
	}
	for _, a := range n.sortedAttempts() {
		switch {
		case held[a.Key]:
			s.remind(a)
		case a.Phase.Begun():
			if e := s.jobs[a.Job]; e != nil {
				s.addPlace(e, a, true) // its files may still be there
			}
			s.lose(a, "its node no longer knows of it")
		default:
			s.giveBack(a)
		}
	}
}

// Disconnected says that a node's connection ended or could not be made. With a nil
// failure it is being made again at once. nextTry is zero if dialling has stopped.
func (s *State) Disconnected(name string, failure *ssh.Failure, nextTry time.Time) {
	n := s.nodes[name]
	if delete(s.outbox, name); n.failure == nil && n.wasUp && failure != nil {
		n.drops, n.wasUp = n.drops+1, false
	}
	n.connected, n.failure, n.nextTry, n.step, n.dialledSince = false, failure, nextTry, "", s.now
	n.load, n.others, n.trend, n.declined = nil, nil, nil, ""
	n.NoAgent = n.NoAgent || failure != nil && failure.Problem == ssh.NoAgent
	for _, a := range n.sortedAttempts() {
		if a.transfer = nil; !a.sent {
			s.giveBack(a)
		}
		insert(&s.news.Jobs, a.Job)
	}
	s.saveNode(n)
	s.needPlan(atOnce)
}

// Report takes one of an agent's later reports.
func (s *State) Report(name string, r agentapi.Report) {
	n := s.nodes[name]
	before := n.link()
	n.LastHeard = s.now
	if r.Facts != nil && r.Facts.Profile != nil {
		s.learn(n, r.Facts)
	}
	for _, status := range r.Statuses {
		s.progress(n, status)
	}
	if r.Others != nil {
		n.others, n.othersAt = *r.Others, s.now
		if n.slots() != nil && len(n.others) > 0 { // which explains any refusal
			n.declined = ""
		}
		s.needPlan(atOnce)
	}
	if r.Load != nil {
		s.observe(n, r.Load)
	}
	if r.Vitals != nil {
		s.read(n, r.Vitals)
	}
	if n.link() != before {
		s.needPlan(atOnce)
		for _, a := range n.attempts {
			insert(&s.news.Jobs, a.Job)
		}
		s.showNode(n)
	}
	insert(&s.news.Loads, name)
	s.needPlan(soon)
}

func (s *State) learn(n *node, facts *agentapi.Facts) {
	if n.isCluster() && n.cluster().Nodes > 0 && (facts.Cluster == nil || facts.Cluster.Nodes == 0) { // a new agent has yet to hear from sinfo
		known := n.cluster()
		known.Trouble = cmp.Or(facts.Cluster, &slurm.Cluster{}).Trouble
		facts.Cluster = &known
	}
	n.Facts, s.tiersAt.stale = facts, true
	if slices.Contains(facts.Host.Tags, "battery") {
		n.Past.Battery = true
	} else {
		n.Past.Mains = true
	}
	s.saveNode(n)
}

func (s *State) observe(n *node, load *agentapi.Load) {
	n.load, n.loadAge, n.loadAt, n.declined = load, 0, s.now, ""
	n.guard.Observe(load.Sample, s.table.Guard.High, s.table.Guard.Low)
	point := clientapi.Point{CPU: orNegative(load.CPU), Memory: orNegative(load.Memory), Contention: orNegative(load.Contention)}
	for _, card := range load.GPUs {
		point.GPUs = append(point.GPUs, orNegative(card.Utilisation))
	}
	n.trend = stats.Push(n.trend, point, trendLength)
}

func orNegative(value *float64) float32 {
	if value == nil {
		return -1
	}
	return float32(*value)
}

// RoundTrips takes measured round trips to a node.
func (s *State) RoundTrips(name string, trips ...time.Duration) {
	n := s.nodes[name]
	for _, trip := range trips {
		n.trips = stats.Push(n.trips, trip.Seconds()*1e3, tripsKept)
	}
	n.known = nil
	n.Latency, n.LastHeard, s.tiersAt.stale = profile.Summarise(n.trips, "round trip from "+s.localName), s.now, true
}

// BandwidthDue reports whether a node's link has not been measured for a day, and is idle.
func (s *State) BandwidthDue(name string) bool {
	n := s.nodes[name]
	return !n.Local && !n.isCluster() && len(n.attempts) == 0 && s.now.Sub(n.BandwidthAt) > 24*time.Hour
}

// Bandwidth takes the MB/s of each round of measuring a node's link.
func (s *State) Bandwidth(name string, rounds []float64) {
	n := s.nodes[name]
	n.Bandwidth, n.BandwidthAt = profile.Summarise(rounds, "over ssh to "+s.localName), s.now
	s.saveNode(n)
}

// WantDetail has a node list its heaviest processes for the next few samples.
func (s *State) WantDetail(name string) {
	if n := s.nodes[name]; n != nil {
		s.tell(n).Detail = true
	}
}
