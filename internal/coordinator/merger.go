package coordinator

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hecate/internal/coordinator/state"
	"hecate/internal/files/blob"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
)

// merge makes a new tree in the outbox for a job, with its parents' results overlaid, and reports it to the state.
func (t *transfers) merge(ctx context.Context, request state.Merge) {
	m := &merger{Merge: request, transfers: t, entries: map[string]blob.Entry{}}
	merged := jobspec.Merged{From: request.From}
	release, err := t.outbox.Write(func(batch *blob.Batch) (err error) {
		m.batch = batch
		merged.Tree, merged.Size, err = m.run(ctx)
		return err
	})
	if err == nil {
		defer release() // a sweep must not run until the state refers to the new tree
	} else if _, explained := errors.AsType[state.MergeError](err); !explained {
		err = fmt.Errorf("cannot yet get the results of the jobs that it comes after: %w", err)
	}
	_ = t.loop.do(ctx, func(s *state.State) error {
		s.Files.Merged(request, merged, m.notes, err)
		return nil
	})
}

// merger builds the tree of one merge. It runs outside the loop.
type merger struct {
	state.Merge
	transfers *transfers
	batch     *blob.Batch
	// entries is the tree so far, by path.
	entries map[string]blob.Entry
	// newest is the latest modification time in the tree. Each result is given a later one.
	newest int64
	notes  []string
}

// run returns the manifest of the merged tree, which is zero if the tree is empty, and the total size of its files.
func (m *merger) run(ctx context.Context) (tree blob.Blob, size int64, err error) {
	if err := m.loadOwnTree(); err != nil {
		return blob.Blob{}, 0, err
	}
	for _, source := range m.Sources {
		results, err := m.resultsOf(ctx, source)
		if explained, ok := errors.AsType[state.MergeError](err); ok && !source.Required {
			m.notes = append(m.notes, "it started without some files, as "+explained.Cause)
			continue
		}
		if err != nil {
			return blob.Blob{}, 0, err
		}
		if err := m.overlay(source.Collection, results); err != nil {
			return blob.Blob{}, 0, err
		}
	}
	if len(m.entries) == 0 {
		return blob.Blob{}, 0, nil
	}
	byPath := func(a, b blob.Entry) int { return strings.Compare(a.Path, b.Path) }
	entries := slices.SortedFunc(maps.Values(m.entries), byPath)
	tree, err = m.batch.AddManifest(entries)
	return tree, blob.TotalSize(entries), err
}

func (m *merger) loadOwnTree() error {
	own, err := m.transfers.outbox.Manifest(m.Files.Tree)
	if errors.Is(err, os.ErrNotExist) {
		return finalMergeError("its files are no longer kept where it was submitted; submit it again")
	}
	if err != nil {
		return err
	}
	for _, entry := range own {
		m.entries[entry.Path] = entry
		m.newest = max(m.newest, entry.Modified)
	}
	return nil
}

// finalMergeError returns an error that trying again cannot cure.
func finalMergeError(format string, args ...any) error {
	return state.MergeError{Cause: fmt.Sprintf(format, args...), Final: true}
}

// overlay puts a parent's results, which are sorted oldest first, into the tree. They keep the order of their times.
func (m *merger) overlay(parent clientapi.Collection, results []blob.Entry) error {
	for i, result := range results {
		if i == 0 || result.Modified != results[i-1].Modified {
			m.newest++
		}
		result.Path = m.pathOf(parent.Request.Files, parent.Destination(result.Path))
		result.Modified = m.newest
		for _, set := range m.Files.Data {
			if set.At != "" && strings.HasPrefix(result.Path+"/", set.At+"/") {
				return finalMergeError("job %s's result %s would be hidden by --data %s; submit it again without that flag",
					parent.Job, m.Files.FromStart(result.Path), set.Name)
			}
		}
		if filepath.IsLocal(result.Path) {
			m.put(result)
		}
	}
	return nil
}

// put adds a file and the directories above it to the tree, replacing whatever is in the way.
func (m *merger) put(file blob.Entry) {
	for dir := filepath.Dir(file.Path); dir != "."; dir = filepath.Dir(dir) {
		if !m.entries[dir].Mode.IsDir() {
			m.entries[dir] = blob.Entry{Path: dir, Mode: fs.ModeDir | 0o755}
		}
	}
	if m.entries[file.Path].Mode.IsDir() {
		maps.DeleteFunc(m.entries, func(path string, _ blob.Entry) bool { return strings.HasPrefix(path, file.Path+"/") })
	}
	m.entries[file.Path] = file
}

// pathOf returns where a parent's result goes in the tree. A result that was delivered inside this job's tree keeps
// that place. Any other keeps its path relative to the start directory.
func (m *merger) pathOf(parent jobspec.Files, result string) string {
	path, err := filepath.Rel(m.Files.Root, filepath.Join(parent.Root, result))
	if err == nil && filepath.IsLocal(path) {
		return path
	}
	return filepath.Join(m.Files.Start, parent.FromStart(result))
}
