package workspace

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"hecate/internal/files/retention"
)

// Tidy removes the area of an owner that has ended and has written nothing.
func (m *Manager) Tidy(owner string) {
	if m.inUse(owner) || m.workspaceOf(owner) != "" {
		return
	}
	own := m.own(owner)
	defer m.areas.Lock(own)()
	if a := load(own); a.Plan.Site == "" && !m.inUse(owner) {
		if files, _ := a.scan(nil, true); len(files) == 0 {
			retention.Remove(own)
		}
	}
}

// TidyAll removes every area that is empty and has no job. It reads no tree.
func (m *Manager) TidyAll() {
	owners, _ := os.ReadDir(m.owners)
	for _, owner := range owners {
		own := m.own(owner.Name())
		unlock := m.areas.Lock(own)
		if names, _ := os.ReadDir(own); !m.jobs.Busy(owner.Name()) && !slices.ContainsFunc(names, func(e os.DirEntry) bool { return e.Name() != "owner" && e.Name() != treeDir }) {
			if err := os.Remove(filepath.Join(own, treeDir)); err == nil || errors.Is(err, os.ErrNotExist) {
				retention.Remove(own)
			}
		}
		unlock()
	}
}

// Limits says what a sweep deletes.
type Limits struct {
	// Workspaces and Fetched are what can be had again.
	Workspaces, Fetched retention.Policy
	// Unfetched is how long results last that nobody has fetched. No size ever counts against them.
	Unfetched time.Duration
}

// Sweep deletes idle workspaces and old results, and returns the bytes that it freed. It leaves all
// that a running job has, and all that is owed.
func (m *Manager) Sweep(limits Limits) (freed int64) {
	freed += limits.Workspaces.Sweep(m.workspaces, func(dir string) int64 {
		defer m.areas.Lock(dir)()
		if m.inUse(ownerOf(dir)) || m.vacate(load(dir), true) != nil {
			return 0
		}
		return retention.Free(dir) // measured only now, as the owner's files have moved out
	})
	freed += limits.Fetched.Sweep(m.owners, func(dir string) int64 {
		if m.hasUnfetched(filepath.Base(dir)) {
			return 0
		}
		return m.expire(dir)
	})
	return freed + retention.Policy{Age: limits.Unfetched, Size: math.MaxInt64}.Sweep(m.owners, m.expire)
}

func (m *Manager) hasUnfetched(owner string) bool {
	return slices.ContainsFunc(m.List(owner, nil), func(f File) bool { return !f.Fetched })
}

// Unfetched counts the owners that have files which nobody has fetched.
func (m *Manager) Unfetched() int {
	owners, _ := os.ReadDir(m.owners)
	return len(slices.DeleteFunc(owners, func(owner os.DirEntry) bool { return !m.hasUnfetched(owner.Name()) }))
}

// expire deletes an owner's area, unless that is owed, or part of it is in a workspace.
func (m *Manager) expire(dir string) (freed int64) {
	owner := filepath.Base(dir)
	m.withAreas(owner, func(dirs []string) {
		if len(dirs) == 1 && !m.inUse(owner) && !m.jobs.Owed(owner) {
			freed = retention.Free(dir)
		}
	})
	return freed
}

// Discard deletes all that an owner wrote, but for what is in kept directories or in a Site, and returns
// the bytes that this freed. It deletes nothing of an owner that is running or is owed its results.
func (m *Manager) Discard(owner string) (freed int64) {
	m.withAreas(owner, func(dirs []string) {
		if m.jobs.Busy(owner) || m.jobs.Owed(owner) {
			return
		}
		if len(dirs) > 1 {
			_ = load(dirs[0]).clear(nil, func(_ File, path string) error {
				freed += retention.Free(path)
				return nil
			})
		}
		freed += retention.Free(m.own(owner))
	})
	return freed
}

// Ended notes that an attempt of the owner has ended, from when its files' age counts.
func (m *Manager) Ended(plan Plan) {
	if m.fresh(plan) {
		return
	}
	m.hold(plan)
	_ = os.Chtimes(m.own(plan.Owner), time.Time{}, time.Now())
}
