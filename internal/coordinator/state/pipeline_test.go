package state_test

import (
	"slices"
	"testing"
	"time"

	"hecate/internal/job"
	"hecate/internal/job/array"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/agentapi"
)

// sentAhead returns the attempts that wait for their turn on node a, in order of task.
func (r *rig) sentAhead() (keys []job.Key) {
	for key, status := range r.agents["a"].attempts {
		if status.Phase == job.Accepted {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b job.Key) int { return int(a.Task - b.Task) })
	return keys
}

// withPipelines starts an array of 1,000 tasks on node a, and ends the first task quickly, so that others are sent
// ahead. limit is the array's % limit. The other peers are drained.
func withPipelines(t *testing.T, limit int, peers ...string) *rig {
	r := newRig(t, "", append(peers, "a")...)
	r.drain("", peers...)
	r.submitPayload(jobspec.Payload{Tasks: array.Range(1, 1000), Limit: limit}, "")
	if len(r.sentAhead()) > 0 {
		t.Fatal("tasks were sent ahead before any had ended")
	}
	r.end("1_1", 0, 10*time.Millisecond)
	if len(r.sentAhead()) < 5 {
		t.Fatalf("only %v were sent ahead", r.sentAhead())
	}
	return r
}

func (r *rig) expectSlots(want int) {
	r.t.Helper()
	if n, _ := r.Views.Node("a"); n.SlotsUsed != want {
		r.t.Errorf("%d slots are in use, not %d", n.SlotsUsed, want)
	}
}

func TestTasksThatAreSentAheadTakeNoSlotsAndSurviveARestart(t *testing.T) {
	r := withPipelines(t, 0)
	sent := r.sentAhead()
	r.expectSlots(2)
	r.restart()
	r.connect("a", "desk")
	r.expectSlots(2)
	r.expect(sent[0].Ref.String(), "queued on no node: sent ahead to a")
	if now := r.sentAhead(); !slices.Equal(now, sent) {
		t.Errorf("%v became %v", sent, now)
	}
	r.cancel("1")
	r.expectSlots(0)
	if counts := r.job("1").Tasks.Counts; counts[job.Cancelled] != 999 || len(r.agents["a"].attempts) > 0 {
		t.Errorf("got %v, and the node has %v", counts, r.agents["a"].attempts)
	}
}

func TestLongTasksAreNotSentAhead(t *testing.T) {
	r := newRig(t, "", "a")
	r.submitArray(100)
	r.end("1_1", 0, 5*time.Second)
	if len(r.sentAhead()) > 0 {
		t.Errorf("got %v", r.sentAhead())
	}
}

func TestAnArraysLimitCountsItsPipelines(t *testing.T) {
	withPipelines(t, 1).expectSlots(1)
}

func TestTasksThatANodeGivesBackGoToAnother(t *testing.T) {
	r := withPipelines(t, 0, "b")
	var report agentapi.Report
	sent := r.sentAhead()
	r.resume("b")
	for _, key := range sent {
		delete(r.agents["a"].attempts, key)
		report.Statuses = append(report.Statuses, agentapi.Status{Key: key, Phase: job.Revoked})
	}
	r.Report("a", report)
	r.settle()
	r.expect(sent[0].Ref.String(), "running on b")
	if again := r.sentAhead(); len(again) > 0 {
		t.Errorf("a, which is stuck, was sent %v", again)
	}
}

func TestAPipelineYieldsToAWaitingJob(t *testing.T) {
	r := withPipelines(t, 0)
	urgent := r.submit("priority=5")
	sent := len(r.sentAhead())
	for ended := 0; r.job(urgent).State == job.Queued; ended++ {
		if ended > sent+2 {
			t.Fatalf("the job still waits after %d tasks, though %d were ahead of it", ended, sent)
		}
		r.end(r.agents["a"].starts[ended+1].Ref.String(), 0, 10*time.Millisecond)
	}
	r.expectNoRepeats()
}

func TestDrainingRevokesTasksThatWereSentAhead(t *testing.T) {
	r := withPipelines(t, 0)
	r.drain("", "a")
	r.settle()
	if len(r.sentAhead()) > 0 {
		t.Errorf("got %v", r.sentAhead())
	}
}
