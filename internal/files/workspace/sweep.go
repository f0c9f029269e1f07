package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"hecate/internal/files/retention"
)

// RemoveIfEmpty removes an owner's private area if the owner has ended, never had a workspace, and wrote nothing.
func (m *Manager) RemoveIfEmpty(owner string) {
	if m.inUse(owner) || m.workspaceOf(owner) != "" {
		return
	}
	ownerDir := m.ownerDir(owner)
	defer m.locks.Lock(ownerDir)()
	if a := loadArea(ownerDir); a.Plan.Site == "" && !m.inUse(owner) {
		if files, _ := a.scan(nil, true); len(files) == 0 {
			retention.Remove(ownerDir)
		}
	}
}

// RemoveAllEmpty removes every private area that is empty and whose owner is not busy. It is cheap: it scans no tree.
func (m *Manager) RemoveAllEmpty() {
	for _, owner := range m.Owners() {
		m.removeEmptyArea(owner)
	}
}

func (m *Manager) removeEmptyArea(owner string) {
	dir := m.ownerDir(owner)
	defer m.locks.Lock(dir)()
	entries, _ := os.ReadDir(dir)
	hasState := slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		return e.Name() != ownerLink && e.Name() != treeDir
	})
	if m.jobs.Busy(owner) || hasState {
		return
	}
	err := os.Remove(filepath.Join(dir, treeDir)) // fails unless it is empty
	if err == nil || errors.Is(err, os.ErrNotExist) {
		retention.Remove(dir)
	}
}

// Limits says what a sweep deletes.
type Limits struct {
	// Workspaces applies to idle workspaces, and Fetched to private areas whose files have all been fetched.
	Workspaces, Fetched retention.Policy
	// Unfetched is how long files are kept that nobody has fetched. No size limit ever applies to them.
	Unfetched time.Duration
}

// Sweep deletes idle workspaces and old results, and returns the bytes that it freed. It never deletes the files of
// an owner that is running or whose results are owed.
func (m *Manager) Sweep(limits Limits) (freed int64) {
	freed += limits.Workspaces.Sweep(m.workspacesDir, m.removeIdleWorkspace)
	freed += limits.Fetched.Sweep(m.ownersDir, m.expireIfFetched)
	freed += retention.OlderThan(limits.Unfetched).Sweep(m.ownersDir, m.expire)
	return freed
}

// removeIdleWorkspace deletes a workspace that is not in use, after it has moved the last owner's files out.
func (m *Manager) removeIdleWorkspace(dir string) (freed int64) {
	defer m.locks.Lock(dir)()
	if m.inUse(ownerOf(dir)) {
		return 0
	}
	if err := m.vacate(loadArea(dir), true); err != nil {
		return 0
	}
	return retention.Free(dir)
}

func (m *Manager) expireIfFetched(dir string) (freed int64) {
	if m.hasUnfetched(filepath.Base(dir)) {
		return 0
	}
	return m.expire(dir)
}

func (m *Manager) hasUnfetched(owner string) bool {
	return slices.ContainsFunc(m.List(owner, nil), func(f File) bool { return !f.Fetched })
}

// Unfetched counts the owners that have files which nobody has fetched.
func (m *Manager) Unfetched() (count int) {
	for _, owner := range m.Owners() {
		if m.hasUnfetched(owner) {
			count++
		}
	}
	return count
}

// expire deletes a private area, unless its owner is in use, still has a workspace, or has results that are owed.
func (m *Manager) expire(dir string) (freed int64) {
	owner := filepath.Base(dir)
	m.withAreas(owner, func(dirs []string) {
		if len(dirs) == 1 && !m.inUse(owner) && !m.jobs.Owed(owner) {
			freed = retention.Free(dir)
		}
	})
	return freed
}

// Discard deletes the files that an owner wrote, except those in kept directories or in a Site, and returns the bytes
// that it freed. It deletes nothing if the owner is running or its results are owed.
func (m *Manager) Discard(owner string) (freed int64) {
	m.withAreas(owner, func(dirs []string) {
		if m.jobs.Busy(owner) || m.jobs.Owed(owner) {
			return
		}
		if len(dirs) > 1 {
			_ = loadArea(dirs[0]).clear(nil, func(_ File, path string) error {
				freed += retention.Free(path)
				return nil
			})
		}
		freed += retention.Free(m.ownerDir(owner))
	})
	return freed
}
