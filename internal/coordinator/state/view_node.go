package state

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"hecate/discovery"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/ssh"
	"hecate/route"
)

// recentLength is how many samples a row's sparkline can show.
const recentLength = 12

// NodeNames lists the nodes, and then the machines that have only been seen.
func (s *State) NodeNames() []string {
	return append(slices.Sorted(maps.Keys(s.nodes)), slices.Sorted(maps.Keys(s.strangers()))...)
}

// Node returns the row of a node, or of a machine that has been seen.
func (s *State) Node(name string) (clientapi.Node, bool) {
	if n := s.nodes[name]; n != nil {
		return s.viewNode(n), true
	}
	peer, ok := s.strangers()[name]
	return viewStranger(name, peer), ok
}

func viewStranger(name string, peer discovery.Peer) clientapi.Node {
	view := clientapi.Node{Name: name, State: clientapi.Seen, Address: peer.Addr.Addr().String(), Reason: "found on the LAN"}
	if peer.NodeID == "" {
		view.Reason = "offers SSH"
	}
	return view
}

func (s *State) viewNode(n *node) clientapi.Node {
	s.retier()
	view := clientapi.Node{
		Name: n.Name, Local: n.Local, Paused: n.Drained || n.evidence != "", Tier: n.Tier, Score: n.score(),
		Tags: n.tags(), Executors: n.executors(), Slots: n.slots(), SlotsUsed: n.slotsUsed(),
	}
	if view.State, view.Reason = s.stateOf(n); n.link() == route.Down {
		view.Problem, view.LastHeard, view.NextTry = n.failure.Problem, n.LastHeard, n.nextTry
	}
	if !n.Local {
		view.Address = n.Target.String()
	}
	if c := n.cluster(); n.isCluster() && n.connected {
		view.Load.CPU = allocated(c)
	} else if load := n.sample(); load != nil {
		view.Load = clientapi.Load{CPU: load.CPU, Memory: load.Memory, Contention: load.Contention, Effective: load.Effective()}
		for _, card := range load.GPUs {
			if card.Utilisation != nil && (view.Load.GPU == nil || *card.Utilisation > *view.Load.GPU) {
				view.Load.GPU = card.Utilisation
			}
		}
		for _, point := range n.trend[max(0, len(n.trend)-recentLength):] {
			view.Recent = append(view.Recent, point.CPU)
		}
	}
	return view
}

func (n *node) tags() []string {
	tags := slices.Clone(n.entry.Tags)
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

func (s *State) stateOf(n *node) (clientapi.NodeState, string) {
	switch link := n.link(); {
	case link == route.Down && n.failure.Problem == ssh.NeedsLogin:
		return clientapi.Down, "needs login: run `hecate login " + n.Name + "` (" + n.failure.Said + ")"
	case link == route.Down:
		return clientapi.Down, (&ssh.Failure{Said: n.failure.Said, Advice: n.advice()}).Error()
	case link == route.Connecting:
		return clientapi.Connecting, n.step
	case n.clusterTrouble() != "":
		return clientapi.Down, n.clusterTrouble()
	case n.leaving:
		return clientapi.Drained, "leaves the swarm once its jobs have ended"
	case n.Drained:
		return clientapi.Drained, cmp.Or(n.DrainReason, "takes no new jobs until it is resumed")
	case n.evidence != "":
		return clientapi.Drained, "set aside: " + n.evidence
	case s.noRoom(n).Why != "" && s.noRoom(n).From == 0:
		return clientapi.Busy, s.noRoom(n).Why + "; `hecate du " + n.Name + "` shows what is there"
	case s.busy(n) != "":
		return clientapi.Busy, s.busy(n)
	}
	return clientapi.Ready, s.remark(n)
}

// remark is the most pressing thing to know about a node that is ready.
func (s *State) remark(n *node) string {
	r := s.routable(n)
	switch {
	case n.roomNote() != "":
		return n.roomNote()
	case n.isCluster():
		return partitions(n.cluster())
	case n.sample() == nil:
		return "answers, but sends no samples"
	case *r.Slots == 0:
		return "takes no jobs (slots = 0)"
	case len(r.Executors) == 0:
		return "has no executor"
	case r.FreeMemory != nil && *r.FreeMemory < s.table.MemoryFloor(&r):
		return "low on memory: takes no new jobs"
	case n.Facts.Slowdown != "":
		return "has slowed: " + n.Facts.Slowdown
	}
	return cmp.Or(n.declined, n.Facts.Host.GPUError, n.Facts.Warning)
}

// NodeDetail returns all that is known of a node, or of a machine that has been seen.
func (s *State) NodeDetail(name string) (clientapi.NodeDetail, error) {
	if peer, ok := s.strangers()[strings.ToLower(name)]; ok {
		return clientapi.NodeDetail{Node: viewStranger(strings.ToLower(name), peer), ID: peer.NodeID}, nil
	}
	n, err := s.find(name)
	if err != nil {
		return clientapi.NodeDetail{}, err
	}
	detail := clientapi.NodeDetail{
		Node: s.viewNode(n), ID: n.ID, Sensitive: n.sensitive(), Profile: n.profile(), Trend: n.trend, Guard: cmp.Or(s.busy(n), "open"),
	}
	if !s.table.Guard.Enabled {
		detail.Guard = "off"
	}
	if n.Facts != nil {
		detail.Version, detail.Slowdown = n.Facts.Version, n.Facts.Slowdown
	}
	if c := n.cluster(); n.isCluster() && c.Nodes > 0 {
		detail.Cluster = &c
	} else if load := n.sample(); load != nil && !n.isCluster() {
		detail.Sample = &load.Sample
	}
	if next, from, ok := s.tiersAt.bounds.Next(n.Tier); ok && !math.IsInf(from, 0) {
		detail.NextTier, detail.NextTierFrom = next, from
	}
	return detail, nil
}
