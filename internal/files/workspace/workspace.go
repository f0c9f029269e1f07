// Package workspace lays out a job's files on a node, and preserves the files that the job writes.
//
// It uses these terms:
//   - An owner is one attempt of a job or, for an array, the tasks that run on the node with the same attempt number.
//   - An area is a directory that holds a tree of files, and a record of the snapshot that was laid out there.
//     Whatever differs from the record was written by the owner. Every owner has a private area.
//   - A workspace is an area that passes from one owner to the next, so that builds stay incremental. Before it passes
//     on, the files that the last owner wrote move to that owner's private area.
//   - A kept directory stays in the workspace from one job to the next.
package workspace

import (
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/host/concurrent"
	"hecate/internal/host/statedir"
)

// Plan describes a job's working directory.
type Plan struct {
	// Owner is the owner's name, which is safe to use as a directory name.
	Owner string `cbor:"Owner"`
	// Project selects the set of workspaces to use. If it is empty, the job runs in the owner's private area.
	Project string `cbor:"Project,omitempty"`
	// Tree is the snapshot's manifest.
	Tree blob.Blob `cbor:"Tree,omitzero"`
	// Start is the job's start directory, relative to the tree's root.
	Start string `cbor:"Start,omitempty"`
	// Keep lists the kept directories. An entry without a slash matches that name at any depth. An entry with a slash
	// is a path from the tree's root.
	Keep []string `cbor:"Keep,omitempty"`
	// Out holds the patterns of the job's results, relative to the tree's root.
	Out []string `cbor:"Out,omitempty"`
	// Site is an existing directory to run in instead of a tree. Nothing in it is ever deleted.
	Site string `cbor:"Site,omitempty"`
	// Array is set for an array, whose workspace stays reserved between tasks.
	Array bool `cbor:"Array,omitempty"`
	// Links holds the targets of symlinks to add to the snapshot, by path. The node sets it.
	Links map[string]string `cbor:"-"`
}

// usesPrivateTree reports whether the job runs in the owner's private area, not in a workspace or a Site.
func (p Plan) usesPrivateTree() bool { return p.Project == "" && p.Site == "" }

// arrayHold is how long a workspace stays reserved for an array's next task.
const arrayHold = time.Minute

// Jobs tells a Manager which owners still need their areas.
type Jobs interface {
	// Busy reports whether the owner has an unfinished attempt.
	Busy(owner string) bool
	// Owed reports whether the owner has results that its coordinator has not fetched yet. No clean-up deletes those.
	Owed(owner string) bool
}

// Manager manages a node's areas. It is safe for concurrent use.
type Manager struct {
	// ownersDir holds the private areas, and workspacesDir the workspaces.
	ownersDir, workspacesDir string
	cache                    blob.Store
	jobs                     Jobs

	// locks has one lock for each area, named by its directory. Lock a workspace before a private area.
	locks  concurrent.NamedLocks
	recent areaCache

	mu sync.Mutex
	// heldUntil says, by owner, when an array's reservation of its area expires.
	heldUntil map[string]time.Time
}

// New returns the manager of the areas in a state directory. It takes the files' content from cache.
func New(dir statedir.Dir, cache blob.Store, jobs Jobs) *Manager {
	return &Manager{
		ownersDir: dir.Path("files"), workspacesDir: dir.Path("workspaces"),
		cache: cache, jobs: jobs, heldUntil: map[string]time.Time{},
	}
}

// ownerDir returns the directory of an owner's private area.
func (m *Manager) ownerDir(owner string) string {
	return filepath.Join(m.ownersDir, filepath.Base(owner))
}

// workspaceOf returns the workspace that an owner had last, or "". It may have another owner by now.
func (m *Manager) workspaceOf(owner string) string {
	dir, _ := os.Readlink(filepath.Join(m.ownerDir(owner), workspaceLink))
	return dir
}

// withAreas locks an owner's areas and calls use with their directories: the workspace, if the owner still has one,
// and then the private area.
func (m *Manager) withAreas(owner string, use func(dirs []string)) {
	var dirs []string
	if workspace := m.workspaceOf(owner); workspace != "" {
		defer m.locks.Lock(workspace)()
		if ownerOf(workspace) == owner {
			dirs = append(dirs, workspace)
		}
	}
	defer m.locks.Lock(m.ownerDir(owner))()
	use(append(dirs, m.ownerDir(owner)))
}

// hold starts or renews an array's reservation of its area, and forgets the reservations that have expired.
func (m *Manager) hold(plan Plan) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.heldUntil, func(_ string, until time.Time) bool { return time.Now().After(until) })
	if plan.Array {
		m.heldUntil[plan.Owner] = time.Now().Add(arrayHold)
	}
}

// EndHold ends an array's reservation of its area, if it has one.
func (m *Manager) EndHold(owner string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.heldUntil, owner)
}

// holdJustRenewed reports whether an array's reservation was renewed within the last second.
func (m *Manager) holdJustRenewed(plan Plan) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return time.Until(m.heldUntil[plan.Owner]) > arrayHold-time.Second
}

// inUse reports whether an owner is busy, or is an array whose area is still reserved.
func (m *Manager) inUse(owner string) bool {
	m.mu.Lock()
	held := time.Now().Before(m.heldUntil[owner])
	m.mu.Unlock()
	return held || owner != "" && m.jobs.Busy(owner)
}

// Ended records that an attempt of the owner has ended. The age of the owner's files counts from now.
func (m *Manager) Ended(plan Plan) {
	if m.holdJustRenewed(plan) { // saves a write for each of an array's short tasks
		return
	}
	m.hold(plan)
	_ = os.Chtimes(m.ownerDir(plan.Owner), time.Time{}, time.Now())
}
