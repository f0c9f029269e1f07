package workspace

import (
	"os"
	"path/filepath"

	"hecate/internal/files/blob"
	"hecate/internal/files/retention"
)

// Owners lists the owners that have an area.
func (m *Manager) Owners() (owners []string) {
	entries, _ := os.ReadDir(m.owners)
	for _, entry := range entries {
		owners = append(owners, entry.Name())
	}
	return owners
}

// Usage is the disk space that one owner's files, or one workspace, take.
type Usage struct {
	// Workspace is its name. It is empty for an owner's files.
	Workspace string
	// Owner is, for a workspace, the one that has it now, if any.
	Owner string
	Bytes int64
	// Unfetched is set if the owner has files that nobody has fetched.
	Unfetched bool
}

// Usage measures every area. What an owner wrote in a workspace counts as the owner's, except in kept directories.
func (m *Manager) Usage() (all []Usage) {
	written := map[string]int64{}
	workspaces, _ := os.ReadDir(m.workspaces)
	for _, entry := range workspaces {
		dir := filepath.Join(m.workspaces, entry.Name())
		unlock := m.areas.Lock(dir)
		owner, own := ownerOf(dir), int64(0)
		if owner != "" {
			a := m.recent.load(dir)
			files, _ := a.scan(nil, false)
			for _, file := range files {
				own += retention.Usage(filepath.Join(a.root(), file.Path))
			}
		}
		unlock()
		total := retention.Usage(dir)
		own = min(own, total) // hard links were counted twice
		written[owner] += own
		all = append(all, Usage{Workspace: entry.Name(), Owner: owner, Bytes: total - own})
	}
	for _, owner := range m.Owners() {
		bytes := written[owner]
		if dir := filepath.Join(m.own(owner), treeDir); blob.Sight(dir).Found() {
			bytes += retention.Usage(dir)
		}
		all = append(all, Usage{Owner: owner, Bytes: bytes, Unfetched: m.hasUnfetched(owner)})
	}
	return all
}
