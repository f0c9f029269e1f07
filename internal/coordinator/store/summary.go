package store

import (
	"database/sql"
	"hash/fnv"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/health/ranks"
	"hecate/internal/job"
)

// Summary holds what searches need to know of an archived job, which is a finished job that Load leaves out.
//
// A job that changes is no longer archived, but it keeps its summary until the next one replaces it. So a search never
// misses a job that leaves the archive meanwhile, and the caller must check what it finds against the job itself.
type Summary struct {
	State job.State
	Ended time.Time
	Name  string
	Token string
	// CancelledBy is as in Run, and Ancestors as in jobspec.Payload.
	CancelledBy job.ID
	Ancestors   []job.Ref
	// Run, unless it is nil, shows how the jobs of Type scale.
	Type string
	Run  *ranks.Run
	// Areas lists where the job still has files on nodes.
	Areas []Area
	// Bundles holds the content that the job was sent with, and List the part of it that is needed to show the job.
	Bundles []blob.Bundle
	List    blob.Blob
}

// Area is a place on a node, as in job.Place.
type Area struct{ NodeID, Owner string }

func (w *writer) putSummary(id job.ID, s *Summary) {
	var ancestors []byte
	if len(s.Ancestors) > 0 {
		ancestors = encode(w, s.Ancestors)
	}
	var run ranks.Run
	if s.Run != nil {
		run = *s.Run
	}
	w.exec("REPLACE INTO summaries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		id, string(s.State), s.Ended.UnixMicro(), nameHash(s.Name), nullIfZero(s.Token), nullIfZero(int64(s.CancelledBy)),
		ancestors, sql.Null[string]{V: s.Type, Valid: s.Run != nil}, run.Nodes, run.Units, int64(run.Work))
	for _, ancestor := range s.Ancestors { // a job's ancestors never change
		w.exec("INSERT OR IGNORE INTO lineage VALUES (?, ?)", ancestor.Job, id)
	}
	w.exec("DELETE FROM areas WHERE job = ?", id)
	for _, area := range s.Areas {
		w.exec("REPLACE INTO areas VALUES (?, ?, ?)", id, area.NodeID, area.Owner)
	}
	if len(s.Bundles) == 0 {
		return
	}
	var list []byte
	if s.List != (blob.Blob{}) {
		list = encode(w, []blob.Bundle{{List: s.List}})
	}
	succeeded := sql.Null[int64]{V: s.Ended.UnixMicro(), Valid: s.State == job.Done}
	w.exec("REPLACE INTO contents VALUES (?, ?, ?, ?)", id, succeeded, encode(w, s.Bundles), list)
}

// nameHash stands for a name, which may be long, in the table of summaries.
func nameHash(name string) int64 {
	hash := fnv.New32a()
	hash.Write([]byte(name))
	return int64(hash.Sum32())
}

func nullIfZero[T comparable](value T) sql.Null[T] {
	var zero T
	return sql.Null[T]{V: value, Valid: value != zero}
}
