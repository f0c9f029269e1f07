package state

import (
	"cmp"
	"slices"

	"hecate/internal/coordinator/store"
	"hecate/internal/job"
)

// This file puts jobs into memory and takes them out.

// create adds a job that has just been submitted.
func (js *Jobs) create(record store.Job) *entry {
	js.effects.editMeta().LastJob = record.ID
	js.effects.pending.requests[record.ID] = true
	if root := record.Root(); root != record.ID {
		js.families[root]++
	}
	return js.add(record)
}

// restore adds a job that was read from the store. families is as in store.JobSet.
func (js *Jobs) restore(record store.Job, families map[job.ID]int) *entry {
	if root := record.Root(); !js.hasFamily(root) && families[root] > 0 {
		js.families[root] = families[root]
	}
	return js.add(record)
}

// hasFamily reports whether a job or one of its descendants is in memory.
func (js *Jobs) hasFamily(root job.ID) bool {
	return js.get(root) != nil || js.descendants[root] != nil
}

func (js *Jobs) add(record store.Job) *entry {
	e := &entry{Job: record, listed: true}
	js.byID[e.ID] = e
	for _, ancestor := range e.Request.Ancestors {
		insertUnder(js.descendants, ancestor.Job, e.ID)
	}
	if token := e.Request.Token; token != "" {
		js.byToken[token] = e
	}
	if e.Request.LoadTest {
		js.ofLoadTests[e.ID] = e
	} else if !e.Archived {
		js.order = append(js.order, e)
	}
	return e
}

// unload takes a job that is over out of memory, and leaves it in the store.
func (js *Jobs) unload(e *entry) {
	delete(js.byID, e.ID)
	delete(js.byToken, e.Request.Token)
	for _, ancestor := range e.Request.Ancestors {
		deleteUnder(js.descendants, ancestor.Job, e.ID)
	}
	if !js.hasFamily(e.Root()) {
		delete(js.families, e.Root())
	}
}

// remove deletes jobs from memory and from the store.
func (js *Jobs) remove(gone []*entry) {
	reorder := false
	for _, e := range gone {
		reorder = reorder || !e.Archived && !e.Request.LoadTest
		e.listed = false
		if p, pinned := js.pinned[e.ID]; pinned {
			js.pinned[e.ID] = pinning{count: p.count, forgotten: true}
		}
		if e.Root() != e.ID {
			js.families[e.Root()]--
		}
		js.unload(e)
		js.save(e)
		if e.Request.LoadTest {
			delete(js.ofLoadTests, e.ID)
			js.effects.hideJob(e.ID)
		}
	}
	if reorder {
		js.order = slices.DeleteFunc(js.order, func(e *entry) bool { return !e.listed })
	}
}

// archive has a job saved with its summary.
func (js *Jobs) archive(e *entry, summary *store.Summary) {
	e.summary = summary
	js.effects.pending.jobs[e.ID] = e
	js.index(e)
}

// archived records that the summaries of some jobs are on disk.
func (js *Jobs) archived(saved []*entry) {
	for _, e := range saved {
		e.Archived, e.summary = true, nil
	}
	js.order = slices.DeleteFunc(js.order, func(e *entry) bool { return e.Archived })
}

// unarchive takes a job out of the archive, if it is in it or on its way there. A restart then loads the job.
func (js *Jobs) unarchive(e *entry) {
	if !e.Archived && e.summary == nil {
		return
	}
	if e.Archived && e.listed {
		i, _ := slices.BinarySearchFunc(js.order, e.ID, func(e *entry, id job.ID) int { return cmp.Compare(e.ID, id) })
		js.order = slices.Insert(js.order, i, e)
	}
	e.Archived, e.summary = false, nil
	js.rows.drop(e.ID)
	js.effects.pending.jobs[e.ID] = e
	js.index(e)
}

// insertUnder adds an id to one of the sets in a map.
func insertUnder(sets map[job.ID]map[job.ID]bool, key, id job.ID) {
	if sets[key] == nil {
		sets[key] = map[job.ID]bool{}
	}
	sets[key][id] = true
}

// deleteUnder undoes insertUnder, and leaves no empty set.
func deleteUnder(sets map[job.ID]map[job.ID]bool, key, id job.ID) {
	if delete(sets[key], id); len(sets[key]) == 0 {
		delete(sets, key)
	}
}
