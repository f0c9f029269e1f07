package agentapi

import (
	"hecate/internal/content"
	"hecate/internal/job"
	"hecate/internal/wire"
	"hecate/internal/workdir"
)

// The calls that move files.
const (
	// Supply gives an attempt its content. The first Piece has only the key. The
	// agent then asks for what it lacks, and gets the rest of each in turn, until it ends the call.
	Supply = wire.Method[Piece, []Want]("supply")
	// Results lists what an owner has written, in batches.
	Results = wire.Method[ResultsRequest, []workdir.File]("results")
	// Fetch sends one of those files.
	Fetch = wire.Method[FetchRequest, []byte]("fetch")
	// Fetched lets the agent clean files up.
	Fetched = wire.Method[Receipt, wire.None]("fetched")
	// Clean frees disk space, and returns how many bytes.
	Clean = wire.Method[CleanRequest, int64]("clean")
	// Discard deletes the files of some jobs, and returns the bytes that this freed.
	Discard = wire.Method[DiscardRequest, int64]("discard")
	// Areas lists the owners that have files.
	Areas = wire.Method[wire.None, []Area]("areas")
	// DiskUse measures what hecate keeps on the node.
	DiskUse = wire.Method[wire.None, Disk]("disk-use")
	// MayPurge fails if deleting hecate from the machine would lose something.
	MayPurge = wire.Method[PurgeRequest, wire.None]("may-purge")
)

// PurgeRequest names the coordinator that asks. With Force, what merely lies there does not count.
type PurgeRequest struct {
	Store string
	Force bool
}

// Want asks for content from an offset on.
type Want struct {
	content.Blob
	Offset int64 `cbor:",omitempty"`
}

// Piece is the next bytes of what was wanted. One may hold several small files.
type Piece struct {
	Key  job.Key `cbor:",omitzero"`
	Data []byte  `cbor:",omitempty"`
	// Error says why the rest cannot be sent.
	Error string `cbor:",omitempty"`
}

// ResultsRequest is as for workdir.Manager.List.
type ResultsRequest struct {
	Owner    string
	Patterns []string
}

// FetchRequest asks for a listed file from an offset on.
type FetchRequest struct {
	Owner  string
	File   workdir.File
	Offset int64
}

// Receipt is as for workdir.Manager.Fetched.
type Receipt struct {
	Owner string
	Files []workdir.File
	Last  bool
	// SettlesItself is set by coordinators that use Order.Settled. For those of version 1.0, Last settles the owner.
	SettlesItself bool `cbor:",omitempty"`
}

// CleanRequest says what goes besides caches, idle workspaces and fetched results.
type CleanRequest struct{ Logs, Unfetched bool }

// DiscardRequest names jobs. With Logs their logs go too, and with Force so do results that are still owed.
type DiscardRequest struct {
	Jobs        []job.Identity
	Logs, Force bool
}

// Area is one owner's. Owed is set until its coordinator has said that it has all the results that it asked for.
type Area struct {
	Owner string
	Owed  bool `cbor:",omitempty"`
}

// Disk is what hecate keeps on a node. Free is the room that is left there, in bytes, or nil.
type Disk struct {
	Free  *int64
	Items []DiskItem
}

// ItemKind says what takes some disk space.
type ItemKind string

// The kinds. Only the machine that jobs are submitted on has Snapshots.
const (
	JobItem       ItemKind = "job"
	WorkspaceItem ItemKind = "workspace"
	CacheItem     ItemKind = "cache"
	SnapshotsItem ItemKind = "snapshots"
)

// FileState says whether a job's files on a node are needed.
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

// DiskItem is the space that one job, one workspace or the cache takes, in bytes.
type DiskItem struct {
	Kind ItemKind
	// Job is, for a workspace, the last one that had it.
	Job job.Identity `cbor:",omitzero"`
	// Name is a workspace's.
	Name        string    `cbor:",omitempty"`
	Files, Logs int64     `cbor:",omitempty"`
	State       FileState `cbor:",omitempty"`
}

// Bytes returns all that the item takes.
func (i DiskItem) Bytes() int64 { return i.Files + i.Logs }
