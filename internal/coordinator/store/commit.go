package store

import (
	"context"
	"database/sql"
	"slices"

	"hecate/internal/capacity"
	"hecate/internal/health/findings"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/route"
)

// Batch is a set of changes that are saved together or not at all. Except for findings, deletions are applied first.
type Batch struct {
	// Meta is nil if it has not changed.
	Meta *Meta

	// DropNodes deletes nodes with their history.
	DropNodes []string
	// DropJobs deletes jobs with their tails and summaries. Purge deletes their ended tasks later.
	DropJobs []job.ID
	// DropFailures deletes the unsuccessful tasks and all the tails of arrays that are being retried.
	DropFailures []job.ID
	// DropTails deletes all the tails of jobs.
	DropTails    []job.ID
	DropAttempts []Placement

	Nodes    []Node
	Jobs     []JobChange
	Tasks    []Task
	Attempts []Placement
	Tails    []Tail
	History  []History

	// Findings are written in order, and then DropFindings are deleted.
	Findings     []findings.Finding
	DropFindings []findings.ID
	// Buckets holds statistics to write. A nil value deletes the bucket.
	Buckets map[capacity.Key]*capacity.Bucket
}

// JobChange creates or updates a job. A nil Request or Decision leaves the stored one unchanged.
type JobChange struct {
	ID       job.ID
	Status   Status
	Request  *jobspec.Request
	Decision *route.Decision
	// Summary, unless it is nil, archives the job. A change without one takes the job out of the archive.
	Summary *Summary
}

// Commit applies a batch. When it returns nil, the batch survives a power cut.
func (s *Store) Commit(ctx context.Context, b Batch) error {
	return s.transact(ctx, func(w *writer) {
		w.dropRecords(b)
		w.putRecords(b)
		w.updateFindings(b)
		w.updateStatistics(b)
	})
}

func (w *writer) dropRecords(b Batch) {
	for _, name := range b.DropNodes {
		w.exec("DELETE FROM nodes WHERE name = ?", name)
		w.exec("DELETE FROM history WHERE node = ?", name)
	}
	for _, id := range b.DropJobs {
		w.exec("DELETE FROM jobs WHERE id = ?", id)
		w.dropTasks(id)
		for _, table := range []string{"requests", "decisions", "tails", "summaries", "lineage", "areas", "contents"} {
			w.exec("DELETE FROM "+table+" WHERE job = ?", id)
		}
	}
	for _, id := range b.DropFailures {
		// Each of the two has an index, so that the tasks that succeeded are not visited.
		w.exec("DELETE FROM tasks INDEXED BY failed_tasks WHERE job = ? AND NOT done AND NOT live", id)
		w.exec("DELETE FROM tasks INDEXED BY live_tasks WHERE job = ? AND NOT done AND live", id)
	}
	for _, id := range slices.Concat(b.DropFailures, b.DropTails) {
		w.exec("DELETE FROM tails WHERE job = ?", id)
	}
	for _, a := range b.DropAttempts {
		w.exec("DELETE FROM attempts WHERE job = ? AND task = ? AND attempt = ? AND node = ?",
			a.Job, a.Task, a.Attempt, a.NodeID)
	}
}

func (w *writer) putRecords(b Batch) {
	if b.Meta != nil {
		w.exec("UPDATE meta SET record = ?", encode(w, b.Meta))
	}
	for _, n := range b.Nodes {
		w.exec("REPLACE INTO nodes VALUES (?, ?)", n.Name, encode(w, n))
	}
	for _, j := range b.Jobs {
		w.putJob(j)
	}
	for _, t := range b.Tasks {
		w.putTask(t)
	}
	for _, a := range b.Attempts {
		w.exec("REPLACE INTO attempts VALUES (?, ?, ?, ?, ?)", a.Job, a.Task, a.Attempt, a.NodeID, encode(w, a))
	}
	for _, t := range b.Tails {
		w.exec("REPLACE INTO tails VALUES (?, ?, ?)", t.Key.Job, t.Key.Task, encode(w, t))
	}
	for _, h := range b.History {
		w.exec("REPLACE INTO history VALUES (?, ?, ?)", h.Type, h.Node, encode(w, h))
	}
}

func (w *writer) putJob(j JobChange) {
	w.exec("REPLACE INTO jobs VALUES (?, ?, ?)", j.ID, encode(w, j.Status), j.Summary != nil)
	if j.Summary != nil {
		w.putSummary(j.ID, j.Summary)
	}
	if j.Request != nil {
		w.exec("REPLACE INTO requests VALUES (?, ?)", j.ID, encode(w, j.Request))
	}
	if j.Decision != nil {
		w.exec("REPLACE INTO decisions VALUES (?, ?)", j.ID, encode(w, j.Decision))
	}
}

func (w *writer) putTask(t Task) {
	var work sql.NullInt64 // Spread leaves out the tasks where it is NULL
	if r := t.Run.Result; r != nil && r.Work > 0 {
		work = sql.NullInt64{Int64: int64(r.Work), Valid: true}
	}
	w.exec("REPLACE INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?)",
		t.Ref.Job, t.Ref.Task, t.Live, t.Run.State == job.Done, t.Run.Turn, work, encode(w, t))
}

func (w *writer) updateFindings(b Batch) {
	for _, f := range b.Findings {
		w.exec("REPLACE INTO findings VALUES (?, ?)", f.ID, encode(w, f))
	}
	for _, id := range b.DropFindings {
		w.exec("DELETE FROM findings WHERE id = ?", id)
	}
}

func (w *writer) updateStatistics(b Batch) {
	for key, bucket := range b.Buckets {
		if bucket == nil {
			w.exec("DELETE FROM statistics WHERE start = ?", key)
		} else {
			w.exec("REPLACE INTO statistics VALUES (?, ?)", key, encode(w, bucket))
		}
	}
}
