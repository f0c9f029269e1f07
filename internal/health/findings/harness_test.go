package findings

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"hecate/internal/health/checks"
	"hecate/internal/health/counters"
	"hecate/internal/ssh"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// step is the time between two readings, and between two reviews.
const step = 5 * time.Second

// problem modifies a node's healthy reading at each step.
type problem func(*counters.Reading)

// ioWait has a grace period of 15 s.
func ioWait(r *counters.Reading) { r.CPU.IOWait += 10 }

// swapping has a grace period of 10 s, and explains ioWait.
func swapping(r *counters.Reading) { r.Memory.SwappedIn += 500 << 20 }

// packetDrops has a grace period of 10 s, and counts as a fault.
func packetDrops(r *counters.Reading) { r.Interfaces[0].Drops += 500 }

// eccErrors has no grace period, consists of events, and counts as a fault.
func eccErrors(r *counters.Reading) { r.Memory.Corrected++ }

// diskAt fills a mount to a percentage. It has no grace period, and is a warning from 90 and critical from 98.
func diskAt(path string, percent uint64) problem {
	return func(r *counters.Reading) {
		r.Mounts = append(r.Mounts, counters.Mount{Path: path, Space: counters.Space{Used: percent, Free: 100 - percent}})
	}
}

var (
	diskWarning  = diskAt("/data", 95)
	diskCritical = diskAt("/data", 100)
)

// harness drives a Tracker with simulated nodes and a fake clock, and stores its findings as the coordinator does.
type harness struct {
	*Tracker
	t        *testing.T
	swarm    checks.Swarm
	readings map[string]counters.Reading
	problems map[string][]problem

	store  map[ID]Finding
	events []string
	faults []string
}

// newHarness returns a harness whose nodes are healthy and have been checked.
func newHarness(t *testing.T, nodes ...string) *harness {
	h := &harness{
		Tracker:  New(nil, nil),
		t:        t,
		swarm:    checks.Swarm{Now: noon},
		readings: map[string]counters.Reading{},
		problems: map[string][]problem{},
		store:    map[ID]Finding{},
	}
	for _, name := range nodes {
		h.swarm.Nodes = append(h.swarm.Nodes, &checks.Node{Name: name, Up: true})
		h.readings[name] = counters.Reading{
			Probes: map[counters.Probe]string{
				counters.CPUProbe: "", counters.SwapProbe: "", counters.MountProbe: "", counters.InterfaceProbe: "",
				counters.ECCProbe: "",
			},
			Interfaces: []counters.Interface{{Name: "eth0"}},
		}
	}
	h.run(2 * step)
	return h
}

// set replaces a node's problems.
func (h *harness) set(node string, problems ...problem) { h.problems[node] = problems }

func (h *harness) node(name string) *checks.Node {
	return h.swarm.Nodes[slices.IndexFunc(h.swarm.Nodes, func(n *checks.Node) bool { return n.Name == name })]
}

func (h *harness) disconnect(name string) {
	n := h.node(name)
	n.Up = false
	n.Failure = &ssh.Failure{Problem: ssh.Unreachable, Said: "no answer"}
}

func (h *harness) connect(name string) {
	n := h.node(name)
	n.Up = true
	n.Failure = nil
}

// run advances the clock. At each step, every node that is up sends a reading and the tracker reviews them.
func (h *harness) run(d time.Duration) {
	for range d / step {
		h.swarm.Now = h.swarm.Now.Add(step)
		for _, n := range h.swarm.Nodes {
			if n.Up {
				h.Record(n.Name, h.nextReading(n.Name), h.swarm.Now)
			}
		}
		h.review()
	}
}

func (h *harness) nextReading(node string) *counters.Reading {
	r := h.readings[node]
	r.Uptime += step
	r.Clock = h.swarm.Now
	r.CPU.Idle += 10
	r.Mounts = nil
	r.Interfaces = slices.Clone(r.Interfaces)
	r.Interfaces[0].Packets += 1000
	for _, apply := range h.problems[node] {
		apply(&r)
	}
	h.readings[node] = r
	return &r
}

func (h *harness) review() {
	h.Review(&h.swarm)
	updates := h.TakeUpdates()
	for _, e := range updates.Events {
		h.events = append(h.events, fmt.Sprint(e.Change, " ", e.Finding.Code, " ", e.Finding.Nodes))
	}
	for _, f := range updates.Faults {
		h.faults = append(h.faults, fmt.Sprint(f.Code, " ", f.Node))
	}
	for _, f := range updates.Saved {
		h.store[f.ID] = f
	}
	for _, id := range updates.Dropped {
		delete(h.store, id)
	}
}

// restart replaces the tracker with one restored from the store. All nodes are then connecting: neither up nor down.
func (h *harness) restart() {
	h.review()
	var saved []Finding
	for _, id := range slices.Sorted(maps.Keys(h.store)) {
		f := h.store[id]
		f.shared = nil // not stored
		saved = append(saved, f)
	}
	h.Tracker = New(saved, h.Silences())
	for _, n := range h.swarm.Nodes {
		n.Up = false
	}
	h.review()
}

// silence silences a selection for a minute.
func (h *harness) silence(s Selector) {
	h.Silence(Silence{Selector: s, Until: h.swarm.Now.Add(time.Minute)})
	h.review()
}

// first returns the worst open finding.
func (h *harness) first() Finding {
	h.t.Helper()
	open := h.Report(Query{}).Findings
	if len(open) == 0 {
		h.t.Fatal("there is no open finding")
	}
	return open[0]
}

// label formats a finding as "SEVERITY CODE [NODES]", followed by its status if it has one.
func label(f Finding) string {
	words := []string{f.Severity.String(), string(f.Code), fmt.Sprint(f.Nodes)}
	if f.Acknowledged {
		words = append(words, "acknowledged")
	}
	if !f.SilencedUntil.IsZero() {
		words = append(words, "silenced")
	}
	if f.HiddenBy != "" {
		words = append(words, "hidden by", string(f.HiddenBy))
	}
	if !f.Open() {
		words = append(words, f.Outcome)
	}
	return strings.Join(words, " ")
}

func expectList(t *testing.T, what string, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s:\ngot  %q\nwant %q", what, got, want)
	}
}

func (h *harness) expectReport(q Query, want ...string) {
	h.t.Helper()
	var got []string
	for _, f := range h.Report(q).Findings {
		got = append(got, label(f))
	}
	expectList(h.t, fmt.Sprintf("findings for %+v", q), got, want)
}

func (h *harness) expectOpen(want ...string) {
	h.t.Helper()
	h.expectReport(Query{}, want...)
}

func (h *harness) expectTimeline(want ...string) {
	h.t.Helper()
	h.expectReport(Query{Since: time.Hour}, want...)
}

// expectEvents checks the events since its last call.
func (h *harness) expectEvents(want ...string) {
	h.t.Helper()
	expectList(h.t, "events", h.events, want)
	h.events = nil
}

// expectFaults checks the faults since its last call.
func (h *harness) expectFaults(want ...string) {
	h.t.Helper()
	expectList(h.t, "faults", h.faults, want)
	h.faults = nil
}
