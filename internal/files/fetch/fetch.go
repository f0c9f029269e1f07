// Package fetch copies the files that a job wrote in one place into a local directory. The coordinator uses it to
// collect results from a node, and a client on another machine uses it to get them from the coordinator.
package fetch

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/files/sparse"
	"hecate/internal/files/workspace"
	"hecate/internal/host/statedir"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
)

// MaxNoteLength bounds a message about a job's files.
const MaxNoteLength = 1000

// Source is where a place's files come from.
type Source interface {
	// List passes on the place's files in batches. See agentapi.ResultsRequest for patterns.
	List(ctx context.Context, patterns []string, handle func([]workspace.File) error) error
	// Read passes on the content of a listed file, starting at offset.
	Read(ctx context.Context, file workspace.File, offset int64, to sparse.Sink) error
	// Acknowledge says that files have arrived. If it fails, the source keeps them longer.
	Acknowledge(ctx context.Context, files []workspace.File)
}

// Fetch is one copy of a job's files from one place. Set its exported fields, and then call Run once.
type Fetch struct {
	clientapi.Collection
	Source Source
	// Home holds the ledger of the directory that the files go into.
	Home statedir.Dir
	// StartedWith lists the files that the job started with, or at least those that match its --out.
	StartedWith func(context.Context) ([]blob.Entry, error)
	// OnEvent is given progress, notes, and the path of each file that arrives. Calls do not overlap.
	OnEvent func(clientapi.Fetching)

	// patterns selects the files, relative to the tree's root. If all is set, every file is selected.
	patterns []string
	all      bool
	// dir is where the files go. It corresponds to the tree's root if dirIsRoot is set, and otherwise to the directory
	// in which the job started.
	dir       string
	dirIsRoot bool
	// prepare, unless it is nil, creates dir. It is called only if there is a file to deliver.
	prepare func() error
	// shownFrom is the directory that paths in messages are relative to. If it is empty, that is where the job started.
	shownFrom string
	// refusedGitDirs holds each .git directory whose refusal has been reported.
	refusedGitDirs sync.Map

	// mu serialises OnEvent, and guards the remaining fields while files are being delivered.
	mu      sync.Mutex
	listing *Listing
	fetched []workspace.File
	notes   []string
	// firstFailure describes the first result that could not be delivered.
	firstFailure string
}

// Results returns the fetch that puts the results which a job asked for below root. Of a place whose results come only
// on request, it just counts the files.
func Results(place clientapi.Collection, root string) *Fetch {
	f := &Fetch{Collection: place, dir: root, dirIsRoot: true}
	if place.Part == clientapi.Held || !place.Superseded && !place.Place.Withheld {
		f.patterns = place.Request.Out()
	}
	return f
}

// Requested returns the fetch of the files that a `hecate get` wants from a place.
func Requested(r clientapi.GetRequest, place clientapi.Collection) *Fetch {
	files := place.Request.Files
	f := &Fetch{Collection: place, dir: r.Dir}
	if r.Finish {
		f.patterns = place.Request.Out()
		if blob.Inode(files.Root) != 0 { // the directory that the job came from still exists
			f.dir = files.Root
		}
	} else {
		f.patterns = files.Rooted(r.Patterns)
		f.all = len(r.Patterns) == 0
		f.shownFrom = r.Dir
	}
	// In the job's own start directory or root, even a moved one, each file goes to its original place in the tree.
	moved := files.RootInode != 0 && blob.Inode(files.Root) != files.RootInode
	for _, root := range []string{strings.TrimSuffix(f.dir, "/"+files.Start), f.dir} {
		if root != "" && root == files.Root || moved && blob.Inode(root) == files.RootInode {
			f.dir, f.dirIsRoot = root, true
			break
		}
	}
	return f
}

// Unrooted returns a place whose job counts as submitted from no directory on this machine.
func Unrooted(place clientapi.Collection) clientapi.Collection {
	request := *place.Request
	request.Files.Root, request.Files.RootInode = "", 0
	place.Request = &request
	return place
}

// Run lists the place and delivers the wanted files. Even with an error, the outcome holds what has been learnt.
func (f *Fetch) Run(ctx context.Context) (outcome clientapi.Collected, err error) {
	if f.Part == clientapi.OfCheckpoint {
		taken := f.Checkpoint.Taken.Local().Format(time.DateTime)
		f.emit(clientapi.Fetching{Note: "the files on " + f.Place.Node + " cannot be had; using its checkpoint of " + taken})
	}
	f.listing, err = List(ctx, f.Source, f.Collection, f.patterns, f.wants)
	if err == nil && len(f.listing.Wanted) > 0 {
		err = f.deliverAll(ctx)
	}
	const filesPerReceipt = 10000
	for _, files := range wire.Pages(f.fetched, filesPerReceipt) {
		f.Source.Acknowledge(ctx, files)
	}
	return f.outcome(err), err
}

func (f *Fetch) wants(file workspace.File) bool {
	if f.Part == clientapi.NotHeld && file.Fetched && IsResult(f.Request.Out(), file) {
		return false
	}
	return f.all || workspace.Matches(f.patterns, file.Path)
}

// Unmatched lists the patterns of --out that no file matched. It is valid after Run.
func (f *Fetch) Unmatched() []string { return f.listing.unmatched }

// outcome says what remains in the place, and why, if that includes results. err is what ended the fetch, or nil.
func (f *Fetch) outcome(err error) clientapi.Collected {
	outcome := clientapi.Collected{Inventory: f.listing.Inventory, Arrived: len(f.fetched), Notes: f.notes}
	switch missing := f.listing.unfetched; {
	case err != nil && len(f.patterns) > 0:
		outcome.Trouble = text.Clip(err.Error(), MaxNoteLength)
	case missing == 0 || f.Superseded && f.Part != clientapi.Held:
	case missing == 1:
		outcome.Trouble = cmp.Or(f.firstFailure, "they have not been fetched")
	default:
		outcome.Trouble = cmp.Or(f.firstFailure, "they have not been fetched") +
			", and " + text.Count(missing-1, "other file") + " failed too"
	}
	// Held results may go elsewhere only if they cannot go to the job's own directory.
	homeless := f.Place.Hold.Error != "" || blob.Inode(f.Request.Files.Root) == 0
	onRequest := f.shownFrom != ""
	outcome.Copy = onRequest && (outcome.Trouble != "" || err != nil || !f.dirIsRoot && !homeless)
	return outcome
}

func (f *Fetch) emit(event clientapi.Fetching) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if event.Note != "" && !event.Failed { // a failure becomes the outcome's Trouble, which a later fetch can clear
		f.notes = append(f.notes, text.Clip(event.Note, MaxNoteLength))
	}
	f.OnEvent(event)
}

// displayPath converts a path relative to dir into the path that the user would type.
func (f *Fetch) displayPath(name string) string {
	switch {
	case f.shownFrom != "":
		relative, _ := filepath.Rel(f.shownFrom, filepath.Join(f.dir, name)) // both are absolute
		return relative
	case f.dirIsRoot:
		return f.Request.Files.FromStart(name)
	}
	return name
}
