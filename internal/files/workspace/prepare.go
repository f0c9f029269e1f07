package workspace

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"hecate/internal/files/blob"
	"hecate/internal/files/retention"
)

// Ready returns the job's start directory if the files are already laid out for this owner. The owner must already
// be busy, so that no other job can take the workspace afterwards.
func (m *Manager) Ready(plan Plan) (string, bool) {
	dir := m.ownerDir(plan.Owner)
	if plan.Project != "" {
		dir = m.workspaceOf(plan.Owner)
	}
	defer m.locks.Lock(dir)()
	if dir == "" || ownerOf(dir) != plan.Owner {
		return "", false
	}
	m.hold(plan)
	return filepath.Join(cmp.Or(plan.Site, filepath.Join(dir, treeDir)), plan.Start), true
}

// Prepare lays out the job's files from the cache, and returns the job's start directory.
// Calls for one owner must not overlap.
func (m *Manager) Prepare(plan Plan) (string, error) {
	ownerDir := m.ownerDir(plan.Owner)
	if err := os.MkdirAll(ownerDir, 0o700); err != nil {
		return "", err
	}
	if plan.Site == "" {
		if err := m.writeGitBarrier(); err != nil {
			return "", err
		}
	}
	m.hold(plan)
	if plan.Project == "" {
		defer m.locks.Lock(ownerDir)()
		return m.assign(loadArea(ownerDir), plan)
	}

	dir, unlock := m.lockFreeWorkspace(plan)
	defer unlock()
	a := m.recent.load(dir)
	if err := m.vacate(a, false); err != nil {
		return "", err
	}
	if err := relink(filepath.Join(ownerDir, workspaceLink), dir); err != nil {
		return "", err
	}
	return m.assign(a, plan)
}

// lockFreeWorkspace locks the project's first workspace that no other owner is using. It may not exist yet.
func (m *Manager) lockFreeWorkspace(plan Plan) (dir string, unlock func()) {
	for n := 1; ; n++ {
		dir = filepath.Join(m.workspacesDir, filepath.Base(plan.Project)+"-"+strconv.Itoa(n))
		unlock = m.locks.Lock(dir)
		if owner := ownerOf(dir); owner == plan.Owner || !m.inUse(owner) {
			return dir, unlock
		}
		unlock()
	}
}

// assign gives an area that has no owner to the plan's owner, and returns the job's start directory.
func (m *Manager) assign(a *area, plan Plan) (string, error) {
	plan.Keep = slices.Compact(slices.Sorted(slices.Values(plan.Keep)))
	if err := a.setUp(plan, m.cache); err != nil {
		if plan.usesPrivateTree() { // a partial snapshot must not be mistaken for files that the job wrote
			retention.Remove(a.root())
		}
		return "", fmt.Errorf("cannot lay out its files: %w", err)
	}
	if plan.Project != "" {
		m.recent.put(a)
	}
	return filepath.Join(a.root(), plan.Start), nil
}

// setUp lays out the snapshot, then saves the record, and then creates the owner's link.
func (a *area) setUp(plan Plan, cache blob.Store) error {
	lastKeep := a.Plan.Keep
	if plan.Project != "" && len(lastKeep) > 0 && !slices.Equal(lastKeep, plan.Keep) {
		// Until the layout is complete, both jobs' directories count as kept, so that a crash loses none.
		a.Plan.Keep = slices.Concat(lastKeep, plan.Keep)
		if err := a.save(); err != nil {
			return err
		}
	}
	a.Plan = plan
	entries, err := cache.Manifest(plan.Tree)
	if err != nil {
		return err
	}
	if plan.Site == "" {
		entries = withLinks(entries, plan.Links)
		if err := a.layOut(entries, cache, lastKeep); err != nil {
			return err
		}
		if err := os.MkdirAll(filepath.Join(a.root(), plan.Start), 0o777); err != nil {
			return err
		}
	}
	if !plan.usesPrivateTree() || len(entries) > 0 { // an empty private tree needs no record
		a.recordBaseline()
		if err := a.save(); err != nil {
			return err
		}
	}
	return relink(filepath.Join(a.dir, ownerLink), plan.Owner)
}

// withLinks adds symlinks to a snapshot, in place of whatever it has at their paths.
func withLinks(entries []blob.Entry, links map[string]string) []blob.Entry {
	for _, path := range slices.Sorted(maps.Keys(links)) {
		entries = slices.DeleteFunc(entries, func(e blob.Entry) bool { return strings.HasPrefix(e.Path+"/", path+"/") })
		entries = append(entries, blob.Entry{Path: path, Mode: fs.ModeSymlink, Link: links[path]})
	}
	return entries
}

// writeGitBarrier stops a job's git from finding a repository above the areas, such as one for dotfiles in the home
// directory. Git stops searching at an invalid .git file, whatever its environment says.
func (m *Manager) writeGitBarrier() error {
	const content = "This file keeps the git of hecate's jobs out of the repositories above it.\n"
	path := filepath.Join(filepath.Dir(m.ownersDir), ".git")
	if blob.Lstat(path).Size > 0 {
		return nil
	}
	return os.WriteFile(path, []byte(content), 0o600)
}
