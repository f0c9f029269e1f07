// Package results writes a job's results into a local directory. Each file is written atomically, and replaces an
// existing file only if that file's content is known to exist elsewhere.
package results

import (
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
	"hecate/internal/files/sparse"
	"hecate/internal/files/workspace"
	"hecate/internal/host/statedir"
	"hecate/internal/protocol/wire"
)

// Job describes the attempt whose results are delivered.
type Job struct {
	Origin
	Array bool
	// OwnDir is set if the results go into a directory that is named after the job. Another job's results there come
	// from a queue that gave out the same id, so they are not an older version of these.
	OwnDir bool
	// MaybeDamaged is set if a power cut may have damaged the attempt's files. They then never overwrite a local file.
	MaybeDamaged bool
	Submitted    time.Time
	// Out holds the patterns of the results that the job asked for.
	Out []string
	// Snapshot holds the files that the job started with, by their paths in the target directory. It is nil if the job
	// was not submitted from that directory.
	Snapshot map[string]blob.Entry
}

// Target is a directory that receives one attempt's results. It is safe for concurrent use.
type Target struct {
	dir    string
	job    Job
	ledger *Ledger
	// changedDirs holds the directories into which results were renamed. The ledger's lock guards it.
	changedDirs map[string]bool
}

// Open returns the Target for delivering a job's results into dir, which must exist.
func Open(state statedir.Dir, dir string, j Job) (*Target, error) {
	resolved, err := filepath.EvalSymlinks(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has been moved or deleted", dir)
	}
	if err != nil {
		return nil, err
	}
	return &Target{dir: resolved, job: j, ledger: LedgerOf(state, resolved), changedDirs: map[string]bool{}}, nil
}

// Sync flushes the directories that received results, so that the renames survive a power cut. It must not run
// concurrently with Put.
func (t *Target) Sync() {
	for dir := range t.changedDirs {
		_ = statedir.Sync(dir) // some file systems cannot sync a directory
	}
}

// Result is a file to deliver.
type Result struct {
	workspace.File
	// Name is the wanted path, relative to the target directory.
	Name string
	// Time is the modification time to give the file.
	Time time.Time
	// Fetch passes on the content, starting at offset. If it fails with wire.ErrBroken, a later Put resumes the download.
	Fetch func(offset int64, to sparse.Sink) error
}

// Outcome says where a result went. Its paths are relative to the target directory.
type Outcome struct {
	// Path differs from the result's Name if a local file kept that name.
	Path string
	// Moved is set if another result had the name and was renamed. Moved.Path is its new name.
	Moved Record
}

// Put delivers a result: it downloads the file under a temporary name, syncs it, and then renames it.
func (t *Target) Put(r Result) (outcome Outcome, err error) {
	if why := Refusal(workspace.File{Path: r.Name, Link: r.Link}); why != "" {
		return Outcome{}, errors.New(why)
	}
	dest, err := t.makeDirectory(filepath.Dir(r.Name))
	if err != nil {
		return Outcome{}, err
	}
	if r.Link != "" && !staysInside(filepath.Join(dest.sinceLink, filepath.Base(r.Name)), r.Link) {
		return Outcome{}, fmt.Errorf("it is a symlink to %s, outside the directory", r.Link)
	}
	// The name is the same on every try, so that a download can resume.
	partialName := snapshot.PartialPrefix + statedir.Digest(fmt.Sprint(t.job.Origin, r.Path, r.Stamp))
	d := delivery{
		Target: t, Record: Record{Result: r.Path, Origin: t.job.Origin},
		dir: dest.resolved, partial: filepath.Join(dest.resolved, partialName),
	}
	d.Entry, err = download(d.partial, r)
	if err == nil {
		outcome, err = d.install(r.Name)
	}
	if !errors.Is(err, wire.ErrBroken) {
		_ = os.Remove(d.partial)
	}
	return outcome, err
}

// download writes a result to the path partial, continuing after any bytes already there, and returns its entry.
func download(partial string, r Result) (blob.Entry, error) {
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
	w := sparse.Writer{File: out, Sum: sha256.New()}
	w.Size, err = io.Copy(w.Sum, out)
	if err == nil && w.Size < r.Stamp.Size {
		err = r.Fetch(w.Size, w.Put)
	}
	if err == nil && w.EndsInHole() {
		err = out.Sync() // a later try trusts the file's size, so that must not reach the disk before the data
	}
	if err == nil {
		err = w.Finish()
	}
	if err != nil {
		return entry, err
	}
	entry.Size, err = out.Seek(0, io.SeekEnd)
	if err != nil {
		return entry, err
	}
	if entry.Size != r.Stamp.Size {
		return entry, errors.New("it changed while it was fetched")
	}
	entry.Hash = blob.Hash(w.Sum.Sum(nil))
	// Some file systems support neither modes nor times.
	_ = out.Chmod(entry.Mode)
	_ = os.Chtimes(partial, time.Time{}, r.Time)
	return entry, out.Sync()
}
