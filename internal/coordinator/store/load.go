package store

import (
	"context"
	"errors"

	"hecate/internal/capacity"
	"hecate/internal/health/findings"
	"hecate/internal/job"
)

// Snapshot holds the records that a coordinator keeps in memory. It reads the others when a client asks for them.
type Snapshot struct {
	Meta     Meta
	Nodes    []Node
	JobSet          // the jobs that are not archived
	Tasks    []Task // only the live ones
	Attempts []Placement
	History  []History
	Findings []findings.Finding // in order of id
	Buckets  []capacity.Bucket  // oldest first
}

// Load reads the snapshot that a coordinator starts from. It includes the jobs in also, even if they are archived.
func (s *Store) Load(ctx context.Context, also ...job.ID) (Snapshot, error) {
	var err error
	// Once err is set, loadAll does nothing.
	metas := loadAll[Meta](ctx, s, &err, "SELECT record FROM meta")
	snapshot := Snapshot{
		Nodes:    loadAll[Node](ctx, s, &err, "SELECT record FROM nodes"),
		Tasks:    loadAll[Task](ctx, s, &err, "SELECT record FROM tasks WHERE live"),
		Attempts: loadAll[Placement](ctx, s, &err, "SELECT record FROM attempts"),
		History:  loadAll[History](ctx, s, &err, "SELECT record FROM history"),
		Findings: loadAll[findings.Finding](ctx, s, &err, "SELECT record FROM findings ORDER BY id"),
		Buckets:  loadAll[capacity.Bucket](ctx, s, &err, "SELECT record FROM statistics ORDER BY start"),
	}
	if err != nil {
		return Snapshot{}, err
	}
	if err := s.readJobs(ctx, &snapshot.JobSet, "NOT archived"); err != nil {
		return Snapshot{}, err
	}
	if err := s.readJobs(ctx, &snapshot.JobSet, "archived AND id IN "+sqlList(also)); err != nil {
		return Snapshot{}, err
	}
	if len(metas) != 1 {
		return Snapshot{}, s.damageError(errors.New("it has no id"))
	}
	snapshot.Meta = metas[0]
	return snapshot, nil
}

// loadAll calls records and stores its error in *err, unless *err is already set.
func loadAll[T any](ctx context.Context, s *Store, err *error, query string) (all []T) {
	if *err == nil {
		all, *err = records[T](ctx, s, query)
	}
	return all
}
