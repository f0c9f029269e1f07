package coordinator

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"hecate/exec"
	"hecate/internal/coordinator/state"
	"hecate/internal/coordinator/store"
	"hecate/internal/files/blob"
	"hecate/internal/files/snapshot"
	"hecate/internal/host/statedir"
	"hecate/internal/job"
	"hecate/internal/job/array"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/testing/testutil"
	"hecate/route"
)

// withStore stops the coordinator, calls f with its database, and starts it again.
func (r *rig) withStore(f func(*store.Store)) {
	r.t.Helper()
	call(r, clientapi.Greet, clientapi.Greeting{}) // a stop may drop the events that earlier calls have posted
	r.stop()
	db, err := store.Open(r.ctx, r.config.Home.Path(statedir.Database))
	must(r.t, err)
	f(db)
	must(r.t, db.Close())
	r.start()
	r.awaitPeer(clientapi.Ready)
}

// restartWith restarts the coordinator, which archives what it can as it stops. Only the jobs inMemory may be left.
func (r *rig) restartWith(inMemory ...job.ID) {
	r.t.Helper()
	r.withStore(func(db *store.Store) {
		saved, err := db.Load(r.ctx)
		must(r.t, err)
		var loaded []job.ID
		for _, j := range saved.Jobs {
			loaded = append(loaded, j.ID)
		}
		if !slices.Equal(loaded, inMemory) {
			r.t.Fatalf("a start loads the jobs %v, want %v", loaded, inMemory)
		}
	})
}

// flagged returns a submission for the peer with more flags, such as "after=1".
func flagged(flags ...string) clientapi.Submission {
	sub := submission()
	sub.Flags = append(sub.Flags, settings(flags...)...)
	return sub
}

func settings(flags ...string) (all []route.Setting) {
	for _, flag := range flags {
		key, value, _ := strings.Cut(flag, "=")
		all = append(all, route.Setting{Key: route.Key(key), Value: value})
	}
	return all
}

// run submits a job, and has it or each of its tasks exit with a code.
func (r *rig) run(sub clientapi.Submission, code int) {
	r.t.Helper()
	ref := call(r, clientapi.Submit, sub).Job.Ref
	for range max(1, sub.Tasks.Len()) {
		r.peer.finish(receive(r, r.peer.offers).Key, code, 0)
	}
	r.awaitJob(ref, map[bool]job.State{true: job.Done, false: job.Failed}[code == 0])
}

// collect returns all the messages of a call that must succeed.
func collect[In, Out any](r *rig, method wire.Method[In, Out], request In) (all []Out) {
	r.t.Helper()
	must(r.t, method.Each(r.ctx, r.client, request, func(message Out) error {
		all = append(all, message)
		return nil
	}))
	return all
}

// listed returns the ids that `hecate jobs` would print.
func (r *rig) listed(q clientapi.JobQuery) string {
	r.t.Helper()
	var ids []string
	for line := range strings.Lines(strings.Join(collect(r, clientapi.Listing, q), "")) {
		ids = append(ids, strings.Fields(line)[0])
	}
	return strings.Join(ids, " ")
}

// answers asks every question that a client can about some jobs.
func (r *rig) answers(refs ...job.Ref) map[string]any {
	records := func(q clientapi.RecordQuery) any {
		all := slices.Concat(collect(r, clientapi.Records, q)...)
		return slices.DeleteFunc(all, func(record clientapi.Record) bool { return !record.State.Ended() })
	}
	jobs := func(q clientapi.JobQuery) any { return slices.Concat(collect(r, clientapi.Jobs, q)...) }
	all := map[string]any{
		"jobs":         jobs(clientapi.JobQuery{}),
		"jobs --all":   jobs(clientapi.JobQuery{All: true}),
		"jobs --state": jobs(clientapi.JobQuery{States: []job.State{job.Failed, job.Cancelled}}),
		"recent":       call(r, clientapi.Recent, wire.None{}),
		"watch":        call(r, clientapi.Watch, wire.None{}).Jobs,
		"sacct":        records(clientapi.RecordQuery{Ended: time.Hour}),
		"sacct --name": records(clientapi.RecordQuery{Ended: time.Hour, Names: []string{"named"}}),
		"sacct --jobs": records(clientapi.RecordQuery{Ended: time.Hour, Refs: refs}),
		"cancel":       call(r, clientapi.Cancel, refs),
	}
	for _, ref := range refs {
		log, err := r.readLog(clientapi.LogRequest{Ref: ref})
		must(r.t, err)
		all["logs "+ref.String()] = log
		all["show "+ref.String()] = call(r, clientapi.Show, ref)
		all["jobs "+ref.String()] = jobs(clientapi.JobQuery{Ref: &ref})
		all["wait "+ref.String()] = collect(r, clientapi.Follow, ref)
		all["get "+ref.String()] = collect(r, clientapi.Places, clientapi.GetRequest{Job: ref.Job})
		all["tasks "+ref.String()] = collect(r, clientapi.Ended, clientapi.EndedRequest{Job: ref.Job})
	}
	return all
}

func TestArchivedJobsGiveTheSameAnswers(t *testing.T) {
	r := newRig(t, "")
	keeper := r.submitHeldAfter()
	r.peer.write("output", map[string]string{"a.txt": "alpha"})
	r.run(flagged("name=named", "env=A=b"), 0)
	tasks := submission()
	tasks.Tasks = array.Range(1, 3)
	r.run(tasks, 3)
	call(r, clientapi.Submit, flagged("after=3"))
	call(r, clientapi.Submit, flagged("cpus=99"))
	// Job 1 keeps the others out of the archive until they have been asked about.
	call(r, clientapi.Amend, clientapi.Amendment{Ref: keeper, Flags: settings("after_any=2,3,4,5")})
	r.restartWith(1, 2, 3, 4, 5)
	refs := []job.Ref{job.ID(2).Ref(), job.ID(3).Ref(), {Job: 3, Task: 2}, job.ID(4).Ref(), job.ID(5).Ref()}
	before := r.answers(refs...)

	call(r, clientapi.Amend, clientapi.Amendment{Ref: keeper, Flags: settings("after_any=")})
	r.restartWith(1)
	for range 2 { // the second time, rows come from the cache
		for question, got := range r.answers(refs...) {
			if !reflect.DeepEqual(got, before[question]) {
				t.Errorf("%s:\ngot  %+v\nwant %+v", question, got, before[question])
			}
		}
	}
}

// submitHeldAfter submits a job that never starts, and that comes after the end of others.
func (r *rig) submitHeldAfter(parents ...int) job.Ref {
	flags := []string{"hold=true"}
	for _, id := range parents {
		flags = append(flags, fmt.Sprint("after_any=", id))
	}
	return call(r, clientapi.Submit, flagged(flags...)).Job.Ref
}

func TestAJobComesAfterAnArchivedOne(t *testing.T) {
	r := newRig(t, "")
	r.run(submission(), 1)
	r.restartWith()
	call(r, clientapi.Resolve, clientapi.ResolveRequest{Submission: flagged("after=1")})
	expect(t, "after a failure", call(r, clientapi.Route, flagged("after=1")).Decision.Action, route.Reject)
	r.submitHeldAfter(1)
	r.restartWith(1, 2)
}

func TestATypeComesAfterAnArchivedJob(t *testing.T) {
	const table = peerSection + "[job.default]\nafter = [1]\n"
	for _, whileStopped := range []bool{false, true} {
		r := newRig(t, "")
		r.run(submission(), 1)
		waiting := r.submitHeldAfter()
		r.restartWith(2)
		if whileStopped {
			r.withStore(func(*store.Store) { r.writeTable(table) })
		} else {
			r.writeTable(table)
		}
		expect(t, "the table's error", call(r, clientapi.Greet, clientapi.Greeting{}).TableError, "")
		expect(t, "the waiting job", call(r, clientapi.Show, waiting).State, job.Cancelled)
	}
}

func TestARetryRevivesArchivedJobs(t *testing.T) {
	r := newRig(t, "")
	r.run(submission(), 1)
	r.run(submission(), 1)
	for _, parents := range []string{"1", "3", "4,2"} { // job 5 is cancelled because of job 4, and has another reason
		call(r, clientapi.Submit, flagged("after="+parents))
	}
	r.restartWith()
	_, err := clientapi.Retry.Ask(r.ctx, r.client, clientapi.Amendment{Ref: job.ID(1).Ref(), Flags: settings("after_any=5")})
	expect(t, "a cycle", errorText(err), "--after: job 1 would wait for itself")

	call(r, clientapi.Retry, clientapi.Amendment{Ref: job.ID(1).Ref()})
	expect(t, "the retried attempt", r.awaitJob(job.ID(1).Ref(), job.Running).Attempt, 2)
	expect(t, "the revived jobs", r.listed(clientapi.JobQuery{States: []job.State{job.Queued}, All: true}), "3 4")
	expect(t, "why job 5 stays cancelled", strings.HasPrefix(call(r, clientapi.Show, job.ID(5).Ref()).Reason, "job 2,"), true)
	r.restartWith(1, 3, 4)
}

func TestARepeatedSubmissionFindsItsArchivedJob(t *testing.T) {
	r := newRig(t, "")
	sub := submission()
	sub.Token = "token"
	r.run(sub, 0)
	r.restartWith()
	expect(t, "the job of the repeat", call(r, clientapi.Submit, sub).Job.Ref.Job, 1)
}

func TestGetAndCleanChangeAnArchivedJob(t *testing.T) {
	r := newRig(t, "")
	r.peer.write("", map[string]string{"a": "alpha", "b": "beta"})
	r.run(submission(), 0)
	files := func() clientapi.Files { return call(r, clientapi.Show, job.ID(1).Ref()).Files[0] }
	r.restartWith()
	collect(r, clientapi.Get, clientapi.GetRequest{Job: 1, Patterns: []string{"a"}, Dir: t.TempDir()})
	r.restartWith()
	expect(t, "the files left", files().Unfetched, 1)

	cleaned := call(r, clientapi.Clean, clientapi.CleanRequest{Nodes: []string{"peer"}, Job: 1})
	expect(t, "the error of clean", cleaned[0].Error, "")
	r.restartWith()
	expect(t, "cleaned", files().Cleaned, true)
}

// storeFinished adds jobs that have succeeded, and that a start will load. edit may change each.
func (r *rig) storeFinished(count int, edit func(*store.JobChange)) {
	r.withStore(func(db *store.Store) {
		saved, err := db.Load(r.ctx)
		must(r.t, err)
		batch := store.Batch{Meta: &saved.Meta}
		for range count {
			saved.Meta.LastJob++
			j := store.JobChange{ID: saved.Meta.LastJob, Request: &jobspec.Request{Argv: []string{"work"}}}
			j.Status.State, j.Status.Ended = job.Done, time.Now()
			edit(&j)
			batch.Jobs = append(batch.Jobs, j)
		}
		must(r.t, db.Commit(r.ctx, batch))
	})
}

func TestArchivedJobsAreListedByFamily(t *testing.T) {
	r := newRig(t, "")
	ancestors := map[job.ID][]job.Ref{
		3: {{Job: 1, Task: 7}}, 4: {{Job: 1, Task: 8}}, 5: {{Job: 1, Task: 7}, job.ID(3).Ref()},
	}
	r.storeFinished(5+recentJobs-1, func(j *store.JobChange) {
		j.Request.Ancestors, j.Status.Ended = ancestors[j.ID], time.Now().Add(time.Duration(j.ID-100)*time.Second)
	})
	r.restartWith()
	const rest = " 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24"
	expect(t, "all", r.listed(clientapi.JobQuery{All: true}), "1 3 5 4 2"+rest)
	expect(t, "the recent, with their ancestors", r.listed(clientapi.JobQuery{}), "1 3 5"+rest)
	expect(t, "under a task", r.listed(clientapi.JobQuery{Under: &job.Ref{Job: 1, Task: 7}}), "3 5")
	expect(t, "descendants", call(r, clientapi.Show, job.ID(1).Ref()).Descendants, 3)
}

func TestArchivedJobsShowHowAGangScales(t *testing.T) {
	r := newRig(t, "")
	r.storeFinished(2, func(j *store.JobChange) {
		j.Request.Type, j.Request.Options.Nodes = "t", int(j.ID)
		j.Status.Result = &exec.Result{Work: time.Minute}
	})
	r.restartWith()
	expect(t, "the sizes", len(call(r, clientapi.Show, job.ID(2).Ref()).Scaling), 2)
}

func TestALongListHasEveryJobOnce(t *testing.T) {
	const count = 2500 // several batches of the archive, and several pages of a list
	r := newRig(t, "")
	r.storeFinished(count, func(*store.JobChange) {})
	for range 5 {
		expect(t, "the jobs listed", len(strings.Fields(r.listed(clientapi.JobQuery{All: true}))), count)
	}
}

func TestArchivedJobsExpire(t *testing.T) {
	r := newRig(t, "")
	r.storeFinished(2*jobsPerPin, func(j *store.JobChange) {
		if j.ID != 2 {
			j.Status.Ended = time.Now().Add(-31 * 24 * time.Hour)
		}
		j.Summary = &store.Summary{State: job.Done, Ended: j.Status.Ended}
	})
	testutil.Await(t, "only job 2 to be left", func() (string, bool) {
		listed := r.listed(clientapi.JobQuery{All: true})
		return listed, listed == "2"
	})
	_, err := clientapi.Show.Ask(r.ctx, r.client, job.ID(1).Ref())
	expect(t, "the error", errorText(err), "there is no job 1; finished jobs are forgotten after 30 days")
}

func TestACleanUpSparesWhatArchivedJobsNeed(t *testing.T) {
	r := newRig(t, "")
	outbox, paths := snapshot.OutboxOf(r.config.Home), map[string]job.State{}
	create := func(path string, state job.State) {
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, nil, 0o600))
		must(t, os.Chtimes(path, time.Unix(1, 0), time.Unix(1, 0)))
		paths[path] = state
	}
	r.storeFinished(2, func(j *store.JobChange) {
		j.Status.State = map[job.ID]job.State{1: job.Done, 2: job.Failed}[j.ID]
		j.Request.Files.Script = blob.Blob{Hash: blob.Hash{byte(j.ID)}, Size: 1}
		create(outbox.Path(j.Request.Files.Script.Hash), j.Status.State)
		key := job.Key{Store: "0123456789abcdef", Ref: j.ID.Ref(), Stamp: 1}
		j.Status.Stamp = key.Stamp
		create(r.config.Home.Path(checkpointsDir, state.StoreName(key)), j.Status.State)
	})
	r.restartWith()
	for _, cleaned := range call(r, clientapi.Clean, clientapi.CleanRequest{}) {
		expect(t, "the error of clean", cleaned.Error, "")
	}
	for path, state := range paths {
		_, err := os.Stat(path)
		expect(t, path+" is kept", err == nil, state == job.Failed)
	}
}
