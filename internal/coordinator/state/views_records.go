package state

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/internal/job/array"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/units"
)

// Recorded begins a listing of the jobs of which a query without Refs may select something.
func (v *Views) Recorded(q clientapi.RecordQuery) *Listing {
	l := v.newListing()
	for _, e := range v.jobs.order {
		if v.maySelect(q, e, job.Whole) {
			l.Add(e.match())
		}
	}
	return l
}

// maySelect reports whether a query may select something of a job or task, if it names that or has no Refs.
func (v *Views) maySelect(q clientapi.RecordQuery, e *entry, task job.Task) bool {
	switch {
	case e.Request.LoadTest || task != job.Whole && !e.Request.Tasks.Has(int64(task)):
	case e.over() && len(e.attempts) == 0 && v.now.Sub(e.Ended) >= q.Ended:
	case e.State == job.Rejected && e.Ended.Equal(e.Submitted): // its submitter was told that there is no such job
	case q.Of != nil && q.Of.Job != e.ID && !e.descendsFrom(*q.Of):
	default:
		return len(q.Names) == 0 || slices.Contains(q.Names, e.Request.Name())
	}
	return false
}

// Records returns the records that a query selects of a job or task. Of a whole array it leaves out the tasks that have
// been retired, and returns their numbers as retired if the query may want them.
func (v *Views) Records(q clientapi.RecordQuery, ref job.Ref) (records []clientapi.Record, retired iter.Seq[int64]) {
	u, err := v.jobs.find(ref)
	if err != nil || !v.maySelect(q, u.job, ref.Task) {
		return nil, nil
	}
	if !u.isWholeArray() {
		return v.appendRecord(nil, q, u), nil
	}
	e := u.job
	for _, task := range e.activeTasks() {
		records = v.appendRecord(records, q, task)
	}
	for _, unplaced := range []array.Set{e.Array.Todo, e.Array.Skipped} {
		if len(unplaced) == 0 {
			continue
		}
		first, _ := v.jobs.findTask(e, job.Task(unplaced.Min()), nil)
		for _, record := range v.appendRecord(nil, q, first) {
			record.Ref, record.Unplaced = ref, unplaced
			records = append(records, record)
		}
	}
	if q.Ended == 0 {
		return records, nil
	}
	all, todo, skipped, active := e.Request.Tasks, e.Array.Todo, e.Array.Skipped, maps.Clone(e.tasks)
	return records, func(yield func(int64) bool) { // it runs outside the loop, on what never changes
		for n := range all.All() {
			if !todo.Has(n) && !skipped.Has(n) && active[job.Task(n)] == nil && !yield(n) {
				return
			}
		}
	}
}

// TaskRecords returns the records of some tasks of an array. stored holds what the store has of them.
func (v *Views) TaskRecords(
	q clientapi.RecordQuery, id job.ID, tasks []job.Task, stored []store.Task,
) (all []clientapi.Record) {
	for _, u := range v.tasks(id, tasks, stored) {
		all = v.appendRecord(all, q, u)
	}
	return all
}

func (v *Views) appendRecord(records []clientapi.Record, q clientapi.RecordQuery, u unit) []clientapi.Record {
	row, r := v.row(u), u.request()
	// A task that was skipped has no time of its own until its array has ended.
	if row.Since = cmp.Or(row.Since, v.now); row.Settled() && v.now.Sub(row.Since) >= q.Ended {
		return records
	}
	record := clientapi.Record{
		Job: row, Request: requestView(r), Started: u.run.Started, CPUs: r.Options.Slots(), Result: u.run.Result,
	}
	if a := u.attempt(); a != nil {
		record.CPUs = a.Slots
	}
	record.CPUs *= max(1, r.Options.Nodes)
	if batchScript(r) != nil {
		record.Script = r.Script
	}
	return append(records, record)
}

// Machines lists the nodes that can run jobs.
func (v *Views) Machines() (all []clientapi.Machine) {
	for _, n := range v.nodes.all() {
		r := n.routable(v.shared)
		if r.Slots == nil || *r.Slots == 0 {
			continue
		}
		row, _ := v.NodeDetail(n.Name)
		m := clientapi.Machine{
			Name: n.Name, State: row.State, Reason: row.Reason, Slots: *r.Slots, SlotsUsed: r.SlotsUsed,
			Memory: int64(r.RAMGB.Value * float64(units.GB)), FreeMemory: *cmp.Or(r.FreeMemory, new(int64)),
			GPUs: len(r.Cards), Tags: row.Tags,
		}
		for _, card := range r.Cards {
			if card.Whole || card.Shared > 0 {
				m.GPUsUsed++
			}
		}
		for claim := range n.claims() {
			m.Reserved += claim.Memory
		}
		if row.Load.CPU != nil {
			m.Load = new(*row.Load.CPU * r.Cores.Value)
		}
		all = append(all, m)
	}
	return all
}
