package route

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"hecate/internal/render/text"
	"hecate/tiering"
)

// This file routes a gang: a job that runs on several nodes at once.

// MaxNodes is the most nodes that a job may ask for.
const MaxNodes = 4096

// Part is one node's share of a job.
type Part struct {
	Node     string   `cbor:"Node"`
	Executor Executor `cbor:"Executor"`
	Cards    []string `cbor:"Cards,omitempty"`
}

// AllParts returns the parts of a decision to run, by rank. A job on one node has one.
func (d *Decision) AllParts() []Part {
	if d.Parts != nil {
		return d.Parts
	}
	return []Part{{Node: d.Node, Executor: d.Executor, Cards: d.Cards}}
}

// IsGang reports whether the job's parts must find each other before they start, even if there is only one.
func (o Options) IsGang() bool { return o.Nodes > 0 || o.MPI }

// OnePart returns what the job asks of each of its nodes.
func (j Job) OnePart() Job {
	if j.Nodes > 1 {
		j.Nodes, j.Node = 0, ""
	}
	return j
}

// Platform returns what the nodes of a gang must have in common.
func (j Job) Platform(n *Node) string {
	if j.MixPlatforms {
		return ""
	}
	return n.OS + "/" + n.Arch
}

// pool holds the nodes of one platform that can run a part now, and those that may be able to later.
type pool struct{ ready, later []candidate }

func named(name string) func(candidate) bool {
	return func(c candidate) bool { return name == "" || c.Name == name }
}

// suffices reports whether the job could have all its parts among some nodes. A pinned node must be one of them.
func (r *request) suffices(nodes []candidate) bool {
	return len(nodes) >= r.Nodes && slices.ContainsFunc(nodes, named(r.Node))
}

// bestPool returns the pool that is nearest to running the job. A node that has not been probed may be of any platform.
func (r *request) bestPool(fitting, waiting []candidate) (best pool) {
	merit := func(p pool) []int {
		reach := min(len(p.ready)+len(p.later), r.Nodes-1)
		if r.suffices(slices.Concat(p.ready, p.later)) {
			reach = r.Nodes
		}
		if r.suffices(p.ready) {
			return []int{r.Nodes + 1}
		}
		return []int{reach, len(p.ready)}
	}
	seen := map[string]bool{}
	for _, first := range slices.SortedFunc(slices.Values(slices.Concat(fitting, waiting)), r.compare) {
		platform := r.Platform(first.Node)
		if seen[platform] {
			continue
		}
		seen[platform] = true
		unlike := func(c candidate) bool { return c.Cluster != nil || c.Probed && r.Platform(c.Node) != platform }
		p := pool{slices.DeleteFunc(slices.Clone(fitting), unlike), slices.DeleteFunc(slices.Clone(waiting), unlike)}
		if slices.Compare(merit(p), merit(best)) > 0 {
			best = p
		}
	}
	return best
}

// gang decides for a job on several nodes. A cluster takes it as it would take one that fits no single node.
func (d *Decision) gang(s Swarm, r *request, fitting, waiting []candidate) {
	p := r.bestPool(fitting, waiting)
	for _, c := range fitting {
		if c.Cluster == nil && len(p.ready)+len(p.later) > 0 && !slices.Contains(p.ready, c) {
			c.setVerdict(LiveState, Outranked, "fits, but is "+r.Platform(c.Node))
		} else {
			c.setVerdict(LiveState, Ready, "is ready")
		}
	}
	ordinary := func(c candidate) bool { return c.Cluster == nil }
	alt := alternatives{now: r.suffices(p.ready), later: r.suffices(slices.Concat(p.ready, p.later))}
	clusters, deferred := r.deferClusters(slices.DeleteFunc(fitting, ordinary), slices.DeleteFunc(waiting, ordinary), alt)
	switch {
	case alt.now:
		d.runGang(r, p.ready)
	case len(clusters) > 0:
		d.run(s, r, clusters, alt)
	case alt.later:
		if len(p.ready) >= r.Nodes { // only the pinned node is missing
			p.later = slices.DeleteFunc(p.later, func(c candidate) bool { return c.Name != r.Node })
		}
		d.queue(r, p.later)
		count := fmt.Sprintf("%d of %d nodes are ready; ", min(len(p.ready), r.Nodes-1), r.Nodes)
		d.Cause, d.Why = count+d.Cause, count+d.Why
	case len(deferred) > 0:
		d.queue(r, deferred)
	default:
		d.reject(s, r)
		if able := len(p.ready) + len(p.later); able > 0 && able < r.Nodes {
			d.Why, d.Sentence = fmt.Sprintf("it needs %d nodes, and only %d can run it", r.Nodes, able), ""
		} else if able > 0 {
			d.Why, d.Sentence = "its first node, "+r.Node+", cannot run it", ""
		}
		if slices.ContainsFunc(d.Verdicts, func(v Verdict) bool { return v.Code == Outranked }) {
			d.Why += " on one platform; --mix-platforms allows several"
		}
	}
}

func (d *Decision) runGang(r *request, ready []candidate) {
	chosen, why := r.alike(ready)
	for _, c := range ready {
		c.setVerdict(Preference, Outranked, "fits, but is not needed")
	}
	var names []string
	for rank, c := range chosen {
		c.setVerdict(Preference, Chosen, "rank "+strconv.Itoa(rank))
		d.Parts = append(d.Parts, Part{c.Name, r.executorOn(c.Node), r.assignCards(c.Node)})
		names = append(names, c.Name)
	}
	d.Action, d.Node, d.Executor, d.Cards = Run, d.Parts[0].Node, d.Parts[0].Executor, d.Parts[0].Cards
	nodes := text.List(names, maxGroups)
	d.Cause, d.Why, d.Sentence = why.brief, nodes+", "+why.brief, nodes+" "+why.predicate
}

// alike chooses a gang's nodes. The slowest sets the pace, so it takes nodes of one kind if there are enough.
func (r *request) alike(ready []candidate) (chosen []candidate, why ground) {
	place := func(c candidate) int {
		switch {
		case c.Name == r.Node:
			return -1
		case slices.Contains(r.Failed, c.Name):
			return 1
		}
		return 0
	}
	slices.SortFunc(ready, func(a, b candidate) int {
		return cmp.Or(place(a)-place(b), compareExpense(a, b), r.compare(a, b))
	})
	are := func(brief string) ground { return ground{brief, "are " + brief} }
	switch {
	case len(ready) == r.Nodes:
		return ready, are("the only nodes that fit")
	case len(r.Prefer) > 0:
		return ready[:r.Nodes], ground{"by preference", "are its preferred nodes"}
	}
	kinds := map[nodeKind][]candidate{}
	for i, c := range ready {
		if i >= r.Nodes && (place(c) > 0 || compareExpense(c, ready[r.Nodes-1]) > 0) {
			break
		}
		kind := r.kindOf(c.Node)
		if kinds[kind] = append(kinds[kind], c); r.suffices(kinds[kind]) {
			return kinds[kind][:r.Nodes], are("the best nodes that are alike")
		}
	}
	const highest = "the highest scores, as too few nodes are alike"
	return ready[:r.Nodes], ground{highest, "have " + highest}
}

// nodeKind is what alike nodes have in common.
type nodeKind struct {
	os, arch string
	tier     tiering.Tier
	vram     float64
}

func (r *request) kindOf(n *Node) nodeKind {
	kind := nodeKind{os: n.OS, arch: n.Arch, tier: n.Tier}
	if r.cards > 0 {
		kind.vram = n.VRAMGB.Value
	}
	return kind
}
