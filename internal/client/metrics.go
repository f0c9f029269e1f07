package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"hecate/internal/files/fetch"
	"hecate/internal/files/results"
	"hecate/internal/files/sparse"
	"hecate/internal/files/workspace"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/job/metrics"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

// parallelMetrics is how many tasks' files Metrics reads at once.
const parallelMetrics = 8

var errLargeMetrics = errors.New("it is over the limit of 1 MB")

// Metrics reads a file of numbers from each task of an array, except those that known has. It takes the delivered
// copy if there is one, and otherwise asks the task's node. unread says why some files that exist could not be read.
func (c *Client) Metrics(
	ctx context.Context, id job.ID, file string, known metrics.Table,
) (table metrics.Table, unread map[job.Task]error, err error) {
	places, err := c.places(ctx, clientapi.GetRequest{Job: id})
	table, unread = metrics.Table{}, map[job.Task]error{}
	delivered := c.deliveredCopies(places, file)
	var mu sync.Mutex
	var readers errgroup.Group
	readers.SetLimit(parallelMetrics)
	for _, place := range places {
		task := place.Place.Task()
		if task == job.Whole {
			err = wire.Invalid.Errorf("job %s has no directory for each task; submit it with --grid or --task-dirs", id)
			break
		}
		if known[task] != nil || place.Part == clientapi.NotHeld {
			continue
		}
		readers.Go(func() error {
			values, err := c.readMetrics(ctx, place, file, delivered[fetch.Origin(place)])
			mu.Lock()
			defer mu.Unlock()
			if err == nil {
				table[task] = values
			} else if !errors.Is(err, os.ErrNotExist) {
				unread[task] = fmt.Errorf("%s: %w", file, err)
			}
			return nil
		})
	}
	_ = readers.Wait() // they return no errors
	return table, unread, err
}

// deliveredCopies returns where on this machine a result was delivered, for each place that it came from.
func (c *Client) deliveredCopies(places []clientapi.Collection, file string) map[results.Origin]string {
	paths := map[results.Origin]string{}
	if len(places) == 0 || places[0].Request.Files.Root == "" {
		return paths
	}
	files := places[0].Request.Files
	for _, record := range results.LedgerOf(c.Home, files.Root).Records() {
		if record.Result == path.Join(files.Start, file) {
			paths[record.Origin] = filepath.Join(files.Root, record.Path)
		}
	}
	return paths
}

// readMetrics reads a task's file from its delivered copy, which may be "", or else from its place.
func (c *Client) readMetrics(
	ctx context.Context, place clientapi.Collection, file, delivered string,
) (metrics.Values, error) {
	data, err := readLimited(delivered)
	if !place.Place.Cleaned && (err != nil || place.Place.Results == 0) { // a running task's copy may be old
		data, err = c.readFromPlace(ctx, place, path.Join(place.Request.Files.Start, file))
	}
	if err != nil {
		return nil, err
	}
	if len(data) > metrics.MaxSize {
		return nil, errLargeMetrics
	}
	return metrics.Parse(data)
}

// readLimited reads a file up to one byte past the limit for metrics.
func readLimited(path string) ([]byte, error) {
	opened, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return io.ReadAll(io.LimitReader(opened, metrics.MaxSize+1))
}

func (c *Client) readFromPlace(ctx context.Context, place clientapi.Collection, name string) ([]byte, error) {
	source := queueSource{client: c, receipt: clientapi.FileReceipt{Place: place.Ref()}}
	isWanted := func(file workspace.File) bool { return file.Path == name }
	listing, err := fetch.List(ctx, source, place, []string{jobspec.EscapeGlob(name)}, isWanted)
	switch {
	case err != nil:
		return nil, err
	case len(listing.Wanted) == 0:
		return nil, os.ErrNotExist
	case listing.Wanted[0].Stamp.Size > metrics.MaxSize:
		return nil, errLargeMetrics
	}
	var content bytes.Buffer
	err = fetch.Download(ctx, source, listing.Wanted[0], 0, sparse.Dense(&content))
	return content.Bytes(), err
}
