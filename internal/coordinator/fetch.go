package coordinator

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"
	"sync"

	"hecate/internal/coordinator/state"
	"hecate/internal/files/blob"
	"hecate/internal/files/workspace"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
)

// fetch is one copy of a job's files from one place on one node. transfers.fetch runs it, outside the loop.
type fetch struct {
	state.Collection
	session *wire.Session
	// patterns selects the files, relative to the tree's root. If all is set, every file is selected.
	patterns []string
	all      bool
	// dir is where the files go. It corresponds to the tree's root if dirIsRoot is set, and otherwise to the directory
	// in which the job started.
	dir       string
	dirIsRoot bool
	// shownFrom is the directory that paths in messages are relative to. If it is empty, that is where the job started.
	shownFrom string
	// onEvent is given progress, notes, and the path of each file that arrives. Calls do not overlap.
	onEvent func(clientapi.Fetching)

	// refusedGitDirs holds each .git directory whose refusal has been reported.
	refusedGitDirs sync.Map

	// mu serialises onEvent, and guards the remaining fields while files are being delivered.
	mu      sync.Mutex
	listing *listing
	fetched []workspace.File
	// firstFailure describes the first result that could not be delivered.
	firstFailure string
}

// fetchFor works out which files a `hecate get` wants from a place, and where they go.
func fetchFor(r clientapi.GetRequest, place state.Collection) *fetch {
	files := place.Request.Files
	f := &fetch{Collection: place, dir: r.Dir}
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
		if root == files.Root || moved && blob.Inode(root) == files.RootInode {
			f.dir, f.dirIsRoot = root, true
			break
		}
	}
	return f
}

func (f *fetch) wants(file workspace.File) bool {
	return f.all || workspace.Matches(f.patterns, file.Path)
}

// acknowledge tells the node which files have arrived, even if none has. If that fails, the node keeps them longer.
func (f *fetch) acknowledge(ctx context.Context) {
	const filesPerReceipt = 10000
	for _, files := range pages(f.fetched, filesPerReceipt) {
		receipt := agentapi.Receipt{Owner: f.Place.Owner, Files: files, Last: f.Place.Pending, SettlesItself: true}
		_, _ = agentapi.Fetched.Ask(ctx, f.session, receipt)
	}
}

// pages divides items into slices of at most size. It returns one empty page if there are no items.
func pages[T any](items []T, size int) (all [][]T) {
	for len(items) > size {
		all = append(all, items[:size])
		items = items[size:]
	}
	return append(all, items)
}

// outcome says what remains in the place, and why, if that includes results.
func (f *fetch) outcome() state.Collected {
	outcome := state.Collected{Inventory: f.listing.Inventory}
	missing := f.listing.unfetched
	if missing == 0 || f.Superseded {
		return outcome
	}
	outcome.Trouble = cmp.Or(f.firstFailure, "they have not been fetched")
	if missing > 1 {
		outcome.Trouble += ", and " + text.Count(missing-1, "other file") + " failed too"
	}
	return outcome
}

func (f *fetch) emit(event clientapi.Fetching) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.onEvent(event)
}

// displayPath converts a path relative to dir into the path that the user would type.
func (f *fetch) displayPath(name string) string {
	switch {
	case f.shownFrom != "":
		relative, _ := filepath.Rel(f.shownFrom, filepath.Join(f.dir, name)) // both are absolute
		return relative
	case f.dirIsRoot:
		return f.Request.Files.FromStart(name)
	}
	return name
}
