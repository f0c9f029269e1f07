package state

import (
	"maps"

	"hecate/internal/capacity"
	"hecate/internal/render/units"
	"hecate/route"
)

// workers returns the nodes that count as capacity. A busy node counts, as that passes.
func (st *Stats) workers() (nodes []route.Node) {
	for _, n := range st.nodes.all() {
		resting := n.Drained || n.leaving || n.streak.setAside != ""
		if n.link() == route.Up && !resting && !n.isCluster() && *n.slots() > 0 {
			nodes = append(nodes, n.routable(st.shared))
		}
	}
	return nodes
}

// survey measures the levels, and has the statistics saved.
func (st *Stats) survey() {
	st.measure()
	st.save(false)
}

// measure updates the levels that no event keeps current.
func (st *Stats) measure() {
	l := &st.levels
	l.Available = capacity.Amounts{transferAmount: 1}
	l.Used[memoryAmount], l.Used[gpuAmount] = 0, 0
	for _, n := range st.workers() {
		size := st.sizeOf(&n)
		l.Available[slotAmount] += size[slotAmount]
		l.Available[gpuAmount] += size[gpuAmount]
		if n.FreeMemory != nil {
			l.Available[memoryAmount] += size[memoryAmount]
			l.Used[memoryAmount] += max(0, size[memoryAmount]-float64(*n.FreeMemory-st.table.MemoryFloor(&n)))
		}
		for _, card := range n.Cards {
			l.Used[gpuAmount] += usedShare(card)
		}
	}
	st.slotsAway = st.countSlotsAway()
	l.Used[slotAmount] = float64(max(0, st.slotsHeld-st.slotsAway))
	l.Queued, l.Running = st.queueLengths(), st.concurrency()
}

func (st *Stats) countSlotsAway() (slots int) {
	for _, n := range st.nodes.all() {
		if n.connected || n.isCluster() {
			continue
		}
		for _, a := range n.attempts {
			if !a.waitsItsTurn() {
				slots += a.Slots
			}
		}
	}
	return slots
}

func usedShare(card route.Card) float64 {
	switch {
	case card.Whole || card.Foreign != "":
		return 1
	case card.Total > 0:
		return float64(card.Shared) / float64(card.Total)
	}
	return 0
}

func (st *Stats) sizeOf(n *route.Node) capacity.Amounts {
	usable := max(0, n.RAMGB.Value*float64(units.GB)-float64(st.table.MemoryFloor(n)))
	return capacity.Amounts{slotAmount: float64(*n.Slots), memoryAmount: usable, gpuAmount: float64(len(n.Cards))}
}

// queueLengths counts, by type, the plain jobs and the tasks that wait.
func (st *Stats) queueLengths() map[string]int64 {
	lengths := map[string]int64{}
	for jobType, count := range st.jobs.waiting {
		lengths[jobType] = int64(count)
	}
	for _, e := range st.jobs.arrays {
		if e.waitingAs != "" {
			lengths[e.waitingAs] += e.Array.Todo.Len() - 1
		}
	}
	for _, e := range st.jobs.ofLoadTests {
		if e.waitingAs != "" {
			lengths[e.waitingAs]--
			lengths[capacity.LoadTestType]++
		}
	}
	maps.DeleteFunc(lengths, func(_ string, length int64) bool { return length <= 0 })
	return lengths
}

// Snapshot returns the statistics, with the nodes that each type could run on. Any goroutine may read the result.
func (st *Stats) Snapshot() capacity.Snapshot {
	st.measure()
	st.advance()
	swarm := route.Swarm{Table: st.table, Nodes: st.workers(), History: st.history.summary}
	snapshot := capacity.Snapshot{
		Buckets: st.ledger.Buckets(), Pools: map[string]capacity.Pool{},
		Waiting: st.waiting(swarm), Used: st.levels.Used, Available: st.levels.Available,
	}
	kinds := map[string]route.Options{"": {}, capacity.LoadTestType: st.loadTest.options}
	for name, section := range st.table.Types {
		kinds[name] = section.Options
	}
	for name, options := range kinds {
		pool := capacity.Pool{SLO: st.slo(name)}
		for i, verdict := range route.Decide(swarm, route.Job{Type: name, Options: options}).Verdicts {
			if !verdict.Code.Never() { // verdicts and nodes are both in order of name
				pool.Machines = append(pool.Machines, capacity.Machine{Name: verdict.Node, Has: st.sizeOf(&swarm.Nodes[i])})
			}
		}
		snapshot.Pools[name] = pool
	}
	return snapshot
}

// Census counts, by type, the jobs and tasks that wait and those that run.
func (st *Stats) Census() (queued, running map[string]int64) {
	running = map[string]int64{}
	for _, n := range st.nodes.all() {
		for _, a := range n.attempts {
			if u, ok := a.runningUnit(); ok {
				running[u.job.countedType()]++
			}
		}
	}
	return st.queueLengths(), running
}
