package job

import (
	"path"
	"slices"
	"strings"
	"time"

	"hecate/internal/content"
	"hecate/internal/home"
	"hecate/internal/indices"
	"hecate/internal/sbatch"
	"hecate/route"
)

// Payload is the part of a request that is fixed when the job is submitted, from
// the submitter's files. No later table or retry changes it.
type Payload struct {
	Files  Files   `cbor:",omitzero"`
	Script *Script `cbor:",omitempty"`
	// Tasks is empty unless it is an array, of which Limit may run at once, or all if that is zero.
	Tasks indices.Set `cbor:",omitempty"`
	Limit int         `cbor:",omitempty"`
	// Batch is how many lines of the list each task gets.
	Batch int `cbor:",omitempty"`
	// Impossible says why no node can run it, or is empty.
	Impossible string `cbor:",omitempty"`
	// Trial is set for a job of a load test.
	Trial bool `cbor:",omitempty"`
}

// Files says what a job starts among, and what comes back.
type Files struct {
	Mode route.Workdir `cbor:",omitempty"`
	// Site is the directory to run in, unless hecate makes one.
	Site route.Site `cbor:",omitzero"`
	// Travels is set if a shared Site has been captured too, for a cluster that does not see it.
	Travels bool `cbor:",omitempty"`
	// Root is the directory here that the job's tree stands for, and Start is where in that the job starts.
	Root, Start string `cbor:",omitempty"`
	content.Bundle
	// Sources holds the real paths of what was sent by name.
	Sources []string `cbor:",omitempty"`
	// Taken is when the files were looked at. One that has changed since is never overwritten.
	Taken time.Time `cbor:",omitzero"`
	// Vetted stands for the sensitive paths that the files have been checked against.
	Vetted string `cbor:",omitempty"`
}

// Script says that Argv's first word names a script, which travels with the job.
type Script struct {
	Interpreter []string
	// Slurm is nil for a plain script.
	Slurm      *sbatch.Slurm `cbor:",omitempty"`
	User, Host string
}

// Array is the progress of an array. Its tasks take no room until they start.
type Array struct {
	// Todo has yet to start, at attempt number Attempt.
	Todo    indices.Set `cbor:",omitempty"`
	Attempt int
	// Skipped never started, because the array was stopped in state Stopped.
	Skipped indices.Set `cbor:",omitempty"`
	Stopped State       `cbor:",omitempty"`
	// Unsuccessful ended in any state but Done.
	Unsuccessful indices.Set `cbor:",omitempty"`
	// Ended counts the tasks in each of States.
	Ended [9]int64
	// Turns is the last Turn, Tails counts the logs that are kept, and Attempts is the highest number in use.
	Turns           int64
	Tails, Attempts int
	// Done is how many tasks were done when it last began, for estimates.
	Done int64
	// Work adds up its tasks' work times.
	Work time.Duration
}

// Count returns how many tasks have ended in a state.
func (a *Array) Count(state State) *int64 { return &a.Ended[slices.Index(States, state)] }

// Place is an area on a node that holds files of a job.
type Place struct {
	Node, NodeID, Owner string
	// Pending is set until the results there have been fetched, or given up on.
	Pending bool `cbor:",omitempty"`
	// Left counts the files there that nobody has fetched. Example names one.
	Left    int    `cbor:",omitempty"`
	Example string `cbor:",omitempty"`
}

// Rooted turns patterns that are relative to where the job starts into ones from its root.
func (f Files) Rooted(patterns []string) (rooted []string) {
	for _, pattern := range patterns {
		rooted = append(rooted, path.Join(globEscaper.Replace(f.Start), pattern))
	}
	return rooted
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`)

// Out returns the patterns of the results that come back, from the root. A shared directory needs none.
func (r *Request) Out() []string {
	if r.Files.Site.Shared {
		return nil
	}
	patterns := r.Options.Out
	if r.Script != nil && r.Script.Slurm != nil {
		patterns = slices.Concat(patterns, slices.DeleteFunc(r.Script.Slurm.Globs(len(r.Tasks) > 0), path.IsAbs))
	}
	return r.Files.Rooted(patterns)
}

// PathsDigest stands for a list of sensitive paths, in Files.Vetted.
func PathsDigest(paths []string) string { return home.Digest(strings.Join(paths, "\x00")) }
