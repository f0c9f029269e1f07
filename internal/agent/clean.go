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
func (st *storage) tidyAreas() {
	for _, v := range st.volumes.list() {
		v.areas.RemoveAllEmpty()
	}
}

func (st *storage) sweepHourly(ctx context.Context) {
	for pause := time.Minute; ; pause = time.Hour {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
			st.sweep(defaultLimits)
		}
	}
}

// clean serves `hecate clean`. A zero policy keeps nothing.
func (st *storage) clean(_ context.Context, r agentapi.CleanRequest) (int64, error) {
	l := limits{logs: defaultLimits.logs, areas: workspace.Limits{Unfetched: defaultLimits.areas.Unfetched}}
	if r.Logs {
		l.logs = retention.Policy{}
	}
	if r.Unfetched {
		l.areas.Unfetched = 0
	}
	defer st.changed() // so that coordinators see the free space
	return st.sweep(l), nil
}

// sweep deletes what is over the limits, and returns the bytes freed. It spares the files of unreleased attempts.
func (st *storage) sweep(l limits) (freed int64) {
	for _, v := range st.volumes.list() {
		freed += v.areas.Sweep(l.areas)
		freed += st.sweepData(v, l.cache.Age)
		freed += builds.In(v.Dir).Sweep(l.builds, st.usesBuild)
		freed += l.logs.Sweep(v.Path("jobs"), retention.Unless(st.usesLog))
		if !st.anyAttempt(func(at *attempt) bool { return at.volume == v }) {
			freed += l.cache.Sweep(v.Path("bin"), retention.Free)
			freed += l.cache.Sweep(v.Path("pieces"), retention.Free)
		}
	}
	freed += retention.OlderThan(min(day, l.cache.Age)).Sweep(st.home.Path(capturesDir), retention.Unless(st.usesCaptures))
	freed += snapshot.UploadsOf(st.home).SweepIdle(l.cache == retention.Policy{}) // what jobs here have submitted
	return freed + st.sweepCache(l.cache, func(string) bool { return true })
}

// usesLog reports whether a path in the jobs directory belongs to an unreleased attempt.
func (reg *registry) usesLog(path string) bool {
	return reg.anyAttempt(func(at *attempt) bool { return at.dir == exec.AttemptOf(path) })
}

// sweepCache applies a policy to the cached content whose path is picked, except what an attempt needs.
func (st *storage) sweepCache(policy retention.Policy, picked func(path string) bool) int64 {
	// No attempt is accepted meanwhile, so none can come to need what is being deleted.
	st.ordersMu.Lock()
	defer st.ordersMu.Unlock()
	needed := map[blob.Bundle]bool{}
	st.mu.Lock()
	for _, at := range st.attempts {
		needed[at.Bundle] = true
	}
	st.mu.Unlock()
	protected := st.cache.Protected(slices.Collect(maps.Keys(needed)))
	defer st.index.reset()
	return policy.Sweep(st.cache.Dir, retention.Unless(func(path string) bool {
		arriving := len(needed) > 0 && strings.HasPrefix(filepath.Base(path), "part-")
		return protected[path] || arriving || !picked(path)
	}))
}

// discard deletes the files of the named jobs, and their logs if the request says so.
func (st *storage) discard(_ context.Context, r agentapi.DiscardRequest) (freed int64, _ error) {
	named := map[job.Identity]bool{}
	for _, identity := range r.Jobs {
		named[identity] = true
	}
	isNamed := func(name string) bool {
		key, ok := job.ParseKey(name)
		return ok && named[key.Identity()]
	}
	for _, v := range st.volumes.list() {
		for _, owner := range v.areas.Owners() {
			if !isNamed(owner) {
				continue
			}
			if r.Force && !st.Busy(owner) {
				st.owed.settle(owner)
			}
			freed += v.areas.Discard(owner)
		}
		if r.Logs {
			freed += retention.Policy{}.Sweep(v.Path("jobs"), retention.Unless(func(path string) bool {
				return !isNamed(filepath.Base(path)) || st.usesLog(path)
			}))
		}
	}
	freed += retention.Policy{}.Sweep(st.home.Path(capturesDir), retention.Unless(func(path string) bool {
		return !isNamed(filepath.Base(path)) || st.usesCaptures(path)
	}))
	st.changed()
	return freed, nil
}

func (st *storage) listAreas(context.Context, wire.None) (areas []agentapi.Area, _ error) {
	for _, v := range st.volumes.list() {
		for _, owner := range v.areas.Owners() {
			areas = append(areas, agentapi.Area{Owner: owner, Owed: st.Owed(owner)})
		}
	}
	return areas, nil
}
