package agentapi

import (
	"hecate/internal/files/blob"
	"hecate/internal/files/workspace"
	"hecate/internal/job"
	"hecate/internal/protocol/wire"
)

// The calls that move files.
const (
	// Supply gives an attempt its content. The first Piece has only the key. The
	// agent then asks for what it lacks, and gets the rest of each in turn, until it ends the call.
	Supply = wire.Method[Piece, []Want]("supply")
	// Results lists what an owner has written, in batches.
	Results = wire.Method[ResultsRequest, []workspace.File]("results")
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
	Store string `cbor:"Store"`
	Force bool   `cbor:"Force"`
}

// Want asks for content from an offset on.
type Want struct {
	blob.Blob
	Offset int64 `cbor:"Offset,omitempty"`
}

// Piece is the next bytes of what was wanted. One may hold several small files.
type Piece struct {
	Key  job.Key `cbor:"Key,omitzero"`
	Data []byte  `cbor:"Data,omitempty"`
	// Error says why the rest cannot be sent.
	Error string `cbor:"Error,omitempty"`
}

// ResultsRequest is as for workdir.Manager.List.
type ResultsRequest struct {
	Owner    string   `cbor:"Owner"`
	Patterns []string `cbor:"Patterns"`
}

// FetchRequest asks for a listed file from an offset on.
type FetchRequest struct {
	Owner  string         `cbor:"Owner"`
	File   workspace.File `cbor:"File"`
	Offset int64          `cbor:"Offset"`
}

// Receipt is as for workdir.Manager.Fetched.
type Receipt struct {
	Owner string           `cbor:"Owner"`
	Files []workspace.File `cbor:"Files"`
	Last  bool             `cbor:"Last"`
	// SettlesItself is set by coordinators that use Order.Settled. For those of version 1.0, Last settles the owner.
	SettlesItself bool `cbor:"SettlesItself,omitempty"`
}

// CleanRequest says what goes besides caches, idle workspaces and fetched results.
type CleanRequest struct {
	Logs      bool `cbor:"Logs"`
	Unfetched bool `cbor:"Unfetched"`
}

// DiscardRequest names jobs. With Logs their logs go too, and with Force so do results that are still owed.
type DiscardRequest struct {
	Jobs  []job.Identity `cbor:"Jobs"`
	Logs  bool           `cbor:"Logs"`
	Force bool           `cbor:"Force"`
}

// Area is one owner's. Owed is set until its coordinator has said that it has all the results that it asked for.
type Area struct {
	Owner string `cbor:"Owner"`
	Owed  bool   `cbor:"Owed,omitempty"`
}

// Disk is what hecate keeps on a node. Free is the room that is left there, in bytes, or nil.
type Disk struct {
	Free  *int64     `cbor:"Free"`
	Items []DiskItem `cbor:"Items"`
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
	Kind ItemKind `cbor:"Kind"`
	// Job is, for a workspace, the last one that had it.
	Job job.Identity `cbor:"Job,omitzero"`
	// Name is a workspace's.
	Name  string    `cbor:"Name,omitempty"`
	Files int64     `cbor:"Files,omitempty"`
	Logs  int64     `cbor:"Logs,omitempty"`
	State FileState `cbor:"State,omitempty"`
}

// Bytes returns all that the item takes.
func (i DiskItem) Bytes() int64 { return i.Files + i.Logs }
