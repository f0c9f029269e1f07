package checks_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"hecate/internal/health/checks"
	"hecate/internal/health/counters"
	"hecate/internal/job"
	"hecate/profile"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func init() { time.Local = time.UTC }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// machine is testdata/machine.txtar written to a temporary directory, with a Reader on it.
type machine struct {
	t       *testing.T
	root    string
	fixture string
	reader  *counters.Reader
	// statfsTable is the fixture's file "statfs", which has one line for each mount.
	statfsTable string
}

// newMachine applies edits of the form "old => new" to the fixture.
func newMachine(t *testing.T, edits ...string) *machine {
	data, err := os.ReadFile("testdata/machine.txtar")
	must(t, err)
	m := &machine{t: t, root: t.TempDir(), fixture: string(data)}
	for _, edit := range edits {
		old, replacement, _ := strings.Cut(edit, " => ")
		if !strings.Contains(m.fixture, old) {
			t.Fatalf("the fixture has no %q", old)
		}
		m.fixture = strings.ReplaceAll(m.fixture, old, replacement)
	}
	must(t, os.Mkdir(filepath.Join(m.root, "proc"), 0o700))
	must(t, os.Symlink("1", filepath.Join(m.root, "proc", "self")))
	m.reader = counters.NewReader(counters.Config{Root: m.root, User: "op", State: "/var/lib/hecate", Statfs: m.statfs})
	t.Cleanup(m.reader.Close)
	return m
}

// alternatives matches "{A|B}" in the fixture, which stands for A in the first reading and B in the second.
var alternatives = regexp.MustCompile(`\{([^|{}]*)\|([^|{}]*)\}`)

const (
	firstReading  = "$1"
	secondReading = "$2"
)

// read writes the files for firstReading or secondReading, and reads them.
func (m *machine) read(which string) *counters.Reading {
	archive := txtar.Parse([]byte(alternatives.ReplaceAllString(m.fixture, which)))
	for _, file := range archive.Files {
		path := filepath.Join(m.root, file.Name)
		content := strings.TrimRight(string(file.Data), "\n") + "\n"
		must(m.t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(m.t, os.WriteFile(path, []byte(content), 0o600))
		if file.Name == "statfs" {
			m.statfsTable = content
		}
	}
	reading := m.reader.Read()
	reading.Clock = noon
	reading.Probes[counters.JobProbe] = ""
	return reading
}

func (m *machine) statfs(path string) (s counters.Space, err error) {
	for line := range strings.Lines(m.statfsTable) {
		rest, ok := strings.CutPrefix(line, path+" ")
		if !ok {
			continue
		}
		if rest == "stale\n" {
			return s, syscall.ESTALE
		}
		_, err = fmt.Sscan(rest, &s.Used, &s.Free, &s.InodesUsed, &s.InodesFree)
		return s, err
	}
	return s, syscall.ENOENT
}

func healthyNode(name string) *checks.Node {
	measured := func(value float64) profile.Figure { return profile.Figure{Value: value, Source: profile.Measured} }
	gpu := profile.GPU{
		Name: "A100", Driver: "550.54", Live: true, Celsius: new(70.0), Throttles: []string{"power cap"}, Uncorrected: 3,
	}
	return &checks.Node{
		Name: name, Up: true, RoundTrip: time.Millisecond,
		Lookups: map[string]time.Duration{"n2": time.Millisecond},
		Profile: &profile.Profile{
			GFLOPS: measured(200), GFLOPSScalar: measured(4), MemoryGBps: measured(40),
			Host: profile.Host{OS: "linux", Cores: 4, Kernel: "6.1.0-20", GPUs: []profile.GPU{gpu}},
		},
		Sample: &profile.Sample{
			CPU: new(0.95), Foreign: new(0.02), GPUs: []profile.GPU{gpu},
			Heaviest: []profile.Process{{Name: "train", Cores: 3.7, Own: true}},
		},
		Jobs: []checks.Job{{Key: job.Key{Ref: job.ID(7).Ref()}, Name: "train", CPUs: 4}},
	}
}

// evaluation returns an evaluation of the first of three healthy nodes, over the machine's two readings.
func (m *machine) evaluation() *checks.Evaluation {
	nodes := []*checks.Node{healthyNode("n1"), healthyNode("n2"), healthyNode("n3")}
	e := &checks.Evaluation{
		Swarm:     &checks.Swarm{Now: noon, StallAfter: time.Minute, Nodes: nodes},
		Node:      nodes[0],
		Arrived:   noon,
		History:   &checks.History{},
		PeerLevel: func() (float64, bool) { return 0, false },
	}
	e.Before = m.read(firstReading)
	e.Now = m.read(secondReading)
	e.Now.Jobs = []counters.Job{{Key: e.Jobs[0].Key, Busy: 5, CPU: time.Hour}}
	return e
}

// runRepeatedly runs a check at five-second intervals and returns the last result. It calls change, if not nil, before
// each run.
func runRepeatedly(c *checks.Check, e *checks.Evaluation, runs int, change func(*checks.Evaluation)) checks.Result {
	var result checks.Result
	for range runs {
		if change != nil {
			change(e)
		}
		result = c.Run(e)
		e.Swarm.Now = e.Swarm.Now.Add(5 * time.Second)
	}
	return result
}

// quiet is the headline of a check that ran and found nothing.
const quiet = "quiet"

// headline returns quiet, "unchecked: REASON", or "SEVERITY: SUMMARY" of the worst symptom.
func headline(r checks.Result) string {
	if r.Unchecked != "" {
		return "unchecked: " + r.Unchecked
	}
	if len(r.Symptoms) == 0 {
		return quiet
	}
	return r.Symptoms[0].Severity.String() + ": " + r.Symptoms[0].Summary
}
