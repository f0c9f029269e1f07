package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"hecate/internal/agentapi"
	"hecate/internal/api"
	"hecate/internal/deliver"
	"hecate/internal/home"
	"hecate/internal/job"
	"hecate/internal/swarm"
	"hecate/internal/text"
	"hecate/internal/wire"
	"hecate/internal/workdir"
)

// fetchesAtOnce hides the round trip of each small file.
const fetchesAtOnce = 8

// fetch brings a job's files from one place on one node.
type fetch struct {
	swarm.Collection
	session *wire.Session
	// patterns are from the tree's root. With all set, every file is wanted as well.
	patterns []string
	all      bool
	// dir stands for the tree's root or, if it is not the job's own, for where the job started.
	dir string
	// tell is given progress, notes, and each file's path. Calls do not overlap.
	tell func(api.Fetching)

	mu      sync.Mutex
	fetched []workdir.File
}

// collect fetches the results that a job asked for, and counts the files that it leaves.
func (c *coordinator) collect(session *wire.Session, collection swarm.Collection) {
	var notes []string
	f := &fetch{Collection: collection, session: session, patterns: collection.Request.Out(), dir: collection.Request.Files.Root}
	f.tell = func(event api.Fetching) {
		if event.Note != "" {
			notes = append(notes, text.Clip(event.Note, 1000))
		} else if event.Transfer != nil {
			c.post(func() { c.state.Collecting(collection, event.Transfer) })
		}
	}
	left, err := f.run(c.ctx, c)
	if err != nil {
		notes = append(notes, fmt.Sprintf("its results on %s were not fetched (%v); `hecate get %s` tries again", collection.Place.Node, err, collection.Job))
	} else if len(f.fetched)+len(notes) == 0 && len(collection.Request.Options.Out) > 0 {
		notes = []string{swarm.NoMatch(collection.Place.Node)}
	}
	c.post(func() {
		if errors.Is(err, wire.ErrBroken) || c.ctx.Err() != nil {
			c.state.Collecting(collection, nil)
		} else {
			c.state.Collected(collection, left, notes)
		}
	})
}

func (c *coordinator) get(ctx context.Context, r api.GetRequest, stream wire.Stream[api.GetRequest, api.Fetching]) error {
	if err := c.started(ctx); err != nil {
		return err
	}
	places, err := asking(c, (*swarm.State).Places)(ctx, r.Job)
	failures := []error{err}
	for _, place := range places {
		files := place.Request.Files
		f := &fetch{Collection: place, patterns: files.Rooted(r.Patterns), all: len(r.Patterns) == 0, dir: r.Dir}
		if f.tell = func(event api.Fetching) { _ = stream.Send(event) }; f.all {
			f.patterns = place.Request.Out()
		}
		if r.Dir == filepath.Join(files.Root, files.Start) {
			f.dir = files.Root
		}
		var left job.Place
		if _, f.session, err = c.connected(ctx, place.Place.Node); err == nil {
			left, err = f.run(ctx, c)
		}
		if failures = append(failures, err); err == nil {
			c.post(func() { c.state.Left(place, left, true) })
		}
	}
	if err := errors.Join(failures...); err != nil {
		return errors.New(err.Error()) // a node's broken link is not the client's
	}
	return nil
}

// run returns what is left there.
func (f *fetch) run(ctx context.Context, c *coordinator) (left job.Place, err error) {
	if f.session == nil {
		return left, wire.ErrBroken
	}
	end, err := c.deliveries.Take(ctx, f.Job.String())
	if err != nil {
		return left, err
	}
	defer end()
	wanted, left, err := f.list(ctx)
	if err == nil && len(wanted) > 0 {
		err = f.deliver(ctx, c.Home.Path("delivered", f.Job.String()+"-"+home.Digest(f.dir)), wanted)
	}
	for batch := range slices.Chunk(append(f.fetched, workdir.File{}), 10000) { // at least once
		receipt := agentapi.Receipt{Owner: f.Place.Owner, Files: slices.DeleteFunc(batch, func(file workdir.File) bool { return file.Path == "" }), Last: f.Place.Pending}
		_, _ = agentapi.Fetched.Ask(ctx, f.session, receipt) // without it, the node only keeps them longer
	}
	if left.Left += len(wanted) - len(f.fetched); left.Left > 0 && left.Example == "" {
		left.Example = f.fromStart(wanted[0].Path)
	}
	return left, err
}

// A node's list of a job's files is read up to mostListed of them, and those that are wanted may take mostWanted bytes.
const (
	mostListed = 10_000_000
	mostWanted = 64 << 20
)

// list returns the files that are wanted, and counts the others that nobody has fetched.
func (f *fetch) list(ctx context.Context) (wanted []workdir.File, others job.Place, err error) {
	const entrySize = 64
	listed, size := 0, 0
	err = agentapi.Results.Each(ctx, f.session, agentapi.ResultsRequest{Owner: f.Place.Owner, Patterns: f.patterns}, func(files []workdir.File) error {
		for _, file := range files {
			if file.Path = text.Clip(file.Path, unix.PathMax); f.all || workdir.Matches(f.patterns, file.Path) {
				wanted, size = append(wanted, file), size+entrySize+len(file.Path)+len(file.Link)
			} else if !file.Fetched {
				if others.Left++; others.Example == "" {
					others.Example = f.fromStart(file.Path)
				}
			}
		}
		if listed += len(files) + 1; listed > mostListed || size > mostWanted {
			return errors.New("they are too many; have the job put them in an archive")
		}
		return nil
	})
	return wanted, others, err
}

func (f *fetch) fromStart(rooted string) string {
	relative, _ := filepath.Rel(path.Join("/", f.Request.Files.Start), path.Join("/", rooted))
	return relative
}

func (f *fetch) deliver(ctx context.Context, ledger string, files []workdir.File) error {
	since := f.Request.Files.Taken
	if f.dir != f.Request.Files.Root {
		since = time.Time{} // the job never saw this directory, so nothing in it is replaced
	}
	target, err := deliver.Open(f.dir, f.Job.String(), since, ledger)
	if err != nil {
		return err
	}
	defer target.Close()
	progress := newMeter(func(t api.Transfer) { f.say(api.Fetching{Transfer: &t}) })
	for _, file := range files {
		progress.Total += file.Stamp.Size
	}
	var group errgroup.Group
	group.SetLimit(fetchesAtOnce)
	for _, file := range files {
		group.Go(func() error { return f.one(ctx, target, file, progress) })
	}
	return group.Wait()
}

func (f *fetch) say(event api.Fetching) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.tell(event)
}

// one returns an error only if the whole fetch is to be tried again.
func (f *fetch) one(ctx context.Context, target *deliver.Target, file workdir.File, progress *meter) error {
	name, shown := file.Path, f.fromStart
	if f.dir != f.Request.Files.Root {
		name, shown = strings.TrimPrefix(name, f.Request.Files.Start+"/"), path.Clean
	}
	written, err := target.Put(f.Place.Node, name, file, func(offset int64, to io.Writer) error {
		progress.add(offset, 0)
		err := agentapi.Fetch.Each(ctx, f.session, agentapi.FetchRequest{Owner: f.Place.Owner, File: file, Offset: offset}, func(data []byte) error {
			if offset += int64(len(data)); offset > file.Stamp.Size {
				return errors.New("it is longer than was announced")
			}
			progress.add(int64(len(data)), 0)
			_, err := to.Write(data)
			return err
		})
		if ctx.Err() != nil {
			return wire.ErrBroken // what has arrived is kept
		}
		return err
	})
	switch {
	case errors.Is(err, wire.ErrBroken):
		return cmp.Or(ctx.Err(), err)
	case err != nil:
		f.say(api.Fetching{Note: fmt.Sprintf("%s was not fetched: %v", shown(name), err), Failed: true})
		return nil
	case written != name:
		f.say(api.Fetching{Note: fmt.Sprintf("%s here differs and was kept; the one from %s is %s", shown(name), f.Place.Node, shown(written))})
	}
	f.say(api.Fetching{Path: shown(written)})
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fetched = append(f.fetched, file)
	return nil
}
