package state

import (
	"slices"
	"time"

	"hecate/internal/capacity"
	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/route"
)

// Stats keeps the statistics for capacity reports, and the history of work times that routing uses.
type Stats struct {
	*shared
	effects *Effects
	nodes   *Nodes
	jobs    *Jobs
	queue   decider
	planner planner

	ledger *capacity.Ledger
	// levels has its slots and transfers updated on every change, and the rest by survey.
	levels    capacity.Levels
	transfers int
	// slotsHeld counts the slots of all attempts, and slotsAway those of them on nodes that are not connected.
	slotsHeld, slotsAway int
	history              history
	// loadTest stands in for a type of the table for the jobs of the latest load test.
	loadTest struct {
		slo     time.Duration
		options route.Options
	}
}

// The indexes of the resources in capacity.Amounts.
const (
	slotAmount = iota
	memoryAmount
	gpuAmount
	transferAmount
)

func (st *Stats) restore(saved store.Snapshot) {
	st.ledger = capacity.NewLedger(saved.Buckets, st.now)
	st.history = newHistory(saved.History, st.now)
}

func (st *Stats) advance() { st.ledger.Advance(st.now, &st.levels) }

// save writes the buckets that have changed. Unless final is set, it may put that off.
func (st *Stats) save(final bool) {
	changed, dropped := st.ledger.TakeChanges(final)
	for _, bucket := range changed {
		st.effects.pending.buckets[bucket.Key()] = &bucket
	}
	for _, key := range dropped {
		st.effects.pending.buckets[key] = nil
	}
}

// countedType returns the type under which a job is counted.
func (e *entry) countedType() string {
	if e.Request.LoadTest {
		return capacity.LoadTestType
	}
	return e.Request.Type
}

// unstarted returns how many runs of a unit have not begun. For an array it leaves out the active tasks, which are
// counted one by one.
func (u unit) unstarted() int64 {
	switch {
	case u.isWholeArray():
		return u.job.Array.Todo.Len()
	case u.run.State == job.Queued:
		return 1
	}
	return 0
}

func (st *Stats) arrived(u unit) { st.ledger.Arrive(u.job.countedType(), u.unstarted()) }

func (st *Stats) refused(u unit) {
	st.ledger.Drop(u.job.countedType(), u.unstarted(), capacity.Refused)
}

// stopped counts the runs of a unit that will now never begin.
func (st *Stats) stopped(u unit, state job.State) {
	jobType, count := u.job.countedType(), u.unstarted()
	if state == job.Expired {
		st.ledger.Drop(jobType, count, capacity.Expired)
		return
	}
	st.ledger.Withdraw(jobType, count, u.arrivedAt())
	if state == job.Rejected {
		st.ledger.Drop(jobType, count, capacity.Rejected)
	}
}

func (st *Stats) slotsTaken(a *attempt, slots int) {
	if a.Executor != route.Slurm { // a cluster's slots are not the swarm's capacity
		st.slotsHeld += slots
		st.levels.Used[slotAmount] = float64(max(0, st.slotsHeld-st.slotsAway))
	}
}

// Transferring is called with +1 when files begin to move, and with -1 when they have stopped.
func (st *Stats) Transferring(change int) {
	st.transfers += change
	st.levels.Used[transferAmount] = float64(min(st.transfers, 1))
}

func (st *Stats) attemptEnded(end ending) {
	st.countRun(end)
	r, run := end.unit.job.Request, end.unit.run
	// An attempt that went on from a checkpoint did only a part of the work, and a cold one did more than the work.
	typical := !end.cold && !end.unit.resumed() && !r.Shell && end.attempt.Gang <= 1
	if end.state == job.Done && typical && !r.LoadTest && r.Type != route.DefaultType {
		key := historyKey{r.Type, end.attempt.node.Name}
		st.history.add(key, max(0, run.Result.Work-run.Setup), st.now)
		st.effects.pending.history[key] = st.history.runs[key]
	}
}

// maxReturn caps the delay in reporting a result that counts as service time. A longer one is a link that was down.
const maxReturn = time.Second

func (st *Stats) countRun(end ending) {
	u, a := end.unit, end.attempt
	if !u.started() || end.state == job.Cancelled || end.state == job.Lost {
		return
	}
	jobType := u.job.countedType()
	run := capacity.Run{
		Held: a.amounts(), Travel: u.run.Travel, Wait: u.run.Wait, Work: u.run.Result.Work,
		Succeeded: end.state == job.Done, SLO: st.slo(jobType),
	}
	if a.TurnTimeout > 0 { // a task that was sent ahead held its slots only during its turn
		run.Service = max(end.turn, run.Work)
	} else {
		least := run.Travel + run.Work
		run.Service = min(max(st.now.Sub(a.Placed), least), least+maxReturn)
	}
	st.ledger.Finish(jobType, run)
}

// amounts returns what an attempt takes. If N such attempts fit on a shared card, it takes 1/N of that card.
func (a *attempt) amounts() capacity.Amounts {
	held := capacity.Amounts{slotAmount: float64(a.Slots), memoryAmount: float64(a.Memory)}
	if a.VRAM == 0 || a.node.Facts == nil {
		held[gpuAmount] = float64(len(a.Cards))
		return held
	}
	for _, card := range a.node.Facts.Host.GPUs {
		if slices.Contains(a.Cards, card.UUID) {
			held[gpuAmount] += 1 / float64(max(1, card.Total/a.VRAM))
		}
	}
	return held
}

func (st *Stats) slo(jobType string) time.Duration {
	if jobType == capacity.LoadTestType && st.loadTest.slo > 0 {
		return st.loadTest.slo
	}
	if section := st.table.Types[jobType]; section != nil {
		return section.SLO
	}
	return 0
}
