package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hecate/internal/coordinator/state"
	"hecate/internal/files/blob"
	"hecate/internal/files/results"
	"hecate/internal/files/workspace"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/wire"
)

// merger lays the results of a job's parents over its tree, in the outbox.
type merger struct {
	state.Merge
	c       *coordinator
	batch   *blob.Batch
	entries map[string]blob.Entry
	// newest is the latest time in the tree. Each result comes after it.
	newest int64
	notes  []string
}

func (c *coordinator) merge(request state.Merge) {
	m := &merger{Merge: request, c: c, entries: map[string]blob.Entry{}}
	merged := jobspec.Merged{From: request.From}
	release, err := c.outbox.Write(func(batch *blob.Batch) (err error) {
		m.batch = batch
		merged.Tree, merged.Size, err = m.run(c.ctx)
		return err
	})
	if err == nil {
		defer release() // once the state names the new tree
	} else if _, known := errors.AsType[state.MergeError](err); !known {
		err = fmt.Errorf("cannot yet get the results of the jobs that it comes after: %w", err)
	}
	_, _ = peek(c.ctx, c, func(s *state.State) wire.None {
		s.Files.Merged(request, merged, m.notes, err)
		return wire.None{}
	})
}

func (m *merger) run(ctx context.Context) (tree blob.Blob, size int64, err error) {
	own, err := m.c.outbox.Manifest(m.Files.Tree)
	if errors.Is(err, os.ErrNotExist) {
		return tree, 0, state.MergeError{Cause: "its files are no longer kept where it was submitted; submit it again", Final: true}
	} else if err != nil {
		return tree, 0, err
	}
	for _, entry := range own {
		m.entries[entry.Path], m.newest = entry, max(m.newest, entry.Modified)
	}
	for _, source := range m.Sources {
		results, err := m.resultsOf(ctx, source)
		if known, ok := errors.AsType[state.MergeError](err); ok && !source.Required {
			m.notes = append(m.notes, "it started without some files, as "+known.Cause)
		} else if err != nil {
			return tree, 0, err
		}
		m.lay(source.Request.Files, results)
	}
	if len(m.entries) == 0 {
		return tree, 0, nil
	}
	entries := slices.SortedFunc(maps.Values(m.entries), func(a, b blob.Entry) int { return strings.Compare(a.Path, b.Path) })
	tree, err = m.batch.AddManifest(entries)
	return tree, blob.TotalSize(entries), err
}

// resultsOf adds a place's results to the batch: from where they were delivered if they are all there
// unchanged, and otherwise from their node. It returns them oldest first.
func (m *merger) resultsOf(ctx context.Context, source state.MergeSource) ([]blob.Entry, error) {
	if results, ok := m.delivered(source.Collection); ok {
		return results, nil
	}
	place := source.Place
	gone := state.MergeError{Final: true, Cause: fmt.Sprintf(
		"the results of job %s are no longer on %s, nor here as they were delivered; retry that job, and then this one", source.Job, place.Node)}
	if source.Removed {
		return nil, gone
	}
	away := state.MergeError{Cause: fmt.Sprintf("the results of job %s are on %s, which is not connected", source.Job, place.Node)}
	session, err := peek(ctx, m.c, func(*state.State) *wire.Session { return m.c.sessionOf(place.Node) })
	if session == nil {
		return nil, cmp.Or[error](err, away)
	}
	out := source.Request.Out()
	l, err := list(ctx, session, source.Collection, nil, func(file workspace.File) bool { return isResult(out, file) })
	switch {
	case errors.Is(err, errTooMany):
		return nil, state.MergeError{Final: true, Cause: fmt.Sprintf("the results of job %s cannot be sent: %v", source.Job, err)}
	case err != nil:
		return nil, err
	case l.Results < place.Results:
		return nil, gone
	}
	return m.fromNode(ctx, session, l)
}

func (m *merger) delivered(c state.Collection) (outputs []blob.Entry, ok bool) {
	root, out, origin := c.Request.Files.Root, c.Request.Out(), originOf(c)
	records := slices.DeleteFunc(results.LedgerOf(m.c.Home, root).Records(), func(r results.Record) bool {
		return r.Origin != origin || !workspace.Matches(out, r.Result)
	})
	slices.SortFunc(records, func(a, b results.Record) int { return cmp.Compare(a.Modified, b.Modified) })
	names := map[string]bool{}
	for _, record := range records {
		names[record.Result] = true
	}
	if c.Place.Pending || c.Place.Trouble != "" || c.Place.Results == 0 || len(records) != c.Place.Results || len(names) != len(records) {
		return nil, false
	}
	for _, record := range records {
		if path := filepath.Join(root, record.Path); record.Link == "" && !m.c.outbox.Renew(record.Hash) {
			if seen := blob.Sight(path); !seen.Mode.IsRegular() || seen.Size != record.Size {
				return nil, false
			} else if blob, err := m.batch.AddFile(path); err != nil || blob != record.Blob {
				return nil, false
			}
		}
		record.Path = record.Result
		outputs = append(outputs, record.Entry)
	}
	return outputs, true
}

func (m *merger) fromNode(ctx context.Context, session *wire.Session, l *listing) (results []blob.Entry, err error) {
	byAge(l.wanted)
	for _, file := range l.wanted {
		entry := blob.Entry{Path: file.Path, Mode: fs.ModeSymlink, Link: file.Link, Modified: file.Stamp.Modified}
		if file.Link == "" {
			from, to := io.Pipe()
			go func() { to.CloseWithError(download(ctx, session, l.Place.Owner, file, 0, to)) }()
			entry.Mode = file.Stamp.Mode.Perm()
			entry.Blob, err = m.batch.Add(from)
			_ = from.Close()
		}
		if _, refused := errors.AsType[*wire.Error](err); refused || err == nil && file.Link == "" && entry.Size != file.Stamp.Size {
			return nil, state.MergeError{Final: true, Cause: fmt.Sprintf("%s cannot read job %s's %s", l.Place.Node, l.Job, l.shortName(file))}
		} else if err != nil {
			return nil, err
		}
		results = append(results, entry)
	}
	return results, nil
}

// lay puts a parent's results into the tree, in place of whatever is in their way.
func (m *merger) lay(parent jobspec.Files, results []blob.Entry) {
	for i, result := range results {
		if i == 0 || result.Modified != results[i-1].Modified {
			m.newest++
		}
		if result.Path, result.Modified = m.pathOf(parent, result.Path), m.newest; !filepath.IsLocal(result.Path) {
			continue
		}
		for dir := filepath.Dir(result.Path); dir != "."; dir = filepath.Dir(dir) {
			if above, ok := m.entries[dir]; !ok || !above.Mode.IsDir() {
				m.entries[dir] = blob.Entry{Path: dir, Mode: fs.ModeDir | 0o755}
			}
		}
		if m.entries[result.Path].Mode.IsDir() {
			maps.DeleteFunc(m.entries, func(path string, _ blob.Entry) bool { return strings.HasPrefix(path, result.Path+"/") })
		}
		m.entries[result.Path] = result
	}
}

// pathOf returns where a parent's result goes in the tree. If it was delivered inside this job's tree,
// it keeps that place. If not, it is as far from where this job starts as from where its parent did.
func (m *merger) pathOf(parent jobspec.Files, result string) string {
	if path, err := filepath.Rel(m.Files.Root, filepath.Join(parent.Root, result)); err == nil && filepath.IsLocal(path) {
		return path
	}
	return filepath.Join(m.Files.Start, parent.FromStart(result))
}
