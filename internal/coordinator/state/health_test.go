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

// Ailments change a node's vitals each second.
func fullDisk(v *counters.Reading)  { v.Mounts[0].Free = 0 }
func waitsOnIO(v *counters.Reading) { v.CPU.IOWait += 2 }
func drops(v *counters.Reading)     { v.Interfaces[0].Drops += 100 }
func thrashes(v *counters.Reading) {
	waitsOnIO(v)
	v.Memory.SwappedIn += uint64(50 * units.MB)
}

func (r *rig) ail(ailment func(*counters.Reading), names ...string) {
	for _, name := range names {
		r.agents[name].ailment = ailment
	}
}

func (r *rig) report(since time.Duration) findings.Report {
	r.t.Helper()
	report, err := r.Health.Triage(findings.Query{Since: since})
	if r.settle(); err != nil {
		r.t.Fatal(err)
	}
	return report
}

// expectFindings checks what is open, or with since all that was, each as "SEVERITY CODE [NODES] OUTCOME".
func (r *rig) expectFindings(since time.Duration, want ...string) {
	r.t.Helper()
	var got []string
	for _, f := range r.report(since).Findings {
		marks := map[bool]string{true: "acknowledged"}[f.Acknowledged] + map[bool]string{false: "silenced"}[f.Silenced.IsZero()]
		got = append(got, strings.TrimSpace(fmt.Sprintf("%s %s %v %s%s", f.Severity, f.Code, f.Nodes, f.Outcome, marks)))
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("got  %q\nwant %q", got, want)
	}
}

func (r *rig) expectTold(want ...string) {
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
		r.t.Errorf("told %q\nwant %q", got, want)
	}
}

// silence is about full disks.
func (r *rig) silence(action clientapi.SilenceAction, nodes ...string) {
	r.t.Helper()
	_, err := r.Health.Silence(clientapi.SilenceRequest{Action: action, Selector: findings.Selector{Codes: []checks.Code{"disk-full"}, Nodes: nodes}, For: time.Minute})
	if r.settle(); err != nil {
		r.t.Fatal(err)
	}
}

const notify = "[notify]\ncommand = 'page'\n"

func TestAFindingWaitsOutItsGraceClearsAndStaysInTheTimeline(t *testing.T) {
	r := newRig(t, notify, "a", "b")
	r.pass(3 * time.Second)
	r.ail(waitsOnIO, "a")
	r.pass(10 * time.Second)
	r.ail(nil, "a")
	r.pass(3 * time.Second)
	r.expectFindings(time.Hour)

	began := r.now
	r.ail(waitsOnIO, "a")
	r.pass(20 * time.Second)
	if r.expectFindings(0, "warning io-wait [a]"); r.report(0).Findings[0].Since.Sub(began) > 2*time.Second {
		t.Errorf("it began at %s, not %s", began, r.report(0).Findings[0].Since)
	}
	r.ail(nil, "a")
	r.pass(20 * time.Second)
	r.expectFindings(0)
	r.expectTold("opened io-wait", "cleared io-wait")
	r.restart()
	r.expectFindings(time.Hour, "warning io-wait [a] cleared")
	r.pass(2 * time.Hour)
	r.expectFindings(time.Hour)
}

func TestACauseHidesItsSymptoms(t *testing.T) {
	r := newRig(t, "", "a", "b")
	r.ail(func(v *counters.Reading) { fullDisk(v); thrashes(v) }, "a")
	r.pass(30 * time.Second)
	r.expectFindings(0, "critical disk-full [a]", "warning swapping [a]")
	if evidence := r.report(0).Findings[1].Evidence; !strings.HasPrefix(evidence[len(evidence)-1], "with it, io-wait") {
		t.Errorf("got %q", evidence)
	}
	r.disconnect("a")
	r.expectFindings(0, "critical node-down [a]")
	r.pass(time.Minute)
	r.connect("a")
	r.pass(5 * time.Second)
	r.expectFindings(time.Hour, "critical node-down [a] cleared", "warning swapping [a]", "critical disk-full [a]")
}

func TestLiftingNarrowsASilenceOrSaysThatItCannot(t *testing.T) {
	r := newRig(t, "", "a", "b", "c")
	r.ail(fullDisk, "a", "b")
	r.silence(clientapi.Mute, "a", "b")
	r.pass(3 * time.Second)
	r.silence(clientapi.Lift, "a")
	r.expectFindings(0, "critical disk-full [a]", "critical disk-full [b] silenced")
	r.silence(clientapi.Mute)
	if _, err := r.Health.Silence(clientapi.SilenceRequest{Action: clientapi.Lift, Selector: findings.Selector{Nodes: []string{"b"}}}); err == nil || !strings.Contains(err.Error(), "--lift disk-full`") {
		t.Errorf("got %v", err)
	}
	r.expectFindings(0, "critical disk-full [a] silenced", "critical disk-full [b] silenced")
}

func TestWhatMostNodesHaveIsOneFindingAndNoFaultOfTheirs(t *testing.T) {
	r := newRig(t, notify+"[triage]\ndrain_after = 2", "a", "b", "c")
	for range 3 {
		r.ail(drops, "a")
		r.pass(3 * time.Second)
		r.ail(drops, "b", "c")
		r.pass(20 * time.Second)
		r.expectFindings(0, "warning nic-drops [a b c]")
		r.ail(nil, "b", "c")
		r.pass(3 * time.Second)
		r.ail(nil, "a")
		r.pass(20 * time.Second)
		r.expectTold("opened nic-drops", "cleared nic-drops")
	}
}

func TestASharedFindingIsOnEachNodeWhatItIsThere(t *testing.T) {
	r := newRig(t, "", "a", "b", "c")
	r.ail(func(v *counters.Reading) { v.Mounts[0].Free = 5 }, "a", "b")
	r.ail(fullDisk, "c")
	r.pass(3 * time.Second)
	expect := func(q findings.Query, want string) {
		t.Helper()
		report, _ := r.Health.Triage(q)
		got := report.Worst().String()
		for _, f := range report.Findings {
			got += fmt.Sprint(", ", f.Nodes, " ", f.Summary, map[bool]string{false: " silenced"}[f.Silenced.IsZero()])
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
	expect(findings.Query{Apart: true}, "warning, [a] / is 95% full, [b] / is 95% full, [c] / is 100% full silenced")
}

func TestASecondFullDiskIsNewsOfItsOwn(t *testing.T) {
	r := newRig(t, notify, "a", "b")
	disks := func(free ...uint64) {
		r.ail(func(v *counters.Reading) {
			for i, left := range free {
				v.Mounts = append(v.Mounts, counters.Mount{Path: fmt.Sprint("/data", i), Space: counters.Space{Used: 1000 - left, Free: left}})
			}
		}, "a")
		r.pass(5 * time.Second)
	}
	disks(80, 105)
	r.silence(clientapi.Acknowledge, "a")
	r.expectTold("opened disk-full")
	disks(80, 40)
	r.expectTold("opened disk-full")
	r.restart()
	r.connect("a", "b", "desk")
	disks(80, 40)
	r.expectFindings(0, "warning disk-full [a]", "warning disk-full [a] acknowledged")
	both := r.report(0).Findings
	if !both[0].Since.After(both[1].Since) {
		t.Errorf("got %+v", both)
	}
	if _, err := r.Health.Silence(clientapi.SilenceRequest{Action: clientapi.Acknowledge, Selector: findings.Selector{Only: both[1].ID}}); err == nil {
		t.Error("acknowledging the first reached the second")
	}
	disks(500, 40)
	r.expectFindings(time.Hour, "warning disk-full [a]", "warning disk-full [a] clearedacknowledged")
	r.expectTold("cleared disk-full")
	disks(make([]uint64, 50)...)
	if open := r.report(0).Findings; len(open) != 8 {
		t.Errorf("50 full disks make %d findings", len(open))
	}
}

func TestWhatIsNotKnownIsNeverHealthyAndNeverClears(t *testing.T) {
	r := newRig(t, notify, "a")
	r.ail(fullDisk, "a")
	r.pass(3 * time.Second)
	r.expectTold("opened disk-full")
	r.restart()
	r.pass(time.Minute)
	if r.expectFindings(0, "critical disk-full [a]"); !slices.Equal(r.report(0).Blind, []string{"a", "desk"}) {
		t.Errorf("got %+v", r.report(0))
	}
	r.connect("a", "desk")
	r.pass(3 * time.Second)
	r.expectTold()
	report := r.report(0)
	if len(report.Blind) > 0 || !slices.ContainsFunc(report.Unchecked, func(u findings.Unchecked) bool { return slices.Contains(u.Codes, "ecc-errors") }) {
		t.Errorf("got %+v", report)
	}
}

func TestASilenceEndsAndAnAcknowledgementLastsUntilItIsWorse(t *testing.T) {
	r := newRig(t, notify, "a", "b")
	r.silence(clientapi.Mute, "a")
	r.restart()
	r.connect("a", "b", "desk")
	r.ail(func(v *counters.Reading) { v.Mounts[0].Free = 5 }, "a")
	r.pass(5 * time.Second)
	if r.expectFindings(0, "warning disk-full [a] silenced"); r.Overview().Findings != (findings.Counts{}) || r.report(0).Worst() != checks.Info {
		t.Errorf("it counts: %v", r.Overview().Findings)
	}
	r.expectTold()
	r.pass(time.Minute)
	r.expectTold("opened disk-full")
	r.silence(clientapi.Acknowledge)
	r.pass(5 * time.Second)
	r.expectFindings(0, "warning disk-full [a] acknowledged")
	r.ail(fullDisk, "a")
	r.pass(3 * time.Second)
	r.expectFindings(0, "critical disk-full [a]")
	r.expectTold("worsened disk-full")
}

func TestAJobsEndingIsToldOnceAndAnArraysForAllItsTasks(t *testing.T) {
	r := newRig(t, notify, "a")
	r.submit("retries=1", "needs=metal")
	r.end("1", 1, time.Second)
	r.pass(2 * time.Second)
	r.end("1", 0, time.Second)
	r.submitArray(2)
	r.end("3_1", 0, time.Second)
	r.end("3_2", 1, time.Second)
	r.expectTold("job 2 rejected", "job 1 done", "job 3 failed")
	r.setTable(notify + "events = ['findings']")
	r.cancel(r.submit(""))
	r.expectTold()
}

func TestAStragglerIsFoundAmongTheTasksOfAnArray(t *testing.T) {
	r := newRig(t, "", "a", "b", "c")
	r.submitArray(12)
	for task := 1; task <= 12; task++ {
		id, work := fmt.Sprint("1_", task), time.Second
		if r.job(id).Node == "a" {
			work = 9 * time.Second
		}
		if r.pass(time.Second); task == 6 {
			r.expectFindings(0)
		}
		r.end(id, 0, work)
	}
	r.expectFindings(0, "warning straggler [a]")
	r.pass(11 * time.Minute)
	r.expectFindings(0)
}

// fault has a node drop packets for long enough to count, and then stop.
func (r *rig) fault(name string, times int) {
	for range times {
		r.ail(drops, name)
		r.pass(15 * time.Second)
		r.ail(nil, name)
		r.pass(15 * time.Second)
	}
}

func (r *rig) expectNode(name string, state clientapi.NodeState, reason string) {
	r.t.Helper()
	if n, _ := r.Views.Node(name); n.State != state || !strings.HasPrefix(n.Reason, reason) {
		r.t.Errorf("%s is %s: %s", name, n.State, n.Reason)
	}
}

// probe lets the time of a rest go by, and answers the probe that is then due.
func (r *rig) probe(after time.Duration) {
	r.t.Helper()
	r.pass(after)
	names := r.Effects.TakeChores().Probe
	if len(names) != 1 {
		r.t.Fatalf("%q are probed", names)
	}
	r.Health.Probed(names[0], "")
	r.settle()
}

const watchful = "[triage]\ndrain_after = 3\nprobe_after = '1m'\n"

func TestFaultsThatRecurDrainANodeUntilAProbeFindsItWell(t *testing.T) {
	r := newRig(t, watchful, "a", "b", "c")
	r.fault("a", 2)
	r.expectFindings(0, "info watch-list [a]")
	r.fault("a", 1)
	r.restart()
	r.connect("a", "b", "c", "desk")
	r.expectNode("a", clientapi.Drained, "by hecate, after 3 faults in a day; the last was nic-drops: eth0 loses")
	r.expectFindings(0, "warning watch-list [a]")

	r.ail(drops, "a")
	r.probe(time.Minute)
	r.expectNode("a", clientapi.Drained, "by hecate")
	r.ail(nil, "a")
	r.probe(2*time.Minute + time.Second)
	r.expectNode("a", clientapi.Ready, "")
	r.fault("a", 1)
	r.expectNode("a", clientapi.Drained, "by hecate")
}

func TestHecateResumesOnlyWhatItDrainedItself(t *testing.T) {
	r := newRig(t, watchful, "a", "b", "c")
	r.fault("a", 3)
	if _, err := r.Drain(clientapi.DrainRequest{Nodes: []string{"a"}, Reason: "new cable ordered"}); err != nil {
		t.Fatal(err)
	}
	if r.pass(48 * time.Hour); len(r.Effects.TakeChores().Probe) > 0 {
		t.Error("it was probed")
	}
	r.expectNode("a", clientapi.Drained, "new cable ordered")
}

func TestANodeThatTheSwarmCannotSpareIsNotDrained(t *testing.T) {
	for why, prepare := range map[string]func(*rig){
		"more than a third of the swarm would be":           func(r *rig) { r.fault("b", 3) },
		"it is the last node that can run a job of type ml": func(r *rig) { r.setTable(watchful + "[node.a]\ntags = ['big']\n[job.ml]\nneeds = ['big']") },
		"the table turns that off":                          func(r *rig) { r.setTable(watchful + "auto_drain = false") },
	} {
		r := newRig(t, watchful, "a", "b", "c")
		prepare(r)
		r.fault("a", 4)
		if r.expectNode("a", clientapi.Ready, ""); strings.Contains(why, "third") {
			r.expectNode("b", clientapi.Drained, "by hecate")
		}
		if findings := r.report(0).Findings; findings[len(findings)-1].Evidence[0] != "it is not drained, as "+why {
			t.Errorf("got %+v", findings)
		}
	}
}

func TestARebootIsExpectedOnlyOfADrainedNode(t *testing.T) {
	r := newRig(t, "", "a", "b", "c")
	r.pass(2 * time.Second)
	if _, err := r.Drain(clientapi.DrainRequest{Nodes: []string{"b"}}); err != nil {
		t.Fatal(err)
	}
	r.ail(func(v *counters.Reading) { v.Boot = "another" }, "a", "b")
	r.pass(2 * time.Second)
	r.expectFindings(0, "warning unexpected-reboot [a]")
}
