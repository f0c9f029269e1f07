package state_test

import (
	"slices"
	"testing"
	"time"

	"hecate/internal/job"
	"hecate/internal/job/array"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
)

// ahead returns the attempts that wait for their turn on node a, in order of task.
func (r *rig) ahead() (keys []job.Key) {
	for key, status := range r.agents["a"].attempts {
		if status.Phase == job.Accepted {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b job.Key) int { return int(a.Task - b.Task) })
	return keys
}

// withPipelines has an array of 1,000 tasks running on node a, of which one has proved short.
func withPipelines(t *testing.T, limit int, peers ...string) *rig {
	r := newRig(t, "", append(peers, "a")...)
	if _, err := r.Drain(clientapi.DrainRequest{Nodes: peers}); err != nil {
		t.Fatal(err)
	} else if _, err := r.Admission.Submit(clientapi.Submission{Argv: []string{"work"}, Payload: jobspec.Payload{Tasks: array.Range(1, 1000), Limit: limit}}); err != nil {
		t.Fatal(err)
	}
	if r.settle(); len(r.ahead()) > 0 {
		t.Fatal("tasks were sent ahead before any had ended")
	}
	if r.end("1_1", 0, 10*time.Millisecond); len(r.ahead()) < 5 {
		t.Fatalf("only %v were sent ahead", r.ahead())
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
	sent := r.ahead()
	r.expectSlots(2)
	r.restart()
	r.connect("a", "desk")
	r.expectSlots(2)
	r.expect(sent[0].Ref.String(), "queued on no node: sent ahead to a")
	if now := r.ahead(); !slices.Equal(now, sent) {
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
	if r.end("1_1", 0, 5*time.Second); len(r.ahead()) > 0 {
		t.Errorf("got %v", r.ahead())
	}
}

func TestAnArraysLimitCountsItsPipelines(t *testing.T) {
	withPipelines(t, 1).expectSlots(1)
}

func TestWhatANodeGivesBackGoesToAnother(t *testing.T) {
	r := withPipelines(t, 0, "b")
	var report agentapi.Report
	sent := r.ahead()
	if _, err := r.Drain(clientapi.DrainRequest{Nodes: []string{"b"}, Resume: true}); err != nil {
		t.Fatal(err)
	}
	for _, key := range sent {
		delete(r.agents["a"].attempts, key)
		report.Statuses = append(report.Statuses, agentapi.Status{Key: key, Phase: job.Revoked})
	}
	r.Report("a", report)
	r.settle()
	r.expect(sent[0].Ref.String(), "running on b")
	if again := r.ahead(); len(again) > 0 {
		t.Errorf("a, which is stuck, was sent %v", again)
	}
}

func TestAPipelineGivesWayToAJobThatWaits(t *testing.T) {
	r := withPipelines(t, 0)
	urgent, sent := r.submit("priority=5"), len(r.ahead())
	for ended := 0; r.job(urgent).State == job.Queued; ended++ {
		if ended > sent+2 {
			t.Fatalf("it still waits after %d tasks, though %d were ahead of it", ended, sent)
		}
		r.end(r.agents["a"].starts[ended+1].Ref.String(), 0, 10*time.Millisecond)
	}
	r.expectNoRepeats()
}

func TestDrainingTakesBackWhatWasSentAhead(t *testing.T) {
	r := withPipelines(t, 0)
	if _, err := r.Drain(clientapi.DrainRequest{Nodes: []string{"a"}}); err != nil {
		t.Fatal(err)
	}
	if r.settle(); len(r.ahead()) > 0 {
		t.Errorf("got %v", r.ahead())
	}
}
