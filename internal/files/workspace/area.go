package workspace

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/host/statedir"
	"hecate/internal/protocol/wire"
)

// area is a tree with its record.
type area struct {
	dir string
	record
	laid  []laid
	index map[string]int // of laid, by path
	// intact says of each of those whether the last scan found it as it was laid. It is nil before any.
	intact []bool
}

// record is what is saved of an area.
type record struct {
	// Plan is its owner's. While the tree is being laid out it has none.
	Plan Plan `cbor:"Plan"`
	// Since is when the owner began.
	Since time.Time `cbor:"Since"`
	// Packed holds the entries that were laid out.
	Packed []byte `cbor:"Packed"`
	// Before holds the files that matched Plan.Out before the owner began, in a Site or a kept directory.
	// It is nil if they were too many, and in a record of version 1.0. Since then decides.
	Before map[string]blob.Stat `cbor:"Before"`
}

// laid is an entry as it was put in the tree.
type laid struct {
	blob.Entry
	as blob.Stat
}

// recent keeps the workspace that was laid out last for a while, since the next job most likely wants it too.
type recent struct {
	mu     sync.Mutex
	area   *area
	record blob.Stat
	expiry *time.Timer
}

func (r *recent) keep(a *area) {
	const keptFor = time.Minute
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.area = a; a == nil {
		return
	} else if r.expiry == nil {
		r.expiry = time.AfterFunc(keptFor, func() { r.keep(nil) })
	}
	r.record = blob.Sight(filepath.Join(a.dir, "record"))
	r.expiry.Reset(keptFor)
}

// load returns an area, which the caller has locked.
func (r *recent) load(dir string) *area {
	r.mu.Lock()
	a, record := r.area, r.record
	r.mu.Unlock()
	if a != nil && a.dir == dir && blob.Sight(filepath.Join(dir, "record")) == record {
		return &area{dir: dir, record: a.record, laid: a.laid, index: a.index}
	}
	return load(dir)
}

func load(dir string) *area {
	data, _ := os.ReadFile(filepath.Join(dir, "record"))
	a := &area{dir: dir}
	a.record, _ = wire.Unmarshal[record](data) // with no record, all that is in the tree was written by its owner
	entries := make([]laid, 0, len(a.Packed)/64)
	for r := blob.NewPackReader(a.Packed); r.More(); {
		entries = append(entries, laid{blob.UnpackEntry(r), blob.UnpackStat(r)})
	}
	a.setLaid(entries)
	return a
}

func (a *area) save() error {
	list := make(blob.PackWriter, 0, 96*len(a.laid))
	for _, l := range a.laid {
		l.Pack(&list)
		l.as.Pack(&list)
	}
	a.Packed = list
	data, err := wire.Marshal(a.record)
	a.Packed = nil
	if err != nil {
		return err
	}
	return statedir.WriteFile(filepath.Join(a.dir, "record"), data)
}

func (a *area) root() string { return cmp.Or(a.Plan.Site, filepath.Join(a.dir, treeDir)) }

func (a *area) setLaid(entries []laid) {
	same := len(entries) == len(a.laid)
	for i := 0; same && i < len(entries); i++ {
		same = entries[i].Path == a.laid[i].Path
	}
	if a.laid, a.intact = entries, nil; same {
		return
	}
	a.index = make(map[string]int, len(entries))
	for i := range entries {
		a.index[entries[i].Path] = i
	}
}

// keeps reports whether path is, or is in, a directory that stays from job to job.
func (a *area) keeps(path string) bool { return Keeps(a.Plan.Keep, path) }

// Keeps reports whether path is, or is in, one of the directories of a Plan's Keep.
func Keeps(keep []string, path string) bool {
	return slices.ContainsFunc(keep, func(kept string) bool {
		if strings.Contains(kept, "/") {
			return strings.HasPrefix(path+"/", kept+"/")
		}
		return strings.Contains(path, kept) && strings.Contains("/"+path+"/", "/"+kept+"/")
	})
}

// inRepository reports whether path is part of the git repository that travelled with the tree, if one did.
func (a *area) inRepository(path string) bool {
	_, travelled := a.index[".git"]
	return travelled && strings.HasPrefix(path, ".git/")
}
