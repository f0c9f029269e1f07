package workdir

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"hecate/internal/retention"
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
		if names, _ := os.ReadDir(own); !m.busy(owner.Name()) && !slices.ContainsFunc(names, func(e os.DirEntry) bool { return e.Name() != "owner" && e.Name() != "tree" }) {
			if err := os.Remove(filepath.Join(own, "tree")); err == nil || errors.Is(err, os.ErrNotExist) {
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

// Sweep deletes idle workspaces and old results, and returns the bytes that it
// freed. It leaves all that a running job has.
func (m *Manager) Sweep(limits Limits) (freed int64) {
	freed += limits.Workspaces.Sweep(m.workspaces, func(dir string) bool {
		defer m.areas.Lock(dir)()
		return !m.inUse(ownerOf(dir)) && m.vacate(load(dir)) == nil && retention.Remove(dir)
	})
	freed += limits.Fetched.Sweep(m.owners, func(dir string) bool {
		return !m.hasUnfetched(filepath.Base(dir)) && m.discard(filepath.Base(dir))
	})
	return freed + retention.Policy{Age: limits.Unfetched, Size: math.MaxInt64}.Sweep(m.owners, func(dir string) bool { return m.discard(filepath.Base(dir)) })
}

func (m *Manager) hasUnfetched(owner string) bool {
	return slices.ContainsFunc(m.List(owner, nil), func(f File) bool { return !f.Fetched })
}

// Unfetched counts the owners that have files which nobody has fetched.
func (m *Manager) Unfetched() int {
	owners, _ := os.ReadDir(m.owners)
	return len(slices.DeleteFunc(owners, func(owner os.DirEntry) bool { return !m.hasUnfetched(owner.Name()) }))
}

func (m *Manager) discard(owner string) (gone bool) {
	m.withAreas(owner, func(dirs []string) { // it stays while part of it is in a workspace
		gone = len(dirs) == 1 && !m.inUse(owner) && retention.Remove(dirs[0])
	})
	return gone
}

// Ended notes that an attempt of the owner has ended, from when its files' age counts.
func (m *Manager) Ended(plan Plan) {
	if m.fresh(plan) {
		return
	}
	m.hold(plan)
	_ = os.Chtimes(m.own(plan.Owner), time.Time{}, time.Now())
}
