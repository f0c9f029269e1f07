package workspace

import (
	"os"
	"path/filepath"

	"hecate/internal/files/retention"
)

// Owners lists the owners that have a private area.
func (m *Manager) Owners() (owners []string) {
	entries, _ := os.ReadDir(m.ownersDir)
	for _, entry := range entries {
		owners = append(owners, entry.Name())
	}
	return owners
}

// Usage is the disk space that one owner's files, or one workspace, take.
type Usage struct {
	// Workspace is the workspace's name. It is empty for an owner's files.
	Workspace string
	// Owner is the owner of the files, or the workspace's current owner if it has one.
	Owner string
	Bytes int64
	// Unfetched is set if the owner has files that nobody has fetched.
	Unfetched bool
}

// Usage measures every area. The files that an owner wrote in a workspace count towards the owner, except those in
// kept directories.
func (m *Manager) Usage() (all []Usage) {
	inWorkspace := map[string]int64{} // by owner
	workspaces, _ := os.ReadDir(m.workspacesDir)
	for _, entry := range workspaces {
		dir := filepath.Join(m.workspacesDir, entry.Name())
		owner, written := m.measureWritten(dir)
		total := retention.Usage(dir)
		written = min(written, total) // measureWritten counts each hard link separately
		inWorkspace[owner] += written
		all = append(all, Usage{Workspace: entry.Name(), Owner: owner, Bytes: total - written})
	}
	for _, owner := range m.Owners() {
		bytes := inWorkspace[owner] + retention.Usage(filepath.Join(m.ownerDir(owner), treeDir))
		all = append(all, Usage{Owner: owner, Bytes: bytes, Unfetched: m.hasUnfetched(owner)})
	}
	return all
}

// measureWritten returns a workspace's owner, and the disk space of the files that the owner wrote there.
func (m *Manager) measureWritten(dir string) (owner string, bytes int64) {
	defer m.locks.Lock(dir)()
	owner = ownerOf(dir)
	if owner == "" {
		return "", 0
	}
	a := m.recent.load(dir)
	files, _ := a.scan(nil, false)
	for _, file := range files {
		bytes += retention.Usage(filepath.Join(a.root(), file.Path))
	}
	return owner, bytes
}
