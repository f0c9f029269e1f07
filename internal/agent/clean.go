package agent

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hecate/exec"
	"hecate/internal/files/blob"
	"hecate/internal/files/retention"
	"hecate/internal/files/snapshot"
	"hecate/internal/files/workspace"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/units"
	"hecate/internal/software/builds"
)

const day = 24 * time.Hour

// limits bounds what a node keeps.
type limits struct {
	logs, cache, builds retention.Policy
	areas               workspace.Limits
}

var defaultLimits = limits{
	logs:   retention.Policy{Age: 30 * day, Size: 5 * units.GB},
	cache:  retention.Policy{Age: 30 * day, Size: 20 * units.GB},
	builds: retention.Policy{Age: 30 * day, Size: 50 * units.GB},
	areas: workspace.Limits{
		Workspaces: retention.Policy{Age: 14 * day, Size: 50 * units.GB},
		Fetched:    retention.Policy{Age: 7 * day, Size: 5 * units.GB},
		Unfetched:  30 * day,
	},
}

// tidyAreas removes the empty file areas that a crash, or an absent coordinator, has left.
func (a *agent) tidyAreas() {
	for _, v := range a.volumes.list() {
		v.areas.RemoveAllEmpty()
	}
}

func (a *agent) sweepHourly() {
	for pause := time.Minute; ; pause = time.Hour {
		select {
		case <-a.ctx.Done():
			return
		case <-time.After(pause):
			a.sweep(defaultLimits)
		}
	}
}

// clean serves `hecate clean`. A zero policy keeps nothing.
func (a *agent) clean(_ context.Context, r agentapi.CleanRequest) (int64, error) {
	l := limits{logs: defaultLimits.logs, areas: workspace.Limits{Unfetched: defaultLimits.areas.Unfetched}}
	if r.Logs {
		l.logs = retention.Policy{}
	}
	if r.Unfetched {
		l.areas.Unfetched = 0
	}
	defer a.monitor.sampleSoon() // so that coordinators see the free space
	return a.sweep(l), nil
}

// sweep deletes what is over the limits, and returns the bytes freed. It spares the files of unreleased attempts.
func (a *agent) sweep(l limits) (freed int64) {
	for _, v := range a.volumes.list() {
		freed += v.areas.Sweep(l.areas)
		freed += a.sweepData(v, l.cache.Age)
		freed += builds.In(v.Dir).Sweep(l.builds, a.usesBuild)
		freed += l.logs.Sweep(v.Path("jobs"), retention.Unless(a.usesLog))
		if !a.anyAttempt(func(at *attempt) bool { return at.volume == v }) {
			freed += l.cache.Sweep(v.Path("bin"), retention.Free)
			freed += l.cache.Sweep(v.Path("pieces"), retention.Free)
		}
	}
	freed += retention.OlderThan(min(day, l.cache.Age)).Sweep(a.home.Path(capturesDir), retention.Unless(a.usesCaptures))
	freed += snapshot.UploadsOf(a.home).SweepIdle(l.cache == retention.Policy{}) // what jobs here have submitted
	return freed + a.sweepCache(l.cache, func(string) bool { return true })
}

// usesLog reports whether a path in the jobs directory belongs to an unreleased attempt.
func (a *agent) usesLog(path string) bool {
	return a.anyAttempt(func(at *attempt) bool { return at.dir == exec.AttemptOf(path) })
}

// sweepCache applies a policy to the cached content whose path is picked, except what an attempt needs.
func (a *agent) sweepCache(policy retention.Policy, picked func(path string) bool) int64 {
	// No attempt is accepted meanwhile, so none can come to need what is being deleted.
	a.ordersMu.Lock()
	defer a.ordersMu.Unlock()
	needed := map[blob.Bundle]bool{}
	a.mu.Lock()
	for _, at := range a.attempts {
		needed[at.Bundle] = true
	}
	a.mu.Unlock()
	protected := a.cache.Protected(slices.Collect(maps.Keys(needed)))
	defer a.index.reset()
	return policy.Sweep(a.cache.Dir, retention.Unless(func(path string) bool {
		arriving := len(needed) > 0 && strings.HasPrefix(filepath.Base(path), "part-")
		return protected[path] || arriving || !picked(path)
	}))
}

// anyAttempt reports whether an unreleased attempt passes test, which runs with mu held.
func (a *agent) anyAttempt(test func(*attempt) bool) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, at := range a.attempts {
		if test(at) {
			return true
		}
	}
	return false
}

// discard deletes the files of the named jobs, and their logs if the request says so.
func (a *agent) discard(_ context.Context, r agentapi.DiscardRequest) (freed int64, _ error) {
	named := map[job.Identity]bool{}
	for _, identity := range r.Jobs {
		named[identity] = true
	}
	isNamed := func(name string) bool {
		key, ok := job.ParseKey(name)
		return ok && named[key.Identity()]
	}
	for _, v := range a.volumes.list() {
		for _, owner := range v.areas.Owners() {
			if !isNamed(owner) {
				continue
			}
			if r.Force && !a.Busy(owner) {
				a.owed.settle(owner)
			}
			freed += v.areas.Discard(owner)
		}
		if r.Logs {
			freed += retention.Policy{}.Sweep(v.Path("jobs"), retention.Unless(func(path string) bool {
				return !isNamed(filepath.Base(path)) || a.usesLog(path)
			}))
		}
	}
	freed += retention.Policy{}.Sweep(a.home.Path(capturesDir), retention.Unless(func(path string) bool {
		return !isNamed(filepath.Base(path)) || a.usesCaptures(path)
	}))
	a.monitor.sampleSoon()
	return freed, nil
}

func (a *agent) listAreas(context.Context, wire.None) (areas []agentapi.Area, _ error) {
	for _, v := range a.volumes.list() {
		for _, owner := range v.areas.Owners() {
			areas = append(areas, agentapi.Area{Owner: owner, Owed: a.Owed(owner)})
		}
	}
	return areas, nil
}
