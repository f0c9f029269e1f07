package agent

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"hecate/exec"
	"hecate/internal/host/statedir"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
)

// stoppedAgent returns an agent that has its journal in dir, and that starts nothing.
func stoppedAgent(t *testing.T, dir, boot string) *agent {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	stop()
	a := &agent{registry: newRegistry(), ctx: ctx, home: statedir.Dir{Machine: dir}, boot: boot, sharer: &sharer{}}
	var err error
	if a.journal, err = openJournal(filepath.Join(dir, "journal")); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(a.journal.close)
	if a.storage, err = openStorage(a.home, boot, a.registry, func() {}); err != nil {
		t.Fatal(err)
	}
	return a
}

// acceptPipeline has the agent accept jobs 1 to count, in one pipeline.
func acceptPipeline(t *testing.T, a *agent, count job.ID) (members []*attempt) {
	t.Helper()
	for id := range count {
		offer := agentapi.Offer{Key: keyOf(id + 1)}
		offer.Pipeline = 1
		members = append(members, a.admit(offer))
		a.launch(members[id])
	}
	if err := a.recordAccepted(members); err != nil {
		t.Fatal(err)
	}
	return members
}

func TestARebootLosesOnlyTheTaskThatWasReady(t *testing.T) {
	dir := t.TempDir()
	a := stoppedAgent(t, dir, "first")
	members := acceptPipeline(t, a, 5)
	for i, at := range members[:2] {
		at.startedAt, at.logSize = time.Now().Add(-time.Hour), int64(i)
		a.finish(at, exec.Result{Ending: exec.Exited, Code: 7})
		if err := a.recordReady(members[i+1]); err != nil {
			t.Fatal(err)
		}
	}

	a = stoppedAgent(t, dir, "second")
	a.recover()
	a.goroutines.Wait()
	if len(a.attempts) != 3 {
		t.Fatalf("it kept %d attempts, and should have given two of five back", len(a.attempts))
	}
	silent, printed, running := a.attempts[keyOf(1)].status(), a.attempts[keyOf(2)].result, a.attempts[keyOf(3)].result
	if *silent.Result != (exec.Result{Ending: exec.Exited, Code: 7}) || silent.Elapsed < time.Hour {
		t.Errorf("the first task has %+v after %v", silent.Result, silent.Elapsed)
	}
	if printed.Code != 7 || !strings.Contains(printed.Note, "output is incomplete") {
		t.Errorf("the task whose log is gone has %+v", printed)
	}
	if running.Ending != exec.Lost {
		t.Errorf("the task that was ready has %+v", running)
	}
}

func TestOnlyShortTasksAreMadeReadyEarly(t *testing.T) {
	const sync = time.Millisecond
	for _, c := range []struct {
		taskTime time.Duration
		early    bool
		batch    int
	}{
		{0, false, 1},
		{syncsPerLongTask * sync, false, 1},
		{syncsPerBatch * sync, true, 1},
		{sync, true, syncsPerBatch},
		{sync / 100, true, 9},
	} {
		members := acceptPipeline(t, stoppedAgent(t, t.TempDir(), ""), 10)
		p := members[0].pipeline
		p.taskTime, p.syncTime = c.taskTime, sync
		if early, batch := p.dueEarly() == members[1], len(p.batchFrom(members[1])); early != c.early || batch != c.batch {
			t.Errorf("%+v: got %v and %d", c, early, batch)
		}
	}
}
