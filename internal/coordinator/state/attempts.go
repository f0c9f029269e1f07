package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"hecate/exec"
	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/route"
)

// attempt is a placement on a node.
type attempt struct {
	store.Placement
	node *node
	// order rises with each placement.
	order int64
	// sent is set once the node may have been offered it. From then on, only the
	// node can say that it has not begun.
	sent      bool
	recalling bool
	gone      bool
	pipeline  *pipeline
	// transfer is set once its files are being sent over the present connection.
	transfer *clientapi.Transfer
	// holding is how it stands in a cluster's queue, and startsAt that cluster's estimate.
	holding  *exec.Holding
	startsAt time.Time
}

func (a *attempt) compare(b *attempt) int {
	return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(a.Job, b.Job), cmp.Compare(a.Task, b.Task), cmp.Compare(a.Attempt, b.Attempt))
}

func (n *node) sortedAttempts() []*attempt {
	return slices.SortedFunc(maps.Values(n.attempts), (*attempt).compare)
}

// keyOf names one of a unit's attempts.
func (s *State) keyOf(u unit, attempt int) job.Key {
	return job.Key{Store: s.meta.ID, Ref: u.ref(), Attempt: attempt, Stamp: u.Stamp}
}

// place gives a unit a node. The offer goes out once the placement is on disk.
func (s *State) place(u unit, d *route.Decision) {
	n, options := s.nodes[d.Node], u.request().Options
	if n.isCluster() {
		s.handOver(u.entry, n, d)
	}
	a := &attempt{node: n, Placement: store.Placement{
		Key:    s.keyOf(u, u.Attempt),
		Claim:  job.Claim{Slots: options.Slots(), Cards: d.Cards, VRAM: options.VRAM, Limits: options.Limits()},
		NodeID: n.ID, Executor: d.Executor, Account: options.Account, Sharing: job.Sharing{Pipeline: s.pipelineFor(u, d)},
	}}
	s.assign(u, a, "["+string(d.Basis)+"] "+strings.TrimPrefix(d.Explanation(), d.Node+", "))
	if u.task == job.Whole || u.entry.Started.IsZero() && len(u.attempts) == 1 {
		s.pending.decisions[u.ID] = d
	}
}

// assign makes an attempt the unit's, as of now.
func (s *State) assign(u unit, a *attempt, reason string) {
	if u.task != job.Whole {
		s.activate(u)
		u.Array.Attempts = max(u.Array.Attempts, u.Attempt)
	}
	s.placements++
	a.Phase, a.Placed, a.order, a.Owner = job.Offered, s.now, s.placements, s.owner(u)
	u.Node, u.NodeID, u.Executor, u.Reason = a.node.Name, a.NodeID, a.Executor, reason
	s.track(a, u.entry)
	s.pending.attempts[a] = true
	s.save(u)
}

// track counts an attempt against its node and its account. e is nil if a retry has taken its place.
func (s *State) track(a *attempt, e *entry) {
	if e != nil {
		if e.attempts == nil {
			e.attempts = map[job.Task]*attempt{}
		}
		e.attempts[a.Task] = a
	}
	a.node.attempts[a.Key] = a
	if a.join(e); !a.rides() {
		s.queue.Charge(a.Account, a.Slots, s.now)
		s.levels.Used[slotAmount] += a.ownSlots()
		insert(&s.news.Nodes, a.node.Name)
	}
}

func (s *State) restoreAttempt(record store.Placement) {
	a, e := &attempt{Placement: record, node: s.nodeByID(record.NodeID), sent: true}, s.jobs[record.Job]
	if a.Owner == "" && e != nil { // as version 1.0 named it
		attempt := record.Attempt
		if e.isArray() {
			attempt = e.Array.Attempt
		}
		a.Owner = s.keyOf(e.whole(), attempt).String()
	}
	if u, err := s.findUnit(record.Ref); err != nil || u.Attempt != record.Attempt || u.isArray() && u.tasks[record.Task] == nil {
		e = nil
	}
	if a.node == nil {
		a.node = newNode(store.Node{})
		defer s.abandon(a.node, "its node is no longer known")
	}
	s.track(a, e)
}

// untrack frees what an attempt held.
func (s *State) untrack(a *attempt) {
	if u, ok := s.unitOf(a); ok {
		delete(u.attempts, a.Task)
		s.save(u)
	}
	delete(a.node.attempts, a.Key)
	if a.gone, s.pending.attempts[a] = true, true; a.leave() {
		s.queue.Charge(a.Account, -a.Slots, s.now)
		s.levels.Used[slotAmount] -= a.ownSlots()
		s.showNode(a.node)
		s.needPlan(atOnce)
	}
}

// kill has an attempt's processes ended.
func (s *State) kill(a *attempt) {
	if !a.sent {
		s.giveBack(a)
		return
	}
	a.Cancel, s.pending.attempts[a] = true, true
	s.remind(a)
}

// recall takes back an attempt that has not begun. It moves only once its node confirms.
func (s *State) recall(a *attempt) {
	if !a.sent {
		s.giveBack(a)
	} else if !a.Phase.Begun() {
		a.recalling = true
		s.remind(a)
	}
}

// remind tells an attempt's node what has become of it since it was offered.
func (s *State) remind(a *attempt) {
	if a.Cancel {
		order := s.tell(a.node)
		order.Cancel = append(order.Cancel, a.Key)
	} else if a.recalling {
		order := s.tell(a.node)
		order.Revoke = append(order.Revoke, a.Key)
	}
}

// giveBack undoes a placement that is known never to have begun.
func (s *State) giveBack(a *attempt) {
	u, ok := s.unitOf(a)
	if s.untrack(a); !ok {
		return
	}
	if u.Node, u.NodeID, u.Executor = "", "", ""; u.State == job.Queued {
		u.Reason = ""
	}
	s.afterAttempt(u)
}

// afterAttempt follows the end of an attempt that did not end its unit.
func (s *State) afterAttempt(u unit) {
	s.retire(u)
	s.review(u.entry)
	s.collect(u.entry)
	if u.entry.State.Ended() {
		s.reviewDependents(u.entry)
	}
}

// abandon gives up on all of a node's attempts. They are not retried: for all
// that is known, they are still running.
func (s *State) abandon(n *node, why string) {
	for _, a := range n.sortedAttempts() {
		if a.sent {
			s.lose(a, why)
		} else {
			s.giveBack(a)
		}
	}
}

func (s *State) lose(a *attempt, why string) {
	u, ok := s.unitOf(a)
	if s.untrack(a); ok && !u.State.Ended() {
		s.end(u, job.Lost, why)
	} else if ok {
		s.afterAttempt(u)
	}
}
