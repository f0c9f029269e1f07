package agent

import (
	"os"
	"reflect"
	"sync/atomic"
	"syscall"
	"time"

	"hecate/exec"
	"hecate/internal/host/concurrent"
	"hecate/internal/host/statedir"
	"hecate/internal/host/version"
	"hecate/internal/protocol/agentapi"
	"hecate/profile"
)

const (
	watchedPeriod   = 2 * time.Second
	unwatchedPeriod = 30 * time.Second
	// shortestPeriod is enough clock ticks for a CPU figure to mean something.
	shortestPeriod = 100 * time.Millisecond
	factsPeriod    = 10 * time.Second
	detailSamples  = 4
)

// monitor samples the node and keeps its facts up to date.
type monitor struct {
	agent    *agent
	profiler *profiler
	wake     chan struct{}
	detail   atomic.Int32 // samples that are still to list processes
	// measured is set once a coordinator has wanted to run jobs here. Until then it may be a cluster's login host.
	measured atomic.Bool
}

func newMonitor(a *agent) *monitor {
	m := &monitor{agent: a, wake: make(chan struct{}, 1)}
	m.profiler = newProfiler(a, m.hurry)
	return m
}

// hurry brings the next sample forward, with fresh facts.
func (m *monitor) hurry() { concurrent.Wake(m.wake) }

func (m *monitor) wantDetail() { m.detail.Store(detailSamples) }

func (m *monitor) run() {
	a := m.agent
	a.tasks.Go(func() { a.login.env(a.ctx) })
	sampler := profile.NewSampler([]string{a.binary, "nvml"})
	defer sampler.Close()
	var factsAt time.Time
	for begun := time.Now(); ; begun = time.Now() {
		asWorker, asCluster := a.roles()
		if asWorker && !m.measured.Load() {
			m.profiler.ensureBaseline(sampler.Host())
			m.sample(sampler, true) // so that the first to be sent does not show the agent's own start
			m.measured.Store(true)
			factsAt = time.Time{}
		}
		time.Sleep(shortestPeriod)
		worker := asWorker || m.measured.Load() && !asCluster
		load := m.sample(sampler, worker)
		var facts *agentapi.Facts
		if time.Since(factsAt) > factsPeriod {
			facts, factsAt = new(m.facts(sampler.Host())), time.Now()
		}
		period := a.publish(facts, load, worker)
		if asWorker {
			m.profiler.consider(load.Sample)
		}
		select {
		case <-a.ctx.Done():
			return
		case <-m.wake:
			factsAt = time.Time{}
		case <-time.After(period - time.Since(begun)):
		}
	}
}

func (m *monitor) facts(host profile.Host) agentapi.Facts {
	login, err := m.agent.login.get(m.agent.ctx)
	facts := agentapi.Facts{Hostname: statedir.Hostname(), Version: version.Number, Host: host, Executors: Executors(login.Env), Cluster: m.agent.surveyor.last.Load()}
	if err != nil {
		facts.Warning = err.Error()
	}
	facts.Profile, facts.Slowdown = m.profiler.baseline(host)
	return facts
}

// sample has only what attempts use, unless the machine is a worker.
func (m *monitor) sample(sampler *profile.Sampler, worker bool) *agentapi.Load {
	load := &agentapi.Load{}
	own, running := m.agent.ownWork()
	for at, process := range running {
		usage, pids := process.Inspect()
		load.Attempts = append(load.Attempts, agentapi.Usage{Key: at.Key, Usage: usage})
		load.Claimed += min(usage.Memory, at.Memory)
		own.CPU += usage.CPU
		for _, pid := range pids {
			own.PIDs[pid] = true
		}
	}
	if !worker {
		return load
	}
	load.DiskFree = m.agent.diskFree()
	probe, measuring := m.profiler.state()
	own.Active = own.Active || measuring
	detail := m.detail.Load() > 0
	if detail {
		m.detail.Add(-1)
	}
	load.Sample = sampler.Sample(own, probe, detail)
	return load
}

// publish hands a sample, and facts unless they are nil, to every coordinator that it is
// good for. It returns the time until the next sample.
func (a *agent) publish(facts *agentapi.Facts, load *agentapi.Load, worker bool) time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	changed := facts != nil && !reflect.DeepEqual(*facts, a.facts)
	if a.load = load; changed {
		a.facts = *facts
	}
	for _, s := range a.sessions {
		if (worker || s.cluster) && (s.samples.passes() || changed) {
			s.facts, s.load, s.informed = s.facts || changed || !s.informed, true, true
			s.notify()
		}
	}
	if len(a.sessions) == 0 {
		return unwatchedPeriod
	}
	return watchedPeriod
}

// account adds up the work that hecate has done on the node, so that the rest can be called foreign.
type account struct {
	cpu    time.Duration // of work that has ended
	active bool          // since the last sample
}

// overhead is roughly what an attempt costs in processes that are not measured:
// its keeper, ssh or the local coordinator, and the kernel's clean-up.
const overhead = time.Millisecond

func (c *account) ended(result exec.Result) { c.cpu, c.active = c.cpu+result.CPU+overhead, true }

// ownWork returns hecate's load but for the running attempts, and those.
func (a *agent) ownWork() (profile.Own, map[*attempt]exec.Process) {
	a.mu.Lock()
	defer a.mu.Unlock()
	var self syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &self)
	own := profile.Own{
		CPU:    a.account.cpu + time.Duration(self.Utime.Nano()+self.Stime.Nano()),
		Active: a.account.active || len(a.holding) > 0,
		PIDs:   map[int]bool{os.Getpid(): true}, Cards: map[string]bool{},
	}
	a.account.active = false
	running := map[*attempt]exec.Process{}
	for at := range a.holding {
		if at.process != nil {
			running[at] = at.process
		}
		for _, card := range at.Cards {
			own.Cards[card] = true
		}
	}
	return own, running
}
