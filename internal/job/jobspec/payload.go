package jobspec

import (
	"hecate/internal/host/environ"
	"hecate/internal/job/array"
	"hecate/internal/slurm/sbatch"
)

// Payload is the part of a request that is fixed when the job is submitted, from
// the submitter's files. No later table or retry changes it.
type Payload struct {
	Files  Files   `cbor:"Files,omitzero"`
	Script *Script `cbor:"Script,omitempty"`
	// Tasks is empty unless it is an array, of which Limit may run at once, or all if that is zero.
	Tasks array.Set `cbor:"Tasks,omitempty"`
	Limit int       `cbor:"Limit,omitempty"`
	// Batch is how many lines of the list each task gets.
	Batch int `cbor:"Batch,omitempty"`
	// Impossible says why no node can run it, or is empty.
	Impossible string `cbor:"Impossible,omitempty"`
	// ExportsAll is set if --export=ALL was typed: the job gets its submitter's environment on any node.
	ExportsAll bool `cbor:"ExportsAll,omitempty"`
	// LoadTest is set for a job of a load test.
	LoadTest bool `cbor:"Trial,omitempty"`
}

// Script says that Argv's first word names a script, which travels with the job.
type Script struct {
	Interpreter []string `cbor:"Interpreter"`
	// Slurm is nil for a plain script.
	Slurm *sbatch.Slurm `cbor:"Slurm,omitempty"`
	User  string        `cbor:"User"`
	Host  string        `cbor:"Host"`
	// Traits are the submitter's, as far as they are passed on.
	Traits *environ.Traits `cbor:"Traits,omitempty"`
}

// TakesEnvironment reports whether the job gets all its submitter's variables.
func (p Payload) TakesEnvironment() bool {
	return p.ExportsAll || p.Script != nil && p.Script.Slurm != nil && p.Script.Slurm.Inherit && p.Files.Site.Shared
}
