package snapshot

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"hecate/internal/files/blob"
)

// Capture adds the content of a tree to the batch, and returns the tree's manifest.
func (o Outbox) Capture(ctx context.Context, batch *blob.Batch, t *Tree) (blob.Blob, error) {
	indexPath := o.indexPath(t.Root)
	loaded := make(chan index, 1)
	go func() { loaded <- readIndex(indexPath) }() // in parallel with the next step
	slices.Sort(t.added)
	t.added = slices.Compact(t.added)
	listed := make([]File, len(t.added))
	for i, path := range t.added {
		listed[i] = t.Files[path]
	}
	previous := <-loaded
	// A manifest is committed after its content and protects it from sweeps. Without the manifest, the content that
	// the index names may be missing.
	if !o.Has(previous.tree.Hash) {
		previous = index{}
	}

	next := indexWriter{data: make(blob.PackWriter, 0, 128*len(listed))}
	entries := make([]blob.Entry, 0, len(listed))
	begun := time.Now()
	for i, file := range listed {
		if err := ctx.Err(); err != nil {
			return blob.Blob{}, err
		}
		if !file.Found() { // it has been dropped from the tree
			continue
		}
		entry, err := captureEntry(batch, t.added[i], file, previous.find(file.Source))
		if sourceVanished(err, file) {
			continue
		}
		if err != nil {
			return blob.Blob{}, err
		}
		entries = append(entries, entry)
		if entry.Mode.IsRegular() && safeToIndex(file, begun) {
			next.add(file, entry.Hash)
		}
	}

	manifest, err := batch.AddManifest(entries)
	if err == nil {
		next.save(indexPath, manifest)
	}
	return manifest, err
}

// captureEntry returns the manifest entry of a file, and adds the file's content to the batch unless the index shows
// that it is unchanged.
func captureEntry(batch *blob.Batch, path string, file File, indexed indexEntry) (entry blob.Entry, err error) {
	entry = blob.Entry{Path: path, Mode: file.Mode & (fs.ModeType | fs.ModePerm)}
	// Times in .git are left out: git rewrites its own files, and nothing is built from them.
	if entry.Mode.IsRegular() && !strings.HasPrefix(path, ".git/") {
		entry.Modified = file.Modified
	}
	switch {
	case entry.Mode.IsDir():
	case !entry.Mode.IsRegular():
		entry.Link, err = os.Readlink(file.Source)
	case file.Stat == indexed.Stat:
		entry.Blob = blob.Blob{Hash: indexed.hash, Size: file.Size}
	default:
		entry.Blob, err = batch.AddFile(file.Source)
	}
	return entry, err
}

// sourceVanished reports whether err means that the file was deleted or changed its type after it was listed. It
// checks the error's path, because the same error from a write to the outbox must fail the capture.
func sourceVanished(err error, file File) bool {
	pathErr, ok := errors.AsType[*fs.PathError](err)
	return ok && pathErr.Path == file.Source && (vanished(err) || errors.Is(err, syscall.EINVAL))
}
