package store

import (
	"context"
	"database/sql"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/health/ranks"
	"hecate/internal/job"
)

// This file searches the summaries of archived jobs.

// Filter selects archived jobs. A field that is zero selects all.
type Filter struct {
	States []job.State
	// Names may also select a few jobs that have other names.
	Names                   []string
	EndedAfter, EndedBefore time.Time
	// Under selects the descendants of a job or task.
	Under *job.Ref
}

// Match is an archived job that a search has found. Matches may share their Ancestors.
type Match struct {
	ID        job.ID
	Ended     time.Time
	Ancestors []job.Ref
}

// conditions returns the filter as SQL that follows another condition. It leaves out Under.
func (f Filter) conditions() (conditions string, args []any) {
	if len(f.States) > 0 {
		conditions += " AND state IN (?" + strings.Repeat(", ?", len(f.States)-1) + ")"
		for _, state := range f.States {
			args = append(args, string(state))
		}
	}
	if len(f.Names) > 0 {
		var hashes []int64
		for _, name := range f.Names {
			hashes = append(hashes, nameHash(name))
		}
		conditions += " AND name IN " + sqlList(hashes)
	}
	// The + keeps SQLite from using summaries_by_end, with which a query would visit any number of rows.
	if !f.EndedAfter.IsZero() {
		conditions, args = conditions+" AND +ended >= ?", append(args, f.EndedAfter.UnixMicro())
	}
	if !f.EndedBefore.IsZero() {
		conditions, args = conditions+" AND +ended <= ?", append(args, f.EndedBefore.UnixMicro())
	}
	return conditions, args
}

// Search calls found for each archived job that a filter selects, in order of id. found must not block.
func (s *Store) Search(ctx context.Context, f Filter, found func(Match)) error {
	conditions, args := f.conditions()
	if f.Under == nil {
		return s.eachRange(ctx, "summaries", func(jobs string) error { return s.matches(ctx, jobs+conditions, args, found) })
	}
	lineage := "lineage WHERE ancestor = " + f.Under.Job.String()
	return s.eachRange(ctx, "(SELECT job FROM "+lineage+")", func(jobs string) error {
		return s.matches(ctx, "job IN (SELECT job FROM "+lineage+" AND "+jobs+")"+conditions, args, func(m Match) {
			if slices.ContainsFunc(m.Ancestors, f.Under.Covers) {
				found(m)
			}
		})
	})
}

const matchesQuery = "SELECT job, ended, ancestors FROM summaries WHERE "

// matches calls found for the summaries that an SQL condition selects.
func (s *Store) matches(ctx context.Context, condition string, args []any, found func(Match)) error {
	var m Match
	var ended int64
	var ancestors, previous []byte
	return s.query(ctx, matchesQuery+condition, args, func(rows *sql.Rows) (bool, error) {
		err := rows.Scan((*int64)(&m.ID), &ended, &ancestors)
		if err == nil && !slices.Equal(ancestors, previous) {
			if m.Ancestors, previous = nil, ancestors; ancestors != nil {
				m.Ancestors, err = decode[[]job.Ref](ancestors)
			}
		}
		if m.Ended = time.UnixMicro(ended); err == nil {
			found(m)
		}
		return true, err
	})
}

// eachRange divides the jobs of a table into ranges of scanRows ids, and calls visit with the SQL condition for each.
func (s *Store) eachRange(ctx context.Context, table string, visit func(jobs string) error) error {
	for next := job.ID(0); ; next += scanRows {
		found, err := s.first(ctx, "SELECT job FROM "+table+" WHERE job >= ? ORDER BY job LIMIT 1", []any{next}, &next)
		if err != nil || !found {
			return err
		}
		if err := visit("job BETWEEN " + next.String() + " AND " + (next + scanRows - 1).String()); err != nil {
			return err
		}
	}
}

// Newest returns the archived jobs with the highest ids, and those that ended last, up to count of each. A job may
// appear twice.
func (s *Store) Newest(ctx context.Context, count int) (all []Match, err error) {
	for _, order := range []string{"job DESC", "ended DESC, job DESC"} {
		condition := "(SELECT archived FROM jobs WHERE id = job) ORDER BY " + order + " LIMIT ?"
		if err := s.matches(ctx, condition, []any{count}, func(m Match) { all = append(all, m) }); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// AnyEndedBefore reports whether a Search for the jobs that ended before a time would find one.
func (s *Store) AnyEndedBefore(ctx context.Context, t time.Time) (bool, error) {
	return s.first(ctx, "SELECT 1 FROM summaries WHERE ended <= ? LIMIT 1", []any{t.UnixMicro()}, new(int))
}

// WithToken returns the archived job that has a jobspec.Payload.Token, or zero.
func (s *Store) WithToken(ctx context.Context, token string) (id job.ID, err error) {
	_, err = s.first(ctx, "SELECT job FROM summaries WHERE token = ?", []any{token}, &id)
	return id, err
}

// CancelledBy returns the archived jobs that were cancelled because of how a parent ended.
func (s *Store) CancelledBy(ctx context.Context, parent job.ID) (ids []job.ID, err error) {
	var id job.ID
	err = s.eachPage(ctx, "SELECT job FROM summaries WHERE cancelled_by = ?", parent, &id, nil, func() {
		ids = append(ids, id)
	})
	return ids, err
}

// Runs returns the Summary.Run of each archived job of a type.
func (s *Store) Runs(ctx context.Context, jobType string) (map[job.ID]ranks.Run, error) {
	const query = "SELECT job, nodes, units, work, (SELECT archived FROM jobs WHERE id = job) FROM summaries WHERE type = ?"
	runs := map[job.ID]ranks.Run{}
	var id job.ID
	var run ranks.Run
	var archived bool
	return runs, s.eachPage(ctx, query, jobType, &id, []any{&run.Nodes, &run.Units, &run.Work, &archived}, func() {
		if archived {
			runs[id] = run
		}
	})
}

// eachPage is each for a query with one argument, and one row for each job. The first column is scanned into id.
func (s *Store) eachPage(ctx context.Context, query string, arg any, id *job.ID, others []any, visit func()) error {
	query += " AND job > ? ORDER BY job LIMIT " + strconv.Itoa(scanRows)
	for rows := scanRows; rows == scanRows; {
		rows = 0
		if err := s.each(ctx, query, []any{arg, *id}, append([]any{id}, others...), func() { rows++; visit() }); err != nil {
			return err
		}
	}
	return nil
}

// Owners returns the owners of the areas that archived jobs have on a node.
func (s *Store) Owners(ctx context.Context, nodeID string) (owners []string, err error) {
	const query = "SELECT owner FROM areas WHERE node = ? AND owner > ? ORDER BY owner LIMIT ?"
	var owner string
	for full := 0; len(owners) == full; full += scanRows {
		err := s.each(ctx, query, []any{nodeID, owner, scanRows}, []any{&owner}, func() { owners = append(owners, owner) })
		if err != nil {
			return nil, err
		}
	}
	return owners, nil
}

// Bundles returns the content that archived jobs need. Of a job that succeeded before the time spent, that is only
// its Summary.List. A zero time stands for all jobs that have succeeded.
func (s *Store) Bundles(ctx context.Context, spent time.Time) ([]blob.Bundle, error) {
	const query = "SELECT * FROM (SELECT DISTINCT iif(succeeded <= ?, list, bundles) AS needed FROM contents WHERE "
	cutoff := int64(math.MaxInt64)
	if !spent.IsZero() {
		cutoff = spent.UnixMicro()
	}
	needed := map[blob.Bundle]bool{}
	err := s.eachRange(ctx, "contents", func(jobs string) error {
		lists, err := records[[]blob.Bundle](ctx, s, query+jobs+") WHERE needed NOT NULL", cutoff)
		for _, bundle := range slices.Concat(lists...) {
			needed[bundle] = true
		}
		return err
	})
	return slices.Collect(maps.Keys(needed)), err
}

// sqlList formats numbers for the operator IN.
func sqlList[T ~int64](numbers []T) string {
	words := make([]string, len(numbers))
	for i, n := range numbers {
		words[i] = strconv.FormatInt(int64(n), 10)
	}
	return "(" + strings.Join(words, ",") + ")"
}
