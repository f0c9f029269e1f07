package state_test

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"hecate/exec"
	"hecate/internal/gang"
	"hecate/internal/health/counters"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/render/units"
	"hecate/profile"
	"hecate/route"
)

// agent is a fake agent. It follows the protocol, and its attempts run until a test ends them.
type agent struct {
	connected bool
	// dropsOrders loses the orders that are sent to the agent, as a link that has just failed does.
	dropsOrders bool
	// old makes the agent report none of the capabilities that came after version 1.0.
	old bool
	// slow leaves attempts accepted instead of starting them.
	slow   bool
	load   agentapi.Load
	vitals counters.Reading
	// fault, if set, changes each reading of the vitals.
	fault    func(*counters.Reading)
	attempts map[job.Key]*agentapi.Status
	// offers holds the latest offer of each job or task.
	offers map[job.Ref]agentapi.Offer
	// starts lists every attempt that has started, in order.
	starts []job.Key
	// adjusted holds the latest adjustment of each attempt.
	adjusted map[job.Key]agentapi.Adjustment
}

func newAgent() *agent {
	a := &agent{attempts: map[job.Key]*agentapi.Status{}, offers: map[job.Ref]agentapi.Offer{}}
	a.adjusted = map[job.Key]agentapi.Adjustment{}
	a.load.Sample = profile.Sample{Memory: new(0.1), MemoryAvailable: 14 * units.GB}
	return a
}

func compareKeys(a, b job.Key) int { return cmp.Compare(a.String(), b.String()) }

func (a *agent) sortedKeys() []job.Key { return slices.SortedFunc(maps.Keys(a.attempts), compareKeys) }

// facts describes a Linux machine with two cores, 16 GB, and the GPUs in a.load.
func (a *agent) facts() *agentapi.Facts {
	host := profile.Host{OS: "linux", Cores: 2, RAM: 16 * units.GB}
	for _, card := range a.load.GPUs {
		host.GPUs = append(host.GPUs, card.Identity())
		host.Tags = []string{"cuda"}
	}
	facts := &agentapi.Facts{Host: host, Executors: []route.Executor{route.SSH}, Profile: &profile.Profile{}}
	facts.Profile.Describe(host)
	return facts
}

// inPipeline returns the attempts of a pipeline that are in a phase.
func (a *agent) inPipeline(pipeline job.Pipeline, phase job.Phase) (found []*agentapi.Status) {
	for key, status := range a.attempts {
		if pipeline != 0 && a.offers[key.Ref].Pipeline == pipeline && status.Phase == phase {
			found = append(found, status)
		}
	}
	return found
}

func (a *agent) start(status *agentapi.Status) {
	status.Phase, status.Elapsed = job.Started, 1
	if part := a.offers[status.Key.Ref].Gang; part == nil || part.Rank == 0 {
		a.starts = append(a.starts, status.Key)
	}
}

// finish ends an attempt, and starts the next task of its pipeline. It returns the statuses to report.
func (a *agent) finish(key job.Key, result exec.Result) []agentapi.Status {
	status := a.attempts[key]
	status.Phase, status.Result = job.Finished, &result
	return append([]agentapi.Status{*status}, a.startNext(key)...)
}

// startNext starts the next task in the pipeline of an attempt that has ended, unless one is running.
func (a *agent) startNext(ended job.Key) []agentapi.Status {
	pipeline := a.offers[ended.Ref].Pipeline
	waiting := a.inPipeline(pipeline, job.Accepted)
	if len(waiting) == 0 || len(a.inPipeline(pipeline, job.Started)) > 0 {
		return nil
	}
	next := slices.MinFunc(waiting, func(x, y *agentapi.Status) int { return cmp.Compare(x.Key.Task, y.Key.Task) })
	a.start(next)
	return []agentapi.Status{*next}
}

// apply carries out an order, and returns the statuses to report.
func (a *agent) apply(order *agentapi.Order) (statuses []agentapi.Status) {
	for _, key := range order.Release {
		delete(a.attempts, key)
	}
	for _, offer := range order.Offers {
		status := &agentapi.Status{Key: offer.Key, Phase: job.Accepted}
		if offer.Gang != nil {
			status.Endpoint = &gang.Endpoint{}
		} else if !a.slow && len(a.inPipeline(offer.Pipeline, job.Started)) == 0 {
			a.start(status)
		}
		a.attempts[offer.Key] = status
		a.offers[offer.Ref] = offer
		statuses = append(statuses, *status)
	}
	for _, key := range order.Revoke {
		if status := a.attempts[key]; status != nil && !status.Phase.Begun() {
			delete(a.attempts, key)
			statuses = append(statuses, agentapi.Status{Key: key, Phase: job.Revoked})
		}
	}
	for _, key := range order.Cancel {
		if status := a.attempts[key]; status != nil && status.Result == nil {
			status.Phase, status.Result = job.Finished, &exec.Result{Ending: exec.Cancelled, Code: 143}
			statuses = append(statuses, *status)
		}
	}
	for _, key := range order.Cancel {
		statuses = append(statuses, a.startNext(key)...)
	}
	for _, adjustment := range order.Adjust {
		a.adjusted[adjustment.Key] = adjustment
	}
	return append(statuses, a.applyToGangs(order)...)
}

func (a *agent) applyToGangs(order *agentapi.Order) (statuses []agentapi.Status) {
	for _, meeting := range order.Meet {
		if status := a.attempts[meeting.Key]; status != nil && !status.Phase.Begun() {
			status.Met = true
			statuses = append(statuses, *status)
		}
	}
	for _, key := range order.Start {
		if status := a.attempts[key]; status != nil && status.Met && !status.Phase.Begun() {
			a.start(status)
			statuses = append(statuses, *status)
		}
	}
	return statuses
}

// readVitals advances the counters of a healthy machine by step, applies any fault, and returns a copy.
func (a *agent) readVitals(now time.Time, step time.Duration) *counters.Reading {
	v := &a.vitals
	v.Boot, v.Clock = "first", now
	v.Uptime += step
	v.CPU.User += step.Seconds()
	v.Probes = map[counters.Probe]string{
		counters.CPUProbe: "", counters.SwapProbe: "", counters.MountProbe: "", counters.InterfaceProbe: "",
	}
	v.Mounts = []counters.Mount{{Path: "/", Space: counters.Space{Used: 95, Free: 100}}}
	eth0 := counters.Interface{Name: "eth0"}
	if len(v.Interfaces) > 0 {
		eth0 = v.Interfaces[0]
	}
	v.Interfaces = []counters.Interface{eth0} // a new slice, since earlier readings share the old one
	if a.fault != nil {
		a.fault(v)
	}
	return new(*v)
}
