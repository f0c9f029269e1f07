package state

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"hecate/internal/capacity"
	"hecate/internal/job"
	"hecate/internal/render/units"
	"hecate/route"
)

// meter is the part of the state that keeps statistics.
type meter struct {
	ledger *capacity.Ledger
	// levels follows every placement and transfer. The rest of it is brought up to date once a sweep.
	levels    capacity.Levels
	transfers int
}

// The places of the resources in capacity.Amounts.
const (
	slotAmount = iota
	memoryAmount
	gpuAmount
	transferAmount
)

// label is the type that a job is counted under.
func (e *entry) label() string {
	return cmp.Or(when(e.Request.LoadTest, capacity.LoadTestType), e.Request.Type)
}

// arrive counts a unit that has begun to wait.
func (s *State) arrive(u unit) { s.ledger.Arrive(u.label(), u.unstarted()) }

// ownSlots returns those of the swarm's that an attempt takes. A cluster's are not the swarm's to plan.
func (a *attempt) ownSlots() float64 {
	if a.Executor == route.Slurm {
		return 0
	}
	return float64(a.Slots)
}

// held returns what an attempt takes. Of a card that it shares, that is its part if the card were full of its like.
func (a *attempt) held() capacity.Amounts {
	held := capacity.Amounts{slotAmount: float64(a.Slots), memoryAmount: float64(a.Memory), gpuAmount: float64(len(a.Cards))}
	if a.VRAM > 0 && a.node.Facts != nil {
		held[gpuAmount] = 0
		for _, card := range a.node.Facts.Host.GPUs {
			if slices.Contains(a.Cards, card.UUID) {
				held[gpuAmount] += 1 / float64(max(1, card.Total/a.VRAM))
			}
		}
	}
	return held
}

// unstarted returns how many of a unit's parts no node has begun, but for an array's tasks that are in memory.
func (u unit) unstarted() int64 {
	switch {
	case u.task == job.Whole && u.isArray():
		return u.Array.Todo.Len()
	case u.State == job.Queued:
		return 1
	}
	return 0
}

// drop counts the parts of a unit that is stopped and that never began.
func (s *State) drop(u unit, state job.State) {
	count := u.unstarted()
	if state == job.Expired {
		s.ledger.Drop(u.label(), count, capacity.Expired)
		return
	}
	if s.ledger.Withdraw(u.label(), count, u.came()); state == job.Rejected {
		s.ledger.Drop(u.label(), count, capacity.Rejected)
	}
}

// came returns when a unit was counted as having arrived. A task that has not been retried came with its array.
func (u unit) came() time.Time {
	if e := u.entry; u.Queued.Equal(e.Queued) && !e.HeldFrom.IsZero() {
		return e.HeldFrom
	}
	return u.Queued
}

// returnTime is the most that a result's way back adds to a service time. More than that is a link that was down.
const returnTime = time.Second

// measure counts an attempt that ran to an end of its own. One that was sent ahead had its slots only for its turn.
func (s *State) measure(u unit, a *attempt, state job.State, turn time.Duration) {
	if u.Started.IsZero() || state == job.Cancelled || state == job.Lost {
		return
	}
	run := capacity.Run{Held: a.held(), Travel: u.Travel, Wait: u.Wait, Work: u.Result.Work, Succeeded: state == job.Done, SLO: s.slo(u.label())}
	run.Service = min(max(s.now.Sub(a.Placed), run.Travel+run.Work), run.Travel+run.Work+returnTime)
	if a.Patience > 0 {
		run.Service = max(turn, run.Work)
	}
	s.ledger.Finish(u.label(), run)
}

func (s *State) slo(label string) time.Duration {
	if label == capacity.LoadTestType && s.trial != nil {
		return s.trial.SLO
	} else if jobType := s.table.Types[label]; jobType != nil {
		return jobType.SLO
	}
	return 0
}

// Transferring says that files have begun to move, or with -1 have ceased to.
func (s *State) Transferring(change int) {
	s.transfers += change
	s.levels.Used[transferAmount] = float64(min(s.transfers, 1))
}

// works reports whether a node counts as capacity. One that is busy does, as that passes.
func (n *node) works() bool {
	return n.link() == route.Up && !n.Drained && !n.leaving && !n.isCluster() && n.evidence == "" && *n.slots() > 0
}

// survey brings up to date the levels that no event keeps, and has the statistics saved.
func (s *State) survey() {
	l := &s.levels
	l.Had, l.Used[memoryAmount], l.Used[gpuAmount] = capacity.Amounts{transferAmount: 1}, 0, 0
	for _, n := range s.allNodes() {
		if !n.works() {
			continue
		}
		r := s.routable(n)
		has := s.sizeOf(&r)
		if l.Had[slotAmount] += has[slotAmount]; r.FreeMemory != nil {
			l.Had[memoryAmount], l.Used[memoryAmount] = l.Had[memoryAmount]+has[memoryAmount], l.Used[memoryAmount]+max(0, has[memoryAmount]-float64(*r.FreeMemory-s.table.MemoryFloor(&r)))
		}
		for _, card := range r.Cards {
			if l.Had[gpuAmount]++; card.Whole || card.Foreign != "" {
				l.Used[gpuAmount]++
			} else if card.Total > 0 {
				l.Used[gpuAmount] += float64(card.Shared) / float64(card.Total)
			}
		}
	}
	l.Queued = s.queueLengths()
	s.saveStatistics(false)
}

func (s *State) sizeOf(n *route.Node) capacity.Amounts {
	usable := max(0, n.RAMGB.Value*float64(units.GB)-float64(s.table.MemoryFloor(n)))
	return capacity.Amounts{slotAmount: float64(*n.Slots), memoryAmount: usable, gpuAmount: float64(len(n.Cards))}
}

// queueLengths counts the jobs that wait, and each task of an array.
func (s *State) queueLengths() map[string]int64 {
	lengths := map[string]int64{}
	for name, count := range s.waiting {
		lengths[name] = int64(count)
	}
	for _, e := range s.arrays {
		if e.counted != "" {
			lengths[e.counted] += e.Array.Todo.Len() - 1
		}
	}
	for _, e := range s.trialJobs {
		if e.counted != "" {
			lengths[e.counted]--
			lengths[capacity.LoadTestType]++
		}
	}
	maps.DeleteFunc(lengths, func(_ string, length int64) bool { return length <= 0 })
	return lengths
}

func (s *State) saveStatistics(pressed bool) {
	saved, dropped := s.ledger.TakeChanges(pressed)
	for _, b := range saved {
		s.pending.buckets[b.Key()] = &b
	}
	for _, key := range dropped {
		s.pending.buckets[key] = nil
	}
}

// Close puts in the last batch what is otherwise saved only now and then.
func (s *State) Close() {
	s.saveStatistics(true)
	s.usualAt = time.Time{}
	s.saveUsual()
}

// Books returns the statistics, with the nodes that each type could run on. They may be read from any goroutine.
func (s *State) Books() capacity.Books {
	books, working := capacity.Books{Buckets: s.ledger.Buckets(), Pools: map[string]capacity.Pool{}}, route.Swarm{Table: s.table}
	for _, n := range s.allNodes() {
		if n.works() {
			working.Nodes = append(working.Nodes, s.routable(n))
		}
	}
	kinds := map[string]route.Options{"": {}, capacity.LoadTestType: {}}
	for name, jobType := range s.table.Types {
		kinds[name] = jobType.Options
	}
	if s.trial != nil {
		kinds[capacity.LoadTestType] = s.trial.options
	}
	for name, options := range kinds {
		pool := capacity.Pool{SLO: s.slo(name)}
		for i, verdict := range route.Decide(working, route.Job{Type: name, Options: options}).Verdicts { // both are in order of name
			if !verdict.Code.Never() {
				pool.Machines = append(pool.Machines, capacity.Machine{Name: verdict.Node, Has: s.sizeOf(&working.Nodes[i])})
			}
		}
		books.Pools[name] = pool
	}
	return books
}

// Census counts the jobs and tasks that wait and that run, by type.
func (s *State) Census() (queued, running map[string]int64) {
	running = map[string]int64{}
	for _, n := range s.nodes {
		for _, a := range n.attempts {
			if u, ok := s.unitOf(a); ok && u.State == job.Running {
				running[u.label()]++
			}
		}
	}
	return s.queueLengths(), running
}
