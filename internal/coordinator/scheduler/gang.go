package scheduler

import (
	"cmp"
	"slices"
	"time"

	"hecate/internal/job"
	"hecate/route"
)

// opening is the latest time at which a node will have room for a part of a gang.
type opening struct {
	node    *route.Node
	verdict route.Verdict
	route.Reservation
	// at is zero if the node has room now, and never if the time is unknown.
	at time.Duration
}

// reserveGang reserves all the nodes that a gang needs, or none. Gangs do so in the order of the queue, and so none holds a
// node that one ahead of it needs.
func (p *pass) reserveGang(id job.ID, j route.Job, d *route.Decision) {
	chosen := p.openingsFor(j, d)
	if chosen == nil {
		return
	}
	start := slices.MaxFunc(chosen, func(a, b opening) int { return cmp.Compare(a.at, b.at) }).at
	for _, o := range chosen {
		// If only preemptible attempts are in the way on every node, they give way.
		if start <= atOnce && p.makeRoom(id, j.OnePart(), &route.Decision{Verdicts: []route.Verdict{o.verdict}}) {
			continue
		}
		o.Job, o.Priority, o.Within = id.String(), j.Priority, neverToZero(start)
		o.node.Reserved = &o.Reservation
	}
}

// openingsFor returns the nodes of one platform on which a gang can start first, or nil if too few will have room.
func (p *pass) openingsFor(j route.Job, d *route.Decision) []opening {
	var all []opening
	for _, v := range d.Verdicts {
		o := opening{node: p.node(v.Node), verdict: v}
		switch {
		case o.node.Reserved != nil || o.node.Cluster != nil:
		case v.Code == route.Ready || v.Code == route.Outranked:
			o.Spare = p.spare(o.node, j)
			all = append(all, o)
		case usedByJobs(v.Code):
			var ok bool
			if o.Reservation, ok = p.reservation(o.node, j.OnePart()); ok {
				o.at = zeroToNever(o.Within)
				all = append(all, o)
			}
		}
	}
	unpinned := func(o opening) int { return map[bool]int{false: 1}[o.node.Name == j.Node] }
	slices.SortStableFunc(all, func(a, b opening) int {
		return cmp.Or(unpinned(a)-unpinned(b), cmp.Compare(a.at, b.at), freeSlots(b.node)-freeSlots(a.node))
	})
	pools := map[string][]opening{}
	for _, o := range all {
		platform := j.Platform(o.node)
		pools[platform] = append(pools[platform], o)
		if pool := pools[platform]; len(pool) == j.Nodes && (j.Node == "" || pool[0].node.Name == j.Node) {
			return pool
		}
	}
	return nil
}
