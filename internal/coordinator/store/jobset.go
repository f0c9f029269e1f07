package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"hecate/internal/job"
	"hecate/internal/job/jobspec"
)

// scanBytes ends a query for jobs early. One request may have a megabyte.
const scanBytes = 256 << 10

// JobSet holds jobs that were read from the store.
type JobSet struct {
	// Jobs has those that are not archived in order of id.
	Jobs []Job
	// Families says, for the Root of each job, how many descendants it has that are archived or in Jobs. It leaves out
	// the roots that have none.
	Families map[job.ID]int
}

// Root returns the first of a job's ancestors or, if it has none, the job itself.
func (j *Job) Root() job.ID {
	if len(j.Request.Ancestors) > 0 {
		return j.Request.Ancestors[0].Job
	}
	return j.ID
}

// Jobs reads the jobs with these ids. It leaves out those that do not exist.
func (s *Store) Jobs(ctx context.Context, ids []job.ID) (JobSet, error) {
	var set JobSet
	for some := range slices.Chunk(ids, scanRows) {
		if err := s.readJobs(ctx, &set, "id IN "+sqlList(some)); err != nil {
			return JobSet{}, err
		}
	}
	return set, nil
}

// storedJob is a job that has yet to be decoded.
type storedJob struct {
	id              job.ID
	status, request []byte
	archived        bool
	// counted is set if the table of families counts the job.
	counted bool
}

// readJobs adds to a set the jobs that an SQL condition selects.
func (s *Store) readJobs(ctx context.Context, set *JobSet, condition string) error {
	if set.Families == nil {
		set.Families = map[job.ID]int{}
	}
	for after, more := job.ID(0), true; more; {
		var page []storedJob
		var err error
		if page, more, err = s.pageOfJobs(ctx, condition, after); err != nil {
			return err
		}
		if err := s.addJobs(ctx, set, page); err != nil {
			return err
		}
		if more {
			after = page[len(page)-1].id
		}
	}
	return nil
}

// pageOfJobs returns the first jobs after an id that a condition selects, and whether there may be more.
func (s *Store) pageOfJobs(ctx context.Context, condition string, after job.ID) (page []storedJob, more bool, err error) {
	size := 0
	err = s.query(ctx, jobsQuery(condition), []any{after}, func(rows *sql.Rows) (bool, error) {
		var j storedJob
		err := rows.Scan((*int64)(&j.id), &j.status, &j.request, &j.archived, &j.counted)
		page, size = append(page, j), size+len(j.status)+len(j.request)
		return size < scanBytes, err
	})
	return page, size >= scanBytes, err
}

func jobsQuery(condition string) string {
	const columns = "id, status, record, archived, archived OR EXISTS (SELECT 1 FROM lineage WHERE lineage.job = id)"
	return "SELECT " + columns + " FROM jobs LEFT JOIN requests ON job = id WHERE " + condition + " AND id > ? ORDER BY id"
}

// addJobs decodes jobs into a set, and counts their families.
func (s *Store) addJobs(ctx context.Context, set *JobSet, page []storedJob) error {
	var newRoots []job.ID
	uncounted := map[job.ID]int{}
	for _, stored := range page {
		j, err := stored.decode()
		if err != nil {
			return s.readError(fmt.Errorf("job %d: %w", stored.id, err))
		}
		set.Jobs = append(set.Jobs, j)
		if set.Families[j.Root()] == 0 {
			newRoots = append(newRoots, j.Root())
		}
		if !stored.counted && j.Root() != j.ID {
			uncounted[j.Root()]++
		}
	}
	var root job.ID
	var size int
	query := "SELECT ancestor, size FROM families WHERE ancestor IN " + sqlList(newRoots)
	err := s.each(ctx, query, nil, []any{&root, &size}, func() { set.Families[root] = size })
	for root, count := range uncounted {
		set.Families[root] += count
	}
	return err
}

func (j storedJob) decode() (Job, error) {
	status, err := decode[Status](j.status)
	if err != nil {
		return Job{}, err
	}
	request, err := decode[jobspec.Request](j.request)
	return Job{ID: j.id, Request: &request, Status: status, Archived: j.archived}, err
}
