package state_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"hecate/internal/health/checks"
	"hecate/internal/health/counters"
	"hecate/internal/health/findings"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/units"
)

// These faults are for setFault.
func fullDisk(v *counters.Reading)  { v.Mounts[0].Free = 0 }
func waitsOnIO(v *counters.Reading) { v.CPU.IOWait += 2 }
func drops(v *counters.Reading)     { v.Interfaces[0].Drops += 100 }
func thrashes(v *counters.Reading) {
	waitsOnIO(v)
	v.Memory.SwappedIn += uint64(50 * units.MB)
}

// setFault has a fault applied to every later reading of the nodes' vitals. A nil fault makes them healthy again.
func (r *rig) setFault(fault func(*counters.Reading), names ...string) {
	for _, name := range names {
		r.agents[name].fault = fault
	}
}

func (r *rig) triage(since time.Duration) findings.Report {
	r.t.Helper()
	report, err := r.Health.Triage(findings.Query{Since: since})
	r.settle()
	r.must(err)
	return report
}

// expectFindings checks the findings that are open or, if since is not zero, that were open within that time. Each
// is written as "SEVERITY CODE [NODES] OUTCOME", followed by "acknowledged" or "silenced" if it is.
func (r *rig) expectFindings(since time.Duration, want ...string) {
	r.t.Helper()
	var got []string
	for _, f := range r.triage(since).Findings {
		line := fmt.Sprintf("%s %s %v %s", f.Severity, f.Code, f.Nodes, f.Outcome)
		if f.Acknowledged {
			line += " acknowledged"
		}
		if !f.SilencedUntil.IsZero() {
			line += " silenced"
		}
		got = append(got, strings.Join(strings.Fields(line), " "))
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("got  %q\nwant %q", got, want)
	}
}

// expectNotified checks the notices that have gone to the notify command since the last call.
func (r *rig) expectNotified(want ...string) {
	r.t.Helper()
	var got []string
	for _, notice := range r.Effects.TakeChores().Notify {
		if notice.Job != nil {
			got = append(got, fmt.Sprint("job ", notice.Job.Ref, " ", notice.Job.State))
		} else {
			got = append(got, fmt.Sprint(notice.Finding.Change, " ", notice.Finding.Finding.Code))
		}
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("got  %q\nwant %q", got, want)
	}
}

// silence applies an action to the disk-full findings of some nodes, or of all. A silence lasts a minute.
func (r *rig) silence(action clientapi.SilenceAction, nodes ...string) {
	r.t.Helper()
	selector := findings.Selector{Codes: []checks.Code{"disk-full"}, Nodes: nodes}
	_, err := r.Health.Silence(clientapi.SilenceRequest{Action: action, Selector: selector, For: time.Minute})
	r.settle()
	r.must(err)
}

const notifyTable = "[notify]\ncommand = 'page'\n"

func TestAFindingOpensAfterItsGracePeriodAndIsKeptOnceCleared(t *testing.T) {
	r := newRig(t, notifyTable, "a", "b")
	r.pass(3 * time.Second)
	r.setFault(waitsOnIO, "a")
	r.pass(10 * time.Second)
	r.setFault(nil, "a")
	r.pass(3 * time.Second)
	r.expectFindings(time.Hour)

	began := r.now
	r.setFault(waitsOnIO, "a")
	r.pass(20 * time.Second)
	r.expectFindings(0, "warning io-wait [a]")
	if r.triage(0).Findings[0].Since.Sub(began) > 2*time.Second {
		t.Errorf("it began at %s, not %s", began, r.triage(0).Findings[0].Since)
	}
	r.setFault(nil, "a")
	r.pass(20 * time.Second)
	r.expectFindings(0)
	r.expectNotified("opened io-wait", "cleared io-wait")
	r.restart()
	r.expectFindings(time.Hour, "warning io-wait [a] cleared")
	r.pass(2 * time.Hour)
	r.expectFindings(time.Hour)
}

func TestACauseHidesItsSymptoms(t *testing.T) {
	r := newRig(t, "", "a", "b")
	r.setFault(func(v *counters.Reading) { fullDisk(v); thrashes(v) }, "a")
	r.pass(30 * time.Second)
	r.expectFindings(0, "critical disk-full [a]", "warning swapping [a]")
	if evidence := r.triage(0).Findings[1].Evidence; !strings.HasPrefix(evidence[len(evidence)-1], "related: io-wait") {
		t.Errorf("got %q", evidence)
	}
	r.disconnect("a")
	r.expectFindings(0, "critical node-down [a]")
	r.pass(time.Minute)
	r.connect("a")
	r.pass(5 * time.Second)
	r.expectFindings(time.Hour, "critical node-down [a] cleared", "warning swapping [a]", "critical disk-full [a]")
}

func TestLiftingNarrowsASilenceOrReturnsAnError(t *testing.T) {
	r := newRig(t, "", "a", "b", "c")
	r.setFault(fullDisk, "a", "b")
	r.silence(clientapi.Mute, "a", "b")
	r.pass(3 * time.Second)
	r.silence(clientapi.Lift, "a")
	r.expectFindings(0, "critical disk-full [a]", "critical disk-full [b] silenced")
	r.silence(clientapi.Mute)
	lift := clientapi.SilenceRequest{Action: clientapi.Lift, Selector: findings.Selector{Nodes: []string{"b"}}}
	if _, err := r.Health.Silence(lift); err == nil || !strings.Contains(err.Error(), "--lift disk-full`") {
		t.Errorf("got %v", err)
	}
	r.expectFindings(0, "critical disk-full [a] silenced", "critical disk-full [b] silenced")
}

func TestAProblemOnMostNodesIsOneFindingAndDrainsNone(t *testing.T) {
	r := newRig(t, notifyTable+"[triage]\ndrain_after = 2", "a", "b", "c")
	for range 3 {
		r.setFault(drops, "a")
		r.pass(3 * time.Second)
		r.setFault(drops, "b", "c")
		r.pass(20 * time.Second)
		r.expectFindings(0, "warning nic-drops [a b c]")
		r.setFault(nil, "b", "c")
		r.pass(3 * time.Second)
		r.setFault(nil, "a")
		r.pass(20 * time.Second)
		r.expectNotified("opened nic-drops", "cleared nic-drops")
	}
}

func TestASharedFindingKeepsEachNodesSeverity(t *testing.T) {
	r := newRig(t, "", "a", "b", "c")
	r.setFault(func(v *counters.Reading) { v.Mounts[0].Free = 5 }, "a", "b")
	r.setFault(fullDisk, "c")
	r.pass(3 * time.Second)
	expect := func(q findings.Query, want string) {
		t.Helper()
		report, _ := r.Health.Triage(q)
		got := report.Worst().String()
		for _, f := range report.Findings {
			got += fmt.Sprint(", ", f.Nodes, " ", f.Summary)
			if !f.SilencedUntil.IsZero() {
				got += " silenced"
			}
		}
		if got != want {
			t.Errorf("%+v:\ngot  %s\nwant %s", q, got, want)
		}
	}
	expect(findings.Query{}, "critical, [a b c] / is 100% full")
	expect(findings.Query{Nodes: []string{"a"}}, "warning, [a b c] / is 95% full")
	r.silence(clientapi.Mute, "c")
	expect(findings.Query{}, "warning, [a b c] / is 95% full")
	expect(findings.Query{Nodes: []string{"c"}}, "info, [a b c] / is 100% full silenced")
	expect(findings.Query{PerNode: true}, "warning, [a] / is 95% full, [b] / is 95% full, [c] / is 100% full silenced")
}

func TestASecondFullDiskIsASeparateFinding(t *testing.T) {
	r := newRig(t, notifyTable, "a", "b")
	disks := func(free ...uint64) {
		r.setFault(func(v *counters.Reading) {
			for i, left := range free {
				space := counters.Space{Used: 1000 - left, Free: left}
				v.Mounts = append(v.Mounts, counters.Mount{Path: fmt.Sprint("/data", i), Space: space})
			}
		}, "a")
		r.pass(5 * time.Second)
	}
	disks(80, 105)
	r.silence(clientapi.Acknowledge, "a")
	r.expectNotified("opened disk-full")
	disks(80, 40)
	r.expectNotified("opened disk-full")
	r.restart()
	r.connect("a", "b", "desk")
	disks(80, 40)
	r.expectFindings(0, "warning disk-full [a]", "warning disk-full [a] acknowledged")
	both := r.triage(0).Findings
	if !both[0].Since.After(both[1].Since) {
		t.Errorf("got %+v", both)
	}
	again := clientapi.SilenceRequest{Action: clientapi.Acknowledge, Selector: findings.Selector{Only: both[1].ID}}
	if _, err := r.Health.Silence(again); err == nil {
		t.Error("acknowledging the first finding again also selected the second")
	}
	disks(500, 40)
	r.expectFindings(time.Hour, "warning disk-full [a]", "warning disk-full [a] cleared acknowledged")
	r.expectNotified("cleared disk-full")
	disks(make([]uint64, 50)...)
	if open := r.triage(0).Findings; len(open) != 8 {
		t.Errorf("50 full disks make %d findings", len(open))
	}
}

func TestANodeWithoutReadingsKeepsItsFindingsAndIsReportedUnchecked(t *testing.T) {
	r := newRig(t, notifyTable, "a")
	r.setFault(fullDisk, "a")
	r.pass(3 * time.Second)
	r.expectNotified("opened disk-full")
	r.restart()
	r.pass(time.Minute)
	r.expectFindings(0, "critical disk-full [a]")
	if !slices.Equal(r.triage(0).Unknown, []string{"a", "desk"}) {
		t.Errorf("got %+v", r.triage(0))
	}
	r.connect("a", "desk")
	r.pass(3 * time.Second)
	r.expectNotified()
	report := r.triage(0)
	isECC := func(u findings.Unchecked) bool { return slices.Contains(u.Codes, "ecc-errors") }
	if len(report.Unknown) > 0 || !slices.ContainsFunc(report.Unchecked, isECC) {
		t.Errorf("got %+v", report)
	}
}

func TestASilenceEndsAndAnAcknowledgementLastsUntilTheFindingWorsens(t *testing.T) {
	r := newRig(t, notifyTable, "a", "b")
	r.silence(clientapi.Mute, "a")
	r.restart()
	r.connect("a", "b", "desk")
	r.setFault(func(v *counters.Reading) { v.Mounts[0].Free = 5 }, "a")
	r.pass(5 * time.Second)
	r.expectFindings(0, "warning disk-full [a] silenced")
	if r.Overview().Findings != (findings.Counts{}) || r.triage(0).Worst() != checks.Info {
		t.Errorf("a silenced finding is counted: %v", r.Overview().Findings)
	}
	r.expectNotified()
	r.pass(time.Minute)
	r.expectNotified("opened disk-full")
	r.silence(clientapi.Acknowledge)
	r.pass(5 * time.Second)
	r.expectFindings(0, "warning disk-full [a] acknowledged")
	r.setFault(fullDisk, "a")
	r.pass(3 * time.Second)
	r.expectFindings(0, "critical disk-full [a]")
	r.expectNotified("worsened disk-full")
}

func TestOneNoticeIsSentForEachJobOrArray(t *testing.T) {
	r := newRig(t, notifyTable, "a")
	r.submit("retries=1", "needs=metal")
	r.end("1", 1, time.Second)
	r.pass(2 * time.Second)
	r.end("1", 0, time.Second)
	r.submitArray(2)
	r.end("3_1", 0, time.Second)
	r.end("3_2", 1, time.Second)
	r.expectNotified("job 2 rejected", "job 1 done", "job 3 failed")
	r.setTable(notifyTable + "events = ['findings']")
	r.cancel(r.submit(""))
	r.expectNotified()
}

func TestAStragglerIsFoundAmongTheTasksOfAnArray(t *testing.T) {
	r := newRig(t, "", "a", "b", "c")
	r.submitArray(12)
	for task := 1; task <= 12; task++ {
		id, work := fmt.Sprint("1_", task), time.Second
		if r.job(id).Node == "a" {
			work = 9 * time.Second
		}
		r.pass(time.Second)
		if task == 6 {
			r.expectFindings(0)
		}
		r.end(id, 0, work)
	}
	r.expectFindings(0, "warning straggler [a]")
	r.pass(11 * time.Minute)
	r.expectFindings(0)
}

func TestARebootIsExpectedOnlyOfADrainedNode(t *testing.T) {
	r := newRig(t, "", "a", "b", "c")
	r.pass(2 * time.Second)
	r.drain("", "b")
	r.setFault(func(v *counters.Reading) { v.Boot = "another" }, "a", "b")
	r.pass(2 * time.Second)
	r.expectFindings(0, "warning unexpected-reboot [a]")
}

func TestRebootsAreMergedOnlyIfTheNodesWentDownTogether(t *testing.T) {
	reboot := func(r *rig, names ...string) {
		for _, name := range names {
			r.disconnect(name)
		}
		for _, name := range names { // they take different times to boot
			r.pass(30 * time.Second)
			r.setFault(func(v *counters.Reading) { v.Boot = "another" }, name)
			r.connect(name)
		}
		r.pass(2 * time.Second)
	}
	apart, together := newRig(t, "", "a", "b", "c"), newRig(t, "", "a", "b", "c")
	apart.pass(2 * time.Second)
	for _, name := range []string{"a", "b", "c"} {
		reboot(apart, name)
	}
	apart.expectFindings(0, "warning unexpected-reboot [a]", "warning unexpected-reboot [b]", "warning unexpected-reboot [c]")
	together.pass(2 * time.Second)
	reboot(together, "a", "b", "c")
	together.expectFindings(0, "warning unexpected-reboot [a b c]")
}
