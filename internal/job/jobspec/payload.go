package jobspec

import (
	"hecate/internal/host/environ"
	"hecate/internal/job"
	"hecate/internal/job/array"
	"hecate/internal/slurm/sbatch"
)

// Payload is the part of a request that is fixed at submission, from the submitter's files. Neither a retry nor an
// edit of the routing table changes it.
type Payload struct {
	Files  Files   `cbor:"Files,omitzero"`
	Script *Script `cbor:"Script,omitempty"`
	// Tasks is empty unless the job is an array. Limit is how many tasks may run at once; zero means all.
	Tasks array.Set `cbor:"Tasks,omitempty"`
	Limit int       `cbor:"Limit,omitempty"`
	// Batch is how many lines of the --each list each task gets.
	Batch int `cbor:"Batch,omitempty"`
	// Grid holds the tasks' values. It is nil without --grid.
	Grid *array.Grid `cbor:"Grid,omitempty"`
	// TaskDirs is set if each task's results go into a directory of their own.
	TaskDirs bool `cbor:"TaskDirs,omitempty"`
	// Impossible is the reason why no node can run the job. It is usually empty.
	Impossible string `cbor:"Impossible,omitempty"`
	// ExportsAll is set if --export=ALL was typed: the job gets its submitter's environment on any node.
	ExportsAll bool `cbor:"ExportsAll,omitempty"`
	// Shell is set if the job is an interactive shell. Its Argv is then only a name.
	Shell bool `cbor:"Shell,omitempty"`
	// Fed is set if the client that submitted the job sends it its standard input.
	Fed bool `cbor:"Fed,omitempty"`
	// Ancestors lists the job or task that submitted this job last, and the one that a user submitted first. The
	// coordinator sets it.
	Ancestors []job.Ref `cbor:"Ancestors,omitempty"`
	// Token is random. A client that may have to repeat a submission sets it, so that there is only one job.
	Token string `cbor:"Token,omitempty"`
	// LoadTest is set for a job of a load test.
	LoadTest bool `cbor:"Trial,omitempty"`
}

// Script describes the script that Argv's first word names. The script is sent with the job.
type Script struct {
	Interpreter []string `cbor:"Interpreter"`
	// Slurm is nil for a plain script.
	Slurm *sbatch.Slurm `cbor:"Slurm,omitempty"`
	User  string        `cbor:"User"`
	Host  string        `cbor:"Host"`
	// Traits holds the submitter's umask, niceness and resource limits, as far as the job inherits them.
	Traits *environ.Traits `cbor:"Traits,omitempty"`
	// Piped is set if the text came from no file. Argv's first word is then only a name.
	Piped bool `cbor:"Piped,omitempty"`
}

// TakesEnvironment reports whether the job gets all its submitter's variables.
func (p Payload) TakesEnvironment() bool {
	return p.ExportsAll || p.Script != nil && p.Script.Slurm != nil && p.Script.Slurm.Inherit && p.Files.Site.Shared
}
