package job

import (
	"slices"
	"time"

	"hecate/internal/indices"
	"hecate/internal/sbatch"
	"hecate/internal/traits"
)

// Payload is the part of a request that is fixed when the job is submitted, from
// the submitter's files. No later table or retry changes it.
type Payload struct {
	Files  Files   `cbor:"Files,omitzero"`
	Script *Script `cbor:"Script,omitempty"`
	// Tasks is empty unless it is an array, of which Limit may run at once, or all if that is zero.
	Tasks indices.Set `cbor:"Tasks,omitempty"`
	Limit int         `cbor:"Limit,omitempty"`
	// Batch is how many lines of the list each task gets.
	Batch int `cbor:"Batch,omitempty"`
	// Impossible says why no node can run it, or is empty.
	Impossible string `cbor:"Impossible,omitempty"`
	// ExportsAll is set if --export=ALL was typed: the job gets its submitter's environment on any node.
	ExportsAll bool `cbor:"ExportsAll,omitempty"`
	// Trial is set for a job of a load test.
	Trial bool `cbor:"Trial,omitempty"`
}

// Script says that Argv's first word names a script, which travels with the job.
type Script struct {
	Interpreter []string `cbor:"Interpreter"`
	// Slurm is nil for a plain script.
	Slurm *sbatch.Slurm `cbor:"Slurm,omitempty"`
	User  string        `cbor:"User"`
	Host  string        `cbor:"Host"`
	// Traits are the submitter's, as far as they are passed on.
	Traits *traits.Traits `cbor:"Traits,omitempty"`
}

// Array is the progress of an array. Its tasks take no room until they start.
type Array struct {
	// Todo has yet to start, at attempt number Attempt.
	Todo    indices.Set `cbor:"Todo,omitempty"`
	Attempt int         `cbor:"Attempt"`
	// Skipped never started, because the array was stopped in state Stopped.
	Skipped indices.Set `cbor:"Skipped,omitempty"`
	Stopped State       `cbor:"Stopped,omitempty"`
	// Unsuccessful ended in any state but Done.
	Unsuccessful indices.Set `cbor:"Unsuccessful,omitempty"`
	// Ended counts the tasks in each of States.
	Ended [9]int64 `cbor:"Ended"`
	// Turns is the last Turn, Tails counts the logs that are kept, and Attempts is the highest number in use.
	Turns    int64 `cbor:"Turns"`
	Tails    int   `cbor:"Tails"`
	Attempts int   `cbor:"Attempts"`
	// Done is how many tasks were done when it last began, for estimates.
	Done int64 `cbor:"Done"`
	// Work adds up its tasks' work times.
	Work time.Duration `cbor:"Work"`
}

// Count returns how many tasks have ended in a state.
func (a *Array) Count(state State) *int64 { return &a.Ended[slices.Index(States, state)] }

// TakesEnvironment reports whether the job gets all its submitter's variables.
func (p Payload) TakesEnvironment() bool {
	return p.ExportsAll || p.Script != nil && p.Script.Slurm != nil && p.Script.Slurm.Inherit && p.Files.Site.Shared
}
