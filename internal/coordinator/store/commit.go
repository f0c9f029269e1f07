package store

import (
	"context"
	"database/sql"

	"hecate/internal/job"
)

// Commit applies a batch. When it returns nil, the batch survives a power cut.
func (s *Store) Commit(ctx context.Context, b Batch) error {
	return s.transact(ctx, func(w *writer) {
		w.drop(b)
		w.put(b)
		w.timeline(b)
		w.statistics(b)
	})
}

func (w *writer) drop(b Batch) {
	for _, name := range b.DropNodes {
		w.exec("DELETE FROM nodes WHERE name = ?", name)
		w.exec("DELETE FROM history WHERE node = ?", name)
	}
	for _, id := range b.DropJobs {
		w.exec("DELETE FROM jobs WHERE id = ?", id)
		for _, table := range []string{"requests", "decisions", "tasks", "tails"} {
			w.exec("DELETE FROM "+table+" WHERE job = ?", id)
		}
	}
	for _, id := range b.DropFailures {
		w.exec("DELETE FROM tasks WHERE job = ? AND NOT done", id)
		w.exec("DELETE FROM tails WHERE job = ?", id)
	}
	for _, a := range b.DropAttempts {
		w.exec("DELETE FROM attempts WHERE job = ? AND task = ? AND attempt = ? AND node = ?", a.Job, a.Task, a.Attempt, a.NodeID)
	}
}

func (w *writer) put(b Batch) {
	if b.Meta != nil {
		w.exec("UPDATE meta SET record = ?", encode(w, b.Meta))
	}
	for _, n := range b.Nodes {
		w.exec("REPLACE INTO nodes VALUES (?, ?)", n.Name, encode(w, n))
	}
	for _, j := range b.Jobs {
		w.exec("REPLACE INTO jobs VALUES (?, ?)", j.ID, encode(w, j.Status))
		if j.Request != nil {
			w.exec("REPLACE INTO requests VALUES (?, ?)", j.ID, encode(w, j.Request))
		}
		if j.Decision != nil {
			w.exec("REPLACE INTO decisions VALUES (?, ?)", j.ID, encode(w, j.Decision))
		}
	}
	for _, t := range b.Tasks {
		var work sql.NullInt64
		if r := t.Run.Result; r != nil && r.Work > 0 {
			work = sql.NullInt64{Int64: int64(r.Work), Valid: true}
		}
		w.exec("REPLACE INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?)", t.Ref.Job, t.Ref.Task, t.Live, t.Run.State == job.Done, t.Run.Turn, work, encode(w, t))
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

func (w *writer) timeline(b Batch) {
	for _, f := range b.Findings {
		w.exec("REPLACE INTO findings VALUES (?, ?)", f.ID, encode(w, f))
	}
	for _, id := range b.DropFindings {
		w.exec("DELETE FROM findings WHERE id = ?", id)
	}
}

func (w *writer) statistics(b Batch) {
	for key, bucket := range b.Buckets {
		if bucket == nil {
			w.exec("DELETE FROM statistics WHERE start = ?", key)
		} else {
			w.exec("REPLACE INTO statistics VALUES (?, ?)", key, encode(w, bucket))
		}
	}
}
