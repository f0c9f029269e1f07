package clientapi

import (
	"hecate/internal/host/environ"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/route"
)

// Submission is a new job.
type Submission struct {
	Type  string          `cbor:"Type"`
	Argv  []string        `cbor:"Argv"`
	Flags []route.Setting `cbor:"Flags"`
	// Dir is the submitter's working directory.
	Dir string `cbor:"Dir"`
	// RealDir is Dir with symlinks resolved.
	RealDir string `cbor:"RealDir"`
	// Env is the submitter's environment. The coordinator keeps only the variables that the job asks for.
	Env environ.Env `cbor:"Env"`
	jobspec.Payload
}

// ResolveRequest combines a greeting with a submission, which saves a round trip.
type ResolveRequest struct {
	Greeting   Greeting   `cbor:"Greeting"`
	Submission Submission `cbor:"Submission"`
}

// Resolution holds a submission's options after the table's defaults have been applied.
type Resolution struct {
	Overview       Overview      `cbor:"Overview"`
	Options        route.Options `cbor:"Options"`
	SensitivePaths []string      `cbor:"SensitivePaths"`
	// DataNames lists the datasets that nodes declare.
	DataNames []string `cbor:"DataNames,omitempty"`
	// Clusters is set if the table has a Slurm cluster.
	Clusters bool `cbor:"Clusters"`
	// NoSensitive says why the queue would refuse a sensitive job from this client, or is empty.
	NoSensitive string `cbor:"NoSensitive,omitempty"`
	// Inherited holds absolute patterns for the result files that the job will receive from its dependencies.
	Inherited []string `cbor:"Inherited,omitempty"`
}

// Amendment changes a job's request. A flag with an empty value removes the earlier setting.
type Amendment struct {
	Ref   job.Ref         `cbor:"Ref"`
	Type  string          `cbor:"Type"`
	Flags []route.Setting `cbor:"Flags"`
	Env   environ.Env     `cbor:"Env"`
}

// Receipt is the result of a submission.
type Receipt struct {
	Job      Job            `cbor:"Job"`
	Request  Request        `cbor:"Request"`
	Decision route.Decision `cbor:"Decision"`
	// Warning is for the submitter, and is usually empty.
	Warning string `cbor:"Warning,omitempty"`
}
