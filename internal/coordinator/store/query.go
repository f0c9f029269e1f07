package store

import (
	"context"
	"fmt"

	"hecate/internal/job"
	"hecate/internal/job/joblog"
	"hecate/internal/protocol/wire"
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

// Tasks returns an array's stored tasks with indexes from first to last, inclusive.
func (s *Store) Tasks(ctx context.Context, id job.ID, first, last job.Task) ([]Task, error) {
	return records[Task](ctx, s, "SELECT record FROM tasks WHERE job = ? AND task BETWEEN ? AND ?", id, first, last)
}

// EndedTasks returns up to 1,000 of an array's tasks whose Turn is greater than turn, in the order in which they ended.
func (s *Store) EndedTasks(ctx context.Context, id job.ID, turn int64) ([]Task, error) {
	// "turn > 0" lets SQLite use the partial index tasks_by_turn.
	const query = "SELECT record FROM tasks WHERE job = ? AND turn > 0 AND turn > ? ORDER BY turn LIMIT 1000"
	return records[Task](ctx, s, query, id, turn)
}

// Spread samples an array's tasks by work time. It returns the quickest, the median, and then up to three of the
// slowest, slowest first. A task may appear more than once.
func (s *Store) Spread(ctx context.Context, id job.ID) (tasks []Task, err error) {
	const (
		timed    = " FROM tasks WHERE job = ?1 AND work NOT NULL"
		quickest = "work LIMIT 1"
		median   = "work LIMIT 1 OFFSET (SELECT count(*)" + timed + ") / 2"
		slowest  = "work DESC LIMIT 3"
	)
	for _, order := range []string{quickest, median, slowest} {
		picked := "SELECT task" + timed + " ORDER BY " + order
		more, err := records[Task](ctx, s, "SELECT record"+timed+" AND task IN ("+picked+") ORDER BY work DESC", id)
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, more...)
	}
	return tasks, nil
}

// records runs a query that selects one column of CBOR records, and decodes them.
func records[T any](ctx context.Context, s *Store, query string, args ...any) (all []T, err error) {
	rows, err := s.db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var data []byte
		if err := rows.Scan(&data); err != nil {
			return nil, err
		}
		record, err := decode[T](data)
		if err != nil {
			return nil, err
		}
		all = append(all, record)
	}
	return all, rows.Err()
}

func decode[T any](data []byte) (T, error) {
	record, err := wire.Unmarshal[T](data)
	if err != nil {
		err = fmt.Errorf("%w: %w", errBadRecord, err)
	}
	return record, err
}
