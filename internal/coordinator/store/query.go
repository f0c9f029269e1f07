package store

import (
	"context"

	"hecate/internal/job"
	"hecate/internal/job/joblog"
	"hecate/route"
)

// Decision returns the last routing decision that was saved for a job, or nil.
func (s *Store) Decision(ctx context.Context, id job.ID) (*route.Decision, error) {
	found, err := records[route.Decision](ctx, s, "SELECT record FROM decisions WHERE job = ?", id)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], err
}

// Tail returns the stored end of an attempt's log, or nil. A job or task keeps the tail of only one attempt.
func (s *Store) Tail(ctx context.Context, key job.Key) ([]joblog.Chunk, error) {
	found, err := records[Tail](ctx, s, "SELECT record FROM tails WHERE job = ? AND task = ?", key.Job, key.Task)
	if len(found) == 0 || found[0].Key != key {
		return nil, err
	}
	return found[0].Chunks, err
}

// Tasks returns an array's stored tasks with indexes from first to last, inclusive. The caller must keep the
// range small.
func (s *Store) Tasks(ctx context.Context, id job.ID, first, last job.Task) ([]Task, error) {
	return records[Task](ctx, s, "SELECT record FROM tasks WHERE job = ? AND task BETWEEN ? AND ?", id, first, last)
}

// EndedTasks returns up to 1,000 of an array's tasks whose Turn is greater than turn, in the order in which they ended.
func (s *Store) EndedTasks(ctx context.Context, id job.ID, turn int64) ([]Task, error) {
	// "turn > 0" lets SQLite use the partial index tasks_by_turn.
	const query = "SELECT record FROM tasks WHERE job = ? AND turn > 0 AND turn > ? ORDER BY turn LIMIT 1000"
	return records[Task](ctx, s, query, id, turn)
}
