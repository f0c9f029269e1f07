package store

import (
	"context"

	"hecate/internal/job"
)

// tasksPerPurge is how many tasks one transaction of Purge deletes.
const tasksPerPurge = 1000

// dropTasks deletes the live tasks of a job that is forgotten, and leaves the others to Purge. There may be a million.
// Nothing reads them meanwhile, since ids are not used again.
func (w *writer) dropTasks(id job.ID) {
	w.exec("DELETE FROM tasks INDEXED BY live_tasks WHERE job = ? AND live", id)
	w.exec("REPLACE INTO dropped_arrays SELECT job FROM tasks WHERE job = ? LIMIT 1", id)
}

// Purge deletes the tasks of the arrays that have been dropped. It uses short transactions, so commits go on meanwhile.
func (s *Store) Purge(ctx context.Context) error {
	for {
		var id job.ID
		if found, err := s.first(ctx, "SELECT job FROM dropped_arrays LIMIT 1", nil, &id); err != nil || !found {
			return err
		}
		err := s.transact(context.WithoutCancel(ctx), func(w *writer) {
			w.exec("DELETE FROM tasks WHERE job = ?1 AND task IN (SELECT task FROM tasks WHERE job = ?1 LIMIT ?2)",
				id, tasksPerPurge)
			w.exec("DELETE FROM dropped_arrays WHERE job = ?1 AND NOT EXISTS (SELECT 1 FROM tasks WHERE job = ?1)", id)
		})
		if err != nil {
			return err
		}
	}
}
