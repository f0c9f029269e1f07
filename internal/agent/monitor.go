package agent

import (
	"os"
	"reflect"
	"slices"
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
	// The time between samples, with and without a connected coordinator.
	watchedPeriod   = 2 * time.Second
	unwatchedPeriod = 30 * time.Second
	// shortestPeriod spans enough clock ticks for a meaningful CPU figure.
	shortestPeriod = 100 * time.Millisecond
	factsPeriod    = 10 * time.Second
	// detailSamples is how many samples list processes after a request for detail.
	detailSamples = 4
)

// monitor samples the node and keeps its facts up to date.
type monitor struct {
	agent    *agent
	profiler *profiler
	wake     chan struct{}
	detail   atomic.Int32 // how many more samples must list processes
	// measured is set once a coordinator has wanted to run jobs here. Until then the machine may be a cluster's
	// login host, which must not be benchmarked.
	measured atomic.Bool
	// cards is the last reading.
	cards []profile.GPU
}

func newMonitor(a *agent) *monitor {
	m := &monitor{agent: a, wake: make(chan struct{}, 1)}
	m.profiler = newProfiler(a, m.sampleSoon)
	return m
}

// sampleSoon brings the next sample forward, with fresh facts.
func (m *monitor) sampleSoon() { concurrent.Wake(m.wake) }

func (m *monitor) wantDetail() { m.detail.Store(detailSamples) }

func (m *monitor) run() {
	a := m.agent
	a.goroutines.Go(func() { a.login.env(a.ctx) })
	sampler := profile.NewSampler([]string{a.binary, "nvml"})
	defer sampler.Close()
	var factsAt time.Time
	for begun := time.Now(); ; begun = time.Now() {
		asWorker, asCluster := a.roles()
		if asWorker && !m.measured.Load() {
			m.profiler.ensureBaseline(sampler.Host())
			m.sample(sampler, true) // discarded, so that the first published sample omits the agent's own start
			m.measured.Store(true)
			factsAt = time.Time{}
		}
		time.Sleep(shortestPeriod)
		worker := asWorker || m.measured.Load() && !asCluster
		load := m.sample(sampler, worker)
		var facts *agentapi.Facts
		if time.Since(factsAt) > factsPeriod {
			facts = new(m.facts(sampler.Host()))
			factsAt = time.Now()
		}
		period := a.publish(facts, load, worker)
		if asWorker {
			m.profiler.measureIfDue(load.Sample)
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
	facts := agentapi.Facts{
		Hostname: statedir.Hostname(), Version: version.Number, Host: host,
		Executors: Executors(login.Env), Cluster: m.agent.poller.last.Load(), Data: m.agent.storage.dataKeys(),
	}
	if facts.Warning = m.agent.sharer.warning(); err != nil {
		facts.Warning = err.Error()
	}
	facts.Profile, facts.Slowdown = m.profiler.baseline(host)
	return facts
}

// sample measures what the attempts use. It measures the machine too if that is a worker.
func (m *monitor) sample(sampler *profile.Sampler, worker bool) *agentapi.Load {
	load := &agentapi.Load{}
	own, running := m.agent.ownWork()
	pidsOf := map[*attempt][]int{}
	for at, process := range running {
		usage, pids := process.Inspect()
		pidsOf[at] = pids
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
	m.agent.addBuilders(&own)
	load.DiskFree = m.agent.storage.diskFree()
	load.Claimed += m.agent.sharer.addOthers(&own, m.cards)
	probe, measuring := m.profiler.state()
	own.Active = own.Active || measuring
	detail := m.detail.Load() > 0
	if detail {
		m.detail.Add(-1)
	}
	load.Sample = sampler.Sample(own, probe, detail)
	attributeHeaviest(load, pidsOf)
	m.agent.meterCards(load, pidsOf)
	m.agent.enforceIdle(load)
	m.cards, load.RecentUse = load.GPUs, m.agent.sharer.nameOwners(load.GPUs)
	return load
}

// attributeHeaviest says which attempt each of the heaviest processes belongs to.
func attributeHeaviest(load *agentapi.Load, pidsOf map[*attempt][]int) {
	for at, pids := range pidsOf {
		for _, p := range load.Heaviest {
			if slices.Contains(pids, p.PID) {
				i := slices.IndexFunc(load.Attempts, func(usage agentapi.Usage) bool { return usage.Key == at.Key })
				load.Attempts[i].Heavy = append(load.Attempts[i].Heavy, p.PID)
			}
		}
	}
}

// publish queues a sample, and facts unless they are nil, for the coordinators. One that runs jobs here gets only a
// worker's sample. publish returns the time until the next sample.
func (a *agent) publish(facts *agentapi.Facts, load *agentapi.Load, worker bool) time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	changed := facts != nil && !reflect.DeepEqual(*facts, a.facts)
	a.load = load
	if changed {
		if a.facts.Version == "" {
			close(a.described)
		}
		a.facts = *facts
		a.sharer.soon()
	}
	for _, s := range a.sessions {
		if (worker || s.cluster) && (s.samples.passes() || changed) {
			s.factsDue = s.factsDue || changed || !s.informed
			s.loadDue = true
			s.informed = true
			s.notify()
		}
	}
	if len(a.sessions) == 0 {
		return unwatchedPeriod
	}
	return watchedPeriod
}

// cpuAccount adds up hecate's own work on the node, so that all other load can be counted as foreign.
type cpuAccount struct {
	cpu    time.Duration // of the work that has ended
	worked bool          // some work has ended since the last sample
}

// attemptOverhead is roughly the CPU time that an attempt costs in processes that are not measured:
// its keeper, ssh or the local coordinator, and the kernel's clean-up.
const attemptOverhead = time.Millisecond

func (c *cpuAccount) add(result exec.Result) {
	c.cpu += result.CPU + attemptOverhead
	c.worked = true
}

// ownWork returns hecate's load without the running attempts, and those attempts' processes.
func (reg *registry) ownWork() (profile.Own, map[*attempt]exec.Process) {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	var self syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &self)
	own := profile.Own{
		CPU:    reg.account.cpu + time.Duration(self.Utime.Nano()+self.Stime.Nano()),
		Active: reg.account.worked || len(reg.active) > 0,
		PIDs:   map[int]bool{os.Getpid(): true},
		Cards:  map[string]bool{},
	}
	reg.account.worked = false
	running := map[*attempt]exec.Process{}
	for at := range reg.active {
		if at.process != nil {
			running[at] = at.process
		}
		for _, card := range at.Cards {
			own.Cards[card] = true
		}
	}
	return own, running
}
