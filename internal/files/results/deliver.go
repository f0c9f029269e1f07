// Package results writes a job's results into a directory here. Each is written whole or not at
// all, and replaces a file only if that file's content is known to exist elsewhere.
package results

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/files/snapshot"
	"hecate/internal/files/workspace"
	"hecate/internal/host/statedir"
	"hecate/internal/protocol/wire"
)

// Job describes the attempt whose results are delivered.
type Job struct {
	Origin
	Array bool
	// Doubtful is set if a power cut may have damaged its files. They then replace nothing.
	Doubtful  bool
	Submitted time.Time
	// Out holds the patterns of the results that it asked for.
	Out []string
	// Snapshot holds the files that it started with, by their paths in the directory. It is nil for a directory that the job never saw.
	Snapshot map[string]blob.Entry
}

// Target is a directory that receives one attempt's results. It is safe for concurrent use.
type Target struct {
	dir    string
	job    Job
	ledger *Ledger
	// written holds the directories that have new names. The ledger's lock guards it.
	written map[string]bool
}

// Open returns a target.
func Open(state statedir.Dir, dir string, j Job) (*Target, error) {
	resolved, err := filepath.EvalSymlinks(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has been moved or deleted", dir)
	} else if err != nil {
		return nil, err
	}
	return &Target{dir: resolved, job: j, ledger: LedgerOf(state, resolved), written: map[string]bool{}}, nil
}

// Sync makes the names of what has been delivered survive a power cut. No Put may be under way.
func (t *Target) Sync() {
	for dir := range t.written {
		_ = statedir.Sync(dir) // not every file system can
	}
}

// Result is a file to deliver.
type Result struct {
	workspace.File
	// Name is the path that it should get in the directory.
	Name string
	// Time is the modification time that it gets.
	Time time.Time
	// Fetch writes its content from an offset on. If that fails with wire.ErrBroken, a later Put resumes.
	Fetch func(offset int64, to io.Writer) error
}

// Outcome says where a result went. Its paths are in the directory.
type Outcome struct {
	// Path differs from the result's Name if a file of that name was kept.
	Path string
	// Moved is the new name of the other result that had the name, if there was one.
	Moved Record
}

// Put delivers a result.
func (t *Target) Put(r Result) (outcome Outcome, err error) {
	if why := Refusal(workspace.File{Path: r.Name, Link: r.Link}); why != "" {
		return Outcome{}, errors.New(why)
	}
	into, err := t.enter(filepath.Dir(r.Name))
	if err != nil {
		return Outcome{}, err
	} else if r.Link != "" && !staysInside(filepath.Join(into.depth, filepath.Base(r.Name)), r.Link) {
		return Outcome{}, fmt.Errorf("it is a symlink to %s, outside the directory", r.Link)
	}
	a := arrival{Target: t, dir: into.real, Record: Record{Result: r.Path, Origin: t.job.Origin}}
	a.partial = filepath.Join(into.real, snapshot.PartialPrefix+statedir.Digest(fmt.Sprint(t.job.Origin, r.Name, r.Stamp)))
	if a.Entry, err = receive(a.partial, r); err == nil {
		outcome, err = a.settle(r.Name)
	}
	if !errors.Is(err, wire.ErrBroken) {
		_ = os.Remove(a.partial)
	}
	return outcome, err
}

// receive writes a result under a temporary name, and describes it.
func receive(partial string, r Result) (blob.Entry, error) {
	entry := blob.Entry{Mode: r.Stamp.Mode.Perm(), Link: r.Link, Modified: r.Time.UnixNano()}
	if r.Link != "" {
		entry.Mode = fs.ModeSymlink
		_ = os.Remove(partial)
		return entry, os.Symlink(r.Link, partial)
	}
	out, err := os.OpenFile(partial, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return entry, err
	}
	defer out.Close()
	sum := sha256.New()
	offset, err := io.Copy(sum, out)
	if err == nil && offset < r.Stamp.Size {
		err = r.Fetch(offset, io.MultiWriter(out, sum))
	}
	if err != nil {
		return entry, err
	}
	if entry.Size, err = out.Seek(0, io.SeekEnd); err != nil || entry.Size != r.Stamp.Size {
		return entry, cmp.Or(err, errors.New("it changed while it was fetched"))
	}
	entry.Hash = blob.Hash(sum.Sum(nil))
	_, _ = out.Chmod(entry.Mode), os.Chtimes(partial, time.Time{}, r.Time) // not every file system has these
	return entry, out.Sync()
}

// arrival is a result that is whole, under a temporary name in dir.
type arrival struct {
	*Target
	Record
	dir, partial string
}

// real returns the absolute path of a name in the arrival's directory.
func (a *arrival) real(name string) string { return filepath.Join(a.dir, filepath.Base(name)) }

// settle gives the result the first name that it may take.
func (a *arrival) settle(wanted string) (outcome Outcome, err error) {
	for n, name := 1, wanted; outcome.Path == "" && err == nil; n, name = n+1, beside(wanted, a.Origin, n) {
		seen := blob.Sight(a.real(name))
		local := describe(a.real(name), name, seen) // before the lock, as it reads the whole file
		a.ledger.locked(true, func(ledger *os.File) {
			if blob.Sight(a.real(name)) == seen {
				outcome, err = a.take(ledger, local, name == wanted)
			}
		})
	}
	return outcome, err
}

// take gives the result the name of local, if the rule allows that. If not, it returns the zero Outcome.
func (a *arrival) take(ledger *os.File, local blob.Entry, isWanted bool) (outcome Outcome, err error) {
	record, what := a.ledger.records[local.Path], keep
	a.Path, a.At = local.Path, time.Now()
	switch {
	case local.Mode == absent:
		what = replace
	case isWanted || record.Origin == a.Origin:
		what = a.job.decide(a.Result, local, record)
	}
	switch same := sameContent(local, a.Entry); {
	case what == keep && !same:
		return Outcome{}, nil
	case what == keep:
		// A file that only `get` found equal stays its user's. So does a symlink, which would no longer be followed.
		if a.job.names(a.Result) && a.Link == "" && !sameContent(local, record.Entry) {
			_ = a.ledger.add(ledger, a.Record)
		}
		return Outcome{Path: local.Path}, nil
	case what == moveAside && !same:
		if outcome.Moved, err = a.moveAside(ledger, record); err != nil {
			return Outcome{}, err
		}
	}
	if a.Link != "" { // a symlink that is not on record would pass for the user's
		if err := a.ledger.add(ledger, a.Record); err != nil {
			return Outcome{}, fmt.Errorf("cannot record the symlink: %w", err)
		}
	}
	if err := os.Rename(a.partial, a.real(local.Path)); err != nil {
		return Outcome{}, err
	}
	_ = a.ledger.add(ledger, a.Record) // without it, the next result goes beside this one
	outcome.Path, a.written[a.dir] = local.Path, true
	return outcome, nil
}

func (a *arrival) moveAside(ledger *os.File, record Record) (Record, error) {
	name := record.Path
	for n := 1; blob.Sight(a.real(record.Path)).Found(); n++ {
		record.Path = beside(name, record.Origin, n)
	}
	if err := os.Rename(a.real(name), a.real(record.Path)); err != nil {
		return Record{}, err
	}
	_ = a.ledger.add(ledger, record)
	return record, nil
}

// absent is the mode that describe gives a file that does not exist.
const absent = fs.ModeType

// describe reads a local file. One that cannot be read is irregular, and so equal to nothing.
func describe(path, name string, seen blob.Stat) blob.Entry {
	entry := blob.Entry{Path: name, Mode: seen.Mode}
	var err error
	switch {
	case !seen.Found():
		entry.Mode = absent
	case seen.Mode&fs.ModeSymlink != 0:
		entry.Link, err = os.Readlink(path)
	case seen.Mode.IsRegular():
		var file *os.File
		if file, err = os.Open(path); err == nil {
			defer file.Close()
			entry.Blob, err = blob.Digest(file)
		}
	}
	if err != nil {
		entry.Mode = fs.ModeIrregular
	}
	return entry
}
