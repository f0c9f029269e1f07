package ui

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"hecate/internal/capacity"
	"hecate/internal/health/checks"
	"hecate/internal/health/findings"
	"hecate/internal/health/sampler"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/units"
	"hecate/internal/ssh"
	"hecate/profile"
	"hecate/route"
	"hecate/ui/internal/draw"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func init() { time.Local = time.UTC }

func gpuBox() clientapi.NodeDetail {
	measured := func(value float64) profile.Figure {
		return profile.Figure{Value: value, Source: profile.Measured, Spread: 0.02}
	}
	card := profile.GPU{Name: "RTX 3080", Total: 10 * units.GB, Live: true, Used: new(int64(0)), Utilisation: new(0.0)}
	busy := card
	busy.Used, busy.Utilisation, busy.Processes = new(9*units.GB), new(0.97), []profile.GPUProcess{{Name: "train.py"}}
	p := &profile.Profile{
		TakenAt: noon.Add(-3 * time.Hour), GFLOPS: measured(812), GFLOPSScalar: measured(9), MemoryGBps: measured(71),
		DiskWrite: measured(900), DiskRead: measured(2100), DiskFiles: measured(30000), LatencyMS: measured(0.4), NetworkMBps: measured(112),
	}
	p.Describe(profile.Host{OS: "linux", Arch: "amd64", Cores: 16, RAM: 64 * units.GB, GPUs: []profile.GPU{card, card}})
	sample := &profile.Sample{
		CPU: new(0.21), Memory: new(0.34), Contention: new(0.02), Pressure: &profile.Pressure{IO: 0.03}, GPUs: []profile.GPU{busy, card},
		Heaviest: []profile.Process{{Name: "train.py", Cores: 3.1, Memory: 12 * units.GB, Own: true}},
	}
	n := clientapi.NodeDetail{Profile: p, Sample: sample, Guard: "open", Node: clientapi.Node{
		Name: "gpu1", State: clientapi.Ready, Local: true, Tier: "high", Score: new(p.Inputs().Score()), Tags: []string{"cuda"}, Slots: new(16), SlotsUsed: 3,
		Load: clientapi.Load{CPU: sample.CPU, Memory: sample.Memory, GPU: busy.Utilisation}, Recent: []float32{0.1, 0.3, 0.6, 0.3, 0.2, 0.2},
	}}
	for _, cpu := range n.Recent {
		n.Trend = append(n.Trend, clientapi.Point{CPU: cpu, Memory: 0.34, GPUs: []float32{0.97, 0}})
	}
	return n
}

// studio returns a console on a small swarm, with that many more nodes and jobs.
func studio(t testing.TB, more int) *console {
	c := newConsole(t.Context(), nil, Options{}, draw.Unicode)
	update := clientapi.Update{
		Overview: &clientapi.Overview{Types: []string{"default", "render", "tests"}, Findings: findings.Counts{0, 1, 1}},
		Nodes: []clientapi.Node{
			gpuBox().Node,
			{Name: "laptop", State: clientapi.Busy, Tier: "medium", Slots: new(8), Reason: "yielding to firefox", Load: clientapi.Load{CPU: new(0.93), Memory: new(0.61)}, Recent: []float32{0.3, 0.9}},
			{Name: "mac", State: clientapi.Down, Tier: "high", Tags: []string{"metal"}, Problem: ssh.Unreachable, Reason: "it stopped answering", LastHeard: noon.Add(-4 * time.Minute), NextTry: noon.Add(8 * time.Second)},
			{Name: "pi", State: clientapi.Seen, Reason: "found on the LAN"},
		},
		Jobs: []clientapi.Job{
			{Ref: job.ID(41).Ref(), Type: "tests", Name: "go test ./...", State: job.Done, Node: "gpu1", Work: new(8 * time.Second), Reason: "[history] median 8s over 12 runs (laptop: 21s over 7)"},
			{Ref: job.ID(42).Ref(), Type: "default", Name: "python train.py --epochs 100", State: job.Running, Node: "gpu1", Since: noon.Add(-12 * time.Minute), Reason: "[rule] highest score, 12.7"},
			{Ref: job.ID(43).Ref(), Type: "render", Name: "blender -b scene", State: job.Queued, Since: noon.Add(-4 * time.Minute), Place: 1, Reason: "mac is down; queued until it is ready"},
			{Ref: job.ID(44).Ref(), Type: "video-edit", Name: "resolve", State: job.Rejected, Reason: "no node can run it (gpu1, laptop, mac: lacks display)"},
		},
	}
	for i := range update.Jobs {
		update.Jobs[i].Submitted = noon.Add(time.Duration(i-15) * time.Minute)
	}
	update.Jobs[0].Wait, update.Jobs[0].Travel = new(2*time.Second), new(40*time.Millisecond)
	update.Nodes[1].Address, update.Nodes[1].Executors, update.Nodes[1].Load.Contention = "me@laptop.local", []route.Executor{route.SSH, route.Tmux}, new(0.45)
	const hostile = "名前\x1b]0;title\a\x1b[2J\n"
	for i := range more {
		update.Nodes = append(update.Nodes, clientapi.Node{Name: fmt.Sprint("節点", i), State: clientapi.Drained, Reason: hostile, Tags: []string{hostile}})
		update.Jobs = append(update.Jobs, clientapi.Job{Ref: job.ID(100 + i).Ref(), Type: "default", Name: hostile, State: job.Failed, Reason: hostile})
	}
	c.swarm.apply(update)
	c.views[Swarm].(*swarmView).node.detail, c.now = gpuBox(), noon
	return c
}

func waitingJob(c *console) clientapi.JobDetail {
	return clientapi.JobDetail{Job: *c.swarm.jobs[43], Request: clientapi.Request{Command: "blender -b scene", Dir: "/home/me"}, Decision: &route.Decision{
		Action: route.Queue, Basis: route.Rule, Type: "render", Node: "mac", Why: "mac is down; queued until it is ready",
		Verdicts: []route.Verdict{
			{Node: "gpu1", Code: route.Lacks, Step: route.Filters, Detail: "lacks metal"},
			{Node: "laptop", Code: route.IsBusy, Step: route.LiveState, Detail: "is busy, yielding to firefox"},
			{Node: "mac", Code: route.IsDown, Step: route.Filters, Detail: "is down"},
		},
	}}
}

func badNight() findings.Report {
	return findings.Report{
		Checked: []string{"gpu1", "laptop"}, Nodes: 3,
		Unchecked: []findings.Unchecked{{Reason: "it has no InfiniBand", Codes: []checks.Code{"ib-link", "ib-errors"}, Nodes: []string{"gpu1", "laptop"}}},
		Findings: []findings.Finding{
			{ID: 1, Code: "node-down", Area: checks.Fleet, Nodes: []string{"mac"}, Symptom: checks.Symptom{Severity: checks.Critical, Summary: "it cannot be reached", Since: noon.Add(-4 * time.Minute)}},
			{ID: 2, Code: "swapping", Area: checks.Memory, Nodes: []string{"gpu1"}, Jobs: []job.Ref{job.ID(42).Ref()}, Affected: 1, Trend: []float32{0, 0, 1, 4, 30, 42, 38, 41}, Symptom: checks.Symptom{
				Severity: checks.Warning, Summary: "it is swapping 41 MB/s", Since: noon.Add(-11 * time.Minute), Cause: "what runs there needs more memory than it has",
				Evidence: []string{"30 MB/s in and 11 MB/s out", "usually 0 B/s here, and now 0 B/s on its peers", "with it, io-wait: it waits for storage 61% of the time\x1b[2J"},
				Next:     "stop the largest process", Command: "free -h", Remote: true,
			}},
			{ID: 3, Code: "clock-skew", Area: checks.Host, Nodes: []string{"gpu1", "laptop"}, Silenced: noon.Add(time.Hour), Symptom: checks.Symptom{
				Severity: checks.Warning, Summary: "its clock is 9s behind\x1b]0;x\a", Since: noon.Add(-30 * time.Hour),
			}},
		},
	}
}

// busyHour is ten minutes of tests that come ever faster, and a load test that is under way.
func busyHour() *clientapi.Picture {
	ledger, random, now := capacity.NewLedger(nil, noon), rand.New(rand.NewPCG(1, 2)), noon
	for i := range 600 {
		now = now.Add(time.Second)
		ledger.Advance(now, &capacity.Levels{Used: capacity.Amounts{5, 1}, Had: capacity.Amounts{6, 8, 0, 1}, Queued: map[string]int64{"tests": int64(i * i / 30000)}})
		ledger.Arrive("tests", 1)
		work := time.Duration(1000+random.IntN(8000)) * time.Millisecond
		ledger.Finish("tests", capacity.Run{Held: capacity.Amounts{1}, Travel: 4 * time.Millisecond, Wait: time.Duration(i) * time.Millisecond, Work: work, Service: work, Succeeded: true, SLO: 8 * time.Second})
	}
	pool := capacity.Pool{Machines: []capacity.Machine{{Name: "gpu1", Has: capacity.Amounts{4}}, {Name: "laptop", Has: capacity.Amounts{2}}}}
	books := capacity.Books{Buckets: ledger.Buckets(), Pools: map[string]capacity.Pool{"": pool, "tests": {SLO: 8 * time.Second, Machines: pool.Machines}}}
	step := func(rate float64, sent, good int64, latency time.Duration) capacity.Step {
		return capacity.Step{Offered: rate, Sent: sent, Succeeded: sent, Good: good, Sending: 10 * time.Second, Span: 10 * time.Second, Latency: capacity.Summary{Mean: latency, P50: &latency}}
	}
	ramp := &capacity.Ramp{Command: "./serve\x1b[2J", Rates: []float64{5, 10, 20, 40}, Length: 10 * time.Second, SLO: time.Second, Target: 0.6, Began: noon, Steps: []capacity.Step{
		step(5, 48, 48, 110*time.Millisecond), step(10, 103, 103, 150*time.Millisecond), step(20, 190, 31, 3*time.Second), {Offered: 40, Sent: 9, Span: time.Second},
	}}
	return &clientapi.Picture{Report: books.Report(time.Hour), Ramp: ramp}
}

func syncing() clientapi.Sampled {
	return clientapi.Sampled{Running: clientapi.Running{Key: job.Key{Ref: job.ID(42).Ref()}, Node: "gpu1"}, Sample: sampler.Sample{
		Length: 3 * time.Second, Shares: map[sampler.State]float64{sampler.Computing: 0.12, sampler.Metadata: 0.88}, Threads: 0.12, Kernel: 0.4, Calls: []string{"fsync"},
		Processes: []sampler.Process{{PID: 4242, Name: "python\x1b[2J", State: sampler.Metadata, Cores: 0.12, Written: 51200, Writes: 400, HasIO: true}},
	}}
}

// hit presses keys, by name or as text that arrives in one piece. It runs no command.
func (c *console) hit(names ...string) {
	special := map[string]tea.KeyType{"enter": tea.KeyEnter, "esc": tea.KeyEsc, "tab": tea.KeyTab, "up": tea.KeyUp, "down": tea.KeyDown}
	for _, name := range names {
		if key, ok := special[name]; ok {
			c.pressAll(tea.KeyMsg{Type: key})
		} else {
			c.pressAll(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(name)})
		}
	}
}

func (c *console) at(width, height int) string {
	c.width, c.height = width, height
	return c.frame()
}
