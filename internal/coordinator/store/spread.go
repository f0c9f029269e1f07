package store

import (
	"context"

	"hecate/internal/job"
)

// timed selects an array's tasks from the index tasks_by_work.
const timed = " FROM tasks INDEXED BY tasks_by_work WHERE job = ? AND work NOT NULL"

// Spread samples an array's tasks by work time. It returns the quickest, the median, and then up to three of the
// slowest, slowest first. A task may appear more than once.
func (s *Store) Spread(ctx context.Context, id job.ID) ([]Task, error) {
	var task job.Task
	var picked []job.Task
	pick := func() { picked = append(picked, task) }
	if err := s.each(ctx, "SELECT task"+timed+" ORDER BY work LIMIT 1", []any{id}, []any{&task}, pick); err != nil {
		return nil, err
	}
	median, found, err := s.medianTask(ctx, id)
	if err != nil || !found {
		return nil, err
	}
	picked = append(picked, median)
	if err := s.each(ctx, "SELECT task"+timed+" ORDER BY work DESC LIMIT 3", []any{id}, []any{&task}, pick); err != nil {
		return nil, err
	}
	var tasks []Task
	for _, task := range picked {
		stored, err := s.Tasks(ctx, id, task, task)
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, stored...)
	}
	return tasks, nil
}

// rank is a position in tasks_by_work. The zero value comes before every task.
type rank struct {
	work int64
	task job.Task
}

// medianTask walks through an array's part of tasks_by_work in steps of scanRows, and then goes back to the step that
// holds the middle.
func (s *Store) medianTask(ctx context.Context, id job.ID) (median job.Task, found bool, err error) {
	steps, count := []rank{{}}, 0
	for {
		last := steps[len(steps)-1]
		next, found, err := s.rankAfter(ctx, id, last, scanRows-1)
		if err != nil {
			return 0, false, err
		}
		if !found {
			break
		}
		steps = append(steps, next)
	}
	last := steps[len(steps)-1]
	if _, err := s.first(ctx, "SELECT count(*) FROM ("+ranksAfter+")", last.args(id, scanRows, 0), &count); err != nil {
		return 0, false, err
	}
	middle := ((len(steps)-1)*scanRows + count) / 2
	at, found, err := s.rankAfter(ctx, id, steps[middle/scanRows], middle%scanRows)
	return at.task, found, err
}

const ranksAfter = "SELECT work, task" + timed + " AND (work, task) > (?, ?) ORDER BY work, task LIMIT ? OFFSET ?"

// args returns the arguments of ranksAfter.
func (r rank) args(id job.ID, limit, skip int) []any { return []any{id, r.work, r.task, limit, skip} }

// rankAfter returns the position that follows from, after skipping some.
func (s *Store) rankAfter(ctx context.Context, id job.ID, from rank, skip int) (to rank, found bool, err error) {
	found, err = s.first(ctx, ranksAfter, from.args(id, 1, skip), &to.work, &to.task)
	return to, found, err
}
