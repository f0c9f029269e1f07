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
	"hecate/internal/files/workspace"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/units"
)

const day = 24 * time.Hour

// limits bounds what a node keeps.
type limits struct {
	logs, cache retention.Policy
	areas       workspace.Limits
}

var usualLimits = limits{
	logs:  retention.Policy{Age: 30 * day, Size: 5 * units.GB},
	cache: retention.Policy{Age: 30 * day, Size: 20 * units.GB},
	areas: workspace.Limits{
		Workspaces: retention.Policy{Age: 14 * day, Size: 50 * units.GB},
		Fetched:    retention.Policy{Age: 7 * day, Size: 5 * units.GB},
		Unfetched:  30 * day,
	},
}

// tidyAreas removes the empty ones that a crash, or a coordinator that was away, has left.
func (a *agent) tidyAreas() {
	for _, d := range a.volumes.list() {
		d.areas.TidyAll()
	}
}

func (a *agent) sweepHourly() {
	for pause := time.Minute; ; pause = time.Hour {
		select {
		case <-a.ctx.Done():
			return
		case <-time.After(pause):
			a.sweep(usualLimits)
		}
	}
}

func (a *agent) clean(_ context.Context, r agentapi.CleanRequest) (int64, error) {
	l := limits{logs: usualLimits.logs, areas: workspace.Limits{Unfetched: usualLimits.areas.Unfetched}}
	if r.Logs {
		l.logs = retention.Policy{}
	}
	if r.Unfetched {
		l.areas.Unfetched = 0
	}
	defer a.monitor.hurry() // so that coordinators see the room
	return a.sweep(l), nil
}

// sweep returns the bytes that it freed. It spares all that an attempt has, until its release.
func (a *agent) sweep(l limits) (freed int64) {
	for _, d := range a.volumes.list() {
		freed += d.areas.Sweep(l.areas) + l.logs.Sweep(d.Path("jobs"), retention.Unless(a.usesLog))
		if idle := !a.anyAttempt(func(at *attempt) bool { return at.volume == d }); idle {
			freed += l.cache.Sweep(d.Path("bin"), retention.Free) + l.cache.Sweep(d.Path("pieces"), retention.Free)
		}
	}
	return freed + a.sweepCache(l.cache, func(string) bool { return true })
}

// usesLog reports whether a path among the logs belongs to an attempt that has not been released.
func (a *agent) usesLog(path string) bool {
	return a.anyAttempt(func(at *attempt) bool { return at.dir == exec.AttemptOf(path) })
}

// sweepCache applies a policy to the content that picked selects by its path, and that no attempt needs.
func (a *agent) sweepCache(policy retention.Policy, picked func(path string) bool) int64 {
	// No attempt is accepted meanwhile, so none can come to need what is being deleted.
	a.orders.Lock()
	defer a.orders.Unlock()
	needed := map[blob.Bundle]bool{}
	a.anyAttempt(func(at *attempt) bool {
		needed[at.Bundle] = true
		return false
	})
	protected := a.cache.Protected(slices.Collect(maps.Keys(needed)))
	defer a.held.forget()
	return policy.Sweep(a.cache.Dir, retention.Unless(func(path string) bool {
		arriving := len(needed) > 0 && strings.HasPrefix(filepath.Base(path), "part-")
		return protected[path] || arriving || !picked(path)
	}))
}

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

func (a *agent) discard(_ context.Context, r agentapi.DiscardRequest) (freed int64, _ error) {
	named := map[job.Identity]bool{}
	for _, identity := range r.Jobs {
		named[identity] = true
	}
	isNamed := func(name string) bool {
		key, ok := job.ParseKey(name)
		return ok && named[key.Identity()]
	}
	for _, d := range a.volumes.list() {
		for _, owner := range d.areas.Owners() {
			if !isNamed(owner) {
				continue
			} else if r.Force && !a.Busy(owner) {
				a.debts.settle(owner)
			}
			freed += d.areas.Discard(owner)
		}
		if r.Logs {
			freed += retention.Policy{}.Sweep(d.Path("jobs"), retention.Unless(func(path string) bool {
				return !isNamed(filepath.Base(path)) || a.usesLog(path)
			}))
		}
	}
	a.monitor.hurry()
	return freed, nil
}

func (a *agent) listAreas(context.Context, wire.None) (areas []agentapi.Area, _ error) {
	for _, d := range a.volumes.list() {
		for _, owner := range d.areas.Owners() {
			areas = append(areas, agentapi.Area{Owner: owner, Owed: a.Owed(owner)})
		}
	}
	return areas, nil
}
