package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"hecate/internal/files/blob"
	"hecate/internal/files/results"
	"hecate/internal/files/snapshot"
	"hecate/internal/files/sparse"
	"hecate/internal/files/transfer"
	"hecate/internal/files/workspace"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
)

// parallelDownloads is how many files are downloaded at once, which hides the round trip of each small file.
const parallelDownloads = 8

// deliverAll downloads the wanted files into dir, under the delivery rule of package results.
func (f *Fetch) deliverAll(ctx context.Context) error {
	if f.dir == "" {
		return errors.New("this machine did not submit the job from the directory that the queue names")
	}
	j, err := f.describeJob(ctx)
	if err == nil && f.prepare != nil {
		err = f.prepare()
	}
	if err != nil {
		return err
	}
	target, err := results.Open(f.Home, f.dir, j)
	if err != nil {
		return err
	}
	defer target.Sync()
	var total int64
	for _, file := range f.listing.Wanted {
		total += file.Stamp.Size
	}
	progress := transfer.NewMeter(total, func(t clientapi.Transfer) { f.emit(clientapi.Fetching{Transfer: &t}) })

	for _, round := range f.rounds() {
		var group errgroup.Group
		group.SetLimit(parallelDownloads)
		for _, result := range round {
			group.Go(func() error { return f.deliver(ctx, target, result, progress) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// rounds names the wanted files. Those from the job's start directory come first, so that they keep their names where
// the files from above it go into the same directory.
func (f *Fetch) rounds() [2][]results.Result {
	var inStart, others []results.Result
	files, start, modified := f.listing.Wanted, f.Request.Files.Start+"/", time.Now()
	for i, file := range files {
		if i > 0 && file.Stamp.Modified != files[i-1].Stamp.Modified { // keep the order of the times, for make
			modified = modified.Add(time.Microsecond)
		}
		result := results.Result{File: file, Name: f.Destination(file.Path), Time: modified}
		if !f.dirIsRoot {
			result.Name = strings.TrimPrefix(result.Name, start)
		}
		if strings.HasPrefix(file.Path, start) {
			inStart = append(inStart, result)
		} else {
			others = append(others, result)
		}
	}
	return [2][]results.Result{inStart, others}
}

// flattens reports whether the files from above the job's start directory go into the same directory as the others.
func (f *Fetch) flattens() bool { return !f.dirIsRoot || f.Into != "" }

// describeJob returns what the delivery rule must know about the job.
func (f *Fetch) describeJob(ctx context.Context) (results.Job, error) {
	j := results.Job{
		Origin: Origin(f.Collection), Array: len(f.Request.Tasks) > 0 && f.Into == "", OwnDir: f.Into != "",
		Submitted: f.Submitted, Out: f.Request.Out(),
		MaybeDamaged: f.Doubtful || f.Place.Withheld,
	}
	if files := f.Request.Files; files.Remote() { // the rule compares it with times from the client's clock
		j.Submitted = files.Taken
	}
	if f.flattens() || len(j.Out) == 0 {
		return j, nil
	}
	wanted := map[string]bool{}
	for _, file := range f.listing.Wanted {
		wanted[file.Path] = true
	}
	entries, err := f.StartedWith(ctx)
	j.Snapshot = map[string]blob.Entry{}
	for _, entry := range entries {
		if wanted[entry.Path] {
			j.Snapshot[entry.Path] = entry
		}
	}
	return j, err
}

// Origin returns how a ledger names the results of a place.
func Origin(c clientapi.Collection) results.Origin {
	origin := results.Origin{Job: c.Job, Stamp: c.Stamp, Attempt: c.Place.Attempt, Node: c.Place.Node}
	if task := c.Place.Task(); task != job.Whole {
		origin.Node += fmt.Sprintf("-task%d", task)
	}
	return origin
}

// deliver downloads one file. It returns an error only if the whole fetch must be tried again.
func (f *Fetch) deliver(ctx context.Context, target *results.Target, result results.Result, progress *transfer.Meter) error {
	if why := results.Refusal(result.File); why != "" {
		f.reportRefusal(result, why)
		return nil
	}
	result.Fetch = func(offset int64, to sparse.Sink) error {
		progress.Add(offset, 0)
		return Download(ctx, f.Source, result.File, offset, func(part sparse.Part) error {
			progress.Add(part.Len(), 0)
			return to(part)
		})
	}
	outcome, err := target.Put(result)
	switch {
	case errors.Is(err, wire.ErrBroken):
		return cmp.Or(ctx.Err(), err)
	case err != nil:
		f.recordFailure(result, err)
	default:
		f.recordDelivery(result, outcome)
	}
	return nil
}

// reportRefusal says that a file is of a kind that is never delivered. A .git directory is reported once, as a whole.
func (f *Fetch) reportRefusal(result results.Result, why string) {
	name := f.displayPath(result.Name)
	if above, _, inGit := strings.Cut("/"+name, "/.git/"); inGit {
		name = strings.TrimPrefix(above+"/.git", "/")
		if _, reported := f.refusedGitDirs.LoadOrStore(name, true); reported {
			return
		}
	}
	matchesOut := workspace.Matches(f.Request.Out(), result.Path)
	f.emit(clientapi.Fetching{Note: name + " was not fetched: " + why, Failed: !matchesOut})
}

func (f *Fetch) recordDelivery(result results.Result, outcome results.Outcome) {
	if note := f.conflictNote(result, outcome); note != "" {
		f.emit(clientapi.Fetching{Note: note})
	}
	f.emit(clientapi.Fetching{Path: f.displayPath(outcome.Path)})
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fetched = append(f.fetched, result.File)
}

// conflictNote says which file got another name because the result's name was taken, or returns "".
func (f *Fetch) conflictNote(result results.Result, outcome results.Outcome) string {
	name, moved := f.displayPath(result.Name), outcome.Moved
	switch {
	case outcome.Path != result.Name:
		beside := f.displayPath(outcome.Path)
		if source := f.Request.Files.FromStart(result.Path); f.flattens() && !filepath.IsLocal(source) {
			return fmt.Sprintf("%s is taken here, so the job's %s is %s", name, source, beside)
		}
		return fmt.Sprintf("%s here differs and was kept; the one from %s is %s", name, f.Place.Node, beside)
	case moved.Path == "":
		return ""
	case moved.Job == f.Job && moved.Stamp != f.Stamp:
		return fmt.Sprintf("the %s from another queue's job %s is now %s", name, moved.Job, f.displayPath(moved.Path))
	case moved.Job == f.Job:
		return fmt.Sprintf("the %s of attempt %d is now %s", name, moved.Attempt, f.displayPath(moved.Path))
	}
	return fmt.Sprintf("the %s that job %s delivered before is now %s", name, moved.Job, f.displayPath(moved.Path))
}

func (f *Fetch) recordFailure(result results.Result, err error) {
	if failed, ok := errors.AsType[*fs.PathError](err); ok && strings.Contains(failed.Path, snapshot.PartialPrefix) {
		err = failed.Err // the temporary name would only confuse
	}
	note := text.Clip(fmt.Sprintf("%s was not delivered (%v)", f.displayPath(result.Name), err), MaxNoteLength)
	f.emit(clientapi.Fetching{Note: note, Failed: true})

	f.mu.Lock()
	defer f.mu.Unlock()
	requested := IsResult(f.Request.Out(), result.File)
	f.listing.countLeft(result.File, requested)
	if requested && f.firstFailure == "" {
		f.firstFailure = note
	}
}
