package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"hecate/internal/files/blob"
	"hecate/internal/host/statedir"
	"hecate/internal/protocol/wire"
)

// File is something that a job wrote.
type File struct {
	// Path is from the tree's root.
	Path  string     `cbor:"Path"`
	Stamp blob.Stamp `cbor:"Stamp"`
	Link  string     `cbor:"Link,omitempty"`
	// Fetched is set if the coordinator has taken this very version.
	Fetched bool `cbor:"Fetched,omitempty"`
}

// Matches reports whether a pattern names path, or a directory above it.
func Matches(patterns []string, path string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return pattern == "." || pattern == path || strings.HasPrefix(path, pattern+"/") ||
			doublestar.MatchUnvalidated(pattern, path) || doublestar.MatchUnvalidated(pattern+"/**", path)
	})
}

// mayMatch reports whether anything in dir could match.
func mayMatch(patterns []string, dir string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		base, rest := doublestar.SplitPattern(pattern)
		if strings.Contains(rest, "**") {
			return base == "." || strings.HasPrefix(dir+"/", base+"/") || strings.HasPrefix(base, dir+"/")
		}
		parts, depth := strings.Split(pattern, "/"), strings.Count(dir, "/")+1
		return Matches([]string{strings.Join(parts[:min(depth, len(parts))], "/")}, dir)
	})
}

// withAreas calls use with an owner's areas, the newest first, while none can change hands.
func (m *Manager) withAreas(owner string, use func(dirs []string)) {
	var dirs []string
	if workspace := m.workspaceOf(owner); workspace != "" {
		defer m.areas.Lock(workspace)()
		if ownerOf(workspace) == owner {
			dirs = append(dirs, workspace)
		}
	}
	defer m.areas.Lock(m.own(owner))()
	use(append(dirs, m.own(owner)))
}

// List returns the files and symlinks that an owner has written: all that are
// outside the directories that stay, and those inside that match patterns.
func (m *Manager) List(owner string, patterns []string) []File {
	return m.list(owner, patterns, !m.jobs.Busy(owner))
}

// Wrote reports whether the one attempt of an owner, which has just ended, left anything to list.
func (m *Manager) Wrote(plan Plan) bool { return len(m.list(plan.Owner, plan.Out, true)) > 0 }

func (m *Manager) list(owner string, patterns []string, ended bool) (all []File) {
	m.withAreas(owner, func(dirs []string) {
		fetched, listed := m.fetched(owner), map[string]bool{}
		for _, dir := range dirs {
			a := m.recent.load(dir)
			files, _ := a.scan(patterns, ended)
			for _, file := range files {
				if (file.Stamp.Mode.IsRegular() || file.Link != "") && !a.inRepository(file.Path) {
					for listed[file.Path] {
						file.Path += earlierSuffix
					}
					file.Fetched, listed[file.Path] = fetched[file.Path] == file.Stamp, true
					all = append(all, file)
				}
			}
		}
	})
	return all
}

// earlierSuffix lists a file that an array wrote in two workspaces, one after the other.
const earlierSuffix = ".earlier"

// Open opens the version of a file that was listed.
func (m *Manager) Open(owner string, file File) (opened *os.File, err error) {
	err = fmt.Errorf("%s has changed or gone", file.Path)
	m.withAreas(owner, func(dirs []string) {
		for _, dir := range dirs {
			for _, path := range slices.Compact([]string{file.Path, strings.TrimSuffix(file.Path, earlierSuffix)}) {
				candidate, openErr := os.OpenInRoot(rootOf(dir), path)
				if errors.Is(openErr, fs.ErrPermission) && !m.jobs.Busy(owner) && load(dir).Plan.Site == "" {
					candidate, openErr = openUnreadable(rootOf(dir), path, file.Stamp.Mode)
				}
				if errors.Is(openErr, fs.ErrPermission) {
					err = errors.New("the job made it unreadable")
				}
				if openErr != nil {
					continue
				}
				// One that is being appended to is still good for the length that was listed.
				if info, statErr := candidate.Stat(); statErr == nil && (blob.StampOf(info) == file.Stamp || info.Size() > file.Stamp.Size && dir == dirs[0] && m.jobs.Busy(owner)) {
					opened, err = candidate, nil
					return
				}
				_ = candidate.Close()
			}
		}
	})
	return opened, err
}

// openUnreadable opens a file that its owner has no permission to read, and leaves its mode as it was.
func openUnreadable(dir, path string, mode fs.FileMode) (*os.File, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	_ = root.Chmod(path, mode|0o400) // if that fails, so does the open
	defer func() { _ = root.Chmod(path, mode) }()
	return root.Open(path)
}

// rootOf reads an area's record only if it has no tree of its own.
func rootOf(dir string) string {
	if _, err := os.Stat(filepath.Join(dir, treeDir)); err == nil {
		return filepath.Join(dir, treeDir)
	}
	return load(dir).root()
}

func (m *Manager) fetched(owner string) map[string]blob.Stamp {
	data, _ := os.ReadFile(filepath.Join(m.own(owner), "fetched"))
	stamps, _ := wire.Unmarshal[map[string]blob.Stamp](data) // with no record, nothing counts as fetched
	if stamps == nil {
		return map[string]blob.Stamp{}
	}
	return stamps
}

// Fetched records that files are safe elsewhere. If last is set, the owner runs nothing more.
func (m *Manager) Fetched(owner string, files []File, last bool) error {
	if last {
		m.mu.Lock()
		delete(m.held, owner)
		m.mu.Unlock()
	}
	if len(files) == 0 {
		m.Tidy(owner)
		return nil
	}
	defer m.areas.Lock(m.own(owner))()
	stamps := m.fetched(owner)
	for _, file := range files {
		stamps[file.Path] = file.Stamp
	}
	data, err := wire.Marshal(stamps)
	if err != nil {
		return err
	}
	return statedir.WriteFile(filepath.Join(m.own(owner), "fetched"), data)
}
