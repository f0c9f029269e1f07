package checks

import (
	"slices"
	"time"

	"hecate/internal/health/counters"
)

// interval returns the seconds between the two readings.
func (e *Evaluation) interval() float64 { return (e.Now.Uptime - e.Before.Uptime).Seconds() }

// increase returns how much a counter has grown, or zero if it was reset.
func increase[T uint64 | float64 | time.Duration](now, before T) float64 {
	return float64(now - min(now, before))
}

// rate returns a counter's increase per second.
func (e *Evaluation) rate(now, before uint64) float64 { return increase(now, before) / e.interval() }

// timeShare returns the increase of a time counter as a fraction of the interval, at most 1.
func (e *Evaluation) timeShare(now, before time.Duration) float64 {
	return min(1, increase(now, before)/float64(time.Second)/e.interval())
}

// cpuShare returns the increase of a CPU time counter as a fraction of the time of all cores.
func (e *Evaluation) cpuShare(now, before float64) float64 {
	return ratio(increase(now, before), increase(e.Now.CPU.Total(), e.Before.CPU.Total()))
}

// ratio returns part/whole, or zero if whole is not positive.
func ratio(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return part / whole
}

// eachPair calls f for every item whose name is in both readings.
func eachPair[T any](now, before []T, name func(T) string, f func(now, before T)) {
	for _, item := range now {
		if i := slices.IndexFunc(before, func(old T) bool { return name(old) == name(item) }); i >= 0 {
			f(item, before[i])
		}
	}
}

func (e *Evaluation) eachDisk(f func(now, before counters.Disk)) {
	eachPair(e.Now.Disks, e.Before.Disks, func(d counters.Disk) string { return d.Name }, f)
}

func (e *Evaluation) eachInterface(f func(now, before counters.Interface)) {
	eachPair(e.Now.Interfaces, e.Before.Interfaces, func(i counters.Interface) string { return i.Name }, f)
}

func (e *Evaluation) eachPort(f func(now, before counters.Port)) {
	eachPair(e.Now.Ports, e.Before.Ports, func(p counters.Port) string { return p.Name }, f)
}

func (e *Evaluation) eachShare(f func(now, before counters.Share)) {
	eachPair(e.Now.Shares, e.Before.Shares, func(s counters.Share) string { return s.Name }, f)
}

// eachJob calls f for every job that both the coordinator and the latest reading know.
func (e *Evaluation) eachJob(f func(Job, counters.Job)) {
	for _, usage := range e.Now.Jobs {
		if i := slices.IndexFunc(e.Jobs, func(j Job) bool { return j.Key == usage.Key }); i >= 0 {
			f(e.Jobs[i], usage)
		}
	}
}
