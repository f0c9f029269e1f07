package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"hecate/internal/coordinator/state"
	"hecate/internal/files/blob"
	"hecate/internal/files/results"
	"hecate/internal/files/snapshot"
	"hecate/internal/files/workspace"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
)

// fetchesAtOnce hides the round trip of each small file.
const fetchesAtOnce = 8

// fetch brings a job's files from one place on one node.
type fetch struct {
	state.Collection
	session *wire.Session
	// patterns are from the tree's root. With all set, every file is wanted as well.
	patterns []string
	all      bool
	// dir stands for the tree's root if isRoot is set, and otherwise for where the job started.
	dir    string
	isRoot bool
	// from is the directory from which paths are shown. If it is empty, that is where the job started.
	from string
	// tell is given progress, notes, and each file's path. Calls do not overlap.
	tell func(clientapi.Fetching)

	mu      sync.Mutex
	listing *listing
	fetched []workspace.File
	// failure says why the first result that failed did.
	failure string
	// repositories holds each .git whose files have been refused.
	repositories sync.Map
}

// collect fetches the results that a job asked for, and counts the files that it leaves.
func (c *coordinator) collect(session *wire.Session, collection state.Collection) {
	var notes []string
	f := &fetch{Collection: collection, session: session, dir: collection.Request.Files.Root, isRoot: true}
	if !collection.Superseded && !collection.Place.Withheld {
		f.patterns = collection.Request.Out()
	}
	f.tell = func(event clientapi.Fetching) {
		if event.Note != "" && !event.Failed { // a failure is told as the place's Trouble, which `get` can clear
			notes = append(notes, text.Clip(event.Note, 1000))
		} else if event.Transfer != nil {
			c.post(func() { c.state.Files.Collecting(collection, event.Transfer) })
		}
	}
	outcome, err := f.run(c.ctx, c)
	const doubt = " restarted before they were safe on its disk, so they may be incomplete"
	switch node := collection.Place.Node; {
	case collection.Place.Withheld:
		outcome.Trouble = node + doubt
	case err != nil && len(f.patterns) > 0:
		outcome.Trouble = text.Clip(err.Error(), 1000)
	case outcome.Results+len(notes) == 0 && len(collection.Request.Options.Out) > 0:
		notes = []string{state.NoMatch(node)}
	case collection.Doubtful:
		notes = append(notes, "check its results: "+node+doubt)
	case err == nil && len(f.listing.unmatched) > 0 && outcome.Results > 0 && len(collection.Request.Tasks) == 0:
		notes = append(notes, state.NoMatch(node)+" "+text.List(f.listing.unmatched, 5))
	}
	outcome.Notes = notes
	c.post(func() {
		if errors.Is(err, wire.ErrBroken) || c.ctx.Err() != nil {
			c.state.Files.Collecting(collection, nil)
		} else {
			c.state.Files.Collected(collection, outcome)
		}
	})
}

func (c *coordinator) get(ctx context.Context, r clientapi.GetRequest, stream wire.Stream[clientapi.GetRequest, clientapi.Fetching]) error {
	if err := c.started(ctx); err != nil {
		return err
	}
	places, err := asking(c, c.state.Files.Places)(ctx, r)
	if err != nil {
		return err
	}
	var failures []error
	for _, place := range places {
		f := fetchFor(r, place)
		f.tell = func(event clientapi.Fetching) { _ = stream.Send(event) }
		if _, f.session, err = c.connected(ctx, place.Place.Node); err != nil {
			if wire.AsError(err).Kind == wire.Invalid {
				err = errors.New("that node has been removed; `hecate add` it again")
			}
			failures = append(failures, fmt.Errorf("job %s has files on %s, but %w", r.Job, place.Place.Node, err))
			continue
		}
		outcome, err := f.run(ctx, c)
		if failures = append(failures, err); err == nil {
			c.post(func() { c.state.Files.Fetched(place, outcome) })
		}
	}
	if err := errors.Join(failures...); err != nil {
		return errors.New(err.Error()) // a node's broken link is not the client's
	}
	return nil
}

// fetchFor works out what a `hecate get` wants from a place, and where that goes.
func fetchFor(r clientapi.GetRequest, place state.Collection) *fetch {
	files := place.Request.Files
	f := &fetch{Collection: place, patterns: files.Rooted(r.Patterns), all: len(r.Patterns) == 0 && !r.Finish, dir: r.Dir, from: r.Dir}
	if r.Finish {
		f.patterns, f.from = place.Request.Out(), ""
		if blob.Inode(files.Root) != 0 {
			f.dir = files.Root
		}
	}
	for _, root := range []string{strings.TrimSuffix(f.dir, "/"+files.Start), f.dir} {
		moved := blob.Inode(files.Root) != files.RootInode && blob.Inode(root) == files.RootInode
		if root == files.Root || moved && files.RootInode != 0 {
			f.dir, f.isRoot = root, true
			break
		}
	}
	return f
}

// run lists the place and fetches what is wanted. Even with an error, it returns what it has learnt.
func (f *fetch) run(ctx context.Context, c *coordinator) (outcome state.Collected, err error) {
	if f.session == nil {
		return outcome, wire.ErrBroken
	}
	end, err := c.deliveries.LockContext(ctx, f.Job.String())
	if err != nil {
		return outcome, err
	}
	defer end()
	f.listing, err = list(ctx, f.session, f.Collection, f.patterns, func(file workspace.File) bool {
		return f.all || workspace.Matches(f.patterns, file.Path)
	})
	if err == nil && len(f.listing.wanted) > 0 {
		err = f.deliver(ctx, c)
	}
	f.acknowledge(ctx)
	if outcome.Inventory = f.listing.Inventory; f.listing.unfetched > 0 && !f.Superseded {
		outcome.Trouble = cmp.Or(f.failure, "they have not been fetched")
		if f.listing.unfetched > 1 {
			outcome.Trouble += ", and " + text.Count(f.listing.unfetched-1, "other file") + " failed too"
		}
	}
	return outcome, err
}

// acknowledge tells the node which files are safe here. Without that, it only keeps them longer.
func (f *fetch) acknowledge(ctx context.Context) {
	const perMessage = 10000
	for rest, first := f.fetched, true; first || len(rest) > 0; rest, first = rest[min(len(rest), perMessage):], false {
		receipt := agentapi.Receipt{Owner: f.Place.Owner, Files: rest[:min(len(rest), perMessage)], Last: f.Place.Pending, SettlesItself: true}
		_, _ = agentapi.Fetched.Ask(ctx, f.session, receipt)
	}
}

func (f *fetch) deliver(ctx context.Context, c *coordinator) error {
	files := f.listing.wanted
	target, err := results.Open(c.Home, f.dir, f.describe(c.outbox.Store))
	if err != nil {
		return err
	}
	progress := newMeter(func(t clientapi.Transfer) { f.say(clientapi.Fetching{Transfer: &t}) })
	for _, file := range files {
		progress.Total += file.Stamp.Size
	}
	var group errgroup.Group
	group.SetLimit(fetchesAtOnce)
	byAge(files)
	when := time.Now()
	for i, file := range files {
		if i > 0 && file.Stamp.Modified != files[i-1].Stamp.Modified { // they keep the order of their times, for make
			when = when.Add(time.Microsecond)
		}
		result := results.Result{File: file, Name: file.Path, Time: when}
		if !f.isRoot {
			result.Name = strings.TrimPrefix(file.Path, f.Request.Files.Start+"/")
		}
		group.Go(func() error { return f.one(ctx, target, result, progress) })
	}
	defer target.Sync()
	return group.Wait()
}

// describe gives the delivery rule what it must know of the job. A snapshot that is no longer kept vouches for no file.
func (f *fetch) describe(outbox blob.Store) results.Job {
	j := results.Job{Origin: originOf(f.Collection), Array: len(f.Request.Tasks) > 0, Submitted: f.Submitted, Out: f.Request.Out()}
	j.Doubtful = f.Doubtful || f.Place.Withheld
	if f.isRoot && len(j.Out) > 0 {
		entries, _ := outbox.Manifest(f.Request.Files.Sent().Tree)
		wanted := map[string]bool{}
		for _, file := range f.listing.wanted {
			wanted[file.Path] = true
		}
		j.Snapshot = map[string]blob.Entry{}
		for _, entry := range entries {
			if wanted[entry.Path] {
				j.Snapshot[entry.Path] = entry
			}
		}
	}
	return j
}

func originOf(c state.Collection) results.Origin {
	return results.Origin{Job: c.Job, Stamp: c.Stamp, Attempt: c.Place.Attempt, Node: c.Place.Node}
}

func (f *fetch) say(event clientapi.Fetching) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.tell(event)
}

// shown returns a path in dir as its user would type it.
func (f *fetch) shown(name string) string {
	if f.from != "" {
		name, _ = filepath.Rel(f.from, filepath.Join(f.dir, name)) // both are absolute
	} else if f.isRoot {
		name = f.Request.Files.FromStart(name)
	}
	return name
}

// one returns an error only if the whole fetch is to be tried again.
func (f *fetch) one(ctx context.Context, target *results.Target, result results.Result, progress *meter) error {
	name := f.shown(result.Name)
	if why := results.Refusal(result.File); why != "" {
		if above, _, inGit := strings.Cut("/"+name, "/.git/"); inGit {
			name = strings.TrimPrefix(above+"/.git", "/")
			if _, said := f.repositories.LoadOrStore(name, true); said {
				return nil
			}
		}
		f.say(clientapi.Fetching{Note: name + " was not fetched: " + why, Failed: !workspace.Matches(f.Request.Out(), result.Path)})
		return nil
	}
	result.Fetch = func(offset int64, to io.Writer) error {
		progress.add(offset, 0)
		return download(ctx, f.session, f.Place.Owner, result.File, offset, wire.Writer(func(data []byte) error {
			progress.add(int64(len(data)), 0)
			_, err := to.Write(data)
			return err
		}))
	}
	outcome, err := target.Put(result)
	switch {
	case errors.Is(err, wire.ErrBroken):
		return cmp.Or(ctx.Err(), err)
	case err != nil:
		f.fail(result.File, name, err)
		return nil
	case outcome.Path != result.Name:
		f.say(clientapi.Fetching{Note: fmt.Sprintf("%s here differs and was kept; the one from %s is %s", name, f.Place.Node, f.shown(outcome.Path))})
	case outcome.Moved.Path != "" && outcome.Moved.Job == f.Job:
		f.say(clientapi.Fetching{Note: fmt.Sprintf("the %s of attempt %d is now %s", name, outcome.Moved.Attempt, f.shown(outcome.Moved.Path))})
	case outcome.Moved.Path != "":
		f.say(clientapi.Fetching{Note: fmt.Sprintf("the %s that job %s delivered before is now %s", name, outcome.Moved.Job, f.shown(outcome.Moved.Path))})
	}
	f.say(clientapi.Fetching{Path: f.shown(outcome.Path)})
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fetched = append(f.fetched, result.File)
	return nil
}

func (f *fetch) fail(file workspace.File, name string, err error) {
	if failed, ok := errors.AsType[*fs.PathError](err); ok && strings.Contains(failed.Path, snapshot.PartialPrefix) {
		err = failed.Err // the temporary name would only confuse
	}
	words := text.Clip(fmt.Sprintf("%s was not delivered (%v)", name, err), 1000)
	f.say(clientapi.Fetching{Note: words, Failed: true})
	f.mu.Lock()
	defer f.mu.Unlock()
	result := isResult(f.Request.Out(), file)
	if f.listing.leave(file, result); result && f.failure == "" {
		f.failure = words
	}
}
