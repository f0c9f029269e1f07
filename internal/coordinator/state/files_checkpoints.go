package state

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"hecate/internal/coordinator/store"
	"hecate/internal/files/blob"
	"hecate/internal/files/checkpoint"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
)

// keepCheckpoint is how long the checkpoints of a job that has succeeded are kept.
const keepCheckpoint = 24 * time.Hour

// Pull asks for a copy of a checkpoint to be fetched from its node.
type Pull struct {
	Node string
	Key  job.Key
	Copy checkpoint.Copy
	// Rank says which part of a gang has the copy. Whole is filled in with what Files.Combination makes of it.
	Rank  int
	Whole checkpoint.Copy
}

// saving follows the checkpoint of one attempt.
type saving struct {
	// announced is the latest copy that the node has, and refused the tree of one that could not be fetched.
	announced checkpoint.Copy
	refused   blob.Blob
	pulling   bool
	// nodeError says why the node could not take a copy, and pullError why one could not be fetched.
	nodeError, pullError string
	// final is the report of the attempt's end. It takes effect once the last copy is here.
	final *agentapi.Status
}

// StoreName returns the name under which the coordinator keeps the checkpoint of an attempt's job or task.
func StoreName(key job.Key) string {
	key.Attempt = 0
	return key.String()
}

// checkpointPlan returns what a unit's next attempt must know of its checkpoint.
func (u unit) checkpointPlan() checkpoint.Plan {
	r := u.request()
	if r.Files.Checkpoint == "" {
		return checkpoint.Plan{}
	}
	every := cmp.Or(r.Options.CheckpointEvery, checkpoint.DefaultEvery)
	return checkpoint.Plan{Dir: r.Files.Checkpoint, Every: every, From: u.job.Checkpoints[u.task].Tree}
}

// resumed reports whether the unit's attempt may have gone on from a checkpoint.
func (u unit) resumed() bool { return u.job.Request.Files.Checkpoint != "" && u.run.Attempt > 1 }

// announced takes what a node says of an attempt's checkpoint.
func (f *Files) announced(a *attempt, status agentapi.Status) {
	a.saving.nodeError = text.Clip(status.CheckpointError, maxNote)
	if status.Checkpoint != nil {
		a.saving.announced = *status.Checkpoint
		a.saving.announced.Taken = f.now.Add(-status.CheckpointAge)
	}
}

// pull has the attempt's latest copy fetched. It reports whether there is one that has yet to arrive.
func (f *Files) pull(a *attempt) (outstanding bool) {
	u, ok := a.unit()
	s := &a.saving
	if !ok || u.job.Request.Files.Checkpoint == "" {
		return false
	}
	if tree := s.announced.Tree; tree == (blob.Blob{}) || tree == s.refused || tree == u.heldOf(a) {
		return s.pulling
	}
	if !s.pulling && a.node.connected {
		s.pulling = true
		f.effects.chores.Pull = append(f.effects.chores.Pull,
			Pull{Node: a.node.Name, Key: a.Key, Copy: s.announced, Rank: a.Rank})
	}
	return true
}

// pulled records how a Pull went. A copy from an attempt that has been replaced is ignored.
func (f *Files) pulled(a *attempt, p Pull, err error) {
	a.saving.pulling = false
	u, ok := a.unit()
	switch {
	case !ok || errors.Is(err, wire.ErrBroken):
	case wire.TryLater.Is(err): // the node is announcing a newer one
		a.saving.refused = p.Copy.Tree
	case err != nil:
		a.saving.refused, a.saving.pullError = p.Copy.Tree, text.Clip(err.Error(), maxNote)
	default:
		e := u.job
		a.saving.pullError, e.Checkpoints = "", maps.Clone(e.Checkpoints)
		if e.Checkpoints == nil {
			e.Checkpoints = map[job.Task]store.Checkpoint{}
		}
		held := store.Checkpoint{Copy: p.Copy, Attempt: a.Attempt, Node: a.node.Name}
		if held.From, held.Parts = f.Combination(p); held.Parts != nil {
			held.Copy = p.Whole
		}
		e.Checkpoints[u.task] = held
		f.jobs.save(e)
	}
	f.effects.showJob(a.Job)
}

// trouble says why the attempt's latest save is not with the coordinator, or returns "".
func (s *saving) trouble() string {
	if cause := cmp.Or(s.nodeError, s.pullError); cause != "" {
		return "its latest checkpoint was not copied: " + cause
	}
	return ""
}

// CheckpointOf returns the trees that are held for an attempt's job or task.
func (f *Files) CheckpointOf(key job.Key) []blob.Blob {
	if e := f.jobs.get(key.Job); e != nil && e.Stamp == key.Stamp {
		held := e.Checkpoints[key.Task]
		return append([]blob.Blob{held.Tree, held.From}, held.Parts...)
	}
	return nil
}

// heldOf returns the tree that the coordinator has of an attempt's checkpoint.
func (u unit) heldOf(a *attempt) blob.Blob {
	held := u.job.Checkpoints[u.task]
	if held.Attempt == a.Attempt && a.Rank < len(held.Parts) {
		return held.Parts[a.Rank]
	}
	return held.Tree
}

// Combination returns the tree that a gang's parts started with, and the latest of each, with the pulled one among them.
// parts is nil unless the attempt has several.
func (f *Files) Combination(p Pull) (from blob.Blob, parts []blob.Blob) {
	u, err := f.jobs.find(p.Key.Ref)
	if err != nil || u.run.Attempt != p.Key.Attempt || len(u.run.Parts) < 2 {
		return from, nil
	}
	held := u.job.Checkpoints[u.task]
	from, parts = held.From, slices.Clone(held.Parts)
	if held.Attempt != p.Key.Attempt {
		from, parts = held.Tree, slices.Repeat([]blob.Blob{held.Tree}, len(u.run.Parts))
	}
	parts[p.Rank] = p.Copy.Tree
	return from, parts
}

// KeepsCheckpoint reports whether the store for an attempt's job or task is still needed, and otherwise forgets its
// copy. That goes a day after the job has succeeded, or at once if strict is set. If discard is set, it goes however
// the job ended.
func (f *Files) KeepsCheckpoint(key job.Key, strict, discard bool) bool {
	e := f.jobs.get(key.Job)
	if e == nil || e.Stamp != key.Stamp {
		return false
	}
	spent := e.State == job.Done && (strict || f.now.Sub(e.Ended) > keepCheckpoint)
	if !e.over() || len(e.attempts) > 0 || !spent && !discard {
		return true
	}
	if e.Checkpoints != nil {
		e.Checkpoints = nil
		f.jobs.save(e)
	}
	return false
}

// checkpointCollection returns the collection that fetches from the copy of a job's or a task's checkpoint.
func (f *Files) checkpointCollection(e *entry, task job.Task) clientapi.Collection {
	held := e.Checkpoints[task]
	place := job.Place{Node: held.Node, Owner: e.task(task, nil).key(f.storeID, held.Attempt).String(), Attempt: held.Attempt}
	if task != job.Whole {
		place.OfTask = &task
	}
	c := f.collection(e, place)
	c.Part, c.Checkpoint, c.Superseded = clientapi.OfCheckpoint, held.Copy, false
	return c
}

// withCheckpoints adds the copies of checkpoints to what a `hecate get` fetches, for each job or task whose files no
// connected node has. It drops the places that they stand in for.
func (f *Files) withCheckpoints(e *entry, r clientapi.GetRequest, all []clientapi.Collection) []clientapi.Collection {
	if r.HeldOnly || r.Finish || len(e.Checkpoints) == 0 {
		return all
	}
	reachable := map[job.Task]bool{}
	wanted := func(task job.Task) bool {
		held, ok := e.Checkpoints[task]
		return ok && (r.Task == nil || *r.Task == task) && (r.Attempt == 0 || r.Attempt == held.Attempt)
	}
	all = slices.DeleteFunc(all, func(c clientapi.Collection) bool {
		n := f.nodes.withID(c.Place.NodeID)
		up := n != nil && n.connected && !c.Place.Cleaned
		reachable[c.Place.Task()] = reachable[c.Place.Task()] || up
		return !up && c.Part != clientapi.Held && wanted(c.Place.Task())
	})
	for _, task := range slices.Sorted(maps.Keys(e.Checkpoints)) {
		if wanted(task) && !reachable[task] {
			all = append(all, f.checkpointCollection(e, task))
		}
	}
	return all
}

// checkpoint describes the copy that is held for a unit, or returns nil.
func (u unit) checkpoint() *clientapi.Checkpoint {
	if held, ok := u.job.Checkpoints[u.task]; ok {
		return &clientapi.Checkpoint{Copy: held.Copy, Attempt: held.Attempt, Node: held.Node}
	}
	if u.isTask() || len(u.job.Checkpoints) == 0 {
		return nil
	}
	sum := &clientapi.Checkpoint{Tasks: len(u.job.Checkpoints)}
	for _, held := range u.job.Checkpoints {
		sum.Files, sum.Bytes = sum.Files+held.Files, sum.Bytes+held.Bytes
		if held.Taken.After(sum.Taken) {
			sum.Taken = held.Taken
		}
	}
	return sum
}
