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
	// DiskUse measures what hecate stores on the named nodes, or on all nodes if none is named.
	DiskUse = wire.Method[[]string, []Disk]("disk-use")
	// Clean frees disk space on nodes.
	Clean = wire.Method[CleanRequest, []Cleaned]("clean")
)

// GetRequest asks for a job's files to be copied into Dir.
type GetRequest struct {
	Job job.ID `cbor:"Job"`
	// Task, unless it is nil, selects one of the tasks that have their own directories.
	Task *job.Task `cbor:"Task,omitempty"`
	// Patterns selects the files. If it is empty, all files are copied.
	Patterns []string `cbor:"Patterns"`
	Dir      string   `cbor:"Dir"`
	// Attempt selects an attempt. Zero means the latest or, for an array, all attempts.
	Attempt int `cbor:"Attempt,omitempty"`
	// Finish asks only for results that could not be delivered earlier. They go into the submit directory, if it still
	// exists.
	Finish bool `cbor:"Finish,omitempty"`
	// HeldOnly asks only for unclaimed results that the coordinator holds, of any attempt.
	HeldOnly bool `cbor:"HeldOnly,omitempty"`
}

// Fetching is one message of a Get call. It holds progress, a note, or the path of a file that has arrived.
type Fetching struct {
	Transfer *Transfer `cbor:"Transfer,omitempty"`
	Note     string    `cbor:"Note,omitempty"`
	Path     string    `cbor:"Path,omitempty"`
	// Failed is set if Note is about a file that did not arrive.
	Failed bool `cbor:"Failed,omitempty"`
}

// CleanRequest asks for disk space to be freed.
type CleanRequest struct {
	// Nodes names the nodes to clean. If it is empty, all nodes are cleaned.
	Nodes []string `cbor:"Nodes"`
	agentapi.CleanRequest
	// Agreed lists further jobs whose files the user has agreed to delete, whether or not they were fetched.
	Agreed []job.Identity `cbor:"Agreed,omitempty"`
	// Job, if not zero, limits the deletion to that job's files and logs.
	Job job.ID `cbor:"Job,omitempty"`
	// Force, with Job, also deletes results that have not been delivered.
	Force bool `cbor:"Force,omitempty"`
}

// Cleaned is the result of cleaning one node.
type Cleaned struct {
	Node string `cbor:"Node"`
	// Error says why the node could not be cleaned, or is empty.
	Error string `cbor:"Error"`
	// Freed is in bytes.
	Freed int64 `cbor:"Freed"`
	// Spared counts the jobs whose results were kept because they have not been delivered yet.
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

// Disk lists what hecate stores on one node.
type Disk struct {
	Node string `cbor:"Node"`
	// Error says why the node could not be asked, or is empty.
	Error string `cbor:"Error"`
	// Free is the free space on the disk that holds hecate's state, in bytes, or nil if unknown.
	Free *int64 `cbor:"Free"`
	// Items are sorted by size, largest first.
	Items []DiskItem `cbor:"Items"`
}

// DiskItem is one item of a Disk.
type DiskItem struct {
	agentapi.DiskItem
	// Own is set if the item's job belongs to this coordinator. Name is then the job's name, if it is still known.
	Own bool `cbor:"Own"`
}

// Files summarises the files that one attempt left on one node.
type Files struct {
	Attempt int    `cbor:"Attempt"`
	Node    string `cbor:"Node"`
	// Task is set if the files are in one task's own directory.
	Task *job.Task `cbor:"Task,omitempty"`
	// Waiting is set if some of the results could not be delivered.
	Waiting bool `cbor:"Waiting"`
	// Cleaned is set once the files have been deleted.
	Cleaned bool `cbor:"Cleaned"`
	job.Inventory
}
