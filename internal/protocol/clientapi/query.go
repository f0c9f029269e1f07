package clientapi

import (
	"hecate/internal/job"
	"hecate/internal/job/joblog"
)

// EndedRequest asks for the tasks of an array that have ended.
type EndedRequest struct {
	Job job.ID `cbor:"Job"`
	// Turn skips the tasks whose Job.Turn is this or lower.
	Turn int64 `cbor:"Turn"`
	// Follow keeps sending tasks until the array has ended.
	Follow bool `cbor:"Follow"`
}

// JobQuery selects jobs. With neither All nor States, it selects the active and the recently ended jobs.
type JobQuery struct {
	All    bool        `cbor:"All"`
	States []job.State `cbor:"States"`
	// Ref selects one job or, for an array, its tasks.
	Ref *job.Ref `cbor:"Ref"`
	// Under selects all the descendants of a job or task, in place of the active and the recent jobs.
	Under *job.Ref `cbor:"Under,omitempty"`
	// Limit is the most tasks to send for Ref, or zero for all.
	Limit int `cbor:"Limit"`
}

// LogRequest asks for part of a job's output.
type LogRequest struct {
	Ref job.Ref `cbor:"Ref"`
	// Attempt is the attempt whose output Offset refers to, or zero for the latest.
	Attempt int `cbor:"Attempt"`
	// Offset is the first byte to send. A negative offset counts back from the end.
	Offset int64 `cbor:"Offset"`
	// Limit is the most bytes to send, or zero for all.
	Limit int64 `cbor:"Limit"`
	// Follow waits for the job to start, and keeps sending through retries and lost connections until the job has
	// settled.
	Follow bool `cbor:"Follow"`
	// Whole, with Follow, waits for an unreachable node to return. Without it, the log skips to the tail that the
	// coordinator has stored.
	Whole bool `cbor:"Whole"`
	// Part is the rank of the node whose output is wanted, for a job on several.
	Part int `cbor:"Part,omitempty"`
}

// LogPart holds either some of a job's output, or a notice about the output.
type LogPart struct {
	Attempt int            `cbor:"Attempt"`
	Chunks  []joblog.Chunk `cbor:"Chunks,omitempty"`
	Notice  string         `cbor:"Notice,omitempty"`
}
