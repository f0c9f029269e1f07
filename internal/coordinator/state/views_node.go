package state

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"hecate/discovery"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/slurm"
	"hecate/internal/ssh"
	"hecate/route"
)

// sparklineLength is how many samples a node's row carries.
const sparklineLength = 12

// NodeNames lists the nodes, and then the machines that have only been seen.
func (v *Views) NodeNames() []string {
	return append(slices.Sorted(maps.Keys(v.nodes.byName)), slices.Sorted(maps.Keys(v.nodes.strangers()))...)
}

// Node returns the row of a node, or of a machine that has been seen.
func (v *Views) Node(name string) (clientapi.Node, bool) {
	if n := v.nodes.get(name); n != nil {
		return v.nodeRow(n), true
	}
	peer, ok := v.nodes.Stranger(name)
	return strangerRow(name, peer), ok
}

// Nodes returns the rows of the named nodes.
func (v *Views) Nodes(names []string) (rows []clientapi.Node, err error) {
	nodes, err := v.nodes.findAll(names)
	for _, n := range nodes {
		rows = append(rows, v.nodeRow(n))
	}
	return rows, err
}

func strangerRow(name string, peer discovery.Peer) clientapi.Node {
	row := clientapi.Node{Name: name, State: clientapi.Seen, Address: peer.Addr.Addr().String(), Reason: "found on the LAN"}
	if peer.NodeID == "" {
		row.Reason = "offers SSH"
	}
	return row
}

func (v *Views) nodeRow(n *node) clientapi.Node {
	v.nodes.updateTiers()
	row := clientapi.Node{
		Name: n.Name, Local: n.Local, Paused: n.Drained || n.streak.setAside != "" || n.drainedForAll() != "",
		Tier: n.Tier, Score: n.score(), Understated: n.understated(),
		Tags: n.tags(), Executors: n.executors(), Slots: n.slots(), SlotsUsed: n.slotsUsed(),
	}
	if n.link() == route.Down {
		v.addFailure(&row, n)
	} else {
		row.State, row.Reason = v.nodeState(n)
	}
	if !n.Local {
		row.Address = n.Target.String()
	}
	if n.isCluster() && n.connected {
		row.Load.CPU = allocatedShare(n.cluster())
	} else if load := n.sample(); load != nil {
		row.Load = loadView(load)
		for _, point := range n.trend[max(0, len(n.trend)-sparklineLength):] {
			row.Recent = append(row.Recent, point.CPU)
		}
	}
	row.FreeCards, row.CardCount = n.countCards(v.now)
	v.addPower(&row, n)
	return row
}

func (v *Views) addFailure(row *clientapi.Node, n *node) {
	row.State, row.Problem, row.LastHeard, row.NextTry = clientapi.Down, n.failure.Problem, n.LastHeard, n.nextTry
	if n.failure.Problem == ssh.NeedsLogin {
		row.Reason = "needs login: run `hecate login " + n.Name + "`"
		if v.serving {
			row.Advice = "`hecate add " + n.Name + "` shows how to let " + v.localName + " in with its own key"
			row.Reason += ", or " + row.Advice
		}
		row.Reason += " (" + n.failure.Said + ")"
		return
	}
	row.Cause, row.Advice = n.failure.Said, n.advice()
	row.Reason = (&ssh.Failure{Said: row.Cause, Advice: row.Advice}).Error()
}

// nodeState returns the state and the note of a node whose link is not down.
func (v *Views) nodeState(n *node) (clientapi.NodeState, string) {
	switch noRoom := n.noRoom(v.now); {
	case n.link() == route.Connecting:
		return clientapi.Connecting, n.step
	case n.clusterTrouble() != "":
		return clientapi.Down, n.clusterTrouble()
	case n.leaving:
		return clientapi.Drained, "leaves the swarm once its jobs have ended"
	case n.drainedForAll() != "":
		return clientapi.Drained, n.drainedForAll()
	case n.Drained:
		return clientapi.Drained, cmp.Or(n.DrainReason, "takes no new jobs until it is resumed")
	case n.streak.setAside != "":
		return clientapi.Drained, "set aside: " + n.streak.setAside
	case noRoom.Why != "" && noRoom.From == 0:
		return clientapi.Busy, noRoom.Why + n.diskAdvice()
	case n.busy(v.table) != "":
		return clientapi.Busy, n.busy(v.table)
	}
	return clientapi.Ready, v.readyNote(n)
}

// readyNote returns the most pressing thing to know about a node that is ready.
func (v *Views) readyNote(n *node) string {
	r := n.routable(v.shared)
	switch {
	case !n.shortage.at.IsZero():
		return fmt.Sprintf("declined job %s: %v", n.shortage.job, n.shortage.NoRoom) + n.diskAdvice()
	case n.isCluster():
		return partitionSummary(n.cluster())
	case n.sample() == nil:
		return "answers, but sends no samples"
	case *r.Slots == 0:
		return "takes no jobs (slots = 0)"
	case len(r.Executors) == 0:
		return "has no executor"
	case r.FreeMemory != nil && *r.FreeMemory < v.table.MemoryFloor(&r):
		return "low on memory: takes no new jobs"
	case n.Facts.Slowdown != "":
		return "has slowed: " + n.Facts.Slowdown
	}
	return cmp.Or(n.declined, n.Facts.Host.GPUError, n.Facts.Warning, n.sharingNote(v.now),
		onlyIf(n.understated(), "measured under load; to be measured again when it is quiet"))
}

func (n *node) diskAdvice() string { return "; `hecate du " + n.Name + "` shows what is there" }

// loadView gives the busiest card's utilisation as the GPU load.
func loadView(load *agentapi.Load) clientapi.Load {
	view := clientapi.Load{CPU: load.CPU, Memory: load.Memory, Contention: load.Contention, Effective: load.Effective()}
	for _, card := range load.GPUs {
		if card.Utilisation != nil && (view.GPU == nil || *card.Utilisation > *view.GPU) {
			view.GPU = card.Utilisation
		}
	}
	return view
}

func (n *node) tags() []string {
	tags := slices.Clone(n.section.Tags)
	if n.isCluster() {
		tags = append(tags, n.cluster().Tags()...)
	} else if n.Facts != nil {
		tags = append(tags, n.Facts.Host.Tags...)
	}
	for name, found := range n.Commands {
		if found {
			tags = append(tags, "cmd:"+name)
		}
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}

// partitionSummary gives "Slurm; main: 6 idle, 2 allocated; gpu: down".
func partitionSummary(c slurm.Cluster) string {
	parts := []string{"Slurm"}
	for _, p := range c.Partitions {
		if p.Up {
			parts = append(parts, fmt.Sprintf("%s: %d idle, %d allocated", p.Name, p.Idle, p.Allocated))
		} else {
			parts = append(parts, p.Name+": down")
		}
	}
	return text.Clip(strings.Join(parts, "; "), maxNote)
}

// allocatedShare returns the share of a cluster's working cores that jobs have, or nil. A machine that is in several
// partitions counts in each.
func allocatedShare(c slurm.Cluster) *float64 {
	var used, all int
	for _, p := range c.Partitions {
		used += p.Allocated
		all += p.Allocated + p.Idle
	}
	if all == 0 || c.Trouble != "" {
		return nil
	}
	return new(float64(used) / float64(all))
}

// NodeDetail returns all that is known of a node, or of a machine that has been seen.
func (v *Views) NodeDetail(name string) (clientapi.NodeDetail, error) {
	name = strings.ToLower(name)
	if peer, ok := v.nodes.Stranger(name); ok {
		return clientapi.NodeDetail{Node: strangerRow(name, peer), ID: peer.NodeID}, nil
	}
	n, err := v.nodes.find(name)
	if err != nil {
		return clientapi.NodeDetail{}, err
	}
	detail := clientapi.NodeDetail{
		Node: v.nodeRow(n), ID: n.ID, Sensitive: n.sensitive(), Profile: n.profile(), Trend: n.trend, Guard: "off",
		CostPerHour: n.powerEntry().CostPerHour, Unguarded: n.unguarded(),
		PowerError: cmp.Or(n.Power.StopError, n.Power.StartError),
	}
	if v.table.Guard.Enabled {
		detail.Guard = cmp.Or(n.busy(v.table), "open")
	}
	if n.Facts != nil {
		detail.Version, detail.Slowdown = n.Facts.Version, n.Facts.Slowdown
	}
	if c := n.cluster(); n.isCluster() && c.Nodes > 0 {
		detail.Cluster = &c
	} else if load := n.sample(); load != nil && !n.isCluster() {
		detail.Sample, detail.JobOf = &load.Sample, n.jobsOfProcesses()
	}
	if next, from, ok := v.nodes.tiers.bounds.Next(n.Tier); ok && !math.IsInf(from, 0) {
		detail.NextTier, detail.NextTierFrom = next, from
	}
	return detail, nil
}

// jobsOfProcesses returns NodeDetail.JobOf.
func (n *node) jobsOfProcesses() map[int]clientapi.Named {
	byPID := map[int]clientapi.Named{}
	for _, usage := range n.sample().Attempts {
		if a := n.attempts[usage.Key]; a != nil && a.entry != nil {
			for _, pid := range usage.Heavy {
				byPID[pid] = clientapi.Named{Ref: a.Ref, Name: a.entry.Request.Name()}
			}
		}
	}
	return byPID
}
