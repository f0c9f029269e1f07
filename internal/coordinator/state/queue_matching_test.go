package state_test

import (
	"testing"
	"time"

	"hecate/internal/job/array"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
)

func TestATaskNeverRunsAfterItsCounterpartHasFailed(t *testing.T) {
	r := newRig(t, "", "a")
	r.submitArray(3)
	r.submitPayload(jobspec.Payload{Tasks: array.Range(1, 3)}, "after_each=1")
	r.end("1_1", 1, time.Minute)
	r.end("1_2", 0, time.Minute)
	r.expect("2_2", "running")

	// The parent is not over until its files have been listed, and its child goes on meanwhile.
	for _, status := range r.agents["a"].attempts {
		status.Wrote = true
	}
	r.end("1_3", 0, time.Minute)
	r.pass(time.Second)
	r.end("2_2", 0, time.Minute)
	collections := r.Effects.TakeChores().Collect
	if len(collections) != 1 {
		t.Fatalf("%d places are being listed, not 1", len(collections))
	}
	r.Files.Collected(collections[0], clientapi.Collected{})
	r.settle()

	r.expect("2_1", "cancelled")
	r.expect("2_3", "running")
}
