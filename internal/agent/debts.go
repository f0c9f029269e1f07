package agent

import (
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

// debts is the set of owners whose results a coordinator has yet to get. No clean-up takes those, even
// if their coordinator is away.
//
// Each is a symlink, so that the set outlasts the agent and needs no disk block. Its target is the id of
// the boot in which the owner last wrote, or "synced" once all that it wrote is known to be on disk.
type debts struct {
	dir, boot string
	mu        sync.Mutex
	owners    map[string]debt
}

type debt struct {
	target string
	// dir is where the owner writes. changes counts its offers, to tell whether one came during a sync.
	dir     string
	changes int
}

const synced = "synced"

func openDebts(dir, boot string) (*debts, error) {
	d := &debts{dir: dir, boot: "boot " + boot, owners: map[string]debt{}}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if _, ok := job.ParseKey(entry.Name()); ok {
			target, _ := os.Readlink(filepath.Join(dir, entry.Name()))
			d.owners[entry.Name()] = debt{target: target, dir: dir}
		}
	}
	if errors.Is(err, os.ErrNotExist) {
		err = nil
	}
	return d, err
}

// incur records that the offer's coordinator will come for its files, if it will.
func (d *debts) incur(offer agentapi.Offer) error {
	plan := offer.Plan
	if len(plan.Out) == 0 && (!plan.Array || plan.Site != "") {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	next := d.owners[plan.Owner]
	if next.dir, next.changes = d.dir, next.changes+1; plan.Site != "" {
		next.dir = inHome(plan.Site)
	}
	if offer.Batch != nil || len(plan.Out) == 0 { // this machine's power is no matter, or nothing is delivered unasked
		next.target = synced
	} else if !d.inDoubt(next) {
		next.target = d.boot
	}
	return d.set(plan.Owner, next)
}

// set is called with mu held.
func (d *debts) set(owner string, next debt) error {
	if d.owners[owner].target != next.target {
		draft := filepath.Join(d.dir, "new")
		_, _ = os.Mkdir(d.dir, 0o700), os.Remove(draft) // the next step says what is wrong
		if err := os.Symlink(next.target, draft); err != nil {
			return err
		} else if err := os.Rename(draft, filepath.Join(d.dir, filepath.Base(owner))); err != nil {
			return err
		}
	}
	d.owners[owner] = next
	return nil
}

// inDoubt reports whether the machine restarted before an owner's files were known to be on disk.
func (d *debts) inDoubt(one debt) bool {
	return one.target != "" && one.target != synced && one.target != d.boot
}

func (d *debts) settle(owner string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, owed := d.owners[owner]; owed {
		delete(d.owners, owner)
		_ = os.Remove(filepath.Join(d.dir, filepath.Base(owner))) // if it stays, its coordinator settles it again
	}
}

func (d *debts) has(owner string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, owed := d.owners[owner]
	return owed
}

// of lists those of one store, up to as many as fit a message, and those of them that are in doubt.
func (d *debts) of(store string) (owed, doubtful []string) {
	const most = 10000
	d.mu.Lock()
	defer d.mu.Unlock()
	for owner, one := range d.owners {
		if strings.HasPrefix(owner, store+"-") && len(owed) < most {
			if owed = append(owed, owner); d.inDoubt(one) {
				doubtful = append(doubtful, owner)
			}
		}
	}
	return owed, doubtful
}

// sync puts on disk the files of the owners that have stopped writing.
func (d *debts) sync(busy func(owner string) bool) {
	d.mu.Lock()
	due := maps.Clone(d.owners)
	d.mu.Unlock()
	maps.DeleteFunc(due, func(owner string, one debt) bool { return one.target != d.boot || busy(owner) })
	done := map[string]bool{} // by directory
	for owner, one := range due {
		done[one.dir] = done[one.dir] || blob.SyncDisk(one.dir) == nil
		d.mu.Lock()
		if done[one.dir] && d.owners[owner] == one {
			one.target = synced
			_ = d.set(owner, one) // it is tried again
		}
		d.mu.Unlock()
	}
}

// syncResults makes the results that are not fetched at once survive a power cut. A job does not wait
// for that, so a restart before it leaves its results in doubt.
func (a *agent) syncResults() {
	const pause = 2 * time.Second
	for {
		select {
		case <-a.ctx.Done():
			return
		case <-a.unsynced:
		}
		time.Sleep(pause)
		a.debts.sync(a.Busy)
	}
}

// Busy implements workdir.Jobs.
func (a *agent) Busy(owner string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	for at := range a.holding {
		if at.Plan.Owner == owner {
			return true
		}
	}
	return false
}

// Owed implements workdir.Jobs. The files of an attempt whose coordinator has not heard of its end are owed too.
func (a *agent) Owed(owner string) bool {
	return a.debts.has(owner) || a.anyAttempt(func(at *attempt) bool { return at.Plan.Owner == owner })
}
