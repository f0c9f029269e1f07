package checkpoint

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/files/retention"
	"hecate/internal/host/statedir"
	"hecate/internal/protocol/wire"
)

// Record is what a node knows of its latest copy. It is on disk before anyone hears of the copy.
type Record struct {
	Copy
	// Final is set once the attempt has ended, and no later copy will be taken.
	Final bool `cbor:"Final,omitempty"`
}

func (s Store) recordPath() string { return filepath.Join(s.Dir, "latest") }

// Latest returns the store's record, which is zero if no copy has been taken.
func (s Store) Latest() Record {
	data, _ := os.ReadFile(s.recordPath())
	record, _ := wire.Unmarshal[Record](data)
	return record
}

func (s Store) save(record Record) error {
	data, err := wire.Marshal(record)
	if err == nil {
		err = os.MkdirAll(s.Dir, 0o700)
	}
	if err != nil {
		return err
	}
	return statedir.WriteFile(s.recordPath(), data)
}

// Watcher takes copies of the directory of one attempt. It is not safe for concurrent use.
type Watcher struct {
	store Store
	dir   string
	// Latest is the last copy that was taken on this node, or zero.
	Latest Copy
	// last holds the files of that copy, or of the one that the attempt started with.
	last map[string]version
	// changed holds all the files of the last Look, or is nil if they equal those of the last copy.
	changed map[string]blob.Stat
	judge   judge
}

// version is a file of a copy, with the Stat that its source had.
type version struct {
	blob.Entry
	stat blob.Stat
}

// Watch returns a watcher of the checkpoint below start. untouched says that the job has not run since Restore.
func (s Store) Watch(start string, plan Plan, untouched bool) *Watcher {
	w := &Watcher{
		store: s, dir: filepath.Join(start, plan.Dir), Latest: s.Latest().Copy, last: map[string]version{},
		judge: judge{lead: min(plan.Every, maxLead)},
	}
	tree := plan.From
	if w.Latest.Tree != (blob.Blob{}) {
		tree = w.Latest.Tree
	}
	entries, _ := s.Manifest(tree) // without it, every file counts as new
	for _, entry := range entries {
		v := version{Entry: entry}
		if untouched {
			v.stat = steady(blob.Lstat(filepath.Join(w.dir, entry.Path)))
		}
		w.last[entry.Path] = v
	}
	return w
}

// Writing returns the files below a directory that the job has open for writing, and whether it appends to each.
type Writing func(dir string) map[string]bool

// Look notes what has changed in the directory, and what is being written.
func (w *Watcher) Look(now time.Time, writing Writing) {
	w.changed = w.list()
	if maps.EqualFunc(w.changed, w.last, func(stat blob.Stat, v version) bool { return stat == v.stat }) {
		w.changed = nil
		w.judge.forget()
		return
	}
	w.judge.observe(now, w.changed, w.last, writing(w.dir))
}

// Take takes a copy if the Look just before has found a new save that is whole.
func (w *Watcher) Take(now time.Time) error {
	if w.changed == nil {
		return nil
	}
	if leftOut, ok := w.judge.whileRunning(now, w.changed, w.last); ok {
		return w.take(now, w.changed, leftOut)
	}
	return nil
}

// Finish takes the last copy, of an attempt whose processes have all gone. If the attempt was cut off in the middle
// of a save, the copy before stays.
func (w *Watcher) Finish(now time.Time, end Ending) (err error) {
	files := w.list()
	if leftOut, ok := w.judge.atEnd(now, files, w.last, end, end.Unfinished(w.dir)); ok {
		err = w.take(now, files, leftOut)
	}
	return errors.Join(err, w.store.save(Record{Copy: w.Latest, Final: true}))
}

// list returns the directory's files, symlinks and subdirectories.
func (w *Watcher) list() map[string]blob.Stat {
	files := map[string]blob.Stat{}
	_ = filepath.WalkDir(w.dir+"/", func(path string, _ fs.DirEntry, _ error) error {
		stat, name := blob.Lstat(path), strings.TrimPrefix(path, w.dir+"/")
		if stat.Found() && stat.Mode&fs.ModeIrregular == 0 && name != "" {
			files[name] = steady(stat)
		}
		return nil // what has just been deleted is not missed
	})
	return files
}

// steady drops a directory's size and times, which change with its content.
func steady(stat blob.Stat) blob.Stat {
	if stat.Mode.IsDir() {
		return blob.Stat{Stamp: blob.Stamp{Mode: stat.Mode}}
	}
	return stat
}

// take stores a copy of the files. Those that are left out keep the version that they had in the last copy.
func (w *Watcher) take(now time.Time, files map[string]blob.Stat, leftOut exclusions) error {
	next, fresh, size := map[string]version{}, []string{}, int64(0)
	for path, stat := range files {
		switch old, known := w.last[path]; {
		case known && (old.stat == stat || leftOut.has(path)):
			next[path] = old
		case !leftOut.has(path):
			fresh, size = append(fresh, path), size+stat.Size
		}
	}
	if leftOut.midSave { // the job may have deleted an old save to make room for the one that it is writing
		keepDeleted(next, w.last, files)
	}
	if len(fresh) == 0 && len(next) == len(w.last) {
		return nil
	}
	batch, err := w.store.NewBatch("")
	if err == nil {
		defer batch.Abort()
		err = retention.Require(w.store.Dir, size)
	}
	for i := 0; i < len(fresh) && err == nil; i++ {
		next[fresh[i]], err = w.read(batch, fresh[i], files[fresh[i]])
	}
	changed := func(path string) bool { return steady(blob.Lstat(filepath.Join(w.dir, path))) != files[path] }
	if slices.ContainsFunc(fresh, changed) { // the next save has begun
		return nil
	}
	if err != nil {
		return err
	}
	return w.commit(batch, next, now)
}

// keepDeleted adds the files of the last copy that are gone, unless something else has taken their directory's name.
func keepDeleted(next, last map[string]version, files map[string]blob.Stat) {
	for _, path := range slices.Sorted(maps.Keys(last)) {
		parent := filepath.Dir(path)
		if _, exists := files[path]; !exists && (parent == "." || next[parent].Mode.IsDir() && !replaced(files, parent)) {
			next[path] = last[path]
		}
	}
}

func replaced(files map[string]blob.Stat, dir string) bool {
	return files[dir].Found() && !files[dir].Mode.IsDir()
}

func (w *Watcher) read(batch *blob.Batch, path string, stat blob.Stat) (v version, err error) {
	v = version{blob.Entry{Path: path, Mode: stat.Mode, Modified: stat.Modified}, stat}
	switch source := filepath.Join(w.dir, path); {
	case stat.Mode.IsRegular():
		v.Blob, err = batch.AddFile(source)
	case stat.Mode&fs.ModeSymlink != 0:
		v.Link, err = os.Readlink(source)
	}
	return v, err
}

func (w *Watcher) commit(batch *blob.Batch, next map[string]version, now time.Time) (err error) {
	taken := Copy{Taken: now}
	var entries []blob.Entry
	for _, path := range slices.Sorted(maps.Keys(next)) {
		entries = append(entries, next[path].Entry)
		if !next[path].Mode.IsDir() {
			taken.Files++
		}
	}
	taken.Bytes = blob.TotalSize(entries)
	if taken.Tree, err = batch.AddManifest(entries); err == nil {
		err = batch.Commit()
	}
	if err == nil {
		err = w.store.save(Record{Copy: taken})
	}
	if err == nil {
		w.last, w.Latest = next, taken
	}
	return err
}
