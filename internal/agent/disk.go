package agent

import (
	"context"
	"os"
	"time"

	"hecate/internal/files/retention"
	"hecate/internal/files/workspace"
	"hecate/internal/health/counters"
	"hecate/internal/host/concurrent"
	"hecate/internal/host/proc"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
)

func (a *agent) diskUse(context.Context, wire.None) (agentapi.Disk, error) {
	disk := agentapi.Disk{Free: a.diskFree()}
	if size := retention.Usage(a.cache.Dir); size > 0 {
		disk.Items = append(disk.Items, agentapi.DiskItem{Kind: agentapi.CacheItem, Files: size})
	}
	for _, d := range a.volumes.list() {
		disk.Items = append(disk.Items, a.measure(d)...)
	}
	return disk, nil
}

func (a *agent) diskFree() *int64 {
	if free, ok := retention.Room(a.home.Machine); ok {
		return &free
	}
	return nil
}

// measure returns an item for each workspace in a volume, and for each job that has files or logs there.
func (a *agent) measure(d *volume) (items []agentapi.DiskItem) {
	jobs := map[job.Identity]agentapi.DiskItem{}
	add := func(key job.Key, files, logs int64, state agentapi.FileState) {
		item := jobs[key.Identity()]
		jobs[key.Identity()] = agentapi.DiskItem{
			Kind: agentapi.JobItem, Job: key.Identity(), Files: item.Files + files, Logs: item.Logs + logs, State: max(item.State, state),
		}
	}
	for _, usage := range d.areas.Usage() {
		key, _ := job.ParseKey(usage.Owner)
		if state := a.stateOf(usage); usage.Workspace == "" {
			add(key, usage.Bytes, 0, state)
		} else {
			item := agentapi.DiskItem{Kind: agentapi.WorkspaceItem, Job: key.Identity(), Name: usage.Workspace, Files: usage.Bytes}
			if state == agentapi.InUse {
				item.State = state
			}
			items = append(items, item)
		}
	}
	logs, _ := os.ReadDir(d.Path("jobs"))
	for _, entry := range logs {
		if key, ok := job.ParseKey(entry.Name()); ok {
			add(key, 0, retention.Usage(d.Path("jobs", entry.Name())), agentapi.AllFetched)
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for at := range a.holding {
		add(at.Key, 0, 0, agentapi.InUse)
	}
	for _, item := range jobs {
		if item.Bytes() > 0 {
			items = append(items, item)
		}
	}
	return items
}

func (a *agent) stateOf(usage workspace.Usage) agentapi.FileState {
	switch {
	case a.Busy(usage.Owner):
		return agentapi.InUse
	case a.Owed(usage.Owner):
		return agentapi.Owed
	case usage.Unfetched:
		return agentapi.Unfetched
	}
	return agentapi.AllFetched
}

// hoardFinder tells which job has the most on each file system that is nearly full. It belongs to the goroutine that reads the vitals.
type hoardFinder struct {
	agent *agent
	calls concurrent.Watchdog[counters.Hoard]
	// last is the largest among hecate's own files. It is measured again at next, if free has changed.
	last counters.Hoard
	free uint64
	next time.Time
}

// nearlyFull is a little below the share at which the disk-full check reports.
const nearlyFull = 0.88

func (f *hoardFinder) read(reading *counters.Reading) {
	for i := range reading.Mounts {
		m := &reading.Mounts[i]
		if m.ReadOnly || float64(m.Used) <= nearlyFull*float64(m.Used+m.Free) {
			continue
		}
		if m.HoldsState {
			m.Hoard = f.amongOwnFiles(m.Free)
		}
		for at, process := range f.agent.running() {
			_, pids := process.Inspect()
			if open := f.amongOpenFiles(at.Key, pids, m.Path); open.Bytes > m.Hoard.Bytes {
				m.Hoard = open
			}
		}
	}
}

// hoardTime is how long a reading waits for a measurement. A later reading gets what takes longer.
const hoardTime = 500 * time.Millisecond

func (f *hoardFinder) amongOwnFiles(free uint64) counters.Hoard {
	if changed := max(free, f.free)-min(free, f.free) > f.free/10; !f.next.IsZero() && (!changed || time.Now().Before(f.next)) {
		return f.last
	}
	begun := time.Now()
	hoard, silent, _ := f.calls.Ask("", begun.Add(hoardTime), func() (largest counters.Hoard, _ error) {
		for _, item := range f.agent.measure(f.agent.volumes.list()[0]) {
			if item.Job.Job != 0 && item.Bytes() > largest.Bytes {
				largest = counters.Hoard{Job: item.Job, Bytes: item.Bytes(), InWorkspace: item.Kind == agentapi.WorkspaceItem}
			}
		}
		largest.Took = time.Since(begun)
		return largest, nil
	})
	if silent == 0 {
		f.last, f.free, f.next = hoard, free, time.Now().Add(100*hoard.Took) // measuring takes a hundredth of the time
	}
	return f.last
}

// amongOpenFiles returns the largest file that a running attempt is writing on a mount.
func (f *hoardFinder) amongOpenFiles(key job.Key, pids []int, mount string) counters.Hoard {
	hoard, _, _ := f.calls.Ask(key.String()+mount, time.Now().Add(hoardTime), func() (counters.Hoard, error) {
		path, size := proc.LargestWritten(pids, mount)
		return counters.Hoard{Job: key.Identity(), Bytes: size, Path: path}, nil
	})
	return hoard
}
