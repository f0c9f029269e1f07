package state

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"hecate/internal/capacity/stats"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/slurm"
	"hecate/profile"
	"hecate/route"
)

const (
	// trendLength is five minutes of samples.
	trendLength = 150
	tripsKept   = 15
	// maxLookups bounds the programs, and the directories, whose presence on a node is remembered.
	maxLookups = 256
)

func (ns *Nodes) setFacts(n *node, facts *agentapi.Facts) {
	// A new agent has not heard from sinfo yet, so what the last one said is kept.
	if known := n.cluster(); n.isCluster() && known.Nodes > 0 && (facts.Cluster == nil || facts.Cluster.Nodes == 0) {
		known.Trouble = cmp.Or(facts.Cluster, &slurm.Cluster{}).Trouble
		facts.Cluster = &known
	}
	n.Facts = facts
	if slices.Contains(facts.Host.Tags, "battery") {
		n.Past.Battery = true
	} else {
		n.Past.Mains = true
	}
	ns.tiers.stale = true
	ns.effects.saveNode(n)
}

// setOthers takes what other coordinators hold on a node.
func (ns *Nodes) setOthers(n *node, holds []agentapi.Hold) {
	if n.isPrivate(ns.table) {
		holds = slices.DeleteFunc(holds, func(h agentapi.Hold) bool { return h.User != "" })
	}
	n.others, n.othersAt = holds, ns.now
	if n.slots() != nil && len(holds) > 0 { // routing now sees why the node declined
		n.declined = ""
	}
	ns.effects.needPlan(atOnce)
}

func (ns *Nodes) setLoad(n *node, load *agentapi.Load) {
	n.load, n.loadAge, n.loadAt = load, 0, ns.now
	n.declined = ""
	n.guard.Observe(load.Sample, ns.table.Guard.High, ns.table.Guard.Low)
	point := clientapi.Point{
		CPU: orNegative(load.CPU), Memory: orNegative(load.Memory), Contention: orNegative(load.Contention),
	}
	for _, card := range load.GPUs {
		point.GPUs = append(point.GPUs, orNegative(card.Utilisation))
	}
	n.trend = stats.Push(n.trend, point, trendLength)
	for _, usage := range load.Attempts {
		if a := n.attempts[usage.Key]; a != nil {
			a.trend.add(ns.now, usage, a.Cards, load.GPUs)
		}
	}
}

func orNegative(value *float64) float32 {
	if value == nil {
		return -1
	}
	return float32(*value)
}

// age lets a node's sample and its disk shortage grow old. It is called once a sweep.
func (ns *Nodes) age(n *node) {
	n.loadAge++
	if n.loadAge == staleAfter && n.connected {
		ns.effects.showNode(n)
	}
	switch age := ns.now.Sub(n.shortage.at); {
	case n.shortage.at.IsZero():
	case age > shortageShown || n.shortageRelieved():
		n.shortage = shortage{}
		ns.effects.showNode(n)
	case age >= shortageHold:
		ns.effects.needPlan(soon)
	}
}

// RoundTrips takes measured round trips to a node.
func (ns *Nodes) RoundTrips(name string, trips ...time.Duration) {
	n := ns.get(name)
	for _, trip := range trips {
		n.trips = stats.Push(n.trips, trip.Seconds()*1e3, tripsKept)
	}
	n.Latency = profile.Summarise(n.trips, "round trip from "+ns.localName)
	n.LastHeard = ns.now
	n.strengthCache = nil
	ns.tiers.stale = true
}

// BandwidthDue reports whether a node's link is idle, and has not been measured for a day.
func (ns *Nodes) BandwidthDue(name string) bool {
	n := ns.get(name)
	return !n.Local && !n.isCluster() && len(n.attempts) == 0 && ns.now.Sub(n.BandwidthAt) > 24*time.Hour
}

// Bandwidth takes the MB/s of each round of measuring a node's link.
func (ns *Nodes) Bandwidth(name string, rounds []float64) {
	n := ns.get(name)
	n.Bandwidth, n.BandwidthAt = profile.Summarise(rounds, "over ssh to "+ns.localName), ns.now
	ns.effects.saveNode(n)
}

// CompleteProfile adds the link's figures and the table's to a profile that a node has just taken.
func (ns *Nodes) CompleteProfile(name string, p profile.Profile) profile.Profile {
	if n := ns.get(name); n != nil {
		return n.completeProfile(p)
	}
	return p
}

// WantDetail asks a node to list its heaviest processes in the next few samples.
func (ns *Nodes) WantDetail(name string) {
	if n := ns.get(name); n != nil {
		ns.effects.order(n).Detail = true
	}
}

// Found takes a node's answers to a Lookup.
func (ns *Nodes) Found(name string, commands map[string]bool, sites map[route.Site]bool) {
	n := ns.get(name)
	if merged := mergeAnswers(n.Commands, commands); !maps.Equal(merged, n.Commands) {
		n.Commands = merged
		ns.effects.saveNode(n)
	}
	if len(sites) > 0 {
		n.sites = mergeAnswers(n.sites, sites)
		ns.effects.needPlan(soon)
	}
}

func mergeAnswers[K comparable](old, found map[K]bool) map[K]bool {
	merged := map[K]bool{}
	if len(old) < maxLookups {
		maps.Copy(merged, old)
	}
	maps.Copy(merged, found)
	return merged
}
