package state

import (
	"fmt"
	"slices"
	"time"

	"hecate/internal/job"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/route"
)

// A job that waits for its child keeps its slots, memory and cards meanwhile. If the child needs those, or the ones
// that other waiting jobs keep, nobody can go on. One of the waits then fails, and its job can end or do without.

// examinePause is the least time between two searches for a deadlock.
const examinePause = 500 * time.Millisecond

// Wait is a command of a running job that lasts until a descendant has ended.
type Wait struct {
	Parent
	On job.Ref
}

// deadlock is a wait that must fail, and why.
type deadlock struct {
	wait *Wait
	why  string
}

// CheckWait records that a wait is going on, and returns an error if it must be given up.
func (f *Family) CheckWait(w *Wait) error {
	if !slices.Contains(f.waits, w) {
		f.waits = append(f.waits, w)
	}
	if f.now.Sub(f.examinedAt) >= examinePause {
		f.examinedAt, f.deadlock = f.now, f.findDeadlock()
	}
	if f.deadlock == nil || f.deadlock.wait != w {
		return nil
	}
	return wire.Rejected.Errorf("job %s would wait for ever for job %s: %s", w.Key.Ref, w.On, f.deadlock.why)
}

// EndWait forgets a wait.
func (f *Family) EndWait(w *Wait) {
	f.waits = slices.DeleteFunc(f.waits, func(other *Wait) bool { return other == w })
}

// findDeadlock supposes that every attempt which waits is stuck, and then frees those whose jobs could end all the
// same, until there are no more. It blames the newest of the remaining waits whose job cannot even start.
func (f *Family) findDeadlock() *deadlock {
	x := f.newExamination()
	for _, w := range f.waits {
		if a := f.attempt(w.Parent); a != nil {
			x.stuck[a] = true
		}
	}
	for before := -1; len(x.stuck) != before; {
		before = len(x.stuck)
		still := map[*attempt]bool{}
		for _, w := range f.waits {
			if a := f.attempt(w.Parent); x.stuck[a] && (x.runsStuck(w.On) || x.whyNeverStarts(w.On) != "") {
				still[a] = true
			}
		}
		x.stuck = still
	}
	for _, w := range slices.Backward(f.waits) {
		if why := x.whyNeverStarts(w.On); why != "" && x.stuck[f.attempt(w.Parent)] {
			return &deadlock{wait: w, why: why}
		}
	}
	return nil
}

// warning tells the submitter of a child that the child cannot start while its ancestors run. It is usually empty.
func (f *Family) warning(e *entry) string {
	if len(e.Request.Ancestors) == 0 || !e.waits() || e.held != "" {
		return ""
	}
	x := f.newExamination()
	for _, a := range f.jobs.runningAncestors(e) {
		x.stuck[a] = true
	}
	if holders := x.holders(e); holders != "" {
		return fmt.Sprintf("the slots, memory or GPUs that job %s needs are held by %s, so it starts only after that; "+
			"a wait for it would fail", e.ID, holders)
	}
	return ""
}

// examination asks what could happen if some attempts never ended, and all others did.
type examination struct {
	*Family
	swarm route.Swarm
	stuck map[*attempt]bool
	// suitable caches, for each job, the nodes that could run it if they were idle.
	suitable map[*entry][]*route.Node
}

func (f *Family) newExamination() *examination {
	return &examination{
		Family: f, swarm: f.planner.world().Swarm, stuck: map[*attempt]bool{}, suitable: map[*entry][]*route.Node{},
	}
}

// runsStuck reports whether a job or task has an attempt that is stuck.
func (x *examination) runsStuck(ref job.Ref) bool {
	for a := range x.stuck {
		if ref.Covers(a.Ref) {
			return true
		}
	}
	return false
}

// whyNeverStarts says why some work of a job or task could never start, or returns "".
func (x *examination) whyNeverStarts(ref job.Ref) string {
	if u, err := x.jobs.find(ref); err != nil || u.isTask() && (u.ended() || u.attempt() != nil) {
		return ""
	}
	seen := map[job.ID]bool{ref.Job: true}
	for next := []job.ID{ref.Job}; len(next) > 0; next = next[1:] {
		e := x.jobs.get(next[0])
		if e == nil || !e.waits() {
			continue
		}
		if holders := x.holders(e); holders != "" {
			return fmt.Sprintf("the slots, memory or GPUs that job %s needs are held by %s, and will be until a wait ends. "+
				"Ask for less, add a node, or use --after in place of waiting", e.ID, holders)
		}
		for _, number := range e.Request.Options.Parents() {
			if id := job.ID(number); x.runsStuck(id.Ref()) {
				return fmt.Sprintf("job %s comes after job %s, which waits too", e.ID, id)
			} else if !seen[id] {
				seen[id], next = true, append(next, id)
			}
		}
	}
	return ""
}

// holders names the stuck attempts that keep a job off every node. It returns "" if some node would have room.
func (x *examination) holders(e *entry) string {
	j := e.whole().routable()
	var names []string
	for _, n := range x.suitableNodes(e, j) {
		var claims []job.Claim
		for a := range x.stuck {
			if a.node.Name == n.Name {
				claims, names = append(claims, a.Claim), append(names, "job "+a.Ref.String())
			}
		}
		if len(claims) == 0 || hasRoom(n, j, claims) {
			return ""
		}
	}
	slices.Sort(names)
	return text.List(names, 4)
}

func (x *examination) suitableNodes(e *entry, j route.Job) []*route.Node {
	if nodes, known := x.suitable[e]; known {
		return nodes
	}
	possible := map[string]bool{}
	for _, v := range route.Decide(x.swarm, j).Verdicts {
		possible[v.Node] = !v.Code.Never()
	}
	x.suitable[e] = nil
	for i := range x.swarm.Nodes {
		if n := &x.swarm.Nodes[i]; possible[n.Name] {
			x.suitable[e] = append(x.suitable[e], n)
		}
	}
	return x.suitable[e]
}

// hasRoom reports whether a job fits on a node on which only these claims remain.
func hasRoom(n *route.Node, j route.Job, claims []job.Claim) bool {
	need := j.Resources()
	for _, claim := range claims {
		need.Slots += claim.Slots
		need.Memory += claim.Memory
	}
	for _, card := range n.Cards {
		if j.Suits(card) && hasRoomOnCard(card, j, claims) {
			need.Cards--
		}
	}
	return (n.Slots == nil || need.Slots <= *n.Slots) && need.Cards <= 0 &&
		(!n.RAMGB.Known || j.Memory == 0 || units.Gigabytes(need.Memory) <= n.RAMGB.Value)
}

func hasRoomOnCard(card route.Card, j route.Job, claims []job.Claim) bool {
	free := card.Total
	for _, claim := range claims {
		if !slices.Contains(claim.Cards, card.UUID) {
			continue
		}
		if free -= claim.VRAM; claim.VRAM == 0 || j.VRAM == 0 || free < j.VRAM {
			return false
		}
	}
	return true
}
