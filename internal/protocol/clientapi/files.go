package clientapi

import (
	"cmp"

	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// The calls about jobs' files.
const (
	// Get fetches a job's files, and sends progress.
	Get = wire.Method[GetRequest, Fetching]("get")
	// DiskUse measures what hecate keeps on the named nodes, or on all.
	DiskUse = wire.Method[[]string, []Disk]("disk-use")
	Clean   = wire.Method[CleanRequest, []Cleaned]("clean")
)

// GetRequest asks for the files that match patterns, or for all, to be put in Dir.
type GetRequest struct {
	Job      job.ID   `cbor:"Job"`
	Patterns []string `cbor:"Patterns"`
	Dir      string   `cbor:"Dir"`
	// Attempt is zero for the latest or, in an array, for all.
	Attempt int `cbor:"Attempt,omitempty"`
	// Finish asks only for the results that wait. They go into the submit directory, if that still exists.
	Finish bool `cbor:"Finish,omitempty"`
}

// Fetching is progress, a note, or the path of a file that has arrived.
type Fetching struct {
	Transfer *Transfer `cbor:"Transfer,omitempty"`
	Note     string    `cbor:"Note,omitempty"`
	Path     string    `cbor:"Path,omitempty"`
	// Failed is set if the note is of a file that did not arrive.
	Failed bool `cbor:"Failed,omitempty"`
}

// CleanRequest frees disk space on nodes: on all, if none is named.
type CleanRequest struct {
	Nodes []string `cbor:"Nodes"`
	agentapi.CleanRequest
	// Agreed lists more jobs whose files go, fetched or not. Its user has seen them listed.
	Agreed []job.Identity `cbor:"Agreed,omitempty"`
	// Job, unless it is zero, has only that job's files and logs deleted. Force includes its results that wait.
	Job   job.ID `cbor:"Job,omitempty"`
	Force bool   `cbor:"Force,omitempty"`
}

// Cleaned is what was freed on a node, in bytes, or why nothing was.
type Cleaned struct {
	Node  string `cbor:"Node"`
	Error string `cbor:"Error"`
	Freed int64  `cbor:"Freed"`
	// Spared counts the jobs whose results were left because they are still owed.
	Spared int `cbor:"Spared,omitempty"`
}

// Outcome says how much was freed, or why nothing was.
func (c Cleaned) Outcome() string {
	words := "freed " + units.Bytes(c.Freed)
	if c.Spared > 0 {
		words += "; kept the results that are still owed to " + text.Count(c.Spared, "job")
	}
	return cmp.Or(c.Error, words)
}

// Disk is what hecate keeps on one node, largest first, or why that is not known.
type Disk struct {
	Node  string `cbor:"Node"`
	Error string `cbor:"Error"`
	// Free is the room that is left beside hecate's state, in bytes, or nil.
	Free  *int64     `cbor:"Free"`
	Items []DiskItem `cbor:"Items"`
}

// DiskItem is one of those things.
type DiskItem struct {
	agentapi.DiskItem
	// Own is set if its job is this coordinator's. Name is then the job's, if that is still known.
	Own bool `cbor:"Own"`
}

// Files is what one attempt left on one node.
type Files struct {
	Attempt int    `cbor:"Attempt"`
	Node    string `cbor:"Node"`
	// Waiting is set if results there could not be delivered, and Cleaned once the files have been deleted.
	Waiting bool `cbor:"Waiting"`
	Cleaned bool `cbor:"Cleaned"`
	job.Inventory
}
