package agent

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
)

// owedSet is the set of owners whose results a coordinator has yet to fetch. No clean-up deletes those results, even
// while the coordinator is away.
//
// Each owner is stored as a symlink, so that the set outlives the agent and needs no disk block. The link's target is
// the id of the boot in which the owner last wrote, or "synced" once all its files are known to be on disk.
type owedSet struct {
	dir    string
	boot   string // the link target for the current boot
	mu     sync.Mutex
	owners map[string]owedEntry
}

type owedEntry struct {
	target string
	// dir is on the file system where the owner writes.
	dir string
	// offers counts the owner's offers, so that sync can tell if one arrived meanwhile.
	offers int
}

const synced = "synced"

func openOwedSet(dir, boot string) (*owedSet, error) {
	set := &owedSet{dir: dir, boot: "boot " + boot, owners: map[string]owedEntry{}}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if _, ok := job.ParseKey(entry.Name()); ok {
			target, _ := os.Readlink(filepath.Join(dir, entry.Name()))
			set.owners[entry.Name()] = owedEntry{target: target, dir: dir}
		}
	}
	if errors.Is(err, os.ErrNotExist) {
		err = nil
	}
	return set, err
}

// add records the offer's owner, if its coordinator is going to fetch files.
func (set *owedSet) add(offer agentapi.Offer) error {
	plan := offer.Plan
	if len(plan.Out) == 0 && (!plan.Array || plan.Site != "") {
		return nil
	}
	set.mu.Lock()
	defer set.mu.Unlock()
	next := set.owners[plan.Owner]
	next.offers++
	next.dir = set.dir
	if plan.Site != "" {
		next.dir = inHome(plan.Site)
	}
	// No sync is needed if a cluster writes the files, or if they are fetched only on request.
	if offer.Batch != nil || len(plan.Out) == 0 {
		next.target = synced
	} else if !set.inDoubt(next) {
		next.target = set.boot
	}
	return set.store(plan.Owner, next)
}

// store saves an entry, and replaces its symlink atomically if the target has changed. The caller holds mu.
func (set *owedSet) store(owner string, next owedEntry) error {
	if set.owners[owner].target != next.target {
		draft := filepath.Join(set.dir, "new")
		_ = os.Mkdir(set.dir, 0o700) // Symlink reports any problem
		_ = os.Remove(draft)
		if err := os.Symlink(next.target, draft); err != nil {
			return err
		}
		if err := os.Rename(draft, filepath.Join(set.dir, filepath.Base(owner))); err != nil {
			return err
		}
	}
	set.owners[owner] = next
	return nil
}

// inDoubt reports whether the machine restarted before an owner's files were known to be on disk.
func (set *owedSet) inDoubt(entry owedEntry) bool {
	return entry.target != "" && entry.target != synced && entry.target != set.boot
}

// settle removes an owner whose results are no longer owed.
func (set *owedSet) settle(owner string) {
	set.mu.Lock()
	defer set.mu.Unlock()
	if _, owed := set.owners[owner]; owed {
		delete(set.owners, owner)
		_ = os.Remove(filepath.Join(set.dir, filepath.Base(owner))) // if the link stays, the coordinator settles it again
	}
}

func (set *owedSet) has(owner string) bool {
	set.mu.Lock()
	defer set.mu.Unlock()
	_, owed := set.owners[owner]
	return owed
}

// list returns one store's owners, as many as fit in a message. doubtful is the subset that is in doubt.
func (set *owedSet) list(store string) (owed, doubtful []string) {
	const maxOwners = 10000
	set.mu.Lock()
	defer set.mu.Unlock()
	for owner, entry := range set.owners {
		if !strings.HasPrefix(owner, store+"-") || len(owed) >= maxOwners {
			continue
		}
		owed = append(owed, owner)
		if set.inDoubt(entry) {
			doubtful = append(doubtful, owner)
		}
	}
	return owed, doubtful
}

// sync flushes to disk the files of the owners that have stopped writing.
func (set *owedSet) sync(busy func(owner string) bool) {
	set.mu.Lock()
	due := maps.Clone(set.owners)
	set.mu.Unlock()
	maps.DeleteFunc(due, func(owner string, entry owedEntry) bool { return entry.target != set.boot || busy(owner) })
	done := map[string]bool{} // by directory
	for owner, entry := range due {
		done[entry.dir] = done[entry.dir] || blob.SyncDisk(entry.dir) == nil
		set.mu.Lock()
		if done[entry.dir] && set.owners[owner] == entry {
			entry.target = synced
			_ = set.store(owner, entry) // the next sync tries again
		}
		set.mu.Unlock()
	}
}

// syncResults makes results that are not fetched at once survive a power cut. Jobs do not wait for the sync, so a
// reboot before it leaves their results in doubt.
func (st *storage) syncResults(ctx context.Context) {
	const pause = 2 * time.Second
	for {
		select {
		case <-ctx.Done():
			return
		case <-st.unsynced:
		}
		time.Sleep(pause)
		st.owed.sync(st.Busy)
	}
}

// Owed implements workspace.Jobs. An attempt's files also count as owed until its coordinator has released it.
func (st *storage) Owed(owner string) bool {
	return st.owed.has(owner) || st.anyAttempt(func(at *attempt) bool { return at.Plan.Owner == owner })
}
