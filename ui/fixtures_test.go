package ui

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"hecate/internal/capacity"
	"hecate/internal/files/checkpoint"
	"hecate/internal/health/checks"
	"hecate/internal/health/findings"
	"hecate/internal/health/sampler"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/units"
	"hecate/internal/share"
	"hecate/internal/ssh"
	"hecate/profile"
	"hecate/route"
	"hecate/ui/internal/jobs"
)

// This file holds the data that the tests show. Several strings contain control sequences, which must never be drawn.

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func init() { time.Local = time.UTC }

// gpuNode returns the local node, which has one busy GPU and one idle GPU.
func gpuNode() clientapi.NodeDetail {
	measured := func(value float64) profile.Figure {
		return profile.Figure{Value: value, Source: profile.Measured, Spread: 0.02}
	}
	idle := profile.GPU{Name: "RTX 3080", Total: 10 * units.GB, Live: true, Used: new(int64(0)), Utilisation: new(0.0)}
	busy := idle
	busy.Used = new(9 * units.GB)
	busy.Utilisation = new(0.97)
	busy.Processes = []profile.GPUProcess{{Name: "train.py"}}
	p := &profile.Profile{
		TakenAt: noon.Add(-3 * time.Hour), GFLOPS: measured(812), GFLOPSScalar: measured(9), MemoryGBps: measured(71),
		DiskWrite: measured(900), DiskRead: measured(2100), DiskFiles: measured(30000),
		LatencyMS: measured(0.4), NetworkMBps: measured(112),
	}
	p.Describe(profile.Host{OS: "linux", Arch: "amd64", Cores: 16, RAM: 64 * units.GB, GPUs: []profile.GPU{idle, idle}})
	sample := &profile.Sample{
		CPU: new(0.21), Memory: new(0.34), Contention: new(0.02), Pressure: &profile.Pressure{IO: 0.03},
		GPUs:     []profile.GPU{busy, idle},
		Heaviest: []profile.Process{{Name: "train.py", Cores: 3.1, Memory: 12 * units.GB, Own: true}},
	}
	jobOf := map[int]clientapi.Named{0: {Ref: job.ID(42).Ref(), Name: "python train.py"}}
	n := clientapi.NodeDetail{Profile: p, Sample: sample, Guard: "open", JobOf: jobOf, Node: clientapi.Node{
		Name: "gpu1", State: clientapi.Ready, Local: true, Tier: "high", Score: new(p.Inputs().Score()),
		Tags: []string{"cuda"}, Slots: new(16), SlotsUsed: 3, CardCount: 2, FreeCards: 1,
		Load:   clientapi.Load{CPU: sample.CPU, Memory: sample.Memory, GPU: busy.Utilisation},
		Recent: []float32{0.1, 0.3, 0.6, 0.3, 0.2, 0.2},
	}}
	for _, cpu := range n.Recent {
		n.Trend = append(n.Trend, clientapi.Point{CPU: cpu, Memory: 0.34, GPUs: []float32{0.97, 0}})
	}
	return n
}

func fourNodes() []clientapi.Node {
	return []clientapi.Node{
		gpuNode().Node,
		{
			Name: "laptop", State: clientapi.Busy, Tier: "medium", Understated: true, Slots: new(8), Reason: "yielding to firefox",
			Address: "me@laptop.local", Executors: []route.Executor{route.SSH, route.Tmux},
			Load: clientapi.Load{CPU: new(0.93), Memory: new(0.61), Contention: new(0.45)}, Recent: []float32{0.3, 0.9},
		},
		{
			Name: "mac", State: clientapi.Down, Tier: "high", Tags: []string{"metal"}, Problem: ssh.Unreachable,
			Reason: "it stopped answering", LastHeard: noon.Add(-4 * time.Minute), NextTry: noon.Add(8 * time.Second),
		},
		{Name: "pi", State: clientapi.Seen, Reason: "found on the LAN"},
	}
}

// fourJobs returns jobs 41 to 44, which are done, running, queued and rejected.
func fourJobs() []clientapi.Job {
	all := []clientapi.Job{
		{
			Type: "tests", Name: "go test ./...", State: job.Done, Node: "gpu1",
			Work: new(8 * time.Second), Wait: new(2 * time.Second), Travel: new(40 * time.Millisecond),
			Reason: "gpu1 has been fastest, with a median of 8s over 12 runs; laptop took 21s over 7",
		},
		{
			Type: "default", Name: "python train.py --epochs 100", State: job.Running, Node: "gpu1",
			Since: noon.Add(-12 * time.Minute), Reason: "gpu1 has the highest score, 12.7",
		},
		{
			Type: "render", Name: "blender -b scene", State: job.Queued, Place: 1,
			Since: noon.Add(-4 * time.Minute), Reason: "mac is down; queued until it is ready",
		},
		{
			Type: "video-edit", Name: "resolve", State: job.Rejected,
			Reason: "needs display, which no node has",
		},
	}
	for i := range all {
		all[i].Ref = job.ID(41 + i).Ref()
		all[i].Submitted = noon.Add(time.Duration(i-15) * time.Minute)
	}
	return all
}

func smallSwarm() clientapi.Update {
	overview := &clientapi.Overview{Types: []string{"default", "render", "tests"}, Findings: findings.Counts{0, 1, 1}}
	return clientapi.Update{Overview: overview, Nodes: fourNodes(), Jobs: fourJobs()}
}

// hostileRows returns count nodes and count jobs whose text has wide characters and control sequences.
func hostileRows(count int) (u clientapi.Update) {
	const hostile = "名前\x1b]0;title\a\x1b[2J\n"
	for i := range count {
		u.Nodes = append(u.Nodes, clientapi.Node{
			Name: fmt.Sprint("節点", i), State: clientapi.Drained, Reason: hostile, Tags: []string{hostile},
		})
		u.Jobs = append(u.Jobs, clientapi.Job{
			Ref: job.ID(100 + i).Ref(), Type: "default", Name: hostile, State: job.Failed, Reason: hostile,
		})
	}
	return u
}

// queuedJob returns the details of job 43.
func queuedJob() clientapi.JobDetail {
	decision := &route.Decision{
		Action: route.Queue, Basis: route.Rule, Type: "render", Node: "mac", Why: "mac is down; queued until it is ready",
		Verdicts: []route.Verdict{
			{Node: "gpu1", Code: route.Lacks, Step: route.Filters, Detail: "lacks metal"},
			{Node: "laptop", Code: route.IsBusy, Step: route.LiveState, Detail: "is busy, yielding to firefox"},
			{Node: "mac", Code: route.IsDown, Step: route.Filters, Detail: "is down"},
		},
	}
	request := clientapi.Request{Command: "blender -b scene", Dir: "/home/me"}
	return clientapi.JobDetail{Job: fourJobs()[2], Request: request, Decision: decision}
}

// threeFindings returns a report with a critical finding, a warning and a silenced warning.
func threeFindings() findings.Report {
	both := []string{"gpu1", "laptop"}
	down := findings.Finding{
		ID: 1, Code: "node-down", Area: checks.SwarmArea, Nodes: []string{"mac"},
		Symptom: checks.Symptom{
			Severity: checks.Critical, Summary: "cannot be reached", Since: noon.Add(-4 * time.Minute),
		},
	}
	swapping := findings.Finding{
		ID: 2, Code: "swapping", Area: checks.Memory, Nodes: []string{"gpu1"},
		Jobs: []job.Ref{job.ID(42).Ref()}, Affected: 1, Trend: []float32{0, 0, 1e6, 4e6, 3e7, 44e6, 4e7, 43e6},
		Symptom: checks.Symptom{
			Severity: checks.Warning, Summary: "swapping at 41 MB/s", Since: noon.Add(-11 * time.Minute),
			Cause: "the running processes need more memory than the node has",
			Evidence: []string{
				"30 MB/s in and 11 MB/s out",
				"usually 0 B/s here, and now 0 B/s on its peers",
				"related: io-wait: processes wait for storage 61% of the time\x1b[2J",
			},
			Next: "stop the largest process", Command: "free -h", Remote: true,
		},
	}
	skew := findings.Finding{
		ID: 3, Code: "clock-skew", Area: checks.Host, Nodes: both, SilencedUntil: noon.Add(time.Hour),
		Symptom: checks.Symptom{
			Severity: checks.Warning, Summary: "the clock is 9s behind\x1b]0;x\a", Since: noon.Add(-30 * time.Hour),
		},
	}
	unchecked := findings.Unchecked{
		Reason: "it has no InfiniBand", Codes: []checks.Code{"ib-link", "ib-errors"}, Nodes: both,
	}
	return findings.Report{
		Checked: both, Nodes: 3,
		Unchecked: []findings.Unchecked{unchecked},
		Findings:  []findings.Finding{down, swapping, skew},
		Map:       nodeMap("gpu1", "laptop"),
	}
}

// nodeMap returns a map in which the first node swaps, and the last has a slow link but no finding.
func nodeMap(names ...string) *findings.Map {
	m := &findings.Map{PeerTrends: map[checks.Code][]float32{"swapping": {0, 0, 1e3, 2e6, 1e3, 0, 0, 1e3}}}
	for _, name := range names {
		n := findings.MapNode{Name: name}
		for aspect, level := range []float32{0.03, 0, 0.41, 0.001, 64, 0} {
			n.Cells[aspect] = findings.Cell{Condition: findings.Usual, Level: level, Peers: level, Shown: &level}
		}
		m.Nodes = append(m.Nodes, n)
	}
	m.Nodes[0].Cells[1] = findings.Cell{Condition: findings.HasWarning, Finding: 2, Shown: new(float32(0.3))}
	m.Nodes[len(names)-1].Cells[3] = findings.Cell{
		Condition: findings.Unusual, Level: 0.04, Peers: 0.001, Shown: new(float32(0.04)),
	}
	return m
}

// runningGlance returns what the pane of the Jobs view fetches for job 42.
func runningGlance() jobs.Glance {
	j := fourJobs()[1]
	options := route.Options{CPUs: 4, GPUs: 1, Memory: 16 * units.GB}
	detail := clientapi.JobDetail{
		Job: j, Request: clientapi.Request{Command: j.Name, Options: options, Checkpoint: "ckpt"},
		Checkpoint: &clientapi.Checkpoint{
			Copy: checkpoint.Copy{Bytes: 2 * units.GB, Files: 3, Taken: noon.Add(-3 * time.Minute)}, Attempt: 1, Node: "gpu1",
		},
	}
	activity := clientapi.JobActivity{
		Cores: []float32{0.5, 2, 3.9, 3.1}, Memory: []float32{2e9, 8e9, 11e9, 12e9}, GPU: []float32{0, -1, 0.9, 0.97},
		Span: 8 * time.Second,
	}
	log := []string{"epoch 1 loss 0.52", "epoch 2 loss \x1b[31m0.31", strings.Repeat("長い", 60)}
	return jobs.Glance{Ref: j.Ref, Detail: &detail, Activity: activity, Log: log, LogOf: j.Ref}
}

// fourCards returns a held card with a turn after it, a booked one, one that another program uses, and one that is off.
func fourCards() clientapi.CardBoard {
	in := func(minutes time.Duration) time.Time { return noon.Add(minutes * time.Minute) }
	busy, idle := gpuNode().Sample.GPUs[0], gpuNode().Sample.GPUs[1]
	busy.Celsius = new(71.0)
	next := clientapi.CardUse{
		Job: clientapi.Named{Ref: job.ID(43).Ref(), Name: "blender"}, From: in(95), Until: in(150), Node: "gpu1",
	}
	return clientapi.CardBoard{Waiting: []clientapi.CardUse{next}, Cards: []clientapi.Card{
		{
			Node: "gpu1", GPU: busy, Trend: []float32{0.2, 0.9, 0.97}, Next: []clientapi.CardUse{next}, FreeAt: in(150),
			Holders: []clientapi.CardUse{{Job: clientapi.Named{Ref: job.ID(42).Ref(), Name: "train"}, Until: in(95)}},
		},
		{
			Node: "gpu1", Index: 1, GPU: idle, FreeAt: in(240),
			Bookings: []share.Booking{{ID: "b1", User: "op2\x1b[2J", From: in(-5), Until: in(240), Reason: "deadline"}},
		},
		{Node: "laptop", GPU: busy, Holders: []clientapi.CardUse{{User: "op3", Process: "blender, pid 412\x1b]0;x\a"}}},
		{Node: "mac", GPU: idle.Identity(), Obstacle: "its node is off", Asleep: true},
	}}
}

// risingLoad returns ten minutes of jobs with a growing queue, and a load test that is still running.
func risingLoad() clientapi.CapacityReport {
	const slo = 8 * time.Second
	ledger := capacity.NewLedger(nil, noon)
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 600 {
		ledger.Advance(noon.Add(time.Duration(i+1)*time.Second), &capacity.Levels{
			Used: capacity.Amounts{5, 1}, Available: capacity.Amounts{6, 8, 0, 1},
			Queued: map[string]int64{"tests": int64(i * i / 30000)},
		})
		ledger.Arrive("tests", 1)
		work := time.Duration(1000+random.IntN(8000)) * time.Millisecond
		ledger.Finish("tests", capacity.Run{
			Held: capacity.Amounts{1}, Travel: 4 * time.Millisecond, Wait: time.Duration(i) * time.Millisecond,
			Work: work, Service: work, Succeeded: true, SLO: slo,
		})
	}
	machines := []capacity.Machine{{Name: "gpu1", Has: capacity.Amounts{4}}, {Name: "laptop", Has: capacity.Amounts{2}}}
	pools := map[string]capacity.Pool{"": {Machines: machines}, "tests": {SLO: slo, Machines: machines}}
	waiting := capacity.Waiting{Present: capacity.Present{Running: 6, Backlog: 4, Lacking: capacity.Amounts{4}}}
	waiting.Lines[0] = capacity.Line{Waiting: 4, Ages: make([]time.Duration, 6)}
	books := capacity.Snapshot{
		Buckets: ledger.Buckets(), Pools: pools, Waiting: map[string]capacity.Waiting{"tests": waiting},
		Used: capacity.Amounts{6, 1}, Available: capacity.Amounts{6, 8},
	}
	return clientapi.CapacityReport{Report: books.Report(time.Hour), Ramp: runningLoadTest()}
}

func runningLoadTest() *capacity.LoadTest {
	const length = 10 * time.Second
	step := func(rate float64, sent, good int64, latency time.Duration) capacity.Step {
		return capacity.Step{
			Offered: rate, Sent: sent, Succeeded: sent, Good: good, Sending: length, Span: length,
			Latency: capacity.Summary{Mean: latency, P50: &latency},
		}
	}
	return &capacity.LoadTest{
		Command: "./serve\x1b[2J", Rates: []float64{5, 10, 20, 40}, Length: length,
		SLO: time.Second, Target: 0.6, Began: noon,
		Steps: []capacity.Step{
			step(5, 48, 48, 110*time.Millisecond),
			step(10, 103, 103, 150*time.Millisecond),
			step(20, 190, 31, 3*time.Second),
			{Offered: 40, Sent: 9, Span: time.Second},
		},
	}
}

// fsyncSample returns a sample of job 42, which spends most of its time in fsync.
func fsyncSample() clientapi.Sampled {
	return clientapi.Sampled{
		Running: clientapi.Running{Key: job.Key{Ref: job.ID(42).Ref()}, Node: "gpu1"},
		Sample: sampler.Sample{
			Length: 3 * time.Second, Shares: map[sampler.State]float64{sampler.Computing: 0.12, sampler.Metadata: 0.88},
			Threads: 0.12, Kernel: 0.4, Calls: []string{"fsync"},
			Processes: []sampler.Process{{
				PID: 4242, Name: "python\x1b[2J", State: sampler.Metadata, Cores: 0.12,
				Written: 51200, Writes: 400, HasIO: true,
			}},
		},
	}
}
