package agentapi

import (
	"slices"

	"hecate/internal/files/blob"
	"hecate/internal/files/dataset"
	"hecate/internal/files/sparse"
	"hecate/internal/files/workspace"
	"hecate/internal/job"
	"hecate/internal/protocol/wire"
)

// The calls that move files.
const (
	// Supply sends an attempt the content that the agent lacks. The first Piece has only the key. The agent replies with
	// a list of Wants, receives their bytes in order, and repeats this until it ends the call.
	Supply = wire.Method[Piece, []Want]("supply")
	// CopyCheckpoint is Supply in the other direction. The first Pull names a copy that a Status has announced. Each
	// later one has Wants, whose bytes the agent sends in order.
	CopyCheckpoint = wire.Method[Pull, Piece]("copy-checkpoint")
	// Results lists the files that an owner has written, in batches.
	Results = wire.Method[ResultsRequest, []workspace.File]("results")
	// Fetch sends the content of a file that Results has listed.
	Fetch = wire.Method[FetchRequest, sparse.Part]("fetch")
	// Fetched tells the agent that files have been copied off the node, so that it may delete them.
	Fetched = wire.Method[Receipt, wire.None]("fetched")
	// Clean frees disk space, and returns the number of bytes freed.
	Clean = wire.Method[CleanRequest, int64]("clean")
	// Discard deletes the files of some jobs, and returns the number of bytes freed.
	Discard = wire.Method[DiscardRequest, int64]("discard")
	// Areas lists the owners that have files on the node.
	Areas = wire.Method[wire.None, []Area]("areas")
	// DiskUse measures what hecate keeps on the node.
	DiskUse = wire.Method[wire.None, Disk]("disk-use")
	// MayPurge returns an error if deleting hecate from the machine would lose jobs or data.
	MayPurge = wire.Method[PurgeRequest, wire.None]("may-purge")
)

// PurgeRequest asks whether hecate may be deleted from a machine.
type PurgeRequest struct {
	// Store identifies the coordinator that asks.
	Store string `cbor:"Store"`
	// Force accepts the loss of stored results and of the machine's own queue. Another coordinator's connection or
	// running jobs still prevent the purge.
	Force bool `cbor:"Force"`
}

// Want asks for a blob's content, starting at Offset.
type Want struct {
	blob.Blob
	Offset int64 `cbor:"Offset,omitempty"`
	// Holes is set by a receiver that understands Piece.Hole.
	Holes bool `cbor:"Holes,omitempty"`
}

// Pull is a message of the caller of CopyCheckpoint.
type Pull struct {
	Key   job.Key   `cbor:"Key,omitzero"`
	Tree  blob.Blob `cbor:"Tree,omitzero"`
	Wants []Want    `cbor:"Wants,omitempty"`
}

// Piece carries the next bytes of the wanted blobs. One piece may span several small blobs.
type Piece struct {
	// Key names the attempt. Only the first piece has it.
	Key job.Key `cbor:"Key,omitzero"`
	// Upload takes the place of Key when a client sends the pieces to its queue.
	Upload *Upload   `cbor:"Upload,omitempty"`
	Data   wire.Bulk `cbor:"Data,omitempty"`
	// Hole, in place of Data, is a number of zero bytes that take no space. It lies within one blob.
	Hole int64 `cbor:"Hole,omitempty"`
	// Error says why the remaining bytes cannot be sent.
	Error string `cbor:"Error,omitempty"`
}

// Upload names the content that a client sends to its queue.
type Upload struct {
	Bundle blob.Bundle `cbor:"Bundle"`
	// Project is the jobspec.Files.Project of the job that needs the content.
	Project string `cbor:"Project"`
	// Data follows the bundle, in order.
	Data []dataset.Set `cbor:"Data,omitempty"`
}

// ResultsRequest asks for the files and symlinks that an owner has written.
type ResultsRequest struct {
	Owner string `cbor:"Owner"`
	// Patterns selects files inside the directories that a workspace keeps between jobs. Files elsewhere are always
	// listed.
	Patterns []string `cbor:"Patterns"`
}

// FetchRequest asks for the content of a listed file, starting at Offset.
type FetchRequest struct {
	Owner  string         `cbor:"Owner"`
	File   workspace.File `cbor:"File"`
	Offset int64          `cbor:"Offset"`
	// Holes is set by a caller that understands holes.
	Holes bool `cbor:"Holes,omitempty"`
}

// Receipt confirms that some of an owner's files are stored safely off the node.
type Receipt struct {
	Owner string           `cbor:"Owner"`
	Files []workspace.File `cbor:"Files"`
	// Last is set if the owner will run nothing more.
	Last bool `cbor:"Last"`
	// SettlesItself is set by coordinators that use Order.Settled. A version 1.0 coordinator does not, and for it Last
	// also settles the owner.
	SettlesItself bool `cbor:"SettlesItself,omitempty"`
}

// CleanRequest says what to delete in addition to caches, idle workspaces and fetched results.
type CleanRequest struct {
	// Logs deletes the logs of ended jobs.
	Logs bool `cbor:"Logs"`
	// Unfetched deletes results that have not been fetched, unless they are still owed to a job.
	Unfetched bool `cbor:"Unfetched"`
}

// DiscardRequest names the jobs whose files are to be deleted.
type DiscardRequest struct {
	Jobs []job.Identity `cbor:"Jobs"`
	// Logs deletes their logs too.
	Logs bool `cbor:"Logs"`
	// Force also deletes results that have not been delivered yet.
	Force bool `cbor:"Force"`
}

// Area is the place where an agent keeps one owner's files.
type Area struct {
	Owner string `cbor:"Owner"`
	// Owed is set until the owner's coordinator confirms that it has all the results that it asked for.
	Owed bool `cbor:"Owed,omitempty"`
}

// Disk lists what hecate stores on a node.
type Disk struct {
	// Free is the free space on that disk, in bytes, or nil if unknown.
	Free  *int64     `cbor:"Free"`
	Items []DiskItem `cbor:"Items"`
}

// Add counts bytes towards the one item of a kind that belongs to no job.
func (d *Disk) Add(kind ItemKind, bytes int64) {
	if i := slices.IndexFunc(d.Items, func(item DiskItem) bool { return item.Kind == kind }); i >= 0 {
		d.Items[i].Files += bytes
	} else if bytes > 0 {
		d.Items = append(d.Items, DiskItem{Kind: kind, Files: bytes})
	}
}

// ItemKind says what a DiskItem is.
type ItemKind string

// The kinds. Only the coordinator's machine has snapshots, and results that are held for a client.
const (
	JobItem         ItemKind = "job"
	WorkspaceItem   ItemKind = "workspace"
	CacheItem       ItemKind = "cache"
	SnapshotsItem   ItemKind = "snapshots"
	HeldItem        ItemKind = "held"
	DataItem        ItemKind = "datasets"
	BuildsItem      ItemKind = "environments"
	CheckpointsItem ItemKind = "checkpoints"
)

// FileState says whether a job's files on a node are still needed.
type FileState int

// The states, from the least needed to the most.
const (
	AllFetched FileState = iota
	Unfetched
	Owed
	InUse
)

func (s FileState) String() string {
	return map[FileState]string{AllFetched: "fetched", Unfetched: "unfetched", Owed: "owed", InUse: "running"}[s]
}

// DiskItem is the disk space used by one job, one workspace, the cache or the snapshots.
type DiskItem struct {
	Kind ItemKind `cbor:"Kind"`
	// Job identifies the job. For a workspace, it is the last job that used the workspace.
	Job job.Identity `cbor:"Job,omitzero"`
	// Name is set for a workspace.
	Name string `cbor:"Name,omitempty"`
	// Files is the size of the item's files, in bytes.
	Files int64 `cbor:"Files,omitempty"`
	// Logs is the size of the item's logs, in bytes.
	Logs  int64     `cbor:"Logs,omitempty"`
	State FileState `cbor:"State,omitempty"`
}

// Bytes returns the item's total size.
func (i DiskItem) Bytes() int64 { return i.Files + i.Logs }
