package agent

import (
	"context"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hecate/exec"
	"hecate/internal/agentapi"
	"hecate/internal/content"
	"hecate/internal/retention"
	"hecate/internal/units"
	"hecate/internal/wire"
	"hecate/internal/workdir"
)

func (a *agent) listResults(_ context.Context, r agentapi.ResultsRequest, stream wire.Stream[agentapi.ResultsRequest, []workdir.File]) error {
	for batch := range slices.Chunk(a.areasOf(r.Owner).List(r.Owner, r.Patterns), 2000) {
		if err := stream.Send(batch); err != nil {
			return err
		}
	}
	return nil
}

func (a *agent) sendResult(_ context.Context, r agentapi.FetchRequest, stream wire.Stream[agentapi.FetchRequest, []byte]) error {
	file, err := a.areasOf(r.Owner).Open(r.Owner, r.File)
	if err != nil {
		return err
	}
	defer file.Close()
	before, err := file.Stat()
	if err != nil {
		return err
	}
	if _, err := io.Copy(wire.Writer(stream.Send), io.NewSectionReader(file, r.Offset, r.File.Stamp.Size-r.Offset)); err != nil {
		return err
	}
	if after, err := file.Stat(); err != nil || after.Size() <= before.Size() && content.StampOf(after) != content.StampOf(before) {
		return errors.New("it was rewritten while it was fetched")
	}
	return nil
}

func (a *agent) fetched(_ context.Context, r agentapi.Receipt) (wire.None, error) {
	return wire.None{}, a.areasOf(r.Owner).Fetched(r.Owner, r.Files, r.Last)
}

func (a *agent) ownerBusy(owner string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	for at := range a.holding {
		if at.Plan.Owner == owner {
			return true
		}
	}
	return false
}

const day = 24 * time.Hour

// limits bounds what a node keeps.
type limits struct {
	logs, cache retention.Policy
	areas       workdir.Limits
}

var usualLimits = limits{
	logs:  retention.Policy{Age: 30 * day, Size: 5 * units.GB},
	cache: retention.Policy{Age: 30 * day, Size: 20 * units.GB},
	areas: workdir.Limits{
		Workspaces: retention.Policy{Age: 14 * day, Size: 50 * units.GB},
		Fetched:    retention.Policy{Age: 7 * day, Size: 5 * units.GB},
		Unfetched:  30 * day,
	},
}

// tidyAreas removes the empty ones that a crash, or a coordinator that was away, has left.
func (a *agent) tidyAreas() {
	for _, d := range a.depots.list() {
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
	l := limits{logs: usualLimits.logs, areas: workdir.Limits{Unfetched: usualLimits.areas.Unfetched}}
	if r.Logs {
		l.logs = retention.Policy{}
	}
	if r.Unfetched {
		l.areas.Unfetched = 0
	}
	return a.sweep(l), nil
}

// sweep returns the bytes that it freed. It spares all that an attempt has, until its release.
func (a *agent) sweep(l limits) int64 {
	var freed int64
	for _, d := range a.depots.list() {
		freed += d.areas.Sweep(l.areas) + l.logs.Sweep(d.Path("jobs"), func(dir string) bool {
			return !a.anyAttempt(func(at *attempt) bool { return at.dir == exec.AttemptOf(dir) }) && retention.Remove(dir)
		})
		if idle := !a.anyAttempt(func(at *attempt) bool { return at.depot == d }); idle && d.Machine != a.home.Machine {
			freed += l.cache.Sweep(d.Path("bin"), retention.Remove) + l.cache.Sweep(d.Path("pieces"), retention.Remove)
		}
	}
	// No attempt is accepted meanwhile, so none can come to need what is being deleted.
	a.orders.Lock()
	defer a.orders.Unlock()
	var needed []content.Bundle
	a.anyAttempt(func(at *attempt) bool {
		needed = append(needed, at.Bundle)
		return false
	})
	protected := a.cache.Protected(needed)
	defer a.held.forget()
	return freed + l.cache.Sweep(a.cache.Dir, func(path string) bool {
		arriving := len(needed) > 0 && strings.HasPrefix(filepath.Base(path), "part-")
		return !protected[path] && !arriving && retention.Remove(path)
	})
}

func (a *agent) anyAttempt(test func(*attempt) bool) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Values(a.attempts)), test)
}
