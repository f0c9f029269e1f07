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
}

// CleanRequest says what goes besides caches, idle workspaces and fetched results.
type CleanRequest struct{ Logs, Unfetched bool }
