package workspace

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/host/statedir"
	"hecate/internal/protocol/wire"
)

// The names in an area's directory.
const (
	// treeDir holds the files that the job sees.
	treeDir = "tree"
	// recordFile holds the area's record.
	recordFile = "record"
	// ownerLink is a symlink whose target is the owner's name. It is created last, once the tree is complete.
	ownerLink = "owner"
	// workspaceLink, in an owner's private area, is a symlink to the workspace that the owner had last.
	workspaceLink = "workspace"
	// fetchedFile, in an owner's private area, holds the stamps of the files that have been fetched.
	fetchedFile = "fetched"
	// parkedDir, in a workspace, holds the directories that an earlier job kept and the current job does not keep.
	parkedDir = "parked"
	// shadowedDir, in a workspace, holds the kept files whose paths are taken by the current job's snapshot.
	shadowedDir = "shadowed"
)

// area is a tree and its record, loaded into memory.
type area struct {
	dir string
	record
	// placed lists the snapshot's entries that were put in the tree. index maps their paths to positions in placed.
	placed []placedEntry
	index  map[string]int
	// intact[i] is set if the last scan found placed[i] unchanged. It is nil before the first scan.
	intact []bool
	// cached is the area in cache that this one is a copy of. Both are nil if it was read from disk.
	cached *area
	cache  *areaCache
}

// record is the part of an area that is saved on disk.
type record struct {
	// Plan is the plan of the last job whose layout was completed.
	Plan Plan `cbor:"Plan"`
	// Since is when the owner got the area.
	Since time.Time `cbor:"Since"`
	// Packed is the encoded form of area.placed.
	Packed []byte `cbor:"Packed"`
	// Before holds the files in a Site or a kept directory that already matched Plan.Out when the owner got the area.
	// It is nil if there were too many, and in a record of version 1.0. A file's ctime is then compared with Since.
	Before map[string]blob.Stat `cbor:"Before"`
}

// placedEntry is an entry of a snapshot in the tree.
type placedEntry struct {
	blob.Entry
	// stat is from just after the entry was written. It is zero until then.
	stat blob.Stat
}

// loadArea reads an area's record. If there is none, every file in the tree counts as written by the owner.
func loadArea(dir string) *area {
	data, _ := os.ReadFile(filepath.Join(dir, recordFile))
	a := &area{dir: dir}
	a.record, _ = wire.Unmarshal[record](data)
	entries := make([]placedEntry, 0, len(a.Packed)/64)
	for r := blob.NewPackReader(a.Packed); r.More(); {
		entries = append(entries, placedEntry{blob.UnpackEntry(r), blob.UnpackStat(r)})
	}
	a.setPlaced(entries)
	return a
}

func (a *area) save() error {
	list := make(blob.PackWriter, 0, 128*len(a.placed))
	for _, entry := range a.placed {
		entry.Pack(&list)
		entry.stat.Pack(&list)
	}
	a.Packed = list
	data, err := wire.Marshal(a.record)
	a.Packed = nil
	if err != nil {
		return err
	}
	return statedir.WriteFile(filepath.Join(a.dir, recordFile), data)
}

// root returns the directory that holds the job's files.
func (a *area) root() string { return cmp.Or(a.Plan.Site, filepath.Join(a.dir, treeDir)) }

// setPlaced replaces a.placed. It rebuilds the index only if the paths have changed.
func (a *area) setPlaced(entries []placedEntry) {
	samePaths := len(entries) == len(a.placed)
	for i := 0; samePaths && i < len(entries); i++ {
		samePaths = entries[i].Path == a.placed[i].Path
	}
	a.placed = entries
	a.intact, a.cached, a.cache = nil, nil, nil
	if samePaths {
		return
	}
	a.index = make(map[string]int, len(entries))
	for i := range entries {
		a.index[entries[i].Path] = i
	}
}

// keeps reports whether path is a kept directory or is inside one.
func (a *area) keeps(path string) bool { return Keeps(a.Plan.Keep, path) }

// Keeps reports whether path is one of the directories in keep, or is inside one. See Plan.Keep for the format.
func Keeps(keep []string, path string) bool {
	return slices.ContainsFunc(keep, func(kept string) bool {
		if strings.Contains(kept, "/") {
			return strings.HasPrefix(path+"/", kept+"/")
		}
		return strings.Contains(path, kept) && strings.Contains("/"+path+"/", "/"+kept+"/")
	})
}

// inRepository reports whether path is part of a git repository that was sent with the snapshot.
func (a *area) inRepository(path string) bool {
	_, sent := a.index[".git"]
	return sent && strings.HasPrefix(path, ".git/")
}

// ownerOf returns an area's owner, or "". It is much cheaper than loading the record.
func ownerOf(dir string) string {
	owner, _ := os.Readlink(filepath.Join(dir, ownerLink))
	return owner
}

// relink replaces the symlink at path. If target is empty, it only removes the symlink.
func relink(path, target string) error {
	if err := os.Remove(path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if target == "" {
		return nil
	}
	return os.Symlink(target, path)
}
