package coordinator

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hecate/internal/coordinator/store"
	"hecate/internal/host/statedir"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/jsonout"
	"hecate/internal/testing/testutil"
	"hecate/route"
)

func TestAJobIsOfferedAndItsResultReleased(t *testing.T) {
	r := newRig(t, "")
	ref := r.submit()
	offer := receive(r, r.peer.offers)
	expect(t, "the offered job", offer.Ref, ref)
	expect(t, "the offered command", strings.Join(offer.Argv, " "), "sh -c work")

	r.peer.finish(offer.Key, 3, 0)
	row := r.awaitJob(ref, job.Failed)
	expect(t, "the exit code", *row.ExitCode, 3)
	expect(t, "the node", row.Node, "peer")
	expect(t, "the released attempt", receive(r, r.peer.releases), offer.Key)
}

// crashImage returns what a new coordinator would load if this one were killed now.
func (r *rig) crashImage() store.Snapshot {
	image := filepath.Join(r.t.TempDir(), "state.db")
	for _, suffix := range []string{"", "-wal"} {
		data, err := os.ReadFile(r.config.Home.Path(statedir.Database) + suffix)
		must(r.t, err)
		must(r.t, os.WriteFile(image+suffix, data, 0o600))
	}
	db, err := store.Open(r.ctx, image)
	must(r.t, err)
	defer db.Close()
	saved, err := db.Load(r.ctx)
	must(r.t, err)
	return saved
}

func TestAPlacementIsOnDiskWhenItsOfferArrives(t *testing.T) {
	r := newRig(t, "")
	first := r.startJob()
	second := r.submit() // it waits, so its placement is not in the commit that the submitter waits for
	r.peer.finish(first, 0, 0)
	expect(t, "the offered job", receive(r, r.peer.offers).Ref, second)

	attempts := r.crashImage().Attempts
	if len(attempts) != 1 || attempts[0].Ref != second {
		t.Errorf("the saved attempts are %+v, want one of job %s", attempts, second)
	}
}

func TestARestartKeepsRunningAndQueuedJobs(t *testing.T) {
	r := newRig(t, "")
	running := r.startJob()
	queued := r.submit()
	r.stop()
	expect(t, "HasState", HasState(r.config.Home), true)
	r.peer.finish(running, 0, 0)

	r.start()
	expect(t, "the finished attempt", r.awaitJob(running.Ref, job.Done).Attempt, 1)
	expect(t, "the next offer", receive(r, r.peer.offers).Ref, queued)
	expect(t, "the next id", r.submit().Job, queued.Job+1)
}

func TestARepeatedSubmissionMakesOneJob(t *testing.T) {
	r := newRig(t, "")
	sub := submission()
	sub.Token = "token"
	first := call(r, clientapi.Submit, sub)
	r.stop()
	r.start()
	again := call(r, clientapi.Submit, sub)
	expect(t, "the job of the repeat", again.Job.Ref, first.Job.Ref)
	expect(t, "the repeat is rejected", again.Decision.Action == route.Reject, false)
	expect(t, "the next id", r.submit().Job, first.Job.Ref.Job+1)
}

func TestAJobSurvivesADroppedLink(t *testing.T) {
	r := newRig(t, "")
	key := r.startJob()
	r.peer.unplug()
	r.awaitPeer(clientapi.Down)
	expect(t, "the state while its node is down", call(r, clientapi.Show, key.Ref).State, job.Running)

	r.peer.finish(key, 0, 0)
	r.peer.plugIn()
	expect(t, "the finished attempt", r.awaitJob(key.Ref, job.Done).Attempt, 1)
	expect(t, "the released attempt", receive(r, r.peer.releases), key)
	expect(t, "further offers", len(r.peer.offers), 0)
}

func TestASubmissionHasNodesLookForItsPrograms(t *testing.T) {
	r := newRig(t, "")
	for program, rejected := range map[string]bool{"present": false, "missing": true} {
		sub := submission()
		sub.Flags = append(sub.Flags, route.Setting{Key: "needs", Value: "cmd:" + program})
		decision := call(r, clientapi.Route, sub).Decision
		expect(t, "rejected when it needs "+program, decision.Action == route.Reject, rejected)
	}
}

func TestAGreetingReloadsTheTable(t *testing.T) {
	r := newRig(t, "")
	r.writeTable(peerSection + "[job.render]\ncpus = 1\n")
	overview := call(r, clientapi.Greet, clientapi.Greeting{Table: r.config.Table})
	expect(t, "has the new type", slices.Contains(overview.Types, "render"), true)
	expect(t, "discovery", overview.Discovery, false)

	r.writeTable("[job")
	overview = call(r, clientapi.Greet, clientapi.Greeting{})
	expect(t, "keeps the last good table", slices.Contains(overview.Types, "render"), true)
	expect(t, "the error names the file", strings.Contains(overview.TableError, "routing.toml"), true)

	_, err := clientapi.Greet.Ask(r.ctx, r.client, clientapi.Greeting{Table: filepath.Join(r.dir, "other.toml")})
	if err == nil || wire.AsError(err).Kind != wire.Invalid {
		t.Errorf("a greeting that names another table gave %v", err)
	}
}

func TestAWatcherSeesANodeLeaveTheTable(t *testing.T) {
	r := newRig(t, "")
	ref := r.startJob().Ref
	updates, err := clientapi.Watch.Open(r.ctx, r.client, wire.None{})
	must(t, err)
	defer updates.Close()
	update, err := updates.Recv()
	must(t, err)
	if update.Overview == nil || len(update.Nodes) != 2 || len(update.Jobs) != 1 || update.Jobs[0].Ref != ref {
		t.Fatalf("the first update is %+v", update)
	}

	r.writeTable("") // no client greets, so only polling finds this edit
	r.peer.finish(r.peer.statuses()[0].Key, 0, 0)
	for !slices.Contains(update.GoneNodes, "peer") {
		update, err = updates.Recv()
		must(t, err)
	}
}

// readLog returns a job's output, with each notice in brackets.
func (r *rig) readLog(request clientapi.LogRequest) (string, error) {
	var log strings.Builder
	err := clientapi.Log.Each(r.ctx, r.client, request, func(part clientapi.LogPart) error {
		if part.Notice != "" {
			summary, _, _ := strings.Cut(part.Notice, ",")
			log.WriteString("[" + summary + "]")
		}
		for _, chunk := range part.Chunks {
			log.Write(chunk.Data)
		}
		return nil
	})
	return log.String(), err
}

func TestALogFallsBackOnTheStoredTail(t *testing.T) {
	r := newRig(t, "")
	key := r.startJob()
	r.peer.write("0123456789", nil)
	r.peer.finish(key, 1, 4)
	r.awaitJob(key.Ref, job.Failed)
	expectLog := func(offset int64, want string) {
		t.Helper()
		got, err := r.readLog(clientapi.LogRequest{Ref: key.Ref, Offset: offset})
		must(t, err)
		expect(t, "the log", got, want)
	}
	expectLog(0, "0123456789")

	r.peer.write("", nil)
	expectLog(0, "[peer no longer has the log; 6 B of output is left out]6789")

	r.peer.unplug()
	r.awaitPeer(clientapi.Down)
	expectLog(0, "[peer is not connected; 6 B of output is left out]6789")
	expectLog(7, "789")
	expectLog(-2, "89")
}

func TestTheLogOfARunningJobNeedsItsNode(t *testing.T) {
	r := newRig(t, "")
	key := r.startJob()
	r.peer.unplug()
	r.awaitPeer(clientapi.Down)
	_, err := r.readLog(clientapi.LogRequest{Ref: key.Ref})
	expect(t, "the error", errorText(err), "peer is not connected, and job 1's output is on its disk")
}

func TestGetDeliversTheMatchingFiles(t *testing.T) {
	r := newRig(t, "")
	key := r.startJob()
	r.peer.write("", map[string]string{"out/a.txt": "alpha", "b.log": "beta"})
	r.peer.finish(key, 0, 0)
	r.awaitJob(key.Ref, job.Done)

	request := clientapi.GetRequest{Job: key.Job, Patterns: []string{"out/*.txt"}, Dir: t.TempDir()}
	var arrived []string
	must(t, clientapi.Get.Each(r.ctx, r.client, request, func(event clientapi.Fetching) error {
		if event.Path != "" {
			arrived = append(arrived, event.Path)
		}
		return nil
	}))
	expect(t, "the files", strings.Join(arrived, " "), "out/a.txt")
	content, err := os.ReadFile(filepath.Join(request.Dir, "out/a.txt"))
	must(t, err)
	expect(t, "the content", string(content), "alpha")
	expect(t, "the files left", call(r, clientapi.Show, key.Ref).Files[0].Unfetched, 1)
}

func TestTheNotifyCommandGetsAnEndedJob(t *testing.T) {
	r := newRig(t, `[notify]
command = 'read -r line; printf "%s\n" "$line" >notice'
events = ["jobs"]
`)
	r.peer.finish(r.startJob(), 3, 0)
	var notice jsonout.Notice
	testutil.Await(t, "a notice in the home directory", func() (string, bool) {
		line, _ := os.ReadFile(filepath.Join(r.dir, "notice"))
		return string(line), json.Unmarshal(line, &notice) == nil
	})
	expect(t, "the event", notice.Event, "job-ended")
	expect(t, "the job's state", string(notice.Job.State), "failed")
}
