package state_test

import (
	"testing"
	"time"

	"hecate/exec"
	"hecate/internal/coordinator/state"
	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
)

// newArchivingRig returns a rig with one peer, in which archived jobs leave memory.
func newArchivingRig(t *testing.T, table string) *rig {
	r := newRig(t, table, "a")
	r.leaveArchived = true
	return r
}

func (r *rig) expectInMemory(id job.ID, want bool) {
	r.t.Helper()
	if _, err := r.Jobs.Request(id); (err == nil) != want {
		r.t.Errorf("job %s: in memory is %v, want %v", id, err == nil, want)
	}
}

func TestAJobLeavesMemoryOnlyOnceItsSummaryIsSaved(t *testing.T) {
	r := newArchivingRig(t, "")
	r.end(r.submit(""), 0, time.Second)
	r.diskFull = true
	r.pass(2 * time.Second)
	r.expectInMemory(1, true)
	r.diskFull = false
	r.settle()
	r.expectInMemory(1, false)
	r.expect("1", "done on a") // from the cache of rows
}

func TestAJobThatIsRetriedDuringItsArchivingStays(t *testing.T) {
	r := newArchivingRig(t, "")
	r.end(r.submit(""), 1, time.Second)
	r.now = r.now.Add(time.Second)
	r.Advance(r.now)
	batch, _ := r.Effects.TakeBatch()
	_, err := r.Admission.Retry(clientapi.Amendment{Ref: r.ref("1")})
	r.must(err)
	r.Committed(r.db.Commit(t.Context(), batch))
	r.settle()
	r.restart()
	r.expectInMemory(1, true)
	r.expect("1", "running on a")
}

func TestARetryReplacesACachedRow(t *testing.T) {
	r := newArchivingRig(t, "")
	r.end(r.submit(""), 1, time.Second)
	r.pass(time.Second)
	r.recall(r.State, new(state.Pin), 1)
	r.retry("1", "")
	r.expect("1", "running on a")
}

func TestWhatKeepsAFinishedJobInMemory(t *testing.T) {
	// Each case ends job 1, and returns what lets it go.
	for name, begin := range map[string]func(r *rig) (end func()){
		"a pin": func(r *rig) func() {
			pin := new(state.Pin)
			r.Archive.Pin(pin, 1)
			r.cancel(r.submit("hold=true"))
			return func() { r.Archive.Release(pin) }
		},
		"a pinned token": func(r *rig) func() {
			pin := new(state.Pin)
			r.Archive.PinToken(pin, "token")
			r.submitPayload(jobspec.Payload{Token: "token"}, "cpus=99")
			return func() { r.Archive.Release(pin) }
		},
		"a pause": func(r *rig) func() {
			pin := new(state.Pin)
			r.Archive.Pause(pin)
			r.submit("cpus=99")
			return func() { r.Archive.Release(pin) }
		},
		"a job that comes after it": func(r *rig) func() {
			r.submit("cpus=99", "after_any=1 hold=true")
			return func() { r.cancel("2") }
		},
		"an attempt that it was retried without": func(r *rig) func() {
			r.submit("")
			r.disconnect("a")
			r.cancel("1")
			r.retry("1", "cpus=99")
			return func() { r.connect("a") }
		},
		"undelivered results": func(r *rig) func() {
			r.submit("out=x")
			statuses := r.agents["a"].finish(r.agents["a"].sortedKeys()[0], exec.Result{Ending: exec.Exited})
			statuses[0].Wrote = true
			r.Report("a", agentapi.Report{Statuses: statuses})
			c := r.Effects.TakeChores().Collect[0]
			r.Files.Collected(c, clientapi.Collected{Trouble: "the disk is full"})
			return func() { r.Files.Cleaned("a", []string{c.Place.Owner}) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newArchivingRig(t, "")
			end := begin(r)
			r.pass(2 * time.Second)
			r.expectInMemory(1, true)
			end()
			r.pass(2 * time.Second)
			r.expectInMemory(1, false)
		})
	}
}

func TestAReadThatRacesWithExpiryDoesNotBringAJobBack(t *testing.T) {
	r := newArchivingRig(t, "")
	r.submit("cpus=99")
	r.pass(time.Second)
	slow := new(state.Pin)
	read, err := r.db.Jobs(t.Context(), r.Archive.Pin(slow, 1))
	r.must(err)

	r.Advance(r.now.Add(31 * 24 * time.Hour))
	expiry := new(state.Pin)
	r.recall(r.State, expiry, 1)
	r.Queue.ForgetOld([]job.ID{1})
	r.Archive.Release(expiry)
	r.Archive.Recall(read)
	r.expectInMemory(1, false)

	r.Archive.Release(slow)
	r.recall(r.State, new(state.Pin), 1) // the deletion has not been committed
	r.expectInMemory(1, false)
	if r.Views.HasRow(1) {
		t.Error("its row is still cached")
	}
}

func TestArchivedDescendantsCountTowardsTheLimit(t *testing.T) {
	r := newArchivingRig(t, "[defaults]\nmax_descendants = 3\n")
	submitChild := func() error {
		defer r.settle()
		sub := clientapi.Submission{Argv: []string{"work"}, Payload: jobspec.Payload{Ancestors: []job.Ref{r.ref("1")}}}
		_, sub.Flags = settings("cpus=99")
		_, err := r.Admission.Submit(sub)
		return err
	}
	r.submit("")
	r.must(submitChild())
	r.pass(time.Second)
	r.must(submitChild())
	r.restart() // with one child archived, and one not
	r.connect("a")
	r.end("1", 1, time.Second)
	r.pass(time.Second)
	r.expectInMemory(1, false)
	r.expectInMemory(3, false)

	r.recall(r.State, new(state.Pin), 1, 2)
	r.retry("1", "")
	r.must(submitChild())
	r.expectError(submitChild(), "max_descendants")
}

func TestFairShareRemembersArchivedJobs(t *testing.T) {
	r := newArchivingRig(t, "")
	r.submit("account=ann")
	r.pass(10 * time.Minute)
	r.end("1", 0, 10*time.Minute)
	r.pass(time.Second)
	r.restart()
	r.expectInMemory(1, false)
	r.submit("account=ann cpus=2 node=a", "account=bob cpus=2 node=a")
	r.connect("a")
	r.expect("3", "running")
}

func TestAllFinishedJobsAreArchivedInShortBatches(t *testing.T) {
	r := newArchivingRig(t, "")
	const count = 1200
	for range count {
		_, err := r.Admission.Submit(clientapi.Submission{Argv: []string{"work"}, Payload: jobspec.Payload{Impossible: "no"}})
		r.must(err)
	}
	r.settle()
	r.Advance(r.now.Add(time.Second))
	r.commit()
	if first := len(r.archived(store.Filter{})); first == 0 || first == count {
		t.Errorf("the first batch archived %d jobs", first)
	}
	r.settle()
	if left := r.Views.Unarchived().ByAge(); len(left) > 0 {
		t.Errorf("%d jobs are left", len(left))
	}
}
