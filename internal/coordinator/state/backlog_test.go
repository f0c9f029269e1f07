package state_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"hecate/internal/capacity"
	"hecate/internal/render/describe"
)

// capacityText returns what the Capacity view says of the whole swarm.
func (r *rig) capacityText() (report capacity.Report, words string) {
	report = r.Stats.Snapshot().Report(time.Hour)
	for _, row := range append(describe.Present(report, report.Swarm), describe.Judgement(report, report.Swarm, 0.6)...) {
		words += row.Label + ": " + row.Value + "\n"
	}
	return report, words
}

func expectWords(t *testing.T, got string, want ...string) {
	t.Helper()
	for _, words := range want {
		if absent, negated := strings.CutPrefix(words, "!"); negated == strings.Contains(got, absent) {
			t.Errorf("want %q in\n%s", words, got)
		}
	}
}

func TestABurstAfterAnIdleSpellIsReportedAsABacklog(t *testing.T) {
	r := newRig(t, "", "a")
	r.pass(50 * time.Minute)
	r.submitArray(166)
	r.submit("hold=true")
	_, words := r.capacityText()
	expectWords(t, words, "now: 2 running, 164 waiting, 1 held back; in use: 2 of 2 slots", "backlog: no estimate")

	for task := 1; task <= 4; task += 2 {
		r.pass(10 * time.Second)
		r.end("1_"+strconv.Itoa(task), 0, 10*time.Second)
		r.end("1_"+strconv.Itoa(task+1), 0, 10*time.Second)
	}
	report, words := r.capacityText()
	expectWords(t, words, "160 waiting", "cleared in about 13m, if nothing more arrives",
		"the backlog waits for slots, so another machine with many cores would help",
		"model: does not fit", "!near full", "!headroom", "!predicted")
	if got := report.Swarm.Clears; got != 800*time.Second {
		t.Errorf("160 tasks of 10 s clear in %s on two slots", got)
	}

	r.pass(time.Minute)
	_, words = r.capacityText()
	expectWords(t, words, "backlog: no estimate") // the running tasks have outlasted the others
}

func TestShortJobsDoNotHideABacklogBehindLongOnes(t *testing.T) {
	r := newRig(t, "", "a", "b")
	r.submit("node=b")
	r.pass(time.Second)
	r.end("1", 0, time.Second)
	r.submit("node=a cpus=2 time=2h", "node=a")
	r.pass(time.Minute)
	_, words := r.capacityText()
	expectWords(t, words, "cleared within about 1h59m, going by time limits",
		"on the nodes that can run it, while others have room", "!many cores")
}

func TestATypeHasAtLeastTheServersThatItHasRunOn(t *testing.T) {
	r := newRig(t, "[job.t]\nnode = 'a'", "a", "b", "c")
	r.submit("type=t", "type=t", "type=t node=b", "type=t node=b", "type=t node=c", "type=t node=c")
	r.pass(5 * time.Second)
	for id := range 6 {
		r.end(strconv.Itoa(id+1), 0, 5*time.Second)
	}
	r.pass(time.Minute)
	if report, _ := r.capacityText(); report.Types[0].Model().Servers != 6 {
		t.Errorf("it ran on 6 servers, and has %v", report.Types[0].Nodes)
	}
}

func TestABacklogForCardsGetsNoAdviceFromTheModelOfSlots(t *testing.T) {
	r := newGPURig(t)
	r.submit("", "gpus=1 time=2h", "gpus=1 time=2h", "", "", "gpus=2")
	r.pass(4 * time.Second)
	r.end("1", 0, 4*time.Second)
	_, words := r.capacityText() // job 6 lacks a slot too, which its verdict names first
	expectWords(t, words, "the backlog waits for GPUs", "model: does not fit", "!headroom", "!it fits")
}

func TestTasksBehindAReservationWaitForSlots(t *testing.T) {
	r := newRig(t, "", "a")
	r.submit("", "cpus=2")
	r.submitArray(60)
	r.pass(time.Second)
	_, words := r.capacityText()
	expectWords(t, words, "1 running, 61 waiting", "the backlog waits for slots")
}
