package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"hecate/internal/files/blob"
	"hecate/internal/host/statedir"
	"hecate/internal/protocol/wire"
)

// File is a file or symlink that a job wrote.
type File struct {
	// Path is relative to the tree's root.
	Path  string     `cbor:"Path"`
	Stamp blob.Stamp `cbor:"Stamp"`
	Link  string     `cbor:"Link,omitempty"`
	// Fetched is set if the coordinator has fetched this version of the file.
	Fetched bool `cbor:"Fetched,omitempty"`
}

// List returns the files and symlinks that an owner has written. In kept directories and in a Site, it returns only
// those that match patterns.
func (m *Manager) List(owner string, patterns []string) []File {
	return m.list(owner, patterns, !m.jobs.Busy(owner))
}

// Wrote reports whether an owner whose only attempt has just ended has any files to list.
func (m *Manager) Wrote(plan Plan) bool { return len(m.list(plan.Owner, plan.Out, true)) > 0 }

func (m *Manager) list(owner string, patterns []string, ended bool) (all []File) {
	m.withAreas(owner, func(dirs []string) {
		fetched := m.fetchedStamps(owner)
		listed := map[string]bool{}
		for _, dir := range dirs {
			a := m.recent.load(dir)
			files, _ := a.scan(patterns, ended)
			for _, file := range files {
				isSpecial := !file.Stamp.Mode.IsRegular() && file.Link == ""
				if isSpecial || a.inRepository(file.Path) {
					continue
				}
				for listed[file.Path] {
					file.Path += earlierSuffix
				}
				listed[file.Path] = true
				file.Fetched = fetched[file.Path] == file.Stamp
				all = append(all, file)
			}
		}
	})
	return all
}

// earlierSuffix is added to the listed path of the older file if an array wrote the same path in two workspaces.
const earlierSuffix = ".earlier"

// Open opens the version of a file that List returned. A file that a running job has appended to still counts as
// that version, up to the listed size.
func (m *Manager) Open(owner string, file File) (opened *os.File, err error) {
	err = fmt.Errorf("%s has changed or gone", file.Path)
	paths := []string{file.Path}
	for path := file.Path; strings.HasSuffix(path, earlierSuffix); {
		path = strings.TrimSuffix(path, earlierSuffix)
		paths = append(paths, path)
	}
	m.withAreas(owner, func(dirs []string) {
		for i, dir := range dirs {
			for _, path := range paths {
				candidate, openErr := m.openInArea(owner, dir, path, file.Stamp.Mode)
				if errors.Is(openErr, fs.ErrPermission) {
					err = errors.New("the job made it unreadable")
				}
				if openErr != nil {
					continue
				}
				same, larger := compareWithStamp(candidate, file.Stamp)
				if same || larger && i == 0 && m.jobs.Busy(owner) { // a running job writes only to its first area
					opened, err = candidate, nil
					return
				}
				_ = candidate.Close()
			}
		}
	})
	return opened, err
}

// compareWithStamp reports whether an open file still has the listed stamp, and whether it has grown.
func compareWithStamp(file *os.File, listed blob.Stamp) (same, larger bool) {
	info, err := file.Stat()
	if err != nil {
		return false, false
	}
	return blob.StampOf(info) == listed, info.Size() > listed.Size
}

// openInArea opens a file in an area's tree. It overrides missing read permission, except in a Site or while the
// owner is running.
func (m *Manager) openInArea(owner, dir, path string, mode fs.FileMode) (*os.File, error) {
	file, err := os.OpenInRoot(rootOf(dir), path)
	if errors.Is(err, fs.ErrPermission) && !m.jobs.Busy(owner) && loadArea(dir).Plan.Site == "" {
		return openUnreadable(rootOf(dir), path, mode)
	}
	return file, err
}

// openUnreadable makes a file readable, opens it, and restores its mode.
func openUnreadable(dir, path string, mode fs.FileMode) (*os.File, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	_ = root.Chmod(path, mode|0o400) // Open reports any failure
	defer func() { _ = root.Chmod(path, mode) }()
	return root.Open(path)
}

// rootOf returns the root of the area in dir. It loads the record only if the area has no tree, as with a Site.
func rootOf(dir string) string {
	if _, err := os.Stat(filepath.Join(dir, treeDir)); err == nil {
		return filepath.Join(dir, treeDir)
	}
	return loadArea(dir).root()
}

func (m *Manager) fetchedStamps(owner string) map[string]blob.Stamp {
	data, _ := os.ReadFile(filepath.Join(m.ownerDir(owner), fetchedFile))
	stamps, _ := wire.Unmarshal[map[string]blob.Stamp](data) // with no record, nothing counts as fetched
	if stamps == nil {
		return map[string]blob.Stamp{}
	}
	return stamps
}

// Fetched records that files have been copied safely to the coordinator. last says that the owner will run no more
// attempts, which ends an array's reservation of its area.
func (m *Manager) Fetched(owner string, files []File, last bool) error {
	if last {
		m.EndHold(owner)
	}
	if len(files) == 0 {
		m.RemoveIfEmpty(owner)
		return nil
	}
	defer m.locks.Lock(m.ownerDir(owner))()
	stamps := m.fetchedStamps(owner)
	for _, file := range files {
		stamps[file.Path] = file.Stamp
	}
	data, err := wire.Marshal(stamps)
	if err != nil {
		return err
	}
	return statedir.WriteFile(filepath.Join(m.ownerDir(owner), fetchedFile), data)
}
