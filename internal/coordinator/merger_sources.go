package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"hecate/internal/coordinator/state"
	"hecate/internal/files/blob"
	"hecate/internal/files/fetch"
	"hecate/internal/files/results"
	"hecate/internal/files/sparse"
	"hecate/internal/files/workspace"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

// resultsOf adds the results in one of a parent's places to the batch, and returns them oldest first. It uses the
// copies on this machine if they are all there and unchanged, and otherwise downloads the results from their node.
func (m *merger) resultsOf(ctx context.Context, source state.MergeSource) ([]blob.Entry, error) {
	if entries, ok := m.addCopies(ctx, source.Collection); ok {
		return entries, nil
	}
	node := source.Place.Node
	copies := "here as they were delivered; "
	if source.Request.Files.Remote() {
		copies = "on the queue's machine; send your copies with --in in place of --after, or "
	}
	gone := finalMergeError("the results of job %s are no longer on %s, nor %sretry that job, and then this one",
		source.Job, node, copies)
	if source.Removed {
		return nil, gone
	}
	session, err := ask(ctx, m.transfers.loop, func(*state.State) (*wire.Session, error) {
		return m.transfers.links.session(node), nil
	})
	if err != nil {
		return nil, err
	}
	if session == nil {
		cause := fmt.Sprintf("the results of job %s are on %s, which is not connected", source.Job, node)
		return nil, state.MergeError{Cause: cause}
	}
	from := fetch.Node{Session: session, Place: source.Place}
	l, err := listResults(ctx, from, source.Collection)
	switch {
	case errors.Is(err, fetch.ErrTooManyFiles):
		return nil, finalMergeError("the results of job %s cannot be sent: %v", source.Job, err)
	case err != nil:
		return nil, err
	case l.Results < source.Place.Results:
		return nil, gone
	}
	return m.addListed(ctx, from, l)
}

func listResults(ctx context.Context, from fetch.Source, c clientapi.Collection) (*fetch.Listing, error) {
	out := c.Request.Out()
	return fetch.List(ctx, from, c, nil, func(f workspace.File) bool { return fetch.IsResult(out, f) })
}

// addCopies adds this machine's copies of a place's results to the batch. It returns false unless it has them all.
func (m *merger) addCopies(ctx context.Context, c clientapi.Collection) (entries []blob.Entry, ok bool) {
	switch {
	case c.Place.Pending || c.Place.DeliveryError != "" || c.Place.Results == 0:
		return nil, false
	case !c.Request.Files.Remote():
		return m.addDelivered(c)
	}
	hold := fetch.HoldOf(m.transfers.home, c.Job, c.Place)
	l, err := listResults(ctx, hold, c)
	if err != nil || l.Results != c.Place.Results {
		return nil, false
	}
	entries, err = m.addListed(ctx, hold, l)
	return entries, err == nil
}

// addDelivered adds the delivered copies of a place's results to the batch. It returns false unless every result was
// delivered and is unchanged.
func (m *merger) addDelivered(c clientapi.Collection) (entries []blob.Entry, ok bool) {
	root, out, origin := c.Request.Files.Root, c.Request.Out(), fetch.Origin(c)
	records := slices.DeleteFunc(results.LedgerOf(m.transfers.home, root).Records(), func(r results.Record) bool {
		return r.Origin != origin || !workspace.Matches(out, r.Result)
	})
	slices.SortFunc(records, func(a, b results.Record) int { return cmp.Compare(a.Modified, b.Modified) })
	distinct := map[string]bool{}
	for _, record := range records {
		distinct[record.Result] = true
	}
	if len(records) != c.Place.Results || len(distinct) != len(records) {
		return nil, false
	}
	for _, record := range records {
		if !m.addRecorded(root, record) {
			return nil, false
		}
		entry := record.Entry
		entry.Path = record.Result // it may have been delivered under another name
		entries = append(entries, entry)
	}
	return entries, true
}

// addRecorded makes sure that the outbox has a delivered file's content. It returns false if the file has changed.
func (m *merger) addRecorded(root string, record results.Record) bool {
	if record.Link != "" || m.transfers.outbox.Renew(record.Hash) {
		return true
	}
	path := filepath.Join(root, record.Path)
	if seen := blob.Lstat(path); !seen.Mode.IsRegular() || seen.Size != record.Size {
		return false
	}
	added, err := m.batch.AddFile(path)
	return err == nil && added == record.Blob
}

// addListed downloads the wanted files of a listing into the batch.
func (m *merger) addListed(ctx context.Context, from fetch.Source, l *fetch.Listing) (entries []blob.Entry, _ error) {
	for _, file := range l.Wanted {
		entry := blob.Entry{Path: file.Path, Mode: fs.ModeSymlink, Link: file.Link, Modified: file.Stamp.Modified}
		if file.Link == "" {
			content, err := m.addDownload(ctx, from, l, file)
			if err != nil {
				return nil, err
			}
			entry.Blob, entry.Mode = content, file.Stamp.Mode.Perm()
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func (m *merger) addDownload(
	ctx context.Context, from fetch.Source, l *fetch.Listing, file workspace.File,
) (blob.Blob, error) {
	content, err := m.batch.AddParts(func(to sparse.Sink) error { return fetch.Download(ctx, from, file, 0, to) })
	_, refused := errors.AsType[*wire.Error](err)
	if refused || err == nil && content.Size != file.Stamp.Size {
		return blob.Blob{}, finalMergeError("%s cannot read job %s's %s", l.Place.Node, l.Job, l.ShortName(file))
	}
	return content, err
}
