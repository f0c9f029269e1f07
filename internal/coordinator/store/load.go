package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"hecate/internal/capacity"
	"hecate/internal/health/findings"
	"hecate/internal/job"
	"hecate/internal/job/joblog"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

// Load reads what a coordinator starts from.
func (s *Store) Load(ctx context.Context) (Snapshot, error) {
	metas, metaErr := records[Meta](ctx, s, "SELECT record FROM meta")
	nodes, nodesErr := records[Node](ctx, s, "SELECT record FROM nodes")
	attempts, attemptsErr := records[Placement](ctx, s, "SELECT record FROM attempts")
	history, historyErr := records[History](ctx, s, "SELECT record FROM history")
	tasks, tasksErr := records[Task](ctx, s, "SELECT record FROM tasks WHERE live")
	findings, findingsErr := records[findings.Finding](ctx, s, "SELECT record FROM findings ORDER BY id")
	jobs, jobsErr := s.jobs(ctx)
	buckets, bucketsErr := records[capacity.Bucket](ctx, s, "SELECT record FROM statistics ORDER BY start")
	if err := cmp.Or(bucketsErr, findingsErr, tasksErr, metaErr, nodesErr, attemptsErr, historyErr, jobsErr); err != nil {
		return Snapshot{}, s.unreadable(err)
	} else if len(metas) != 1 {
		return Snapshot{}, s.damaged(errors.New("it has no id"))
	}
	return Snapshot{Meta: metas[0], Nodes: nodes, Jobs: jobs, Tasks: tasks, Attempts: attempts, History: history, Findings: findings, Buckets: buckets}, nil
}

func (s *Store) jobs(ctx context.Context) (jobs []Job, err error) {
	rows, err := s.db.QueryContext(ctx, "SELECT id, status, record FROM jobs LEFT JOIN requests ON job = id ORDER BY id")
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var j Job
		var status, request []byte
		var statusErr, requestErr error
		scanErr := rows.Scan(&j.ID, &status, &request)
		j.Status, statusErr = decode[Status](status)
		j.Request, requestErr = decode[*jobspec.Request](request)
		if err := cmp.Or(scanErr, statusErr, requestErr); err != nil {
			return nil, fmt.Errorf("job %d: %w", j.ID, err)
		}
		jobs = append(jobs, j)
	}
	return jobs, rows.Err()
}

// Decision returns how a job was last placed or refused, or nil.
func (s *Store) Decision(ctx context.Context, id job.ID) (*route.Decision, error) {
	found, err := records[route.Decision](ctx, s, "SELECT record FROM decisions WHERE job = ?", id)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], err
}

// Tail returns what was kept of an attempt's log, which may be nothing.
func (s *Store) Tail(ctx context.Context, key job.Key) ([]joblog.Chunk, error) {
	found, err := records[Tail](ctx, s, "SELECT record FROM tails WHERE job = ? AND task = ?", key.Job, key.Task)
	if len(found) == 0 || found[0].Key != key {
		return nil, err
	}
	return found[0].Chunks, err
}

// Tasks returns an array's stored tasks, from first to last.
func (s *Store) Tasks(ctx context.Context, id job.ID, first, last job.Task) ([]Task, error) {
	return records[Task](ctx, s, "SELECT record FROM tasks WHERE job = ? AND task BETWEEN ? AND ?", id, first, last)
}

// EndedTasks returns the next tasks of an array that ended after a turn.
func (s *Store) EndedTasks(ctx context.Context, id job.ID, turn int64) ([]Task, error) {
	return records[Task](ctx, s, "SELECT record FROM tasks WHERE job = ? AND turn > 0 AND turn > ? ORDER BY turn LIMIT 1000", id, turn)
}

// Spread returns an array's quickest task and its median one, followed by its three slowest.
func (s *Store) Spread(ctx context.Context, id job.ID) (tasks []Task, err error) {
	const timed = " FROM tasks WHERE job = ?1 AND work NOT NULL"
	for _, pick := range []string{"work LIMIT 1", "work LIMIT 1 OFFSET (SELECT count(*)" + timed + ") / 2", "work DESC LIMIT 3"} {
		more, err := records[Task](ctx, s, "SELECT record"+timed+" AND task IN (SELECT task"+timed+" ORDER BY "+pick+") ORDER BY work DESC", id)
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, more...)
	}
	return tasks, nil
}

// records decodes the one column of every row of a query.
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

var errBadRecord = errors.New("a record cannot be decoded")

func decode[T any](data []byte) (T, error) {
	record, err := wire.Unmarshal[T](data)
	if err != nil {
		err = fmt.Errorf("%w: %w", errBadRecord, err)
	}
	return record, err
}
