package fetch

import (
	"context"
	"errors"
	"os"
	"path"

	"hecate/internal/files/blob"
	"hecate/internal/files/checkpoint"
	"hecate/internal/files/sparse"
	"hecate/internal/files/workspace"
)

// Checkpoint is the Source of the coordinator's copy of a checkpoint. Make one with CheckpointOf.
type Checkpoint struct {
	store checkpoint.Store
	// entries is by path in the job's tree.
	entries map[string]blob.Entry
}

// CheckpointOf returns the source of a copy. dir is the checkpoint's place in the job's tree.
func CheckpointOf(store checkpoint.Store, tree blob.Blob, dir string) (Checkpoint, error) {
	entries, err := store.Manifest(tree)
	c := Checkpoint{store: store, entries: map[string]blob.Entry{}}
	for _, entry := range entries {
		if !entry.Mode.IsDir() {
			c.entries[path.Join(dir, entry.Path)] = entry
		}
	}
	return c, err
}

func stampOf(entry blob.Entry) blob.Stamp {
	return blob.Stamp{Size: entry.Size, Modified: entry.Modified, Mode: entry.Mode}
}

// List implements Source.
func (c Checkpoint) List(_ context.Context, _ []string, handle func([]workspace.File) error) error {
	var files []workspace.File
	for name, entry := range c.entries {
		files = append(files, workspace.File{Path: name, Stamp: stampOf(entry), Link: entry.Link})
	}
	return inBatches(files, handle)
}

// Read implements Source.
func (c Checkpoint) Read(_ context.Context, file workspace.File, offset int64, to sparse.Sink) error {
	entry := c.entries[file.Path]
	opened, err := os.Open(c.store.Path(entry.Hash))
	if err == nil {
		defer opened.Close()
	}
	if err != nil || stampOf(entry) != file.Stamp {
		return errors.New("a newer checkpoint arrived while it was fetched")
	}
	return sparse.Read(opened, offset, entry.Size, to)
}

// Acknowledge implements Source. A copy is kept until the next one is whole.
func (Checkpoint) Acknowledge(context.Context, []workspace.File) {}
