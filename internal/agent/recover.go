package agent

import (
	"errors"
	"os"
	"strings"

	"hecate/exec"
	"hecate/internal/files/checkpoint"
	"hecate/internal/job/joblog"
)

// recover resumes the attempts that an earlier agent had accepted.
func (a *agent) recover() {
	a.ordersMu.Lock()
	defer a.ordersMu.Unlock()
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, entry := range a.journal.entries() {
		a.recoverAttempt(entry)
	}
	a.forgetReleased()
}

// recoverAttempt gives back, finishes or launches one attempt from the journal. The caller holds ordersMu and mu.
func (a *agent) recoverAttempt(entry accepted) {
	at := a.admit(entry.Offer)
	at.adopt()
	at.ready = entry.ready()
	result, ended := exec.Recorded(at.dir)
	if entry.Ended != nil { // a power cut may have taken the keeper's record
		at.adopted, at.committed, at.startedAt = true, true, entry.Ended.Began
		result, ended = entry.Ended.resultWith(joblog.Size(at.dir)), true
	}
	at.lapsed = !at.adopted
	if !a.storage.owed.has(at.Plan.Owner) {
		_ = a.storage.owed.add(at.Offer) // an agent of version 1.0 kept no such record
	}
	rebooted := entry.Boot != a.boot
	// These never began, and so can be routed again. A gang's part could not meet the others a second time.
	if !at.adopted && !ended && (rebooted && !at.ready || !rebooted && at.Gang != nil) {
		a.giveBack([]*attempt{at}, nil)
		if a.active[at] { // the journal could not record that
			a.launch(at)
		}
		if !entry.AwaitsTurn {
			a.goroutines.Go(func() { at.volume.areas.Discard(at.Plan.Owner) }) // its files may be half laid out
		}
		return
	}
	if at.Batch != nil { // a cluster outlives its login host, and Slurm may still correct the keeper's result
		ended = ended && !exec.Handed(at.dir)
	} else if !ended && rebooted {
		result = exec.Result{Ending: exec.Lost, Note: "the node restarted before it ended"}
		ended = true
	}
	latest := checkpoint.Record{Final: true}
	if at.Checkpoint.Dir != "" {
		latest = a.storage.checkpointsOf(at).Latest()
	}
	// After a restart only the copies that were synced can be trusted. Otherwise run takes the last one.
	if at.saved = latest.Copy; !ended || !latest.Final && !rebooted {
		a.launch(at)
		return
	}
	at.wrote = keepsFiles(at)
	at.logSize = joblog.Size(at.dir)
	a.finish(at, result)
}

// resultWith returns the result of an attempt whose log now has the given size.
func (o outcome) resultWith(logSize int64) exec.Result {
	if logSize < o.LogSize {
		o.Result.Note = strings.TrimPrefix(o.Result.Note+"; its output is incomplete: the node restarted", "; ")
	}
	return o.Result
}

// forgetReleased deletes the claims that an earlier agent left by dying during a release. The caller holds mu.
func (a *agent) forgetReleased() {
	live := map[string]bool{}
	for _, at := range a.attempts {
		live[at.dir] = true
	}
	entries, _ := os.ReadDir(a.home.Path("jobs"))
	for _, entry := range entries {
		if dir := exec.AttemptOf(a.home.Path("jobs", entry.Name())); !entry.IsDir() && !live[dir] {
			exec.Forget(dir)
		}
	}
}

var errDisplaced = errors.New("another user took its place while there was no agent")

// readmit checks that an attempt whose hold lapsed with an earlier agent still has room beside the other users' jobs.
func (a *agent) readmit(at *attempt) (err error) {
	if !at.lapsed {
		return nil
	}
	select {
	case <-a.described: // the node's cards are known
	case <-a.ctx.Done():
		return a.ctx.Err()
	}
	a.ordersMu.Lock()
	defer a.ordersMu.Unlock()
	a.sharer.admit([]*attempt{at}, func(*attempt, string) { err = errDisplaced })
	at.lapsed = err != nil
	return err
}
