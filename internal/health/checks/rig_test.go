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

// machine is the fixture as a tree on disk, with a reader on it.
type machine struct {
	t       *testing.T
	root    string
	fixture string
	reader  *counters.Reader
	// spaces is what statfs answers, a line for each mount.
	spaces string
}

// newMachine takes edits to the fixture, each "old => new".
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
	return m
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var alternatives = regexp.MustCompile(`\{([^|{}]*)\|([^|{}]*)\}`)

// read lays the tree out as it is at the first reading or at the second, and reads it.
func (m *machine) read(second bool) *counters.Reading {
	choice := map[bool]string{false: "$1", true: "$2"}[second]
	for _, file := range txtar.Parse([]byte(alternatives.ReplaceAllString(m.fixture, choice))).Files {
		path := filepath.Join(m.root, file.Name)
		must(m.t, os.MkdirAll(filepath.Dir(path), 0o700))
		if must(m.t, os.WriteFile(path, []byte(strings.TrimRight(string(file.Data), "\n")+"\n"), 0o600)); file.Name == "statfs" {
			m.spaces = string(file.Data)
		}
	}
	if m.reader == nil {
		m.reader = counters.NewReader(counters.Config{Root: m.root, User: "op", State: "/var/lib/hecate", Statfs: m.statfs})
		m.t.Cleanup(m.reader.Close)
	}
	reading := m.reader.Read()
	reading.Clock, reading.Probes[counters.JobProbe] = noon, ""
	return reading
}

func (m *machine) statfs(path string) (s counters.Space, err error) {
	for line := range strings.Lines(m.spaces) {
		switch rest, ok := strings.CutPrefix(line, path+" "); {
		case ok && rest == "stale\n":
			return s, syscall.ESTALE
		case ok:
			_, err = fmt.Sscan(rest, &s.Used, &s.Free, &s.InodesUsed, &s.InodesFree)
			return s, err
		}
	}
	return s, syscall.ENOENT
}

func healthyNode(name string) *checks.Node {
	measured := func(value float64) profile.Figure { return profile.Figure{Value: value, Source: profile.Measured} }
	card := profile.GPU{Name: "A100", Driver: "550.54", Live: true, Celsius: new(70.0), Throttles: []string{"power cap"}, Uncorrected: 3}
	return &checks.Node{
		Name: name, Up: true, Trip: time.Millisecond, Lookups: map[string]time.Duration{"n2": time.Millisecond},
		Profile: &profile.Profile{
			GFLOPS: measured(200), GFLOPSScalar: measured(4), MemoryGBps: measured(40),
			Host: profile.Host{OS: "linux", Cores: 4, Kernel: "6.1.0-20", GPUs: []profile.GPU{card}},
		},
		Sample: &profile.Sample{CPU: new(0.95), Foreign: new(0.02), GPUs: []profile.GPU{card}, Heaviest: []profile.Process{{Name: "train", Cores: 3.7, Own: true}}},
		Jobs:   []checks.Job{{Key: job.Key{Ref: job.ID(7).Ref()}, Name: "train", CPUs: 4}},
	}
}

// exam returns one of the first of three healthy nodes, over the machine's two readings.
func (m *machine) exam() *checks.Exam {
	swarm := &checks.Swarm{Now: noon, StallAfter: time.Minute, Nodes: []*checks.Node{healthyNode("n1"), healthyNode("n2"), healthyNode("n3")}}
	e := &checks.Exam{Swarm: swarm, Node: swarm.Nodes[0], Before: m.read(false), Now: m.read(true), Arrived: noon, Track: &checks.Track{}}
	e.Peers = func() (float64, bool) { return 0, false }
	e.Now.Jobs = []counters.Job{{Key: e.Jobs[0].Key, Busy: 5, CPU: time.Hour}}
	return e
}

// repeat runs a check every five seconds, with change between, and returns its last verdict.
func repeat(c *checks.Check, e *checks.Exam, times int, change func(*checks.Exam)) (verdict checks.Verdict) {
	for range max(1, times) {
		if change != nil {
			change(e)
		}
		verdict, e.Swarm.Now = c.Run(e), e.Swarm.Now.Add(5*time.Second)
	}
	return verdict
}

// words gives a verdict in a line: "warning: summary [evidence]".
func words(v checks.Verdict) string {
	if v.Unchecked != "" {
		return "unchecked: " + v.Unchecked
	} else if len(v.Symptoms) == 0 {
		return "quiet"
	}
	s := v.Symptoms[0]
	return fmt.Sprintf("%s: %s %v", s.Severity, s.Summary, s.Evidence)
}
