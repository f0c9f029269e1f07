package clientapi

import (
	"path"
	"strings"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/files/checkpoint"
	"hecate/internal/files/sparse"
	"hecate/internal/files/workspace"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
)

// The calls of a client that does not share the coordinator's disk. It sends a job's content itself, and it writes the
// job's results itself, in place of Get.
const (
	// Upload sends content, in the way of agentapi.Supply. Call it when Submit fails with wire.Lacking.
	Upload = wire.Method[agentapi.Piece, []agentapi.Want]("upload")
	// Witness lists the connected nodes that can see a file, which the client has just created under a random name.
	Witness = wire.Method[string, Witnesses]("witness")

	// Unclaimed lists the jobs whose results the coordinator holds for the client with this id, oldest first. It leaves
	// out those that the client has already failed to deliver.
	Unclaimed = wire.Method[string, []job.ID]("unclaimed")
	// Places sends the places that a request takes files from.
	Places = wire.Method[GetRequest, Collection]("places")
	// ListFiles lists the files in a place, in batches.
	ListFiles = wire.Method[FileRequest, []workspace.File]("list-files")
	// ReadFile sends the content of a listed file.
	ReadFile = wire.Method[FileRequest, sparse.Part]("read-file")
	// StartedWith lists, in batches, the files that a job started with and that match its --out.
	StartedWith = wire.Method[job.ID, []blob.Entry]("started-with")
	// Received records which files the client has written.
	Received = wire.Method[FileReceipt, wire.None]("received")

	// ReadTable returns the coordinator's table. Data is empty if the file does not exist.
	ReadTable = wire.Method[wire.None, TableFile]("read-table")
	// WriteTable replaces the coordinator's table, unless the file has changed since it was read.
	WriteTable = wire.Method[TableEdit, wire.None]("write-table")
)

// Witnesses says who sees a client's file.
type Witnesses struct {
	// Coordinator is set if the coordinator's own machine sees it.
	Coordinator bool     `cbor:"Coordinator"`
	Nodes       []string `cbor:"Nodes"`
}

// TableEdit is a change of the whole table.
type TableEdit struct {
	Old []byte `cbor:"Old"`
	New []byte `cbor:"New"`
}

// Part selects some of the files of a place.
type Part string

// The parts.
const (
	// OnNode is every file that the node has.
	OnNode Part = ""
	// Held is the results that the coordinator holds for a client.
	Held Part = "held"
	// NotHeld is the node's files without those of Held.
	NotHeld Part = "not-held"
	// OfCheckpoint is the coordinator's copy of the attempt's checkpoint.
	OfCheckpoint Part = "checkpoint"
)

// Collection is a place of a job, with all that is needed to fetch its files.
type Collection struct {
	Job       job.ID           `cbor:"Job"`
	Stamp     job.Stamp        `cbor:"Stamp"`
	Submitted time.Time        `cbor:"Submitted"`
	Request   *jobspec.Request `cbor:"Request"`
	Place     job.Place        `cbor:"Place"`
	Part      Part             `cbor:"Part,omitempty"`
	// Checkpoint is the copy that the part OfCheckpoint comes from.
	Checkpoint checkpoint.Copy `cbor:"Checkpoint,omitzero"`
	// Into is the directory of a task's own results, relative to where the job starts, or is empty.
	Into string `cbor:"Into,omitempty"`
	// Superseded is set if the job has a later attempt. These results are then fetched only by `hecate get`.
	Superseded bool `cbor:"Superseded,omitempty"`
	// Doubtful is set if the node restarted before the files were on its disk. If the job succeeded, a damaged file
	// would pass for a good one, so Place.Withheld is set too, and they are fetched only by `hecate get`.
	Doubtful bool `cbor:"Doubtful,omitempty"`
}

// Ref returns the name by which a client refers to the collection.
func (c Collection) Ref() PlaceRef {
	return PlaceRef{Job: c.Job, NodeID: c.Place.NodeID, Owner: c.Place.Owner, Part: c.Part, Round: c.Place.Hold.Round}
}

// Destination returns where a file of the place belongs. Both paths are relative to the root of the job's tree.
func (c Collection) Destination(file string) string {
	if c.Into == "" {
		return file
	}
	start := c.Request.Files.Start
	return path.Join(start, c.Into, strings.TrimPrefix(file, start+"/"))
}

// PlaceRef names a Collection.
type PlaceRef struct {
	Job    job.ID `cbor:"Job"`
	NodeID string `cbor:"NodeID"`
	Owner  string `cbor:"Owner"`
	Part   Part   `cbor:"Part,omitempty"`
	// Round is the job.Hold.Round that the client saw.
	Round int `cbor:"Round,omitempty"`
}

// Collected is the outcome of fetching from a place.
type Collected struct {
	job.Inventory
	// Arrived counts the files that were delivered.
	Arrived int `cbor:"Arrived,omitempty"`
	// Trouble says why some results are still not here, or is empty.
	Trouble string   `cbor:"Trouble,omitempty"`
	Notes   []string `cbor:"Notes,omitempty"`
	// Copy is set if the files did not go where the job's results belong, so that held results still wait.
	Copy bool `cbor:"Copy,omitempty"`
}

// FileRequest asks for the list of a place's files, or for the content of one of them.
type FileRequest struct {
	Place PlaceRef `cbor:"Place"`
	// Patterns is for ListFiles: see agentapi.ResultsRequest.
	Patterns []string `cbor:"Patterns,omitempty"`
	// File, Offset and Holes are for ReadFile: see agentapi.FetchRequest.
	File   workspace.File `cbor:"File,omitzero"`
	Offset int64          `cbor:"Offset,omitempty"`
	Holes  bool           `cbor:"Holes,omitempty"`
}

// FileReceipt reports on a client's fetch. It has either some files that have arrived, or the outcome of the whole.
type FileReceipt struct {
	Place PlaceRef `cbor:"Place"`
	// Client is the id of the client.
	Client  string           `cbor:"Client"`
	Files   []workspace.File `cbor:"Files,omitempty"`
	Outcome *Collected       `cbor:"Outcome,omitempty"`
}
