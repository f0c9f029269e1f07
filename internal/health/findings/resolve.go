package findings

import (
	"maps"
	"slices"
	"time"

	"hecate/internal/health/checks"
	"hecate/internal/render/text"
)

// These bound the size of a finding, whatever a peer sends.
const (
	maxEvidence   = 8
	maxJobs       = 12
	maxTextLength = 400
)

// faultInterval is the least time between two faults from one symptom, so that a burst of events counts once.
const faultInterval = 5 * time.Minute

// The values of Finding.Outcome.
const (
	outcomeCleared  = "cleared"
	outcomeShared   = "shared with other nodes"
	outcomeUnshared = "no longer on most nodes"
)

// candidate is a confirmed symptom on one node. It becomes a finding unless it is hidden or shared.
type candidate struct {
	Finding
	check       *checks.Check
	observation *observation
	onset       onset
}

func (c candidate) sharedKey() key { return sharedKey(c.Code, c.Symptom) }

// resolution is the set of findings that should be open after a review.
type resolution struct {
	findings map[key]Finding
	// outcomes says why a key is not in findings, if it was merged into a shared finding or split from one.
	outcomes map[key]string
	// hiddenBy holds the code of the cause, for each key that another finding explains.
	hiddenBy map[key]checks.Code
}

// resolve turns the confirmed symptoms of all nodes into findings, and counts faults.
func (t *Tracker) resolve(swarm *checks.Swarm) resolution {
	r := resolution{findings: map[key]Finding{}, outcomes: map[key]string{}, hiddenBy: map[key]checks.Code{}}
	// These three are by shared key.
	var order []key
	groups := map[key][]candidate{}
	unconfirmed := map[key]int{}

	nodesUp := 0
	for _, name := range slices.Sorted(maps.Keys(t.nodes)) {
		n := t.nodes[name]
		if n.up() {
			nodesUp++
		}
		for _, c := range r.hideExplained(n.candidates(unconfirmed)) {
			k := c.sharedKey()
			if groups[k] == nil {
				order = append(order, k)
			}
			groups[k] = append(groups[k], c)
		}
	}
	for _, k := range order {
		eligible := nodesUp
		if groups[k][0].check.Scope == checks.OnAnyNode {
			eligible = len(swarm.Nodes)
		}
		t.resolveGroup(r, groups[k], unconfirmed[k], eligible)
	}
	return r
}

// resolveGroup adds candidates with the same shared key to r, as one shared finding if most nodes began to have it
// together, and otherwise separately. unconfirmed counts the nodes where the symptom is still in its grace period,
// and eligible the nodes where the check runs.
func (t *Tracker) resolveGroup(r resolution, group []candidate, unconfirmed, eligible int) {
	groupKey := group[0].sharedKey()
	together, apart := splitByOnset(group)
	soonShared := unconfirmed > 0 && isMajority(len(together)+unconfirmed, eligible)
	if isMajority(len(together), eligible) {
		r.findings[groupKey] = t.merge(together, eligible)
		for _, c := range together {
			r.outcomes[c.key()] = outcomeShared
		}
		group, soonShared = apart, false
	}
	for _, c := range group {
		// Do not open a finding that is about to be merged or is already clearing.
		if t.open[c.key()] == nil && (soonShared || c.observation.clearing) {
			continue
		}
		r.findings[c.key()] = c.Finding
		r.outcomes[groupKey] = outcomeUnshared
		t.countFault(c)
	}
}

// isMajority reports whether count nodes are enough to share a finding.
func isMajority(count, total int) bool { return count >= 2 && 2*count > total }

// candidates returns the node's confirmed symptoms. It counts the others in unconfirmed, by shared key.
func (n *nodeState) candidates(unconfirmed map[key]int) (confirmed []candidate) {
	for i, check := range checks.All {
		state := &n.byCheck[i]
		if len(state.observations) == 0 { // the usual case; sorting would allocate
			continue
		}
		for _, about := range slices.SortedFunc(maps.Keys(state.observations), compareTopics) {
			o := state.observations[about]
			if !o.confirmed {
				unconfirmed[sharedKey(check.Code, o.Symptom)]++
				continue
			}
			confirmed = append(confirmed, candidate{n.newFinding(check, o, state.Trend), check, o, n.onsetOf(o)})
		}
	}
	return confirmed
}

func (n *nodeState) newFinding(check *checks.Check, o *observation, trend []float32) Finding {
	f := Finding{Code: check.Code, Area: check.Area, Symptom: bounded(o.Symptom), Trend: trend}
	f.Since = o.began()
	if n.node == nil {
		return f
	}
	f.Nodes = []string{n.node.Name}
	for _, j := range n.node.Jobs {
		if f.Job == nil || j.Job == f.Job.Job {
			f.Jobs = append(f.Jobs, j.Ref)
		}
	}
	f.Affected = len(f.Jobs)
	f.Jobs = f.Jobs[:min(len(f.Jobs), maxJobs)]
	return f
}

// bounded returns a copy of a symptom with the text that a peer can influence cut to size.
func bounded(s checks.Symptom) checks.Symptom {
	s.Summary = text.Clip(s.Summary, maxTextLength)
	s.Subject = text.Clip(s.Subject, maxTextLength)
	s.Evidence = slices.Clone(s.Evidence[:min(len(s.Evidence), maxEvidence)])
	for i, line := range s.Evidence {
		s.Evidence[i] = text.Clip(line, maxTextLength)
	}
	if len(s.Command) > maxTextLength { // a truncated command could do something else, so drop it
		s.Command = ""
	}
	return s
}

// hideExplained takes one node's candidates and returns those that no other explains. Each root cause lists the
// candidates that it hides in its evidence, and takes on their severity if that is higher.
func (r resolution) hideExplained(all []candidate) []candidate {
	for i, effect := range all {
		root := rootCause(all, i)
		if root == i {
			continue
		}
		cause := &all[root]
		r.hiddenBy[effect.key()] = cause.Code
		r.hiddenBy[effect.sharedKey()] = cause.Code
		label := "related: "
		if cause.check.Scope == checks.OnAnyNode { // the node is down, so its other findings are out of date
			label = "before the node went down: "
		} else {
			cause.Severity = max(cause.Severity, effect.Severity)
		}
		cause.Evidence = append(cause.Evidence, label+string(effect.Code)+": "+effect.Summary)
	}
	return slices.DeleteFunc(all, func(c candidate) bool { return r.hiddenBy[c.key()] != "" })
}

// rootCause follows the chain of causes from all[i] and returns the index at its end. That is i if nothing explains it.
func rootCause(all []candidate, i int) int {
	for range all { // bounds the walk, in case two candidates explain each other
		explains := func(c candidate) bool { return c.check.Explains(all[i].Code, c.observation.Severity) }
		cause := slices.IndexFunc(all, explains)
		if cause < 0 {
			break
		}
		i = cause
	}
	return i
}

// countFault records a fault against the candidate's node if one is due, unless the finding is silenced.
func (t *Tracker) countFault(c candidate) {
	if !c.check.Fault || c.Blameless || c.Severity == checks.Info || !c.observation.faultDue() {
		return
	}
	c.observation.faultCountedAt = t.now
	if t.silencedUntil(c.Finding).IsZero() {
		fault := checks.Fault{At: t.now, Code: c.Code, Summary: c.Summary}
		t.updates.Faults = append(t.updates.Faults, Fault{Node: c.Nodes[0], Fault: fault})
	}
}

// faultDue reports whether the symptom is new, or has recurred since it last counted as a fault.
func (o *observation) faultDue() bool {
	if o.faultCountedAt.IsZero() {
		return true
	}
	if o.Latest.Equal(o.Since) { // a single event, such as a reboot, always counts if it is new
		return o.Latest.After(o.faultCountedAt)
	}
	return o.Latest.Sub(o.faultCountedAt) >= faultInterval
}
