package state

import (
	"maps"
	"slices"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/files/dataset"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
)

// Files follows a job's files: the inputs on their way to a node, the places where results lie, and their
// collection. It asks for the I/O as Chores.
type Files struct {
	*shared
	effects *Effects
	nodes   *Nodes
	jobs    *Jobs
	queue   jobReviewer

	// uncollected holds the jobs that may have a place left to collect.
	uncollected map[job.ID]*entry
}

// jobReviewer is what Files needs of the Queue when I/O has finished.
type jobReviewer interface {
	review(*entry)
	reviewAt(*entry, time.Time)
	reviewDependents(*entry)
	reresolve(*entry)
	conclude(*entry)
	stop(u unit, state job.State, reason string)
}

// restore takes up a job that was loaded from the store.
func (f *Files) restore(e *entry) {
	for i, p := range e.Places {
		if key, ok := job.ParseKey(p.Owner); ok && p.Attempt == 0 { // version 1.0 did not store the number
			e.Places[i].Attempt = key.Attempt
		}
		if p.Pending {
			f.uncollected[e.ID] = e
		}
	}
}

func (f *Files) forget(e *entry) {
	f.settleAll(e)
	delete(f.uncollected, e.ID)
}

// keepContent is how long the content of a job that has succeeded is kept.
const keepContent = 24 * time.Hour

// Bundles lists the content that the jobs in memory may still need: that of jobs which have not succeeded, or whose
// results have not been delivered. Unless strict is set, it includes that of jobs which succeeded in the last day.
// spent is the argument with which store.Bundles does the same for archived jobs.
func (f *Files) Bundles(strict bool) (bundles []blob.Bundle, spent time.Time) {
	if !strict {
		spent = f.now.Add(-keepContent)
	}
	needed := map[blob.Bundle]bool{}
	for _, e := range f.jobs.byID {
		if e.State != job.Done || e.closing() || e.resultsWait() || !strict && e.Ended.After(spent) {
			for _, bundle := range e.bundles() {
				needed[bundle] = true
			}
		} else {
			needed[blob.Bundle{List: e.Request.Files.List}] = true // its tasks are shown with their lines
		}
	}
	return slices.Collect(maps.Keys(needed)), spent
}

// bundles lists the content that a job needs in order to run.
func (e *entry) bundles() []blob.Bundle {
	files := &e.Request.Files
	bundles := []blob.Bundle{files.Bundle, files.Sent()}
	for _, set := range files.SentData() {
		bundles = append(bundles, blob.Bundle{List: set.Tree}) // only the manifest is in the outbox
	}
	return bundles
}

// Supply asks for an attempt's content to be sent to its node.
type Supply struct {
	Node  string
	Key   job.Key
	Files jobspec.Files
	// Checkpoint is the tree of the copy that the attempt starts with, or zero.
	Checkpoint blob.Blob
}

// UploadedData lists the datasets of remote clients that jobs may still need.
func (f *Files) UploadedData() (sets []dataset.Set) {
	for _, e := range f.jobs.byID {
		if files := e.Request.Files; files.Remote() && (!e.State.Ended() || len(e.attempts) > 0) {
			sets = append(sets, files.SentData()...)
		}
	}
	return sets
}

// supply has an attempt's files sent, unless that is under way.
func (f *Files) supply(a *attempt) {
	u, ok := a.unit()
	if !ok || a.transfer != nil || a.Cancel || a.revoking {
		return
	}
	a.transfer = &clientapi.Transfer{}
	supply := Supply{Node: a.node.Name, Key: a.Key, Files: u.job.Request.Files, Checkpoint: u.checkpointPlan().From}
	f.effects.chores.Supply = append(f.effects.chores.Supply, supply)
}

// Supplying reports how far a Supply has come.
func (f *Files) Supplying(supply Supply, progress clientapi.Transfer) {
	n := f.nodes.get(supply.Node)
	if n == nil {
		return
	}
	if a := n.attempts[supply.Key]; a != nil && a.transfer != nil {
		a.transfer = &progress
		f.effects.showJob(a.Job)
	}
}
