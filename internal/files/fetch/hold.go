package fetch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hecate/internal/files/blob"
	"hecate/internal/files/snapshot"
	"hecate/internal/files/sparse"
	"hecate/internal/files/workspace"
	"hecate/internal/host/statedir"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
)

// HoldDir is the directory, in the coordinator's state directory, that has a Hold for each place.
const HoldDir = "held"

// Hold is a directory in which the coordinator keeps a place's results for a client on another machine. Results are
// delivered into it as into a user's directory, and it is then their Source.
type Hold struct{ Dir string }

// HoldOf returns the hold of a place, which may not exist.
func HoldOf(home statedir.Dir, id job.ID, place job.Place) Hold {
	return Hold{home.Path(HoldDir, id.String()+"-"+statedir.Digest(place.NodeID+place.Owner))}
}

func (h Hold) root() string { return filepath.Join(h.Dir, "files") }

// Fill returns the fetch that puts a place's results into the hold.
func (h Hold) Fill(place clientapi.Collection) *Fetch {
	place.Into = "" // the client does that
	f := Results(place, h.root())
	f.Home = statedir.Dir{Machine: h.Dir} // so that the ledger is deleted with the files
	f.prepare = h.create
	f.StartedWith = func(context.Context) ([]blob.Entry, error) { return nil, nil }
	return f
}

func (h Hold) create() error {
	if err := os.MkdirAll(h.root(), 0o700); err != nil {
		return err
	}
	return errors.Join(statedir.Sync(h.Dir), statedir.Sync(filepath.Dir(h.Dir)))
}

// List implements Source.
func (h Hold) List(_ context.Context, _ []string, handle func([]workspace.File) error) error {
	var files []workspace.File
	err := filepath.WalkDir(h.root(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(entry.Name(), snapshot.PartialPrefix) {
			return err
		}
		file := workspace.File{Path: strings.TrimPrefix(path, h.root()+"/"), Stamp: blob.Lstat(path).Stamp}
		if entry.Type() == fs.ModeSymlink {
			file.Link, err = os.Readlink(path)
		}
		files = append(files, file)
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot read the held results: %w", err)
	}
	return inBatches(files, handle)
}

func inBatches(files []workspace.File, handle func([]workspace.File) error) error {
	const filesPerBatch = 2000
	for batch := range slices.Chunk(files, filesPerBatch) {
		if err := handle(batch); err != nil {
			return err
		}
	}
	return nil
}

// Read implements Source.
func (h Hold) Read(_ context.Context, file workspace.File, offset int64, to sparse.Sink) error {
	opened, err := os.OpenInRoot(h.root(), file.Path)
	if err != nil {
		return err
	}
	defer opened.Close()
	if info, err := opened.Stat(); err != nil || blob.StampOf(info) != file.Stamp {
		return errors.New("it was rewritten while it was fetched")
	}
	return sparse.Read(opened, offset, file.Stamp.Size, to)
}

// Acknowledge implements Source. A hold is kept or deleted as a whole.
func (Hold) Acknowledge(context.Context, []workspace.File) {}
