// Package workspace lays out a job's files on a node, and keeps what the job wrote.
//
// A job, or all the tasks of an array on the node, is the owner of an area: a
// directory "tree", and a record of what was laid out there. A workspace is an
// area that goes from one owner to the next, so that builds stay warm. Before it
// does, what the last owner wrote moves to that owner's own area.
package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/files/retention"
	"hecate/internal/host/concurrent"
	"hecate/internal/host/statedir"
)

// Plan says how a job's directory is made.
type Plan struct {
	// Owner is fit to name a directory.
	Owner string `cbor:"Owner"`
	// Project names the workspaces to use. With none, the area is the owner's alone.
	Project string    `cbor:"Project,omitempty"`
	Tree    blob.Blob `cbor:"Tree,omitzero"`
	// Start is where in the tree the job starts.
	Start string `cbor:"Start,omitempty"`
	// Keep holds directories that stay from job to job: a name at any depth, or a path from the root.
	Keep []string `cbor:"Keep,omitempty"`
	// Out holds the patterns of its results, from the root.
	Out []string `cbor:"Out,omitempty"`
	// Site is an existing directory to run in instead. Nothing there is ever cleaned.
	Site string `cbor:"Site,omitempty"`
	// Array has the workspace held between tasks.
	Array bool `cbor:"Array,omitempty"`
}

// arrayHold is how long a workspace waits for an array's next task.
const arrayHold = time.Minute

// Jobs tells a Manager which owners still need their areas.
type Jobs interface {
	// Busy reports whether an attempt of the owner has yet to finish.
	Busy(owner string) bool
	// Owed reports whether the owner's coordinator has yet to get its results. They are then never deleted unasked.
	Owed(owner string) bool
}

// Manager holds a node's areas.
type Manager struct {
	owners, workspaces string
	cache              blob.Store
	jobs               Jobs

	// areas has a lock for each, by directory. Take a workspace's before an owner's.
	areas  concurrent.NamedLocks
	recent recent

	mu   sync.Mutex
	held map[string]time.Time // by owner
}

// New returns the manager of this machine's areas.
func New(dir statedir.Dir, cache blob.Store, jobs Jobs) *Manager {
	return &Manager{owners: dir.Path("files"), workspaces: dir.Path("workspaces"), cache: cache, jobs: jobs, held: map[string]time.Time{}}
}

// ownerOf reads a workspace's owner, without the cost of its record.
func ownerOf(dir string) string {
	owner, _ := os.Readlink(filepath.Join(dir, "owner"))
	return owner
}

func relink(path, target string) error {
	if err := os.Remove(path); target == "" || err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return os.Symlink(target, path)
}

func (m *Manager) own(owner string) string { return filepath.Join(m.owners, filepath.Base(owner)) }

// workspaceOf returns the workspace that an owner had last, or "".
func (m *Manager) workspaceOf(owner string) string {
	dir, _ := os.Readlink(filepath.Join(m.own(owner), "workspace"))
	return dir
}

// Ready returns the job's directory if it is already laid out for this owner. The
// owner must be busy by then, which keeps it so.
func (m *Manager) Ready(plan Plan) (string, bool) {
	dir := m.own(plan.Owner)
	if plan.Project != "" {
		dir = m.workspaceOf(plan.Owner)
	}
	defer m.areas.Lock(dir)()
	if dir == "" || ownerOf(dir) != plan.Owner {
		return "", false
	}
	m.hold(plan)
	return filepath.Join(cmp.Or(plan.Site, filepath.Join(dir, treeDir)), plan.Start), true
}

func (m *Manager) hold(plan Plan) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.held, func(_ string, until time.Time) bool { return time.Now().After(until) })
	if plan.Array {
		m.held[plan.Owner] = time.Now().Add(arrayHold)
	}
}

// fresh reports whether an array's hold was renewed within the last second. Its tasks then skip what they would only repeat.
func (m *Manager) fresh(plan Plan) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return time.Until(m.held[plan.Owner]) > arrayHold-time.Second
}

func (m *Manager) inUse(owner string) bool {
	m.mu.Lock()
	held := time.Now().Before(m.held[owner])
	m.mu.Unlock()
	return held || owner != "" && m.jobs.Busy(owner)
}

// Prepare lays out the job's files from the cache, and returns its directory.
// Calls for one owner must not overlap.
func (m *Manager) Prepare(plan Plan) (string, error) {
	own := m.own(plan.Owner)
	if err := os.MkdirAll(own, 0o700); err != nil {
		return "", err
	}
	if plan.Site == "" {
		if err := m.fence(); err != nil {
			return "", err
		}
	}
	m.hold(plan)
	if plan.Project == "" {
		defer m.areas.Lock(own)()
		return m.take(load(own), plan)
	}
	for n := 1; ; n++ {
		dir := filepath.Join(m.workspaces, filepath.Base(plan.Project)+"-"+strconv.Itoa(n))
		unlock := m.areas.Lock(dir)
		if owner := ownerOf(dir); owner != plan.Owner && m.inUse(owner) {
			unlock()
			continue
		}
		defer unlock()
		a := m.recent.load(dir)
		if err := m.vacate(a, false); err != nil {
			return "", err
		}
		if err := relink(filepath.Join(own, "workspace"), dir); err != nil {
			return "", err
		}
		return m.take(a, plan)
	}
}

// take makes an area that has no owner the plan's.
func (m *Manager) take(a *area, plan Plan) (string, error) {
	lastKeep := a.Plan.Keep
	plan.Keep = slices.Compact(slices.Sorted(slices.Values(plan.Keep)))
	if plan.Project != "" && len(lastKeep) > 0 && !slices.Equal(lastKeep, plan.Keep) {
		// Until the layout is complete both jobs' directories count as kept, so that a crash loses none.
		a.Plan.Keep = slices.Concat(lastKeep, plan.Keep)
		if err := a.save(); err != nil {
			return "", fmt.Errorf("cannot lay out its files: %w", err)
		}
	}
	a.Plan = plan
	start := filepath.Join(a.root(), plan.Start)
	entries, err := m.cache.Manifest(plan.Tree)
	if err == nil && plan.Site == "" {
		if err = a.lay(entries, m.cache, lastKeep); err == nil {
			err = os.MkdirAll(start, 0o777)
		}
	}
	if bare := plan.Project == "" && plan.Site == "" && len(entries) == 0; err == nil && !bare {
		a.survey()
		err = a.save()
	}
	if err == nil {
		err = relink(filepath.Join(a.dir, "owner"), plan.Owner)
	}
	if err != nil {
		if plan.Project == "" && plan.Site == "" { // half a snapshot must not pass for what the job wrote
			retention.Remove(a.root())
		}
		return "", fmt.Errorf("cannot lay out its files: %w", err)
	} else if plan.Project != "" {
		m.recent.keep(a)
	}
	return start, nil
}

// fence keeps a job's git out of any repository above the areas, such as a home that holds dotfiles.
// Git stops at a .git file that it cannot read, whatever its environment says.
func (m *Manager) fence() error {
	path := filepath.Join(filepath.Dir(m.owners), ".git")
	if blob.Sight(path).Size > 0 {
		return nil
	}
	return os.WriteFile(path, []byte("This file keeps the git of hecate's jobs out of the repositories above it.\n"), 0o600)
}
